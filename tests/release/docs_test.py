"""Keeps the README and docs/ true: their links, their tables of codes and keys, and their samples.

A sample whose first line is a comment with a file's name is that file, for the rest of its page.
"""

import json
import re
import shutil
import tempfile
from pathlib import Path

from support import BUILD, COMMAND, GREETER, SOURCE, Case, run

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/**/*.md"))]
TUTORIAL = SOURCE / "docs/tutorial.md"
GUIDES = [page for page in PAGES if page != TUTORIAL]
FENCE = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [text for its, text in FENCE.findall(page.read_text()) if its == language]


def file_name(block):
    named = re.match(r"(?:#|//|/\*) (\w+\.\w+)(?: \*/)?\n", block)
    return named and named[1]


def masked(text):
    return re.sub(r"\d[\d.,]*( m?s\b)?", "0", text).splitlines()


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def listed(name, *headings):
    """The words in backticks in the first column of the tables under these headings."""
    sections = dict(part.split("\n", 1) for part in prose(SOURCE / "docs" / name).split("\n## ")[1:])
    cells = re.findall(r"^\|(.*?)\|", "".join(sections[each] for each in headings), re.MULTILINE)
    return set(re.findall(r"`(.*?)`", "".join(cells)))


def leaves(schema, prefix=""):
    """The keys of a schema, with names like `fds.limit`. A map that may also be a plain value counts as one key."""
    for name, key in schema["properties"].items():
        yield from leaves(key, f"{prefix}{name}.") if "properties" in key and "default" not in key else [(prefix + name, key)]


def in_source(pattern, *folders):
    paths = [path for folder in folders for path in (SOURCE / folder).rglob("*.[ch]*")]
    return {found for path in paths for found in re.findall(pattern, path.read_text())}


class Links(Case):
    def test_each_link_leads_to_a_file_and_a_heading(self):
        broken = []
        for page in PAGES:
            for link in re.findall(r"\]\((?!https?:)(.*?)\)", re.sub("`.*?`", "", prose(page))):
                name, _, anchor = link.partition("#")
                target = page.parent / name if name else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page.name}: {link}")
        self.assertEqual(broken, [])

    def test_the_readme_has_every_page_and_the_source_names_no_other(self):
        pages = {page.relative_to(SOURCE).as_posix() for page in PAGES[1:]}
        self.assertEqual(set(re.findall(r"docs/[\w/]+\.md", PAGES[0].read_text())), pages)
        self.assertLessEqual(in_source(r"docs/[\w/]+\.md", "include", "plugins", "runtime", "tests", "tools"), pages)


class Tables(Case):
    def test_the_codes_of_causes_and_warnings(self):
        causes = set(re.findall(r'"(\w+)"', *in_source(r'all\{("config_invalid"[^}]*)', "include")))
        self.assertEqual(listed("reference/report.md", "Causes"), causes)
        warnings = in_source(r'warnings\.push_back\(\s*\{"(\w+)"', "runtime")
        self.assertEqual(listed("reference/report.md", "Config warnings"), warnings)

    def test_the_codes_of_events(self):
        adding = r'(?:journal(?:_|\(\))?\.add\([^"]*|add_event\(\s*|notes\.push_back\(\s*\{)"(\w+)"'
        events = in_source(adding, "runtime", "plugins", "tools/helper")
        self.assertEqual(listed("reference/report.md", "Events"), events)

    def test_no_plugin_may_use_a_code_of_the_runtimes(self):
        adding = r'(?:journal(?:_|\(\))?\.add\([^"]*|add_event\(\s*|notes\.push_back\(\s*\{)"(\w+)"'
        reserved = re.findall(r'"(\w+)"', (SOURCE / "runtime/log/event_codes.cpp").read_text())
        self.assertEqual(set(reserved), in_source(adding, "runtime", "tools/helper"))

    def test_the_fields_of_the_report(self):
        report = self.boot(GREETER)
        states = set(re.findall(r'"(\w+)"', *in_source(r'all\{("starting"[^}]*)', "include")))
        self.assertEqual(listed("reference/report.md", "Fields"), {*report, *report["plugins"][0], *states})

    def test_the_keys_of_the_config_and_their_defaults(self):
        """The schema is made from the table in runtime/config/keys.cpp."""
        top = json.loads((SOURCE / "schemas/config.schema.json").read_text())
        rows = dict(re.findall(r"^\| `([\w.]+)` \|(.*?)\|", prose(SOURCE / "docs/reference/config.md"), re.MULTILINE))
        for heading, schema in [("Top level", top), ("An entry", top["properties"]["plugins"]["items"])]:
            keys = dict(leaves(schema))
            self.assertEqual(listed("reference/config.md", heading), set(keys))
            for name, key in keys.items():
                if "default" in key:
                    self.assertEqual(rows[name].strip(" `"), json.dumps(key["default"]).strip('"'), name)

    def test_the_grants_of_a_sandbox(self):
        entry = json.loads((SOURCE / "schemas/config.schema.json").read_text())["properties"]["plugins"]["items"]
        self.assertEqual(listed("guides/sandbox.md", "Grants"), set(entry["properties"]["sandbox"]["properties"]))

    def test_the_layers_and_the_stages(self):
        layers = re.findall(r'^    "(\w+)",$', (SOURCE / ".ci/layers.py").read_text(), re.MULTILINE)
        page = prose(SOURCE / "docs/internals/architecture.md").split("## A map of the core")[1].split("\n## ")[0]
        self.assertEqual(re.findall(r"^\| `(\w+)/` \|", page, re.MULTILINE), layers[::-1])
        stages = in_source(r"\{Stage::(\w+), Trigger", "runtime/supervisor")
        self.assertEqual(listed("internals/architecture.md", "The life of a plugin"), stages)

    def test_the_headers_and_extensions(self):
        include = SOURCE / "include/bulkhead"
        for header in include.rglob("*.h"):
            self.assertIn(f"`{header.relative_to(include)}`", prose(SOURCE / "docs/reference/api.md"))
        self.assertEqual(listed("reference/api.md", "Extensions"), in_source(r'#define BH_EXT_\w+ "(.*)"', "include"))


class Samples(Case):
    @classmethod
    def setUpClass(cls):
        root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
        libdir = next(root.rglob("libbulkhead.a")).parent
        cls.environment = {
            "PKG_CONFIG_PATH": libdir / "pkgconfig",
            "LD_LIBRARY_PATH": libdir,
            "BULKHEAD_BIN": next(root.rglob("bin/bulkhead")).parent,
        }

    def files_of(self, page):
        """A directory with the files that the page shows."""
        (self.directory / page.stem).mkdir()
        for _, block in FENCE.findall(page.read_text()):
            if file_name(block):
                self.write(f"{page.stem}/{file_name(block)}", block)
        return self.directory / page.stem

    def shell(self, script, directory, status=0):
        script = f"PATH=$BULKHEAD_BIN:$PATH\n{script}"
        return run("sh", "-ec", script, cwd=directory, env=self.environment, status=status).stdout

    def test_the_tutorial_from_top_to_bottom(self):
        """A line of `...` stands for any lines. All else must be printed as it is shown, but for numbers."""
        commands = 0
        for language, block in FENCE.findall(TUTORIAL.read_text()):
            if language != "console":
                self.write(file_name(block), block)
                continue
            for step in ("\n" + block).split("\n$ ")[1:]:
                command, _, shown = step.partition("\n")
                printed = self.shell(command, self.directory).replace(str(self.directory), "/tmp/tutorial")
                pattern = "".join(".*" if line.strip() == "..." else re.escape(line) + "\n" for line in masked(shown))
                self.assertRegex("".join(f"{line}\n" for line in masked(printed)), rf"(?s)\A{pattern}\Z", command)
                commands += 1
        self.assertGreater(commands, 8)

    def test_each_config_is_valid(self):
        (self.directory / "plugins").mkdir()
        for folder in [".", "plugins"]:
            shutil.copy(GREETER.with_name("greeter.so"), self.directory / folder)
        self.write("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", "")
        count = 0
        for page in GUIDES:
            for block in blocks(page, "yaml"):
                if file_name(block) == "user.yaml":
                    layers = [self.directory / "bulkhead.yaml", "--user", self.write("user.yaml", block)]
                elif re.search("^plugin(s|_folders):", block, re.MULTILINE):
                    layers = [self.write("bulkhead.yaml", block)]
                else:
                    continue
                run(COMMAND, "validate", *layers)
                count += 1
        self.assertGreater(count, 5)

    def test_the_programs_build_and_print_what_their_comments_say(self):
        for name in ["README.md", "docs/guides/embedding.md", "docs/guides/plugins.md", "docs/guides/cpp.md", "docs/guides/lending.md"]:
            (script,) = [block for block in blocks(SOURCE / name, "sh") if "$(pkg-config" in block]
            printed = self.shell(script, self.files_of(SOURCE / name))
            for line in re.findall(r"  # (.*)", script):
                self.assertIn(line, printed.splitlines())

    def test_the_commands_print_what_is_shown_but_for_numbers(self):
        shown = [(page, blocks(page, "console")) for page in GUIDES if blocks(page, "console")]
        self.assertTrue(shown)
        for page, sessions in shown:
            directory = self.files_of(page)
            for session in sessions:
                command, _, expected = session.removeprefix("$ ").partition("\n")
                printed = masked(self.shell(command, directory, None))
                for line in masked(expected.removesuffix("  ...\n")):
                    self.assertIn(line, printed, command)
