"""The annotations of the standard library and of typing_extensions."""

import collections
import dataclasses
import enum
import sys
import typing
import unittest
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, NewType, Union
from uuid import UUID

import typing_extensions as extensions
from scene import Scene

ID = "12345678-1234-5678-1234-567812345678"
T = typing.TypeVar("T")
Nested = Union[date, list["Nested"]]


class Color(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Point(NamedTuple):
    x: float
    y: float = 0.0


@dataclasses.dataclass
class Box(typing.Generic[T]):
    items: list[T]
    scale: dataclasses.InitVar[int] = 1

    def __post_init__(self, scale):
        self.items *= scale


class Query(extensions.TypedDict, total=False):
    day: "extensions.Required[extensions.Annotated[date, 'When.']]"
    order: extensions.NotRequired[extensions.Literal["up", "down"]]


class Annotations(Scene):
    def test_a_method_gets_instances_and_can_return_them(self):
        day = date(2030, 1, 31)
        for annotation, given, built, *returned in [
            (Color, "red", Color.RED),
            (Access, 3, Access.READ | Access.WRITE),
            (Literal[Color.BLUE, 1, True], True, True),
            (Literal[Color.BLUE, 1], "blue", Color.BLUE),
            (datetime, "2030-01-31T12:00:00.5Z", datetime(2030, 1, 31, 12, 0, 0, 500000, timezone.utc), "2030-01-31T12:00:00.500000+00:00"),
            (date, "2030-01-31", day),
            (time, "12:30:00", time(12, 30)),
            (timedelta, "-P1DT2H0.25S", -timedelta(days=1, hours=2, seconds=0.25), "-P1DT7200.25S"),
            (timedelta, 100, timedelta(seconds=100), "PT100S"),
            (timedelta, "PT0S", timedelta()),
            (Path, "a/b", Path("a/b")),
            (UUID, ID, UUID(ID)),
            (Decimal, "1.10", Decimal("1.10")),
            (Decimal, 0.1, Decimal("0.1"), "0.1"),
            (tuple[int, Color], [1, "red"], (1, Color.RED)),
            (tuple[float, ...], [1, 2], (1.0, 2.0)),
            (tuple[()], [], ()),
            (Point, [1], Point(1.0), [1.0, 0.0]),
            (frozenset[int], [9, 1], frozenset([9, 1]), [1, 9]),
            (set[Color], ["red"], {Color.RED}),
            (collections.deque[int], [1], collections.deque([1])),
            (Sequence[Path], ["a"], [Path("a")]),
            (Mapping[Color, UUID], {"red": ID}, {Color.RED: UUID(ID)}),
            (NewType("Day", date), "2030-01-31", day),
            (date | UUID | None, ID, UUID(ID)),
            (Box[date], {"items": ["2030-01-31"], "scale": 2}, Box([day, day]), {"items": ["2030-01-31"] * 2}),
            (Query, {"day": "2030-01-31", "order": "up"}, {"day": day, "order": "up"}),
        ]:
            with self.subTest(annotation):
                self.assert_takes(annotation, given, built, *(returned or [given]))

    def test_a_value_that_does_not_fit_is_refused_with_its_place(self):
        for annotation, given, reason in [
            (Color, "green", "arguments.value must be"),
            (Access, 4, "arguments.value must be made of the flags of Access"),
            (dict[str, list[date]], {"a": ["2030-02-31"]}, "arguments.value.a[0] must be a date"),
            (timedelta, "P1Y", "must be seconds, or a duration"),
            (timedelta, 1e300, "must be seconds, or a duration"),
            (Decimal, "NaN", "must be a decimal number"),
            (UUID | None, "1", "must be a UUID"),
            (tuple[int, int], [1], "arguments.value"),
            (tuple[int, int], [1, 2, 3], "arguments.value"),
            (set, [[1]], "cannot be in a set"),
            (Query, {}, "has no `day`"),
        ]:
            with self.subTest(annotation):
                self.assert_refuses(annotation, given, reason)

    def test_what_cannot_be_honoured_is_refused_at_once(self):
        for annotation, reason in [
            (Callable[[], int], "is no type of a value"),
            (dict[int, str], "has keys that are no strings"),
            (Annotated[int, range(5)], r"range\(0, 5\) in `Annotated` is no description"),
            (Literal[b"a"], "has no form in JSON"),
            ("Missing", "name 'Missing' is not defined"),
        ]:
            with self.subTest(annotation):
                self.assertRaisesRegex(TypeError, f"take: .*{reason}", self.serve_annotated, annotation)

    def test_a_plugin_has_them_in_its_config_its_items_and_its_description(self):
        tool = self.write("tool.py", """
            from __future__ import annotations
            import enum, sys, bulkhead
            from collections.abc import AsyncIterator
            from datetime import date, timedelta
            from typing import Union

            Nested = Union[date, list["Nested"]]

            class Pace(enum.Enum):
                SLOW = "slow"

            class Tool(bulkhead.Plugin):
                def __init__(self, step: timedelta, pace: Pace = Pace.SLOW, key: bytes = b"") -> None:
                    self.step = step

                @bulkhead.method
                async def later(self, days: AsyncIterator[date]) -> AsyncIterator[date]:
                    async for day in days:
                        yield day + self.step

                @bulkhead.method
                def show(self, tree: Nested) -> tuple[str, bool]:
                    return repr(tree), "pydantic" in sys.modules
        """)
        host = self.boot(tool, config={"step": timedelta(days=2)})
        self.assertEqual(list(host.stream("tool", "later", send=[date(2030, 1, 31)])), ["2030-02-02"])
        self.assertEqual(host.call("tool", "show", {"tree": [[[["2030-01-31"]]]]}), ["[[[[datetime.date(2030, 1, 31)]]]]", False])
        self.assertIn("arguments.tree", self.failure(host.call, "tool", "show", {"tree": [[[[1]]]]}).reason)
        self.assertEqual(host.describe()["p"]["config"]["properties"], {
            "step": {"type": ["string", "number"], "format": "duration"},
            "pace": {"enum": ["slow"], "default": "slow"},
            "key": {"type": "string", "contentEncoding": "base64"}})
        host.close()
        self.assertIn("config.step must be seconds", self.cause(self.boot(tool, config={"step": "soon"}))["message"])

    @unittest.skipUnless(hasattr(extensions, "Doc"), "this typing_extensions has neither TypeAliasType nor Doc")
    def test_aliases_may_be_generic_and_doc_is_a_description(self):
        pair = extensions.TypeAliasType("Pair", tuple[T, T], type_params=(T,))
        self.assert_takes(pair[Color], ["red", "blue"], (Color.RED, Color.BLUE), ["red", "blue"])
        self.assert_takes(extensions.TypeAliasType("Days", "list[Nested]"), [["2030-01-31"]], [[date(2030, 1, 31)]], [["2030-01-31"]])
        source = """
            import bulkhead, typing_extensions as extensions
            class Tool(bulkhead.Plugin):
                def __init__(self, size: extensions.Annotated[int, extensions.Doc("How large.")] = 1): ...
        """
        self.assertEqual(self.boot(self.write("tool.py", source)).describe()["p"]["config"]["properties"]["size"]["description"], "How large.")

    @unittest.skipIf(sys.version_info < (3, 12), "the statement `type` came with Python 3.12")
    def test_the_statement_type_may_be_recursive(self):
        names = dict(globals())
        exec("type Tree[Leaf] = Leaf | list[Tree[Leaf]]", names)
        self.assert_takes(names["Tree"][Color], [["red"], "blue"], [[Color.RED], Color.BLUE], [["red"], "blue"])
        self.assert_refuses(names["Tree"][Color], [[["green"]]], "arguments.value")
