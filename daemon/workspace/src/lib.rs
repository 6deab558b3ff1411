//! The folder that a session works in, and the files in it.
//!
//! - [`Workspace`] turns the paths that a model gives into real ones, and [`SourceText`] a file's bytes into text.
//! - [`WorkspaceState`] has what the sessions in one folder share: the [`WriteLock`], and the tracker that finds what a
//!   command changed. [`restore`] takes such changes back, and [`diff`] shows them. [`GuardedFiles`] stands in for
//!   a sandbox that cannot protect `.git`.
//! - [`worktree`] gives a goal its own checkout, and [`landing`] brings its work home. Both go through [`git`].

pub mod changed_files;
pub mod diff;
pub mod git;
mod guarded_files;
pub mod image;
pub mod landing;
mod layers;
mod open_workspaces;
mod paths;
mod regenerable;
pub mod restore;
mod source_text;
mod state;
mod tracker;
pub mod worktree;
mod worktree_folders;

pub use guarded_files::{COMMANDS_EMAIL, GuardedFiles};
pub use open_workspaces::OpenWorkspaces;
pub use paths::{ResolvedPath, Workspace, root_for};
pub use source_text::SourceText;
pub use state::{GitLoan, WorkspaceState, WriteLock};
pub use tracker::{MAX_FILE_BYTES, PathsToProtect};
