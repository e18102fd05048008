"""Checks that each folder of the library includes only folders from the layers below it.

usage: layers.py [SOURCE_DIRECTORY]
"""

import re
import sys
from pathlib import Path

# The folders of runtime/, from the bottom up. docs/internals/architecture.md has the same list. The order is
# total, so there can be no cycle. "runtime.hpp" and "runtime.cpp" are above them all.
LAYERS = [
    "base",
    "text",
    "value",
    "schema",
    "yaml",
    "sandbox",
    "os",
    "flight",
    "log",
    "loop",
    "budget",
    "compartment",
    "services",
    "work",
    "fs",
    "stream",
    "spawn",
    "lock",
    "config",
    "supervisor",
    "isolation",
    "report",
    "control",
]

# What code outside the library may include of runtime/. The rest it gets through include/.
ALLOWED_OUTSIDE: dict[str, set[str]] = {
    "bindings": set(),
    "examples": set(),
    "include": set(),
    "plugins": {"text"},
    "tools/bulkhead": {"base", "text"},
    "tools/mcp": set(),
    "tools/bulkhead/system": {"base", "text", "os"},
}


def included_parts(path: Path) -> list[tuple[int, str, str]]:
    """The line, the header, and the header's first folder or else its name."""
    found = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*["<](.*?)[">]', line):
            found.append((number, match[1], re.sub(r"^(\.\./)+(runtime/)?", "", match[1]).split("/")[0]))
    return found


def sources(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in (".c", ".h", ".cpp", ".hpp"))


def violations(root: Path) -> list[str]:
    allowed_for: dict[Path, set[str]] = {}
    found = []
    for folder in sorted(path for path in (root / "runtime").iterdir() if path.is_dir()):
        if folder.name not in LAYERS:
            found.append(f"runtime/{folder.name}: this folder has no place in LAYERS of .ci/layers.py")
            continue
        allowed_for |= dict.fromkeys(sources(folder), set(LAYERS[: LAYERS.index(folder.name) + 1]))
    for name, allowed in ALLOWED_OUTSIDE.items():
        allowed_for |= dict.fromkeys(sources(root / name), allowed)
    for path, allowed in allowed_for.items():
        for number, header, part in included_parts(path):
            if part in (*LAYERS, "runtime.hpp") and part not in allowed:
                found.append(f"{path.relative_to(root)}:{number}: {header} is not from a layer below")
    return found


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    found = violations(root)
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
