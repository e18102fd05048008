"""What follows the type in `Annotated`: descriptions, keywords of JSON Schema, and the constraints of `annotated_types`."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._shape import Misfit, Schema, Shape

_BOUNDS: dict[str, tuple[str, str, str, Callable[[Any, Any], Any]]] = {
    "Gt": ("gt", "exclusiveMinimum", "more than", operator.gt),
    "Ge": ("ge", "minimum", "at least", operator.ge),
    "Lt": ("lt", "exclusiveMaximum", "less than", operator.lt),
    "Le": ("le", "maximum", "at most", operator.le),
    "MultipleOf": ("multiple_of", "multipleOf", "a multiple of", lambda value, factor: not value % factor),
}
_LENGTHS = {"MinLen": ("min", "at least", operator.ge), "MaxLen": ("max", "at most", operator.le)}
_LENGTH_KEYWORDS = {"string": "Length", "array": "Items", "object": "Properties"}
_ORDERED_FORMATS = ("date-time", "date", "time", "duration", "decimal")


def constraint_name(remark: object) -> str | None:
    """Its class in `annotated_types`, which need not be installed."""
    return next((kind.__name__ for kind in type(remark).__mro__ if kind.__module__ == "annotated_types"), None)


def flattened(remarks: Iterable[Any]) -> Iterator[Any]:
    """`Interval` and `Len` are groups of constraints. pydantic reads its own groups."""
    for remark in remarks:
        if constraint_name(remark) and isinstance(remark, Iterable) and not type(remark).__module__.startswith("pydantic"):
            yield from flattened(remark)
        else:
            yield remark


def keywords_of(remark: Any) -> Schema | None:
    """None unless the remark only adds to the schema."""
    if isinstance(remark, str):
        return {"description": remark}
    if type(remark).__name__ in ("Doc", "DocInfo"):
        return {"description": remark.documentation}
    if constraint_name(remark) == "Unit":
        return {"unit": remark.unit}
    return remark if isinstance(remark, dict) else None


def _options(schema: Schema) -> list[Schema]:
    if "anyOf" in schema:
        return [option for each in schema["anyOf"] for option in _options(each)]
    return [] if schema.get("type") == "null" else [schema]


def _with_test(shape: Shape, test: Callable[[Any], object], problem: str) -> Shape:
    def build(value: object) -> Any:
        built = shape.build(value)
        try:
            passes = built is None or test(built)
        except TypeError as error:  # as between a time with a zone and one without
            raise Misfit(f"{problem}: {error}") from None
        if not passes:
            raise Misfit(problem)
        return built

    return Shape(shape.schema, build)


def _with_bound(shape: Shape, remark: Any, name: str) -> Shape | None:
    attribute, keyword, words, holds = _BOUNDS[name]
    bound, options = getattr(remark, attribute), _options(shape.schema)
    are_numbers = [option.get("type") in ("integer", "number") for option in options]
    if all(are_numbers) and isinstance(bound, (int, float)):
        return Shape(shape.schema | {keyword: bound}, shape.build)
    if all(is_number or option.get("format") in _ORDERED_FORMATS for is_number, option in zip(are_numbers, options)):
        return _with_test(shape, lambda value: holds(value, bound), f"must be {words} {bound}")
    return None


def _with_length(shape: Shape, remark: Any, name: str) -> Shape | None:
    end, words, holds = _LENGTHS[name]
    bound, options = getattr(remark, f"{end}_length"), _options(shape.schema)
    if any("format" in option or option.get("type") not in _LENGTH_KEYWORDS for option in options):
        return None
    # The length of bytes is not that of their base64.
    keywords = {end + _LENGTH_KEYWORDS[option["type"]]: bound for option in options if "contentEncoding" not in option}
    counted = Shape(shape.schema | keywords, shape.build)
    return _with_test(counted, lambda value: holds(len(value), bound), f"must have a length of {words} {bound}")


def _with_zone(shape: Shape, zone: Any) -> Shape | None:
    if any(option.get("format") not in ("date-time", "time") for option in _options(shape.schema)):
        return None
    if zone is None:
        return _with_test(shape, lambda value: value.tzinfo is None, "must have no time zone")
    return _with_test(shape, lambda value: value.tzinfo is not None, "must have a time zone") if zone is ... else None


def with_remark(shape: Shape, remark: Any) -> Shape:
    """Raises TypeError for a remark that would have no effect."""
    if (keywords := keywords_of(remark)) is not None:
        return Shape(shape.schema | keywords, shape.build)
    name = constraint_name(remark)
    if name in _BOUNDS:
        constrained = _with_bound(shape, remark, name)
    elif name in _LENGTHS:
        constrained = _with_length(shape, remark, name)
    elif name == "Timezone":
        constrained = _with_zone(shape, remark.tz)
    elif name == "Predicate":
        constrained = _with_test(shape, remark.func, f"must pass {getattr(remark.func, '__qualname__', 'its predicate')}")
    else:
        raise TypeError(f"{remark!r} in `Annotated` is no description, dict of keywords, `Field` or constraint that Bulkhead knows")
    if constrained is None:
        raise TypeError(f"{remark!r} cannot be checked on the type that it annotates")
    return constrained
