"""Leaves pydantic's models, types and `Field` to pydantic, version 1 or 2, so that all their rules hold.

It is never imported here: whoever has one of those has imported it. An annotation becomes the one field of a model,
which gives its schema, its alias and its default, and validates its values.
"""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ._shape import Key, Misfit, Schema, Shape

_FIELD = "value"


def _version_of_package() -> int:
    return int(getattr(sys.modules.get("pydantic"), "VERSION", "0").split(".")[0])


def version_of(thing: object) -> int:
    """Of the pydantic that a class, or a remark in `Annotated`, is meant for; or 0. Version 2 has version 1 in it."""
    if not (version := _version_of_package()):
        return 0
    kind = thing if isinstance(thing, type) else type(thing)
    modules = [base.__module__ for base in kind.__mro__]
    if any(module.startswith("pydantic.v1.") for module in modules):
        return 1
    hooks = ("__get_validators__", "__pydantic_model__") if version == 1 else ("__get_pydantic_core_schema__", "__pydantic_validator__")
    is_own = any(module.partition(".")[0] in ("pydantic", "pydantic_core") for module in modules)
    return version if is_own or any(hasattr(kind, hook) for hook in hooks) else 0


def is_field(thing: object) -> bool:
    return bool(version_of(thing)) and any(kind.__name__ == "FieldInfo" for kind in type(thing).__mro__)


def _package(version: int) -> Any:
    return sys.modules["pydantic" if version == _version_of_package() else "pydantic.v1"]


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, (Mapping, list, tuple, set, frozenset)):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(part)
    else:
        yield value


def _schemas_in(schema: object) -> Iterator[Schema]:
    if isinstance(schema, dict):
        yield schema
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _schemas_in(part)


class _Version2:
    def __init__(self, model: Any) -> None:
        self._model = model
        field = model.model_fields[_FIELD]
        self.alias = field.validation_alias or field.alias or _FIELD
        self.has_default = not field.is_required()
        self.is_excluded = bool(field.exclude)

    def schema(self, references: str, is_output: bool) -> Schema:
        return dict(self._model.model_json_schema(ref_template=references, mode="serialization" if is_output else "validation"))

    def validate(self, members: dict[str, Any]) -> Any:
        """A strict model takes a date or a tuple only from JSON, which has no form for bytes or a lone surrogate."""
        try:
            text = json.dumps(members, ensure_ascii=False).encode()
        except (TypeError, ValueError):
            return self._model.model_validate(members)
        return self._model.model_validate_json(text)


class _Version1:
    def __init__(self, model: Any) -> None:
        self._model = model
        field = model.__fields__[_FIELD]
        self.alias = field.alias
        self.has_default = not field.required
        self.is_excluded = bool(field.field_info.exclude)

    def schema(self, references: str, is_output: bool) -> Schema:
        """This version leaves null out of the schema of an `Optional`, so the runtime would refuse it."""
        module = _package(1).schema
        usual = module.field_type_schema

        def with_null(field: Any, **settings: Any) -> tuple[Any, ...]:
            schema, *rest = usual(field, **settings)
            return {"anyOf": [schema, {"type": "null"}]} if field.allow_none and schema else schema, *rest

        module.field_type_schema = with_null
        try:
            schema: Schema = json.loads(self._model.schema_json(ref_template=references))
        finally:
            module.field_type_schema = usual
        return {"$defs": schema.pop("definitions", {}), **schema}

    def validate(self, members: dict[str, Any]) -> Any:
        return self._model.parse_obj(members)


def _schema_of(holder: _Version1 | _Version2, definitions: dict[str, Schema], is_output: bool) -> Schema:
    """Adds what it refers to to `definitions`, where another model may have taken a name."""
    suffix = ""
    while True:
        whole = holder.schema("#/$defs/{model}" + suffix, is_output)
        for part in list(_schemas_in(whole)):
            if part.get("format") == "binary":
                for keyword in ("format", "minLength", "maxLength"):
                    part.pop(keyword, None)
                part["contentEncoding"] = "base64"
        own = {name + suffix: schema for name, schema in whole.get("$defs", {}).items()}
        if all(definitions.get(name, schema) == schema for name, schema in own.items()):
            break
        suffix += "_"
    definitions.update(own)
    ((name, schema),) = whole["properties"].items()
    return {keyword: value for keyword, value in schema.items() if (keyword, value) != ("title", name.title().replace("_", " "))}


def shape_of(annotation: Any, version: int, definitions: dict[str, Schema], is_output: bool, key: Key | None = None) -> Shape:
    """Gives `key` the alias and the default of its `Field`. Raises TypeError for what pydantic refuses."""
    package = _package(version)
    field = key.default if key and is_field(key.default) else ...
    try:
        # In version 2, `...` would replace a default that is in the annotation.
        model = package.create_model("Value", **{_FIELD: (annotation, package.Field() if field is ... and version > 1 else field)})
        holder: _Version1 | _Version2 = _Version1(model) if version == 1 else _Version2(model)
        if holder.is_excluded or not isinstance(holder.alias, str) or (holder.alias != _FIELD and key is None):
            raise TypeError("here a `Field` can have no `exclude`, and only a parameter's can have an alias, which is one string")
        schema = _schema_of(holder, definitions, is_output)
    except Exception as error:
        raise TypeError(f"{annotation}: {str(error).strip()}") from None

    def validate(members: dict[str, Any]) -> Any:
        try:
            return getattr(holder.validate(members), _FIELD)
        except package.ValidationError as error:
            first = error.errors()[0]
            raise Misfit(f"is not valid: {first['msg']}", (step for step in first["loc"][1:] if step != "__root__")) from None

    if key:
        key.alias = key.name if holder.alias == _FIELD else holder.alias
        if field is not ... or (key.required and holder.has_default):
            key.required, key.default = not holder.has_default, Key.NO_DEFAULT
            key.make_default = (lambda: validate({})) if holder.has_default else None
    return Shape(schema, lambda value: validate({holder.alias: value}))


def _with_bytes(value: object, as_json: Callable[[Any], Any]) -> object:
    if isinstance(value, Mapping):
        return {next(iter(as_json({key: None}))): _with_bytes(part, as_json) for key, part in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_with_bytes(part, as_json) for part in value]
    return value if isinstance(value, bytes) else as_json(value)


def _has_bytes(value: object) -> bool:
    return any(isinstance(leaf, bytes) for leaf in _leaves(value))


def dump(value: Any, version: int) -> object:
    """As pydantic writes it in JSON, but bytes stay bytes. Raises TypeError or ValueError."""
    if version > 1:
        if serializer := getattr(value, "__pydantic_serializer__", None):
            members = serializer.to_python(value, by_alias=True)
            if not _has_bytes(members):
                return serializer.to_python(value, by_alias=True, mode="json")
            return _with_bytes(members, sys.modules["pydantic_core"].to_jsonable_python)
        adapter = _package(version).TypeAdapter(type(value))
        return adapter.dump_python(value, mode="json")
    encoder = getattr(value, "__json_encoder__", sys.modules[_package(1).__name__ + ".json"].pydantic_encoder)
    if isinstance(value, _package(1).BaseModel):
        members = value.dict(by_alias=True)
        value = members.get("__root__", members)
    return _with_bytes(value, lambda leaf: json.loads(json.dumps(leaf, default=encoder)))
