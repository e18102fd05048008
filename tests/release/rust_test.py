"""The Rust crate: its declarations against the headers, and the project that `bulkhead new` writes."""

import os
import re

from support import BUILD, COMMAND, SOURCE, Case, run

CRATE = SOURCE / "bindings/rust"
C_TYPES = {"u8": "uint8_t", "u32": "uint32_t", "u64": "uint64_t", "i32": "int32_t", "i64": "int64_t", "f64": "double",
           "c_char": "char", "c_void": "void", "bh_content": "typeof(((bh_value*)0)->as)"}


def c_type(rust):
    if pointer := re.fullmatch(r"\*(const|mut) (.*)", rust):
        return f"{c_type(pointer[2])} {'const' if pointer[1] == 'const' else ''}*"
    if array := re.fullmatch(r"\[(.*); (\d+)\]", rust):
        return f"typeof({c_type(array[1])}[{array[2]}])"
    if function := re.fullmatch(r'unsafe extern "C" fn\((.*)\)(?: -> (.*))?', rust):
        parameters = ", ".join(c_type(each.strip()) for each in function[1].split(",") if each.strip())
        return f"typeof({c_type(function[2]) if function[2] else 'void'} (*)({parameters}))"
    return C_TYPES.get(rust, rust)


def assertions(declarations, statuses, levels):
    """C that compiles only if each Rust declaration says what the headers say."""
    text = re.sub(r"\s+", " ", re.sub(r"//.*", "", declarations)).replace("r#", "")
    lines = [f'#include "{header}"' for header in sorted(SOURCE.glob("include/bulkhead/**/*.h"))]

    def same(first, second):
        lines.append(f'_Static_assert({first} == {second}, "");')

    for name, value in re.findall(r"pub const (\w+): [^=]+ = (.*?);", text):
        same(*((f"__builtin_strcmp({name}, {value})", 0) if '"' in value else (name, value)))
    for name, value in re.findall(r"pub const (\w+): Self = Self\((\d+)\)", statuses):
        same(f"BH_ERROR_{name}", value)
    for name, value in re.findall(r"(?m)^    (\w+) = (\d),", levels):
        same(f"BH_LOG_{name.upper()}", value)
    for name, rust in re.findall(r"pub type (\w+) = (.*?);", text):
        same(f"__builtin_types_compatible_p({name}, {c_type(rust)})", 1)
    for kind, name, body in re.findall(r"#\[repr\(C\)\] (?:#\S+ \S+ )?pub (struct|union) (\w+) \{ pub (.*?), \}", text):
        fields = [field.split(": ", 1) for field in body.split(", pub ")]
        lines.append(f"typedef {kind} {{ {' '.join(f'{c_type(rust)} {field};' for field, rust in fields)} }} rust_{name};")
        for field, rust in fields:
            same(f"offsetof(rust_{name}, {field})", f"offsetof({c_type(name)}, {field})")
            same(f"__builtin_types_compatible_p(typeof((({c_type(name)}*)0)->{field}), {c_type(rust)})", 1)
    assert sum(line.startswith("typedef") for line in lines) == len(re.findall(r"pub (struct|union) ", text))
    return "\n".join(lines)


class Rust(Case):
    def compiles(self, declarations):
        text = assertions(declarations, (CRATE / "src/error.rs").read_text(), (CRATE / "src/context.rs").read_text())
        return run("gcc", "-fsyntax-only", self.write("check.c", text), status=None)

    def test_the_declarations_are_those_of_the_headers(self):
        declarations = (CRATE / "src/sys.rs").read_text()
        self.assertEqual(self.compiles(declarations).stderr, "")
        for right, wrong in [("BH_MAP: u32 = 7", "BH_MAP: u32 = 8"), ("items/1", "items/2"), ("pub missed: u32", "pub missed: u64"),
                             ("    pub summary: *const c_char,\n", ""), ("u64, u32) -> i32", "u64) -> i32")]:
            self.assertIn(right, declarations)
            self.assertIn("static assertion failed", self.compiles(declarations.replace(right, wrong)).stderr)

    def test_a_plugin_that_matches_on_every_value_of_release_1_1_still_compiles(self):
        plugin = self.write("plugin.rs", """use bulkhead::Value::{self, *};
pub fn is_plain(value: &Value) -> bool {
    match value {
        Null | Bool(_) | Integer(_) | Double(_) | String(_) | Bytes(_) => true,
        List(_) | Map(_) => false,
    }
}""")
        check = ["rustc", "--edition=2021", "--crate-type=rlib", "--emit=metadata", "--out-dir", self.directory]
        run(*check, "--crate-name=bulkhead", CRATE / "src/lib.rs")
        self.assertEqual(run(*check, "--extern", f"bulkhead={self.directory}/libbulkhead.rmeta", plugin, status=None).stderr, "")

    def test_a_new_project_has_no_unsafe_and_passes_its_own_tests_which_can_fail(self):
        project = self.directory / "My plugin"
        run(COMMAND, "new", project, "--lang", "rust")
        source = project / "plugin.rs"
        source.write_text("#![forbid(unsafe_code)]\n" + source.read_text())
        environment = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
        tested = run("cargo", "test", "--offline", "--package", "my-plugin", "--package", "bulkhead", cwd=project, env=environment)
        self.assertRegex(tested.stdout, r"(?s)ok\. 2 passed.*ok\. 1 passed")
        source.write_text(source.read_text().replace("{}, {}!", "{}; {}!"))
        self.assertIn("it_greets ... FAILED", run("cargo", "test", "--offline", cwd=project, env=environment, status=101).stdout)
