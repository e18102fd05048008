"""Runs a plugin's file as the module `bulkhead_plugin`: in its helper, and in the workers of its process pools.

A worker that is not forked from the helper imports a function by its module's name. It gets the text that the helper
runs, since after a failed upgrade the file has another.
"""

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from . import _bytecode
from ._errors import BulkheadError, Status
from ._plugin import Plugin

_MODULE = "bulkhead_plugin"

# A worker unpickles its preparation before it has its parent's `sys.path`.
_WORKER_SETUP = """
import sys
sys.path[:] = places
import bulkhead_archive
bulkhead_archive.install()
from bulkhead import _bytecode, _plugin_file
_bytecode.refuse_stale()
sys.meta_path.insert(0, _plugin_file.PluginImporter(path, source))
"""


class PluginImporter:
    """A finder and a loader. It reads no .pyc. Unpickling it installs it."""

    def __init__(self, path: str, source: bytes) -> None:
        self.path = path
        self._source = source

    def __reduce__(self) -> tuple[Any, ...]:
        return exec, (_WORKER_SETUP, {"places": list(sys.path), "path": self.path, "source": self._source})

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        spec = None
        if name == _MODULE:
            spec = ModuleSpec(name, self, origin=self.path)  # type: ignore[arg-type]
            spec.has_location = True
        elif name == "multiprocessing.spawn" and (spec := PathFinder.find_spec(name, path)) and type(spec.loader) is SourceFileLoader:
            spec.loader = _SpawnLoader(name, str(spec.origin), self)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self._source, self.path, "exec", dont_inherit=True), vars(module))

    def send_to_workers(self, spawn: Any) -> None:
        """`multiprocessing` has no hook for this."""
        usual = spawn.get_preparation_data
        spawn.get_preparation_data = lambda name: {**usual(name), _MODULE: self}


class _SpawnLoader(SourceFileLoader):
    """Most plugins never import `multiprocessing`, so the helper waits until one does."""

    def __init__(self, name: str, path: str, plugin: PluginImporter) -> None:
        super().__init__(name, path)
        self._plugin = plugin

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._plugin.send_to_workers(module)


def _import(path: str, source: bytes) -> ModuleType:
    importer, folder = PluginImporter(path, source), os.path.dirname(path)
    sys.meta_path.insert(0, importer)
    if spawn := sys.modules.get("multiprocessing.spawn"):
        importer.send_to_workers(spawn)
    sys.path.append(folder)  # last, so that no file beside it replaces a library
    try:
        return __import__(_MODULE)  # unlike `import_module`, it leaves importlib's frames out of a traceback
    except ModuleNotFoundError as error:
        # A sandbox does not hide that a file is there.
        if any(os.path.exists(f"{folder}/{error.name}{end}") for end in (".py", "/__init__.py")):
            fix = f"put `modules: [{json.dumps(folder, ensure_ascii=False)}]` in its `sandbox`"
            raise BulkheadError(Status.DENIED, f"its sandbox does not let it import {error.name}, which lies beside it", fix) from None
        raise


def load(path: str, text: str) -> type[Plugin]:
    """`text` is `path`, or a copy of what that had before an upgrade that failed."""
    try:
        with open(text, "rb") as file:
            source = file.read()
    except OSError as error:
        status = Status.NOT_FOUND if isinstance(error, FileNotFoundError) else Status.IO
        raise BulkheadError(status, f"cannot open {path}: {error.strerror}", "install the plugin or correct `use`") from None
    classes = (kind for kind in vars(_import(path, source)).values() if isinstance(kind, type) and Plugin in kind.__mro__)
    found = {kind for kind in classes if kind.__module__ == _MODULE and not kind.__subclasses__()}
    if len(found) != 1:
        raise BulkheadError(Status.UNSUPPORTED, f"{path} defines {len(found)} subclasses of bulkhead.Plugin", "define exactly one")
    return found.pop()


def _file_of(module: object) -> object:
    """It asks the module nothing, since a lazy one would then load."""
    members = object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
    return getattr(members.get("__loader__"), "archive", None) or members.get("__file__")


def imported_files() -> list[str]:
    """After the load: the absolute paths whose change may change the plugin's description.

    They are the files of the modules outside the standard library, and the directories that packages are installed in.
    """
    files = [*map(_file_of, list(sys.modules.values())), *_bytecode.sources]
    sites: list[object] = [place for place in sys.path if os.path.basename(place) in ("site-packages", "dist-packages")]
    paths = {os.path.abspath(file) for file in files + sites if isinstance(file, str) and not _bytecode.is_standard(file + "/")}
    return sorted(filter(os.path.exists, paths))
