//! The folder that a session works in, and the files in it.
//!
//! - [`Workspace`] turns the paths that a model gives into real ones, and [`SourceText`] a file's bytes into text.
//! - [`WorkspaceState`] has what the sessions in one folder share: the [`WriteLock`], and the tracker that finds what a
//!   command changed. [`restore`] takes such changes back, and [`diff`] shows them.
//! - [`worktree`] gives a goal its own checkout, and [`merge`] brings its work home. Both go through [`git`].

pub mod diff;
pub mod git;
pub mod image;
mod layers;
pub mod merge;
mod open_workspaces;
mod paths;
pub mod restore;
mod source_text;
mod state;
mod tracker;
pub mod worktree;
mod worktree_folders;

pub use open_workspaces::OpenWorkspaces;
pub use paths::{ResolvedPath, Workspace, root_for};
pub use source_text::SourceText;
pub use state::{GitLoan, WorkspaceState, WriteLock};
pub use tracker::MAX_FILE_BYTES;
