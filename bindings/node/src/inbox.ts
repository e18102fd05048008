import type { Driver } from './driver.js'
import { BulkheadError } from './values.js'

/** What has arrived for an async iterator, and its end. */
export class Inbox<T> {
  readonly waiting: T[] = []
  #end: { error?: unknown } | undefined
  #wake: (() => void) | undefined

  /** `emptied` runs whenever the reader has taken all that there is. */
  constructor(
    readonly driver: Driver,
    readonly emptied: () => void = () => {},
  ) {}

  push(item: T): void {
    this.waiting.push(item)
    this.#wake?.()
  }

  /** Only the first end counts. With an error, the iterator throws it after the items. */
  end(outcome: { error?: unknown } = {}): void {
    this.#end ??= outcome
    this.#wake?.()
  }

  protected take(index: number): T {
    return (index === 0 ? this.waiting.shift() : this.waiting.splice(index, 1)[0]) as T
  }

  async *read(): AsyncGenerator<T, void> {
    while (this.waiting.length !== 0 || !this.#end) {
      if (this.waiting.length !== 0) {
        yield this.take(0)
        continue
      }
      if (this.#wake) {
        throw new BulkheadError('state', 'another reader is waiting for this stream already', { fix: 'await `reply()` after the loop' })
      }
      this.emptied()
      this.driver.countWaiting(1)
      await new Promise<void>((resolve) => (this.#wake = resolve))
      this.#wake = undefined
      this.driver.countWaiting(-1)
    }
    if ('error' in this.#end) {
      throw this.#end.error
    }
  }
}
