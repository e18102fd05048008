"""What a function's signature says about the method, or the config, that it stands for."""

import collections.abc
import dataclasses
import inspect
import typing
from collections.abc import Callable
from typing import Any, TypeVar, overload

from ._annotations import Key, Shape, mentions_file, shape_of, shape_of_keys

_Function = TypeVar("_Function", bound=Callable[..., Any])

_MARK = "_is_bulkhead_method"
_FILES_MARK = "_takes_bulkhead_files"
_ITEMS_TAKEN = (collections.abc.AsyncIterator, collections.abc.AsyncIterable)


@overload
def method(function: _Function) -> _Function: ...


@overload
def method(*, takes_files: bool) -> Callable[[_Function], _Function]: ...


def method(function: Callable[..., Any] | None = None, *, takes_files: bool = False) -> Callable[..., Any]:
    """Makes a function of a class a method of its service.

    With `takes_files` callers may lend files to the service, also if no parameter is a `BinaryIO`.
    """

    def mark(marked: _Function) -> _Function:
        setattr(marked, _MARK, True)
        setattr(marked, _FILES_MARK, takes_files)
        return marked

    if function is None:
        return mark
    return mark(function)


@dataclasses.dataclass(frozen=True)
class Call:
    """A method gets this in a parameter that has it as its annotation."""

    caller: str
    service: str
    timeout: float | None  # how many more seconds the caller waits


def summary_of(documented: object) -> str:
    """The first line of its own docstring, within the limit of a summary."""
    lines = (documented.__doc__ or "").strip().splitlines()
    return lines[0].encode("utf-8", "replace")[:512].decode("utf-8", "ignore") if lines else ""


def _item_shape(annotation: Any) -> Shape:
    return shape_of((*typing.get_args(annotation), Any)[0])


class Signature:
    """Of a function whose first parameter is `self`. Its keyword parameters are the keys of a map."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.summary = summary_of(function)
        self.call_parameter: str | None = None
        self.items_parameter: str | None = None
        self.takes: Shape | None = None
        self.takes_whole_value = False
        try:
            hints = typing.get_type_hints(function, include_extras=True)
            self.arguments = self._read_parameters(list(inspect.signature(function).parameters.values())[1:], hints)
            self.takes_files = getattr(function, _FILES_MARK, False) or mentions_file(self.arguments.schema)
            layers = function, inspect.unwrap(function)
            is_generator = any(inspect.isasyncgenfunction(layer) or inspect.isgeneratorfunction(layer) for layer in layers)
            self.yields = _item_shape(hints.get("return")) if is_generator else None
            self.reply = shape_of(None if is_generator else hints.get("return", Any))
        except TypeError as error:
            raise TypeError(f"{function.__qualname__}: {error}") from None

    def _read_parameters(self, parameters: list[inspect.Parameter], hints: dict[str, Any]) -> Shape:
        keys, whole, others = [], [], None
        for parameter in parameters:
            name, annotation = parameter.name, hints.get(parameter.name, Any)
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                whole.append(parameter)
            elif annotation is Call:
                self.call_parameter = name
            elif typing.get_origin(annotation) in _ITEMS_TAKEN:
                self.items_parameter, self.takes = name, _item_shape(annotation)
            elif parameter.kind is parameter.VAR_KEYWORD:
                others = shape_of(annotation)
            else:
                keys.append(Key(name, annotation, parameter.default is parameter.empty, parameter.default))
        if not whole:
            return shape_of_keys(keys, others)
        if len(whole) > 1 or whole[0].kind is whole[0].VAR_POSITIONAL or keys or others:
            raise TypeError("it may have named parameters, or one before a `/` that takes the arguments whole")
        self.takes_whole_value = True
        return shape_of(hints.get(whole[0].name, Any))

    def bind(self, value: object) -> tuple[list[Any], dict[str, Any]]:
        """Makes the function's arguments of a value that the runtime has checked."""
        if value is None and not (self.takes_whole_value and self.arguments.fits(None)):
            value = {}
        built = self.arguments.build(value)
        return ([built], {}) if self.takes_whole_value else ([], built)


def _is_marked(member: object) -> bool:
    """The mark may be above or below `staticmethod` and `classmethod`."""
    return any(getattr(layer, _MARK, None) is True for layer in (member, getattr(member, "__func__", None)))


def methods_of(kind: type) -> dict[str, Signature]:
    members = {name: member for base in reversed(kind.__mro__) for name, member in vars(base).items()}
    marked = {name: member for name, member in members.items() if _is_marked(member)}
    for name, member in marked.items():
        if not inspect.isfunction(member):
            raise TypeError(f"{kind.__qualname__}.{name}: @bulkhead.method needs a function that takes `self`, and this is a {type(member).__name__}")
    return {name: Signature(member) for name, member in marked.items()}
