"""What a plugin in C++ compiles: no more headers than it needs, and no mistaken hook."""

from support import SOURCE, Case, run

STRICT = ["-Wall", "-Wextra", "-Werror", "-I", SOURCE / "include"]


class Umbrella(Case):
    def test_it_leaves_out_the_views_of_the_report(self):
        included = run("c++", "-std=c++20", "-MM", "-xc++", SOURCE / "include/bulkhead/bulkhead.hpp").stdout
        self.assertIn("plugin.hpp", included)
        self.assertNotIn("report_", included)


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
