"""Python's values to and from bh_value."""

import dataclasses
import enum
import struct
from collections.abc import Mapping, Sequence, Set
from ctypes import addressof, byref, c_char_p, c_void_p, cast, string_at
from typing import Any

from . import _abi, _pydantic
from ._errors import BulkheadError, Status, checked
from ._lending import file_to_lend, is_file
from ._printable import printable_name
from ._received_file import ReceivedFile
from ._scalars import scalar_of

_WITH_INTEGER = struct.Struct("=IIq")
_WITH_DOUBLE = struct.Struct("=IId")
_LONGEST_PLACE = 200


class _Unfit(Exception):
    """Gathers the place of a value on its way out."""

    def __init__(self, kind: type[Exception], problem: str) -> None:
        self.kind = kind
        self.problem = problem
        self.steps: list[str] = []


def simplified(value: Any) -> object:
    """What stands for an object of a further type, one level deep. Gives `value` itself if nothing does."""
    if isinstance(value, enum.Enum):
        return value.value
    if scalar := scalar_of(type(value)):
        return scalar.write(value)
    if isinstance(value, type):
        return value
    if version := _pydantic.version_of(value):
        return _pydantic.dump(value, version)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Set):
        try:
            return sorted(value)  # so that equal sets are equal values
        except TypeError:
            return list(value)
    return list(value) if isinstance(value, Sequence) else value


class Encoded:
    """A bh_value and the memory that it points to. Pass it where a C function takes its address.

    A value that does not convert raises TypeError or ValueError, with its place below `name`.
    """

    def __init__(self, value: object, name: str, may_lend: bool = False) -> None:
        self._blocks: list[bytes] = []
        self._may_lend = may_lend
        self._files: list[tuple[object, _abi.bh_lent_file]] = []  # an object that nothing else holds would close its file
        self._size = 0
        try:
            self._as_parameter_ = self._pack(value, 0)
        except _Unfit as unfit:
            place = "".join(reversed(unfit.steps))[:_LONGEST_PLACE]
            raise unfit.kind(f"{name}{place} {unfit.problem}") from None

    def _point_at(self, kind: int, size: int, block: bytes) -> bytes:
        self._size += len(block)
        if self._size > _abi.BH_VALUE_MAX_SIZE:
            raise _Unfit(ValueError, "makes the value larger than 64 MiB")
        self._blocks.append(block)
        return _WITH_INTEGER.pack(kind, size, cast(c_char_p(block), c_void_p).value)

    def _pack(self, value: object, depth: int) -> bytes:
        if isinstance(value, str):
            data = value.encode("utf-8", "surrogatepass")
            return self._point_at(_abi.BH_STRING, len(data), data)
        if value is None:
            return bytes(_WITH_INTEGER.size)
        if isinstance(value, int):
            if not -(2**63) <= value < 2**63:
                raise _Unfit(ValueError, "is an integer that does not fit 64 bits")
            return _WITH_INTEGER.pack(_abi.BH_BOOL if isinstance(value, bool) else _abi.BH_INTEGER, 0, value)
        if isinstance(value, float):
            return _WITH_DOUBLE.pack(_abi.BH_DOUBLE, 0, value)
        if isinstance(value, (bytes, bytearray, memoryview)):
            data = bytes(value)
            return self._point_at(_abi.BH_BYTES, len(data), data)
        if not isinstance(value, (dict, list, tuple)) and is_file(value):
            return self._pack_file(value)
        if depth == _abi.BH_VALUE_MAX_DEPTH:
            raise _Unfit(ValueError, "is nested more than 256 deep, or holds itself")
        if isinstance(value, (list, tuple)):
            return self._pack_list(value, depth + 1)
        if isinstance(value, Mapping):
            return self._pack_map(value, depth + 1)
        try:
            simpler = simplified(value)
        except (TypeError, ValueError) as error:
            raise _Unfit(TypeError, f"is a {type(value).__name__} that cannot be written: {error}") from None
        if simpler is value:
            raise _Unfit(TypeError, f"is a {type(value).__name__}, which is no value of Bulkhead's")
        return self._pack_map(simpler, depth + 1) if isinstance(simpler, dict) else self._pack(simpler, depth)

    def _pack_file(self, file: object) -> bytes:
        if not self._may_lend:
            raise _Unfit(TypeError, "is a file, which can only be in the arguments or the reply of a call")
        try:
            lent = file_to_lend(file)
        except (TypeError, ValueError) as error:
            raise _Unfit(TypeError if isinstance(error, TypeError) else ValueError, str(error)) from None
        self._files.append((file, lent))
        return _WITH_INTEGER.pack(_abi.BH_LENT_FILE, 0, addressof(lent))

    def _pack_list(self, items: list[object] | tuple[object, ...], depth: int) -> bytes:
        packed: list[bytes] = []
        try:
            for item in items:
                packed.append(self._pack(item, depth))
        except _Unfit as unfit:
            unfit.steps.append(f"[{len(packed)}]")
            raise
        return self._point_at(_abi.BH_LIST, len(packed), b"".join(packed))

    def _pack_map(self, members: Mapping[object, object], depth: int) -> bytes:
        packed = []
        for given, value in members.items():
            key = given if isinstance(given, str) else simplified(given)
            if not isinstance(key, str):
                raise _Unfit(TypeError, f"has a key that is no string, but a {type(given).__name__}")
            try:
                packed += [self._pack(key, depth), self._pack(value, depth)]
            except _Unfit as unfit:
                unfit.steps.append(f".{key}")
                raise
        return self._point_at(_abi.BH_MAP, len(packed) // 2, b"".join(packed))


class Decoded:
    """A bh_value as Python's, with its size as value.h counts it, and the files in it.

    A string or a key that is not text raises BulkheadError, with its place below `name`. Any `str` for it
    would also stand for other bytes.
    """

    def __init__(self, address: int | None, name: str) -> None:
        self.size = 0
        self.files: list[ReceivedFile] = []
        try:
            self.value: Any = self._unpack(address, 1)[0] if address else None
        except _Unfit as unfit:
            self.close_files()
            place = "".join(reversed(unfit.steps[:-1]))[:_LONGEST_PLACE]
            raise BulkheadError(Status.CORRUPT, f"{name}{place} {unfit.problem}", "pass such data as bytes") from None

    def close_files(self) -> None:
        """Closes those that have not been kept."""
        while self.files:
            self.files.pop().close_with_call()

    def _unpack(self, address: int, count: int, are_members: bool = False) -> list[Any]:
        values: list[Any] = []
        self.size += count * _WITH_INTEGER.size
        try:
            for kind, size, word in _WITH_INTEGER.iter_unpack(string_at(address, count * _WITH_INTEGER.size)):
                if kind == _abi.BH_STRING:
                    self.size += size
                    values.append(string_at(word, size).decode("utf-8", "surrogatepass"))
                elif kind == _abi.BH_INTEGER:
                    values.append(word)
                elif kind == _abi.BH_MAP:
                    parts, members = self._unpack(word, 2 * size, True), dict[str, Any]()
                    for key, value in zip(parts[::2], parts[1::2]):
                        members.setdefault(key, value)
                    values.append(members)
                elif kind == _abi.BH_LIST:
                    values.append(self._unpack(word, size))
                elif kind == _abi.BH_BYTES:
                    self.size += size
                    values.append(string_at(word, size))
                elif kind == _abi.BH_DOUBLE:
                    values.append(struct.unpack("=d", struct.pack("=q", word))[0])
                elif kind == _abi.BH_LENT_FILE:
                    self.files.append(ReceivedFile(word))
                    values.append(self.files[-1])
                else:
                    values.append(word != 0 if kind == _abi.BH_BOOL else None)
        except (UnicodeDecodeError, _Unfit) as failure:
            if are_members and len(values) % 2 == 0:
                raise _Unfit(ValueError, "has a key that is not UTF-8") from None
            unfit = failure if isinstance(failure, _Unfit) else _Unfit(ValueError, "is a string that is not UTF-8")
            unfit.steps.append("." + printable_name(values[-1][:80].encode("utf-8", "surrogatepass")) if are_members else f"[{len(values)}]")
            raise unfit from None
        return values


def decode(address: int | None, name: str = "the value") -> Any:
    return Decoded(address, name).value


def take(function: Any, *arguments: Any) -> Any:
    """Calls a C function that allocates a value. `arguments` are all but its last two."""
    made = c_void_p()
    checked(function, *arguments, byref(made))
    try:
        return decode(made.value)
    finally:
        _abi.library().bh_value_free(made)
