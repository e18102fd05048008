"""The methods of probe.cpp that the conformance suite's service cases call, and more for the package's own tests."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

import bulkhead
from bulkhead import BulkheadError, Status, method

BUILD = 0  # a test replaces it in a copy, which fails to start if it is negative


class Probe(bulkhead.Plugin, id="probe", version="2.5", service_version=3, descriptor_limit=8):
    def __init__(self, **config: Any) -> None:
        if config.get("refuse"):
            raise BulkheadError(Status.CONFIG, "it refuses its config")
        self.config = config
        self.count = self.inherited_state or 0
        self.yielded = 0
        self.streams = 0
        self.subscriptions = []
        self.tasks = []

    def start(self):
        if BUILD < 0:
            raise RuntimeError("this build does not start")

    async def stop(self):
        await self.context.call("mirror", "goodbye")

    def save_for_upgrade(self):
        return self.count

    def destroy(self):
        self.context.log("destroyed")

    @method
    def echo(self, value: Any, /) -> Any:
        return value

    @method
    def describe(self, call: bulkhead.Call):
        timeout_ms = call.timeout and round(call.timeout * 1000)
        return {"id": self.context.id, "home": str(self.context.home), "config": self.config, "caller": call.caller, "timeout_ms": timeout_ms}

    @method
    def fail(self):
        raise BulkheadError(Status.BUSY, "why", "how", retryable=True)

    @method
    def throw(self, depth: int = 0):
        return self.throw(depth - 1) if depth else [][1]

    @method
    async def hang(self):
        try:
            await asyncio.Event().wait()
        finally:
            self.context.publish("probe.abandoned", True)

    @method
    async def relay(self, service: str, method: str, arguments: Any = None):
        return await self.context.call(service, method, arguments)

    @method
    async def relay_and_cancel(self):
        hanging = self.context.call("mirror", "hang")
        await self.context.call("mirror", "echo")
        hanging.cancel()
        await hanging

    @method
    def forward_events(self, topic: str):
        async def forward(events):
            async for event in events:
                self.context.publish("probe.heard", [event.topic, event.publisher, event.value])

        self.subscriptions.append(self.context.events(topic))
        self.tasks.append(asyncio.create_task(forward(self.subscriptions[-1])))

    @method
    def release(self):
        while self.subscriptions:
            self.subscriptions.pop().close()

    @method
    def add(self):
        self.count += 1
        return [BUILD, self.count]

    @method
    def numbers(self) -> Iterator[int]:
        self.streams += 1
        try:
            while True:
                self.yielded += 1
                yield self.yielded
        finally:
            self.streams -= 1

    @method
    def progress(self):
        return {"yielded": self.yielded, "streams": self.streams}

    @method
    async def double_items(self, items: AsyncIterator[int]) -> AsyncIterator[int]:
        async for item in items:
            yield 2 * item

    @method
    async def sum_of_doubles(self, count: int) -> int:
        return sum([item async for item in self.context.stream("probe", "double_items", send=range(count))])

    @method
    async def wait_for_others(self):
        """It is woken by a timer, a thread and a socket in turn."""
        began = time.monotonic()
        await asyncio.sleep(0.02)
        slept = time.monotonic() - began
        await asyncio.to_thread(time.sleep, 0.01)
        reader, writer = os.pipe()
        readable = asyncio.Event()
        asyncio.get_running_loop().add_reader(reader, readable.set)
        asyncio.get_running_loop().call_later(0.01, os.write, writer, b"x")
        await readable.wait()
        asyncio.get_running_loop().remove_reader(reader)
        return [slept >= 0.02, ssl.create_default_context().check_hostname]

    @method
    async def spin(self):
        while True:
            await asyncio.sleep(0)

    @method
    def block(self):
        time.sleep(60)

    @method
    def leave(self, politely: bool):
        if politely:
            raise SystemExit(3)
        os._exit(3)

    @method
    def reply_with_a_set(self):
        return {"rows": [1, {"when": {1}}]}

    @method
    def open_files(self, path: str, count: int = 1):
        opened = []
        try:
            while len(opened) < count:
                opened.append(open(path))
        except OSError as error:
            return [len(opened), error.strerror]
        finally:
            for file in opened:
                file.close()
        return [len(opened), None]

    @method
    async def keep(self, text: str):
        (await self.context.data_directory() / "kept").write_text(text)

    @method
    def speak(self, secret: str):
        self.context.conceal(secret)
        print("the key is", secret)
        self.context.set_details({"summary": "talkative"})
        self.context.set_degraded(BulkheadError(Status.IO, "hoarse"))
