"""Between Python's file descriptors and the runtime's, which on Windows are handles."""

import os
import sys

from . import _abi

BOTH = _abi.BH_LEND_READ | _abi.BH_LEND_WRITE

if sys.platform == "win32":
    import _winapi
    import msvcrt

    def access_of(descriptor: int) -> int:
        """Only the system's own calls know the access of a handle, and the runtime asks those."""
        msvcrt.get_osfhandle(descriptor)
        return BOTH

    def native_of(descriptor: int) -> int:
        return msvcrt.get_osfhandle(descriptor)

    class Number:
        """The descriptor of a received file. It owns its handle, so that is a duplicate."""

        def __init__(self, file: _abi.bh_lent_file) -> None:
            process = _winapi.GetCurrentProcess()
            copy = _winapi.DuplicateHandle(process, file.descriptor, process, 0, False, _winapi.DUPLICATE_SAME_ACCESS)
            self.value = msvcrt.open_osfhandle(copy, os.O_NOINHERIT)

        def free(self) -> None:
            os.close(self.value)

    def open_placeholder() -> int:
        return os.open(os.devnull, os.O_RDONLY)

else:
    import fcntl

    _ACCESS_BY_FLAGS = {os.O_RDONLY: _abi.BH_LEND_READ, os.O_WRONLY: _abi.BH_LEND_WRITE, os.O_RDWR: BOTH}

    def access_of(descriptor: int) -> int:
        return _ACCESS_BY_FLAGS.get(fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_PATH), 0)

    def native_of(descriptor: int) -> int:
        return descriptor

    class Number:
        """The descriptor of a received file, which stays the runtime's."""

        def __init__(self, file: _abi.bh_lent_file) -> None:
            self._file = file

        @property
        def value(self) -> int:
            """It is -1 once the runtime has closed what a plugin kept beyond its end."""
            return int(self._file.descriptor)

        def free(self) -> None:
            pass

    def open_placeholder() -> int:
        return os.open("/", os.O_PATH)
