// The official SDK's clients, in each kind of version, against `bulkhead mcp`. release/mcp_test.py runs it where the peers are.
//
//   node mcp_client.mjs legacy|modern COMMAND...
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'

const [era, command, ...args] = process.argv.slice(2)
const isModern = era === 'modern'
const { Client } = await import(isModern ? '@modelcontextprotocol/client' : '@modelcontextprotocol/sdk/client/index.js')
const { StdioClientTransport } = await import(isModern ? '@modelcontextprotocol/client/stdio' : '@modelcontextprotocol/sdk/client/stdio.js')

let log = ''
let names = []
const transport = new StdioClientTransport({ command, args, stderr: 'pipe', env: process.env })
transport.stderr.on('data', (text) => (log += text))
process.on('exit', (status) => status === 0 || console.error(log))
const client = new Client(
  { name: 'test', version: '1' },
  {
    versionNegotiation: { mode: { pin: '2026-07-28' } },
    listChanged: { tools: { debounceMs: 0, onChanged: (error, tools) => (names = tools.map((tool) => tool.name)) } },
  },
)
client.onerror = assert.ifError
await client.connect(transport)

const call = (name, values, options) => {
  const params = { name, arguments: values }
  return isModern ? client.callTool(params, options) : client.callTool(params, undefined, options)
}
async function eventually(holds) {
  for (let waited = 0; !holds(); waited += 10) {
    assert(waited < 60_000, `waited in vain for ${holds}`)
    await sleep(10)
  }
}

const { tools } = await client.listTools()
names = tools.map((tool) => tool.name)
assert.deepEqual(
  names.filter((name) => !name.startsWith('fake_')),
  ['blob_reverse', 'blob_measure', 'blob_count', 'blob_wait', 'blob_double'],
)
assert.equal(tools.find((tool) => tool.name === 'fake_echo').description, 'Gives its request.\nAll of it.')
assert.equal(tools[0].description, 'Turns it round.\n\nThe last byte comes first.')
await assert.rejects(call('credentials_get', { name: 'HOME' }), /no such tool/)

const bytes = Buffer.from([0, 255, 128, 10, 1])
const reversed = await call('blob_reverse', { data: bytes.toString('base64') })
assert.deepEqual(Buffer.from(reversed.content[0].resource.blob, 'base64'), Buffer.from(bytes).reverse())
const measured = await call('blob_measure', { parts: [bytes.toString('base64'), null], title: 'AAAA' })
assert.deepEqual(measured.structuredContent, { sizes: [5, 0], title: 'AAAA' })
assert.deepEqual((await call('blob_double', { value: 21 })).content, [{ type: 'text', text: '42' }])
assert.deepEqual((await call('blob_count', { end: 2 })).content.map((part) => part.text), ['0', '1'])
for (const [name, values, text] of [
  ['blob_reverse', { data: 'no base64!' }, /arguments.data must be bytes in base64/],
  ['blob_count', { end: 'two' }, /arguments.end must be/],
  ['fake_fail', {}, /^no such city$/],
]) {
  const failed = await call(name, values)
  assert(failed.isError)
  assert.match(failed.content[0].text, text)
}

for (const [name, begun, cancelled] of [
  ['blob_wait', /it waits/, /its wait was cancelled/],
  ['fake_hold', /holding request/, /cancelled request/],
]) {
  const abort = new AbortController()
  const outcome = call(name, {}, { signal: abort.signal })
  await eventually(() => begun.test(log))
  abort.abort()
  await assert.rejects(outcome)
  await eventually(() => cancelled.test(log))
}

await call('fake_grow', {})
await eventually(() => names.includes('fake_extra'))
await client.close()
console.log('all is as it should be')
