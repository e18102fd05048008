import type { Config as ConfigObject, Description, Report } from './documents.js'
import { Driver } from './driver.js'
import { type Event, EventInbox } from './events.js'
import type { Items } from './items.js'
import { addon, ChangeKind, Kind, milliseconds, Phase, RequestFlag, translated } from './native.js'
import { isFileTaker, serve, type Service } from './services.js'
import { Stream } from './stream.js'
import { BulkheadError, type Input, type Value } from './values.js'

export type * from './documents.js'
export type { Event } from './events.js'
export { type Access, lend, type LendOptions, LentFile, type Loan } from './files.js'
export { type Method, type Request, type Service, takesFiles } from './services.js'
export { Stream } from './stream.js'
export { BulkheadError, type ErrorDetails, type Input, type Value } from './values.js'

const levels = ['debug', 'info', 'warning', 'error'] as const
const outcomes = ['ready', 'degraded', 'failed'] as const

export type LogLevel = (typeof levels)[number]
export type Outcome = (typeof outcomes)[number]

/** The path of a YAML file, or an object of the same shape. */
export type Config = string | ConfigObject

export interface BootOptions {
  /** Where plugins keep their files. */
  home?: string
  /** Services of this program, for its plugins to call. */
  services?: Record<string, Service | object>
  /** Gets the messages from `logLevel` up, without known secrets. Otherwise nothing is printed. */
  log?: (level: LogLevel, source: string, message: string) => void
  logLevel?: LogLevel
  /** Lets `bulkhead status` and `bulkhead ctl` reach this host. It needs a home. */
  control?: boolean
  /** Starts only the required plugins. */
  safeMode?: boolean
  /** The most descriptors for all plugins and the runtime. */
  descriptorCeiling?: number
  /** The path of the program that runs isolated plugins, if it is not the package's own. */
  helper?: string
}

export interface Abortable {
  signal?: AbortSignal
}

export interface CallOptions extends Abortable {
  /** In milliseconds. There is none by default. */
  timeout?: number
}

export interface Provider {
  id: string
  address: string
  version: number
  rank: number
}

export interface ReloadResult {
  /** What has changed. */
  message: string
  /** It is `starting` until the boot has ended. */
  outcome: Exclude<Outcome, 'failed'> | 'starting'
  /** What is wrong with the plugins that the reload concerns. */
  problems: { plugin: string; message: string; fix: string }[]
}

/** A plugin at the end of a change, as in the report. */
export interface PluginResult {
  id: string
  state: string
  cause: Report['plugins'][number]['cause']
  version: string | null
}

// The runtime cannot take an exception, and Node 20 would drop it.
function throwLater(body: () => void): void {
  try {
    body()
  } catch (error) {
    process.nextTick(() => {
      throw error
    })
  }
}

/** A runtime and its plugins, driven by Node's own loop. */
export class Host {
  readonly #driver: Driver
  readonly #lockedBodies = new Set<Promise<unknown>>()

  private constructor(driver: Driver) {
    this.#driver = driver
  }

  /** Resolves once the plugins have started. It rejects if the config is bad or a required plugin fails. */
  static async boot(config: Config, options: BootOptions = {}): Promise<Host> {
    const { home = '', helper = '', services = {}, log, logLevel = 'info', descriptorCeiling = 0, safeMode, control, ...others } = options
    const [unknown] = Object.keys(others)
    if (unknown !== undefined) {
      throw new TypeError(`${unknown} is not an option; use home, services, log, logLevel, control, safeMode, descriptorCeiling or helper`)
    }
    const driver = new Driver({
      home,
      helper,
      flags: (safeMode ? 2 : 0) | (control ? 4 : 0),
      logLevel: levels.indexOf(logLevel) + 1,
      descriptorCeiling,
      log: log && ((level, source, message) => throwLater(() => log(levels[level - 1] ?? 'error', source, message))),
    })
    driver.onRequest = (id, fields) => void serve(driver, services, id, fields)
    const host = new Host(driver)
    try {
      translated(() => {
        Object.entries(services).forEach(([name, service]) => driver.native.provide(name, isFileTaker(service)))
        driver.native.configure(config)
        driver.native.start()
      })
      await driver.reach(Phase.booted)
      if (host.outcome === 'failed') {
        const cause = host.report().plugins.find((plugin) => plugin.required && plugin.cause)?.cause
        throw new BulkheadError('failed', host.reportText().trimEnd(), { fix: addon.printable(cause?.fix ?? '') })
      }
      return host
    } catch (error) {
      await host.close()
      throw error
    }
  }

  get outcome(): Outcome {
    return outcomes[translated(() => this.#driver.native.outcome())]
  }

  report(): Report {
    return translated(() => this.#driver.native.report(false)) as Report
  }

  reportText(): string {
    return translated(() => this.#driver.native.report(true)) as string
  }

  /** For each plugin's id: its services, methods and schemas. Null while its manifest has not been read. */
  describe(): Record<string, Description | null> {
    return translated(() => this.#driver.native.describe()) as Record<string, Description | null>
  }

  /** Resolves when the plugins' background loading is over too. */
  settled(): Promise<void> {
    return this.#driver.reach(Phase.settled)
  }

  /** Resolves when the host has stopped. Awaiting it keeps the program running. */
  stopped(): Promise<void> {
    return this.#driver.reach(Phase.stopped)
  }

  call<Reply = Value>(service: string, method: string, args?: Input, options: CallOptions = {}): Promise<Reply> {
    return this.#driver.run((native) => native.call(service, method, args, milliseconds(options.timeout, 'timeout'), 0), options.signal)
  }

  /** A call that yields items. With `send` it also sends some, as fast as the provider takes them. */
  stream<Item = Value, Reply = Value>(service: string, method: string, args?: Input, options: CallOptions & { send?: Items } = {}): Stream<Item, Reply> {
    options.signal?.throwIfAborted()
    const flags = RequestFlag.takesItems | (options.send ? RequestFlag.sendsItems : 0)
    const id = translated(() => this.#driver.native.call(service, method, args, milliseconds(options.timeout, 'timeout'), flags))
    return new Stream(this.#driver, id, options.send, options.signal)
  }

  /** The events of a topic from now on, until the host stops. The topic may end in `*`. */
  events<T = Value>(topic: string, { signal }: Abortable = {}): AsyncIterableIterator<Event<T>> {
    signal?.throwIfAborted()
    const driver = this.#driver
    const id = translated(() => driver.native.subscribe(topic))
    const inbox = new EventInbox<T>(driver, () => driver.stepSoon())
    const end = (outcome?: { error: unknown }): void => {
      driver.native.release(id)
      driver.receivers.delete(id)
      signal?.removeEventListener('abort', abort)
      inbox.end(outcome)
    }
    const abort = (): void => {
      inbox.waiting.length = 0
      end({ error: signal?.reason })
    }
    signal?.addEventListener('abort', abort)
    driver.receivers.set(id, (kind, content) => {
      if (kind !== Kind.event) {
        return end()
      }
      inbox.add(...(content as [Event<T>, number]))
    })
    const reader = inbox.read()
    const iterator: AsyncIterableIterator<Event<T>> = {
      next: () => reader.next(),
      return: () => (end(), reader.return()),
      [Symbol.asyncIterator]: () => iterator,
    }
    return iterator
  }

  publish(topic: string, value?: Input): void {
    translated(() => this.#driver.native.publish(topic, value))
  }

  /** The providers of a shared service that are up, best first. */
  providers(service: string): Promise<Provider[]> {
    return this.#driver.run((native) => native.providers(service))
  }

  /**
   * Runs `body` while it holds the lock of the file at `path`, which other processes respect too. The
   * lock of a dead holder is taken over. It waits for `timeout`, 5 s by default, and then fails with `busy`.
   */
  async withLock<T>(path: string, body: () => T | Promise<T>, options: CallOptions = {}): Promise<T> {
    const waitMs = milliseconds(options.timeout ?? 5000, 'timeout')
    const lock = await this.#driver.run<number>((native) => native.lock(path, waitMs), options.signal)
    const running = this.#runLocked(lock, body, options.signal)
    this.#lockedBodies.add(running)
    try {
      return await running
    } finally {
      this.#lockedBodies.delete(running)
    }
  }

  async #runLocked<T>(lock: number, body: () => T | Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    const checkHeld = (): void => {
      if (this.#driver.isClosed || this.#driver.native.phase() === Phase.stopped) {
        throw new BulkheadError('stopped', 'the host stopped while the lock was held, and released it')
      }
    }
    try {
      await Promise.resolve() // so that `close` knows of the body before it begins
      signal?.throwIfAborted()
      checkHeld()
      const result = await body()
      checkHeld()
      return result
    } finally {
      this.#driver.native.release(lock)
    }
  }

  /**
   * Settles when the plugins that it concerns are up or down, and rejects if it was refused or rolled back. You need
   * not await it or the next three, but a refusal is then an unhandled rejection.
   */
  reload(config: Config): Promise<ReloadResult> {
    return this.#change(ChangeKind.reload, undefined, config)
  }

  /** It rejects if the plugin has not come up. */
  restart(id: string): Promise<PluginResult> {
    return this.#change(ChangeKind.restart, id)
  }

  enable(id: string): Promise<PluginResult> {
    return this.#change(ChangeKind.enable, id)
  }

  disable(id: string): Promise<PluginResult> {
    return this.#change(ChangeKind.disable, id)
  }

  /** Runs an isolated plugin's new library, with its entry in `config` if that is given. It rejects if the old code had to go on. */
  async upgrade(id: string, config?: Config): Promise<PluginResult> {
    return this.#change(ChangeKind.upgrade, id, config)
  }

  #change<T>(kind: ChangeKind, id: string | undefined, config?: Config): Promise<T> {
    let hasBegun = false
    const result = this.#driver.run<T>((native) => {
      const operation = native.change(kind, id, config)
      hasBegun = true
      return operation
    })
    // The report and the log have the failure of a change too. Of a refusal, the caller may be the only one to hear.
    if (hasBegun) {
      result.catch(() => {})
    }
    return result
  }

  /**
   * Waits for each running body of `withLock`, so none of those may await it. Then it stops the plugins in
   * order. Services of this program answer until then.
   */
  async close(): Promise<void> {
    while (this.#lockedBodies.size !== 0) {
      await Promise.allSettled(this.#lockedBodies)
    }
    if (!this.#driver.isClosed) {
      this.#driver.native.stop()
      await this.#driver.reach(Phase.stopped)
      this.#driver.destroy()
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }
}
