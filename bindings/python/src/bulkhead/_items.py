"""Calls that stream: ext/items.h."""

import asyncio
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from ctypes import byref, c_uint64, sizeof
from typing import Any

from . import _abi, _callbacks
from ._errors import BulkheadError, Status, check_status, error_at
from ._link import Link, wake
from ._values import Decoded, Encoded, decode

# Items that wait here count against none of the runtime's limits. So a stream is paused until its reader waits, and again once
# it has read this far ahead. Further items stay with the runtime, which slows their writer.
_MOST_WAITING_ITEMS = 16
_READ_AHEAD_OF_ALL_STREAMS = 16 * 2**20

Source = Iterable[object] | AsyncIterable[object]


class Side:
    """The caller's or the provider's side of one stream."""

    def __init__(self, link: Link, is_callers: bool) -> None:
        self.link = link
        self._is_callers = is_callers
        self.table = link.extension("items", _abi.bh_items_ext)
        self.handle = c_uint64()
        self.number = _callbacks.register(self)
        self.callbacks = _abi.bh_item_callbacks(sizeof(_abi.bh_item_callbacks), 0, self.number, _on_item, _on_finished, _on_credit)
        self.has_ended = False  # the other side's items have
        self.error: BaseException | None = None
        self.reply: Any = None
        self._items = deque[Any]()
        self._read_ahead = 0  # bytes, since the reader last waited
        self._paused = False
        self._reader: asyncio.Future[None] | None = None
        self._writer: asyncio.Future[None] | None = None

    def set_paused(self, paused: bool) -> None:
        if paused != self._paused and self.link.is_open and self.handle.value:
            self._paused = paused
            self.table.set_paused(self.link.address, self.handle, paused)

    def on_item(self, item: int) -> None:
        if self.error:
            return
        try:
            decoded = Decoded(item, "item")
        except BulkheadError as undecodable:
            return self._refuse(undecodable)
        self._items.append(decoded.value)
        self._read_ahead += decoded.size
        share = min(_READ_AHEAD_OF_ALL_STREAMS // _callbacks.count(), _abi.BH_ITEMS_WINDOW)
        if len(self._items) >= _MOST_WAITING_ITEMS or self._read_ahead >= share:
            self.set_paused(True)
        wake(self._reader)

    def _refuse(self, error: BulkheadError) -> None:
        """The items before it are still read, and then the error is raised."""
        self.error = error
        if self._is_callers:
            self.link.cancel(self.handle.value)
        self.on_finished()

    def on_finished(self) -> None:
        self.has_ended = True
        wake(self._reader)

    def on_credit(self) -> None:
        wake(self._writer)

    def on_done(self, error: int | None, reply: int | None) -> None:
        self.handle = c_uint64()
        self.error = self.error or error_at(error)
        try:
            self.reply = decode(reply, "reply")
        except BulkheadError as undecodable:
            self.error = self.error or undecodable
        self.on_finished()
        self.on_credit()

    def cancel(self, error: BaseException) -> None:
        """For the caller. Once the call has ended, it does nothing."""
        if self.handle.value:
            self.error = self.error or error
            self._items.clear()
            self.link.cancel(self.handle.value)

    async def has_next(self) -> bool:
        while not self._items and not self.has_ended:
            self._read_ahead = 0
            self.set_paused(False)
            if self._reader is not None and not self._reader.done():
                raise BulkheadError(Status.STATE, "another task is waiting for this stream already")
            self._reader = self.link.loop.create_future()
            await self._reader
        if not self._items and self.error:
            raise self.error
        return bool(self._items)

    def take(self) -> Any:
        return self._items.popleft()

    async def send(self, item: object) -> bool:
        """Waits for credit. False if the call has ended."""
        encoded = Encoded(item, "item")
        while (status := self.table.send(self.link.address, self.handle, encoded)) == Status.BUSY:
            self._writer = self.link.loop.create_future()
            await self._writer
        if status != Status.STALE:
            check_status(status, "items.send")
        await asyncio.sleep(0)  # a plain generator would keep the loop from delivering, until the credit ran out
        return bool(status == 0)

    async def send_all(self, items: Source) -> None:
        if isinstance(items, AsyncIterable):
            async for item in items:
                if not await self.send(item):
                    return
        else:
            for item in items:
                if not await self.send(item):
                    return


class Stream:
    """A call that is under way. `async for` gives its items, and leaving that loop early cancels it."""

    def __init__(self, link: Link, service: str, method: str, arguments: object, send: Source | None, timeout: float | None) -> None:
        request = _abi.c_text(service), _abi.c_text(method), Encoded(arguments, "arguments", may_lend=True), _abi.milliseconds(timeout)
        side = self._side = Side(link, is_callers=True)
        flags = 0 if send is None else _abi.BH_REQUEST_SENDS_ITEMS
        try:
            link.run("items.call", side.table.call, *request, flags, byref(side.callbacks), _on_done, side.number, byref(side.handle))
        except BaseException:
            _callbacks.unregister(side.number)
            raise
        side.set_paused(True)
        self._sending = None if send is None else link.loop.create_task(self._send(send))

    async def _send(self, items: Source) -> None:
        side = self._side
        try:
            await side.send_all(items)
            if side.handle.value:
                side.table.finish(side.link.address, side.handle)
        except (Exception, SystemExit) as exception:
            side.cancel(exception)

    def cancel(self) -> None:
        self._side.cancel(BulkheadError(Status.CANCELLED, "the call was cancelled"))
        if self._sending:
            self._sending.cancel()

    async def __aiter__(self) -> AsyncIterator[Any]:
        try:
            while await self._side.has_next():
                yield self._side.take()
        finally:
            self.cancel()

    async def reply(self) -> Any:
        """Items that have not been taken yet are skipped."""
        async for _ in self:
            pass
        return self._side.reply

    async def __aenter__(self) -> "Stream":
        return self

    async def __aexit__(self, *_: object) -> None:
        self.cancel()


_on_item = _callbacks.entry(_abi.bh_item_fn, "on_item")
_on_finished = _callbacks.entry(_abi.bh_plain_fn, "on_finished")
_on_credit = _callbacks.entry(_abi.bh_plain_fn, "on_credit")
_on_done = _callbacks.entry(_abi.bh_value_fn, "on_done", is_last=True)
