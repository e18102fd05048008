// Serves the calls to the services that the Node program provides.
import { inspect } from 'node:util'
import type { Driver } from './driver.js'
import { filesIn } from './files.js'
import { ItemSide } from './items.js'
import { addon, Kind, RequestFlag } from './native.js'
import { BulkheadError, type Input, type Value } from './values.js'

export interface Request {
  /** The id of the plugin that calls, or `@host`. */
  readonly caller: string
  /** Aborted when the caller no longer waits. */
  readonly signal: AbortSignal
  /** The items that the caller sends, if it sends any. */
  readonly items: AsyncIterable<Value>
}

type Answer = Input | void

/** What it returns is the reply. An async generator yields items first. */
export type Method = {
  serve(args: Value, request: Request): Answer | Promise<Answer> | AsyncGenerator<Input, Answer>
}['serve'] // a method's type, so that one may declare narrower arguments

export type Service = Record<string, Method>

const fileTakers = new WeakSet<object>()

/** Lets callers lend files to this service, and gives it back. Call it before the boot. */
export function takesFiles<T extends Service | object>(service: T): T {
  fileTakers.add(service)
  return service
}

export function isFileTaker(service: object): boolean {
  return fileTakers.has(service)
}

type Fields = [service: string, method: string, args: Value, caller: string, flags: number]

export async function serve(driver: Driver, services: Record<string, object>, id: number, fields: unknown): Promise<void> {
  const [name, method, args, caller, flags] = fields as Fields
  const service = services[name] as Service
  const files = isFileTaker(service) ? filesIn(args) : []
  const side = new ItemSide(driver, id)
  const abandoned = new AbortController()
  driver.receivers.set(id, (kind: Kind, content) => {
    if (!side.receive(kind, content)) {
      abandoned.abort(new BulkheadError('cancelled', 'the caller no longer waits'))
      side.inbox.end({ error: abandoned.signal.reason })
    }
  })
  const request: Request = {
    caller,
    signal: abandoned.signal,
    get items() {
      if (flags & RequestFlag.sendsItems) {
        driver.native.accept(id)
      } else {
        side.inbox.end()
      }
      return side.inbox.read()
    },
  }
  try {
    if (typeof service[method] !== 'function' || method in Object.prototype) {
      throw new BulkheadError('unsupported', `the service \`${name}\` has no method \`${method}\``)
    }
    const answer = await service[method](args, request)
    const isGenerator = typeof answer === 'object' && answer !== null && Symbol.asyncIterator in answer
    driver.native.reply(id, (isGenerator ? await yieldAll(side, answer, flags) : answer) as Input)
  } catch (thrown) {
    const error = thrown instanceof BulkheadError ? thrown : new BulkheadError('exception', thrown instanceof Error ? String(thrown.stack ?? thrown) : inspect(thrown))
    driver.native.fail(id, Math.max(addon.statuses.indexOf(error.status), 1), error.message, error.fix, error.retryable)
  } finally {
    files.forEach((file) => file.closeWithCall())
    driver.receivers.delete(id)
    side.inbox.end()
    driver.stepSoon()
  }
}

async function yieldAll(side: ItemSide, items: AsyncGenerator<Input, Answer>, flags: number): Promise<Answer> {
  try {
    if (!(flags & RequestFlag.takesItems)) {
      throw new BulkheadError('unsupported', 'this method streams items, and the call takes none', { fix: 'call it as a stream' })
    }
    side.driver.native.accept(side.id)
    let next
    while (!(next = await items.next()).done && (await side.send(next.value)));
    return next.done ? next.value : null
  } finally {
    await items.return()
  }
}
