"""An embedder and a plugin author, who have nothing but the Debian package."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

from support import BUILD, COMMAND, SOURCE, Case, drill, run

ISOLATED = {"plugins": [drill("apart", isolation="process", required=True)]}


class Installed(Case):
    """The package is unpacked where it was never meant to be, so all this shows that it can move."""

    @classmethod
    def setUpClass(cls):
        root = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        cls.package = run(SOURCE / "packaging/debian.sh", BUILD, root).stdout.strip()
        run("dpkg-deb", "--extract", cls.package, root / "unpacked")
        cls.prefix = (root / "unpacked/usr").rename(root / "moved")
        cls.libdir = next(cls.prefix.rglob("libbulkhead.a")).parent
        cls.command = cls.prefix / "bin/bulkhead"
        cls.examples = cls.prefix / "share/doc/bulkhead/examples"
        cls.version = run(COMMAND, "--version").stdout.split()[1]
        cls.environment = {"PKG_CONFIG_PATH": cls.libdir / "pkgconfig"}

    def flags(self, *packages):
        found = run("pkg-config", "--cflags", "--libs", *packages, env=self.environment)
        return [*shlex.split(found.stdout), f"-Wl,-rpath,{self.libdir}"]

    def compile(self, source, output, *flags):
        run("cc", self.examples / source, "-o", self.directory / output, *flags)
        return self.directory / output

    def greeter(self):
        flags = ["-shared", "-fPIC", *self.flags("bulkhead-plugin")]
        self.compile("minimal-plugin/greeter.c", "greeter.so", *flags)
        return shutil.copy(self.examples / "minimal-plugin/bulkhead.yaml", self.directory)

    def test_the_package_names_its_version_and_libraries(self):
        fields = run("dpkg-deb", "--field", self.package, "Version", "Depends").stdout
        self.assertIn(f"Version: {self.version}\n", fields)
        for library in ["libuv1", "libyaml-cpp", "libsimdjson", "libfmt"]:
            self.assertIn(library, fields)

    def test_the_tree_is_complete_and_does_not_name_its_prefix(self):
        major = self.version.split(".")[0]
        library = self.libdir / f"libbulkhead.so.{self.version}"
        self.assertEqual((self.libdir / "libbulkhead.so").resolve(), library)
        self.assertIn(f"[libbulkhead.so.{major}]", run("readelf", "-d", library).stdout)
        for header in (SOURCE / "include").rglob("*.h*"):
            self.assertTrue((self.prefix / header.relative_to(SOURCE)).is_file(), header)
        for name in ["bulkhead/report.schema.json", "doc/bulkhead/docs/guides/embedding.md"]:
            self.assertTrue((self.prefix / "share" / name).is_file(), name)
        for name in ["bash-completion/completions/bulkhead.bash", "fish/vendor_completions.d/bulkhead.fish",
                     "zsh/vendor-completions/_bulkhead"]:
            self.assertIn("validate", (self.prefix / "share" / name).read_text())
        for path in [*self.libdir.glob("pkgconfig/*"), *self.libdir.glob("cmake/*/*")]:
            self.assertNotRegex(path.read_text(), r"[=\" ]/usr/(local|include)|" + re.escape(str(BUILD)))
        self.assertRegex(run("ldd", self.command).stdout, rf"libbulkhead\S+ => {self.prefix}/")

    def test_the_links_of_the_installed_manual_resolve(self):
        pages = (self.prefix / "share/doc/bulkhead/docs").rglob("*.md")
        links = {page.parent / link for page in pages for link in re.findall(r"\]\((\.\./[^)#]+)", page.read_text())}
        self.assertGreater(len(links), 10)
        self.assertEqual([link for link in links if not link.exists()], [])

    def test_the_library_exports_what_the_headers_declare_and_nothing_else(self):
        symbols = run("nm", "-D", "--defined-only", self.libdir / "libbulkhead.so").stdout
        exported = set(re.findall(r"^\w+ [^A] (\w+)", symbols, re.MULTILINE))
        headers = "".join(path.read_text() for path in (self.prefix / "include").rglob("*.h"))
        self.assertEqual(exported, set(re.findall(r"BH_API [^;(]*BH_CALL\s+(bh_\w+)", headers)))
        self.assertIn("bh_runtime_create", exported)

    def test_the_manual_page_has_every_command(self):
        page = run("zcat", self.prefix / "share/man/man1/bulkhead.1.gz").stdout
        commands = re.findall(r"^  ([a-z]+) ", run(self.command, "--help").stdout, re.MULTILINE)
        self.assertIn("doctor", commands)
        for name in commands:
            self.assertRegex(page, rf"\n\.SS bulkhead {name}\b")

    def test_the_command_finds_its_helper_and_the_installed_plugins_load(self):
        self.assertEqual(self.boot(ISOLATED, self.command)["outcome"], "ready")
        libraries = sorted(self.libdir.glob("bulkhead/plugins/*.so"))
        self.assertEqual(len(libraries), 5)
        plugins = [{"id": path.stem, "use": str(path), "config": {"port": 0} if path.stem == "metrics" else {}} for path in libraries]
        self.assertEqual(self.boot({"plugins": plugins}, self.command)["outcome"], "ready")

    def test_a_host_links_the_shared_or_the_static_library_by_pkg_config(self):
        config = self.greeter()
        for package in ["bulkhead", "bulkhead-static"]:
            host = self.compile("minimal-host/host.c", package, *self.flags(package))
            self.assertIn("Hello, host!", run(host, config).stdout)
            self.assertEqual("libbulkhead" in run("ldd", host).stdout, package == "bulkhead")
        helper = run("pkg-config", "--variable=helper", "bulkhead-static", env=self.environment)
        self.assertTrue(Path(helper.stdout.strip()).is_file())

    def test_hosts_and_a_plugin_build_with_cmake(self):
        build = self.directory / "build"
        project = SOURCE / "tests/release/cmake"
        settings = [f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DEXAMPLES={self.examples}"]
        run("cmake", "-S", project, "-B", build, "-GNinja", *settings)
        run("cmake", "--build", build)
        config = shutil.copy(self.examples / "minimal-plugin/bulkhead.yaml", build)
        for host in ["shared-host", "static-host"]:
            self.assertIn("Hello, host!", run(build / host, config).stdout)
        self.assertIn("service primes", run(self.command, "describe", build / "primes.so").stdout)
        self.assertNotIn("_ZN2bh", run("nm", "--dynamic", "--defined-only", build / "primes.so").stdout)

    def test_the_glib_host_steps_the_runtime_from_its_own_loop(self):
        host = self.compile("glib-host/host.c", "host", *self.flags("bulkhead", "glib-2.0"))
        config = self.greeter()
        self.assertEqual(run(host, config).stdout, "Hello, GLib!\n")
        # Now the reply comes over a pipe, which only `wake` can tell GLib of.
        apart = self.write("apart.yaml", Path(config).read_text() + "    isolation: process\n")
        self.assertEqual(run(host, apart).stdout, "Hello, GLib!\n")
        run(host, self.write("failing.yaml", {"plugins": [drill("a", required=True, config={"start": "fail"})]}), status=1)

    def test_the_command_runs_a_plugin_in_python(self):
        described = run(self.command, "describe", self.examples / "python-host/words.py").stdout
        self.assertIn("shortest (integer, from 1; default 1): Shorter words are not counted.", described)

    def try_scaffold(self, name, language):
        project = self.directory / name
        run(self.command, "new", project, "--lang", language)
        run("meson", "setup", "build", "-Dwerror=true", cwd=project, env=self.environment)
        tested = run("meson", "test", "-C", "build", cwd=project).stdout
        self.assertRegex(tested, r"Ok: +2")
        # The call that its README shows.
        line = re.search(r"^bulkhead (call .*)", (project / "README.md").read_text(), re.MULTILINE)
        reply = run(self.command, *shlex.split(line[1]), cwd=project).stdout
        self.assertEqual(reply, '"Hello, Ada!"\n')
        return project

    def test_a_new_c_plugin_passes_its_own_tests_which_can_fail(self):
        project = self.try_scaffold("test", "c")  # a name that Meson keeps for itself
        source = project / "plugin.c"
        source.write_text(source.read_text().replace('"%s, %s!"', '"%s; %s!"').replace("free(self)", "(void)self"))
        failed = run("meson", "test", "-C", "build", "--print-errorlogs", cwd=project, status=None).stdout
        self.assertRegex(failed, "Fail: +2")
        self.assertIn("greet gave: Hi; Ada!", failed)
        self.assertIn("memory_leak", failed)

    def test_a_new_cpp_plugin_passes_its_own_tests(self):
        self.try_scaffold("My scaffold 2", "cpp")
