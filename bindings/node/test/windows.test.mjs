// Runs with Node for Windows, in a folder where the package is installed. See .ci/windows_packages.sh.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { existsSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'
import { test } from 'node:test'
import { Host, lend, takesFiles } from 'bulkhead'
import { checkSharedLock } from './shared_lock.mjs'

const newHome = () => mkdtempSync(resolve('home-'))

async function boot(t, plugins, options = {}) {
  const host = await Host.boot({ plugins }, { home: newHome(), ...options })
  t.after(() => host.close())
  return host
}

test('it boots a home with 8,780 records and an empty lock, and lists its sessions', async (t) => {
  assert.equal(process.platform, 'win32')
  const home = resolve('node-home')
  assert.equal(statSync(join(home, '.credentials.yaml.lock')).size, 0)
  const host = await boot(t, [{ id: 'credentials', use: 'credentials' }, { id: 'sessions', use: 'session-cache', required: true }], { home })
  const page = await host.call('sessions', 'list', { wait: true, limit: 5 })
  assert.equal(page.counts.loaded, 8780)
  assert.equal(page.sessions.length, 5)
  await host.call('credentials', 'set', { name: 'KEY', value: 'value' })
  await host.close()
  assert.ok(!existsSync(join(home, '.credentials.yaml.lock')))
})

test('it shares a lock with @deepseek-ai/dsh-atomic-write', async (t) => {
  await checkSharedLock(await boot(t, []), join(newHome(), 'count'))
})

for (const isolation of ['none', 'process']) {
  test(`a plugin's values come back as they went (isolation: ${isolation})`, async (t) => {
    const host = await boot(t, [{ id: 'probe', use: resolve('probe.dll'), isolation, required: true }])
    const values = [null, true, 1.5, 2n ** 63n - 1n, 'é😀', Buffer.from([0, 255]), { a: [] }]
    assert.deepEqual(await host.call('probe', 'echo', values), values)
    await assert.rejects(host.call('probe', 'hang', null, { timeout: 20 }), { status: 'timeout' })
  })
}

test('a file is lent', async (t) => {
  const host = await boot(t, [], { services: { store: takesFiles({ read: async ({ file }) => String(await file.readFile()) }) } })
  writeFileSync('lent.txt', 'lent')
  assert.equal(await host.call('store', 'read', { file: lend(await open('lent.txt'), 'r', { close: true }) }), 'lent')
})

test('it brings the command, and CommonJS gets the same classes', () => {
  assert.match(readFileSync('node_modules/.bin/bulkhead.cmd', 'utf8'), /native\\bulkhead\.exe/)
  assert.match(execFileSync('node_modules/bulkhead/native/bulkhead.exe', ['describe', 'drill'], { encoding: 'utf8' }), /^drill /)
  assert.equal(createRequire(import.meta.url)('bulkhead').Host, Host)
})
