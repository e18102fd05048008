"""What a plugin, or a host, can ask of the runtime."""

import asyncio
import contextlib
import functools
import logging
import os
from collections.abc import AsyncIterator, Mapping
from ctypes import byref, sizeof
from typing import TYPE_CHECKING, Any

from . import _abi
from ._errors import raw_error
from ._events import Subscription
from ._items import Source, Stream
from ._link import Link, gives_resource, gives_value
from ._values import Encoded

if TYPE_CHECKING:
    from pathlib import Path

AnyPath = str | os.PathLike[str]


def _path(text: str) -> "Path":
    from pathlib import Path  # it would add a tenth to each plugin's start

    return Path(text)


def log_level_of(level: int) -> int:
    """From a level of the module `logging`."""
    return min(max(level // 10, _abi.BH_LOG_DEBUG), _abi.BH_LOG_ERROR)


class Context:
    """Use it on the thread of its asyncio loop. Each timeout is in seconds."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self.id = _abi.python_text(link.table.id)
        self._home = os.fsdecode(link.table.home or b"")

    @functools.cached_property
    def home(self) -> "Path | None":
        return _path(self._home) if self._home else None

    def call(self, service: str, method: str, arguments: object = None, *, timeout: float | None = None) -> "asyncio.Future[Any]":
        """The call is under way at once. Cancelling the future cancels it."""
        request = _abi.c_text(service), _abi.c_text(method), Encoded(arguments, "arguments", may_lend=True), _abi.milliseconds(timeout)
        return self._link.begin("call", self._link.table.call, gives_value, *request)

    def stream(self, service: str, method: str, arguments: object = None, *, send: Source | None = None, timeout: float | None = None) -> Stream:
        """`send` has items for the provider."""
        return Stream(self._link, service, method, arguments, send, timeout)

    def publish(self, topic: str, value: object = None) -> None:
        self._link.run("publish", self._link.table.publish, _abi.c_text(topic), Encoded(value, "value"))

    def events(self, topic: str) -> Subscription:
        """`topic` is a whole name, or the beginning of one followed by `*`."""
        return Subscription(self._link, topic)

    def providers(self, service: str) -> "asyncio.Future[list[dict[str, Any]]]":
        listing = self._link.extension("providers", _abi.bh_providers_ext).list
        return self._link.begin("providers.list", listing, gives_value, _abi.c_text(service))

    def lock(self, path: AnyPath, *, timeout: float | None = 5) -> contextlib.AbstractAsyncContextManager[None]:
        """Holds the lock of a file, which other processes respect too."""
        return self._lock(path, timeout)

    @contextlib.asynccontextmanager
    async def _lock(self, path: AnyPath, timeout: float | None) -> AsyncIterator[None]:
        options = _abi.bh_lock_options(sizeof(_abi.bh_lock_options), _abi.BH_LOCK_DURABLE, _abi.milliseconds(timeout))
        acquire = self._link.extension("lock", _abi.bh_lock_ext).acquire
        acquiring = self._link.begin("lock.acquire", acquire, gives_resource, _abi.c_path(path), byref(options))
        try:
            await acquiring
            yield
        finally:
            # A task may be cancelled just after the lock has come.
            if acquiring.done() and not acquiring.cancelled() and not acquiring.exception():
                self._link.release(acquiring.result())

    async def data_directory(self) -> "Path":
        """Makes the plugin's own directory, if it is missing."""
        return _path(await self._link.begin("data.directory", self._link.extension("data", _abi.bh_data_ext).directory, gives_value))

    def log(self, message: str, level: int = logging.INFO) -> None:
        """It works on any thread."""
        self._link.run("log", self._link.table.log, log_level_of(level), _abi.c_text(message.replace("\0", "\\0")))

    def set_details(self, details: Mapping[str, object]) -> None:
        self._link.run("report.set_details", self._report().set_details, Encoded(details, "details"))

    def set_degraded(self, cause: BaseException | None) -> None:
        """Says that the plugin runs with reduced function, or with None that it has recovered."""
        self._link.run("report.set_degraded", self._report().set_degraded, None if cause is None else byref(raw_error(cause)))

    def conceal(self, secret: str) -> None:
        """From now on the runtime hides it in every log message, error and report."""
        data = secret.encode("utf-8", "surrogatepass")
        self._link.run("report.conceal", self._report().conceal, data, len(data))

    def give_up(self, cause: BaseException) -> None:
        """The plugin is stopped, and reported as failed."""
        self._link.run("give_up", self._link.table.give_up, byref(raw_error(cause)))

    def _report(self) -> Any:
        return self._link.extension("report", _abi.bh_report_ext)
