//! Runs the plugin with the `bulkhead` command, which must be on the path.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::process::Command;

/// Cargo builds it beside this test.
fn library() -> String {
    let name = format!("{DLL_PREFIX}SCAFFOLD_plugin{DLL_SUFFIX}");
    std::env::current_exe().unwrap().with_file_name(name).display().to_string()
}

fn bulkhead(arguments: &[&str]) -> String {
    let ended = Command::new("bulkhead").args(arguments).output().expect("cannot run bulkhead");
    let printed = String::from_utf8_lossy(&ended.stdout).into_owned();
    assert!(ended.status.success(), "{printed}{}", String::from_utf8_lossy(&ended.stderr));
    printed
}

#[test]
fn it_greets() {
    let built = format!("plugins.scaffold.use='{}'", library());
    let call = ["call", "bulkhead.yaml", "scaffold", "greet", r#"{"name": "Ada"}"#];
    let reply = bulkhead(&[&call[..], &["--set", &built, "--home", "target/home"]].concat());
    assert_eq!(reply.trim_end(), r#""Hello, Ada!""#);
}

#[test]
fn it_passes_the_check() {
    bulkhead(&["check", &library()]);
}
