//! Sorts what git does not track in a checkout into what a worktree needs, and what it goes without.

use std::{fs, path::Path, process::Command};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use reasonix_base::paths::with_forward_slashes;

use crate::{
    git::{GitError, run_for_names},
    regenerable::{BUILD_FOLDERS, CACHES, GENERATED_NAME_ENDS, IgnoreState, is_dependency_folder},
};

/// The file that lists which other ignored files a worktree gets, in the syntax of `.gitignore`.
const INCLUDE_FILE: &str = ".worktreeinclude";
/// Where instructions, skills and hooks are kept.
const AGENT_FOLDERS: [&str; 4] = [".reasonix", ".agents", ".agent", ".claude"];
const INSTRUCTION_NAME_STARTS: [&str; 3] = ["REASONIX.", "AGENTS.", "CLAUDE."];
/// What a worktree needs of one checkout's untracked files. All paths are from that checkout's root.
#[derive(Debug, Default, PartialEq)]
pub(super) struct UntrackedFiles {
    /// Folders that are shared copy-on-write where that is possible.
    pub dependencies: Vec<String>,
    /// Files and folders that are always copied.
    pub copied: Vec<String>,
    /// The ignored files and folders that are neither, apart from caches.
    pub absent: Vec<String>,
}

impl UntrackedFiles {
    /// `git` gives a git for the checkout at `root`. An ignored file that one of the `hook_commands` names is copied too.
    pub fn find(
        root: &Path,
        git: impl Fn() -> Result<Command, GitError> + Sync,
        hook_commands: &[String],
    ) -> Result<Self, GitError> {
        let list = |options: &[&str]| {
            run_for_names(
                git()?.args(["ls-files", "-z", "--others", "--exclude-standard", "--directory"]).args(options),
            )
        };
        let (ignored, others) = std::thread::scope(|scope| {
            let others = scope.spawn(|| list(&["--no-empty-directory"]));
            (list(&["--ignored"]), others.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        Ok(Self::sort(root, &ignored?, &others?, hook_commands))
    }

    /// All that is in a folder which git knows nothing of.
    pub fn everything_in(root: &Path) -> std::io::Result<Self> {
        let names = fs::read_dir(root)?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let (dependencies, copied) = names
            .filter(|name| name != ".git" && !CACHES.contains(&&**name))
            .partition(|name| is_dependency_folder(&root.join(name), IgnoreState::NotIgnored));
        Ok(Self { dependencies, copied, absent: Vec::new() })
    }

    /// Sorts what git has listed as ignored, and as untracked otherwise. Folders end in `/`.
    pub fn sort(root: &Path, ignored: &[String], others: &[String], hook_commands: &[String]) -> Self {
        let mut builder = GitignoreBuilder::new(root);
        let included = builder.add(root.join(INCLUDE_FILE)).is_none().then(|| builder.build().ok()).flatten();
        let mut sorter = UntrackedSorter { root, included, hook_commands, found: Self::default() };
        for listed in others {
            sorter.take(listed.trim_end_matches('/'), IgnoreState::NotIgnored);
        }
        for (nth, listed) in ignored.iter().enumerate() {
            // Git lists a folder that holds nothing but ignored files, and then those files as well.
            let has_listed_content =
                listed.ends_with('/') && ignored.get(nth + 1).is_some_and(|next| next.starts_with(listed));
            let path = listed.trim_end_matches('/');
            if !has_listed_content || is_dependency_folder(&root.join(path), IgnoreState::Ignored) {
                sorter.take(path, IgnoreState::Ignored);
            }
        }
        sorter.found
    }
}

/// Whether an ignored file or folder is named as what a build or an install writes.
pub(super) fn is_built(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    BUILD_FOLDERS.contains(&&*name) && path.is_dir() || GENERATED_NAME_ENDS.iter().any(|end| name.ends_with(end))
}

/// Whether `path` is `folder`, or is inside it.
pub(super) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

struct UntrackedSorter<'a> {
    root: &'a Path,
    /// The rules of the [`INCLUDE_FILE`], if there is one.
    included: Option<Gitignore>,
    hook_commands: &'a [String],
    found: UntrackedFiles,
}

impl UntrackedSorter<'_> {
    fn take(&mut self, path: &str, state: IgnoreState) {
        let absolute = self.root.join(path);
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_ignored = state == IgnoreState::Ignored;
        if self.found.dependencies.iter().chain(&self.found.copied).any(|taken| is_within(path, taken))
            || path.split('/').any(|part| CACHES.contains(&part)) && !self.is_included(path)
        {
            return;
        }
        if is_dependency_folder(&absolute, state) || is_ignored && path.contains(".yarn/") && absolute.is_dir() {
            self.found.dependencies.push(path.into());
        } else if AGENT_FOLDERS.contains(&name) && !absolute.is_symlink() {
            for entry in fs::read_dir(absolute).into_iter().flatten().flatten() {
                self.take(&format!("{path}/{}", entry.file_name().to_string_lossy()), state);
            }
        } else if self.is_needed(path, name, &absolute, state) {
            self.found.copied.push(path.into());
        } else if is_ignored {
            let copied_before = self.found.copied.len();
            self.take_included_in(&absolute);
            self.found.absent.push(if absolute.is_dir() && self.found.copied.len() == copied_before {
                format!("{path}/")
            } else if absolute.is_dir() {
                format!("the rest of {path}/")
            } else {
                path.into()
            });
        }
    }

    fn is_needed(&self, path: &str, name: &str, absolute: &Path, state: IgnoreState) -> bool {
        // Claude Code keeps whole checkouts in its folder.
        let is_for_agents = path.split('/').any(|part| AGENT_FOLDERS.contains(&part))
            && !path.contains(".claude/worktrees")
            || INSTRUCTION_NAME_STARTS.iter().any(|start| name.starts_with(start)) && name.ends_with(".md");
        let is_env_file =
            self.included.is_none() && (name == ".env" || name.starts_with(".env.")) && absolute.is_file();
        let is_run_by_hook = || {
            let words = self.hook_commands.iter().flat_map(|command| command.split([' ', '"', '\'', ';']));
            let mut named = words.map(|word| {
                word.rsplit_once("PROJECT_DIR")
                    .map_or(word, |(_, rest)| rest)
                    .trim_start_matches(['}', '/'])
                    .trim_start_matches("./")
            });
            named.any(|word| is_within(word, path) && self.root.join(word).is_file())
        };
        is_for_agents
            || is_env_file
            || state == IgnoreState::Ignored && (is_built(absolute) || self.is_included(path) || is_run_by_hook())
    }

    fn is_included(&self, path: &str) -> bool {
        let is_folder = self.root.join(path).is_dir();
        self.included.as_ref().is_some_and(|rules| rules.matched_path_or_any_parents(path, is_folder).is_ignore())
    }

    /// Takes what the [`INCLUDE_FILE`] lists inside an ignored folder that it does not list as a whole.
    fn take_included_in(&mut self, folder: &Path) {
        if self.included.is_none() || folder.is_symlink() || folder.join(".git").exists() {
            return;
        }
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let path = with_forward_slashes(entry.strip_prefix(self.root).unwrap_or(&entry));
            if self.is_included(&path) {
                self.found.copied.push(path);
            } else if entry.is_dir() && !is_dependency_folder(&entry, IgnoreState::Ignored) {
                self.take_included_in(&entry);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes `files`, and sorts what git would list of them. The three results are joined by spaces.
    #[track_caller]
    fn check(files: &[(&str, &str)], ignored: &str, others: &str, expected: [&str; 3]) {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), content).unwrap();
        }
        let listed = |names: &str| names.split_whitespace().map(String::from).collect::<Vec<_>>();
        let hooks = [r#"sh "$CLAUDE_PROJECT_DIR"/local/guard.sh data"#.to_owned()];
        let mut found = UntrackedFiles::sort(root.path(), &listed(ignored), &listed(others), &hooks);
        found.copied.sort();
        assert_eq!([found.dependencies, found.copied, found.absent].map(|paths| paths.join(" ")), expected);
    }

    #[test]
    fn dependencies_are_known_by_name_or_by_a_file_of_their_own() {
        let files = [
            ("env/pyvenv.cfg", ""),
            ("env/bin/x", ""),
            ("p/q/node_modules/x", ""),
            ("vendor/x", ""),
            ("node_modules/x", ""),
            ("dist/x", ""),
        ];
        check(
            &files,
            "dist/ env/ env/bin/ p/ p/q/ p/q/node_modules/",
            "node_modules/ vendor/",
            ["node_modules env p/q/node_modules", "dist", ""],
        );
    }

    #[test]
    fn env_files_and_what_agents_read_come_along_and_the_rest_is_named() {
        let files = [
            ("a/.env.test", ""),
            (".claude/skills/x", ""),
            (".claude/worktrees/x", ""),
            ("data/x", ""),
            ("local/guard.sh", ""),
        ];
        check(
            &files,
            ".claude/ CLAUDE.local.md a/.env.test a/__pycache__/ data/ local/ x.log",
            "notes.txt",
            ["", ".claude/skills CLAUDE.local.md a/.env.test local", ".claude/worktrees/ data/ x.log"],
        );
    }

    #[test]
    fn the_include_file_takes_the_place_of_the_env_files() {
        let files = [
            (INCLUDE_FILE, "\u{feff}*.key\r\ndata/small/ \r\n"),
            (".env", ""),
            ("a.key", ""),
            ("data/small/x", ""),
            ("data/big", ""),
        ];
        check(&files, ".env a.key data/", "", ["", "a.key data/small", ".env the rest of data/"]);
    }
}
