// Runs where the npm package is installed, and prints seconds as JSON.
//
//   node node_binding.mjs page HOME      from this script's start until it has the first page of sessions
//   node node_binding.mjs call LIBRARY   one awaited call to the echo plugin, in this process
//   node node_binding.mjs start LIBRARY  one start of that plugin in a sandbox
//   node node_binding.mjs wasm_call      one call into a Wasm module, with the same value as JSON in its memory
//   node node_binding.mjs wasm_start     one new instance of that module, which is compiled already
//   node node_binding.mjs worker         one awaited round trip to a worker thread
import { isMainThread, parentPort, Worker } from 'node:worker_threads'

const began = performance.now()
const [what, path] = process.argv.slice(2)
const value = { name: 'Ada', age: 36 }

async function timeEach(count, ask) {
  let took = 0
  for (let round = 0; round < 2; round++) {
    const start = performance.now() // the first round warms up
    for (let index = 0; index < count; index++) await ask()
    took = performance.now() - start
  }
  return took / count
}

// (module (memory (export "m") 1) (func (export "f") (param $size i32) (result i32)
//   (memory.copy (i32.const 32) (i32.const 0) (local.get $size)) (i32.const 32)))
const echoInWasm = () => new WebAssembly.Module(Uint8Array.from([
  0, 97, 115, 109, 1, 0, 0, 0,
  1, 6, 1, 96, 1, 127, 1, 127,
  3, 2, 1, 0,
  5, 3, 1, 0, 1,
  7, 9, 2, 1, 109, 2, 0, 1, 102, 0, 0,
  10, 16, 1, 14, 0, 65, 32, 65, 0, 32, 0, 252, 10, 0, 0, 65, 32, 11,
]))

const measures = {
  async start() {
    const { Host } = await import('bulkhead')
    const host = await Host.boot({ plugins: [{ id: 'echo', use: path, sandbox: { provides: '*' }, required: false }] })
    let took = 0
    for (let round = 0; round < 50; round++) {
      await host.disable('echo')
      const start = performance.now()
      await host.enable('echo')
      took += performance.now() - start
    }
    return took / 50
  },
  wasm_call() {
    const { m: memory, f: echo } = new WebAssembly.Instance(echoInWasm()).exports
    const bytes = Buffer.from(memory.buffer)
    const ask = () => {
      const size = bytes.write(JSON.stringify(value))
      const at = echo(size)
      return JSON.parse(bytes.toString('utf8', at, at + size))
    }
    if (ask().name !== value.name) throw new Error('the module does not echo')
    return timeEach(200_000, ask)
  },
  wasm_start() {
    const module = echoInWasm()
    return timeEach(500, () => new WebAssembly.Instance(module))
  },
  async page() {
    const { Host } = await import('bulkhead')
    const host = await Host.boot({ plugins: [{ id: 'sessions', use: 'session-cache' }] }, { home: path })
    const page = await host.call('sessions', 'list', { wait: true })
    if (!page.complete || page.sessions.length !== 100) throw new Error('the page is not whole')
    const took = performance.now() - began
    await host.settled()
    await host.close()
    return took
  },
  async call() {
    const { Host } = await import('bulkhead')
    const host = await Host.boot({ plugins: [{ id: 'echo', use: path }] })
    return timeEach(50_000, () => host.call('echo', 'echo', value))
  },
  async worker() {
    const worker = new Worker(new URL(import.meta.url))
    let answered
    worker.on('message', (reply) => answered(reply))
    const took = await timeEach(10_000, () => new Promise((resolve) => worker.postMessage(value, void (answered = resolve))))
    await worker.terminate()
    return took
  },
}

if (isMainThread) {
  console.log(JSON.stringify({ seconds: (await measures[what]()) / 1000 }))
} else {
  parentPort.on('message', (message) => parentPort.postMessage(message))
}
