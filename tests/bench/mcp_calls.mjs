// Runs where the npm package and the peers are installed. It calls one server's tool through the official SDK's client and
// through Bulkhead, in turns, and prints the median seconds of a call as JSON.
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { Host } from 'bulkhead'

const server = new URL(import.meta.resolve('@modelcontextprotocol/server-everything/dist/index.js')).pathname
const message = { message: 'hello' }

const client = new Client({ name: 'bench', version: '1' })
await client.connect(new StdioClientTransport({ command: process.execPath, args: [server], stderr: 'ignore' }))
await client.listTools()
const entry = { id: 'all', run: [process.execPath, server], sandbox: { read: server.split('@')[0] } }
const host = await Host.boot({ plugins: [entry] }, { logLevel: 'error' })

const ways = { sdk: () => client.callTool({ name: 'echo', arguments: message }), bulkhead: () => host.call('all', 'echo', message) }
const samples = { sdk: [], bulkhead: [] }
for (let round = 0; round < 25; round++) {
  for (const [name, call] of Object.entries(ways)) {
    const began = performance.now()
    for (let count = 0; count < 1000; count++) {
      if (!(await call()).content[0].text.endsWith('hello')) throw new Error('a wrong answer')
    }
    if (round >= 4) samples[name].push((performance.now() - began) / 1e6) // the first rounds warm up
  }
}
const median = (times) => times.sort((one, other) => one - other)[10]
console.log(JSON.stringify({ sdk: median(samples.sdk), bulkhead: median(samples.bulkhead) }))
await Promise.all([client.close(), host.close()])
