"""Prints the copyright notices of the libraries whose code is in the binaries of a build.

usage: notices.py BUILD_DIRECTORY [NAME=FILE...]

Each further argument is one more library, with the file that has its notice.
"""

import sys
from pathlib import Path

import native

WRAPS = Path(__file__).resolve().parents[1] / "subprojects"
DEBIAN = Path("/usr/share/doc")

# The notice in a library's wrap, and the Debian package that has the library otherwise.
LIBRARIES = {
    "CLI11": ("CLI11-*/LICENSE", "libcli11-dev"),
    "fmt": ("fmt-*/LICENSE.rst", "libfmt-dev"),
    "libuv": ("libuv-*/LICENSE", "libuv1-dev"),
    "PCRE2": ("pcre2-*/LICENCE", "libpcre2-dev"),
    "simdjson": ("simdjson-*/LICENSE", "libsimdjson-dev"),
    "yaml-cpp": ("yaml-cpp-*/LICENSE", "libyaml-cpp-dev"),
    "utfcpp": ("utfcpp-*/LICENSE", "libutfcpp-dev"),
}

BOOST = "Boost.Beast and Boost.Serialization are under the Boost Software License, Version 1.0. The notice of utfcpp has its text.\n"


def notice_of(in_wrap: str, package: str) -> str:
    return next(WRAPS.glob(in_wrap), DEBIAN / package / "copyright").read_text()


def notices(build: Path, others: dict[str, Path]) -> str:
    texts = {name: notice_of(*places) for name, places in LIBRARIES.items()} | {"Boost": BOOST}
    if native.is_for_windows(build):
        others = others | {"The MinGW-w64 runtime and winpthreads": DEBIAN / "mingw-w64-common/copyright"}
    texts |= {name: path.read_text() for name, path in others.items()}
    sections = (f"{'=' * 80}\n{name}\n{'=' * 80}\n\n{text}" for name, text in texts.items())
    return "\n".join(["Bulkhead's binaries contain code of these libraries.\n", *sections])


def main() -> int:
    if len(sys.argv) < 2:
        print(__doc__, file=sys.stderr)
        return 2
    others = {name: Path(path) for name, _, path in (word.partition("=") for word in sys.argv[2:])}
    sys.stdout.buffer.write(notices(Path(sys.argv[1]), others).encode())
    return 0


if __name__ == "__main__":
    sys.exit(main())
