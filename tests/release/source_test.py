"""What compiles against the present headers: the sources of each release, and no mistaken hook."""

import shutil

from support import BUILD, SOURCE, Case, run

FROZEN = SOURCE / "tests/release/sources-1.0.0"
IDIOMS = SOURCE / "tests/release/older_idioms.cpp"
STRICT = ["-Wall", "-Wextra", "-Werror", "-I", SOURCE / "include"]
LIBRARY = [f"-L{BUILD}/abi", f"-Wl,-rpath,{BUILD}/abi", "-lbulkhead"]


def package(*words):
    return run("pkg-config", *words).stdout.split()


class FirstRelease(Case):
    def test_its_c_examples_build_and_run(self):
        def build(source, *flags):
            run("cc", "-std=c99", *STRICT, FROZEN / source, *flags, cwd=self.directory)

        build("minimal-plugin/greeter.c", "-shared", "-fPIC", "-o", "greeter.so")
        build("minimal-host/host.c", "-o", "host", *LIBRARY)
        build("glib-host/host.c", "-o", "glib-host", *LIBRARY, *package("--cflags", "--libs", "glib-2.0"))
        config = shutil.copy(SOURCE / "abi/releases/1.0.0/bulkhead.yaml", self.directory)
        self.assertIn("Hello, host!", run(self.directory / "host", config).stdout)

    def test_its_cpp_sources_build_and_run(self):
        # As one program, so that the headers are parsed once. Its `main` is that of cpp-host.
        sources = [path for path in sorted(FROZEN.rglob("*.cpp")) if path.name != "scaffold_test.cpp"]
        self.assertEqual(len(sources), 9)
        lines = [f'#include "{path}"' for path in [*sources, IDIOMS]]
        lines += ["#define main scaffold_main", "#define bh_plugin_entry_SCAFFOLD bh_plugin_entry_notes"]
        lines += [f'#include "{FROZEN}/others/scaffold_test.cpp"']
        unity = self.write("all.cpp", "\n".join(lines) + "\n")
        flags = [*STRICT, "-Wno-subobject-linkage", "-DBH_PLUGIN_STATIC"]
        libraries = [*LIBRARY, *package("--cflags", "--libs", "libcurl", "sqlite3")]
        run("c++", "-std=c++20", *flags, unity, "-o", "all", *libraries, cwd=self.directory)
        self.assertIn("Welcome, Ada!", run(self.directory / "all", self.home).stdout)

    def test_the_idioms_are_those_of_its_headers(self):
        run("c++", "-std=c++20", "-fsyntax-only", "-I", SOURCE / "abi/releases/1.0.0/include", IDIOMS)


class MistakenHooks(Case):
    def test_a_private_function_or_a_data_member_may_have_such_a_name(self):
        source = self.write(
            "watch.cpp",
            """#include <bulkhead/cpp/plugin.hpp>
            class Watch {
              void start() {}
            public:
              std::function<void()> stop;
              int abandoned = 0;
            };
            bh::Manifest<Watch> manifest({});""",
        )
        run("c++", "-std=c++20", *STRICT, "-fsyntax-only", source)

    def test_a_public_one_is_a_compile_error_that_names_the_right_form(self):
        mistakes = [
            ("void start(bh::Request&);", "or `void start(bh::Request)`"),
            ("bh::Task<> start(bh::Request);", "takes no parameter"),
            ("void stop(bh::Request&);", "or `void stop(bh::Request)`"),
            ("void serve(bh::Call&);", "`void serve(const bh::Call&)`"),
            ("bh::Task<> serve(const bh::Call&);", "put such a method in `methods`"),
            ("void abandoned(bh::Request);", "`void abandoned(bh_handle)`"),
            ("bh::Methods<PLUGIN> methods();", "`static bh::Methods<Plugin> methods()`"),
            ("static int methods();", "`static bh::Methods<Plugin> methods()`"),
            ("bool start();", "or `void start(bh::Request)`"),
            ("void stop();", "or `void stop(bh::Request)`"),
            ("static void stop(int, int, int, int);", "or `void stop(bh::Request)`"),
            ("void stop(int); void stop(int, int);", "or `void stop(bh::Request)`"),
            ("bh::Task<> stop(); void stop(bh::Request);", "keep one of them public"),
            ("void serve();", "`void serve(const bh::Call&)`"),
            ("void abandoned();", "`void abandoned(bh_handle)`"),
            ("bh::Value save_for_upgrade(bh::Request);", "`bh::Value save_for_upgrade()`"),
        ]
        lines = ["#include <bulkhead/cpp/plugin.hpp>"]
        for number, (member, _) in enumerate(mistakes):
            lines.append(f"struct PLUGIN {{ {member} }}; bh::Manifest<PLUGIN> m{number}({{}});".replace("PLUGIN", f"P{number}"))
        source = self.write("mistakes.cpp", "\n".join(lines) + "\n")
        printed = run("c++", "-std=c++20", "-fsyntax-only", "-I", SOURCE / "include", source, status=1).stderr
        errors = [line for line in printed.splitlines() if " error: " in line]
        expected = [message for _, message in mistakes]
        self.assertEqual(len(errors), len(expected), printed)
        for message in expected:
            self.assertEqual(sum(message in line for line in errors), expected.count(message), printed)
