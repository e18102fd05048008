"""Makes the two archives of the Python package.

usage: pack.py helper OUTPUT                           the program that runs a plugin in Python
       pack.py wheel LIBRARY_DIRECTORY OUTPUT_DIRECTORY    the wheel, whose path it prints

LIBRARY_DIRECTORY has libbulkhead and the three files of the helper.
"""

import base64
import hashlib
import importlib.util
import marshal
import platform
import runpy
import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
NATIVE_FILES = ["libbulkhead.so.1", "bulkhead-helper", "bulkhead-helper.so", "bulkhead-helper.pyz"]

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


def pack_wheel(libraries: Path, output: Path) -> Path:
    version = (libraries / NATIVE_FILES[0]).resolve().name.removeprefix("libbulkhead.so.")
    tag, info = f"py3-none-linux_{platform.machine()}", f"bulkhead-{version}.dist-info"
    files = {f"bulkhead/{path.name}": path.read_bytes() for path in sorted((HERE / "src/bulkhead").glob("*.*")) if path.is_file()}
    files |= {f"bulkhead/native/{name}": (libraries / name).read_bytes() for name in NATIVE_FILES}
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: bulkhead\nVersion: {version}\nSummary: An embeddable plugin-host runtime\n"
        "Requires-Python: >=3.10\nDescription-Content-Type: text/markdown\n\n"
    ).encode() + (HERE / "../../docs/guides/python.md").read_bytes()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: bulkhead\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    record = ""
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(content)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = output.resolve() / f"bulkhead-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name.endswith("/bulkhead-helper") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel


def main() -> int:
    if len(sys.argv) == 3 and sys.argv[1] == "helper":
        pack_helper(Path(sys.argv[2]))
    elif len(sys.argv) == 4 and sys.argv[1] == "wheel":
        print(pack_wheel(Path(sys.argv[2]), Path(sys.argv[3])))
    else:
        print(__doc__, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
