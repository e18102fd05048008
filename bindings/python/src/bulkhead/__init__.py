"""Bulkhead for Python: hosts, blocking or with asyncio, and plugins. docs/guides/python.md is the guide."""

import importlib
from typing import TYPE_CHECKING

from ._context import Context
from ._errors import BulkheadError, Status
from ._events import Event, Subscription
from ._items import Stream
from ._lending import Loan, lend
from ._methods import Call, method
from ._plugin import Plugin
from ._received_file import keep

if TYPE_CHECKING:
    from ._async_host import AsyncHost
    from ._blocking_host import BlockingIterator, BlockingStream, Host
else:
    # A plugin needs no host, and starts sooner without.
    _LAZY = {"AsyncHost": "._async_host", **dict.fromkeys(["BlockingIterator", "BlockingStream", "Host"], "._blocking_host")}

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY[name], __name__), name)

    def __dir__():
        return [*globals(), *_LAZY]

__all__ = [
    "AsyncHost",
    "BlockingIterator",
    "BlockingStream",
    "BulkheadError",
    "Call",
    "Context",
    "Event",
    "Host",
    "Loan",
    "Plugin",
    "Status",
    "Stream",
    "Subscription",
    "keep",
    "lend",
    "method",
]
