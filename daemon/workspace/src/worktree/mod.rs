//! A goal's own copy of the user's project: its files, its dependencies, a working git, and its branch.
//!
//! | When | What happens | Where |
//! |---|---|---|
//! | The goal is added | What the user saw is noted. | `start` |
//! | It begins | The files are checked out, and ignored ones are carried along. | `make`, `git_folders`, `untracked`, `carry` |
//! | It has a set-up command | The result is kept for other goals. | `setup` |
//! | It works | Commands and file tools see the worktree as its manifest says. | `manifest`, `toolchains` |
//! | It is checked | Each run gets a fresh copy of a commit. | `check_copy` |
//! | It is checked or ends | The files become a commit on its branch. | `working_files`, `snapshot`, `branch` |
//! | It is handed back | The branch that it is to land on is merged in. | `merge_branch` |
//! | It is discarded | The files and the branch are set aside for a while. | `discard` |
//! | The daemon stopped uncleanly | The files are held against the log. | `mend` |
//!
//! The goal's commands can write their own git folder, so the host never runs git with that one.

mod branch;
mod carry;
mod check_copy;
mod copy;
mod discard;
mod git_folders;
mod make;
mod manifest;
mod mend;
mod merge_branch;
mod setup;
mod shared_copies;
mod snapshot;
mod start;
mod toolchains;
mod untracked;
mod working_files;

pub use branch::{WorktreeCommit, commit, delete_branch, ensure_exists, squash_branch};
pub use check_copy::{BuildOutput, CheckCopy};
pub use discard::{bring_back, is_kept_in, purge, set_aside};
pub use git_folders::{ExistingFiles, changed_submodules};
pub use make::{MakeOptions, make, remove};
pub use manifest::{GitFolder, WorktreeManifest, condition};
pub use mend::{MendReport, mark_all_suspect, mend};
pub use merge_branch::{check_tip_out, merge_branch};
pub use setup::{FoundSetup, SetupResult};
pub use shared_copies::SharedCopies;
pub(crate) use snapshot::snapshot;
pub use snapshot::{edited_since, stamp_of_files};
pub use start::{count_uncommitted, first_record, starting_point, uncommitted_patch};
pub use toolchains::pnpm_variables;
pub(crate) use working_files::WorkingFiles;
