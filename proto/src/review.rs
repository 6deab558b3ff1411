//! What a person reviews a goal by: the host's tally, its diff, and its worktree.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{SessionId, change::Left, event::Outcome, growing::growing_enum};

/// What the host saw of a session's calls. Each list keeps its latest entries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub commands_run: u32,
    pub commands_failed: u32,
    pub commands: Vec<CommandRun>,
    pub refused: Vec<String>,
    /// Calls that started, and whose end was never recorded.
    pub unknown: Vec<String>,
    /// The last run of the goal's check.
    pub check: Option<CommandRun>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandRun {
    /// Its first line.
    pub command: String,
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Todo {
    pub content: String,
    pub status: TodoStatus,
}

growing_enum! {
    pub enum TodoStatus as "snake_case" {
        Pending,
        InProgress,
        Completed,
    }
}

/// A goal's own checkout. The commits are the host's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
    /// Git's folder for it, noted before any command could touch the pointer there.
    pub git_dir: PathBuf,
    /// Where the goal's own changes start.
    pub base: String,
    pub tip: String,
    /// The changes up to here are in the user's checkout.
    pub applied: String,
    pub state: WorktreeState,
}

impl Worktree {
    /// Whether it has commits that are neither in the user's checkout nor discarded.
    pub fn has_unapplied_changes(&self) -> bool {
        self.applied != self.tip && self.state != WorktreeState::Discarded
    }

    /// Whether it has changes, and all of them are in the user's checkout.
    pub fn is_applied(&self) -> bool {
        self.applied == self.tip && self.tip != self.base
    }
}

growing_enum! {
    pub enum WorktreeState as "snake_case" {
        /// Its set-up command has yet to pass.
        Fresh,
        Ready,
        /// The folder was freed. The branch stays, and reopening the goal checks it out again.
        Removed,
        /// The folder and the branch are gone.
        Discarded,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    pub files: Vec<FileStat>,
    /// In git's form. Null when only the files were asked for.
    pub patch: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileStat {
    pub path: String,
    pub status: FileStatus,
    /// Lines added and removed. Null for a binary file, or one whose content was not kept.
    pub lines: Option<(usize, usize)>,
    /// Whether its name marks it as a test.
    pub test: bool,
    /// Whether someone else changed it between two of the goal's changes, so that the diff has theirs too.
    pub shared: bool,
}

growing_enum! {
    pub enum FileStatus as "snake_case" {
        Added,
        Changed,
        Deleted,
    }
}

/// What `apply` or `discard` did to the user's checkout.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Settlement {
    pub files: Vec<String>,
    /// The goals that it built on, whose changes came along.
    pub with: Vec<SessionId>,
    /// Files that it had to leave as they are.
    pub left: Vec<Left>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Freed {
    pub blobs: u64,
    /// Of blobs alone.
    pub bytes: u64,
    pub worktrees: Vec<SessionId>,
    /// Goals whose worktrees stay, because they have work that is not applied.
    pub unapplied: Vec<SessionId>,
}
