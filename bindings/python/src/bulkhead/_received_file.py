"""The receiver's side of a file in a call: a binary file object on the runtime's descriptor.

It has no buffer. So a subprocess that gets its descriptor stands where the object does, no write is
left to flush when the reply goes out, and closing it never waits for a thread that is blocked in it.

A closed descriptor's number goes to the next file that is opened, perhaps another caller's. So the
runtime's file is released only when no thread can still use that number.
"""

import contextlib
import gc
import io
import os
import select
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from . import _abi, _descriptors

_T = TypeVar("_T")

_LARGEST_READ = 1 << 20
_LINE_LOOKAHEAD = 1024
_MODES = {_abi.BH_LEND_READ: "rb", _abi.BH_LEND_WRITE: "wb"}

# Closed files that reserve their number until they are collected. Each counts against the quota, and
# one that a traceback holds may be part of a cycle. So the collector runs whenever this many are added.
_reserving = weakref.WeakSet["ReceivedFile"]()
_RESERVATIONS_PER_COLLECTION = 4


def _release(number: _descriptors.Number, raw: _abi.bh_lent_file, address: int) -> None:
    number.free()
    raw.release(address)


class ReceivedFile(io.BufferedIOBase):
    def __init__(self, address: int) -> None:
        self._raw = _abi.bh_lent_file.from_address(address)
        self._address = address
        self._access: int = self._raw.access
        self._mutex = threading.Lock()  # guards `_users` and `_is_open`
        self._users = 1  # the open file itself, each read or write under way, and a reservation
        self._is_open = True
        self._is_kept = False
        self._has_shown_number = False
        self.mode = _MODES.get(self._access, "rb+")
        self._number = _descriptors.Number(self._raw)
        self._raw.retain(address)
        try:
            os.lseek(self._descriptor, 0, os.SEEK_CUR)
            self._is_seekable = True
        except OSError:
            self._is_seekable = False

    def __repr__(self) -> str:
        return f"<lent file mode={self.mode!r}{' closed' if self.closed else ''}>"

    @property
    def _descriptor(self) -> int:
        return self._number.value

    def _leave(self) -> None:
        with self._mutex:
            self._users -= 1
            is_last = self._users == 0
        if is_last:
            _release(self._number, self._raw, self._address)

    @contextlib.contextmanager
    def _in_use(self, access: int = 0) -> Iterator[int]:
        with self._mutex:
            self._check_open()
            self._users += 1
        try:
            if access & ~self._access:
                raise io.UnsupportedOperation(f"the file was not lent for {'reading' if access == _abi.BH_LEND_READ else 'writing'}")
            yield self._descriptor
        finally:
            self._leave()

    def _check_open(self) -> None:
        if not self._is_open:
            raise ValueError("I/O operation on a closed file. A file in arguments is closed when its call ends, unless `bulkhead.keep` got it")

    def _transfer(self, access: int, operation: Callable[[int], _T]) -> _T:
        """A pipe does not block if its lender's end does not, so this waits in its place."""
        with self._in_use(access) as descriptor:
            while True:
                try:
                    return operation(descriptor)
                except BlockingIOError:
                    waiter = select.poll()
                    waiter.register(descriptor, select.POLLIN if access == _abi.BH_LEND_READ else select.POLLOUT)
                    waiter.poll()

    def close(self) -> None:
        with self._mutex:
            was_open, self._is_open = self._is_open, False
        if was_open:
            super().close()
            self._leave()

    def close_with_call(self) -> None:
        """The method has not asked for this, so a thread of its may still have the number from `fileno`."""
        if self._is_kept:
            return
        with self._mutex:
            reserves = self._is_open and self._has_shown_number
            self._users += reserves
        self.close()
        if reserves:
            self._reserve_number()

    def _reserve_number(self) -> None:
        """Closes the file, but leaves its number taken, by a descriptor that can neither read nor write."""
        weakref.finalize(self, _release, self._number, self._raw, self._address).atexit = False
        with contextlib.suppress(OSError):  # with no descriptor to spare, the file itself stays for as long
            placeholder = _descriptors.open_placeholder()
            try:
                os.dup2(placeholder, self._descriptor, inheritable=False)
            finally:
                os.close(placeholder)
        _reserving.add(self)
        if len(_reserving) % _RESERVATIONS_PER_COLLECTION == 0:
            gc.collect()

    def fileno(self) -> int:
        with self._in_use() as descriptor:
            self._has_shown_number = True
            return descriptor

    def isatty(self) -> bool:
        with self._in_use() as descriptor:
            return os.isatty(descriptor)

    def readable(self) -> bool:
        return bool(self._access & _abi.BH_LEND_READ)

    def writable(self) -> bool:
        return bool(self._access & _abi.BH_LEND_WRITE)

    def seekable(self) -> bool:
        return self._is_seekable

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        with self._in_use() as descriptor:
            return os.lseek(descriptor, offset, whence)

    def truncate(self, size: int | None = None, /) -> int:
        with self._in_use(_abi.BH_LEND_WRITE) as descriptor:
            size = self.tell() if size is None else size
            os.ftruncate(descriptor, size)
            return size

    def read1(self, size: int = -1, /) -> bytes:
        most = min(size, _LARGEST_READ) if size >= 0 else _LARGEST_READ
        return self._transfer(_abi.BH_LEND_READ, lambda descriptor: os.read(descriptor, most))

    def read(self, size: int | None = -1, /) -> bytes:
        left, parts = -1 if size is None else size, []
        while part := self.read1(left):
            parts.append(part)
            if (left := left - len(part)) == 0:
                break
        return b"".join(parts)

    def readline(self, size: int | None = -1, /) -> bytes:
        """A pipe cannot take back what was read past the line, so it is read a byte at a time."""
        left, parts = -1 if size is None else size, []
        step = _LINE_LOOKAHEAD if self._is_seekable else 1
        while part := self.read1(min(left, step) if left >= 0 else step):
            line, end, rest = part.partition(b"\n")
            parts += [line, end]
            if rest:
                self.seek(-len(rest), os.SEEK_CUR)
            if end or (left := left - len(part)) == 0:
                break
        return b"".join(parts)

    def write(self, data: Any, /) -> int:
        view = memoryview(data)
        rest = view.cast("B") if view.nbytes else memoryview(b"")
        while rest := rest[self._transfer(_abi.BH_LEND_WRITE, lambda descriptor: os.write(descriptor, rest)):]:
            pass
        return view.nbytes


def keep(file: _T) -> _T:
    """Keeps a file from a method's arguments open past its call, and gives it. Close it yourself then.

    It leaves any other file as it is, so that a test can pass an ordinary one to the method.
    """
    if isinstance(file, ReceivedFile):
        file._check_open()
        file._is_kept = True
    return file
