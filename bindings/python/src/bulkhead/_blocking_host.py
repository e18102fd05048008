"""A host for code that blocks: an AsyncHost on a thread of its own.

So the plugins run on between two calls, any thread may use it, and Ctrl-C ends a wait.
"""

import asyncio
import concurrent.futures
import contextlib
import inspect
import os
import queue
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from ._async_host import AsyncHost, Config, Outcome
from ._context import AnyPath
from ._errors import BulkheadError, Status
from ._events import Event
from ._items import Stream
from ._link import run_until_stop_or_exit
from .documents import Description, Report

_T = TypeVar("_T")

_END = object()


class _LoopThread:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._mutex = threading.Lock()  # guards `_is_open`, so that no work comes after the end
        self._is_open = True
        self._has_ended = False
        self._process = os.getpid()
        self._thread = threading.Thread(target=self._serve, name="bulkhead", daemon=True)
        self._thread.start()

    @property
    def is_in_fork(self) -> bool:
        """A forked child has no such thread."""
        return os.getpid() != self._process

    def _serve(self) -> None:
        while not self._has_ended:
            run_until_stop_or_exit(self._loop)
        while tasks := asyncio.all_tasks(self._loop):
            for task in tasks:
                task.cancel()
            self._loop.run_until_complete(asyncio.wait(tasks))
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        self._loop.close()

    def run(self, work: Callable[[], Any]) -> Any:
        """Calls `work` on the thread, awaits what it gives if need be, and waits for that."""

        async def call() -> Any:
            result = work()
            return await result if inspect.isawaitable(result) else result

        if self.is_in_fork:
            raise BulkheadError(Status.STATE, "a host does not work in a forked child", "make a host of its own in the child")
        if threading.current_thread() is self._thread:
            raise BulkheadError(Status.STATE, "a service of a blocking host cannot wait for that host", "use asyncio.to_thread, or an AsyncHost")
        closed = BulkheadError(Status.STOPPED, "the host has been closed")
        with self._mutex:
            if not self._is_open:
                raise closed
            future = asyncio.run_coroutine_threadsafe(call(), self._loop)
        try:
            return future.result()
        except concurrent.futures.CancelledError:
            raise closed from None
        finally:
            future.cancel()  # after Ctrl-C

    def tell(self, work: Callable[[], object]) -> None:
        """The same without waiting, and not at all after the end."""
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(work)

    def end(self) -> None:
        with self._mutex:
            if self._is_open:
                self._is_open = False
                self._loop.call_soon_threadsafe(self._stop)
        self._thread.join()

    def _stop(self) -> None:
        self._has_ended = True
        self._loop.stop()


class BlockingIterator(Generic[_T]):
    """Use it with `with`, or close it. Leaving a `for` loop over it closes it too."""

    def __init__(self, thread: _LoopThread, source: AsyncIterator[_T], close: Callable[[], None]) -> None:
        self._thread = thread
        self._source = source
        self._close = close

    def next(self, timeout: float | None = None) -> _T:
        """Raises StopIteration after the last, and TimeoutError after `timeout` seconds."""
        try:
            item: _T = self._thread.run(lambda: asyncio.wait_for(anext(self._source, _END), timeout))
        except asyncio.TimeoutError:
            raise TimeoutError from None
        if item is _END:
            raise StopIteration
        return item

    def __iter__(self) -> Iterator[_T]:
        with self, contextlib.suppress(StopIteration):
            while True:
                yield self.next()

    def close(self) -> None:
        self._thread.tell(self._close)

    def __enter__(self: _T) -> _T:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class BlockingStream(BlockingIterator[Any]):
    """The items of a call. Closing it cancels the call, and so does a `next` that times out."""

    def __init__(self, thread: _LoopThread, stream: Stream) -> None:
        super().__init__(thread, aiter(stream), stream.cancel)
        self._stream = stream

    def next(self, timeout: float | None = None) -> Any:
        try:
            return super().next(timeout)
        except TimeoutError:
            self._source = aiter(self._stream)  # so that a later loop gets the cancellation, and not an end
            raise

    def reply(self) -> Any:
        """Items that have not been taken yet are skipped."""
        return self._thread.run(self._stream.reply)


async def _off_the_loop(items: Iterable[object]) -> AsyncIterator[object]:
    """Making an item may block for ever. The exit waits for the threads of `asyncio.to_thread`, but not for this one."""
    iterator = iter(items)
    wanted = queue.SimpleQueue[concurrent.futures.Future[object] | None]()

    def make_items() -> None:
        while future := wanted.get():
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(next(iterator, _END))
                except BaseException as exception:
                    future.set_exception(exception)

    threading.Thread(target=make_items, name="bulkhead-send", daemon=True).start()
    try:
        while True:
            wanted.put(future := concurrent.futures.Future[object]())
            if (item := await asyncio.wrap_future(future)) is _END:
                return
            yield item
    finally:
        wanted.put(None)


class Host:
    """It has booted once it is made. Its parameters and functions are those of AsyncHost."""

    def __init__(
        self,
        config: Config,
        *,
        home: AnyPath | None = None,
        services: Mapping[str, object] | None = None,
        control: bool = False,
        safe_mode: bool = False,
        descriptor_ceiling: int = 0,
        helper: AnyPath | None = None,
    ) -> None:
        def boot() -> Any:
            host = AsyncHost(
                config, home=home, services=services, control=control, safe_mode=safe_mode, descriptor_ceiling=descriptor_ceiling, helper=helper
            )
            return host.__aenter__()

        self._thread = _LoopThread()
        try:
            self._host: AsyncHost = self._thread.run(boot)
        except BaseException:
            self._thread.end()
            raise

    def close(self) -> None:
        if self._thread.is_in_fork:
            return
        closer = threading.current_thread()
        try:
            self._thread.run(lambda: self._host._close_for(closer))
        except BulkheadError as error:
            if error.status != Status.STOPPED:
                raise
        self._thread.end()

    def __enter__(self) -> "Host":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, service: str, method: str, arguments: object = None, *, timeout: float | None = None) -> Any:
        return self._thread.run(lambda: self._host.call(service, method, arguments, timeout=timeout))

    def stream(
        self, service: str, method: str, arguments: object = None, *, send: Iterable[object] | None = None, timeout: float | None = None
    ) -> BlockingStream:
        items = None if send is None else _off_the_loop(send)
        return BlockingStream(self._thread, self._thread.run(lambda: self._host.stream(service, method, arguments, send=items, timeout=timeout)))

    def publish(self, topic: str, value: object = None) -> None:
        self._thread.run(lambda: self._host.publish(topic, value))

    def events(self, topic: str) -> BlockingIterator[Event]:
        subscription = self._thread.run(lambda: self._host.events(topic))
        return BlockingIterator(self._thread, subscription, subscription.close)

    def providers(self, service: str) -> list[dict[str, Any]]:
        return list(self._thread.run(lambda: self._host.providers(service)))

    @contextlib.contextmanager
    def lock(self, path: AnyPath, *, timeout: float | None = 5) -> Iterator[None]:
        holding = self._host._lock_for(threading.current_thread(), path, timeout)
        self._thread.run(holding.__aenter__)
        try:
            yield
        finally:
            self._thread.run(lambda: holding.__aexit__(None, None, None))

    @property
    def outcome(self) -> Outcome:
        outcome: Outcome = self._thread.run(lambda: self._host.outcome)
        return outcome

    def report(self) -> Report:
        report: Report = self._thread.run(self._host.report)
        return report

    def report_text(self) -> str:
        return str(self._thread.run(self._host.report_text))

    def describe(self) -> dict[str, Description | None]:
        return dict(self._thread.run(self._host.describe))

    def settled(self) -> None:
        self._thread.run(self._host.settled)

    def stopped(self) -> None:
        self._thread.run(self._host.stopped)

    def reload(self, config: Config) -> dict[str, Any]:
        """This and the next four wait for the result of their change."""
        return dict(self._thread.run(lambda: self._host.reload(config)))

    def restart(self, id: str) -> dict[str, Any]:
        return dict(self._thread.run(lambda: self._host.restart(id)))

    def enable(self, id: str) -> dict[str, Any]:
        return dict(self._thread.run(lambda: self._host.enable(id)))

    def disable(self, id: str) -> dict[str, Any]:
        return dict(self._thread.run(lambda: self._host.disable(id)))

    def upgrade(self, id: str, config: Config | None = None) -> dict[str, Any]:
        return dict(self._thread.run(lambda: self._host.upgrade(id, config)))
