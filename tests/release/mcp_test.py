"""Real MCP servers as plugins, and `bulkhead mcp` for real clients."""

import json
import shutil
import subprocess

from hosts import HostCase
from support import BUILD, COMMAND, SOURCE, run

FAKE = str(BUILD / "tests/plugins/mcp-server")
SERVER = "node_modules/@modelcontextprotocol/server-{}/dist/index.js"

BLOB = """
import asyncio
from collections.abc import Iterator
import bulkhead

class Blob(bulkhead.Plugin):
    @bulkhead.method
    def reverse(self, data: bytes) -> bytes:
        '''Turns it round.

        The last byte comes first.
        '''
        return data[::-1]

    @bulkhead.method
    def measure(self, parts: list[bytes | None], title: str) -> dict:
        return {"sizes": [len(part or b"") for part in parts], "title": title}

    @bulkhead.method
    def count(self, end: int) -> Iterator[int]:
        yield from range(end)

    @bulkhead.method
    async def wait(self) -> None:
        print("it waits", flush=True)
        try:
            await asyncio.sleep(600)
        finally:
            print("its wait was cancelled", flush=True)

    @bulkhead.method
    def double(self, number: int, /) -> int:
        return 2 * number
"""

MODERN_ONLY = """
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'

const said = (text) => ({ content: [{ type: 'text', text }] })
serveStdio(() => {
  const server = new McpServer({ name: 'modern', version: '7' })
  server.registerTool('grow', {}, () => server.registerTool('extra', {}, () => said('extra')) && said('grown'))
  return server
}, { legacy: 'reject' })
"""


class WithPeers(HostCase):
    def setUp(self):
        super().setUp()
        (self.directory / "node_modules").symlink_to(BUILD / "peers/node_modules")

    def answer(self, *call):
        return json.loads(self.call(*call).stdout)


class Servers(WithPeers):
    def test_the_file_server_reaches_only_its_grants(self):
        self.write("docs/a.txt", "alpha")
        self.write("private/b.txt", "beta")
        command = ["node", SERVER.format("filesystem"), "docs", "private"]
        self.start({"id": "files", "run": command, "sandbox": {"read": "node_modules", "write": "docs"}})
        self.assertEqual(self.answer("files", "read_text_file", {"path": "a.txt"})["structuredContent"], {"content": "alpha"})
        self.call("files", "write_file", {"path": "new.txt", "content": "written"})
        self.assertEqual((self.directory / "docs/new.txt").read_text(), "written")
        self.assertIn("EACCES", self.call("files", "read_text_file", {"path": str(self.directory / "private/b.txt")}, status=1).stderr)
        self.assertIn("`path`", self.call("files", "read_text_file", {}, status=None).stderr)
        self.assertIn("files: Secure MCP Filesystem Server", self.log.read_text())

        shown = run(COMMAND, "describe", self.config, "files", "--json", "--home", self.home).stdout
        tool = next(method for method in json.loads(shown)["provides"][0]["methods"] if method["name"] == "read_text_file")
        self.assertEqual(tool["arguments"]["required"], ["path"])
        self.assertIn("content", tool["reply"]["properties"]["structuredContent"]["properties"])

    def test_the_server_of_everything(self):
        entry = {"id": "all", "run": ["node", SERVER.format("everything")], "sandbox": {"read": "node_modules"}, "env": {"COLOUR": "red"}}
        self.start(entry)
        self.assertIn("42", self.answer("all", "get-sum", {"a": 40, "b": 2})["content"][0]["text"])
        self.assertEqual(self.answer("all", "get-tiny-image")["content"][1]["mimeType"], "image/png")
        variables = json.loads(self.answer("all", "get-env")["content"][0]["text"])
        self.assertEqual(variables["COLOUR"], "red")
        self.assertNotIn("BULKHEAD_BUILD", variables)
        lines = self.call("all", "trigger-long-running-operation", {"duration": 0.2, "steps": 2}).stdout.splitlines()
        self.assertEqual([json.loads(line) for line in lines[:2]], [{"progress": 1, "total": 2}, {"progress": 2, "total": 2}])

    def test_a_server_that_is_only_modern(self):
        self.write("modern.mjs", MODERN_ONLY)
        self.start({"id": "modern", "run": ["node", "modern.mjs"]})
        (plugin,) = self.ask_json("report")["plugins"]
        self.assertEqual((plugin["version"], plugin["details"]["protocol"]), ("7", "2026-07-28"))
        self.call("modern", "grow")
        self.assertEqual(self.answer("modern", "extra")["content"][0]["text"], "extra")

    def test_call_prints_the_result_or_fails(self):
        config = self.write("config.yaml", {"plugins": [{"id": "fake", "run": [FAKE]}]})
        self.assertEqual(json.loads(self.ask("call", config, "fake", "log").stdout), {"content": [], "structuredContent": True})
        self.assertIn("no such city", self.ask("call", config, "fake", "fail", status=1).stderr)


class Serving(WithPeers):
    def setUp(self):
        super().setUp()
        self.write("blob.py", BLOB)
        plugins = [{"id": "blob", "use": "blob.py"}, {"id": "fake", "run": [FAKE], "start": "on-demand"}, {"id": "credentials", "use": "credentials"}]
        self.command = [str(word) for word in (COMMAND, "mcp", self.write("config.yaml", {"plugins": plugins}), "--home", self.home, "--expose")]

    def converse(self, *messages):
        lines = [each if isinstance(each, str) else json.dumps(each) for each in messages]
        ended = subprocess.run([*self.command, "fake"], input="\r\n".join(lines), capture_output=True, text=True, timeout=60, check=True)
        return [json.loads(line) for line in ended.stdout.splitlines()]

    def test_the_official_clients_list_call_and_cancel(self):
        shutil.copy(SOURCE / "tests/peers/mcp_client.mjs", self.directory)
        for era in ["legacy", "modern"]:
            shutil.rmtree(self.home, ignore_errors=True)
            self.assertIn("all is as it should be", run("node", self.directory / "mcp_client.mjs", era, *self.command, "blob", "fake").stdout)

    def test_what_it_does_not_serve_gets_the_protocols_errors(self):
        def request(method, **params):
            return {"jsonrpc": "2.0", "id": method, "method": method, "params": params}

        future = {"io.modelcontextprotocol/protocolVersion": "2031-01-01"}
        *errors, batch, session = self.converse(
            "not json", {"id": 1}, request("resources/list"), request("tools/call", name="blob_count"), request("tools/list", _meta=future),
            {"jsonrpc": "2.0", "method": "notifications/unknown"}, [request("ping")], request("initialize", protocolVersion="2024-11-05"),
        )
        self.assertEqual([each["error"]["code"] for each in errors], [-32700, -32600, -32601, -32602, -32022])
        self.assertEqual(batch, [{"jsonrpc": "2.0", "id": "ping", "result": {}}])
        self.assertEqual(session["result"]["protocolVersion"], "2024-11-05")

    def test_progress_is_passed_on_and_a_call_is_answered_after_the_end_of_the_input(self):
        params = {"name": "fake_progress", "_meta": {"progressToken": "t"}}
        *progress, answer = self.converse({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        self.assertEqual([each["params"] for each in progress], [{"progress": step, "total": 3, "progressToken": "t"} for step in (1, 2, 3)])
        self.assertEqual(answer["result"], {"content": []})

    def test_it_exposes_only_what_is_named(self):
        self.assertIn("--expose", run(*self.command[:-1], status=2).stderr)
        self.assertIn("`blbo`", run(*self.command, "blbo", status=2).stderr)
