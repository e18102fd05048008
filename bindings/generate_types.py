"""Writes the types of the config, the report and a description, for TypeScript and Python, from schemas/.

usage: generate_types.py [--check]
"""

import json
import keyword
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
HEADING = "The config, the report and a plugin's description. bindings/generate_types.py writes this file from schemas/."

# Only a stored report has these. A host's own has every other key, also those that an older release's may lack.
SOMETIMES_ABSENT = {"Report.death", "Report.shortened", "Report.plugins_left_out", "Report.last_good", "ReportInstance.age_ms",
                    "ReportCause.backtrace", "ReportCause.at_ms"}


@dataclass
class Language:
    scalars: dict[str, str]
    anything: str
    literal: str
    list_of: str
    given_list_of: str  # for the config, which is only read
    map_of: str


TYPESCRIPT = Language({"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"},
                      "unknown", "{}", "Array<{}>", "ReadonlyArray<{}>", "Record<string, {}>")
PYTHON = Language({"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"},
                  "Any", "Literal[{}]", "list[{}]", "Sequence[{}]", "dict[str, {}]")


@dataclass
class Member:
    key: str
    type: str
    description: str
    is_optional: bool


class Document:
    """Each object with properties becomes a record, named after the way to it. `records` has the inner ones first."""

    def __init__(self, name: str, language: Language) -> None:
        self.name, self.language = name, language
        self.schema = json.loads((HERE / f"../schemas/{name.lower()}.schema.json").read_text())
        self.records: dict[str, list[Member]] = {}
        self.names: dict[str, str] = {}  # by the text of a record's properties
        self.type_of(self.schema, name)

    def type_of(self, schema: dict[str, Any], name: str) -> str:
        options = self.options_of(schema, name)
        if schema.get("not") == {"type": "null"}:
            options = [each for each in options if each != self.language.scalars["null"]]
        return " | ".join(dict.fromkeys(options))

    def options_of(self, schema: dict[str, Any], name: str) -> list[str]:
        if "$ref" in schema:
            target, steps = self.schema, schema["$ref"].split("/")[1:]
            for step in steps:
                target = target[int(step) if isinstance(target, list) else step]
            return [self.type_of(target, self.name + camel_case(steps[1]) if steps[0] == "$defs" else name)]
        if "anyOf" in schema:
            return [option for each in schema["anyOf"] for option in self.options_of(each, name)]
        if "const" in schema or "enum" in schema:
            return [self.constant(value) for value in schema.get("enum", [schema.get("const")])]
        kinds = schema.get("type", [])
        return [self.kind_of(kind, schema, name) for kind in ([kinds] if isinstance(kinds, str) else kinds)] or [self.language.anything]

    def constant(self, value: object) -> str:
        if value is None:
            return self.language.scalars["null"]
        return self.language.literal.format(value if isinstance(value, bool) and self.language is PYTHON else json.dumps(value))

    def kind_of(self, kind: str, schema: dict[str, Any], name: str) -> str:
        if kind == "array":
            form = self.language.given_list_of if self.name == "Config" else self.language.list_of
            return form.format(self.type_of(schema.get("items", {}), name.removesuffix("s")))
        if kind != "object":
            return self.language.scalars[kind]
        if "properties" not in schema:
            return self.language.map_of.format(self.type_of(schema.get("additionalProperties", {}), name + "Value"))
        text = json.dumps(schema["properties"])
        if text not in self.names:
            self.names[text] = name
            self.records[name] = [self.member(name, key, schema) for key in schema["properties"]]
        return self.names[text]

    def member(self, record: str, key: str, owner: dict[str, Any]) -> Member:
        schema = owner["properties"][key]
        is_optional = key not in owner.get("required", []) if self.name == "Config" else f"{record}.{key}" in SOMETIMES_ABSENT
        return Member(key, self.type_of(schema, record + camel_case(key)), schema.get("description", ""), is_optional)


def camel_case(key: str) -> str:
    return key.title().replace("_", "")


def records_in(language: Language) -> dict[str, list[Member]]:
    return {name: members for each in ("Config", "Report", "Description") for name, members in Document(each, language).records.items()}


def typescript() -> str:
    lines = [f"// {HEADING}"]
    for name, members in records_in(TYPESCRIPT).items():
        lines += ["", f"export interface {name} {{"]
        for member in members:
            lines += [f"  /** {member.description} */"] if member.description else []
            lines.append(f"  {member.key}{'?' if member.is_optional else ''}: {member.type}")
        lines.append("}")
    return "\n".join(lines) + "\n"


def python() -> str:
    """Python 3.10 has no NotRequired, so a record with both kinds of key is two classes."""
    lines = [f'"""{HEADING}"""', "", "from collections.abc import Sequence", "from typing import Any, Literal, TypedDict"]
    for name, members in records_in(PYTHON).items():
        if any(keyword.iskeyword(member.key) for member in members):
            keys = ", ".join(f'"{member.key}": {member.type}' for member in members)
            lines += ["", "", f'{name} = TypedDict("{name}", {{{keys}}})']
            continue
        required = [member for member in members if not member.is_optional]
        optional = [member for member in members if member.is_optional]
        if required and optional:
            classes = {f"_{name}(TypedDict)": required, f"{name}(_{name}, total=False)": optional}
        else:
            classes = {f"{name}(TypedDict{'' if required else ', total=False'})": members}
        for heading, own in classes.items():
            lines += ["", "", f"class {heading}:"]
            for member in own:
                lines += [f"    # {member.description}"] if member.description else []
                lines.append(f"    {member.key}: {member.type}")
    return "\n".join(lines).replace("] | Literal[", ", ") + "\n"


def main() -> int:
    files = {HERE / "node/src/documents.ts": typescript(), HERE / "python/src/bulkhead/documents.py": python()}
    if sys.argv[1:] == ["--check"]:
        stale = [path for path, text in files.items() if path.read_text() != text]
        for path in stale:
            print(f"{path} is out of date; run bindings/generate_types.py", file=sys.stderr)
        return 1 if stale else 0
    for path, text in files.items():
        path.write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
