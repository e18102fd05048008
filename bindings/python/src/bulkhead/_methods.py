"""What a function's signature says about the method, or the config, that it stands for."""

import collections.abc
import dataclasses
import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any, TypeVar, overload

from . import _pydantic
from ._annotations import Reader, checker
from ._shape import Key, Shape, mentions_file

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


def details_of(documented: object) -> str:
    """Its whole docstring, if that has more than a summary."""
    text = inspect.cleandoc(documented.__doc__ or "")
    return text.encode("utf-8", "replace")[:65536].decode("utf-8", "ignore") if "\n" in text else ""


def _item_type(annotation: Any) -> Any:
    return (*typing.get_args(annotation), Any)[0]


class Signature:
    """Of a function whose first parameter is `self`. Its keyword parameters are the keys of a map."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.summary = summary_of(function)
        self.details = details_of(function)
        self.call_parameter: str | None = None
        self.items_parameter: str | None = None
        self.takes: Shape | None = None
        self.takes_whole_value = False
        self._names = getattr(inspect.unwrap(function), "__globals__", {})
        try:
            hints = typing.get_type_hints(function, include_extras=True)
            self.arguments = self._read_parameters(list(inspect.signature(function).parameters.values())[1:], hints)
            self.takes_files = getattr(function, _FILES_MARK, False) or mentions_file(self.arguments.schema)
            layers = function, inspect.unwrap(function)
            is_generator = any(inspect.isasyncgenfunction(layer) or inspect.isgeneratorfunction(layer) for layer in layers)
            self.yields = self._shape_of(_item_type(hints.get("return")), is_output=True) if is_generator else None
            self.reply = self._shape_of(None if is_generator else hints.get("return", Any), is_output=True)
        except (TypeError, NameError) as error:
            raise TypeError(f"{function.__qualname__}: {error}") from None

    def _shape_of(self, annotation: Any, is_output: bool = False) -> Shape:
        reader = Reader(self._names, is_output)
        return reader.whole(reader.shape_of(annotation))

    def _read_parameters(self, parameters: list[inspect.Parameter], hints: dict[str, Any]) -> Shape:
        keys, whole, others, reader = [], [], None, Reader(self._names)
        for parameter in parameters:
            name, annotation = parameter.name, hints.get(parameter.name, Any)
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                whole.append(parameter)
            elif annotation is Call:
                self.call_parameter = name
            elif typing.get_origin(annotation) in _ITEMS_TAKEN:
                self.items_parameter, self.takes = name, self._shape_of(_item_type(annotation))
            elif parameter.kind is parameter.VAR_KEYWORD:
                others = reader.shape_of(annotation)
            else:
                keys.append(Key(name, annotation, parameter.default is parameter.empty, parameter.default))
        if not whole:
            return reader.whole(reader.shape_of_keys(keys, others, are_parameters=True))
        if len(whole) > 1 or whole[0].kind is whole[0].VAR_POSITIONAL or keys or others:
            raise TypeError("it may have named parameters, or one before a `/` that takes the arguments whole")
        if _pydantic.is_field(whole[0].default):
            raise TypeError(f"`{whole[0].name}` takes the arguments whole, so its `Field` belongs in `Annotated`")
        self.takes_whole_value = True
        return self._shape_of(hints.get(whole[0].name, Any))

    @functools.cached_property
    def _takes_null(self) -> bool:
        return self.takes_whole_value and checker(self.arguments.schema)(None)

    def bind(self, value: object, name: str) -> tuple[list[Any], dict[str, Any]]:
        """Makes the function's arguments of a value that the runtime has checked."""
        if value is None and not self._takes_null:
            value = {}
        built = self.arguments.instance(value, name)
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
