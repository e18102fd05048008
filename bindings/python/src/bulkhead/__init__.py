"""Bulkhead for Python: hosts, blocking or with asyncio, and plugins. docs/guides/python.md is the guide."""

from ._async_host import AsyncHost
from ._blocking_host import BlockingIterator, BlockingStream, Host
from ._context import Context
from ._errors import BulkheadError, Status
from ._events import Event, Subscription
from ._items import Stream
from ._lending import Loan, lend
from ._methods import Call, method
from ._plugin import Plugin
from ._received_file import keep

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
