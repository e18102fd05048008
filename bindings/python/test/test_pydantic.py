"""pydantic's models and `Field`, with whichever version is installed."""

import dataclasses
import enum
import unittest
from datetime import date, datetime
from typing import Annotated, Literal, Optional

import bulkhead
from scene import Scene

try:
    import pydantic
    from pydantic import BaseModel, Field
except ModuleNotFoundError:
    raise unittest.SkipTest("pydantic is not installed")

IS_VERSION_2 = not pydantic.VERSION.startswith("1.")
if IS_VERSION_2:
    import annotated_types as constraints


class Size(enum.Enum):
    SMALL = "small"


class Line(BaseModel):
    size: Size
    count: int = Field(1, ge=1, alias="howMany")
    due: Optional[date] = None

    @(pydantic.field_validator if IS_VERSION_2 else pydantic.validator)("count")
    def is_not_unlucky(cls, count):
        if count == 13:
            raise ValueError("it is unlucky")
        return count


class Scan(BaseModel):
    image: bytes
    pages: dict[int, date] = {}


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


class Pydantic(Scene):
    def test_a_model_is_validated_and_can_be_returned(self):
        whole = {"size": "small", "howMany": 2, "due": "2030-01-31"}
        self.assert_takes(list[Line], [whole], [Line(**whole)], [whole])
        self.assert_takes(Line | None, {"size": "small", "due": None}, Line(size="small"), {"size": "small", "howMany": 1, "due": None})
        scan = {"image": b"\xff", "pages": {"1": "2030-01-31"}}
        self.assert_takes(Scan, scan, Scan(**scan), scan)
        self.assert_takes(Annotated[Cat | Dog, Field(discriminator="kind")], {"kind": "dog"}, Dog(kind="dog"), {"kind": "dog"})
        self.assert_refuses(Line, {**whole, "howMany": 0}, "arguments.value.howMany must be at least 1")
        self.assert_refuses(list[Line], [{**whole, "howMany": 13}], "arguments.value[0].howMany is not valid")

    def test_two_models_may_have_one_name(self):
        other = pydantic.create_model("Cat", lives=(int, ...))
        given = [{"kind": "cat"}, {"lives": 9}]
        self.assert_takes(tuple[Cat, other], given, (Cat(kind="cat"), other(lives=9)), given)

    def test_a_field_is_honoured_in_annotated_and_as_a_default(self):
        class Tool:
            @bulkhead.method
            def take(
                self,
                share: Annotated[int, Field(le=10)],
                name: str = Field(min_length=2, alias="from"),
                count: int = Field(5, le=10),
                seen: list[int] = Field(default_factory=list),
                last: Annotated[int, Field(ge=0)] = 7,
            ):
                seen.append(1)
                return share, name, count, seen, last

        call, least = self.serve(Tool()), {"share": 1, "from": "me"}
        for _ in range(2):
            self.assertEqual(call("take", **least), [1, "me", 5, [1], 7])
        for wrong in ({"share": 11}, {"from": "m"}, {"count": 11}, {"last": -1}, {"name": "me"}):
            self.assertEqual(self.failure(call, "take", **least | wrong).status, bulkhead.Status.ARGUMENT)
        self.assertIn("has no `from`", self.failure(call, "take", share=1).reason)

    def test_a_field_that_cannot_be_honoured_is_refused(self):
        renamed = dataclasses.make_dataclass("Renamed", [("a", Annotated[int, Field(alias="b")])])
        for annotation in (list[Annotated[int, Field(alias="b")]], renamed, Annotated[int, Field(exclude=True)]):
            self.assertRaisesRegex(TypeError, "alias", self.serve_annotated, annotation)

    def test_a_plugin_has_them_in_its_config_its_items_and_its_description(self):
        tool = self.write("tool.py", """
            from __future__ import annotations
            from collections.abc import Iterator
            import bulkhead
            from pydantic import BaseModel, Field

            class Node(BaseModel):
                data: bytes
                children: list[Node] = []

            class Tool(bulkhead.Plugin):
                def __init__(self, root: Node, port: int = Field(80, le=99, description="Where.")) -> None:
                    self.root, self.port = root, port

                @bulkhead.method
                def children(self) -> Iterator[tuple[Node, int]]:
                    yield from ((child, self.port) for child in self.root.children)
        """)
        host = self.boot(tool, config={"root": {"data": "a", "children": [{"data": "b"}]}})
        self.assertEqual(list(host.stream("tool", "children")), [[{"data": b"b", "children": []}, 80]])
        config = host.describe()["p"]["config"]
        self.assertEqual(config["properties"]["port"], {"type": "integer", "default": 80, "maximum": 99, "description": "Where."})
        self.assertEqual(config["$defs"]["Node"]["properties"]["data"], {"title": "Data", "type": "string", "contentEncoding": "base64"})


@unittest.skipUnless(IS_VERSION_2, "pydantic 1 comes without these")
class Version2(Scene):
    def test_its_types_validators_and_serializers_work(self):
        class Strict(BaseModel, strict=True):
            days: tuple[date, ...]
            site: pydantic.HttpUrl
            code: Annotated[int, pydantic.PlainSerializer(hex, when_used="json")]

        given = {"days": ["2030-01-31"], "site": "http://localhost/", "code": 255}
        self.assert_takes(Strict, given, Strict(days=(date(2030, 1, 31),), site=given["site"], code=255), {**given, "code": "0xff"})
        self.assert_takes(pydantic.HttpUrl, given["site"], pydantic.HttpUrl(given["site"]), given["site"])
        self.assert_takes(Annotated[str, pydantic.AfterValidator(str.upper), "Loud."], "a", "A", "A")
        self.assert_refuses(pydantic.PositiveInt, 0, "arguments.value must be")
        self.assertEqual(self.serve_annotated(Annotated[int, Field(default=4)])(), 4)

    def test_version_1_inside_it_works(self):
        import pydantic.v1 as old

        model = old.create_model("Old", day=(date, ...))
        self.assert_takes(model, {"day": "2030-01-31"}, model(day="2030-01-31"), {"day": "2030-01-31"})

    def test_the_constraints_of_annotated_types_are_checked(self):
        for kind, constraint, good, bad in [
            (int | None, constraints.Interval(gt=0, le=3), 3, 4),
            (float, constraints.MultipleOf(2), 4, 3),
            (list[int], constraints.Len(1, 2), [1], []),
            (bytes, constraints.MaxLen(1), b"a", "\xe9"),
            (date, constraints.Ge(date(2030, 1, 1)), "2030-01-01", "2029-12-31"),
            (datetime, constraints.Timezone(...), "2030-01-01T00:00:00+00:00", "2030-01-01T00:00:00"),
            (str, constraints.Predicate(str.islower), "a", "A"),
        ]:
            with self.subTest(constraint):
                self.assertEqual(self.serve_annotated(Annotated[kind, constraint])(good), good)
                self.assert_refuses(Annotated[kind, constraint], bad, "arguments.value")
        self.assertRaisesRegex(TypeError, "cannot be checked", self.serve_annotated, Annotated[str, constraints.Gt(1)])
