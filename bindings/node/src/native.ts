// The addon, as native/runtime_object.hpp defines it. It knows operations and requests by ids.
import { createRequire } from 'node:module'
import { BulkheadError, type Input } from './values.js'

export const enum Kind { done, failed, event, request, abandoned, item, finished, credit }
export const enum Phase { created, booting, booted, settled, stopping, stopped }
export const enum ChangeKind { reload = 1, restart, enable, disable, upgrade }
export const enum RequestFlag { takesItems = 1, sendsItems = 2 }

export interface ErrorRecord {
  status: string
  reason: string
  fix: string
  retryable: boolean
}

export interface NativeOptions {
  home: string
  helper: string
  flags: number
  logLevel: number
  descriptorCeiling: number
  log: ((level: number, source: string, message: string) => void) | undefined
  onReadable: () => void
}

export interface Runtime {
  configure(config: Input): void
  start(): void
  /** A Kind, an id and its content, for each thing that has happened. */
  step(): unknown[]
  stop(): void
  destroy(): void
  keepAlive(on: boolean): void
  phase(): Phase
  outcome(): 0 | 1 | 2
  report(asText: boolean): unknown
  describe(): unknown
  provide(service: string, takesFiles: boolean): void
  call(service: string, method: string, args: Input, timeoutMs: number, flags: number): number
  providers(service: string): number
  change(kind: ChangeKind, id: string | undefined, config: Input): number
  lock(path: string, waitMs: number): number
  subscribe(topic: string): number
  publish(topic: string, value: Input): void
  cancel(id: number): void
  release(id: number): void
  reply(id: number, value: Input): void
  fail(id: number, status: number, reason: string, fix: string, retryable: boolean): void
  accept(id: number): void
  send(id: number, item: Input): string
  finish(id: number): void
  resume(id: number): void
}

export const addon = createRequire(__filename)('../native/bulkhead.node') as {
  Runtime: new (options: NativeOptions) => Runtime
  statuses: string[]
  printable(text: string): string
  useFileClass(parts: { LentFile: new (handle: unknown, fd: number, flags: number) => object; loanTerms: symbol }): void
  closeFile(handle: unknown): void
}

export function toError(record: ErrorRecord): BulkheadError {
  return new BulkheadError(record.status, record.reason, record)
}

/** The addon throws a plain record where the runtime has refused. */
export function translated<T>(use: () => T): T {
  try {
    return use()
  } catch (thrown) {
    throw thrown instanceof Error || !(thrown as Partial<ErrorRecord> | null)?.status ? thrown : toError(thrown as ErrorRecord)
  }
}

const forever = 0xffffffff

export function milliseconds(given: number | undefined, name: string): number {
  if (given !== undefined && !(given >= 0)) {
    throw new RangeError(`${name} must be a number of milliseconds, and not negative`)
  }
  return Math.min(Math.ceil(given ?? forever), forever)
}
