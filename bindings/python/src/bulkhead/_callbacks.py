"""How a C callback finds its Python object: its `user` is a number in one table.

ctypes frees a callback with the object that holds it. So each C callback is made once, at import.
"""

import itertools
from collections.abc import Callable
from typing import Any

_targets: dict[int, Any] = {}
_numbers = itertools.count(1)

# In a helper, this runs the asyncio tasks that a callback has woken.
after_callback: list[Callable[[], None]] = []


def register(target: object) -> int:
    number = next(_numbers)
    _targets[number] = target
    return number


def unregister(number: int) -> None:
    _targets.pop(number, None)


def count() -> int:
    """How many operations, streams and subscriptions there are."""
    return len(_targets)


def entry(prototype: Any, name: str, is_last: bool = False) -> Any:
    """A C callback that calls this method of its target. After the last one, the target is forgotten."""

    def call(number: int, *arguments: Any) -> None:
        try:
            getattr(_targets.pop(number) if is_last else _targets[number], name)(*arguments)
        finally:
            for run in after_callback:
                run()

    return prototype(call)
