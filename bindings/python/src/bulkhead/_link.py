"""A bh_context, and its operations as futures of asyncio."""

import asyncio
import logging
from collections.abc import Callable
from ctypes import Structure, byref, c_uint64
from typing import Any

from . import _abi, _callbacks
from ._errors import BulkheadError, Status, check_status, error_at
from ._values import decode


class Link:
    def __init__(self, address: int, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.when_closed: set[Callable[[], None]] = set()
        self._address = address
        self._table: Any = _abi.bh_context.from_address(address)
        self._extensions: dict[str, Any] = {}

    @property
    def is_open(self) -> bool:
        return self._address != 0

    @property
    def address(self) -> int:
        if not self.is_open:
            raise BulkheadError(Status.STOPPED, "the host has been closed, or the plugin has stopped")
        return self._address

    @property
    def table(self) -> Any:
        """Its memory goes with the runtime, so never keep it."""
        return self.address and self._table

    def close(self) -> None:
        self._address = 0
        while self.when_closed:
            self.when_closed.pop()()

    def extension(self, name: str, table: type[Structure]) -> Any:
        if name not in self._extensions:
            self._extensions[name] = table.from_address(self.table.extension(self.address, f"{name}/1".encode()))
        return self._extensions[name]

    def run(self, name: str, function: Any, *arguments: Any) -> None:
        """Calls a function whose first parameter is the context, and raises its refusal."""
        check_status(function(self.address, *arguments), name)

    def cancel(self, operation: int) -> None:
        if self.is_open:
            self.table.cancel(self.address, operation)

    def release(self, resource: int) -> None:
        if self.is_open:
            self.table.release(self.address, resource)

    def begin(self, name: str, function: Any, done: Any, *arguments: Any) -> "asyncio.Future[Any]":
        """`done` is one of the two below. `arguments` are those between the context and that."""
        operation = _Operation(self)
        number = _callbacks.register(operation)
        try:
            self.run(name, function, *arguments, done, number, byref(operation.handle))
        except BaseException:
            _callbacks.unregister(number)
            raise
        return operation


def run_until_stop_or_exit(loop: asyncio.AbstractEventLoop) -> None:
    """asyncio lets these two out of its loop. They end only their own task or callback, so run the loop again."""
    try:
        loop.run_forever()
    except (SystemExit, KeyboardInterrupt) as exception:
        logging.getLogger("asyncio").error("a task or a callback was ended by %r; the others go on", exception, exc_info=True)


def wake(waiter: "asyncio.Future[None] | None") -> None:
    """A host that is closed at the exit still gets callbacks, after its loop has been closed."""
    if waiter is not None and not waiter.done() and not waiter.get_loop().is_closed():
        waiter.set_result(None)


class _Operation(asyncio.Future[Any]):
    def __init__(self, link: Link) -> None:
        super().__init__(loop=link.loop)
        self.link = link
        self.handle = c_uint64()

    def cancel(self, msg: Any = None) -> bool:
        if not self.done():
            self.link.cancel(self.handle.value)
        return super().cancel(msg)

    def _is_awaited(self) -> bool:
        return not self.done() and not self.get_loop().is_closed()

    def complete(self, error: int | None, value: int | None = None) -> None:
        if self._is_awaited():
            failure = error_at(error)
            try:
                if not failure:
                    return self.set_result(decode(value, "reply"))
            except BulkheadError as undecodable:
                failure = undecodable
            self.set_exception(failure)

    def complete_with_resource(self, error: int | None, resource: int) -> None:
        if error:
            self.complete(error)
        elif self._is_awaited():
            self.set_result(resource)
        else:
            self.link.release(resource)


gives_value = _callbacks.entry(_abi.bh_value_fn, "complete", is_last=True)
gives_resource = _callbacks.entry(_abi.bh_resource_fn, "complete_with_resource", is_last=True)
