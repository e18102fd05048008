"""Events, for `async for`."""

import asyncio
import contextlib
import dataclasses
from collections import deque
from collections.abc import AsyncIterator
from ctypes import byref, c_uint64
from typing import Any

from . import _abi, _callbacks
from ._link import Link, wake
from ._values import decode


@dataclasses.dataclass
class Event:
    topic: str
    publisher: str
    value: Any
    missed: int  # how many were dropped just before this one


class Subscription:
    """It gathers events from the moment that it is made, until it is closed or its host stops."""

    def __init__(self, link: Link, topic: str) -> None:
        self._link = link
        self._events = deque[Event]()
        self._waiter: asyncio.Future[None] | None = None
        self._handle = c_uint64()
        name = _abi.c_text(topic)
        self._number = _callbacks.register(self)
        try:
            link.run("subscribe", link.table.subscribe, name, _on_event, self._number, byref(self._handle))
        except BaseException:
            _callbacks.unregister(self._number)
            raise
        link.when_closed.add(self._end)

    def _receive(self, address: int) -> None:
        raw = _abi.bh_event.from_address(address)
        self._events.append(Event(_abi.python_text(raw.topic), _abi.python_text(raw.publisher), decode(raw.value), raw.missed))
        if len(self._events) > _abi.BH_EVENT_QUEUE_SIZE:
            dropped = self._events.popleft()
            self._events[0].missed += dropped.missed + 1
        wake(self._waiter)

    def _end(self) -> None:
        self._link.release(self._handle.value)
        self._link.when_closed.discard(self._end)
        _callbacks.unregister(self._number)
        self._handle = c_uint64()
        wake(self._waiter)

    def close(self) -> None:
        self._events.clear()
        if self._handle.value:
            self._end()

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aiter__(self) -> AsyncIterator[Event]:
        """Leaving the loop closes it."""
        with self, contextlib.suppress(StopAsyncIteration):
            while True:
                yield await anext(self)

    async def __anext__(self) -> Event:
        while not self._events:
            if not self._handle.value:
                raise StopAsyncIteration
            if self._waiter is None or self._waiter.done():
                self._waiter = self._link.loop.create_future()
            await asyncio.shield(self._waiter)  # other tasks may wait for it too
        return self._events.popleft()


_on_event = _callbacks.entry(_abi.bh_event_fn, "_receive")
