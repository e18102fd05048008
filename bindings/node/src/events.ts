// The events that wait for a reader, within a bound.
import { Inbox } from './inbox.js'
import type { Value } from './values.js'

export interface Event<T = Value> {
  topic: string
  publisher: string
  value: T
  /** How many events were dropped just before this one: the reader was behind, or they held bytes that are not text. */
  missed: number
}

// As in service.h.
const most = { events: 1024, bytes: 64 * 1024 * 1024 }
type Load = typeof most

/** When it is full, the publisher who has the most in it loses its oldest event, as in the runtime. */
export class EventInbox<T> extends Inbox<Event<T>> {
  readonly #sizes = new WeakMap<Event<T>, number>()
  readonly #byPublisher = new Map<string, Load>()
  readonly #total: Load = { events: 0, bytes: 0 }

  add(event: Event<T>, size: number): void {
    this.#sizes.set(event, size)
    this.#count(event, 1)
    this.push(event)
    for (const measure of ['events', 'bytes'] as const) {
      while (this.#total[measure] > most[measure]) {
        this.#dropOldestOfLargest(measure)
      }
    }
  }

  protected override take(index: number): Event<T> {
    const event = super.take(index)
    this.#count(event, -1)
    return event
  }

  #dropOldestOfLargest(measure: keyof Load): void {
    const [largest] = [...this.#byPublisher].reduce((best, each) => (each[1][measure] > best[1][measure] ? each : best))
    const index = this.waiting.findIndex(({ publisher }) => publisher === largest)
    const dropped = this.take(index)
    // One event alone is within both limits, so another is left.
    const next = this.waiting[index] ?? this.waiting[index - 1] ?? dropped
    next.missed += dropped.missed + 1
  }

  #count(event: Event<T>, sign: 1 | -1): void {
    const share = this.#byPublisher.get(event.publisher) ?? { events: 0, bytes: 0 }
    for (const load of [share, this.#total]) {
      load.events += sign
      load.bytes += sign * (this.#sizes.get(event) ?? 0)
    }
    if (share.events === 0) {
      this.#byPublisher.delete(event.publisher)
    } else {
      this.#byPublisher.set(event.publisher, share)
    }
  }
}
