"""Keeps a plugin from running the bytecode of a module that has changed.

Python trusts a .pyc while its source has the same size and the same second of modification. Reproducible archives and
images give all files one time, so an upgrade would run old code. Here a .pyc must have the hash of its source (PEP 552),
and Python itself replaces one that has none.

That would compile a large library at each start where its .pyc cannot be replaced. So an installed package keeps the
bytecode that is newer than the last change of its source's inode, whose time no program can set.
"""

import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
_CHECKED_HASH = MAGIC_NUMBER + (0b11).to_bytes(4, "little")
_SECOND = 10**9
_LONGEST_UNPACKING = 60 * _SECOND

# Each source that has been imported since `refuse_stale`, also if `sys.modules` does not have it.
sources: set[str] = set()


def is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def is_standard(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) and not is_installed(path[len(_STANDARD_LIBRARY) - 1:])


def _is_unchanged_since(source: str, bytecode: str) -> bool:
    changed, compiled = max(os.stat(source).st_ctime_ns, os.lstat(source).st_ctime_ns), os.stat(bytecode)
    # A read-only image has whole seconds. Elsewhere equal times leave the order open.
    if changed < compiled.st_ctime_ns or (changed == compiled.st_ctime_ns and changed % _SECOND == 0):
        return True
    # Both may have been unpacked together, in either order, as from a container's layer. That dates the .pyc back, and
    # lastly the directory. A later edit of the source is newer than the directory, and a replacement renews its date.
    directory = os.stat(os.path.dirname(source))
    were_dated_back = max(compiled.st_mtime_ns, directory.st_mtime_ns) < compiled.st_ctime_ns - _SECOND
    return were_dated_back and changed <= min(directory.st_ctime_ns, compiled.st_ctime_ns + _LONGEST_UNPACKING)


def refuse_stale() -> None:
    """Holds for each later import of a source file, whichever finder has found it."""
    read = SourceFileLoader.get_data

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        source, name = os.fspath(loader.path), os.fspath(path)
        if not (name.endswith(".pyc") and f".{sys.implementation.cache_tag}" in name) or is_standard(source):
            return read(loader, path)
        sources.add(source)
        try:
            data = read(loader, path)
            if data.startswith(MAGIC_NUMBER) and int.from_bytes(data[4:8], "little") & 1:
                return _CHECKED_HASH + data[8:]
            if is_installed(source) and _is_unchanged_since(source, path):
                return data
        except OSError:
            pass
        return _CHECKED_HASH + bytes(8)  # the hash of no source

    SourceFileLoader.get_data = get_data  # type: ignore[assignment]
