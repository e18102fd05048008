"""Failures, in both directions."""

import enum
import os
import traceback
from ctypes import byref
from typing import Any

from . import _abi
from ._printable import printable

_LONGEST_REASON = 1015
_LONGEST_FIX = 511


class Status(enum.IntEnum):
    """The BH_ERROR_ codes of status.h."""

    FAILED = 1
    ARGUMENT = 2
    STALE = 3
    WRONG_THREAD = 4
    STATE = 5
    STOPPED = 6
    CANCELLED = 7
    TIMEOUT = 8
    OVERFLOW = 9
    TOO_LARGE = 10
    MEMORY = 11
    QUOTA = 12
    DESCRIPTORS = 13
    UNAVAILABLE = 14
    UNSUPPORTED = 15
    NOT_FOUND = 16
    EXISTS = 17
    DENIED = 18
    BUSY = 19
    CONFLICT = 20
    CORRUPT = 21
    NO_SPACE = 22
    IO = 23
    CONFIG = 24
    EXCEPTION = 25
    CRASHED = 26
    HUNG = 27

    @classmethod
    def _missing_(cls, value: object) -> "Status":
        return cls.FAILED


class BulkheadError(Exception):
    """A failure of the runtime or of a provider. Raise one to fail a call with a status of your choice."""

    def __init__(self, status: Status, reason: str, fix: str = "", retryable: bool = False) -> None:
        super().__init__(status, reason, fix, retryable)
        self.status = Status(status)
        self.reason = str(reason)  # an exception is an easy thing to pass
        self.fix = str(fix)
        self.retryable = retryable

    def __str__(self) -> str:
        return f"{self.reason}\n  fix: {self.fix}" if self.fix else self.reason


def error_from(raw: _abi.bh_error) -> BulkheadError:
    return BulkheadError(raw.status, printable(raw.reason), printable(raw.fix), raw.retryable != 0)


def error_at(address: int | None) -> BulkheadError | None:
    return error_from(_abi.bh_error.from_address(address)) if address else None


def checked(function: Any, *arguments: Any) -> None:
    """Calls a C function whose last parameter is the error."""
    error = _abi.bh_error()
    if function(*arguments, byref(error)) != 0:
        raise error_from(error)


def check_status(status: int, function: str) -> None:
    if status != 0:
        reason = f"the runtime refused `{function}`: {Status(status).name.lower()}; the log says why"
        raise BulkheadError(Status(status), reason, retryable=status == Status.OVERFLOW)


def _cut(words: str, size: int) -> bytes:
    return words.replace("\0", "\\0").encode("utf-8", "backslashreplace")[:size].decode("utf-8", "ignore").encode()


def _reason_with_traceback(exception: BaseException) -> str:
    """The exception comes first, since a report shows one line. Of the frames, the innermost that fit."""
    summary = traceback.format_exception_only(type(exception), exception)
    reason = _cut("".join([summary[-1], *summary[:-1]]), _LONGEST_REASON // 2).decode().rstrip()
    package = os.path.dirname(__file__)
    frames = [frame for frame in traceback.extract_tb(exception.__traceback__) if os.path.dirname(frame.filename) != package]
    heading, shown = "\nTraceback (most recent call last):\n", ""
    for lines in reversed(traceback.format_list(frames)):
        if len(_cut(reason + heading + lines + shown, _LONGEST_REASON + 1)) > _LONGEST_REASON:
            break
        shown = lines + shown
    return reason + heading + shown.rstrip() if shown else reason


def raw_error(exception: BaseException) -> _abi.bh_error:
    error = exception if isinstance(exception, BulkheadError) else BulkheadError(Status.EXCEPTION, _reason_with_traceback(exception))
    return _abi.bh_error(error.status, error.retryable, _cut(error.reason, _LONGEST_REASON), _cut(error.fix, _LONGEST_FIX))
