"""Runs with Python for Windows, in a folder where the wheel is installed. See .ci/windows_packages.sh."""

import asyncio
import os
import subprocess
import sys
import tempfile
import unittest
from typing import BinaryIO

import bulkhead


class Store:
    @bulkhead.method
    def read(self, file: BinaryIO) -> bytes:
        return file.read()


class OnWindows(unittest.TestCase):
    def test_it_boots_a_home_with_8780_records_and_an_empty_lock(self):
        self.assertEqual(sys.platform, "win32")
        lock = "python-home/.credentials.yaml.lock"
        self.assertEqual(os.path.getsize(lock), 0)
        plugins = [{"id": "credentials", "use": "credentials"}, {"id": "sessions", "use": "session-cache", "required": True}]
        with bulkhead.Host({"plugins": plugins}, home="python-home") as host:
            page = host.call("sessions", "list", {"wait": True, "limit": 5})
            self.assertEqual((page["counts"]["loaded"], len(page["sessions"])), (8780, 5))
            host.call("credentials", "set", {"name": "KEY", "value": "value"})
        self.assertFalse(os.path.exists(lock))

    def test_asyncio_drives_an_isolated_plugin(self):
        async def use():
            entry = {"id": "probe", "use": os.path.abspath("probe.dll"), "isolation": "process", "required": True}
            async with bulkhead.AsyncHost({"plugins": [entry]}) as host:
                self.assertEqual(await host.call("probe", "echo", ["é", b"\0", 1.5]), ["é", b"\0", 1.5])
                with self.assertRaises(bulkhead.BulkheadError) as raised:
                    await host.call("probe", "hang", timeout=0.02)
                self.assertEqual(raised.exception.status, bulkhead.Status.TIMEOUT)

        asyncio.run(use())

    def test_a_file_is_lent(self):
        with tempfile.TemporaryDirectory() as folder, bulkhead.Host({"plugins": []}, services={"store": Store()}) as host:
            with open(f"{folder}/lent", "w+b") as file:
                file.write(b"one\r\n\x1atwo")
                file.seek(0)
                self.assertEqual(host.call("store", "read", {"file": bulkhead.lend(file)}), b"one\r\n\x1atwo")

    def test_it_brings_the_command(self):
        self.assertTrue(os.path.exists("installed/bin/bulkhead.exe"))
        self.assertTrue(subprocess.check_output([sys.executable, "-m", "bulkhead", "describe", "drill"]).startswith(b"drill "))


if __name__ == "__main__":
    unittest.main()
