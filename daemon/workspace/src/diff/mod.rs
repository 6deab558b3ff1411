//! A session's changes as a patch: from its checkpoints, or from git if it has a worktree.
//!
//! A file that is text in an encoding other than UTF-8 is shown decoded, as `read_file` shows it. `git apply` could not
//! use that, so in an `exact` diff such a file is a binary patch.

mod checkpoints;
mod common;
#[cfg(test)]
mod tests;
mod text_change;
mod worktree;

pub use checkpoints::of_checkpoints;
pub use worktree::of_worktree;
