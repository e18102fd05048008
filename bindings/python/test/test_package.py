"""The installed package, as a user has it. tests/release/python_test.py and CI run this from a wheel.

BULKHEAD_SOURCE is the source tree, for its plugin in Python and its example.
"""

import asyncio
import errno
import gc
import gzip
import io
import logging
import math
import os
import select
import subprocess
import sys
import textwrap
import threading
import time
import unittest
import weakref
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, BinaryIO

import bulkhead
from bulkhead import BulkheadError, Status
from scene import GARBLED, PROBE, SOURCE, Mirror, Scene, eventually


class TextFromPlugins(Scene):
    def test_bytes_that_are_not_text_fail_their_call(self):
        host = self.boot(GARBLED)
        for method, reason in [
            ("keys", "reply.files has a key that is not UTF-8"),
            ("call_mirror", "arguments has a key that is not UTF-8"),
        ]:
            error = self.failure(host.call, "garbled", method)
            self.assertEqual((error.status, error.reason), (Status.CORRUPT, reason))
        self.assertEqual(len(host.call("garbled", "pair")), 2)
        seen = []
        error = self.failure(lambda: seen.extend(host.stream("garbled", "names")))
        self.assertEqual((seen, error.reason), (["first"], "item[0] is a string that is not UTF-8"))

    def test_the_log_errors_events_and_the_report_stay_text(self):
        host = self.boot(GARBLED)
        with self.assertLogs("bulkhead", logging.WARNING) as logs, host.events("news*") as events:
            host.call("garbled", "speak")
            self.assertEqual(events.next(60), bulkhead.Event(r"news\x0a\x1b", "p", "\x1b", 1))
        messages = [record.getMessage() for record in logs.records]
        self.assertIn(r"p: caf\xe9 %s %(x)s \x1b[2J\x0d\x9b\u202e" + "\n  ERROR:root:forged", messages)
        self.assertIn("an event of p on `news` was dropped: its value has a key that is not UTF-8", str(messages))
        self.assertEqual(str(self.failure(host.call, "garbled", "fail")), "\\x1b[2J\n  ERROR:root:forged\n  fix: \\x07")
        self.assertEqual(host.report()["plugins"][0]["details"], {r"caf\xE9": 1, r"caf\xE8": 2})

    def test_a_flood_of_large_events_is_bounded_and_pushes_out_only_its_own(self):
        host = self.boot(GARBLED)
        with host.events("news") as events:
            host.publish("news", "mine")
            host.call("garbled", "flood", {"count": 10, "size": 10 << 20})
            self.assertEqual(events.next(60).value, "mine")
            self.assertEqual(events.next(60).missed, 4)


class BlockingHosts(Scene):
    def test_the_bundled_plugins_serve_and_fail_with_a_status(self):
        config = self.write("bulkhead.yaml", "plugins: [{id: credentials, use: credentials}]")
        with bulkhead.Host(config, home=self.home) as host, host.events("credentials.*") as events:
            host.call("credentials", "set", {"name": "API_KEY", "value": "s3cret"})
            self.assertEqual(host.call("credentials", "get", {"name": "API_KEY"})["value"], "s3cret")
            self.assertEqual(events.next(60).value, {"name": "API_KEY", "present": True})
            self.assertRaises(TimeoutError, events.next, 0.01)
            self.assertEqual(self.failure(host.call, "credentials", "get", {"name": "NONE"}).status, Status.NOT_FOUND)
            self.assertEqual((host.outcome, host.describe()["credentials"]["id"]), ("ready", "credentials"))
            self.assertEqual([provider["id"] for provider in host.providers("credentials")], ["credentials"])
        self.assertEqual(self.failure(host.call, "credentials", "list").status, Status.STOPPED)
        host.close()

    def test_a_boot_that_fails_says_why_and_leaves_no_thread(self):
        threads = threading.active_count()
        self.assertIn("unknown key `plugin`", self.failure(bulkhead.Host, {"plugin": []}).reason)
        failing = {"plugins": [{"id": "d", "use": "drill", "required": True, "config": {"start": "fail"}}]}
        self.assertIn("the drill failed", self.failure(bulkhead.Host, failing).reason)
        self.assertEqual(threading.active_count(), threads)

    def test_values_survive_and_one_that_cannot_names_its_place(self):
        host = self.boot()
        value = {"\udc80": [None, True, -(2**63), 2**63 - 1, 0.1, -math.inf, b"\xff\0", "a\0\ud800", "\U0001f600", {}, []]}
        self.assertEqual(repr(host.call("probe", "echo", value)), repr(value))
        circle = []
        circle.append(circle)
        for unfit, kind, message in [
            ({"a": [0, {"b": object}]}, TypeError, r"^arguments\.a\[1\]\.b is a type"),
            ([2**63], ValueError, r"^arguments\[0\] is an integer that does not fit"),
            ({"a": {1: 2}}, TypeError, r"^arguments\.a has a key that is no string"),
            (circle, ValueError, "nested more than 256 deep"),
            ([bytes(1 << 20)] * 65, ValueError, r"^arguments\[64\] makes the value larger"),
        ]:
            self.assertRaisesRegex(kind, message, host.call, "probe", "echo", unfit)
        self.assertEqual(host.call("probe", "reply_with_a_set"), {"rows": [1, {"when": [1]}]})
        unfit = type("Unfit", (), {"rows": bulkhead.method(lambda _: {"rows": [1, {"when": 1j}]})})
        self.assertIn("reply.rows[1].when is a complex", self.failure(self.serve(unfit()), "rows").reason)

    def test_threads_share_it_and_a_close_ends_their_waits(self):
        host = self.boot()
        with ThreadPoolExecutor(5) as pool:
            waiting = pool.submit(self.failure, host.call, "probe", "hang")
            self.assertEqual(list(pool.map(lambda number: host.call("probe", "echo", number), range(200))), list(range(200)))
            host.close()
            self.assertIn(waiting.result().status, [Status.UNAVAILABLE, Status.STOPPED])
        self.assertEqual(self.mirror.goodbyes, 1)

    def test_its_services_take_calls_and_items_but_cannot_wait_for_it(self):
        host = self.boot()
        self.assertEqual(host.call("probe", "relay", {"service": "mirror", "method": "caller"}), "p")
        self.assertEqual(host.stream("mirror", "total", send=range(1000)).reply(), sum(range(1000)))
        self.assertEqual(self.failure(host.call, "mirror", "call_back").status, Status.STATE)

    def test_a_lock_excludes_another_host(self):
        with bulkhead.Host({"plugins": []}) as one, bulkhead.Host({"plugins": []}) as other:
            with one.lock(self.home / "file"):
                self.assertEqual(self.failure(other.lock(self.home / "file", timeout=0).__enter__).status, Status.BUSY)
            with other.lock(self.home / "file"):
                self.assertTrue((self.home / "file.lock").exists())

    def test_a_close_waits_for_another_threads_lock_but_not_for_its_own(self):
        seen, inside = [], threading.Event()

        def hold(host):
            with host.lock(self.home / "file"):
                inside.set()
                time.sleep(0.1)
                seen.append("left")

        with ThreadPoolExecutor() as pool:
            with bulkhead.Host({"plugins": []}) as host:
                holding = pool.submit(hold, host)
                inside.wait(60)
            seen.append("closed")
            holding.result()
        self.assertEqual(seen, ["left", "closed"])
        host = bulkhead.Host({"plugins": []})
        with self.assertRaises(BulkheadError) as lost, host.lock(self.home / "file"):
            host.close()
        self.assertEqual(lost.exception.status, Status.STOPPED)

    def test_whatever_a_service_raises_fails_that_call(self):
        class Odd:
            @bulkhead.method
            def wrap(self):
                raise BulkheadError(Status.IO, OSError("no disk"))

            @bulkhead.method
            def interrupt(self):
                raise KeyboardInterrupt

        with bulkhead.Host({"plugins": []}, services={"odd": Odd()}) as host:
            self.assertEqual(self.failure(host.call, "odd", "interrupt").status, Status.EXCEPTION)
            self.assertEqual(self.failure(host.call, "odd", "wrap").reason, "no disk")

    def test_a_failed_boot_has_the_required_plugins_fix(self):
        plugins = [{"id": "a", "use": "./absent.so"}, {"id": "b", "use": "drill", "required": True, "needs": ["c"]}]
        self.assertEqual(self.failure(bulkhead.Host, {"plugins": plugins}).fix, "add that plugin or correct `needs`")

    def test_neither_a_source_that_blocks_nor_a_fork_hangs(self):
        script = """
            import os, queue, bulkhead
            from collections.abc import AsyncIterator

            class Sink:
                @bulkhead.method
                async def first(self, items: AsyncIterator[int]) -> int:
                    return await anext(items)

            source = queue.Queue()
            source.put(7)
            with bulkhead.Host({"plugins": []}, services={"sink": Sink()}) as host:
                print(host.stream("sink", "first", send=iter(source.get, None)).reply(), flush=True)
                if os.fork() == 0:
                    try:
                        host.report()
                    except bulkhead.BulkheadError as error:
                        print(error.status.name, flush=True)
                    host.close()
                    os._exit(0)
                os.wait()
        """
        ran = subprocess.run([sys.executable, self.write("app.py", script)], capture_output=True, text=True, timeout=60)
        self.assertEqual(ran.stdout, "7\nSTATE\n", ran.stderr)

    def test_a_stream_whose_next_has_timed_out_does_not_end_as_if_whole(self):
        class Slow:
            @bulkhead.method
            async def never(self) -> AsyncIterator[int]:
                await asyncio.sleep(3600)
                yield 1

        with bulkhead.Host({"plugins": []}, services={"slow": Slow()}) as host:
            stream = host.stream("slow", "never")
            self.assertRaises(TimeoutError, stream.next, 0.05)
            self.assertEqual(self.failure(list, stream).status, Status.CANCELLED)

    def test_a_host_that_is_never_closed_stops_in_order_at_the_exit(self):
        plugin = self.write("last.py", """
            import bulkhead, pathlib
            class Last(bulkhead.Plugin):
                async def stop(self):
                    try:
                        await self.context.call("own", "ping")
                    finally:
                        (self.context.home / "stopped").touch()
        """)
        for program in [
            "bulkhead.Host(config, **options)",
            "async def main(): await bulkhead.AsyncHost(config, **options).boot()\nasyncio.run(main())",
            "host = bulkhead.Host(config, **options)\nif os.fork() != 0: os.wait(); host.call('own', 'ping')",
        ]:
            start = textwrap.dedent(f"""
                import asyncio, bulkhead, os
                class Own:
                    @bulkhead.method
                    def ping(self): pass
                config = {{"plugins": [{{"id": "p", "use": {str(plugin)!r}, "required": True, "stop_timeout": "1h"}}]}}
                options = {{"home": {str(self.home)!r}, "services": {{"own": Own()}}}}
            """)
            ended = subprocess.run([sys.executable, "-c", start + program], capture_output=True, text=True, timeout=60)
            self.assertEqual(ended.returncode, 0, ended.stderr)
            self.assertNotIn("Traceback", ended.stderr)
            (self.home / "stopped").unlink()

    def test_the_example_counts_words(self):
        text = self.write("text", "The cat and the hat.\nA cat, a bat; the cat's hat. I, I, I, I")
        printed = subprocess.check_output([sys.executable, SOURCE / "examples/python-host/host.py", text], text=True)
        self.assertEqual(printed, "cat 3\nhat 2\nbat 1\n")


class AsyncHosts(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().slow_callback_duration = 60
        self.mirror = Mirror()
        self.host = bulkhead.AsyncHost({"plugins": [{"id": "p", "use": str(PROBE), "required": True}]}, services={"mirror": self.mirror})
        await self.host.boot()
        self.addAsyncCleanup(self.host.close)

    async def test_a_cancellation_or_a_timeout_reaches_the_provider(self):
        with self.host.events("probe.abandoned") as events:
            hanging = self.host.call("probe", "hang")
            await self.host.call("probe", "echo")
            hanging.cancel()
            self.assertTrue((await anext(events)).value)
            with self.assertRaises(BulkheadError) as caught:
                await self.host.call("probe", "hang", timeout=0.2)
            self.assertEqual((caught.exception.status, caught.exception.retryable), (Status.TIMEOUT, True))

    async def test_a_change_that_is_refused_raises_from_its_future(self):
        async def refusals(host):
            changes = [change("absent") for change in (host.restart, host.enable, host.disable, host.upgrade)]
            return [error.status for error in await asyncio.gather(*changes, host.reload({"plugin": []}), return_exceptions=True)]

        self.assertEqual(await refusals(self.host), [Status.NOT_FOUND] * 4 + [Status.CONFIG])
        await self.host.close()
        self.assertEqual(await refusals(self.host), [Status.STOPPED] * 5)
        unbooted = bulkhead.AsyncHost({"plugins": []})
        self.addAsyncCleanup(unbooted.close)
        self.assertEqual(unbooted.reload({"plugin": []}).exception().status, Status.CONFIG)

    async def test_a_refusal_that_nobody_awaits_is_logged(self):
        with self.assertLogs("asyncio") as logged:
            self.host.restart("absent")
            gc.collect()
        self.assertIn("the config has no plugin `absent`", "".join(logged.output))

    async def test_a_slow_reader_slows_the_writer_and_leaving_cancels(self):
        async for number in self.host.stream("probe", "numbers"):
            if number == 100:
                await asyncio.sleep(0.3)
                self.assertLess((await self.host.call("probe", "progress"))["yielded"], 2000)
            if number == 3000:
                break
        for _ in range(6000):
            if (await self.host.call("probe", "progress"))["streams"] == 0:
                return
            await asyncio.sleep(0.01)
        self.fail("the stream goes on")

    async def test_items_that_nobody_reads_count_against_the_limit_of_their_caller(self):
        streams = [self.host.stream("mirror", "blocks", {"count": 1, "size": 32_000_000}) for _ in range(8)]
        while self.mirror.yielded < 8:
            await self.host.call("mirror", "caller")
        with self.assertRaises(BulkheadError) as caught:
            await self.host.stream("mirror", "blocks", {"count": 1, "size": 32_000_000}).reply()
        self.assertEqual(caught.exception.status, Status.OVERFLOW)
        self.assertEqual([len(item) async for item in streams[0]], [32_000_000])

    async def test_a_reader_takes_large_items_one_at_a_time(self):
        async for _ in self.host.stream("mirror", "blocks", {"count": 30, "size": 2**20}):
            for _ in range(100):
                await self.host.call("mirror", "caller")
            self.assertLessEqual(self.mirror.yielded, 3)  # this one, one that waits, and one without credit
            break

    async def test_small_events_leave_room_for_a_large_one(self):
        with self.host.events("tick") as events:
            for value in [*range(1000), bytes(10 * 2**20)]:
                self.host.publish("tick", value)
            await self.host.call("mirror", "caller")
            first = await anext(events)
        self.assertEqual((first.value, first.missed), (0, 0))

    async def test_items_pass_both_ways_and_a_bad_one_fails_the_call(self):
        self.assertEqual([item async for item in self.host.stream("probe", "double_items", send=range(3000))], list(range(0, 6000, 2)))
        self.assertEqual(await self.host.call("probe", "sum_of_doubles", {"count": 1000}), 999_000)
        with self.assertRaisesRegex(BulkheadError, "item must be a whole number"):
            await self.host.stream("probe", "double_items", send=["one"]).reply()
        with self.assertRaisesRegex(TypeError, "item is a complex"):
            await self.host.stream("probe", "double_items", send=[1, 2j]).reply()
        with self.assertRaises(BulkheadError) as caught:
            await self.host.call("probe", "numbers")
        self.assertEqual(caught.exception.status, Status.UNSUPPORTED)

    async def test_a_reader_that_is_behind_is_told_and_the_stop_ends_its_loop(self):
        events = self.host.events("tick")
        for number in range(1030):
            self.host.publish("tick", number)
            if number % 100 == 0:
                await self.host.call("mirror", "caller")
        await self.host.call("mirror", "caller")
        await self.host.close()
        seen = [event async for event in events]
        self.assertEqual((len(seen), seen[0].value, seen[0].missed), (1024, 6, 6))

    async def test_leaving_a_loop_over_events_ends_the_subscription(self):
        async with bulkhead.AsyncHost({"plugins": []}) as host:
            events = host.events("news")
            host.publish("news", 1)
            async for _ in events:
                break
            await asyncio.sleep(0.05)
            host.publish("news", 2)
            self.assertIsNone(await anext(events, None))

    async def test_a_close_that_is_cancelled_still_ends_the_wait_for_the_stop(self):
        host = bulkhead.AsyncHost({"plugins": []})
        await host.boot()
        closing = asyncio.create_task(host.close())
        await asyncio.sleep(0)
        closing.cancel()
        await asyncio.wait_for(host.stopped(), 60)
        self.assertTrue(closing.cancelled())

    async def test_it_rests_while_nothing_happens(self):
        await self.host.settled()
        before = time.process_time()
        await asyncio.sleep(0.5)
        self.assertLess(time.process_time() - before, 0.1)


class Plugins(Scene):
    def test_an_exception_fails_its_call_with_the_traceback(self):
        host = self.boot()
        error = self.failure(host.call, "probe", "throw", {"depth": 200})
        self.assertEqual(error.status, Status.EXCEPTION)
        self.assertRegex(error.reason, r'(?s)^IndexError: list index out of range\n  Traceback.*python_probe.py", line \d+, in throw.*\[\]\[1\]')
        self.assertIn("SystemExit: 3", self.failure(host.call, "probe", "leave", {"politely": True}).reason)
        self.assertEqual(host.outcome, "ready")

    def test_asyncio_threads_and_ssl_work_beside_a_task_that_never_waits(self):
        host = self.boot()
        self.assertEqual(host.call("probe", "wait_for_others", timeout=60), [True, True])
        with host.stream("probe", "spin"):
            self.assertEqual(host.call("probe", "wait_for_others", timeout=60), [True, True])

    def test_annotations_become_schemas_and_types(self):
        typed = self.write("typed.py", """
            from __future__ import annotations
            import bulkhead, dataclasses
            from typing import Annotated, Literal, TypedDict

            class Size(TypedDict, total=False):
                width: float

            @dataclasses.dataclass
            class Node:
                name: bytes
                children: list[Node] = dataclasses.field(default_factory=list)

            class Typed(bulkhead.Plugin, wants=["metrics"]):
                '''Has types.

                And more to say.'''
                def __init__(self, port: Annotated[int, "Where.", {"maximum": 9}], mode: Literal["a", "b"] = "a") -> None: ...

                @bulkhead.method
                def show(self, tree: Node | None = None, sizes: dict[str, Size] = {}) -> str:
                    "Shows them."
                    return repr((tree, sizes))
        """)
        host = self.boot(typed, config={"port": 1})
        described = host.describe()["p"]
        self.assertEqual((described["id"], described["summary"], described["needs"][0]["optional"]), ("typed", "Has types.", True))
        self.assertEqual(described["config"], {
            "type": "object", "required": ["port"], "additionalProperties": False,
            "properties": {"port": {"type": "integer", "description": "Where.", "maximum": 9}, "mode": {"enum": ["a", "b"], "default": "a"}}})
        (method,) = described["provides"][0]["methods"]
        self.assertEqual((method["summary"], method["reply"]), ("Shows them.", {"type": "string"}))
        shown = host.call("typed", "show", {"tree": {"name": "a", "children": [{"name": b"b"}]}, "sizes": {"s": {"width": 2}}})
        self.assertEqual(shown, "(Node(name=b'a', children=[Node(name=b'b', children=[])]), {'s': {'width': 2.0}})")
        for wrong, reason in [
            ({"sizes": {"s": {"width": "2"}}}, "arguments.sizes.s.width must be a number"),
            ({"tree": {"name": "a", "children": [{}]}}, "arguments.tree.children[0] has no `name`"),
            ({"tre": None}, "the nearest valid key is `tree`"),
        ]:
            error = self.failure(host.call, "typed", "show", wrong)
            self.assertEqual(error.status, Status.ARGUMENT)
            self.assertIn(reason, error.reason)
        wrong_config = {"plugins": [{"id": "p", "use": str(typed), "config": {"port": 10}}]}
        self.assertIn("plugins.p.config.port must be at most 9", self.failure(host.reload, wrong_config).reason)

    def test_a_plain_generator_delivers_each_item_before_it_makes_the_next(self):
        source = """
            import os, time, bulkhead
            from collections.abc import Iterator

            class Tool(bulkhead.Plugin):
                @bulkhead.method
                def rows(self, path: str) -> Iterator[int]:
                    while not os.path.exists(path):
                        yield 0
                        time.sleep(0.05)
        """
        host = self.boot(self.write("tool.py", source))
        stream = host.stream("tool", "rows", {"path": str(self.home / "enough")})
        stream.next(60)
        self.write("enough", "")
        self.assertLess(len(list(stream)), 200)

    def test_decorators_and_annotations_in_strings_are_seen_through(self):
        source = """
            from __future__ import annotations
            import dataclasses, functools, typing, bulkhead
            from collections.abc import Iterator

            @dataclasses.dataclass
            class Square:
                side: int
                area: int = dataclasses.field(init=False)

                def __post_init__(self):
                    self.area = self.side**2

            class Keys(typing.TypedDict, total=hasattr(typing, "NotRequired")):
                a: getattr(typing, "NotRequired", typing.Optional)[int]

            def wrapped(function):
                return functools.wraps(function)(lambda *given, **named: function(*given, **named))

            class Tool(bulkhead.Plugin):
                @bulkhead.method
                @wrapped
                def areas(self, square: Square, keys: Keys) -> Iterator[int]:
                    yield square.area
        """
        host = self.boot(self.write("tool.py", source))
        self.assertEqual(list(host.stream("tool", "areas", {"square": {"side": 3}, "keys": {}})), [9])

        class Static:
            @staticmethod
            @bulkhead.method
            def lost():
                pass

        with self.assertRaisesRegex(TypeError, "Static.lost: .* this is a staticmethod"):
            bulkhead.Host({"plugins": []}, services={"static": Static()})

    def test_a_file_that_does_not_load_says_why(self):
        unknown_type = "import bulkhead\nclass A(bulkhead.Plugin):\n def __init__(self, a: complex): ..."
        for source, reason in [
            ("def (", "SyntaxError"),
            ("import no_such_module", "ModuleNotFoundError"),
            ("", "defines 0 subclasses of bulkhead.Plugin"),
            (unknown_type, "A.__init__: <class 'complex'> is no type"),
        ]:
            cause = self.cause(self.boot(self.write("bad.py", source)))
            self.assertEqual(cause["code"], "load_failed")
            self.assertIn(reason, cause["message"])
        self.assertIn("cannot open", self.cause(self.boot(self.home / "none.py"))["message"])
        self.assertIn("runs only in a process of its own", self.failure(self.boot, isolation="none").reason)

    def test_its_quota_holds_and_it_is_restarted_after_an_exit_or_a_block(self):
        host = self.boot(restart="on-failure", restart_delay="1ms", hold_calls="1m", heartbeat_timeout="2s")
        self.assertEqual(host.call("probe", "open_files", {"path": str(PROBE), "count": 100}), [8, "Too many open files"])
        for restarts, (method, arguments, status) in enumerate([("leave", {"politely": False}, Status.CRASHED), ("block", None, Status.HUNG)], 1):
            self.assertEqual(self.failure(host.call, "probe", method, arguments).status, status)
            self.assertEqual(host.call("probe", "add"), [0, 1])
            self.assertEqual(host.report()["plugins"][0]["restarts"], restarts)

    def test_an_upgrade_keeps_its_state_and_a_failed_one_its_code(self):
        def install(build):
            return self.write("probe.py", PROBE.read_text().replace("BUILD = 0", f"BUILD = {build}"))

        host = self.boot(install(1), restart="on-failure", restart_delay="1ms", hold_calls="1m")
        self.assertEqual(host.call("probe", "add"), [1, 1])
        install(2)
        host.upgrade("p")
        self.assertEqual(host.call("probe", "add"), [2, 2])
        install(-1)
        self.assertIn("this build does not start", self.failure(host.upgrade, "p").reason)
        self.assertEqual(host.call("probe", "add"), [2, 3])
        self.assertEqual(host.call("probe", "wait_for_others", timeout=60), [True, True])
        self.failure(host.call, "probe", "leave", {"politely": False})
        self.assertEqual(host.call("probe", "add"), [2, 1])

    def test_a_change_gives_its_result(self):
        def config(**keys):
            return {"plugins": [{"id": "p", "use": str(PROBE), **keys}]}

        host = self.boot()
        self.assertEqual(host.restart("p"), {"id": "p", "state": "active", "cause": None, "version": "2.5"})
        host.call("probe", "add")
        self.assertIn("with its old entry", self.failure(host.upgrade, "p", config(config={"refuse": True})).reason)
        host.upgrade("p", config(config={"answer": 42}))
        self.assertEqual([host.call("probe", "describe")["config"], host.call("probe", "add")], [{"answer": 42}, [0, 2]])
        self.assertEqual(host.disable("p")["state"], "disabled")
        self.assertIn("p is disabled", self.failure(host.restart, "p").reason)
        self.assertEqual(host.reload(config(config={"refuse": True}))["outcome"], "degraded")
        self.assertIn("it refuses its config", self.failure(host.enable, "p").reason)

    def test_a_sandbox_confines_it(self):
        host = self.boot(sandbox={"provides": "probe"})
        if (cause := self.cause(host)) and cause["code"] == "sandbox_failed":
            self.skipTest(cause["message"])
        self.assertEqual(host.call("probe", "wait_for_others", timeout=60), [True, True])
        self.assertEqual(host.call("probe", "open_files", {"path": str(self.write("private", ""))}), [0, "Permission denied"])
        self.assertEqual(self.failure(host.call, "probe", "relay", {"service": "mirror", "method": "caller"}).status, Status.DENIED)
        host.call("probe", "keep", {"text": "mine"})
        self.assertEqual((self.home / "plugin-data/p/kept").read_text(), "mine")

    def test_it_speaks_in_the_log_and_the_report(self):
        with self.assertLogs("bulkhead", logging.INFO) as logs:
            host = self.boot()
            host.call("probe", "speak", {"secret": "hunter2hunter2"})
            eventually(lambda: "p: the key is" in str(logs.output))
        self.assertNotIn("hunter2", str(logs.output))
        eventually(lambda: host.outcome == "degraded")
        self.assertIn("hoarse", host.report_text())
        self.assertEqual(host.report()["plugins"][0]["details"], {"summary": "talkative"})


class Borrower:
    """It holds on to each file object, so that only a close can free the descriptor."""

    def __init__(self):
        self.seen = []
        self.may_go_on = threading.Event()

    @bulkhead.method
    def read(self, file: BinaryIO, keep: bool = False) -> bytes:
        self.seen.append(bulkhead.keep(file) if keep else file)
        return file.read(2)

    @bulkhead.method
    def first_line(self, file: BinaryIO | None):
        return file and file.readline()

    @bulkhead.method
    def lines(self, files: list[IO[bytes]]):
        self.seen += files
        yield from files[-1]

    @bulkhead.method
    def echo(self, value, /):
        return value

    @bulkhead.method
    async def read_in_thread(self, file: BinaryIO, by_number: bool):
        def read(file):
            number = file.fileno() if by_number else None
            self.seen.append(weakref.ref(file))
            try:
                self.seen.append(self.may_go_on.wait(60) and os.read(number, 9) if by_number else file.read1())
            except OSError as error:
                self.seen.append(error.errno)

        await asyncio.to_thread(read, file)


def descriptors_of(path, process="self"):
    return sum(os.path.realpath(link) == str(path) for link in Path(f"/proc/{process}/fd").iterdir())


class Files(Scene):
    def setUp(self):
        super().setUp()
        self.path = self.write("input", "one\ntwo\nthree")
        self.borrower = Borrower()
        self.host = bulkhead.Host({"plugins": []}, services={"borrower": self.borrower, "mirror": self.mirror})
        self.addCleanup(self.host.close)

    def test_a_file_is_lent_flushed_at_its_position_and_with_its_access(self):
        with open(self.path, "rb") as file:
            file.readline()
            with self.host.call("borrower", "echo", file) as back:
                self.assertEqual((back.mode, back.tell(), back.readline(2), back.read(3), list(back)), ("rb", 4, b"tw", b"o\nt", [b"hree"]))
                self.assertRaises(io.UnsupportedOperation, back.write, b"x")
            self.assertEqual(list(self.host.stream("borrower", "lines", {"files": [file]})), [b"two\n", b"three"])
            self.assertEqual(file.read(), b"two\nthree")
        with open(self.path, "w+") as file:
            file.write("head ")
            whole, narrowed, by_number = self.host.call("borrower", "echo", [file, bulkhead.lend(file, "w"), bulkhead.lend(file.fileno(), "r")])
        self.host.close()
        with whole, narrowed, by_number:
            self.assertEqual([whole.mode, narrowed.mode, by_number.mode], ["rb+", "wb", "rb"])
            self.assertEqual((narrowed.write(b"tail"), by_number.read(), whole.seek(0), whole.read()), (4, b"tail", 0, b"head tail"))
            self.assertRaises(OSError, os.write, by_number.fileno(), b"x")
        self.assertEqual(descriptors_of(self.path), 0)

    def test_a_file_in_arguments_is_closed_with_its_call_unless_it_is_kept(self):
        with open(self.path, "rb") as file:
            self.assertEqual([self.host.call("borrower", "read", {"file": file, "keep": keep}) for keep in (False, True)], [b"on"] * 2)
            self.assertEqual(self.failure(self.host.call, "borrower", "lines", {"files": [file]}).status, Status.UNSUPPORTED)
        dropped, kept = self.borrower.seen
        self.assertRaisesRegex(ValueError, "closed when its call ends", dropped.read)
        self.assertEqual((kept.read(1), descriptors_of(self.path)), (b"e", 1))
        kept.close()
        self.assertEqual(descriptors_of(self.path), 0)

    def test_a_file_may_be_optional(self):
        with open(self.path, "rb") as file:
            self.assertEqual([self.host.call("borrower", "first_line", {"file": each}) for each in (None, file)], [None, b"one\n"])

    def abandon_a_reading_thread(self, by_number):
        """Gives the writing end of the pipe that it reads, and the number under which it knows that."""
        reader, writer = os.pipe()
        self.addCleanup(os.close, writer)
        self.addCleanup(self.borrower.may_go_on.set)
        stream = self.host.stream("borrower", "read_in_thread", {"file": bulkhead.lend(reader), "by_number": by_number})
        os.close(reader)
        eventually(lambda: self.borrower.seen and (by_number or self.borrower.seen[0]()._users == 2))
        number = self.borrower.seen[0]()._descriptor
        stream.close()
        eventually(lambda: self.borrower.seen[0]().closed)
        self.host.call("mirror", "caller")
        return writer, number

    def test_a_close_lets_a_read_under_way_finish(self):
        writer, number = self.abandon_a_reading_thread(by_number=False)
        self.assertTrue(os.path.sameopenfile(writer, number))
        os.write(writer, b"late")
        eventually(lambda: len(self.borrower.seen) == 2)
        self.assertEqual(self.borrower.seen[1], b"late")
        self.assertRaises(BrokenPipeError, os.write, writer, b"x")

    def test_a_number_that_a_thread_still_has_passes_to_no_other_file(self):
        writer, number = self.abandon_a_reading_thread(by_number=True)
        self.assertRaises(BrokenPipeError, os.write, writer, b"x")
        self.assertEqual(os.readlink(f"/proc/self/fd/{number}"), "/")
        self.borrower.may_go_on.set()
        eventually(lambda: len(self.borrower.seen) == 2)
        self.assertEqual(self.borrower.seen[1], errno.EBADF)
        eventually(lambda: descriptors_of("/") == 0)

    def test_what_cannot_be_lent_says_why(self):
        with open(self.path, "rb") as closed:
            pass
        with open(self.path) as file, gzip.open(self.path) as packed:
            for unfit, kind, message in [
                (closed, ValueError, "a file that is closed"),
                (io.StringIO(), TypeError, "a StringIO, which has no descriptor"),
                (packed, TypeError, "a GzipFile, whose descriptor has the compressed bytes"),
                (bulkhead.lend(file, "rw"), ValueError, "a file that is not open for writing"),
                (bulkhead.lend(-1), ValueError, "the descriptor -1, which is not open"),
            ]:
                self.assertRaisesRegex(kind, rf"^arguments\.file is {message}", self.host.call, "borrower", "read", {"file": unfit})
            self.assertRaisesRegex(TypeError, "not a str", bulkhead.lend, "input")
            self.assertRaisesRegex(ValueError, "not 'rb'", bulkhead.lend, file, "rb")
            self.assertRaisesRegex(TypeError, r"^value\[0\] is a file, which can only be in", self.host.publish, "news", [file])
            self.assertEqual(self.failure(self.host.call, "mirror", "echo", file).status, Status.UNSUPPORTED)
            self.assertIn("must be a lent file", self.failure(self.host.call, "borrower", "read", {"file": "input"}).reason)
            next(file)
            self.assertRaisesRegex(ValueError, "position is unknown", self.host.call, "borrower", "echo", file)
        self.assertEqual(descriptors_of(self.path), 0)

    def test_an_async_host_and_a_plugin_lend_to_each_other(self):
        plugin = self.write("lender.py", """
            import bulkhead
            from typing import BinaryIO

            class Lender(bulkhead.Plugin):
                @bulkhead.method(takes_files=True)
                async def pass_on(self, file):
                    return await self.context.call("borrower", "read", {"file": file})

                @bulkhead.method
                def open(self, path: str) -> BinaryIO:
                    return open(path, "rb")
        """)

        async def use():
            async with bulkhead.AsyncHost({"plugins": [{"id": "p", "use": str(plugin)}]}, services={"borrower": self.borrower}) as host:
                with await host.call("lender", "open", {"path": str(self.path)}) as file:
                    self.assertEqual(file.readline(), b"one\n")
                    passing = host.call("lender", "pass_on", {"file": file})
                self.assertEqual((await passing, descriptors_of(self.path)), (b"tw", 0))
                self.assertEqual(host.describe()["p"]["provides"][0]["methods"][1]["reply"], {"type": "file"})

        asyncio.run(use())


class Pools(Scene):
    WORKER = """
        import bulkhead, ctypes, os, subprocess
        from typing import BinaryIO

        class Worker(bulkhead.Plugin, id="p", descriptor_limit=16):
            @bulkhead.method
            def process(self, gate: BinaryIO, arrival: BinaryIO) -> int:
                arrival.write(b".")
                gate.read()
                return os.getpid()

            @bulkhead.method
            def shout(self, source: BinaryIO, target: BinaryIO) -> int:
                target.write(source.readline())
                subprocess.run(["tr", "a-z", "A-Z"], stdin=source, stdout=target, check=True)
                return os.getpid()

            @bulkhead.method
            def open(self, path: str):
                open(path)

            @bulkhead.method
            def read_null(self):
                ctypes.string_at(0)

            @bulkhead.method
            def loop_for_ever(self):
                while True:
                    pass
    """

    def test_two_instances_work_at_once_and_a_crash_names_its_python_function(self):
        host = self.boot(self.write("worker.py", self.WORKER), instances=2)
        gate, opener, arrivals, arrival = (open(end, mode, 0) for end, mode in zip(os.pipe() + os.pipe(), ["rb", "wb"] * 2))
        with ThreadPoolExecutor() as threads, gate, opener, arrivals, arrival:
            calls = [threads.submit(host.call, "p", "process", {"gate": gate, "arrival": arrival}) for _ in range(2)]
            for _ in calls:
                self.assertTrue(select.select([arrivals], [], [], 60)[0])
                arrivals.read(1)
            opener.close()
            self.assertEqual(len({call.result() for call in calls}), 2)
        error = self.failure(host.call, "p", "read_null")
        self.assertEqual(error.status, Status.CRASHED)
        self.assertRegex(error.reason, r'(?s)SIGSEGV.*worker.py", line \d+ in read_null')
        self.assertIn("FileNotFoundError", self.failure(host.call, "p", "open", {"path": str(self.home / "none")}).reason)

    def test_an_endless_loop_is_ended_and_named(self):
        host = self.boot(self.write("worker.py", self.WORKER), instances=1, call_timeout="300ms")
        error = self.failure(host.call, "p", "loop_for_ever")
        self.assertEqual(error.status, Status.HUNG)
        self.assertRegex(error.reason, r'worker.py", line \d+ in loop_for_ever')

    def test_a_sandbox_without_a_grant_gives_lent_files_to_a_subprocess(self):
        host = self.boot(self.write("worker.py", self.WORKER), instances=1, sandbox={"spawn": True})
        if (cause := self.cause(host)) and cause["code"] == "sandbox_failed":
            self.skipTest(cause["message"])
        path, output = self.write("input", "one\ntwo\n"), self.home / "output"
        self.assertIn("PermissionError", self.failure(host.call, "p", "open", {"path": str(path)}).reason)
        for _ in range(20):  # more than its quota could leak
            with open(path, "rb") as source, open(output, "wb") as target:
                process = host.call("p", "shout", {"source": source, "target": target})
            self.assertEqual(output.read_text(), "one\nTWO\n")
        eventually(lambda: sum(descriptors_of(each, owner) for each in (path, output) for owner in ("self", process)) == 0)
