"""The binaries that the npm package and the wheel carry.

usage: native.py copy BUILD_DIRECTORY DIRECTORY    copies them, and prints the version
       native.py check FILE...                     fails if one needs more of Linux than the packages promise
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

LINUX_FILES = ["bulkhead", "abi/libbulkhead.so.1", "abi/bulkhead-helper", "abi/bulkhead-helper.so", "abi/bulkhead-helper.pyz"]
WINDOWS_FILES = ["bulkhead.exe", "abi/libbulkhead-1.dll", "abi/bulkhead-helper.exe"]

# What manylinux_2_34 allows, which RHEL 9 and Amazon Linux 2023 have.
NEWEST_VERSIONS = {"GLIBC": (2, 34), "GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (7, 0, 0)}
ALLOWED_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|bulkhead)\.so\.\d+|ld-linux-.*")


def is_for_windows(build: Path) -> bool:
    return (build / WINDOWS_FILES[0]).exists()


def files_of(build: Path) -> list[Path]:
    return [build / name for name in (WINDOWS_FILES if is_for_windows(build) else LINUX_FILES)]


def version() -> str:
    found: list[str] = re.findall(r"version: '(.*?)'", (Path(__file__).resolve().parents[1] / "meson.build").read_text())
    return found[0]


def excess_needs(path: Path) -> list[str]:
    """The libraries, and the versions of libraries, that it needs and that are not allowed."""
    if not path.read_bytes().startswith(b"\x7fELF"):
        return []
    headers = subprocess.run(["objdump", "--private-headers", path], check=True, capture_output=True, text=True).stdout
    libraries = [name for name in re.findall(r"NEEDED +(\S+)", headers) if not ALLOWED_LIBRARIES.fullmatch(name)]
    versions = re.findall(r" (GLIBC|GLIBCXX|CXXABI|GCC)_([\d.]+)$", headers, re.MULTILINE)
    return libraries + [f"{name}_{number}" for name, number in versions if tuple(map(int, number.split("."))) > NEWEST_VERSIONS[name]]


def main() -> int:
    match sys.argv[1:]:
        case ["copy", build, directory]:
            Path(directory).mkdir()
            for path in files_of(Path(build)):
                shutil.copy(path, directory)
            print(version())
            return 0
        case ["check", *paths]:
            faults = [f"{path} needs {', '.join(needs)}" for path in paths if (needs := excess_needs(Path(path)))]
            for fault in faults:
                print(f"{fault}, which RHEL 9 lacks", file=sys.stderr)
            return 1 if faults else 0
    print(__doc__, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
