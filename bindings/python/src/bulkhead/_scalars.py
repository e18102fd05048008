"""The types of the standard library that travel as strings: dates and times, paths, UUIDs and decimals.

None of their modules is imported here. Whoever has such a value or annotation has imported its module.
"""

import re
import sys
from collections.abc import Callable
from typing import Any

_NUMBER = r"(?:(\d+(?:[.,]\d+)?){})?"
_DURATION = "([-+]?)P(?=.)" + "".join(map(_NUMBER.format, "WD")) + "(?:T(?=.)" + "".join(map(_NUMBER.format, "HMS")) + ")?"


def _read_moment(kind: Any, text: str) -> Any:
    """Python 3.10 takes no `Z`, and only 3 or 6 digits of a fraction."""
    text = re.sub(r"[.,](\d+)", lambda found: "." + found[1][:6].ljust(6, "0"), re.sub("[Zz]$", "+00:00", text))
    return kind.fromisoformat(text)


def _read_duration(kind: Any, value: str | float) -> Any:
    if not isinstance(value, str):
        return kind(seconds=value)
    found = re.fullmatch(_DURATION, value)
    if not found:
        raise ValueError(value)
    amounts = (float((amount or "0").replace(",", ".")) for amount in found.groups()[1:])
    length = kind(**dict(zip(("weeks", "days", "hours", "minutes", "seconds"), amounts)))
    return -length if found[1] == "-" else length


def _write_duration(value: Any) -> str:
    length = abs(value)
    seconds = f"{length.seconds}.{length.microseconds:06}".rstrip("0").rstrip(".")
    return f"{'-' if value.days < 0 else ''}P{f'{length.days}D' if length.days else ''}T{seconds}S"


def _read_decimal(kind: Any, value: str | float) -> Any:
    number = kind(str(value))
    if not number.is_finite():
        raise ValueError(value)
    return number


def _construct(kind: Any, text: str) -> Any:
    return kind(text)


def _write_moment(value: Any) -> str:
    return str(value.isoformat())


class Scalar:
    """`read` gets the class and the value, and raises ValueError or ArithmeticError."""

    def __init__(
        self, format: str, wanted: str, read: Callable[[Any, Any], Any], write: Callable[[Any], str] = str, takes_numbers: bool = False
    ) -> None:
        self.schema = {"type": ["string", "number"] if takes_numbers else "string", "format": format}
        self.wanted = wanted
        self.read = read
        self.write = write


# A datetime is a date too, so it comes first.
_SCALARS = {
    ("datetime", "datetime"): Scalar("date-time", "a date and time such as 2030-01-31T12:00:00Z", _read_moment, _write_moment),
    ("datetime", "date"): Scalar("date", "a date such as 2030-01-31", _read_moment, _write_moment),
    ("datetime", "time"): Scalar("time", "a time such as 12:00:00", _read_moment, _write_moment),
    ("datetime", "timedelta"): Scalar("duration", "seconds, or a duration such as P1DT2H30M", _read_duration, _write_duration, True),
    ("pathlib", "PurePath"): Scalar("path", "a path", _construct),
    ("uuid", "UUID"): Scalar("uuid", "a UUID", _construct),
    ("decimal", "Decimal"): Scalar("decimal", "a decimal number", _read_decimal, str, True),
}


def scalar_of(kind: type) -> Scalar | None:
    return next((scalar for (module, name), scalar in _SCALARS.items() if getattr(sys.modules.get(module), name, None) in kind.__mro__), None)
