"""The config, the report and a plugin's description. bindings/generate_types.py writes this file from schemas/."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict


class ConfigPluginEnvValue(TypedDict):
    credential: str


class ConfigPluginFds(TypedDict, total=False):
    # How many no other plugin can take.
    reserve: int | None
    # How many it may have at once.
    limit: int


class ConfigPluginSandbox(TypedDict, total=False):
    # Files and directories that it may read.
    read: Sequence[str] | str | None
    # Files and directories that it may read and change.
    write: Sequence[str] | str | None
    # Directories from which it may import Python modules and packages.
    modules: Sequence[str] | str | None
    # Hosts with a port, ports at any host, and paths of Unix sockets, to which it may connect.
    connect: Sequence[str | int] | str | int | None
    # Ports, and directories for Unix sockets, at which it may listen.
    listen: Sequence[str | int] | str | int | None
    # Variables of the environment that it gets.
    env: Sequence[str] | str | None
    # Services that it may call.
    services: Sequence[str] | str | None
    # Topics that it may publish and subscribe to.
    topics: Sequence[str] | str | None
    # Services that it may provide, beside the one that has its id and those in `shared`.
    provides: Sequence[str] | str | None
    # Whether it may start processes, in the same sandbox.
    spawn: bool | None
    # Whether it may have the host's report and metrics.
    monitor: bool | None
    # Whether it runs even where the system cannot enforce every rule.
    best_effort: bool | None
    # Whether the report also names the files that its own system calls were refused.
    explain: bool | None


class ConfigPluginRecycle(TypedDict, total=False):
    # How many calls an instance gets in its life.
    calls: int | Literal["off"]
    # The memory past which an instance gets no more calls.
    memory: str


class _ConfigPlugin(TypedDict):
    # This entry's name in reports, logs and `needs`.
    id: str


class ConfigPlugin(_ConfigPlugin, total=False):
    # A plugin by its name, or a library by a path relative to this file.
    use: str | None
    # The digest that its library must have, or `off`.
    sha256: str
    # In place of `use`: the command of an MCP server, which runs in this file's directory.
    run: Sequence[str | float | bool] | str | None
    # For a plugin in Python: its interpreter, or its virtual environment.
    python: str | None
    # Variables for its process. Each is a text, or {credential: NAME}.
    env: dict[str, str | float | bool | ConfigPluginEnvValue | None] | None
    # Ids of plugins that must be up first, on top of the services in its manifest.
    needs: Sequence[str] | str | None
    # Ids of plugins that it starts after, and also runs without.
    wants: Sequence[str] | str | None
    # The services that it provides beside others.
    shared: Sequence[str] | str | None
    # A call without `@id` goes to the provider with the highest rank.
    rank: int | None
    # For a service, the id of the provider that its calls go to.
    bind: dict[str, str | None] | None
    # Whether it starts with the host, or at the first call to it.
    start: Literal["boot", "on-demand"] | None
    # With `start: on-demand`: how long it runs without a call, or `off`.
    idle_timeout: str | None
    # How long a call may wait while it restarts, or `off`.
    hold_calls: str | None
    # The plugin's own settings.
    config: dict[str, Any] | None
    # Whether the host cannot do without it.
    required: bool | None
    # Whether it is left out.
    disabled: bool
    # Its quota of descriptors.
    fds: ConfigPluginFds | None
    # How long it may take to start, retries included.
    start_timeout: str | None
    # How long it may take to stop.
    stop_timeout: str | None
    # Whether it runs in a process of its own. `auto` moves it there once it has done harm.
    isolation: Literal["none", "process", "auto"]
    # Whether it is started again after a failure.
    restart: Literal["never", "on-failure", "always"] | None
    # How many restarts in a row: by default 5, and any number with `restart: always`.
    max_restarts: int | None
    # The wait before the first restart.
    restart_delay: str | None
    # The most memory for an isolated plugin, or `off`.
    memory_limit: str
    # The most CPU time for an isolated plugin, as a share of one core, or `off`.
    cpu_limit: str
    # What an isolated plugin may reach. `true` grants nothing.
    sandbox: ConfigPluginSandbox | bool | None
    # How many processes share its calls: a number, `cores`, or `off`.
    instances: int | Literal["cores", "off"]
    # How many calls one instance has at once. With `instances`, 1 by default.
    concurrency: int | Literal["off"]
    # When an instance is replaced by a fresh one, or `off`.
    recycle: ConfigPluginRecycle | Literal["off"]
    # How long a call may run before its instance is ended, or `off`.
    call_timeout: str
    # How long an isolated plugin's loop may be silent, or `off`.
    heartbeat_timeout: str | None
    # How many of its jobs run at once.
    max_jobs: int
    # How many child processes it may have at once.
    max_children: int
    # The least level of its messages that is logged. `inherit` takes the host's.
    log_level: Literal["inherit", "debug", "info", "warning", "error"] | None


class ConfigDescriptors(TypedDict, total=False):
    # At most this many for all plugins and the runtime.
    ceiling: int
    # How many are left for the host itself.
    host_headroom: int | None


class _ConfigPluginFolder(TypedDict):
    path: str


class ConfigPluginFolder(_ConfigPluginFolder, total=False):
    python: str | None
    env: dict[str, str | float | bool | ConfigPluginEnvValue | None] | None
    needs: Sequence[str] | str | None
    wants: Sequence[str] | str | None
    shared: Sequence[str] | str | None
    rank: int | None
    bind: dict[str, str | None] | None
    start: Literal["boot", "on-demand"] | None
    idle_timeout: str | None
    hold_calls: str | None
    config: dict[str, Any] | None
    required: bool | None
    disabled: bool
    fds: ConfigPluginFds | None
    start_timeout: str | None
    stop_timeout: str | None
    isolation: Literal["none", "process", "auto"]
    restart: Literal["never", "on-failure", "always"] | None
    max_restarts: int | None
    restart_delay: str | None
    memory_limit: str
    cpu_limit: str
    sandbox: ConfigPluginSandbox | bool | None
    instances: int | Literal["cores", "off"]
    concurrency: int | Literal["off"]
    recycle: ConfigPluginRecycle | Literal["off"]
    call_timeout: str
    heartbeat_timeout: str | None
    max_jobs: int
    max_children: int
    log_level: Literal["inherit", "debug", "info", "warning", "error"] | None


class Config(TypedDict, total=False):
    # The version of this format.
    version: Literal[1] | None
    # The plugins to run.
    plugins: Sequence[ConfigPlugin] | None
    # The process's budget.
    descriptors: ConfigDescriptors | None
    # Whether the failure of a required plugin ends the boot.
    on_required_failure: Literal["stop", "continue"] | None
    # How long the loop may be blocked before the culprit is named, or `off`.
    watchdog: str | None
    # Each plugin in these folders becomes an optional, isolated entry.
    plugin_folders: Sequence[str | ConfigPluginFolder] | None | str | ConfigPluginFolder


class _ReportCause(TypedDict):
    # Stable, for programs.
    code: str
    message: str
    # What a person can do.
    fix: str
    phase: Literal["config", "load", "plan", "create", "start", "run", "stop"]
    # The name of a bh_status.
    status: str


class ReportCause(_ReportCause, total=False):
    backtrace: list[str]
    # Of a `last_crash`: when it was, since the boot began.
    at_ms: float


class _ReportInstance(TypedDict):
    # The host's process.
    pid: int
    # In UTC.
    started_at: str
    # When this report was made, in UTC.
    stored_at: str
    # Bulkhead's release.
    version: str
    # How far it had come. A host that neither runs nor has `stopped` died.
    phase: Literal["created", "booting", "booted", "settled", "stopping", "stopped"]
    running: bool


class ReportInstance(_ReportInstance, total=False):
    # Of a stored report, when it was read.
    age_ms: int


class ReportDescriptors(TypedDict):
    # The process's.
    limit: int
    # A lower one, from the host or the config.
    ceiling: int | None
    # Before the runtime began.
    already_open: int
    # Left for the host.
    host_headroom: int
    # The runtime's own.
    runtime: int
    # What remains for plugins.
    budget: int
    # The part of the budget that is set aside for helpers. Since 1.1.
    helper_reserve: int
    # In the whole process, at the last audit.
    open: int
    # Of those, opened outside any quota.
    unaccounted: int
    # Charged to plugins now.
    in_use: int
    # The most that were.
    peak: int


class ReportManifestProvide(TypedDict):
    service: str
    version: int
    shared: bool
    takes_items: bool
    takes_files: bool


class ReportManifestNeed(TypedDict):
    service: str
    min_version: int
    # 0 for any.
    max_version: int
    optional: bool


class ReportManifest(TypedDict):
    id: str
    version: str
    provides: list[ReportManifestProvide]
    needs: list[ReportManifestNeed]
    # The descriptors that it asks for.
    reserve: int
    # The most that it wants; 0 for the default.
    limit: int


class ReportPluginSandboxDenial(TypedDict):
    what: str
    # The line of its `sandbox` that would allow it. Empty if that would cover a protected place.
    grant: str
    count: int


class ReportPluginSandbox(TypedDict):
    # Every key of its `sandbox`.
    grants: dict[str, Any]
    # What its manifest asks for, and `grants` does not cover. It has the keys of a `sandbox`.
    lacking: dict[str, Any]
    # For each kind of rule, whether it is in force. Null until a helper has confined itself.
    enforced: dict[str, bool] | None
    # In a dry run, the paths that it may `read` and `write` with no grant.
    implied: dict[str, list[str]] | None
    denials: list[ReportPluginSandboxDenial]
    unlisted_denials: int


class ReportPoolInstance(TypedDict):
    pid: int | None
    state: Literal["starting", "idle", "busy", "stopping", "spare"]
    # Those that it has now.
    calls: int
    memory_bytes: int


class ReportPool(TypedDict):
    # How many instances it is to have.
    size: int
    # The calls that one instance may have at once.
    concurrency: int
    # Whether instances are forked from a template.
    forked: bool
    # Those that no instance has yet.
    waiting_calls: int
    # Instances that have started.
    started: int
    # Those that `recycle` has replaced.
    recycled: int
    # Those that crashed or hung in a call.
    ended_in_calls: int
    # Those that could not start, or ended outside a call.
    failed: int
    instances: list[ReportPoolInstance]


class ReportPluginFds(TypedDict):
    # Its own.
    reserve: int
    # The most that it may have.
    limit: int
    # Charged to it now.
    in_use: int
    # The most that were.
    peak: int
    # Requests that were refused.
    denied: int
    # Unaccounted ones that it probably opened.
    likely_raw: int


class ReportUsageQueued(TypedDict):
    calls: int
    operations: int
    jobs: int


class ReportUsageHelper(TypedDict):
    cpu_ms: float
    memory_bytes: int


class ReportUsageMethod(TypedDict):
    service: str
    method: str
    calls: int
    errors: int
    # The sum of the latencies.
    total_ms: float
    # A count for each bucket.
    latency: list[int]


class ReportCall(TypedDict):
    # When it was made, since the boot began.
    at_ms: float
    caller: str
    service: str
    method: str
    # Until the provider, or its helper, was given it.
    waited_ms: float
    # From then on.
    ran_ms: float
    # The names of the files that it lent.
    files: list[str]
    # The name of a bh_status.
    status: str
    # Only if its provider crashed or hung in it.
    message: str | None


class ReportUsage(TypedDict):
    # Calls to it that have ended.
    calls: int
    # Those of them that ended in an error.
    errors: int
    loop_ms: float
    job_ms: float
    # Calls to it, and its own operations and jobs, that have not ended.
    queued: ReportUsageQueued
    # Null without a helper. The CPU time is of all that it has had, and the memory of those that run.
    helper: ReportUsageHelper | None
    methods: list[ReportUsageMethod]
    # The slowest first. Since 1.2.
    slowest_calls: list[ReportCall]
    # The latest first. Since 1.2.
    failed_calls: list[ReportCall]


class ReportPluginLibraryIdentity(TypedDict):
    bytes: int
    modified_at: str
    modified_ns: int
    inode: str


class ReportPlugin(TypedDict):
    id: str
    # By the config, or because a required plugin needs it.
    required: bool
    # From its manifest, if that was read.
    version: str | None
    # A path, or the name of a plugin that is linked in.
    library: str
    manifest: ReportManifest | None
    isolation: Literal["none", "process"]
    # The process of an isolated plugin.
    pid: int | None
    # Null for a plugin that has none.
    sandbox: ReportPluginSandbox | None
    state: Literal["starting", "active", "degraded", "waiting", "failed", "disabled", "stopped", "idle"]
    # With `isolation: auto`, what moved it to a helper.
    isolated_because: str | None
    # Those of `needs` that it can do without.
    optional_needs: list[str]
    # The plugins that it depends on.
    needs: list[str]
    # Those of them that hold it up.
    waiting_for: list[str]
    # The plugins at the far end of that wait.
    root_causes: list[str]
    cause: ReportCause | None
    # How a helper of its last crashed or was ended. It outlives a restart. Since 1.2.
    last_crash: ReportCause | None
    pool: ReportPool | None
    # When its last start began, since the boot did.
    start_at_ms: float | None
    # How long that took.
    start_ms: float | None
    # How often it was started again after a failure.
    restarts: int
    fds: ReportPluginFds
    usage: ReportUsage
    # The file that its code was loaded from.
    library_identity: ReportPluginLibraryIdentity | None
    # A hash of its `config`; empty for none.
    config_digest: str
    # The other keys of its entry, where they are not the default.
    settings: dict[str, Any]
    # The plugin's own.
    details: dict[str, Any]


class ReportEvent(TypedDict):
    # Since the boot began.
    at_ms: float
    code: str
    plugin: str | None
    # Whose words these are.
    author: Literal["runtime", "plugin"]
    message: str


ReportDeathRunning = TypedDict("ReportDeathRunning", {"plugin": str, "in": Literal["callback", "job"]})


class ReportDeath(TypedDict):
    # Set only if the fault points to it.
    plugin: str | None
    message: str
    fix: str
    # Such as SIGSEGV, or `exit`. Null if none was recorded.
    signal: str | None
    # Whose code was running, on any thread. It is no proof.
    running: list[ReportDeathRunning]
    # Of an assertion or an uncaught exception.
    last_words: str
    backtrace: list[str]


class _Report(TypedDict):
    # Rises only if the meaning of a key changes.
    schema: Literal[1]
    outcome: Literal["ready", "degraded", "failed"]
    # Why the config was refused, if it was.
    cause: ReportCause | None
    # The parts of the config that were left out, and why.
    config_warnings: list[ReportCause | None]
    instance: ReportInstance
    # Until every plugin had started or failed.
    boot_ms: float
    # Every plugin's id, each after those that it needs.
    start_order: list[str]
    # The plugins that the boot's duration depended on, first to last.
    critical_chain: list[str]
    descriptors: ReportDescriptors
    plugins: list[ReportPlugin]
    # Oldest first.
    events: list[ReportEvent]
    # How many more there were.
    events_dropped: int
    # The same for the boot before.
    previous_death: ReportDeath | None
    # The upper bounds of the buckets of each `latency`, which has one more for the rest.
    latency_bounds_us: list[int]
    host_usage: ReportUsage


class Report(_Report, total=False):
    # How this host died, if it did.
    death: ReportDeath | None
    # Parts were left out, for size or for lack of a report.
    shortened: bool
    # By that shortening.
    plugins_left_out: int
    # It is the newest boot that was ready when it stopped in order.
    last_good: Literal[True]


class DescriptionMethod(TypedDict):
    name: str
    summary: str
    arguments: dict[str, Any] | bool | None
    reply: dict[str, Any] | bool | None
    # Of each item that it yields.
    yields: dict[str, Any] | bool | None
    # Of each item that it takes.
    takes: dict[str, Any] | bool | None
    details: str
    annotations: dict[str, Any] | None


class DescriptionService(TypedDict):
    # The name by which to call it, such as `notes`, or `notes#2` for a later version.
    service: str
    version: int
    shared: bool
    takes_items: bool
    takes_files: bool
    summary: str
    methods: list[DescriptionMethod]


class DescriptionNeed(TypedDict):
    service: str
    min_version: int
    # 0 for any.
    max_version: int
    optional: bool


class Description(TypedDict):
    id: str
    version: str
    summary: str
    # Of its `config`.
    config: dict[str, Any] | bool | None
    # What it asks for in a sandbox, with the keys of an entry's `sandbox`.
    grants: dict[str, Any] | None
    provides: list[DescriptionService]
    needs: list[DescriptionNeed]
    # The descriptors that it asks for.
    reserve: int
    # The most that it wants; 0 for the default.
    limit: int
