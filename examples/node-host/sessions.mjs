// Lists the newest sessions of a home, and counts its own runs in a file that others may lock too.
//
//   npm install bulkhead-VERSION.tgz
//   node sessions.mjs HOME
import { readFile, writeFile } from 'node:fs/promises'
import { Host } from 'bulkhead'

const home = process.argv[2]
if (!home) {
  console.error('usage: node sessions.mjs HOME')
  process.exit(2)
}
const plugins = [
  { id: 'credentials', use: 'credentials' },
  { id: 'sessions', use: 'session-cache', required: true },
]
const host = await Host.boot({ plugins }, { home })

const page = await host.call('sessions', 'list', { wait: true, limit: 5 })
console.log(`${page.counts.loaded} sessions. The newest:`)
for (const session of page.sessions) {
  console.log(`  ${JSON.stringify(session.title)}`)
}

const counter = `${home}/runs`
await host.withLock(counter, async () => {
  const runs = Number(await readFile(counter, 'utf8').catch(() => 0))
  await writeFile(counter, String(runs + 1))
})
await host.close()
