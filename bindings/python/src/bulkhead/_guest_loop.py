"""An asyncio loop that runs inside the runtime's, on the same thread.

So a plugin's tasks may use its context, and one that blocks is noticed by the heartbeat. After each
callback the loop runs until it would wait. The runtime then waits in its place: for its selector's
descriptor, and for its next timer.
"""

import asyncio
import selectors
import time
from ctypes import byref, c_uint64
from typing import Any

from . import _abi, _callbacks
from ._link import Link, run_until_stop_or_exit

# Tasks that never wait get this many seconds, and then calls and the heartbeat get a turn.
_LONGEST_TURN = 0.002


class _Selector(selectors.EpollSelector):
    """It never waits, but stops the loop, and notes how long that wanted to wait."""

    loop: asyncio.AbstractEventLoop
    turn_ends = 0.0
    wanted_wait: float | None = None

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        events = super().select(0)
        has_work = bool(events) or timeout == 0
        if not has_work or time.monotonic() > self.turn_ends:
            self.wanted_wait = 0 if has_work else timeout
            self.loop.stop()
        return events


class GuestLoop:
    def __init__(self) -> None:
        self._selector = _Selector()
        self.loop = self._selector.loop = asyncio.SelectorEventLoop(self._selector)
        asyncio.set_event_loop(self.loop)
        self._link: Link | None = None
        self._alarm: _Alarm | None = None
        self._number = _callbacks.register(self)
        _callbacks.after_callback.append(self.run)

    def attach(self, link: Link) -> None:
        """The runtime ends the watch and the alarm with the instance."""
        self._link, self._alarm = link, None
        watch = link.extension("poll", _abi.bh_poll_ext).watch
        link.run("poll.watch", watch, self._selector.fileno(), _abi.BH_POLL_READ, _on_readable, self._number, byref(c_uint64()))

    def on_readable(self, _events: int) -> None:
        """`run` follows every callback."""

    def run(self) -> None:
        self._selector.turn_ends = time.monotonic() + _LONGEST_TURN
        self._selector.wanted_wait = 0  # if the loop ends before it would wait, it gets another turn
        run_until_stop_or_exit(self.loop)
        wait, link = self._selector.wanted_wait, self._link
        if wait is None or link is None or not link.is_open:
            return
        due = time.monotonic() + wait
        if self._alarm and self._alarm.handle.value:
            if self._alarm.due <= due + 0.001:
                return
            link.cancel(self._alarm.handle.value)
        self._alarm = _Alarm(link, due, wait)

    def end_tasks(self) -> None:
        """What a task awaits in its cleanup is not waited for."""
        for task in asyncio.all_tasks(self.loop):
            task.cancel()
        for _ in range(100):
            self.run()
            if self._selector.wanted_wait != 0:
                break


class _Alarm:
    """Its handle is 0 once it has ended, or if the plugin is ending and gets no more timers."""

    def __init__(self, link: Link, due: float, wait: float) -> None:
        self.due = due
        self.handle = c_uint64()
        number = _callbacks.register(self)
        after: Any = link.extension("timer", _abi.bh_timer_ext).after
        if after(link.address, _abi.milliseconds(wait), _on_alarm, number, byref(self.handle)) != 0:
            _callbacks.unregister(number)

    def on_done(self, _error: int | None) -> None:
        self.handle = c_uint64()


_on_readable = _callbacks.entry(_abi.bh_ready_fn, "on_readable")
_on_alarm = _callbacks.entry(_abi.bh_done_fn, "on_done", is_last=True)
