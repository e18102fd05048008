"""A host that an asyncio loop drives, by the runtime's descriptor."""

import asyncio
import atexit
import contextlib
import logging
import os
import threading
from collections.abc import AsyncIterator, Mapping
from ctypes import byref, c_int32, c_uint32, c_void_p, sizeof
from typing import Any, Literal, cast

from . import _abi, _callbacks
from ._context import AnyPath, Context, log_level_of
from ._errors import BulkheadError, Status, check_status, checked
from ._interpreter import interpreter_for_plugins
from ._link import Link, gives_value, wake
from ._printable import printable, printable_name
from ._provider import PointerList, Provider, Service
from ._readiness import ReadinessWatch
from ._values import Encoded, take
from .documents import Description, Report

Config = AnyPath | Mapping[str, object]
Outcome = Literal["ready", "degraded", "failed"]
ChangeResult = asyncio.Future[dict[str, Any]]

_OUTCOMES: tuple[Outcome, ...] = "ready", "degraded", "failed"
_EXIT_WAIT = 60.0

_logger = logging.getLogger("bulkhead")
_open_hosts: set["AsyncHost"] = set()


def _log(_user: int, level: int, source: bytes, message: bytes) -> None:
    _logger.log(level * 10, "%s: %s", printable_name(source) or "bulkhead", printable(message))


_on_log = _abi.bh_log_fn(_log)


class AsyncHost(Context):
    """Make it in a task, and use it with `async with`, or await `boot` and `close`.

    `config` is a path or a dict. `services` has objects whose class has a `@bulkhead.method`, by the
    name of their service.
    """

    def __init__(
        self,
        config: Config,
        *,
        home: AnyPath | None = None,
        services: Mapping[str, object] | None = None,
        control: bool = False,
        safe_mode: bool = False,
        descriptor_ceiling: int = 0,
        helper: AnyPath | None = None,
    ) -> None:
        loop = asyncio.get_running_loop()
        self._library = _abi.library()
        options = _abi.bh_host_options(
            size=sizeof(_abi.bh_host_options),
            flags=_abi.BH_HOST_TAKES_FILES | (_abi.BH_HOST_CONTROL if control else 0) | (_abi.BH_HOST_SAFE_MODE if safe_mode else 0),
            home=None if home is None else _abi.c_path(home),
            log=_on_log,
            log_level=log_level_of(_logger.getEffectiveLevel()),
            descriptor_ceiling=descriptor_ceiling,
            helper=None if helper is None else _abi.c_path(helper),
            python=_abi.c_path(interpreter_for_plugins()),
        )
        self._handle = c_void_p()
        checked(self._library.bh_runtime_create, byref(options), byref(self._handle))
        super().__init__(Link(self._library.bh_runtime_context(self._handle), loop))
        self._owner = os.getpid(), threading.get_ident()
        self._watch: ReadinessWatch | None = None
        self._has_started = False
        self._phase = c_uint32()
        self._phase_changed: asyncio.Future[None] = loop.create_future()
        self._providers: dict[int, tuple[Service, Provider]] = {}
        self._lock_holders: list[object] = []  # tasks, or the threads of a blocking host
        self._lock_released: asyncio.Future[None] = loop.create_future()
        _open_hosts.add(self)
        try:
            for name, target in (services or {}).items():
                self._provide(name, target)
            self._configure(config)
            descriptor = c_int32()
            checked(self._library.bh_runtime_descriptor, self._runtime, byref(descriptor))
            self._watch = ReadinessWatch(loop, descriptor.value, self._step)
        except BaseException:
            self._destroy()
            raise

    async def boot(self) -> None:
        """Waits until each plugin has started or failed. If a required one has failed, it closes and raises."""
        try:
            checked(self._library.bh_runtime_start, self._runtime)
            self._has_started = True
            await self._reach(_abi.BH_PHASE_BOOTED)
            if self.outcome == "failed":
                fixes = (plugin["cause"]["fix"] for plugin in self.report()["plugins"] if plugin["required"] and plugin["cause"])
                raise BulkheadError(Status.FAILED, self.report_text().rstrip(), printable(next(fixes, "").encode("utf-8", "surrogatepass")))
        except BaseException:
            await self.close()
            raise

    async def settled(self) -> None:
        """Waits until the plugins' background loading is over too."""
        await self._reach(_abi.BH_PHASE_SETTLED)

    async def stopped(self) -> None:
        await self._reach(_abi.BH_PHASE_STOPPED)

    async def close(self) -> None:
        """Waits until other tasks have left their `lock`, and then stops the plugins in order."""
        await self._close_for(asyncio.current_task())

    def lock(self, path: AnyPath, *, timeout: float | None = 5) -> contextlib.AbstractAsyncContextManager[None]:
        """Holds the lock of a file, which other processes respect too."""
        return self._lock_for(None, path, timeout)

    @contextlib.asynccontextmanager
    async def _lock_for(self, thread: object, path: AnyPath, timeout: float | None) -> AsyncIterator[None]:
        holder = thread or asyncio.current_task()
        async with self._lock(path, timeout):
            self._lock_holders.append(holder)
            try:
                yield
            finally:
                self._lock_holders.remove(holder)
                wake(self._lock_released)
        if not self._link.is_open:
            raise BulkheadError(Status.STOPPED, "the host stopped while the lock was held, and released it")

    async def _close_for(self, closer: object) -> None:
        while self._handle and any(holder is not closer for holder in self._lock_holders):
            if self._lock_released.done():
                self._lock_released = self._link.loop.create_future()
            await asyncio.shield(self._lock_released)
        await self._close_now()

    async def _close_now(self) -> None:
        if self._handle:
            self._library.bh_runtime_stop(self._handle)
            try:
                await self.stopped()
            finally:
                self._destroy()

    async def __aenter__(self) -> "AsyncHost":
        await self.boot()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def outcome(self) -> Outcome:
        outcome = c_uint32()
        self._library.bh_runtime_outcome(self._runtime, byref(outcome))
        return _OUTCOMES[outcome.value]

    def report(self) -> Report:
        return cast(Report, take(self._library.bh_runtime_report, self._runtime))

    def report_text(self) -> str:
        return str(take(self._library.bh_report_to_text, Encoded(self.report(), "report")))

    def describe(self) -> dict[str, Description | None]:
        """What each plugin offers, by its id. None while its manifest has not been read."""
        return dict(take(self._library.bh_runtime_describe, self._runtime, None))

    def reload(self, config: Config) -> ChangeResult:
        """This and the next four begin a change. You need not await the result, but asyncio then logs a refusal.

        It comes when the plugins concerned are up or down. That of a reload has `message`, `outcome` and
        `problems`, and is an error if it was refused or rolled back.
        """
        if self._has_started:
            return self._change(_abi.BH_CHANGE_KIND_RELOAD, None, config)
        try:
            self._configure(config)
        except BulkheadError as refusal:
            return self._refused(refusal)
        result: ChangeResult = self._link.loop.create_future()
        result.set_result({"message": "the host has not booted yet", "outcome": "starting", "problems": []})
        return result

    def restart(self, id: str) -> ChangeResult:
        """The result has the plugin's `id`, `state`, `cause` and `version`, or is an error if it has not come up."""
        return self._change(_abi.BH_CHANGE_KIND_RESTART, id)

    def enable(self, id: str) -> ChangeResult:
        return self._change(_abi.BH_CHANGE_KIND_ENABLE, id)

    def disable(self, id: str) -> ChangeResult:
        return self._change(_abi.BH_CHANGE_KIND_DISABLE, id)

    def upgrade(self, id: str, config: Config | None = None) -> ChangeResult:
        """With `config`, the plugin gets the entry that it has there."""
        return self._change(_abi.BH_CHANGE_KIND_UPGRADE, id, config)

    def _configure(self, config: Config) -> None:
        if isinstance(config, Mapping):
            checked(self._library.bh_runtime_configure, self._runtime, Encoded(config, "config"))
        else:
            checked(self._library.bh_runtime_configure_file, self._runtime, _abi.c_path(config))

    def _refused(self, refusal: BulkheadError) -> ChangeResult:
        result: ChangeResult = self._link.loop.create_future()
        result.set_exception(refusal)
        return result

    def _change(self, kind: int, id: str | None, config: Config | None = None) -> ChangeResult:
        try:
            result = self._begin_change(kind, id, config)
        except BulkheadError as refusal:
            return self._refused(refusal)
        # The report and the log have the failure of a change too, so asyncio need not warn of it.
        result.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        return result

    def _begin_change(self, kind: int, id: str | None, config: Config | None) -> ChangeResult:
        layer = _abi.bh_config_layer(size=sizeof(_abi.bh_config_layer))
        if isinstance(config, Mapping):
            encoded = Encoded(config, "config")
            layer.value = encoded._as_parameter_
        elif config is not None:
            layer.path = _abi.c_path(config)
        layers = PointerList([layer])
        name = None if id is None else _abi.c_text(id)
        change = _abi.bh_change_request(sizeof(_abi.bh_change_request), kind, name, None if config is None else layers.address)

        def begin(_context: int, done: object, user: int, operation: object) -> int:
            checked(self._library.bh_runtime_change, self._runtime, byref(change), done, c_void_p(user), operation)
            return 0

        return self._link.begin("change", begin, gives_value)

    @property
    def _runtime(self) -> c_void_p:
        if not self._handle:
            raise BulkheadError(Status.STOPPED, "the host has been closed")
        return self._handle

    def _provide(self, name: str, target: object) -> None:
        service = Service(name, type(target))
        if not service.methods:
            raise TypeError(f"the service `{name}` has no @bulkhead.method")
        provider = Provider(self._link, service, target)
        provider.passes_on_interrupts = threading.current_thread() is threading.main_thread()
        number = _callbacks.register(provider)
        self._providers[number] = service, provider
        checked(self._library.bh_runtime_provide, self._runtime, byref(service.raw), c_void_p(number))

    def _step(self) -> None:
        status = self._library.bh_runtime_step(self._handle, 0)
        before = self._phase.value
        self._library.bh_runtime_phase(self._handle, byref(self._phase))
        if self._phase.value != before:
            wake(self._phase_changed)
            self._phase_changed = self._link.loop.create_future()
        if self._phase.value == _abi.BH_PHASE_STOPPED:
            self._link.close()
        check_status(status, "bh_runtime_step")

    async def _reach(self, phase: int) -> None:
        while self._phase.value < phase:
            await asyncio.shield(self._phase_changed)  # other tasks may wait for it too

    def _destroy(self) -> None:
        if not self._handle:
            return
        handle, self._handle = self._handle, c_void_p()
        _open_hosts.discard(self)
        if self._watch:
            self._watch.close()
        # If plugins still run, this waits for their stop, and no task can answer them meanwhile.
        for _, provider in self._providers.values():
            provider.is_gone = True
        self._library.bh_runtime_destroy(handle)
        self._link.close()
        self._phase.value = _abi.BH_PHASE_STOPPED
        wake(self._phase_changed)
        for number, (_, provider) in self._providers.items():
            provider.cancel_all()
            _callbacks.unregister(number)

    def _close_at_exit(self) -> None:
        process, thread = self._owner
        if process != os.getpid():
            return  # this is a fork
        if thread == threading.get_ident():
            self._destroy()
        elif self._link.loop.is_running():
            with contextlib.suppress(Exception):
                asyncio.run_coroutine_threadsafe(self._close_now(), self._link.loop).result(_EXIT_WAIT)


@atexit.register
def _close_open_hosts() -> None:
    for host in list(_open_hosts):
        host._close_at_exit()
