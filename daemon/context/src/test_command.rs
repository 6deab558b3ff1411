//! The command that a project's own files say that its tests are run with.

use std::{fs, path::Path};

/// Each package manager of Node's that a lock file gives away, with its command.
const NODE_LOCK_FILES: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm test"),
    ("yarn.lock", "yarn test"),
    ("bun.lock", "bun run test"),
    ("bun.lockb", "bun run test"),
];
/// Each file that says how a Python project's programs are started, with the command for pytest.
const PYTHON_LAUNCHERS: [(&str, &str); 4] = [
    ("uv.lock", "uv run pytest"),
    ("poetry.lock", "poetry run pytest"),
    (".venv/bin/pytest", ".venv/bin/pytest"),
    ("venv/bin/pytest", "venv/bin/pytest"),
];

/// The test command of the project in `folder`, if that is evident. `root` is the workspace, where a lock file may be.
pub fn evident_in(folder: &Path, root: &Path) -> Option<&'static str> {
    let text_of = |name: &str| fs::read_to_string(folder.join(name)).unwrap_or_default();
    let has = |name: &str| folder.join(name).exists();
    let package: serde_json::Value =
        serde_json::from_str(text_of("package.json").trim_start_matches('\u{feff}')).unwrap_or_default();
    let has_python_tests = || {
        let mut files =
            ["tests", "test", "."].iter().flat_map(|name| fs::read_dir(folder.join(name))).flatten().flatten();
        files.any(|file| {
            file.file_name().to_str().is_some_and(|name| name.starts_with("test_") && name.ends_with(".py"))
        })
    };
    if text_of("Makefile").lines().any(|line| line.starts_with("test:")) {
        Some("make test")
    } else if has("Cargo.toml") {
        Some(if text_of("Cargo.toml").contains("[workspace]") { "cargo test --workspace" } else { "cargo test" })
    } else if has("go.mod") {
        Some("go test ./...")
    // `npm init` writes a script that only fails.
    } else if package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified")) {
        let by_lock_file = NODE_LOCK_FILES.iter().find(|(name, _)| has(name) || root.join(name).exists());
        Some(by_lock_file.map_or("npm test", |(_, command)| command))
    } else if has("pytest.ini")
        || has("conftest.py")
        || text_of("pyproject.toml").contains("[tool.pytest")
        || has_python_tests()
    {
        Some(PYTHON_LAUNCHERS.iter().find(|(name, _)| has(name)).map_or("pytest", |(_, command)| command))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_projects_files_give_its_test_command_away() {
        let jest = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
        for (files, expected) in [
            (&[jest][..], Some("npm test")),
            (&[jest, ("pnpm-lock.yaml", "")], Some("pnpm test")),
            (&[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)], None),
            (&[jest, ("Makefile", "all:\r\ntest: all\r\n")], Some("make test")),
            (&[("Cargo.toml", "[workspace]")], Some("cargo test --workspace")),
            (&[("go.mod", "")], Some("go test ./...")),
            (&[("test_a.py", "")], Some("pytest")),
            (&[("pyproject.toml", "[tool.pytest.ini_options]"), ("uv.lock", "")], Some("uv run pytest")),
            (&[("pyproject.toml", "[project]"), ("Makefile", "all:")], None),
        ] {
            let folder = tempfile::tempdir().unwrap();
            files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
            assert_eq!(evident_in(folder.path(), folder.path()), expected, "{files:?}");
        }
    }
}
