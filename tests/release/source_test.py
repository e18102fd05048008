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


class MistakenTypes(Case):
    def test_each_gives_one_short_error_that_says_what_to_write(self):
        mistakes = [
            ('void f(bh::Call&); TABLE({"f", &P::f})', "a method takes nothing"),
            ('void f(int, int); TABLE({"f", &P::f})', "a method takes nothing"),
            ('void f(const bh::Call&, Listed); TABLE({"f", &P::f})', "a method takes nothing"),
            ('TABLE({"f", [] { return 1; }})', "a method takes nothing"),
            ('void f(Unlisted); TABLE({"f", &P::f})', "Give a struct BH_FIELDS"),
            ('bh::Task<Unlisted> f(); TABLE({"f", &P::f})', "Give a struct BH_FIELDS"),
            ('struct A { std::vector<char*> a; BH_FIELDS(a) }; void f(A); TABLE({"f", &P::f})', "Give a struct BH_FIELDS"),
            ("int f(int); TABLE(bh::implement(declared, &P::f))", "must take the arguments that its bh::Signature declares"),
            ("bool f(Listed); TABLE(bh::implement(declared, &P::f))", "must return the reply that its bh::Signature declares"),
            ("using Config = Listed;", "needs the constructor (bh::Context, const Config&)"),
            ("using Config = Unlisted; P(bh::Context, Config);", "`struct Config` that has BH_FIELDS"),
        ]
        lines = [
            "#include <bulkhead/cpp/plugin.hpp>",
            "#define TABLE(...) static bh::Methods<P> methods() { return {__VA_ARGS__}; }",
            "struct Listed { int a; BH_FIELDS(a) };",
            'constexpr bh::Signature<Listed, int> declared{{"s"}, "f"};',
        ]
        for number, (members, _) in enumerate(mistakes):
            lines.append(f"namespace n{number} {{ struct Unlisted {{}}; struct P {{ {members} }}; bh::Manifest<P> m({{}}); }}")
        printed = run("c++", "-std=c++20", "-fsyntax-only", "-I", SOURCE / "include", self.write("types.cpp", "\n".join(lines)), status=1).stderr
        errors = [line for line in printed.splitlines() if " error: " in line]
        self.assertEqual(len(errors), len(mistakes), printed)
        for _, message in mistakes:
            self.assertEqual(sum(message in line for line in errors), sum(message == other for _, other in mistakes), printed)
        self.assertLess(len(printed.splitlines()), 15 * len(mistakes), printed)
