"""Prints the schema that pydantic 1 or 2 writes for a model, with values that fit it and that do not,
in the form of the JSON Schema Test Suite."""

import enum
import json
from typing import Any, Literal

from pydantic import VERSION, BaseModel, Field, ValidationError


class Colour(str, enum.Enum):
    RED = "red"
    BLUE = "blue"


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(gt=0, le=2**64 - 1)


class Dog(BaseModel):
    kind: Literal["dog"]


PATTERN: dict[str, Any] = {"regex" if VERSION < "2" else "pattern": r"^[a-z\-]+\d{2}$"}


class Order(BaseModel, extra="forbid"):
    code: str = Field("a-00", **PATTERN)
    colour: Colour = Field(Colour.RED, description="Beside a reference.")
    pet: Cat | Dog = Field(Dog(kind="dog"), discriminator="kind")
    pair: tuple[str, float] = ("", 0)
    counts: dict[str, int] = {}
    parts: list["Order"] = []


def judged(data: dict[str, Any]) -> dict[str, Any]:
    try:
        Order(**data)
    except ValidationError:
        return {"data": data, "valid": False}
    return {"data": data, "valid": True}


VALUES: dict[str, list[Any]] = {
    "code": ["a-b12", "A12"],
    "colour": ["blue", "green"],
    "pet": [{"kind": "cat", "lives": 9}, {"kind": "cat", "lives": 0}, {"kind": "dog"}, {"kind": "eel"}],
    "pair": [["a", 1], ["a"], ["a", 1, 2], ["a", "b"]],
    "counts": [{"a": 1}, {"a": []}],
    "parts": [[{"parts": [{}]}], [{"parts": [{"colour": 1}]}]],
    "other": [1],
}
schema = getattr(Order, "schema" if VERSION < "2" else "model_json_schema")()
tests = [judged({key: value}) for key, values in VALUES.items() for value in values]
print(json.dumps([{"description": f"pydantic {VERSION}", "schema": schema, "tests": tests}]))
