// Open files in the arguments and replies of calls. native/files.hpp is the other half.
import * as fs from 'node:fs'
import type { FileHandle } from 'node:fs/promises'
import { addon } from './native.js'
import type { Value } from './values.js'

/** What the receiver of a file may do with it. */
export type Access = 'r' | 'w' | 'rw'

// The BH_LEND_ flags.
const flagsOf = new Map<Access, number>([['r', 1], ['w', 2], ['rw', 3]])

// The addon calls the method with this key while it converts a value.
const loanTerms = Symbol('loanTerms')

interface LoanTerms {
  fd: number
  access: number | undefined
}

type Callback = (...results: unknown[]) => void

// A function of `fs` whose last parameter is its callback.
type Operation = (...args: never[]) => void

/**
 * A file that was lent to this program. One in a method's arguments is closed when the method settles, unless it is
 * kept. One in a reply is closed by `close`, or else when it is garbage collected.
 */
export class LentFile {
  readonly access: Access
  readonly #handle: unknown
  readonly #fd: number
  #isOpen = true
  #isKept = false
  #operations = 0 // in Node's thread pool, where a closed number could reach another file

  /** @internal */
  constructor(handle: unknown, fd: number, flags: number) {
    this.#handle = handle
    this.#fd = fd
    this.access = flags === 1 ? 'r' : flags === 2 ? 'w' : 'rw'
  }

  /** For `fs` and `child_process`. Do not close it yourself, and hold on to this object while you use it. */
  get fd(): number {
    if (!this.#isOpen) {
      throw closedError()
    }
    return this.#fd
  }

  get closed(): boolean {
    return !this.#isOpen
  }

  /** Keeps a file from a method's arguments open past its call. Close it yourself then. */
  keep(): this {
    if (!this.#isOpen) {
      throw closedError()
    }
    this.#isKept = true
    return this
  }

  /** Reads from its position to its end. */
  readFile(): Promise<Buffer> {
    return this.#run(fs.readFile)
  }

  /** Writes all of `data` at its position. */
  writeFile(data: string | Uint8Array): Promise<void> {
    return this.#run(fs.writeFile, data)
  }

  /** The file is closed with the stream. */
  createReadStream(): fs.ReadStream {
    return fs.createReadStream('', { fd: this.fd, fs: { read: this.#guarded(fs.read), close: this.#closeForStream } })
  }

  /** The file is closed with the stream. */
  createWriteStream(): fs.WriteStream {
    return fs.createWriteStream('', { fd: this.fd, fs: { write: this.#guarded(fs.write), close: this.#closeForStream } })
  }

  /** What the functions above have begun still finishes. */
  close(): void {
    this.#isOpen = false
    this.#releaseIfUnused()
  }

  [Symbol.dispose](): void {
    this.close()
  }

  /** @internal */
  closeWithCall(): void {
    if (!this.#isKept) {
      this.close()
    }
  }

  /** @internal */
  [loanTerms](): LoanTerms {
    return { fd: this.#isOpen ? this.#fd : -1, access: flagsOf.get(this.access) }
  }

  readonly #closeForStream = (_fd: number, done: Callback): void => {
    this.close()
    done()
  }

  #run<T>(operation: Operation, ...args: unknown[]): Promise<T> {
    return new Promise((resolve, reject) => this.#guarded(operation)(this.#fd, ...args, (error: unknown, result: T) => (error ? reject(error) : resolve(result))))
  }

  #guarded(operation: Operation): (...args: unknown[]) => void {
    return (...args) => {
      const done = args.pop() as Callback
      if (!this.#isOpen) {
        return process.nextTick(done, closedError())
      }
      const finish: Callback = (...results) => {
        this.#operations--
        this.#releaseIfUnused()
        done(...results)
      }
      Reflect.apply(operation, fs, [...args, finish])
      this.#operations++ // not before, since a bad argument throws
    }
  }

  #releaseIfUnused(): void {
    if (!this.#isOpen && this.#operations === 0) {
      addon.closeFile(this.#handle)
    }
  }
}

addon.useFileClass({ LentFile, loanTerms })

function closedError(): Error {
  return Object.assign(new Error('the lent file is closed; one in arguments is closed when its method settles, unless you call keep()'), { code: 'EBADF' })
}

export interface LendOptions {
  /** Closes the file once it has been lent, which a method cannot do itself for a file in its reply. */
  close?: boolean
}

/** What `lend` gives. Put it into the arguments or the reply of a call. */
export class Loan {
  #file: number | FileHandle | LentFile | undefined // undefined once `close` has had its effect
  readonly #access: Access
  readonly #closes: boolean

  /** @internal */
  constructor(file: number | FileHandle | LentFile, access: Access, closes: boolean) {
    this.#file = file
    this.#access = access
    this.#closes = closes
  }

  /** @internal */
  [loanTerms](): LoanTerms {
    const file = this.#file
    if (this.#closes) {
      // The runtime has its own descriptor by then. A file that cannot be closed has failed the call already.
      void Promise.resolve().then(() => this.#close()).catch(() => {})
    }
    return { fd: file instanceof LentFile ? file[loanTerms]().fd : typeof file === 'object' ? file.fd : (file ?? -1), access: flagsOf.get(this.#access) }
  }

  async #close(): Promise<void> {
    const file = this.#file
    this.#file = undefined
    await (typeof file === 'number' ? fs.closeSync(file) : file?.close())
  }
}

/** Lends an open file, from its present position. It must stay open until the call or the reply is made. */
export function lend(file: number | FileHandle | LentFile, access: Access = 'r', { close = false }: LendOptions = {}): Loan {
  if (!flagsOf.has(access)) {
    throw new TypeError(`the access must be 'r', 'w' or 'rw', and not ${String(access)}`)
  }
  const fd: unknown = file instanceof LentFile ? 0 : typeof file === 'object' ? (file as FileHandle | null)?.fd : file
  if (typeof fd !== 'number' || (fd | 0) !== fd) {
    throw new TypeError('lend takes a descriptor, a FileHandle or a LentFile')
  }
  return new Loan(file, access, close)
}

export function filesIn(value: Value): LentFile[] {
  if (value instanceof LentFile) {
    return [value]
  }
  return typeof value === 'object' && value !== null && !Buffer.isBuffer(value) ? Object.values(value).flatMap(filesIn) : []
}
