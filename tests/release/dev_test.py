"""What ./dev asks to have installed. Its installers are replaced with ones that only print."""

import json
import re

from support import BUILD, SOURCE, Case, run

STUBS = """set -euo pipefail
source .ci/jobs.sh
need() { echo "$@"; }
install_peers() { echo peers; }
unpack_prometheus() { echo unpacked-prometheus; }
"""


def shell(script, *arguments):
    return run("bash", "-c", STUBS + script, "-", *arguments, cwd=SOURCE).stdout


class Needs(Case):
    def provided(self, *arguments):
        # This build's list of tests, in a directory that the script may write to.
        build = self.directory / "build"
        if not build.exists():
            (build / "meson-logs").mkdir(parents=True)
            for name in ["meson-private", "meson-info", "build.ninja"]:
                (build / name).symlink_to(BUILD / name)
        return set(shell('present_optional_packages >"$1/optional-packages"; provide_for_tests "$@"', build, *arguments).split())

    def test_a_topic_gets_what_it_uses_and_no_more(self):
        self.assertEqual(self.provided("boot", "yaml"), set())
        self.assertEqual(self.provided("credentials"), {"peers"})
        self.assertEqual(self.provided("release-metrics", "release-abi"), {"unpacked-prometheus", "clang"})
        self.assertNotIn("chromium", self.provided("--no-suite", "slow"))

    def test_the_whole_run_gets_everything_but_the_package_that_starts_a_server(self):
        provided = self.provided()
        self.assertLessEqual({"chromium", "fish", "zsh", "rustc", "peers", "unpacked-prometheus"}, provided)
        self.assertNotIn("prometheus", provided)

    def test_each_row_of_the_table_names_a_test(self):
        tests = {test["name"] for test in json.loads((BUILD / "meson-info/intro-tests.json").read_text())}
        self.assertLessEqual(set(shell('echo "${!needs_of_test[@]}"').split()), tests)


class Options(Case):
    def test_a_target_that_a_new_option_adds_can_be_compiled_at_once(self):
        self.write("meson_options.txt", "option('tests', type: 'boolean')")
        self.write("meson.build", "project('p')\nif get_option('tests')\nrun_target('bench', command: ['echo', 'it ran'])\nendif")
        script = 'cd "$1"; configure build -Dtests=false; configure build -Dtests=true; meson compile -C build bench'
        self.assertTrue(re.search("^it ran", shell(script, self.directory), re.MULTILINE))
