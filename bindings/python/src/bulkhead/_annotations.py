"""From annotations to shapes. What cannot be honoured raises TypeError, so that nothing is ignored.

The forms of `typing_extensions` are known by their names, since it need not be installed.
"""

import collections
import collections.abc as abc
import dataclasses
import enum
import sys
import types
import typing
from collections.abc import Callable, Iterable
from typing import IO, Annotated, Any, BinaryIO, ForwardRef, TypeVar, Union

from . import _abi, _pydantic, _remarks
from ._errors import BulkheadError, checked
from ._scalars import Scalar, scalar_of
from ._shape import Key, Misfit, Schema, Shape
from ._values import Encoded, simplified

_LISTS: dict[Any, Any] = {list: list, abc.Sequence: list, abc.MutableSequence: list, abc.Collection: list, collections.deque: collections.deque}
_SETS: dict[Any, Any] = {set: set, abc.MutableSet: set, abc.Set: set, frozenset: frozenset}
_MAPS: dict[Any, Any] = {dict: dict, abc.Mapping: dict, abc.MutableMapping: dict, collections.OrderedDict: collections.OrderedDict}
_NONE = type(None)
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly", "Final")


def _as_text(value: str | bytes) -> str:
    try:
        return value if isinstance(value, str) else value.decode()
    except UnicodeDecodeError:
        raise Misfit("must be a string, and is bytes that are not UTF-8") from None


def _as_bytes(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else value.encode("utf-8", "surrogatepass")


# To a schema, 1.0 is an integer, and bytes are a string.
_PLAIN: dict[Any, Shape] = {
    _NONE: Shape({"type": "null"}),
    bool: Shape({"type": "boolean"}),
    int: Shape({"type": "integer"}, int),
    float: Shape({"type": "number"}, float),
    str: Shape({"type": "string"}, _as_text),
    bytes: Shape({"type": "string", "contentEncoding": "base64"}, _as_bytes),
}


def checker(schema: Schema) -> Callable[[object], bool]:
    encoded = Encoded(schema, "a schema")

    def fits(value: object) -> bool:
        try:
            checked(_abi.library().bh_schema_check, encoded, Encoded(value, "", may_lend=True), b"")
        except BulkheadError:
            return False
        return True

    return fits


def _form_name(form: object) -> str:
    """Such as `Literal`, for that of `typing` or of `typing_extensions`."""
    is_form = getattr(form, "__module__", None) in ("typing", "typing_extensions")
    return str(getattr(form, "_name", None) or getattr(form, "__name__", "")) if is_form else ""


def _is_required(hint: Any, otherwise: bool) -> bool:
    """A TypedDict does not see these two marks in an annotation that is a string."""
    name = _form_name(typing.get_origin(hint))
    if name in ("Annotated", "ReadOnly"):
        return _is_required(typing.get_args(hint)[0], otherwise)
    return {"Required": True, "NotRequired": False}.get(name, otherwise)


def _default_keyword(default: object) -> Schema:
    value = simplified(default) if isinstance(default, enum.Enum) or scalar_of(type(default)) else default
    is_plain = value is None or isinstance(value, (int, str)) or (isinstance(value, float) and abs(value) < float("inf"))
    return {"default": value} if is_plain else {}


def _as_json(choice: object) -> object:
    value = _as_json(choice.value) if isinstance(choice, enum.Enum) else simplified(choice) if scalar_of(type(choice)) else choice
    if isinstance(value, (list, tuple)):
        return [_as_json(part) for part in value]
    if value is None or isinstance(value, (int, float, str)):
        return value
    raise TypeError(f"the choice {choice!r} has no form in JSON")


def _shape_of_choices(choices: Iterable[object]) -> Shape:
    pairs = [(_as_json(choice), choice) for choice in choices]

    def build(given: object) -> object:
        value = _as_text(given) if isinstance(given, bytes) else given
        for plain, choice in pairs:
            if plain == value and isinstance(plain, bool) == isinstance(value, bool):
                return choice
        raise Misfit("is none of its choices")

    return Shape({"enum": [plain for plain, _ in pairs]}, build)


def _shape_of_converted(schema: Schema, convert: Callable[[Any], object], wanted: str) -> Shape:
    def build(value: object) -> object:
        try:
            return convert(_as_text(value) if isinstance(value, bytes) else value)
        except (ValueError, ArithmeticError):
            raise Misfit(f"must be {wanted}") from None

    return Shape(schema, build)


def _flags_of(kind: Any, bits: int) -> object:
    flags = kind(bits)
    if flags.value != bits:  # some versions of Python drop the bits that have no name
        raise ValueError(bits)
    return flags


def _shape_of_scalar(kind: type, scalar: Scalar) -> Shape:
    return _shape_of_converted(scalar.schema, lambda value: scalar.read(kind, value), scalar.wanted)


def _substituted(hint: Any, arguments: dict[Any, Any]) -> Any:
    """Puts the arguments of a generic class or alias in place of its type variables."""
    if isinstance(hint, TypeVar):
        return arguments.get(hint, hint)
    variables = getattr(hint, "__parameters__", ()) if typing.get_origin(hint) else ()
    return hint[tuple(arguments.get(each, each) for each in variables)] if variables and arguments else hint


class Reader:
    """Reads the annotations of one schema, whose `$defs` have its models and the types that hold themselves.

    `names` are those that an annotation in a string may use. The schema of an output has what a model writes.
    """

    def __init__(self, names: dict[str, Any], is_output: bool = False) -> None:
        self._names = names
        self._is_output = is_output
        self._definitions: dict[str, Schema] = {}
        self._open: list[tuple[object, Shape]] = []  # the types that are being read, each with a reference to it

    def whole(self, shape: Shape) -> Shape:
        return Shape(shape.schema | {"$defs": self._definitions}, shape.build) if self._definitions else shape

    def shape_of(self, annotation: Any, key: Key | None = None) -> Shape:
        annotation = _NONE if annotation is None else annotation
        origin, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
        form = _form_name(origin)
        if origin is Annotated:
            return self._shape_of_annotated(parts[0], list(_remarks.flattened(parts[1:])), key)
        if form in _QUALIFIERS and parts:
            return self.shape_of(parts[0], key)
        if key and _pydantic.is_field(key.default):
            return self._shape_of_annotated(annotation, [], key)
        if form == "Any" or annotation is object:
            return Shape({})
        if form == "LiteralString":
            return _PLAIN[str]
        if form == "Literal":
            return _shape_of_choices(parts)
        if annotation in (BinaryIO, IO[bytes]):
            return Shape({"type": "file"})
        if origin in (Union, types.UnionType):
            return self._shape_of_union(annotation, parts)
        if isinstance(origin, type) and getattr(annotation, "__unpacked__", False) is not True:
            return self._shape_of_class(annotation, origin, parts)
        if isinstance(annotation, (str, ForwardRef)):
            text = annotation if isinstance(annotation, str) else annotation.__forward_arg__
            return self._shape_of_named((id(self._names), text), text, lambda: self.shape_of(eval(text, self._names)))
        if type(origin).__name__ == "TypeAliasType":
            value = _substituted(origin.__value__, dict(zip(origin.__type_params__, parts)))
            return self._shape_of_named(annotation, origin.__name__, lambda: self.shape_of(value, key), origin.__module__)
        if hasattr(annotation, "__supertype__"):
            return self.shape_of(annotation.__supertype__, key)
        if isinstance(annotation, TypeVar):
            return self.shape_of(Union[annotation.__constraints__] if annotation.__constraints__ else annotation.__bound__ or Any)
        raise TypeError(f"{annotation} is no type of a value of Bulkhead's")

    def shape_of_keys(self, keys: list[Key], others: Shape | None = None, are_parameters: bool = False) -> Shape:
        """A map with these keys, and with no others unless `others` is their shape."""
        shapes: dict[str, tuple[str, Shape]] = {}
        schema: Schema = {"type": "object", "properties": {}}
        for key in keys:
            shape = self.shape_of(key.annotation, key)
            if key.alias != key.name and not are_parameters:
                raise TypeError(f"`{key.name}` has an alias, which only a parameter or a field of a pydantic model can have")
            if key.alias in shapes:
                raise TypeError(f"two parameters have the key `{key.alias}`")
            shapes[key.alias] = key.name, shape
            schema["properties"][key.alias] = shape.schema | _default_keyword(key.default)
            if key.required:
                schema.setdefault("required", []).append(key.alias)
        schema["additionalProperties"] = others.schema if others else False
        rest = others or Shape({})
        defaults = {key.name: key.make_default for key in keys if key.make_default}
        renamed = {key.name for key in keys} - shapes.keys()

        def build(value: dict[str, Any]) -> dict[str, Any]:
            built = {}
            for alias, part in value.items():
                if alias in renamed:  # it would get past the checks of the parameter that has this name
                    raise Misfit("is no valid key", [alias])
                name, shape = shapes.get(alias) or (alias, rest)
                built[name] = shape.build_part(alias, part)
            return built | {name: make() for name, make in defaults.items() if name not in built} if defaults else built

        return Shape(schema, build)

    def _shape_of_annotated(self, annotation: Any, remarks: list[Any], key: Key | None) -> Shape:
        while _form_name(typing.get_origin(annotation)) in _QUALIFIERS:
            annotation = typing.get_args(annotation)[0]
        field = key.default if key and _pydantic.is_field(key.default) else None
        version = max(map(_pydantic.version_of, [field, *remarks]))
        if version:
            # Version 2 checks the constraints of `annotated_types` too, in their order among its validators.
            theirs = [each for each in remarks if _pydantic.version_of(each) or (version > 1 and _remarks.constraint_name(each))]
            theirs = [each for each in theirs if _remarks.keywords_of(each) is None]
            remarks = [each for each in remarks if not any(each is other for other in theirs)]
            annotated = Annotated[(annotation, *theirs)] if theirs else annotation
            shape = _pydantic.shape_of(annotated, version, self._definitions, self._is_output, key)
        else:
            shape = self.shape_of(annotation, key)
        for remark in remarks:
            shape = _remarks.with_remark(shape, remark)
        return shape

    def _shape_of_named(self, identity: object, name: str, read: Callable[[], Shape], module: str = "") -> Shape:
        """One that turns out to hold itself goes into `$defs`."""
        for other, reference in self._open:
            if other == identity:
                if not reference.schema:
                    name = "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in name)
                    while name in self._definitions:
                        name += "_"
                    self._definitions[name], reference.schema = {}, {"$ref": f"#/$defs/{name}"}
                return Shape(reference.schema, lambda value: reference.build(value))
        reference, outer_names = Shape({}), self._names
        self._open.append((identity, reference))
        self._names = vars(sys.modules[module]) if module in sys.modules else outer_names
        shape = read()
        self._names = outer_names
        self._open.pop()
        if not reference.schema:
            return shape
        self._definitions[reference.schema["$ref"].rpartition("/")[2]], reference.build = shape.schema, shape.build
        return reference

    def _shape_of_union(self, annotation: Any, options: tuple[Any, ...]) -> Shape:
        versions = [_pydantic.version_of(option) if isinstance(option, type) else 0 for option in options if option is not _NONE]
        if min(versions) > 1:  # it picks the model that fits best, and not the first that fits
            return _pydantic.shape_of(annotation, versions[0], self._definitions, self._is_output)
        shapes = [self.shape_of(option) for option in options]
        checkers: list[Callable[[object], bool]] = []

        def build(value: object) -> Any:
            if type(value) in options:
                return value
            if not checkers:  # only now are the definitions whole
                checkers.extend([checker(self.whole(shape).schema) for shape in shapes])
            misfits = []
            for shape, fits in zip(shapes, checkers):
                try:
                    if fits(value):
                        return shape.build(value)
                except Misfit as misfit:
                    misfits.append(misfit)
            raise misfits[0] if misfits else Misfit("is of none of its types")

        return Shape({"anyOf": [shape.schema for shape in shapes]}, build)

    def _shape_of_class(self, annotation: Any, kind: Any, parts: tuple[Any, ...]) -> Shape:
        if kind in _PLAIN:
            return _PLAIN[kind]
        if kind in _LISTS or (kind is abc.Iterable and not self._is_output):
            return self._shape_of_list(parts, _LISTS.get(kind, list), {})
        if kind in _SETS:
            return self._shape_of_list(parts, _SETS[kind], {"uniqueItems": True})
        if kind in _MAPS:
            return self._shape_of_map(annotation, parts or (str, Any), _MAPS[kind])
        if kind is tuple:
            if annotation in (tuple, typing.Tuple) or parts[1:] == (...,):
                return self._shape_of_list(parts, tuple, {})
            return self._shape_of_tuple([part for part in parts if part != ()], 0, tuple)
        if issubclass(kind, enum.Flag):
            return _shape_of_converted({"type": "integer"}, lambda value: _flags_of(kind, int(value)), f"made of the flags of {kind.__name__}")
        if issubclass(kind, enum.Enum):
            return _shape_of_choices(kind)
        if version := _pydantic.version_of(kind):
            return _pydantic.shape_of(annotation, version, self._definitions, self._is_output)
        if scalar := scalar_of(kind):
            return _shape_of_scalar(kind, scalar)
        if dataclasses.is_dataclass(kind) or hasattr(kind, "__required_keys__") or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            return self._shape_of_named(annotation, kind.__name__, lambda: self._shape_of_record(kind, parts), kind.__module__)
        raise TypeError(f"{annotation} is no type of a value of Bulkhead's")

    def _shape_of_list(self, parts: tuple[Any, ...], kind: Any, keywords: Schema) -> Shape:
        item = self.shape_of(parts[0] if parts else Any)

        def build(value: list[Any]) -> Any:
            items = [item.build_part(index, part) for index, part in enumerate(value)]
            try:
                return items if kind is list else kind(items)
            except TypeError:
                raise Misfit("has an item that cannot be in a set") from None

        return Shape({"type": "array", "items": item.schema, **keywords}, build)

    def _shape_of_tuple(self, parts: list[Any], defaults: int, make: Callable[[list[Any]], object]) -> Shape:
        shapes = [self.shape_of(part) for part in parts]
        schema: Schema = {"type": "array", "minItems": len(shapes) - defaults, "maxItems": len(shapes)}
        schema |= {"prefixItems": [shape.schema for shape in shapes]} if shapes else {}
        return Shape(schema, lambda value: make([shapes[index].build_part(index, part) for index, part in enumerate(value)]))

    def _shape_of_map(self, annotation: Any, parts: tuple[Any, ...], kind: Any) -> Shape:
        key, member = map(self.shape_of, parts)
        if key.schema.get("type", "string") != "string" or not all(isinstance(choice, str) for choice in key.schema.get("enum", ())):
            raise TypeError(f"{annotation} has keys that are no strings")
        schema: Schema = {"type": "object", "additionalProperties": member.schema}
        schema |= {} if key.schema in ({}, {"type": "string"}) else {"propertyNames": key.schema}
        return Shape(schema, lambda value: kind({key.build_part(name, name): member.build_part(name, part) for name, part in value.items()}))

    def _shape_of_record(self, kind: Any, parts: tuple[Any, ...]) -> Shape:
        """Of a dataclass, a NamedTuple or a TypedDict."""
        arguments = dict(zip(getattr(kind, "__parameters__", ()), parts))
        hints = {name: _substituted(hint, arguments) for name, hint in typing.get_type_hints(kind, include_extras=True).items()}
        if issubclass(kind, tuple):
            named: Any = kind
            return self._shape_of_tuple([hints.get(name, Any) for name in named._fields], len(named._field_defaults), lambda items: named(*items))
        if not dataclasses.is_dataclass(kind):
            return self.shape_of_keys([Key(name, hint, _is_required(hint, name in kind.__required_keys__)) for name, hint in hints.items()])
        only_passed = {name: hint.type for name, hint in hints.items() if isinstance(hint, dataclasses.InitVar) and not self._is_output}
        keys = []
        for field in (*dataclasses.fields(kind), *(kind.__dataclass_fields__[name] for name in only_passed)):
            required = field.init and field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
            keys.append(Key(field.name, only_passed.get(field.name, hints[field.name]), required, field.default))
        fields = self.shape_of_keys(keys)
        derived = {field.name for field in dataclasses.fields(kind) if not field.init}
        return Shape(fields.schema, lambda value: kind(**{name: part for name, part in fields.build(value).items() if name not in derived}))
