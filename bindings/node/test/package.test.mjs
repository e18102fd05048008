// What the package is, beside what it does. It runs as host.test.mjs does.
import assert from 'node:assert/strict'
import { execFileSync, spawnSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { test } from 'node:test'
import { Host } from 'bulkhead'

const require = createRequire(import.meta.url)
const tools = `${process.env.BULKHEAD_TOOLS}/node_modules`

test('CommonJS gets the same classes, also from a bundle', () => {
  assert.equal(require('bulkhead').Host, Host)
  writeFileSync('unbundled.cjs', "require('bulkhead').Host.boot({ plugins: [] }).then((host) => (console.log(host.outcome), host.close()))")
  const options = { entryPoints: ['unbundled.cjs'], outfile: 'bundled.cjs', bundle: true, platform: 'node', external: ['bulkhead'] }
  require(`${tools}/esbuild`).buildSync(options)
  assert.equal(execFileSync(process.execPath, ['bundled.cjs'], { encoding: 'utf8' }), 'ready\n')
})

test('it brings the command, which finds its helper', () => {
  const output = execFileSync('node_modules/.bin/bulkhead', ['describe', `${process.env.BULKHEAD_PLUGINS}/counter.so`], { encoding: 'utf8' })
  assert.match(output, /\nservice counter/)
})

test('it says which systems it fits, and whose code it has', () => {
  const { os, cpu, libc } = require('bulkhead/package.json')
  assert.deepEqual([os, cpu, libc], [['linux'], [process.arch], ['glibc']])
  const notices = readFileSync('node_modules/bulkhead/THIRD-PARTY-NOTICES.txt', 'utf8')
  for (const name of ['libuv', 'yaml-cpp', 'simdjson', 'PCRE2', 'fmt', 'CLI11', 'utfcpp', 'node-addon-api']) {
    assert.match(notices.split(`=\n${name}\n${'='.repeat(80)}`)[1].split('='.repeat(80))[0], /copyright/i, name)
  }
})

test('a host can name another helper', async () => {
  const plugins = [{ id: 'a', use: 'drill', isolation: 'process', required: true }]
  await assert.rejects(Host.boot({ plugins }, { helper: '/absent/helper' }), /\/absent\/helper/)
})

test('its types take what is right, and refuse slips', () => {
  writeFileSync('typed.mts', `import { Host, type ConfigPlugin } from 'bulkhead'
    const entry: ConfigPlugin = { id: 'a', use: 'a.so', sandbox: { connect: ['example.com:443', 80] }, instances: 'cores' }
    const host = await Host.boot({ plugins: [entry] })
    const peak: number | undefined = host.report().plugins[0]?.fds.peak
    const name: string | undefined = host.describe().a?.provides[0]?.methods[0]?.name
    // @ts-expect-error
    await host.reload({ plugins: [{ id: 'a', sandbx: true }] })
    // @ts-expect-error
    await host.reload({ plugins: [{ id: 'a', isolation: 'proces' }] })
    // @ts-expect-error
    host.report().plugins[0]?.fds.peek`)
  const options = ['--strict', '--noEmit', '--skipLibCheck', '--module', 'node16', '--target', 'esnext', '--typeRoots', `${tools}/@types`]
  const checked = spawnSync(process.execPath, [`${tools}/typescript/bin/tsc`, ...options, 'typed.mts'], { encoding: 'utf8' })
  assert.deepEqual([checked.stdout, checked.status], ['', 0])
})
