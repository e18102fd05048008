"""What an annotation becomes: a JSON Schema, and a function that makes an instance of a value that fits it."""

from collections.abc import Callable, Iterable
from typing import Any

from ._errors import BulkheadError, Status
from ._printable import printable_name

Schema = dict[str, Any]
Build = Callable[[Any], Any]


class Misfit(Exception):
    """A value that fits its schema, and not its annotation. It gathers its place on its way out, and never quotes the value."""

    def __init__(self, problem: str, steps: Iterable[str | int] = ()) -> None:
        self.problem = problem
        self.steps = list(steps)

    def error(self, name: str) -> BulkheadError:
        place = "".join(f"[{step}]" if isinstance(step, int) else "." + printable_name(step.encode("utf-8", "replace")) for step in self.steps)
        return BulkheadError(Status.CONFIG if name == "config" else Status.ARGUMENT, f"{name}{place[:200]} {self.problem}")


class Shape:
    def __init__(self, schema: Schema, build: Build = lambda value: value) -> None:
        self.schema = schema
        self.build = build  # raises Misfit

    def build_part(self, step: str | int, value: object) -> Any:
        try:
            return self.build(value)
        except Misfit as misfit:
            misfit.steps.insert(0, step)
            raise

    def instance(self, value: object, name: str) -> Any:
        """Builds a whole value, which an error calls `name`."""
        try:
            return self.build(value)
        except Misfit as misfit:
            raise misfit.error(name) from None


class Key:
    """A parameter of a function, or a field of a class."""

    NO_DEFAULT = object()

    def __init__(self, name: str, annotation: Any, required: bool, default: object = NO_DEFAULT) -> None:
        self.name = name
        self.annotation = annotation
        self.required = required
        self.default = default

        # pydantic's `Field` sets these.
        self.alias = name
        self.make_default: Callable[[], object] | None = None


def mentions_file(schema: object) -> bool:
    if isinstance(schema, dict):
        return schema.get("type") == "file" or any(map(mentions_file, schema.values()))
    return isinstance(schema, list) and any(map(mentions_file, schema))
