"""Events, for `async for`."""

import asyncio
import contextlib
import dataclasses
from collections import Counter, deque
from collections.abc import AsyncIterator
from ctypes import byref, c_uint64
from typing import Any

from . import _abi, _callbacks
from ._errors import BulkheadError
from ._link import Link, wake
from ._printable import printable_name
from ._values import Decoded


@dataclasses.dataclass
class Event:
    topic: str
    publisher: str
    value: Any
    missed: int  # how many were dropped just before this one


class _Backlog:
    """When it is full, the publisher who has the most in it loses its oldest event, as in the runtime."""

    def __init__(self) -> None:
        self._events = deque[tuple[Event, int]]()
        self._counts = Counter[str]()  # by publisher
        self._sizes = Counter[str]()

    def __bool__(self) -> bool:
        return bool(self._events)

    def add(self, event: Event, size: int) -> None:
        self._events.append((event, size))
        self._counts[event.publisher] += 1
        self._sizes[event.publisher] += size
        for shares, most in (self._counts, _abi.BH_EVENT_QUEUE_SIZE), (self._sizes, _abi.BH_VALUE_MAX_SIZE):
            while shares.total() > most:
                self._drop_oldest_of(shares.most_common(1)[0][0])

    def _drop_oldest_of(self, publisher: str) -> None:
        index = next(index for index, (each, _) in enumerate(self._events) if each.publisher == publisher)
        missed = self.take(index).missed + 1
        # One event alone is within both limits, so another is left.
        self._events[min(index, len(self._events) - 1)][0].missed += missed

    def take(self, index: int = 0) -> Event:
        event, size = self._events[index]
        del self._events[index]
        self._counts[event.publisher] -= 1
        self._sizes[event.publisher] -= size
        if not self._counts[event.publisher]:
            del self._counts[event.publisher], self._sizes[event.publisher]
        return event


class Subscription:
    """It gathers events from the moment that it is made, until it is closed or its host stops."""

    def __init__(self, link: Link, topic: str) -> None:
        self._link = link
        self._events = _Backlog()
        self._missed = 0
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
        publisher, topic = _abi.python_text(raw.publisher), printable_name(raw.topic)
        self._missed += raw.missed
        try:
            decoded = Decoded(raw.value, "its value")
        except BulkheadError as undecodable:
            self._missed += 1
            message = f"an event of {publisher} on `{topic}` was dropped: {undecodable.reason}"
            self._link.table.log(self._link.address, _abi.BH_LOG_WARNING, _abi.c_text(message))
            return
        self._events.add(Event(topic, publisher, decoded.value, self._missed), decoded.size)
        self._missed = 0
        wake(self._waiter)

    def _end(self) -> None:
        self._link.release(self._handle.value)
        self._link.when_closed.discard(self._end)
        _callbacks.unregister(self._number)
        self._handle = c_uint64()
        wake(self._waiter)

    def close(self) -> None:
        self._events = _Backlog()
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
        return self._events.take()


_on_event = _callbacks.entry(_abi.bh_event_fn, "_receive")
