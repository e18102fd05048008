// A host and @deepseek-ai/dsh-atomic-write take turns at one lock.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'

export async function checkSharedLock(host, file) {
  const { withFileLock } = await import(pathToFileURL(createRequire(`${process.env.BULKHEAD_PEERS}/`).resolve('@deepseek-ai/dsh-atomic-write')))
  writeFileSync(file, '0')
  const increment = async () => writeFileSync(file, String((await sleep(1, Number(readFileSync(file)))) + 1))
  const repeat = async (lock) => {
    for (let round = 0; round < 20; round++) {
      await lock()
      await sleep(3)
    }
  }
  await Promise.all([repeat(() => host.withLock(file, increment)), repeat(() => withFileLock(file, increment))])
  assert.equal(readFileSync(file, 'utf8'), '40')
  await withFileLock(file, () => assert.rejects(host.withLock(file, increment, { timeout: 10 }), { status: 'busy' }))
}
