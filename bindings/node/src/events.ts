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

// What waits may weigh as much as one value. No event weighs less than its share, which bounds their number.
const mostWeight = 64 * 1024 * 1024
const leastWeight = mostWeight / 1024

/** When it is full, the publisher who has the most in it loses its oldest event, as in the runtime. */
export class EventInbox<T> extends Inbox<Event<T>> {
  readonly #weights = new WeakMap<Event<T>, number>()
  readonly #byPublisher = new Map<string, number>()
  #weight = 0

  add(event: Event<T>, size: number): void {
    const weight = Math.max(size, leastWeight)
    while (this.waiting.length !== 0 && this.#weight + weight > mostWeight) {
      const [heaviest] = [...this.#byPublisher].reduce((most, each) => (each[1] > most[1] ? each : most))
      const index = this.waiting.findIndex(({ publisher }) => publisher === heaviest)
      const next = this.waiting[index + 1] ?? event
      next.missed += this.take(index).missed + 1
    }
    this.#weights.set(event, weight)
    this.#count(event, 1)
    this.push(event)
  }

  protected override take(index: number): Event<T> {
    const event = super.take(index)
    this.#count(event, -1)
    return event
  }

  #count(event: Event<T>, sign: 1 | -1): void {
    const change = sign * (this.#weights.get(event) ?? 0)
    this.#weight += change
    this.#byPublisher.set(event.publisher, (this.#byPublisher.get(event.publisher) ?? 0) + change)
  }
}
