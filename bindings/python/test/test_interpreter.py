"""What ordinary Python code expects of the interpreter that it runs in."""

import asyncio
import compileall
import importlib.util
import logging
import os
import py_compile
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from unittest import mock

import bulkhead
from scene import Scene, eventually

EVALUATOR = """
    import os, sys, bulkhead
    class Tool(bulkhead.Plugin):
        @bulkhead.method
        def evaluate(self, text: str, /):
            return eval(text)
"""


class Evaluating(Scene):
    def evaluate(self, text, **keys):
        with self.boot(self.write("tool.py", EVALUATOR), required=True, **keys) as host:
            return host.call("tool", "evaluate", text)

    def set_environment(self, **variables):
        patch = mock.patch.dict(os.environ, variables)
        patch.start()
        self.addCleanup(patch.stop)


class Interpreters(Evaluating):
    def test_a_program_that_is_no_interpreter_is_not_run_as_one(self):
        self.set_environment(BULKHEAD_PYTHON="", PATH=str(self.home))
        with mock.patch.object(sys, "executable", "/bin/false"):
            self.assertEqual(self.evaluate("sys.prefix"), sys.prefix)
        with mock.patch.object(sys, "frozen", True, create=True):
            (self.home / "python3").symlink_to(sys.executable)
            self.assertEqual(self.evaluate("sys.executable"), str(self.home / "python3"))

    def test_os_environ_follows_what_c_code_has_set_before_the_load(self):
        self.set_environment(PYTHONPATH=str(self.home), GONE="1")
        self.write("sitecustomize.py", "import ctypes; c = ctypes.CDLL(None); c.setenv(b'NEW', b'a=b', 1); c.unsetenv(b'GONE')")
        self.assertEqual(self.evaluate("os.environ['NEW'], 'GONE' in os.environ"), ["a=b", False])


class Logging(Scene):
    def lines_of(self, setup, **keys):
        source = f"""
            import logging, logging.config, bulkhead
            {setup}
            logging.warning("at the import")
            class Tool(bulkhead.Plugin):
                def start(self):
                    logging.getLogger(__name__).debug("in %s", "detail")
                    logging.getLogger("library").info("a note")
                    try:
                        1 / 0
                    except ZeroDivisionError:
                        logging.exception("it broke")
                    print("the end")
        """
        with self.assertLogs("bulkhead", logging.DEBUG) as logs, self.boot(self.write("tool.py", source), **keys):
            eventually(lambda: "the end" in str(logs.output) or (keys and "it broke" in str(logs.output)))
        self.assertEqual(str(logs.output).count("ZeroDivisionError: division by zero"), 1)
        lines = [(record.levelname, record.getMessage().splitlines()[0]) for record in logs.records]
        return [(level, line[3:]) for level, line in lines if line.startswith("p: ") and line != "p: the end"]

    def test_each_record_arrives_once_at_its_level(self):
        lines = [("WARNING", "at the import"), ("DEBUG", "in detail"), ("INFO", "library: a note"), ("ERROR", "it broke")]
        self.assertEqual(self.lines_of(""), lines)
        self.assertEqual(self.lines_of("", log_level="warning"), [lines[0], lines[3]])
        self.assertEqual(self.lines_of("logging.root.addHandler(logging.StreamHandler())"), lines)

    def test_its_own_configuration_holds(self):
        lines = [("WARNING", "> at the import"), ("INFO", "> a note"), ("ERROR", "> it broke")]
        self.assertEqual(self.lines_of("logging.basicConfig(level='INFO', format='> %(message)s')"), lines)
        handlers = {"h": {"class": "logging.StreamHandler", "stream": "ext://sys.stdout", "formatter": "f"}}
        config = {"version": 1, "formatters": {"f": {"format": "> %(message)s"}}, "handlers": handlers, "root": {"level": 20, "handlers": ["h"]}}
        self.assertEqual(self.lines_of(f"logging.config.dictConfig({config})"), lines)
        self.assertEqual(len(self.lines_of(f"logging.basicConfig(level='ERROR', filename={str(self.home / 'log')!r})")), 1)
        self.assertIn("it broke", (self.home / "log").read_text())

    def test_what_an_import_logs_before_it_fails_is_kept(self):
        with self.assertLogs("bulkhead") as logs, self.boot(self.write("tool.py", "import logging; logging.error('no model'); 1 / 0")):
            eventually(lambda: "p: no model" in str(logs.output))


class Exits(Scene):
    def test_an_exit_in_a_task_or_a_callback_of_a_plugin_ends_only_that(self):
        source = """
            import asyncio, sys, bulkhead
            async def leave():
                sys.exit(3)
            class Tool(bulkhead.Plugin):
                @bulkhead.method
                async def work(self) -> str:
                    asyncio.get_running_loop().call_later(0.01, sys.exit, 4)
                    self.task = asyncio.create_task(leave())
                    await asyncio.sleep(0.05)
                    return "done"
                @bulkhead.method
                async def send(self) -> None:
                    await self.context.stream("mirror", "total", send=map(sys.exit, [5])).reply()
        """
        with self.assertLogs("bulkhead", logging.ERROR) as logs:
            host = self.boot(self.write("tool.py", source))
            self.assertEqual(host.call("tool", "work", timeout=20), "done")
            eventually(lambda: "SystemExit(3)" in str(logs.output) and "SystemExit(4)" in str(logs.output))
        self.assertIn("SystemExit: 5", self.failure(host.call, "tool", "send", timeout=20).reason)

    def test_so_it_is_in_a_service_of_a_blocking_host(self):
        class Leaver:
            @bulkhead.method
            async def work(self):
                asyncio.get_running_loop().call_soon(sys.exit)
                return await asyncio.sleep(0.01, "done")

        with self.assertLogs("asyncio", logging.ERROR):
            self.assertEqual(self.serve(Leaver())("work"), "done")


class ProcessPools(Scene):
    SOURCE = """
        import asyncio, concurrent.futures, dataclasses, logging, multiprocessing, bulkhead
        @dataclasses.dataclass
        class Square:
            area: int
        def square(side):
            logging.warning("squaring")
            return Square(side * side)
        class Tool(bulkhead.Plugin):
            @bulkhead.method
            async def work(self, how: str) -> Square:
                with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context(how)) as pool:
                    return await asyncio.get_running_loop().run_in_executor(pool, square, 7)
    """

    def setUp(self):
        super().setUp()
        logger = logging.getLogger("bulkhead")
        self.addCleanup(logger.setLevel, logger.level)
        logger.setLevel(logging.INFO)

    def work_by_each_method(self, host):
        for how in ("fork", "spawn", "forkserver"):
            with self.subTest(how), self.assertLogs("bulkhead") as logs:
                self.assertEqual(host.call("tool", "work", {"how": how}, timeout=60), {"area": 49})
                eventually(lambda: "squaring" in str(logs.output))

    def test_workers_run_the_code_of_their_plugin_though_its_file_has_changed(self):
        host = self.boot(self.write("tool.py", self.SOURCE), fds={"limit": 32})
        self.write("tool.py", "broken(")
        self.work_by_each_method(host)

    def test_they_work_in_a_sandbox(self):
        host = self.boot(self.write("tool.py", self.SOURCE), fds={"limit": 32}, sandbox={"spawn": True, "provides": "tool"})
        if (cause := self.cause(host)) and cause["code"] == "sandbox_failed":
            self.skipTest(cause["message"])
        self.work_by_each_method(host)


class Bytecode(Evaluating):
    def setUp(self):
        super().setUp()
        self.site = self.home / "site-packages"
        self.site.mkdir()
        self.set_environment(PYTHONPATH=str(self.site), PYTHONDONTWRITEBYTECODE="")

    def release(self, path, rate):
        """Each release has the same size, time and inode."""
        time.sleep(0.02)  # the clock of files ticks more coarsely
        path.write_text(f"RATE = {rate}")
        os.utime(path, (1000, 1000))
        time.sleep(0.02)

    def test_a_changed_module_is_compiled_again(self):
        modules = {self.home / "beside.py": "TIMESTAMP", self.site / "installed.py": "TIMESTAMP", self.site / "hashed.py": "UNCHECKED_HASH"}
        for path, mode in modules.items():
            self.release(path, 1)
            py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode[mode])
        for rate in (2, 3):
            for path in modules:
                self.release(path, rate)
            self.assertEqual(self.evaluate("[__import__(name).RATE for name in ('beside', 'installed', 'hashed')]"), [rate] * 3)

    def test_an_installed_package_keeps_its_bytecode_also_if_unpacked_in_another_order(self):
        for name in ("compiled", "unpacked"):
            (self.site / name).mkdir()
            self.release(self.site / name / "__init__.py", 1)
        compileall.compile_dir(self.site, quiet=1, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
        caches = {path: path.read_bytes() for path in self.site.glob("*/__pycache__/*")}
        source = self.site / "unpacked/__init__.py"
        os.utime(importlib.util.cache_from_source(source), (1000, 1000))
        self.release(source, 1)
        os.utime(source.parent, (1000, 1000))
        self.assertEqual(self.evaluate("__import__('compiled').RATE, __import__('unpacked').RATE"), [1, 1])
        self.assertEqual({path: path.read_bytes() for path in caches}, caches)
        self.release(source, 2)
        self.assertEqual(self.evaluate("__import__('unpacked').RATE"), 2)

    def test_the_files_that_a_description_depends_on_are_listed(self):
        for path in (self.home / "beside.py", self.site / "installed.py", self.site / "unused.py"):
            path.write_text("import csv")
        listing = "__import__('beside') and __import__('installed') and sys.modules['bulkhead._plugin_file'].imported_files()"
        files = set(map(Path, self.evaluate(listing)))
        own = {self.home / "tool.py", self.home / "beside.py", self.site, self.site / "installed.py"}
        self.assertEqual({path for path in files if path.is_relative_to(self.home)}, own)
        self.assertIn(Path(bulkhead.__file__).parent.parent, files)
        self.assertEqual([path.name for path in files if path.name in ("csv.py", "os.py", "bulkhead-helper.pyz")], ["bulkhead-helper.pyz"])


class Archive(Scene):
    """The helper's own start."""

    PACKED = Path(bulkhead.__file__).with_name("native") / "bulkhead-helper.pyz"

    def start(self, archive, *flags):
        """Gives how many of the package's modules were compiled, and the modules that were imported."""
        script = f"""if True:
            import sys
            compiled = []
            sys.addaudithook(lambda event, details: event == "compile" and compiled.append(str(details[1])))
            sys.path.insert(0, {str(archive)!r})
            import bulkhead_archive
            bulkhead_archive.install()
            import bulkhead._helper
            print(sum(name.rpartition("/")[2] == "_helper.py" for name in compiled), *sys.modules)
        """
        count, *modules = subprocess.check_output([sys.executable, "-IS", *flags, "-c", script], text=True).split()
        return int(count), modules

    def copy_without_bytecode(self, target, digest=b""):
        """As another version of Python sees the archive."""
        with zipfile.ZipFile(self.PACKED) as packed, zipfile.ZipFile(target, "w") as copy:
            for name in packed.namelist():
                if name.endswith(".py") or name == "contents":
                    copy.writestr(name, (digest if name == "contents" else b"") + packed.read(name))
        return target

    def test_any_version_compiles_it_once_and_again_when_it_has_changed(self):
        archive = self.copy_without_bytecode(self.home / "helper.pyz")
        self.assertEqual([self.start(archive, *flags)[0] for flags in (["-B"], [], [])], [1, 1, 0])
        count, modules = self.start(self.copy_without_bytecode(archive, b"new"))
        self.assertEqual(count, 1)
        floor = subprocess.check_output([sys.executable, "-ISc", "import asyncio, sys; print(*sys.modules)"], text=True).split()
        self.assertEqual({"pathlib", "multiprocessing", "decimal", "bulkhead._async_host"}.intersection(modules).difference(floor), set())

    def test_in_a_wheel_it_takes_the_bytecode_of_the_installed_package(self):
        package = shutil.copytree(self.PACKED.parent.parent, self.home / "bulkhead", ignore=shutil.ignore_patterns("*bulkhead*", "__pycache__"))
        compileall.compile_dir(package, quiet=1)
        self.assertEqual(self.start(self.copy_without_bytecode(package / "native/helper.pyz"), "-B")[0], 0)
