// The config, the report and a plugin's description. bindings/generate_types.py writes this file from schemas/.

export interface ConfigPluginEnvValue {
  credential: string
}

export interface ConfigPluginFds {
  /** How many no other plugin can take. */
  reserve?: number | null
  /** How many it may have at once. */
  limit?: number
}

export interface ConfigPluginSandbox {
  /** Files and directories that it may read. */
  read?: ReadonlyArray<string> | string | null
  /** Files and directories that it may read and change. */
  write?: ReadonlyArray<string> | string | null
  /** Directories from which it may import Python modules and packages. */
  modules?: ReadonlyArray<string> | string | null
  /** Hosts with a port, ports at any host, and paths of Unix sockets, to which it may connect. */
  connect?: ReadonlyArray<string | number> | string | number | null
  /** Ports, and directories for Unix sockets, at which it may listen. */
  listen?: ReadonlyArray<string | number> | string | number | null
  /** Variables of the environment that it gets. */
  env?: ReadonlyArray<string> | string | null
  /** Services that it may call. */
  services?: ReadonlyArray<string> | string | null
  /** Topics that it may publish and subscribe to. */
  topics?: ReadonlyArray<string> | string | null
  /** Services that it may provide, beside the one that has its id and those in `shared`. */
  provides?: ReadonlyArray<string> | string | null
  /** Whether it may start processes, in the same sandbox. */
  spawn?: boolean | null
  /** Whether it may have the host's report and metrics. */
  monitor?: boolean | null
  /** Whether it runs even where the system cannot enforce every rule. */
  best_effort?: boolean | null
  /** Whether the report also names the files that its own system calls were refused. */
  explain?: boolean | null
}

export interface ConfigPluginRecycle {
  /** How many calls an instance gets in its life. */
  calls?: number | "off"
  /** The memory past which an instance gets no more calls. */
  memory?: string
}

export interface ConfigPlugin {
  /** This entry's name in reports, logs and `needs`. */
  id: string
  /** A plugin by its name, or a library by a path relative to this file. */
  use?: string | null
  /** The digest that its library must have, or `off`. */
  sha256?: string
  /** In place of `use`: the command of an MCP server, which runs in this file's directory. */
  run?: ReadonlyArray<string | number | boolean> | string | null
  /** For a plugin in Python: its interpreter, or its virtual environment. */
  python?: string | null
  /** Variables for its process. Each is a text, or {credential: NAME}. */
  env?: Record<string, string | number | boolean | ConfigPluginEnvValue | null> | null
  /** Ids of plugins that must be up first, on top of the services in its manifest. */
  needs?: ReadonlyArray<string> | string | null
  /** Ids of plugins that it starts after, and also runs without. */
  wants?: ReadonlyArray<string> | string | null
  /** The services that it provides beside others. */
  shared?: ReadonlyArray<string> | string | null
  /** A call without `@id` goes to the provider with the highest rank. */
  rank?: number | null
  /** For a service, the id of the provider that its calls go to. */
  bind?: Record<string, string | null> | null
  /** Whether it starts with the host, or at the first call to it. */
  start?: "boot" | "on-demand" | null
  /** With `start: on-demand`: how long it runs without a call, or `off`. */
  idle_timeout?: string | null
  /** How long a call may wait while it restarts, or `off`. */
  hold_calls?: string | null
  /** The plugin's own settings. */
  config?: Record<string, unknown> | null
  /** Whether the host cannot do without it. */
  required?: boolean | null
  /** Whether it is left out. */
  disabled?: boolean
  /** Its quota of descriptors. */
  fds?: ConfigPluginFds | null
  /** How long it may take to start, retries included. */
  start_timeout?: string | null
  /** How long it may take to stop. */
  stop_timeout?: string | null
  /** Whether it runs in a process of its own. `auto` moves it there once it has done harm. */
  isolation?: "none" | "process" | "auto"
  /** Whether it is started again after a failure. */
  restart?: "never" | "on-failure" | "always" | null
  /** How many restarts in a row: by default 5, and any number with `restart: always`. */
  max_restarts?: number | null
  /** The wait before the first restart. */
  restart_delay?: string | null
  /** The most memory for an isolated plugin, or `off`. */
  memory_limit?: string
  /** The most CPU time for an isolated plugin, as a share of one core, or `off`. */
  cpu_limit?: string
  /** What an isolated plugin may reach. `true` grants nothing. */
  sandbox?: ConfigPluginSandbox | boolean | null
  /** How many processes share its calls: a number, `cores`, or `off`. */
  instances?: number | "cores" | "off"
  /** How many calls one instance has at once. With `instances`, 1 by default. */
  concurrency?: number | "off"
  /** When an instance is replaced by a fresh one, or `off`. */
  recycle?: ConfigPluginRecycle | "off"
  /** How long a call may run before its instance is ended, or `off`. */
  call_timeout?: string
  /** How long an isolated plugin's loop may be silent, or `off`. */
  heartbeat_timeout?: string | null
  /** How many of its jobs run at once. */
  max_jobs?: number
  /** How many child processes it may have at once. */
  max_children?: number
  /** The least level of its messages that is logged. `inherit` takes the host's. */
  log_level?: "inherit" | "debug" | "info" | "warning" | "error" | null
}

export interface ConfigDescriptors {
  /** At most this many for all plugins and the runtime. */
  ceiling?: number
  /** How many are left for the host itself. */
  host_headroom?: number | null
}

export interface ConfigPluginFolder {
  path: string
  python?: string | null
  env?: Record<string, string | number | boolean | ConfigPluginEnvValue | null> | null
  needs?: ReadonlyArray<string> | string | null
  wants?: ReadonlyArray<string> | string | null
  shared?: ReadonlyArray<string> | string | null
  rank?: number | null
  bind?: Record<string, string | null> | null
  start?: "boot" | "on-demand" | null
  idle_timeout?: string | null
  hold_calls?: string | null
  config?: Record<string, unknown> | null
  required?: boolean | null
  disabled?: boolean
  fds?: ConfigPluginFds | null
  start_timeout?: string | null
  stop_timeout?: string | null
  isolation?: "none" | "process" | "auto"
  restart?: "never" | "on-failure" | "always" | null
  max_restarts?: number | null
  restart_delay?: string | null
  memory_limit?: string
  cpu_limit?: string
  sandbox?: ConfigPluginSandbox | boolean | null
  instances?: number | "cores" | "off"
  concurrency?: number | "off"
  recycle?: ConfigPluginRecycle | "off"
  call_timeout?: string
  heartbeat_timeout?: string | null
  max_jobs?: number
  max_children?: number
  log_level?: "inherit" | "debug" | "info" | "warning" | "error" | null
}

export interface Config {
  /** The version of this format. */
  version?: 1 | null
  /** The plugins to run. */
  plugins?: ReadonlyArray<ConfigPlugin> | null
  /** The process's budget. */
  descriptors?: ConfigDescriptors | null
  /** Whether the failure of a required plugin ends the boot. */
  on_required_failure?: "stop" | "continue" | null
  /** How long the loop may be blocked before the culprit is named, or `off`. */
  watchdog?: string | null
  /** Each plugin in these folders becomes an optional, isolated entry. */
  plugin_folders?: ReadonlyArray<string | ConfigPluginFolder> | null | string | ConfigPluginFolder
}

export interface ReportCause {
  /** Stable, for programs. */
  code: string
  message: string
  /** What a person can do. */
  fix: string
  phase: "config" | "load" | "plan" | "create" | "start" | "run" | "stop"
  /** The name of a bh_status. */
  status: string
  backtrace?: Array<string>
  /** Of a `last_crash`: when it was, since the boot began. */
  at_ms?: number
}

export interface ReportInstance {
  /** The host's process. */
  pid: number
  /** In UTC. */
  started_at: string
  /** When this report was made, in UTC. */
  stored_at: string
  /** Of a stored report, when it was read. */
  age_ms?: number
  /** Bulkhead's release. */
  version: string
  /** How far it had come. A host that neither runs nor has `stopped` died. */
  phase: "created" | "booting" | "booted" | "settled" | "stopping" | "stopped"
  running: boolean
}

export interface ReportDescriptors {
  /** The process's. */
  limit: number
  /** A lower one, from the host or the config. */
  ceiling: number | null
  /** Before the runtime began. */
  already_open: number
  /** Left for the host. */
  host_headroom: number
  /** The runtime's own. */
  runtime: number
  /** What remains for plugins. */
  budget: number
  /** The part of the budget that is set aside for helpers. Since 1.1. */
  helper_reserve: number
  /** In the whole process, at the last audit. */
  open: number
  /** Of those, opened outside any quota. */
  unaccounted: number
  /** Charged to plugins now. */
  in_use: number
  /** The most that were. */
  peak: number
}

export interface ReportManifestProvide {
  service: string
  version: number
  shared: boolean
  takes_items: boolean
  takes_files: boolean
}

export interface ReportManifestNeed {
  service: string
  min_version: number
  /** 0 for any. */
  max_version: number
  optional: boolean
}

export interface ReportManifest {
  id: string
  version: string
  provides: Array<ReportManifestProvide>
  needs: Array<ReportManifestNeed>
  /** The descriptors that it asks for. */
  reserve: number
  /** The most that it wants; 0 for the default. */
  limit: number
}

export interface ReportPluginSandboxDenial {
  what: string
  /** The line of its `sandbox` that would allow it. Empty if that would cover a protected place. */
  grant: string
  count: number
}

export interface ReportPluginSandbox {
  /** Every key of its `sandbox`. */
  grants: Record<string, unknown>
  /** What its manifest asks for, and `grants` does not cover. It has the keys of a `sandbox`. */
  lacking: Record<string, unknown>
  /** For each kind of rule, whether it is in force. Null until a helper has confined itself. */
  enforced: Record<string, boolean> | null
  /** In a dry run, the paths that it may `read` and `write` with no grant. */
  implied: Record<string, Array<string>> | null
  denials: Array<ReportPluginSandboxDenial>
  unlisted_denials: number
}

export interface ReportPoolInstance {
  pid: number | null
  state: "starting" | "idle" | "busy" | "stopping" | "spare"
  /** Those that it has now. */
  calls: number
  memory_bytes: number
}

export interface ReportPool {
  /** How many instances it is to have. */
  size: number
  /** The calls that one instance may have at once. */
  concurrency: number
  /** Whether instances are forked from a template. */
  forked: boolean
  /** Those that no instance has yet. */
  waiting_calls: number
  /** Instances that have started. */
  started: number
  /** Those that `recycle` has replaced. */
  recycled: number
  /** Those that crashed or hung in a call. */
  ended_in_calls: number
  /** Those that could not start, or ended outside a call. */
  failed: number
  instances: Array<ReportPoolInstance>
}

export interface ReportPluginFds {
  /** Its own. */
  reserve: number
  /** The most that it may have. */
  limit: number
  /** Charged to it now. */
  in_use: number
  /** The most that were. */
  peak: number
  /** Requests that were refused. */
  denied: number
  /** Unaccounted ones that it probably opened. */
  likely_raw: number
}

export interface ReportUsageQueued {
  calls: number
  operations: number
  jobs: number
}

export interface ReportUsageHelper {
  cpu_ms: number
  memory_bytes: number
}

export interface ReportUsageMethod {
  service: string
  method: string
  calls: number
  errors: number
  /** The sum of the latencies. */
  total_ms: number
  /** A count for each bucket. */
  latency: Array<number>
}

export interface ReportCall {
  /** When it was made, since the boot began. */
  at_ms: number
  caller: string
  service: string
  method: string
  /** Until the provider, or its helper, was given it. */
  waited_ms: number
  /** From then on. */
  ran_ms: number
  /** The names of the files that it lent. */
  files: Array<string>
  /** The name of a bh_status. */
  status: string
  /** Only if its provider crashed or hung in it. */
  message: string | null
}

export interface ReportUsage {
  /** Calls to it that have ended. */
  calls: number
  /** Those of them that ended in an error. */
  errors: number
  loop_ms: number
  job_ms: number
  /** Calls to it, and its own operations and jobs, that have not ended. */
  queued: ReportUsageQueued
  /** Null without a helper. The CPU time is of all that it has had, and the memory of those that run. */
  helper: ReportUsageHelper | null
  methods: Array<ReportUsageMethod>
  /** The slowest first. Since 1.2. */
  slowest_calls: Array<ReportCall>
  /** The latest first. Since 1.2. */
  failed_calls: Array<ReportCall>
}

export interface ReportPluginLibraryIdentity {
  bytes: number
  modified_at: string
  modified_ns: number
  inode: string
}

export interface ReportPlugin {
  id: string
  /** By the config, or because a required plugin needs it. */
  required: boolean
  /** From its manifest, if that was read. */
  version: string | null
  /** A path, or the name of a plugin that is linked in. */
  library: string
  manifest: ReportManifest | null
  isolation: "none" | "process"
  /** The process of an isolated plugin. */
  pid: number | null
  /** Null for a plugin that has none. */
  sandbox: ReportPluginSandbox | null
  state: "starting" | "active" | "degraded" | "waiting" | "failed" | "disabled" | "stopped" | "idle"
  /** With `isolation: auto`, what moved it to a helper. */
  isolated_because: string | null
  /** Those of `needs` that it can do without. */
  optional_needs: Array<string>
  /** The plugins that it depends on. */
  needs: Array<string>
  /** Those of them that hold it up. */
  waiting_for: Array<string>
  /** The plugins at the far end of that wait. */
  root_causes: Array<string>
  cause: ReportCause | null
  /** How a helper of its last crashed or was ended. It outlives a restart. Since 1.2. */
  last_crash: ReportCause | null
  pool: ReportPool | null
  /** When its last start began, since the boot did. */
  start_at_ms: number | null
  /** How long that took. */
  start_ms: number | null
  /** How often it was started again after a failure. */
  restarts: number
  fds: ReportPluginFds
  usage: ReportUsage
  /** The file that its code was loaded from. */
  library_identity: ReportPluginLibraryIdentity | null
  /** A hash of its `config`; empty for none. */
  config_digest: string
  /** The other keys of its entry, where they are not the default. */
  settings: Record<string, unknown>
  /** The plugin's own. */
  details: Record<string, unknown>
}

export interface ReportEvent {
  /** Since the boot began. */
  at_ms: number
  code: string
  plugin: string | null
  /** Whose words these are. */
  author: "runtime" | "plugin"
  message: string
}

export interface ReportDeathRunning {
  plugin: string
  in: "callback" | "job"
}

export interface ReportDeath {
  /** Set only if the fault points to it. */
  plugin: string | null
  message: string
  fix: string
  /** Such as SIGSEGV, or `exit`. Null if none was recorded. */
  signal: string | null
  /** Whose code was running, on any thread. It is no proof. */
  running: Array<ReportDeathRunning>
  /** Of an assertion or an uncaught exception. */
  last_words: string
  backtrace: Array<string>
}

export interface Report {
  /** Rises only if the meaning of a key changes. */
  schema: 1
  outcome: "ready" | "degraded" | "failed"
  /** Why the config was refused, if it was. */
  cause: ReportCause | null
  /** The parts of the config that were left out, and why. */
  config_warnings: Array<ReportCause | null>
  instance: ReportInstance
  /** Until every plugin had started or failed. */
  boot_ms: number
  /** Every plugin's id, each after those that it needs. */
  start_order: Array<string>
  /** The plugins that the boot's duration depended on, first to last. */
  critical_chain: Array<string>
  descriptors: ReportDescriptors
  plugins: Array<ReportPlugin>
  /** Oldest first. */
  events: Array<ReportEvent>
  /** How many more there were. */
  events_dropped: number
  /** How this host died, if it did. */
  death?: ReportDeath | null
  /** The same for the boot before. */
  previous_death: ReportDeath | null
  /** The upper bounds of the buckets of each `latency`, which has one more for the rest. */
  latency_bounds_us: Array<number>
  host_usage: ReportUsage
  /** Parts were left out, for size or for lack of a report. */
  shortened?: boolean
  /** By that shortening. */
  plugins_left_out?: number
  /** It is the newest boot that was ready when it stopped in order. */
  last_good?: true
}

export interface DescriptionMethod {
  name: string
  summary: string
  arguments: Record<string, unknown> | boolean | null
  reply: Record<string, unknown> | boolean | null
  /** Of each item that it yields. */
  yields: Record<string, unknown> | boolean | null
  /** Of each item that it takes. */
  takes: Record<string, unknown> | boolean | null
  details: string
  annotations: Record<string, unknown> | null
}

export interface DescriptionService {
  /** The name by which to call it, such as `notes`, or `notes#2` for a later version. */
  service: string
  version: number
  shared: boolean
  takes_items: boolean
  takes_files: boolean
  summary: string
  methods: Array<DescriptionMethod>
}

export interface DescriptionNeed {
  service: string
  min_version: number
  /** 0 for any. */
  max_version: number
  optional: boolean
}

export interface Description {
  id: string
  version: string
  summary: string
  /** Of its `config`. */
  config: Record<string, unknown> | boolean | null
  /** What it asks for in a sandbox, with the keys of an entry's `sandbox`. */
  grants: Record<string, unknown> | null
  provides: Array<DescriptionService>
  needs: Array<DescriptionNeed>
  /** The descriptors that it asks for. */
  reserve: number
  /** The most that it wants; 0 for the default. */
  limit: number
}
