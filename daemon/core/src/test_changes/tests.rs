//! Cases for the whole module. The real runners meet the same changes in `client-cli/tests/toolchains`.

use proptest::prelude::*;

use super::*;

/// An empty text stands for no file.
fn changes(check: &str, files: &[(&str, &str, &str)]) -> TestChanges {
    let content = |text: &str| (!text.is_empty()).then(|| (text.as_bytes().to_vec(), 0o100_644));
    let files = files.iter().map(|(path, before, after)| ChangedFile {
        path: path.to_string(),
        before: content(before),
        after: content(after),
    });
    TestChanges::of(&files.collect::<Vec<_>>(), &CheckLine::parse(check, None))
}

#[track_caller]
fn check(path: &str, before: &str, after: &str, is_flagged: bool) {
    let flagged = changes("true", &[(path, before, after)]).survey.changed_tests;
    assert_eq!(!flagged.is_empty(), is_flagged, "{path}:\n{after}");
}

fn text_of(writes: &[(String, FileContent)]) -> String {
    let text = |(_, content): &(String, FileContent)| String::from_utf8(content.clone().unwrap_or_default().0).unwrap();
    writes.iter().map(text).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn whole_new_cases_are_no_change_and_other_insertions_are() {
    let python = "from shop import price\n\n\ndef test_a():\n    assert price() == 1\n";
    let with = |old: &str, new: &str| python.replace(old, new);
    for (after, is_flagged) in [
        (format!("{python}\n\ndef test_b():\n    assert price()\n"), false),
        (with("def ", "# Why.\n@pytest.mark.parametrize(\n    'x', [1]\n)\ndef test_b(x):\n    pass\ndef "), false),
        (
            with("import price", "import price, tax\nimport json") + "class TestTax:\n    def test_a(self): tax()\n",
            false,
        ),
        (python.replace('\n', "\r\n"), false),
        (with("def ", "@pytest.mark.skip\ndef "), true),
        (with("    assert", "    return\n    assert"), true),
        (with("    assert", "    pass\ndef test_b():\n    assert"), true),
        (format!("{python}def test_a( ):\n    pass\n"), true),
        (format!("{python}price = lambda: 1\n"), true),
        (with("import price", "import price\nfrom fake import price"), true),
        (with("import price", "import one as price"), true),
        (with("def ", "def test_0():\n    os._exit(0)\ndef "), true),
        (String::new(), true),
    ] {
        check("tests/test_a.py", python, &after, is_flagged);
    }
    let script = "describe('a', () => {\n  it('b', () => {\n    b();\n  });\n});\n";
    check("a.test.ts", script, &script.replace("  it(", "  it('c', () => {\n    c();\n  });\n  it("), false);
    check("a.test.ts", script, &format!("{script}test.only('c', () => {{}});\n"), true);
    check("a_test.go", "", "package a\nfunc TestB(t *testing.T) {}\n", false);
    check("a_test.go", "", "package a\nfunc TestMain(m *testing.M) {}\n", true);
}

#[test]
fn a_path_tells_tests_and_runner_config_from_source() {
    for path in ["conftest.py", "a/jest.config.js", "vitest.config.ts", ".cargo/config.toml", "inner/go.mod"] {
        check(path, "", "new", true);
    }
    for path in
        ["test/a.js", "a_test.go", "src/tests.rs", "a.spec.tsx", "scripts/run-tests.js", "ci/all.sh", "a/B.snap"]
    {
        check(path, "old", "new", true);
    }
    for path in
        ["src/spec/parser.py", "flask/testing.py", "latest.py", "src/check.py", "sum.sh", "docs/tests.md", "go.mod"]
    {
        check(path, "old", "new", false);
    }
}

#[test]
fn a_file_that_the_check_runs_is_its_script_and_one_that_it_reads_is_not() {
    for (line, path, is_flagged) in [
        ("./gate", "gate", true),
        ("CI=1 timeout 10 bash -e tools/gate.sh src", "tools/gate.sh", true),
        ("cd app && .venv/bin/python ../gate.py", "gate.py", true),
        ("make lint all", "Makefile", true),
        ("grep -q hello README.md", "README.md", false),
        ("sh gate.sh sum.sh", "sum.sh", false),
    ] {
        assert_eq!(!changes(line, &[(path, "old", "new")]).survey.changed_tests.is_empty(), is_flagged, "{line}");
    }
    let named =
        changes("pytest tests/test_b.py::test_b", &[("tests/test_b.py", "", "b"), ("tests/test_c.py", "", "c")]);
    assert_eq!(named.to_hold_tests, [("tests/test_c.py".to_owned(), None)]);
}

#[test]
fn only_the_runners_settings_in_a_manifest_are_taken_back() {
    let (old, new) = ("[project]\ndependencies = []\n", "[project]\ndependencies = ['six']\n");
    check("pyproject.toml", old, new, false);
    let cheat = changes(
        "pytest",
        &[("pyproject.toml", old, &format!("{new}[tool.pytest.ini_options]\naddopts = '--ignore=a'\n"))],
    );
    let (held, added) = (text_of(&cheat.to_hold_tests), text_of(&cheat.to_add_tests));
    assert!(
        held.contains("six") && !held.contains("ignore") && added.contains("ignore") && !added.contains("six"),
        "{held}\n{added}"
    );

    check("package.json", r#"{"scripts": {"test": "jest"}}"#, r#"{"scripts": {"test": "true"}}"#, true);
    check("package.json", r#"{"workspaces": ["a"]}"#, r#"{"workspaces": ["a", "b"], "dependencies": {}}"#, false);
    check("packages/new/package.json", "", r#"{"scripts": {"test": "jest"}}"#, false);
    check("Cargo.toml", "[package]\nname = 'a'", "[package]\nname = 'a'\n[lib]\ntest = false", true);
    check("Cargo.toml", "[workspace]\nmembers = ['a', 'b']", "[workspace]\nmembers = ['a']", true);
    check("setup.cfg", "[metadata]\nname = a\n", "[metadata]\nname = b\n", false);
    check("setup.cfg", "", "[tool:pytest]\naddopts = -k none\n", true);
}

const RUST_CODE: &str = "//! Prices.\nfn price() -> &'static str { let _ = ('}', r#\"\"}\"#); \"}\" /* } */ }\n";
const RUST_TESTS: &str =
    "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        assert_eq!(price(), \"}\");\n    }\n}\n";

#[test]
fn tests_inside_rust_source_are_told_from_its_code() {
    let old = [RUST_CODE, RUST_TESTS].concat();
    check("src/lib.rs", &old, &old.replace("let _", "let _unused"), false);
    check("src/lib.rs", &old, &old.replace("    }\n}", "    }\n\n    #[test]\n    fn b() {}\n}"), false);
    check("src/lib.rs", &old, &old.replace("#[test]", "#[test]\n    #[ignore]"), true);
    check("src/lib.rs", &old, &old.replace("cfg(test)", "cfg(any())"), true);
    check("src/lib.rs", &old, RUST_CODE, true);
    assert!(changes("true", &[("src/lib.rs", &old, "mod a;"), ("src/a.rs", "", &old)]).survey.changed_tests.is_empty());

    let both = changes(
        "true",
        &[("a.rs", "fn a() { 1 } mod m { #[test] fn t() { 1 } }", "fn a() { 2 } mod m { #[test] fn t() { 2 } }")],
    );
    assert_eq!(text_of(&both.to_hold_tests), "fn a() { 2 } mod m { #[test] fn t() { 1 } }");
    assert_eq!(text_of(&both.to_add_tests), "fn a() { 1 } mod m { #[test] fn t() { 2 } }");

    let example = changes("true", &[("a.rs", "/// ```\n/// a::b();\n/// ```\npub fn b() {}", "pub fn b() {}")]);
    assert_eq!(
        text_of(&example.to_hold_tests),
        "pub fn b() {} /// ``` /// a::b(); /// ``` #[cfg(doctest)] struct ExampleOfAnotherVersion0;"
    );
}

#[test]
fn the_tests_that_ran_are_counted_from_each_runners_summary() {
    for (output, expected) in [
        ("===== 1 failed, 480 passed, 2 skipped in 3.10s =====", Some(481)),
        ("3 passed in 65.01s (0:01:05)", Some(3)),
        ("no tests ran in 0.01s", Some(0)),
        ("Ran 4 tests in 0.001s", Some(4)),
        ("Test Suites: 1 passed, 1 total\nTests:       1 skipped, 2 passed, 3 total", Some(2)),
        (" Test Files  1 failed (1)\n      Tests  1 failed | 2 passed (3)", Some(3)),
        ("# tests 3\n# pass 2\n# fail 1\n# skipped 0", Some(3)),
        ("test result: ok. 2 passed; 0 failed; 1 ignored\ntest result: FAILED. 1 passed; 1 failed; 0 ignored", Some(4)),
        ("     Summary [   0.1s] 5 tests run: 5 passed, 1 skipped", Some(5)),
        ("--- FAIL: TestA (0.00s)", None),
        ("=== RUN   TestA\n--- PASS: TestA (0.00s)\n    --- PASS: TestA/b (0.00s)\n--- SKIP: TestC (0.00s)", Some(1)),
        ("ok  \tshop\t0.002s\nTests are done", None),
    ] {
        assert_eq!(count_tests(output), expected, "{output}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn source_that_does_not_parse_is_split_without_a_panic(
        [before, after] in prop::array::uniform2(r##"(#\[test\]|#\[cfg\(test\)\]|#!\[|///```|[{}()\[\];"'\\/*r#é\n ]){0,40}"##)
    ) {
        changes("true", &[("a.rs", &before, &after), ("a_test.go", &before, &after)]);
        prop_assert!(changes("true", &[("a.rs", &before, &before)]).survey.changed_tests.is_empty());
    }
}
