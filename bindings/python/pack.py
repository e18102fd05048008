"""Makes the archive of the program that runs a plugin in Python.

usage: pack.py OUTPUT
"""

import hashlib
import importlib.util
import marshal
import runpy
import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent

# Importing makes next to no garbage, so collecting meanwhile would only take time.
HELPER_MAIN = b"""import gc
gc.disable()
import bulkhead_archive
bulkhead_archive.install()
from bulkhead._helper import main
gc.freeze()
gc.enable()
main()
"""


def pyc_of(name: str, source: bytes) -> bytes:
    """Another version of Python passes over it, and takes the source."""
    unchecked_hash = (1).to_bytes(4, "little") + hashlib.sha256(source).digest()[:8]
    return importlib.util.MAGIC_NUMBER + unchecked_hash + marshal.dumps(compile(source, name, "exec", dont_inherit=True))


def pack_helper(output: Path) -> None:
    importer = HERE / "src/bulkhead_archive.py"
    definitions = runpy.run_path(str(importer))
    sources = {path.name: path.read_bytes() for path in sorted((HERE / "src/bulkhead").glob("*.py"))}
    files = {"__main__.py": HELPER_MAIN, importer.name: importer.read_bytes()}
    files |= {f"{name}c": pyc_of(name, source) for name, source in files.items()}
    files |= {f"bulkhead/{name}": source for name, source in sources.items()}
    files["contents"] = "\n".join([hashlib.sha256(repr(sources).encode()).hexdigest(), *sources]).encode()
    files[definitions["BYTECODE"]] = definitions["compile_all"](sources)
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    pack_helper(Path(sys.argv[1]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
