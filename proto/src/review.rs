//! What a person reviews a goal by: the host's tally, its diff, and its worktree.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{SessionId, call::Outcome, change::Left, growing::growing_enum, landing::LandedWork};

/// What the host saw of a session's calls. Each list keeps its latest entries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    /// How many commands were run.
    pub commands_run: u32,
    /// How many of those failed.
    pub commands_failed: u32,
    /// The latest commands.
    pub commands: Vec<CommandRun>,
    /// The latest calls that policy or a person refused, and hosts that commands were kept from.
    pub refused: Vec<String>,
    /// Calls that started, and whose end was never recorded.
    pub unknown: Vec<String>,
    /// The names of the secret-looking variables that its commands did not get.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// The last run of the goal's check.
    pub check: Option<CommandRun>,
}

/// A command, and how it ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandRun {
    /// The first line of the command.
    pub command: String,
    /// How it ended.
    pub outcome: Outcome,
    /// Its exit code. Null if it has none, as when it went on in the background.
    pub exit_code: Option<i32>,
}

/// An entry of the model's list of what is to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Todo {
    /// What is to be done.
    pub content: String,
    /// How far it is.
    pub status: TodoStatus,
}

growing_enum! {
    /// How far an entry of the model's list is.
    #[schemars(transform = crate::schema::names_only)]
    pub enum TodoStatus as "snake_case" {
        /// It has not been started.
        Pending,
        /// It is being worked on.
        InProgress,
        /// It is done.
        Completed,
    }
}

/// A goal's own checkout. The commits are the host's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Worktree {
    /// Its folder.
    pub path: PathBuf,
    /// Its branch in the user's repository.
    pub branch: String,
    /// The git folder that the host keeps for it. The goal's commands have another.
    pub git_dir: PathBuf,
    /// The commit at which the goal's own changes start.
    pub base: String,
    /// Its latest commit.
    pub tip: String,
    /// The commit up to which its changes are in the user's checkout.
    pub applied: String,
    /// Whether its folder and its branch are there.
    pub state: WorktreeState,
    /// The commit of the user's uncommitted work, if it started with that. The branch leaves that commit out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uncommitted: Option<String>,
    /// The ignored files and folders that the goal had made by its last commit. No commit holds them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// The last commit of the goal's first attempt, if it has been escalated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_attempt: Option<String>,
    /// Where its work is on a branch of the user's, if any of it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landed: Option<LandedWork>,
}

impl Worktree {
    /// Whether it has commits that are neither in the user's checkout nor discarded.
    pub fn has_unapplied_changes(&self) -> bool {
        self.applied != self.tip && self.state != WorktreeState::Discarded
    }

    /// The commit after which its changes are on no branch of the user's. `None` if it has no such changes.
    pub fn unlanded_since(&self) -> Option<&String> {
        Some(self.landed.as_ref().map_or(&self.base, |landed| &landed.tip)).filter(|start| **start != self.tip)
    }

    /// Whether it has commits that could land.
    pub fn has_unlanded_changes(&self) -> bool {
        self.unlanded_since().is_some() && self.state != WorktreeState::Discarded
    }

    /// Whether all of its changes are on a branch of the user's.
    pub fn is_landed(&self) -> bool {
        self.landed.is_some() && self.unlanded_since().is_none()
    }

    /// Whether it has changes, and all of them are in the user's checkout.
    pub fn is_applied(&self) -> bool {
        self.applied == self.tip && self.tip != self.base
    }
}

growing_enum! {
    /// Whether a worktree's folder and branch are there.
    pub enum WorktreeState as "snake_case" {
        /// Its branch has a name, and its folder is being made.
        Making,
        /// Its set-up command has yet to pass.
        Fresh,
        /// The goal can work in it.
        Ready,
        /// The folder was freed, and reopening the goal checks its tip out again. The branch stays unless the host has landed it.
        Removed,
        /// The folder and the branch are gone. `goal.restore` brings them back, until they are purged.
        Discarded,
    }
}

/// What a session has changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    /// Each file that differs.
    pub files: Vec<FileStat>,
    /// The changes in git's form. Null when only the files were asked for.
    pub patch: Option<String>,
    /// The earlier goals whose changes are not in this diff, and would be applied or landed with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<SessionId>,
}

/// A person's comment on a line of a diff, which has not been sent to the model yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewComment {
    /// The file.
    pub path: String,
    /// The line's number, or 0 for the whole file.
    pub line: u32,
    /// Whether the line was removed, and so is numbered as the file was.
    #[serde(default)]
    pub is_on_removed_line: bool,
    /// The line as it was when the comment was made.
    #[serde(default)]
    pub quote: String,
    /// What the person says.
    pub text: String,
}

impl ReviewComment {
    /// The quote counts, so that a comment is never taken for one on another line that has come to have its number.
    pub fn is_at_same_place(&self, other: &Self) -> bool {
        (&self.path, self.line, self.is_on_removed_line, &self.quote)
            == (&other.path, other.line, other.is_on_removed_line, &other.quote)
    }

    /// Such as `src/a.rs:7`.
    pub fn place(&self) -> String {
        match (self.line, self.is_on_removed_line) {
            (0, _) => self.path.clone(),
            (line, false) => format!("{}:{line}", self.path),
            (line, true) => format!("{}:{line} (a removed line)", self.path),
        }
    }
}

/// One file of a diff.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileStat {
    /// The file, relative to the workspace.
    pub path: String,
    /// How it changed.
    pub status: FileStatus,
    /// Lines added and removed. Null for a binary file, or one whose content was not kept.
    pub lines: Option<(usize, usize)>,
    /// Whether its name marks it as a test.
    pub test: bool,
    /// Whether someone else changed it between two of the goal's changes, so that the diff has theirs too.
    pub shared: bool,
}

growing_enum! {
    /// How a file changed.
    pub enum FileStatus as "snake_case" {
        /// It is new.
        Added,
        /// Its content or mode is another.
        Changed,
        /// It is gone.
        Deleted,
    }
}

/// What `apply` or `discard` did to the user's checkout.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Settlement {
    /// The files that it changed.
    pub files: Vec<String>,
    /// The goals that it built on, whose changes came along.
    pub with: Vec<SessionId>,
    /// Files that it had to leave as they are.
    pub left: Vec<Left>,
    /// What else a person should know.
    pub warnings: Vec<String>,
}

/// What `store.gc` has freed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Freed {
    /// How many blobs were deleted.
    pub blobs: u64,
    /// The size of those blobs.
    pub bytes: u64,
    /// The goals whose worktrees were removed.
    pub worktrees: Vec<SessionId>,
    /// Goals whose worktrees stay, because they have work that is not applied.
    pub unapplied: Vec<SessionId>,
    /// Discarded or removed goals whose work can no longer be restored.
    #[serde(default)]
    pub purged: Vec<SessionId>,
}
