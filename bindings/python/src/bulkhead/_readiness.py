"""Calls a function from an asyncio loop whenever the runtime's descriptor says that a step is due."""

import asyncio
import sys
from collections.abc import Callable

if sys.platform == "win32":
    import _winapi
    import contextlib
    import ctypes
    import threading

    class ReadinessWatch:
        """The descriptor is a handle, for which no loop of asyncio's can wait. So a thread does."""

        def __init__(self, loop: asyncio.AbstractEventLoop, descriptor: int, on_ready: Callable[[], None]) -> None:
            self._loop = loop
            self._on_ready = on_ready
            self._is_closed = False
            self._has_stepped = threading.Semaphore(0)
            self._kernel = ctypes.WinDLL("kernel32")
            self._closing = self._kernel.CreateEventW(None, True, False, None)
            if not self._closing:
                raise ctypes.WinError()
            self._thread = threading.Thread(target=self._wait, args=[descriptor], name="bulkhead-watch", daemon=True)
            self._thread.start()

        def _wait(self, descriptor: int) -> None:
            """The handle stays signalled until the step, so the next wait begins only after that."""
            with contextlib.suppress(RuntimeError):  # the loop has been closed
                while _winapi.WaitForMultipleObjects([self._closing, descriptor], False, _winapi.INFINITE) != 0:
                    self._loop.call_soon_threadsafe(self._call)
                    self._has_stepped.acquire()

        def _call(self) -> None:
            try:
                if not self._is_closed:
                    self._on_ready()
            finally:
                self._has_stepped.release()

        def close(self) -> None:
            self._is_closed = True
            self._kernel.SetEvent(self._closing)
            self._has_stepped.release()
            self._thread.join()
            _winapi.CloseHandle(self._closing)

else:

    class ReadinessWatch:
        def __init__(self, loop: asyncio.AbstractEventLoop, descriptor: int, on_ready: Callable[[], None]) -> None:
            self._loop = loop
            self._descriptor = descriptor
            loop.add_reader(descriptor, on_ready)

        def close(self) -> None:
            self._loop.remove_reader(self._descriptor)
