"""Makes the wheel, for Linux or for Windows, and prints its path.

usage: make_wheel.py BUILD_DIRECTORY OUTPUT_DIRECTORY
"""

import base64
import hashlib
import platform
import sys
import zipfile
from pathlib import Path

import native
import notices

TOP = Path(__file__).resolve().parents[1]


def platform_tag(build: Path) -> str:
    """A build that needs more than manylinux allows is tagged as fit for this machine alone. No index takes that."""
    if native.is_for_windows(build):
        return "win_amd64"
    is_portable = not any(map(native.excess_needs, native.files_of(build)))
    return f"{'manylinux_2_34' if is_portable else 'linux'}_{platform.machine()}"


def description_files(build: Path, tag: str) -> dict[str, str]:
    return {
        "METADATA": f"Metadata-Version: 2.1\nName: bulkhead\nVersion: {native.version()}\nSummary: An embeddable plugin-host runtime\n"
        f"Requires-Python: >=3.10\nDescription-Content-Type: text/markdown\n\n{(TOP / 'docs/guides/python.md').read_text()}",
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: bulkhead\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": "[console_scripts]\nbulkhead = bulkhead.__main__:main\n",
        "THIRD-PARTY-NOTICES.txt": notices.notices(build, {}),
    }


def make_wheel(build: Path, output: Path) -> Path:
    tag, info = f"py3-none-{platform_tag(build)}", f"bulkhead-{native.version()}.dist-info"
    sources = sorted(path for path in (TOP / "bindings/python/src/bulkhead").glob("*.*") if path.is_file())
    files = {f"bulkhead/{path.name}": path.read_bytes() for path in sources}
    files |= {f"bulkhead/native/{path.name}": path.read_bytes() for path in native.files_of(build)}
    files |= {f"{info}/{name}": text.encode() for name, text in description_files(build, tag).items()}
    record = ""
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(content)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = output.resolve() / f"bulkhead-{native.version()}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name.endswith(("/bulkhead", "/bulkhead-helper")) else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel


def main() -> int:
    if len(sys.argv) != 3:
        print(__doc__, file=sys.stderr)
        return 2
    print(make_wheel(Path(sys.argv[1]), Path(sys.argv[2])))
    return 0


if __name__ == "__main__":
    sys.exit(main())
