import type { Driver } from './driver.js'
import { type Items, ItemSide } from './items.js'
import { type ErrorRecord, Kind, toError } from './native.js'
import type { Value } from './values.js'

/** A call that streams. Iterate over it for its items. Leaving the loop early cancels the call. */
export class Stream<Item = Value, Reply = Value> implements AsyncIterable<Item> {
  readonly #side: ItemSide
  readonly #signal: AbortSignal | undefined
  #reply: Value = null

  /** @internal */
  constructor(driver: Driver, id: number, send: Items | undefined, signal: AbortSignal | undefined) {
    const side = (this.#side = new ItemSide(driver, id))
    this.#signal = signal
    const fail = (error: unknown): void => {
      side.inbox.waiting.length = 0
      side.inbox.end({ error })
      driver.cancel(id)
    }
    const abort = (): void => fail(signal?.reason)
    signal?.addEventListener('abort', abort)
    driver.receivers.set(id, (kind, content) => {
      if (!side.receive(kind, content)) {
        driver.receivers.delete(id)
        signal?.removeEventListener('abort', abort)
        this.#reply = content as Value
        side.inbox.end(kind === Kind.done ? {} : { error: toError(content as ErrorRecord) })
      }
    })
    if (send) {
      this.#sendAll(send).catch(fail)
    }
    driver.stepSoon()
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item, void> {
    try {
      for await (const item of this.#side.inbox.read()) {
        this.#signal?.throwIfAborted() // the call may have ended, with its items waiting here
        yield item as Item
      }
    } finally {
      this.#side.driver.cancel(this.#side.id)
    }
  }

  /** The provider's reply. Items that have not been taken yet are skipped. */
  async reply(): Promise<Reply> {
    const items = this.#side.inbox.read()
    while (!(await items.next()).done);
    return this.#reply as Reply
  }

  async #sendAll(items: Items): Promise<void> {
    for await (const item of items) {
      if (!(await this.#side.send(item))) {
        return
      }
    }
    this.#side.driver.native.finish(this.#side.id)
  }
}
