"""Sends what a plugin logs with the module `logging` to its host's log, at its own level.

The host filters by the entry's `log_level`, which may change at any time. So the root logger lets everything through,
unless the plugin sets a level. A handler of the plugin's that writes to stdout or stderr would reach the same log, as
plain output. Its lines take this way instead, and each record is sent once.
"""

import functools
import logging
import os
import sys
import threading
import weakref
from typing import Any

from ._context import Context
from ._errors import BulkheadError
from ._link import Link

_MOST_EARLY_MESSAGES = 1000


class LogBridge(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._process = os.getpid()
        self._context: Context | None = None
        self._early: list[tuple[str, int]] | None = []  # from the import of the file, when there is no context yet
        self._last = threading.local()

    def install(self) -> None:
        root, emit, configure = logging.getLogger(), logging.StreamHandler.emit, logging.basicConfig

        def emit_or_send(handler: Any, record: logging.LogRecord) -> None:
            if handler.stream in (sys.__stdout__, sys.__stderr__):
                self._send_once(handler, record)
            else:
                emit(handler, record)

        @functools.wraps(configure)
        def basic_config(**settings: Any) -> None:
            """It does nothing while the root logger has a handler."""
            root.removeHandler(self)
            try:
                configure(**settings)
            finally:
                root.addHandler(self)

        logging.StreamHandler.emit = emit_or_send  # type: ignore[assignment]
        logging.basicConfig = basic_config
        logging.lastResort = self  # type: ignore[assignment]
        root.addHandler(self)
        root.setLevel(logging.DEBUG)

    def attach(self, link: Link | None) -> None:
        """Without a link, as after a failed load, messages are plain output."""
        self._context = Context(link) if link else None
        early, self._early = self._early or [], None
        for message, level in early:
            self._send(message, level)

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        return text if self.formatter or record.name in ("root", "bulkhead_plugin") else f"{record.name}: {text}"

    def emit(self, record: logging.LogRecord) -> None:
        self._send_once(self, record)

    def _send_once(self, handler: logging.Handler, record: logging.LogRecord) -> None:
        last = getattr(self._last, "record", None)
        if last and last() is record:
            return
        try:
            self._send(handler.format(record), record.levelno)
        except Exception:
            handler.handleError(record)
        self._last.record = weakref.ref(record)

    def _send(self, message: str, level: int) -> None:
        if os.getpid() == self._process:  # a forked child must not write to the helper's channel
            if self._early is not None and len(self._early) < _MOST_EARLY_MESSAGES:
                return self._early.append((message, level))
            try:
                if self._context:
                    return self._context.log(message, level)
            except BulkheadError:
                pass
        if level >= logging.INFO:  # the level that plain output gets
            print(message, file=sys.__stderr__, flush=True)
