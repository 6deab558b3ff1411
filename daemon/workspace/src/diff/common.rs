//! What the diffs of checkpoints and of worktrees share.

use std::process::Command;

use reasonix_core::test_changes::is_test_path;
use reasonix_proto::{
    method::GoalDiff,
    review::{FileStat, FileStatus},
};

/// What a patch calls the side on which a file does not exist.
pub(super) const NO_FILE: &str = "/dev/null";

/// `lines` is how many lines were added and how many removed, if the file is text.
pub(super) fn file_stat(path: &str, status: FileStatus, lines: Option<(usize, usize)>) -> FileStat {
    FileStat { path: path.into(), status, lines, test: is_test_path(path), shared: false }
}

/// The status of a file, from whatever is known of it before and after the change.
pub(super) fn file_status<T>(before: Option<T>, after: Option<T>) -> FileStatus {
    match (before, after) {
        (None, _) => FileStatus::Added,
        (_, None) => FileStatus::Deleted,
        _ => FileStatus::Changed,
    }
}

pub(super) fn is_requested(request: &GoalDiff, path: &str) -> bool {
    request.path.as_ref().is_none_or(|only| only == path)
}

pub(super) fn context_lines(request: &GoalDiff) -> usize {
    request.context.unwrap_or(3).min(1 << 24) as usize
}

/// Sets git to take every file for a binary one.
pub(super) fn seeing_only_binaries(mut git: Command) -> Command {
    git.args(["-c", "diff.default.binary=true"]);
    git
}
