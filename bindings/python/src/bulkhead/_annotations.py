"""From annotations to JSON Schemas, and from checked values to what the annotations name."""

import collections.abc
import dataclasses
import types
import typing
from collections.abc import Callable, Iterable
from typing import IO, Annotated, Any, BinaryIO, Literal, Union

from . import _abi
from ._errors import BulkheadError, Status, checked
from ._values import Encoded

Schema = dict[str, Any]

_PLAIN_TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", bytes: "string"}
_LISTS = (list, collections.abc.Sequence)
_MAPS = (dict, collections.abc.Mapping)

NO_DEFAULT = object()


@dataclasses.dataclass
class Shape:
    schema: Schema

    # Gets a value that fits the schema, and makes its dataclasses, floats and bytes.
    build: Callable[[Any], Any] = lambda value: value

    def __post_init__(self) -> None:
        self._encoded: Encoded | None = None

    def check(self, value: object, name: str) -> None:
        if self.schema:
            self._encoded = self._encoded or Encoded(self.schema, "a schema")
            checked(_abi.library().bh_schema_check, self._encoded, Encoded(value, name, may_lend=True), name.encode())

    def fits(self, value: object) -> bool:
        try:
            self.check(value, "")
        except BulkheadError:
            return False
        return True


@dataclasses.dataclass
class Key:
    """A parameter of a function, or a field of a class."""

    name: str
    annotation: Any
    required: bool
    default: object = NO_DEFAULT


def mentions_file(schema: object) -> bool:
    if isinstance(schema, dict):
        return schema.get("type") == "file" or any(map(mentions_file, schema.values()))
    return isinstance(schema, list) and any(map(mentions_file, schema))


def _as_text(value: str | bytes) -> str:
    try:
        return value if isinstance(value, str) else value.decode()
    except UnicodeDecodeError:
        raise BulkheadError(Status.ARGUMENT, "bytes that are not UTF-8 were given for a string") from None


def _as_bytes(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else value.encode("utf-8", "surrogatepass")


# To a schema, 1.0 is an integer, and bytes are a string.
_PLAIN_BUILDS: dict[Any, Callable[[Any], Any]] = {int: int, float: float, str: _as_text, bytes: _as_bytes}


def _is_plain_default(value: object) -> bool:
    return value is None or isinstance(value, (int, str)) or (isinstance(value, float) and abs(value) < float("inf"))


def shape_of_keys(keys: Iterable[Key], others: Shape | None = None, within: tuple[Any, ...] = ()) -> Shape:
    """A map with these keys, and with no others unless `others` is their shape."""
    shapes: dict[str, Shape] = {}
    schema: Schema = {"type": "object", "properties": {}}
    for key in keys:
        shapes[key.name] = shape_of(key.annotation, within)
        schema["properties"][key.name] = shapes[key.name].schema | ({"default": key.default} if _is_plain_default(key.default) else {})
        if key.required:
            schema.setdefault("required", []).append(key.name)
    schema["additionalProperties"] = others.schema if others else False
    rest = others or Shape({})
    return Shape(schema, lambda value: {name: shapes.get(name, rest).build(part) for name, part in value.items()})


def _is_required(hint: Any, otherwise: bool) -> bool:
    """A TypedDict does not see these two marks in an annotation that is a string."""
    if typing.get_origin(hint) is Annotated:
        return _is_required(typing.get_args(hint)[0], otherwise)
    return {"Required": True, "NotRequired": False}.get(getattr(typing.get_origin(hint), "_name", ""), otherwise)


def _shape_of_class(kind: Any, within: tuple[Any, ...]) -> Shape:
    if kind in within:
        # A class that holds itself is checked one level at a time.
        return Shape({"type": "object"}, lambda value: _checked_and_built(shape_of(kind), value, kind.__name__))
    hints = typing.get_type_hints(kind, include_extras=True)
    if not dataclasses.is_dataclass(kind):
        keys = [Key(name, hint, _is_required(hint, name in kind.__required_keys__)) for name, hint in hints.items()]
        return shape_of_keys(keys, None, (*within, kind))
    keys = []
    for field in dataclasses.fields(kind):
        required = field.init and field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        keys.append(Key(field.name, hints[field.name], required, field.default))
    fields = shape_of_keys(keys, None, (*within, kind))
    derived = {field.name for field in dataclasses.fields(kind) if not field.init}
    return Shape(fields.schema, lambda value: kind(**{name: part for name, part in fields.build(value).items() if name not in derived}))


def _checked_and_built(shape: Shape, value: object, name: str) -> Any:
    shape.check(value, name)
    return shape.build(value)


def _shape_of_union(options: tuple[Any, ...], within: tuple[Any, ...]) -> Shape:
    shapes = [shape_of(option, within) for option in options]

    def build(value: object) -> Any:
        if type(value) in options:
            return value
        return next(shape for shape in shapes if shape.fits(value)).build(value)

    return Shape({"anyOf": [shape.schema for shape in shapes]}, build)


def shape_of(annotation: Any, within: tuple[Any, ...] = ()) -> Shape:
    """`within` has the classes whose fields are being read. Raises TypeError for a type that no value has."""
    annotation = type(None) if annotation is None else annotation
    origin, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if annotation in (Any, object):
        return Shape({})
    if origin is Annotated:
        shape = shape_of(parts[0], within)
        for remark in parts[1:]:
            shape.schema |= {"description": remark} if isinstance(remark, str) else remark if isinstance(remark, dict) else {}
        return shape
    if origin in _PLAIN_TYPES:
        return Shape({"type": _PLAIN_TYPES[origin]}, _PLAIN_BUILDS.get(origin, lambda value: value))
    if annotation in (BinaryIO, IO[bytes]):
        return Shape({"type": "file"})
    if origin is Literal:
        return Shape({"enum": list(parts)})
    if origin in (Union, types.UnionType):
        return _shape_of_union(parts, within)
    if origin in _LISTS:
        item = shape_of(parts[0] if parts else Any, within)
        return Shape({"type": "array", "items": item.schema}, lambda value: [item.build(part) for part in value])
    if origin in _MAPS and parts[:1] in ((), (str,)):
        member = shape_of(parts[1] if parts else Any, within)
        return Shape({"type": "object", "additionalProperties": member.schema}, shape_of_keys([], member).build)
    if getattr(origin, "_name", None) in ("Required", "NotRequired"):
        return shape_of(parts[0], within)
    if typing.is_typeddict(annotation) or dataclasses.is_dataclass(annotation):
        return _shape_of_class(annotation, within)
    raise TypeError(f"{annotation} is no type of a value of Bulkhead's")
