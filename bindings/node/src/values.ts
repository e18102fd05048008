import type { LentFile, Loan } from './files.js'

/** What comes from Bulkhead. An integer is a bigint only if a number cannot hold it. */
export type Value = null | boolean | number | bigint | string | Buffer | LentFile | Value[] | { [key: string]: Value }

/** What can be sent. `undefined` counts as null, and as a member it is left out. */
export type Input =
  | undefined
  | null
  | boolean
  | number
  | bigint
  | string
  | Uint8Array
  | ArrayBuffer
  | Loan
  | LentFile
  | readonly Input[]
  | object // an interface has no index signature, so what the object holds is checked when it is sent

export interface ErrorDetails {
  /** What a person can do about it. */
  fix?: string
  /** Whether the same attempt may succeed later. */
  retryable?: boolean
}

/** A failure with a stable status, such as `not_found`. A service may throw one too. */
export class BulkheadError extends Error {
  override readonly name = 'BulkheadError'
  readonly fix: string
  readonly retryable: boolean

  constructor(
    readonly status: string,
    message: string,
    details: ErrorDetails = {},
  ) {
    super(message)
    this.fix = details.fix ?? ''
    this.retryable = details.retryable ?? false
  }
}
