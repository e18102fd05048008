"""What the tests of the package share."""

import logging
import os
import tempfile
import textwrap
import time
import unittest
from collections.abc import AsyncIterator
from pathlib import Path

import bulkhead
from bulkhead import BulkheadError

SOURCE = Path(os.environ["BULKHEAD_SOURCE"])
PROBE = SOURCE / "tests/plugins/python_probe.py"
GARBLED = SOURCE / "tests/plugins/garbled.py"

logging.getLogger("bulkhead").addHandler(logging.NullHandler())


class Mirror:
    def __init__(self):
        self.goodbyes = 0
        self.yielded = 0
        self.host = None

    @bulkhead.method
    def goodbye(self):
        self.goodbyes += 1

    @bulkhead.method
    async def caller(self, call: bulkhead.Call) -> str:
        return call.caller

    @bulkhead.method
    def echo(self, value, /):
        return value

    @bulkhead.method
    async def total(self, items: AsyncIterator[int]) -> int:
        return sum([item async for item in items])

    @bulkhead.method
    def blocks(self, count: int, size: int):
        for _ in range(count):
            self.yielded += 1
            yield bytes(size)

    @bulkhead.method
    def call_back(self):
        return self.host.call("mirror", "caller")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited a minute in vain"
        time.sleep(0.01)


class Scene(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.home = Path(directory.name).resolve()
        self.mirror = Mirror()

    def boot(self, use=PROBE, **keys):
        entry = {"id": "p", "use": str(use), "start_timeout": "1m", **keys}
        host = self.mirror.host = bulkhead.Host({"plugins": [entry]}, home=self.home, services={"mirror": self.mirror})
        self.addCleanup(host.close)
        return host

    def write(self, name, text):
        (self.home / "draft").write_text(textwrap.dedent(text))
        return (self.home / "draft").rename(self.home / name)

    def failure(self, function, *arguments, **keywords):
        with self.assertRaises(BulkheadError) as caught:
            function(*arguments, **keywords)
        return caught.exception

    def cause(self, host):
        return host.report()["plugins"][0]["cause"]

    def serve(self, target):
        """Gives a function that calls a method of `target` by name, with its keywords as the arguments."""
        self.host = bulkhead.Host({"plugins": []}, services={"s": target})
        self.addCleanup(self.host.close)
        return lambda method, **arguments: self.host.call("s", method, arguments, timeout=60)

    def serve_annotated(self, annotation, *default):
        """Gives a function that passes a value as `value`. `self.got` is then what the method has got, and returned."""
        def take(_, value):
            self.got = value
            return value

        take.__annotations__, take.__defaults__ = {"value": annotation, "return": annotation}, default
        call = self.serve(type("Taker", (), {"take": bulkhead.method(take)})())
        return lambda *value: call("take", **dict(zip(["value"], value)))

    def assert_takes(self, annotation, given, built, returned):
        self.assertEqual(self.serve_annotated(annotation)(given), returned)
        self.assertEqual(repr(self.got), repr(built))

    def assert_refuses(self, annotation, given, reason):
        error = self.failure(self.serve_annotated(annotation), given)
        self.assertEqual(error.status, bulkhead.Status.ARGUMENT, error)
        self.assertIn(reason, error.reason)
