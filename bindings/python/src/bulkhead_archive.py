"""Imports the package in bulkhead-helper.pyz without compiling it at each start.

`zipimport` would compile each module twice, and keep nothing. The bytecode comes from the first of these:

1. the archive, which has it for the version of Python that packed it;
2. in a wheel, the installed package around the archive, which the installer has compiled;
3. a file beside the archive, which the first start writes if it may.

This code runs before any sandbox. So it uses no cache in a home or a temporary directory, which a plugin may have
been granted. Whoever can write to these places can replace the helper too.
"""

import _imp
import marshal
import os
import sys
import zipimport
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import MAGIC_NUMBER
from types import CodeType, ModuleType

BYTECODE = f"bytecode-{MAGIC_NUMBER.hex()}"


def compile_all(sources: dict[str, bytes]) -> bytes:
    """Each module is marshalled by itself, so that one that is not imported costs nothing."""
    return marshal.dumps({name: marshal.dumps(compile(source, name, "exec", dont_inherit=True, optimize=0)) for name, source in sources.items()})


class Importer:
    def __init__(self, archive: str) -> None:
        self.archive = archive
        self._files = zipimport.zipimporter(archive)
        self._digest, *self._names = self._files.get_data("contents").decode().split()
        folder = os.path.dirname(archive)
        self._installed = os.path.dirname(folder) if folder.endswith("/bulkhead/native") else None
        self._bytecode: dict[str, bytes]
        try:
            self._bytecode = marshal.loads(self._files.get_data(BYTECODE))
        except OSError:
            self._bytecode = {} if self._installed else self._cached(f"{archive}.{BYTECODE}")

    def _source(self, name: str) -> bytes:
        return self._files.get_data(f"bulkhead/{name}")

    def _cached(self, path: str) -> dict[str, bytes]:
        digest, draft = self._digest.encode(), f"{path}.{os.getpid()}"
        try:
            with open(path, "rb") as cache:
                if cache.read(len(digest)) == digest:
                    return dict(marshal.loads(cache.read()))
        except (OSError, EOFError, ValueError, TypeError):
            pass
        if sys.dont_write_bytecode:
            return {}
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644), "wb") as new:
                try:
                    compiled = compile_all({name: self._source(name) for name in self._names})
                    new.write(digest + compiled)
                    new.flush()
                    os.replace(draft, path)
                except OSError:
                    os.unlink(draft)
                    raise
        except OSError:
            return {}
        return dict(marshal.loads(compiled))

    def _code(self, name: str) -> CodeType:
        code: CodeType | None = marshal.loads(self._bytecode[name]) if name in self._bytecode else None
        if code is None and self._installed:
            try:
                code = SourceFileLoader(name, f"{self._installed}/{name}").get_code(name)
            except OSError:  # as in the sandbox of a plugin that has another interpreter
                pass
        return code or compile(self._source(name), name, "exec", dont_inherit=True)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        file = f"{module or '__init__'}.py"
        if package != "bulkhead" or file not in self._names:
            return None
        spec = ModuleSpec(name, self, origin=f"{self.archive}/bulkhead/{file}", is_package=not module)  # type: ignore[arg-type]
        spec.has_location = True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = str(module.__file__)
        code = self._code(os.path.basename(path))
        _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
        exec(code, vars(module))


def install() -> None:
    sys.meta_path.insert(0, Importer(os.path.abspath(os.path.dirname(__file__))))
