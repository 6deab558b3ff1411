//! Real toolchains run in the sandbox with no prompt.

use reasonix_testkit::*;

/// Runs `command` as the model's, in a home where the toolchain has no cache yet.
#[track_caller]
fn check(files: &[(&str, &str)], command: &str, expected: &str) {
    let model = ScriptedModel::steps([bash(command), text("done")]);
    let home = Home::new(env!("CARGO_BIN_EXE_rx"), &model);
    files.iter().for_each(|(name, content)| drop(home.write(name, content)));
    // Version managers' shims write to their own folders, so the system's programs go first.
    let path = format!("/usr/bin:{}", std::env::var("PATH").unwrap());
    home.rx_with(&[("PATH", &path)], &["run", "go"]).exits(0);
    let result = &model.results()[0];
    assert!(result.contains(expected) && result.ends_with("[exit 0]"), "{result}");
    assert_ne!(home.sandbox("1"), "none");
}

#[test]
fn npm_test() {
    let test = "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2));";
    check(&[("package.json", r#"{"scripts": {"test": "node --test"}}"#), ("a.test.js", test)], "npm test", "pass 1");
}

#[test]
fn pytest() {
    check(&[("test_a.py", "def test_a(tmp_path):\n    (tmp_path / 'a').write_text('a')\n")], "pytest -q", "1 passed");
}

#[test]
fn go_test() {
    let test = "package a\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) { t.TempDir() }\n";
    check(&[("go.mod", "module a\n\ngo 1.19\n"), ("a_test.go", test)], "go test ./...", "ok");
}
