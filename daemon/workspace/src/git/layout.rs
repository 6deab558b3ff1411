//! Tells what a file in a `.git` folder is for, without asking git.

use std::path::Path;

/// The names in a git folder that can make git run a program, or use another folder.
const NAMES_THAT_RUN_PROGRAMS: [&str; 8] =
    ["config", "config.worktree", "hooks", "info", "commondir", "gitdir", "rebase-merge", "sequencer"];
/// The folders in which git stores content by its hash. A new file there changes nothing.
const CONTENT_FOLDERS: [&str; 2] = ["objects", "lfs"];

/// Whether a path has one of these names after that of its git folder.
pub(crate) fn has_name_in_git(path: &Path, names: &[&str]) -> bool {
    path.iter().skip_while(|name| *name != ".git").skip(1).any(|name| names.iter().any(|known| name == *known))
}

/// A branch may have any name, such as `objects` or `config`.
fn is_ref(path: &Path) -> bool {
    has_name_in_git(path, &["refs"])
}

pub(crate) fn is_content(path: &Path) -> bool {
    !is_ref(path) && !path.ends_with("alternates") && has_name_in_git(path, &CONTENT_FOLDERS)
}

pub(crate) fn can_run_program(path: &Path) -> bool {
    !is_ref(path) && !is_content(path) && has_name_in_git(path, &NAMES_THAT_RUN_PROGRAMS)
}

pub(crate) fn is_index(path: &Path) -> bool {
    ["index", "index.lock", "FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG"].iter().any(|name| path.ends_with(name))
}

/// The lines of a git config, apart from the sections that say what each branch follows.
pub(crate) fn without_branch_sections(config: &str) -> Vec<&str> {
    let mut is_of_branch = false;
    let is_kept = |line: &&str| {
        if line.contains('[') {
            is_of_branch = line.starts_with("[branch \"") && line.matches('[').count() == 1;
        }
        !is_of_branch
    };
    config.lines().filter(is_kept).collect()
}
