"""The ABI promise: what each release's headers declared, and the check that it all still holds.

usage: record.py check    fail on any change since a release that is not an addition
       record.py record   write abi/releases/<this version>: its facts, C headers and two programs

A fact is one line, `<kind> <name>: <what it is>`, for 64-bit Linux. They come from the headers, not
from the library: no exported function mentions a plugin's tables, and none an enum or a macro.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RELEASES = ROOT / "abi" / "releases"
FROZEN_PROGRAMS = ["minimal-host/host.c", "minimal-plugin/greeter.c", "minimal-plugin/bulkhead.yaml"]

Facts = dict[str, str]
Node = dict[str, Any]

# Each line that this prints is a fact. What only a compiler can work out comes as its argument.
Probe = tuple[str, str | None]


def clang(include: Path, source: str, *arguments: str | Path) -> str:
    command: list[str | Path] = ["clang", "-xc", "-std=c99", "-I", include, *arguments, "-"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.get("inner", []) if child["kind"] == kind]


def fields(record: Node, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Paths and types. A struct or union without a name counts as its members."""
    unnamed: Node = {}
    for node in record.get("inner", []):
        if node["kind"] == "RecordDecl":
            unnamed = node
        elif node["kind"] == "FieldDecl" and "(unnamed" in node["type"]["qualType"]:
            yield from fields(unnamed, f"{prefix}{node['name']}.")
        elif node["kind"] == "FieldDecl":
            yield prefix + node["name"], node["type"]["qualType"]


def struct_probes(record: Node) -> Iterator[Probe]:
    name, members = record["name"], list(fields(record))
    growth = "grows" if members[0][0] == "size" else "frozen"
    yield f"struct {name}: {growth}, size %lld", f"sizeof(struct {name})"
    for path, declared in members:
        yield f"field {name}.{path}: {declared}, at %lld", f"offsetof(struct {name}, {path})"


def declaration_probes(node: Node) -> Iterator[Probe]:
    name = node.get("name", "")
    if node["kind"] == "EnumDecl":
        for constant in children(node, "EnumConstantDecl"):
            if constant["name"].startswith("BH_"):
                yield f"constant {constant['name']}: %lld", constant["name"]
    elif not name.startswith("bh_"):
        return
    elif node["kind"] == "RecordDecl" and node.get("completeDefinition"):
        yield from struct_probes(node)
    elif node["kind"] == "TypedefDecl":
        yield f"type {name}: {node['type']['qualType']}", None
    elif node["kind"] == "FunctionDecl":
        kind = "inline" if node.get("inline") else "function"
        yield f"{kind} {name}: {node['type']['qualType']}", None


def macro_probes(definitions: str) -> Iterator[Probe]:
    for name, body in re.findall(r"^#define (BH_\w+) (.*)$", definitions, re.MULTILINE):
        if body.startswith('"'):
            yield f"constant {name}: {body}", None
        elif re.match(r"[(\d]", body):
            yield f"constant {name}: %lld", name


def facts_in(include: Path) -> Facts:
    headers = sorted(path.relative_to(include) for path in include.rglob("*.h"))
    source = "".join(f"#include <{header}>\n" for header in headers)
    tree = json.loads(clang(include, source, "-fsyntax-only", "-Xclang", "-ast-dump=json"))
    probes = [probe for node in tree["inner"] for probe in declaration_probes(node)]
    probes += sorted(macro_probes(clang(include, source, "-E", "-dM")))
    source += "#include <stdio.h>\nint main(void) {\n"
    for line, number in probes:
        text = json.dumps(line + "\n")
        source += f"printf({text}, (long long)({number}));\n" if number else f"fputs({text}, stdout);\n"
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "facts")
        clang(include, source + "}\n", "-o", program)
        return parse(subprocess.check_output([program], text=True))


def parse(text: str) -> Facts:
    return dict(line.split(": ", 1) for line in text.splitlines())


def last_number(fact: str) -> int:
    return int(fact.rsplit(" ", 1)[-1])


def may_become(name: str, was: str, now: str) -> bool:
    rises = name == "constant BH_ABI_VERSION" or (was.startswith("grows") and now.startswith("grows"))
    return was == now or (rises and last_number(now) > last_number(was))


def breaks(released: Facts, present: Facts) -> Iterator[str]:
    for name, was in released.items():
        if name not in present:
            yield f"{name} is gone"
        elif not may_become(name, was, present[name]):
            yield f"{name} was `{was}`, and is `{present[name]}`"
    for name, now in present.items():
        owner = released.get("struct " + name.removeprefix("field ").split(".")[0])
        if name in released or not name.startswith("field ") or owner is None:
            continue
        if owner.startswith("frozen"):
            yield f"{name} is new in a frozen struct"
        elif last_number(now) < last_number(owner):
            # Even in padding: an older program's `size` covers those bytes, and they may be anything.
            yield f"{name} is new, but lies within the released size of its struct"


def check(include: Path = ROOT / "include", releases: Path = RELEASES) -> list[str]:
    records = sorted(releases.glob("*/abi.txt"))
    present = facts_in(include)
    found = [
        f"since {record.parent.name}: {problem}"
        for record in records
        for problem in breaks(parse(record.read_text()), present)
    ]
    return found if records else [f"no release is recorded in {releases}"]


def record() -> None:
    version = re.findall(r"\bversion: '(.*)'", (ROOT / "meson.build").read_text())[0]
    release = RELEASES / version
    facts = facts_in(ROOT / "include")
    shutil.rmtree(release, ignore_errors=True)
    shutil.copytree(ROOT / "include" / "bulkhead", release / "include" / "bulkhead", ignore=shutil.ignore_patterns("cpp", "*.hpp"))
    for program in FROZEN_PROGRAMS:
        shutil.copy(ROOT / "examples" / program, release)
    (release / "abi.txt").write_text("".join(f"{name}: {fact}\n" for name, fact in facts.items()))
    print(f"recorded {len(facts)} facts in {release.relative_to(ROOT)}")


def main() -> int:
    if sys.argv[1:] == ["record"]:
        record()
        return 0
    if sys.argv[1:] != ["check"]:
        print(__doc__, file=sys.stderr)
        return 2
    problems = check()
    for problem in problems:
        print(f"abi: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
