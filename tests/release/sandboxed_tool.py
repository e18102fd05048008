"""A plugin that does ordinary work with other people's programs and libraries, below a folder."""

import getpass
import hashlib
import mimetypes
import multiprocessing
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import bulkhead


class Tool(bulkhead.Plugin):
    @bulkhead.method
    def shell(self, script: str, folder: str = "/") -> str:
        ended = subprocess.run(["sh", "-ec", script], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return f"{ended.stdout}status {ended.returncode}"

    @bulkhead.method
    def index(self, folder: str) -> str:
        """With so small a cache, the sort needs temporary files."""
        base = sqlite3.connect(Path(folder, "base"))
        base.executescript(
            """pragma cache_size = 16; pragma temp_store = file;
            create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000)
                select printf('%040d', i * 7919 % 200003) as k from n;
            create index by_k on t (k);"""
        )
        return repr(base.execute("select count(*), max(k) from t indexed by by_k").fetchall())

    @bulkhead.method
    def arrays(self, folder: str) -> str:
        import numpy

        matrix = numpy.arange(90000.0).reshape(300, 300)
        numpy.save(Path(folder, "product"), matrix @ matrix.T)
        return hashlib.sha256(numpy.load(Path(folder, "product.npy")).tobytes()).hexdigest()

    @bulkhead.method
    def pool(self, folder: str) -> str:
        with multiprocessing.get_context("fork").Pool(2) as pool:
            return repr(pool.map(abs, range(-50, 0)))

    @bulkhead.method
    def manager(self, folder: str) -> str:
        with multiprocessing.get_context("fork").Manager() as manager:
            return str(manager.list([1]))

    @bulkhead.method
    def library(self, folder: str) -> str:
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile():
            original = Path(scratch, "a")
            original.write_text("a")
            original.chmod(0o751)
            os.utime(original, (1000, 2000))
            copy = Path(shutil.copy2(original, folder)).stat()
        facts = mimetypes.guess_type("a.png"), getpass.getuser(), time.strftime("%H %Z", time.localtime(0)), os.cpu_count()
        return repr((oct(copy.st_mode), copy.st_mtime, facts, sys.prefix, sys.flags, sys.path[1:]))

    @bulkhead.method
    def read_later(self, turn: str, path: str) -> list[str]:
        """By itself, and by a child."""
        Path(turn).write_text("")
        Path(turn).read_text()
        return [Path(path).read_text(), subprocess.check_output(["cat", path], text=True)]

    @bulkhead.method
    def imported(self, name: str) -> str:
        return __import__(name).VALUE

    @bulkhead.method
    def get(self, url: str, authority: str) -> str:
        import ssl

        with urllib.request.urlopen(url, context=ssl.create_default_context(cafile=authority), timeout=60) as answer:
            return answer.read().decode()
