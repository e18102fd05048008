"""Serves the methods of a Python object as a service, for a plugin or for a host."""

import asyncio
import inspect
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from ctypes import Structure, addressof, byref, c_void_p, sizeof
from typing import Any

from . import _abi, _callbacks
from ._errors import BulkheadError, Status, raw_error
from ._items import Side
from ._link import Link
from ._methods import Call, Signature, methods_of
from ._shape import Shape
from ._values import Decoded, Encoded


class PointerList:
    """A C list of pointers that ends in null, with the structs that they lead to."""

    def __init__(self, structs: list[Any]) -> None:
        self._structs: list[Structure] = structs
        self._pointers = (c_void_p * (len(structs) + 1))(*map(addressof, structs))
        self.address = addressof(self._pointers)


def schema_text(shape: Shape | None) -> bytes | None:
    return json.dumps(shape.schema).encode() if shape else None


class Service:
    """The bh_service of a class. The runtime points into it for as long as it runs."""

    def __init__(self, name: str, kind: type, version: int = 1, flags: int = 0) -> None:
        self.methods = methods_of(kind)
        described = []
        for method, signature in self.methods.items():
            schemas = map(schema_text, (signature.arguments, signature.reply, signature.yields, signature.takes))
            name_and_summary = map(_abi.c_text, (method, signature.summary))
            described.append(_abi.bh_method(sizeof(_abi.bh_method), 0, *name_and_summary, *schemas, _abi.c_text(signature.details)))
            flags |= _abi.BH_SERVICE_TAKES_ITEMS if signature.takes else 0
            flags |= _abi.BH_SERVICE_TAKES_FILES if signature.takes_files else 0
        self._described = PointerList(described)
        self.raw = _abi.bh_service(
            sizeof(_abi.bh_service), version, _abi.c_text(name), _on_call, _on_abandoned, flags, methods=self._described.address
        )


async def _built_items(side: Side, shape: Shape) -> AsyncIterator[Any]:
    while await side.has_next():
        yield shape.instance(side.take(), "item")


class Provider:
    """Each request is a task, which is cancelled when nobody waits for it any more."""

    def __init__(self, link: Link, service: Service, target: object) -> None:
        self.link = link
        self.target = target
        self.is_gone = False
        self.passes_on_interrupts = False  # Ctrl-C may land in one of its methods
        self._methods = service.methods
        self._tasks: dict[int, asyncio.Task[None]] = {}

    def fail(self, request: int, exception: BaseException) -> None:
        if self.link.is_open:
            self.link.table.fail(self.link.address, request, byref(raw_error(exception)))

    def answer(self, request: int, work: Callable[[], object], arguments: Decoded | None = None) -> "asyncio.Task[None] | None":
        """Replies with what `work` gives, now or when that has been awaited. Then it closes the files in `arguments`."""
        if self.is_gone:
            self.fail(request, BulkheadError(Status.UNAVAILABLE, "the host is being closed"))
            return None
        task = self._tasks[request] = self.link.loop.create_task(self._run(request, work, arguments))
        task.add_done_callback(lambda _: self._tasks.pop(request))
        if arguments and arguments.files:
            close_files = arguments.close_files
            task.add_done_callback(lambda _: close_files())  # a task that is cancelled at once never runs
        return task

    async def _run(self, request: int, work: Callable[[], object], arguments: Decoded | None) -> None:
        try:
            result = work()
            reply = Encoded(await result if inspect.isawaitable(result) else result, "reply", may_lend=True)
            self.link.table.reply(self.link.address, request, reply)
        except asyncio.CancelledError:
            self.fail(request, BulkheadError(Status.CANCELLED, "its task was cancelled"))
        except BaseException as exception:
            self.fail(request, exception)
            if self.passes_on_interrupts and isinstance(exception, KeyboardInterrupt):
                raise
        finally:
            if arguments:
                arguments.close_files()  # at once, since the next call may need their share of the quota

    def cancel_all(self) -> None:
        if not self.link.loop.is_closed():
            for task in self._tasks.values():
                task.cancel()

    def on_abandoned(self, _context: int, request: int) -> None:
        if request in self._tasks and not self.link.loop.is_closed():
            self._tasks[request].cancel()

    def on_call(self, _context: int, address: int) -> None:
        raw = _abi.bh_request.from_address(address)
        try:
            self._begin(raw)
        except (Exception, SystemExit) as exception:
            self.fail(raw.handle, exception)

    def _begin(self, raw: _abi.bh_request) -> None:
        name, service = _abi.python_text(raw.method), _abi.python_text(raw.service)
        signature = self._methods.get(name)
        if signature is None:
            raise BulkheadError(Status.UNSUPPORTED, f"the service `{service}` has no method `{name}`", "use one of: " + ", ".join(self._methods))
        arguments, task = Decoded(raw.arguments, "arguments"), None
        try:
            task = self._begin_method(raw, signature, getattr(self.target, name), arguments)
        finally:
            if task is None:
                arguments.close_files()

    def _begin_method(self, raw: _abi.bh_request, signature: Signature, function: Any, arguments: Decoded) -> "asyncio.Task[None] | None":
        positional, named = signature.bind(arguments.value, "arguments")
        if signature.call_parameter:
            timeout = None if raw.timeout_ms == _abi.BH_FOREVER else raw.timeout_ms / 1000
            named[signature.call_parameter] = Call(_abi.python_text(raw.caller), _abi.python_text(raw.service), timeout)
        if signature.yields or signature.takes:
            return self._begin_stream(raw, signature, named, lambda: function(*positional, **named), arguments)
        return self.answer(raw.handle, lambda: function(*positional, **named), arguments)

    def _begin_stream(
        self, raw: _abi.bh_request, signature: Signature, named: dict[str, Any], work: Callable[[], Any], arguments: Decoded
    ) -> "asyncio.Task[None] | None":
        side = Side(self.link, is_callers=False)
        side.handle.value = raw.handle
        side.has_ended = not raw.flags & _abi.BH_REQUEST_SENDS_ITEMS
        if signature.items_parameter and signature.takes:
            named[signature.items_parameter] = _built_items(side, signature.takes)
        # The runtime itself fails a plain call here, and tells its caller why.
        accepted = side.table.accept(self.link.address, raw.handle, byref(side.callbacks)) == 0
        if accepted:
            side.set_paused(True)
        task = self.answer(raw.handle, (lambda: _send_and_close(side, work())) if signature.yields else work, arguments) if accepted else None
        if task:
            task.add_done_callback(lambda _: _callbacks.unregister(side.number))
        else:
            _callbacks.unregister(side.number)
        return task


async def _send_and_close(side: Side, generator: Any) -> None:
    """Its `finally` runs now, and not when it is collected."""
    try:
        await side.send_all(generator)
    finally:
        closing: Awaitable[None] | None = generator.aclose() if inspect.isasyncgen(generator) else generator.close()
        if closing is not None:
            await closing


_on_call = _callbacks.entry(_abi.bh_request_fn, "on_call")
_on_abandoned = _callbacks.entry(_abi.bh_hook_fn, "on_abandoned")
