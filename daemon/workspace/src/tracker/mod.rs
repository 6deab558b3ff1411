//! Finds out what a command changed, by comparing the workspace with a baseline taken before it.
//!
//! `watcher` says which paths were touched, `tree` says which files count, `baseline` has what each of those held, and
//! `changes` puts the three together.

mod baseline;
mod changes;
mod tree;
mod watcher;

pub(crate) use baseline::BASELINE_INDEX;
pub(crate) use changes::{BaselineError, ChangeTracker};
pub use changes::{MAX_FILE_BYTES, PathsToProtect};
