//! Runs the user's `git` for the host, so that it starts no program outside the sandbox that a workspace could have
//! planted.

mod filters;
pub(crate) mod layout;
mod merge;
mod objects;
mod process;
mod repository;

pub(crate) use filters::{CheckedOutFiles, FilteredGit, SCRATCH_PREFIX, scratch_folder};
pub use filters::{GitStatus, store_large_files_in};
pub use merge::Merged;
pub(crate) use objects::{TreeChange, changes, index, is_null_id, object_id, object_sizes, objects};
pub use process::{GitError, MINIMUM_VERSION, checked_version, command, run};
pub(crate) use process::{no_hooks_setting, run_for_names, run_for_text, zero_ended};
pub(crate) use repository::ConfigScope;
pub use repository::{Repository, RepositoryAccess};
