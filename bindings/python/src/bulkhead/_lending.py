"""The lender's side of a file in a call: from a file object or a descriptor to a bh_lent_file."""

import dataclasses
from ctypes import sizeof
from typing import Any, Literal, Protocol

from . import _abi, _descriptors
from ._received_file import ReceivedFile

_ACCESS_BY_NAME = {"r": _abi.BH_LEND_READ, "w": _abi.BH_LEND_WRITE, "rw": _descriptors.BOTH}


class HasFileno(Protocol):
    def fileno(self) -> int: ...


@dataclasses.dataclass(frozen=True)
class Loan:
    """What `lend` gives. Put it into the arguments or the reply of a call."""

    file: HasFileno | int
    access: Literal["r", "w", "rw"]


def lend(file: HasFileno | int, access: Literal["r", "w", "rw"] = "r") -> Loan:
    """Lends a file object or a descriptor for this access alone. It must stay open until the call or the reply is made."""
    if access not in _ACCESS_BY_NAME:
        raise ValueError(f'the access must be "r", "w" or "rw", and not {access!r}')
    if isinstance(file, bool) or not (isinstance(file, int) or is_file(file)):
        raise TypeError(f"lend takes an open file or a descriptor, and not a {type(file).__name__}")
    return Loan(file, access)


def is_file(value: object) -> bool:
    return isinstance(value, Loan) or (hasattr(value, "fileno") and not isinstance(value, type))


def _descriptor_of(file: Any) -> int:
    if getattr(file, "closed", False):
        raise ValueError("is a file that is closed")
    if isinstance(file, int):
        return file
    if isinstance(file, ReceivedFile):
        return file._descriptor
    # The base of the files of gzip, bz2 and lzma, whose descriptor has other bytes than they give.
    if any(kind.__name__ == "BaseStream" for kind in type(file).__mro__):
        raise TypeError(f"is a {type(file).__name__}, whose descriptor has the compressed bytes; lend the file below it")
    try:
        return int(file.fileno())
    except (OSError, AttributeError):
        raise TypeError(f"is a {type(file).__name__}, which has no descriptor to lend; pass its content as bytes") from None


def _access_of(file: Any, descriptor: int) -> int:
    """A file object may allow less than its descriptor."""
    try:
        access = _descriptors.access_of(descriptor)
    except (OSError, ValueError, OverflowError):
        raise ValueError(f"is the descriptor {descriptor}, which is not open") from None
    if hasattr(file, "readable") and hasattr(file, "writable"):
        access &= (_abi.BH_LEND_READ if file.readable() else 0) | (_abi.BH_LEND_WRITE if file.writable() else 0)
    return access


def _position_of(file: Any) -> int:
    """A buffered file has read ahead of where its user stands."""
    if not (hasattr(file, "seekable") and file.seekable()):
        return _abi.BH_LENDERS_POSITION
    try:
        position = int(file.tell())
    except OSError as error:
        raise ValueError(f"is a file whose position is unknown: {error}") from None
    if position >= 2**63:  # a text file puts the state of its decoder above the offset
        raise ValueError("is a text file whose position is no offset in bytes; open it in binary mode")
    return position


def file_to_lend(value: object) -> _abi.bh_lent_file:
    """Flushes the file. The message of a TypeError or a ValueError follows the value's place."""
    file: Any = value.file if isinstance(value, Loan) else value
    descriptor = _descriptor_of(file)
    allowed = _access_of(file, descriptor)
    access = _ACCESS_BY_NAME[value.access] if isinstance(value, Loan) else allowed or _abi.BH_LEND_READ
    if missing := access & ~allowed:
        raise ValueError(f"is a file that is not open for {'reading' if missing & _abi.BH_LEND_READ else 'writing'}")
    position = _position_of(file)  # first, since a flush makes a text file forget how far a loop has read
    if hasattr(file, "flush"):
        file.flush()
    return _abi.bh_lent_file(sizeof(_abi.bh_lent_file), access, _descriptors.native_of(descriptor), position)
