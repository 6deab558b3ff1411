//! What a file's path, and the check's command line, say of its part in that check.

const TEST_FOLDERS: [&str; 7] = ["test", "tests", "__tests__", "__mocks__", "__snapshots__", "testdata", "e2e"];
const SCRIPT_EXTENSIONS: [&str; 8] = ["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts"];
/// Files that hold nothing but how tests are found and run, or that a runner loads by itself.
const RUNNER_FILES: [&str; 15] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pytest.py",
    "sitecustomize.py",
    "usercustomize.py",
    "tox.ini",
    "noxfile.py",
    ".coveragerc",
    ".npmrc",
    "node.config.json",
    "nextest.toml",
    "go.work",
];
const RUNNER_NAME_STARTS: [&str; 6] = ["jest.", "vitest.", "vite.config.", ".mocharc", "setupTests.", "ava.config."];
/// Files that have the runner's settings among others.
const MANIFESTS: [&str; 5] = ["pyproject.toml", "setup.cfg", "package.json", "Cargo.toml", "go.mod"];
/// Programs that run the script which is their first argument, or the program that is.
const LAUNCHERS: [&str; 17] = [
    ".", "source", "sh", "bash", "dash", "zsh", "node", "tsx", "ruby", "perl", "env", "exec", "time", "timeout", "uv",
    "run", "npx",
];
/// Programs that take their commands from a file, each with the names of that file.
const TASK_RUNNERS: [(&str, &[&str]); 2] =
    [("make", &["Makefile", "makefile", "GNUmakefile"]), ("just", &["justfile", "Justfile", ".justfile"])];
/// A script with one of these words in its path is taken for a part of the check, whatever calls it.
const CHECKING_WORDS: [&str; 6] = ["test", "tests", "check", "checks", "verify", "ci"];

/// A file's part in a check.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FileRole {
    Test,
    CheckScript,
    RunnerConfig,
    /// It has the runner's settings among others.
    Manifest,
    /// It may have tests among its code.
    RustSource,
    Other,
}

/// The files that a check's command line names, by their paths from the workspace's root.
#[derive(Debug, Default)]
pub struct CheckLine {
    /// Those that it runs. A file that it only reads may well be what the goal was to change.
    scripts: Vec<String>,
    words: Vec<String>,
}

impl CheckLine {
    /// `folder` is where the command runs, if that is not the root.
    pub fn parse(command: &str, folder: Option<&str>) -> Self {
        let mut line = Self::default();
        let mut folder = folder.unwrap_or_default().to_owned();
        for simple_command in command.split([';', '&', '|', '(', ')', '\n']) {
            let words: Vec<&str> =
                simple_command.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
            if let ["cd", target] = words[..] {
                folder = joined(&folder, target);
                continue;
            }
            line.words.extend(words.iter().map(|word| joined(&folder, word.split("::").next().unwrap_or(word))));
            let leads_to_program = |word: &str| {
                let name = word.rsplit('/').next().unwrap_or(word);
                LAUNCHERS.contains(&name)
                    || name.starts_with("python")
                    || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                    || word.contains('=')
            };
            let Some(program) = words.iter().find(|word| !leads_to_program(word)) else { continue };
            match TASK_RUNNERS.iter().find(|(name, _)| name == program) {
                Some((_, files)) => line.scripts.extend(files.iter().map(|file| joined(&folder, file))),
                None => line.scripts.push(joined(&folder, program)),
            }
        }
        line
    }

    /// Whether a file's content must be known in order to tell the tests in it from the rest.
    pub fn may_hold_tests(&self, path: &str) -> bool {
        self.role_of(path) != FileRole::Other
    }

    pub(super) fn names(&self, path: &str) -> bool {
        self.words.iter().any(|word| word == path)
    }

    pub(super) fn role_of(&self, path: &str) -> FileRole {
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_cargo_config = ["config", "config.toml"].iter().any(|end| path.ends_with(&format!(".cargo/{end}")));
        let is_script = name.ends_with(".sh") || path.split('/').any(|part| ["scripts", "ci", ".ci"].contains(&part));
        if RUNNER_FILES.contains(&name)
            || RUNNER_NAME_STARTS.iter().any(|start| name.starts_with(start))
            || is_cargo_config
        {
            FileRole::RunnerConfig
        } else if MANIFESTS.contains(&name) {
            FileRole::Manifest
        } else if is_test_path(path) && !name.ends_with(".sh") {
            FileRole::Test
        } else if self.scripts.iter().any(|script| script == path)
            || is_script && path.split(['/', '.', '_', '-']).any(|word| CHECKING_WORDS.contains(&word))
        {
            FileRole::CheckScript
        } else if name.ends_with(".rs") {
            FileRole::RustSource
        } else {
            FileRole::Other
        }
    }
}

/// The path that `relative` has from the root, if it is used in `folder`.
fn joined(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

/// Whether a path is named as tests are in the common languages.
pub fn is_test_path(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let ends_in = |ends: &[&str]| ends.iter().any(|end| stem.ends_with(end));
    folders.split('/').any(|folder| TEST_FOLDERS.contains(&folder))
        || path.starts_with("spec/") && extension == "rb"
        || match extension {
            "go" => ends_in(&["_test"]),
            "rs" => stem == "tests" || ends_in(&["_test", "_tests"]),
            "java" | "kt" | "cs" | "swift" | "php" | "scala" => ends_in(&["Test", "Tests", "Spec"]),
            "snap" => true,
            "md" | "rst" | "txt" | "json" | "yaml" | "yml" | "toml" => false,
            _ if SCRIPT_EXTENSIONS.contains(&extension) => {
                stem == "test" || stem.starts_with("test-") || ends_in(&[".test", "-test", "_test", ".spec", ".test-d"])
            }
            _ => {
                ["test", "tests", "conftest"].contains(&stem)
                    || stem.starts_with("test_")
                    || ends_in(&["_test", "_spec"])
            }
        }
}
