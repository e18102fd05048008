"""A plugin that hands its host what a plugin in C can: any bytes as a string, and floods."""

from collections.abc import Iterator
from typing import Any

import bulkhead
from bulkhead import _abi

HOSTILE = b"caf\xe9 %s %(x)s \x1b[2J\r\xc2\x9b\xe2\x80\xae\nERROR:root:forged"


class Raw(str):
    """A string that is sent as these bytes."""

    def encode(self, encoding: str = "", errors: str = "") -> bytes:
        return super().encode("latin-1")


NAMES = {Raw("caf\xe9"): 1, Raw("caf\xe8"): 2}


class Garbled(bulkhead.Plugin):
    @bulkhead.method
    def keys(self) -> Any:
        return {"files": NAMES}

    @bulkhead.method
    def pair(self) -> Any:
        return {"\U0001f642": 1, "\ud83d\ude42": 2}

    @bulkhead.method
    def names(self) -> Iterator[Any]:
        yield from ["first", [Raw("caf\xe9")], "last"]

    @bulkhead.method
    async def call_mirror(self) -> Any:
        return await self.context.call("mirror", "echo", NAMES)

    @bulkhead.method
    async def send_to_mirror(self) -> Any:
        return await self.context.stream("mirror", "total", send=[Raw("caf\xe9")]).reply()

    @bulkhead.method
    def speak(self) -> None:
        link = self.context._link
        link.table.log(link.address, _abi.BH_LOG_ERROR, HOSTILE)
        self.context.set_details(NAMES)
        self.context.publish("news", NAMES)
        self.context.publish("news\n\x1b", "\x1b")

    @bulkhead.method
    def fail(self) -> None:
        raise bulkhead.BulkheadError(bulkhead.Status.IO, "\x1b[2J\nERROR:root:forged", "\x07")

    @bulkhead.method
    async def flood(self, count: int, size: int) -> None:
        for _ in range(count):
            self.context.publish("news", bytes(size))
            await self.context.call("mirror", "caller")
