// Runs in a folder of its own, where the package is installed. See .ci/node.sh.
import assert from 'node:assert/strict'
import { execFileSync, spawnSync } from 'node:child_process'
import { closeSync, copyFileSync, cpSync, mkdtempSync, openSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync, writeSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { BulkheadError, Host, lend, LentFile, takesFiles } from 'bulkhead'
import { checkSharedLock } from './shared_lock.mjs'

const { BULKHEAD_SOURCE: source, BULKHEAD_PEERS: peers, BULKHEAD_PLUGINS: plugins } = process.env
const newHome = () => mkdtempSync(join(process.cwd(), 'home-'))
const entry = (name, isolation) => ({ id: name, use: `${plugins}/${name}.so`, isolation })

async function boot(t, entries, options = {}) {
  const host = await Host.boot({ plugins: entries }, { home: newHome(), ...options })
  t.after(() => host.close())
  return host
}

async function all(items) {
  const list = []
  for await (const item of items) list.push(item)
  return list
}

async function until(holds) {
  while (!(await holds())) await sleep(2)
}

const run = (script) => spawnSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8', timeout: 60_000 })

for (const isolation of ['none', 'process']) {
  test(`values come back as they went (isolation: ${isolation})`, async (t) => {
    const host = await boot(t, [entry('probe', isolation)])
    const values = [null, true, -0, NaN, 1.5, 2 ** 53 - 1, 2n ** 63n - 1n, -(2n ** 63n), '', 'a\0b', 'é😀\ufffd', 'x\ud800y\udfff', '\ud7ff',
      Buffer.from([0, 255]), [[], {}], { '\udc00': 1 }, JSON.parse('{"__proto__": 1}')]
    assert.deepEqual(await host.call('probe', 'echo', values), values)
    assert.deepEqual(await host.call('probe', 'echo', { a: undefined, b: [undefined], c: 5n }), { b: [null], c: 5 })
  })

  test(`a stream has credit, one end, and stops when the loop is left (isolation: ${isolation})`, async (t) => {
    const host = await boot(t, [entry('counter', isolation)])
    const numbers = [...Array(3000).keys()]
    const whole = host.stream('counter', 'numbers', { count: 3000 })
    assert.deepEqual(await all(whole), numbers)
    assert.equal(await whole.reply(), 'all sent')
    await assert.rejects(all(host.stream('counter', 'numbers', { count: 3, then: 'fail' })), { status: 'io' })
    assert.deepEqual(await all(host.stream('counter', 'echo', null, { send: numbers })), numbers)

    const before = await host.call('counter', 'sent')
    for await (const item of host.stream('counter', 'numbers', { count: 1_000_000 })) {
      assert.equal(item, 0)
      await sleep(100)
      break
    }
    await until(async () => (await host.call('counter', 'streams')) === 0)
    assert.ok((await host.call('counter', 'sent')) - before <= 5 * 256)
  })
}

test('what cannot be converted is named', async (t) => {
  const host = await boot(t, [entry('probe', 'none')])
  const cycle = {}
  cycle.self = cycle
  for (const [value, message] of [
    [{ a: [1, { b: () => {} }] }, /^arguments\.a\[1\]\.b is a function/],
    [[2n ** 63n], /^arguments\[0\] is a BigInt/],
    [{ when: new Date() }, /^arguments\.when is a Date/],
    [cycle, /^arguments\.self\.self.* contains itself/],
    [Buffer.alloc(65 << 20), /larger than 64 MiB/],
  ]) {
    await assert.rejects(host.call('probe', 'echo', value), { name: 'TypeError', message })
  }
})

test('a misspelt option is refused', async () => {
  await assert.rejects(Host.boot({ plugins: [] }, { safemode: true }), { name: 'TypeError', message: /^safemode is not an option/ })
})

test('errors have a status and a fix', async (t) => {
  const host = await boot(t, [entry('probe', 'none')])
  await assert.rejects(host.call('probe', 'fail'), new BulkheadError('busy', 'why', { fix: 'how', retryable: true }))
  await assert.rejects(host.call('probe', 'hang', null, { timeout: 5 }), { status: 'timeout' })
  await assert.rejects(Host.boot({ plugins: 1 }), { name: 'BulkheadError', status: 'config' })
  await assert.rejects(Host.boot({ plugins: [{ id: 'a', use: 'drill', required: true, config: { start: 'fail' } }] }), { status: 'failed', message: /^failed: / })
  await host.close()
  await assert.rejects(host.call('probe', 'echo'), { status: 'stopped' })
})

test('an abort reaches the provider, and events are iterated', async (t) => {
  const host = await boot(t, [entry('probe', 'process')])
  const events = host.events('probe.*')
  await assert.rejects(host.call('probe', 'hang', null, { signal: AbortSignal.timeout(200) }), { name: 'TimeoutError' })
  assert.deepEqual((await events.next()).value, { topic: 'probe.abandoned', publisher: 'probe', value: true, missed: 0 })
  await events.return()

  const [news, marks] = [host.events('news'), host.events('mark')]
  for (let number = 0; number < 3000; number++) {
    host.publish('news', number)
    if (number % 500 === 499) await marks.next(host.publish('mark'))
  }
  await host.close()
  const kept = await all(news)
  assert.deepEqual([kept.length, kept[0].missed, kept.at(-1).value], [1024, 3000 - 1024, 2999])
})

test('plugins call services that are written in JavaScript, also as they stop', async (t) => {
  const seen = []
  const mirror = {
    echo: async (args, { caller }) => [caller, await sleep(1, args)],
    refuse() { throw new BulkheadError('denied', 'no', { fix: 'ask nicely' }) },
    slip: (args) => args.missing.key,
    hang: (_, { signal }) => new Promise(() => signal.addEventListener('abort', () => seen.push('abandoned'))),
    goodbye: () => void seen.push('goodbye'),
    async *numbers({ count }) { yield* Array(count).keys() },
    async sum(_, { items }) { return (await all(items)).reduce((total, each) => total + each) },
  }
  const host = await boot(t, [entry('probe', 'process'), entry('counter', 'none')], { services: { mirror } })
  const relay = (method) => host.call('probe', 'relay', { service: 'mirror', method, arguments: 7 })
  assert.deepEqual(await relay('echo'), ['probe', 7])
  await assert.rejects(relay('refuse'), { status: 'denied', fix: 'ask nicely' })
  await assert.rejects(relay('slip'), { status: 'exception', message: /TypeError.*\n.*at .*slip/ })
  await assert.rejects(relay('toString'), { status: 'unsupported' })
  await assert.rejects(host.call('mirror', 'numbers', { count: 1 }), { status: 'unsupported' })
  await assert.rejects(host.call('probe', 'relay_and_cancel'), { status: 'cancelled' })
  assert.equal(await host.call('counter', 'pipe', { service: 'mirror', count: 2000 }), 1999 * 1000)
  await host.close()
  assert.deepEqual(seen, ['abandoned', 'goodbye'])
})

test('it logs, describes, upgrades and reloads', async (t) => {
  const lines = []
  const host = await boot(t, [entry('counter', 'process')], { log: (...line) => lines.push(line.join(' ')) })
  await host.call('counter', 'add')
  await host.upgrade('counter')
  assert.equal(await host.call('counter', 'count'), 1)
  assert.equal((await host.providers('counter'))[0].address, 'counter@counter')
  assert.equal(host.describe().counter.id, 'counter')
  await until(() => lines.some((line) => line.startsWith('info  plugin counter: upgraded')))
  host.reload({ plugins: [] })
  await until(() => host.report().plugins.length === 0)
})

test('the example runs, or says how to run it', () => {
  copyFileSync(`${source}/examples/node-host/sessions.mjs`, 'sessions.mjs')
  const example = (...words) => spawnSync(process.execPath, ['sessions.mjs', ...words], { encoding: 'utf8' })
  const { status, stderr } = example()
  assert.deepEqual([status, stderr], [2, 'usage: node sessions.mjs HOME\n'])
  assert.match(example(newHome()).stdout, /^0 sessions/)
})

test('a change gives its result, and need not be awaited', async (t) => {
  const counter = entry('counter', 'process')
  const failing = { ...counter, config: { fail: true } }
  const host = await boot(t, [counter])
  assert.deepEqual(await host.restart('counter'), { id: 'counter', state: 'active', cause: null, version: '0000' })
  await host.call('counter', 'add')
  await assert.rejects(host.upgrade('counter', { plugins: [failing] }), /goes on, with its old entry/)
  await host.upgrade('counter', { plugins: [{ ...counter, fds: { limit: 9 } }] })
  assert.deepEqual([await host.call('counter', 'count'), host.report().plugins[0].fds.limit], [1, 9])
  assert.equal((await host.disable('counter')).state, 'disabled')
  await assert.rejects(host.restart('counter'), /is disabled/)
  const { outcome, problems } = await host.reload({ plugins: [failing] })
  assert.deepEqual([outcome, problems.map((each) => each.plugin)], ['degraded', ['counter']])
  host.restart('counter')
  await assert.rejects(host.enable('counter'), /it fails in its start/)
})

test('a change that is refused rejects, and does not throw', async (t) => {
  const host = await boot(t, [])
  const byId = ['restart', 'enable', 'disable', 'upgrade']
  for (const change of byId) await assert.rejects(host[change]('absent'), { status: 'not_found' })
  await assert.rejects(host.reload({ plugin: [] }), { status: 'config' })
  await host.close()
  for (const change of byId) await assert.rejects(host[change]('absent'), BulkheadError)
  await assert.rejects(host.reload({ plugins: [] }), BulkheadError)
})

test('a refusal that nobody handles is not lost', () => {
  const program = `import { Host } from 'bulkhead'
    const host = await Host.boot({ plugins: [] }, { home: ${JSON.stringify(newHome())} })
    host.restart('absent')`
  const { status, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program], { encoding: 'utf8' })
  assert.equal(status, 1)
  assert.match(stderr, /the config has no plugin `absent`/)
})

test('an idle host does not poll, and a busy one lets timers run', async (t) => {
  const host = await boot(t, [entry('probe', 'none')])
  await host.settled()
  const before = performance.eventLoopUtilization()
  await sleep(500)
  assert.ok(performance.eventLoopUtilization(before).utilization < 0.25)
  let ticked = false
  setTimeout(() => (ticked = true), 5)
  while (!ticked) await host.call('probe', 'echo')
})

test('a host that is never closed neither hangs nor crashes the exit', async () => {
  const booting = `import { Host } from 'bulkhead'
    const host = await Host.boot(${JSON.stringify({ plugins: [entry('probe', 'process')] })}, { home: '${newHome()}', log() {}, services: { mirror: {} } })
    host.events('*');`
  for (const [ending, status] of [['', 0], ['process.exit(7)', 7], ['host.call("probe", "hang"); throw new Error("oops")', 1]]) {
    const ended = run(`${booting} console.log(host.report().plugins[0].pid); ${ending}`)
    assert.equal(ended.status, status, ended.stderr)
    assert.throws(() => process.kill(Number(ended.stdout), 0), { code: 'ESRCH' })
  }
  writeFileSync('worker.mjs', `import { parentPort } from 'node:worker_threads'; ${booting} parentPort.postMessage(0); await host.stopped()`)
  const worker = new Worker('./worker.mjs')
  await new Promise((resolve, reject) => worker.once('message', resolve).once('error', reject))
  await worker.terminate()
})

test("the runtime has a libuv of its own, and takes none of Node's", () => {
  const symbols = execFileSync('nm', ['-D', 'node_modules/bulkhead/native/libbulkhead.so.1'], { encoding: 'utf8' })
  assert.match(symbols, / bh_runtime_create/)
  assert.doesNotMatch(symbols, / uv_|simdjson/)
})

test('the example lists 8,780 sessions with 256 descriptors, and recovers the empty lock', async (t) => {
  const home = newHome()
  execFileSync('python3', [`${source}/examples/session-server/make_home.py`, home])
  copyFileSync(`${source}/examples/node-host/sessions.mjs`, 'sessions.mjs')
  assert.equal(statSync(`${home}/.credentials.yaml.lock`).size, 0)
  const output = execFileSync('sh', ['-c', 'ulimit -n 256 && exec "$@"', '-', process.execPath, 'sessions.mjs', home], { encoding: 'utf8' })
  assert.match(output, /^8780 sessions\. The newest:\n( {2}".*"\n){5}$/)
  const host = await boot(t, [{ id: 'credentials', use: 'credentials' }], { home })
  await host.call('credentials', 'set', { name: 'KEY', value: 'value' })
})

test('the assistant uses its three tools, keeps a token in, and loses no call in its updates', () => {
  const cwd = newHome()
  cpSync(`${source}/examples/assistant`, cwd, { recursive: true })
  symlinkSync(`${peers}/node_modules`, `${cwd}/node_modules`)
  execFileSync('/usr/bin/python3', ['-m', 'venv', '--without-pip', 'text/env'], { cwd })
  const [python] = readdirSync(`${cwd}/text/env/lib`) // Debian's package takes the place of pip's
  for (const name of readdirSync('/usr/lib/python3/dist-packages').filter((each) => /^markdown($|-)/i.test(each))) {
    cpSync(`/usr/lib/python3/dist-packages/${name}`, `${cwd}/text/env/lib/${python}/site-packages/${name}`, { recursive: true })
  }
  const output = execFileSync(process.execPath, ['assistant.mjs'], { cwd, encoding: 'utf8', env: { ...process.env, WEATHER_KEY: 'sk-test' } })
  assert.match(output, /^\d+ tools: files_read_file, .*, text_to_html, weather_forecast\n<h1>Welcome<\/h1>\n<p>.*\nOslo: Snow\nelsewhere: fetch failed\n/)
  assert.match(output, /\nrelease 2, under [1-9]\d* calls: runs version 2.0\nrelease 3, under [1-9]\d* calls: .*goes on.*mistune/)
})

test('it shares a lock with @deepseek-ai/dsh-atomic-write', async (t) => {
  const host = await boot(t, [])
  const file = join(newHome(), 'count')
  await checkSharedLock(host, file)
  await assert.rejects(host.withLock(file, () => assert.fail('its own')), { message: 'its own' })
  assert.equal(await host.withLock(file, () => 'released'), 'released')
})

test('a close waits for the body of a lock', async (t) => {
  const path = join(newHome(), 'file')
  const [first, second] = [await boot(t, []), await boot(t, [])]
  const seen = []
  const holding = first.withLock(path, async () => {
    seen.push('first enters')
    await sleep(100)
    seen.push('first leaves')
  })
  await until(() => seen.length === 1)
  await Promise.all([holding, first.close(), second.withLock(path, () => seen.push('second enters'), { timeout: 60_000 })])
  assert.deepEqual(seen, ['first enters', 'first leaves', 'second enters'])
})

test('a proxy converts as its target does', async (t) => {
  const host = await boot(t, [entry('probe', 'none')])
  const echo = (target) => host.call('probe', 'echo', new Proxy(target, {}))
  assert.deepEqual(await echo([1, new Proxy({ a: 2 }, {})]), [1, { a: 2 }])
  assert.deepEqual(await echo(Object.create(null)), {})
  await assert.rejects(echo(new Date()), /arguments is a Date/)
  await assert.rejects(echo(new (class {})()), /arguments is a generator or an object of a class without a name/)
})

test('a stream refuses a second reader, and an abort ends one whose items have all come', async (t) => {
  const host = await boot(t, [entry('counter', 'none')])
  const read = host.stream('counter', 'numbers', { count: 3 })
  const [items, reply] = await Promise.allSettled([all(read), read.reply()])
  assert.deepEqual([items.value, reply.reason?.status], [[0, 1, 2], 'state'])

  const stop = new AbortController()
  const seen = []
  await assert.rejects(async () => {
    for await (const item of host.stream('counter', 'numbers', { count: 5 }, { signal: stop.signal })) {
      seen.push(item)
      await sleep(20)
      stop.abort(new Error('enough'))
    }
  }, /enough/)
  assert.deepEqual(seen, [0])
})

test('whatever a service or the log throws is told', async (t) => {
  const odd = {
    object: () => Promise.reject({ code: 5 }),
    bare: () => Promise.reject(Object.create(null)),
  }
  const host = await boot(t, [], { services: { odd } })
  await assert.rejects(host.call('odd', 'object'), { status: 'exception', message: '{ code: 5 }' })
  await assert.rejects(host.call('odd', 'bare'), { status: 'exception' })
  const logging = run(`import { Host } from 'bulkhead'
    const host = await Host.boot({ plugins: [{ id: 'a', use: 'absent' }] }, { log() { throw new Error('no paper') } })
    await host.close()`)
  assert.match(logging.stderr, /Error: no paper/)
})

test("a failed boot has the fix of the required plugin, and not of another's", async () => {
  const failing = [{ id: 'a', use: './absent.so' }, { id: 'b', use: 'drill', required: true, needs: ['c'] }]
  await assert.rejects(Host.boot({ plugins: failing }), { fix: 'add that plugin or correct `needs`' })
})

const mirror = { caller() {}, echo: (value) => value, total: (_, { items }) => all(items) }
const bootGarbled = (t, options) => boot(t, [{ id: 'p', use: `${source}/tests/plugins/garbled.py`, start_timeout: '1m' }], { services: { mirror }, ...options })

test('bytes that are not text fail their call', async (t) => {
  const host = await bootGarbled(t)
  for (const [method, place] of Object.entries({ keys: 'reply.files has a key', pair: 'reply has a key', call_mirror: 'arguments has a key', send_to_mirror: 'item is a string' })) {
    await assert.rejects(host.call('garbled', method), { status: 'corrupt', message: `${place} that is not UTF-8` })
  }
  const items = host.stream('garbled', 'names')[Symbol.asyncIterator]()
  assert.equal((await items.next()).value, 'first')
  await assert.rejects(items.next(), { status: 'corrupt', message: 'item[0] is a string that is not UTF-8' })
})

test('the log, errors, events and the report stay text', async (t) => {
  const lines = []
  const host = await bootGarbled(t, { log: (_, __, message) => lines.push(message) })
  const events = host.events('news*')
  await host.call('garbled', 'speak')
  assert.deepEqual((await events.next()).value, { topic: 'news\\x0a\\x1b', publisher: 'p', value: '\x1b', missed: 1 })
  await until(() => lines.includes('an event of p on `news` was dropped: its value has a key that is not UTF-8'))
  assert.ok(lines.includes('caf\\xe9 %s %(x)s \\x1b[2J\\x0d\\x9b\\u202e\n  ERROR:root:forged'))
  await assert.rejects(host.call('garbled', 'fail'), { message: '\\x1b[2J\n  ERROR:root:forged', fix: '\\x07' })
  assert.deepEqual(host.report().plugins[0].details, { 'caf\\xE9': 1, 'caf\\xE8': 2 })
})

test('a flood of large events is bounded, and pushes out only its own', async (t) => {
  const host = await bootGarbled(t)
  const events = host.events('news')
  host.publish('news', 'mine')
  await host.call('garbled', 'flood', { count: 10, size: 10 << 20 })
  assert.equal((await events.next()).value.value, 'mine')
  assert.equal((await events.next()).value.missed, 4)
})

test('small events leave room for a large one', async (t) => {
  const host = await boot(t, [])
  const [news, marks] = [host.events('news'), host.events('mark')]
  for (let number = 0; number < 1000; number++) host.publish('news', number)
  host.publish('news', Buffer.alloc(10 << 20))
  await marks.next(host.publish('mark'))
  assert.deepEqual((await news.next()).value, { topic: 'news', publisher: '@host', value: 0, missed: 0 })
})

test('items that nobody reads count against the limit of their caller', async (t) => {
  const host = await boot(t, [entry('counter', 'none')])
  const open = () => host.stream('counter', 'numbers', { count: 1, size: 32_000_000 })
  const streams = Array.from({ length: 8 }, open)
  await until(async () => (await host.call('counter', 'sent')) === 8)
  await assert.rejects(open().reply(), { status: 'overflow' })
  assert.equal((await all(streams[0])).length, 1)
})

test('log messages that find no room are counted', async (t) => {
  const lines = []
  const host = await boot(t, [], { log: (_, __, message) => lines.push(message) })
  for (let count = 0; count < 5000; count++) {
    assert.throws(() => host.publish('bulkhead.reserved'))
  }
  await until(() => lines.some((line) => line.startsWith('904 messages of @host were dropped')))
  assert.equal(lines.length, 4097)
})

function newFile(content) {
  const path = join(newHome(), 'file')
  writeFileSync(path, content)
  return path
}

function descriptorsOf(path) {
  const { dev, ino } = statSync(path)
  const targets = readdirSync('/proc/self/fd').map((fd) => statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false }))
  return targets.filter((target) => target?.dev === dev && target.ino === ino).length
}

test('a file in arguments allows what was lent, and is closed when its method settles unless it is kept', async (t) => {
  const [input, output, seen] = [newFile('0123456789'), newFile(''), []]
  const files = takesFiles({
    async copy({ from, to }) {
      seen.push(from, to)
      await pipeline(from.createReadStream(), to.createWriteStream())
    },
    async hold({ list: [file], keep }) {
      seen.push(keep ? file.keep() : file)
      await file.writeFile('x')
    },
  })
  const host = await boot(t, [], { services: { files } })
  const [from, to] = [await open(input, 'r+'), openSync(output, 'w')]
  await from.read(Buffer.alloc(2))
  await host.call('files', 'copy', { from: lend(from), to: lend(to, 'w', { close: true }) })
  assert.equal(readFileSync(output, 'utf8'), '23456789')
  for (const keep of [false, true]) {
    await assert.rejects(host.call('files', 'hold', { list: [lend(from, 'r')], keep }), /EBADF/)
  }
  await assert.rejects(host.call('files', 'absent', lend(from)), { status: 'unsupported' })
  await from.close()
  assert.deepEqual(seen.map((file) => [file.access, file.closed]), [['r', true], ['w', true], ['r', true], ['r', false]])
  assert.throws(() => seen[2].fd, /unless you call keep/)
  await assert.rejects(seen[2].readFile(), { code: 'EBADF' })
  assert.equal(execFileSync('cat', { stdio: [seen[3].fd, 'pipe'], encoding: 'utf8' }), '23456789')
  seen[3].close()
  assert.deepEqual([input, output].map(descriptorsOf), [0, 0])
})

test('a file in a reply outlasts the host, and a close lets a read under way finish', async (t) => {
  const [path, plugin] = [newFile('text'), join(newHome(), 'relay.py')]
  writeFileSync(plugin, `import bulkhead
class Relay(bulkhead.Plugin):
    @bulkhead.method(takes_files=True)
    def echo(self, value, /):
        return value`)
  const files = { open: async () => lend(await open(path, 'r+'), 'rw', { close: true }) }
  const host = await boot(t, [{ id: 'relay', use: plugin, required: true }], { services: { files } })
  const first = await host.call('files', 'open')
  const [same, narrowed] = await host.call('relay', 'echo', [first, lend(first, 'r', { close: true })])
  await host.close()
  assert.deepEqual([same instanceof LentFile, same.access, narrowed.access, first.closed], [true, 'rw', 'r', true])
  assert.throws(() => writeSync(narrowed.fd, 'x'), { code: 'EBADF' })
  await same.writeFile('n')
  same.close()
  const reading = narrowed.readFile()
  narrowed.close()
  assert.equal(String(await reading), 'next')
  await until(() => descriptorsOf(path) === 0)
})

test('the garbage collector closes a file in a reply', () => {
  const ran = run(`
    import { existsSync, openSync } from 'node:fs'
    import { setTimeout as sleep } from 'node:timers/promises'
    import { setFlagsFromString } from 'node:v8'
    import { runInNewContext } from 'node:vm'
    import { Host, lend } from 'bulkhead'
    setFlagsFromString('--expose-gc')
    const host = await Host.boot({ plugins: [] }, { services: { files: { open: () => lend(openSync('/dev/null'), 'r', { close: true }) } } })
    const link = await host.call('files', 'open').then((file) => '/proc/self/fd/' + file.fd)
    console.log(existsSync(link))
    while (existsSync(link)) await sleep(2, runInNewContext('gc')())
    globalThis.unclosed = await host.call('files', 'open')`)
  assert.deepEqual([ran.stdout, ran.stderr, ran.status], ['true\n', '', 0])
})

test('what cannot be lent says why', async (t) => {
  const host = await boot(t, [entry('probe', 'none')], { services: { plain: { echo: (value) => value }, files: takesFiles({ echo: (value) => value }) } })
  const path = newFile('')
  const [handle, directory] = [await open(path), openSync('.')]
  for (const service of ['probe', 'plain']) {
    await assert.rejects(host.call(service, 'echo', lend(handle)), { status: 'unsupported', message: /takes no lent files/ })
  }
  await assert.rejects(host.call('files', 'echo', lend(handle, 'w')), /arguments is a file that is not open for writing/)
  await assert.rejects(host.call('files', 'echo', lend(directory)), { status: 'argument' })
  await assert.rejects(host.call('files', 'echo', { file: handle }), /arguments\.file is a FileHandle, which must go through `lend`/)
  assert.throws(() => host.publish('news', [lend(handle)]), /value\[0\] is a file, which can only be in/)
  assert.throws(() => lend(path), /takes a descriptor/)
  assert.throws(() => lend(handle, 'r+'), /not r\+/)
  await handle.close()
  closeSync(directory)
  await assert.rejects(host.call('files', 'echo', { file: lend(handle) }), /arguments\.file is a file that is closed/)
  assert.equal(descriptorsOf(path), 0)
})

test('a service can fail with the statuses of a crash and a hang', async (t) => {
  const fail = (status) => Promise.reject(new BulkheadError(status, 'passed on'))
  const host = await boot(t, [], { services: { own: { fail } } })
  for (const status of ['crashed', 'hung']) {
    await assert.rejects(host.call('own', 'fail', status), { status })
  }
})
