//! Changes to files, and going back on them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BlobId, growing::growing_enum};

/// A file at one moment. A symbolic link's content is its target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    pub content: BlobId,
    /// As `st_mode`: the kind of file, and its permissions.
    pub mode: u32,
}

impl Version {
    pub const LINK: u32 = 0o120_000;

    pub fn is_link(self) -> bool {
        self.mode & 0o170_000 == Self::LINK
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileChange {
    /// Relative to the workspace when inside it.
    pub path: String,
    /// Null when there was no such file.
    pub before: Option<Version>,
    pub after: Option<Version>,
    pub by: Cause,
    /// How many of the folders above a new file are new too.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub new_folders: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

growing_enum! {
    pub enum Cause as "snake_case" {
        Tool,
        /// It changed while a command ran, so it may be a person's own save.
        DuringCommand,
        Rewind,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FileChange>,
    /// Files that changed and whose content was not kept: they are too large, or hold a provider key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unkept: Vec<String>,
    /// Some of the ignored paths that changed. Their content is never kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
}

impl From<Vec<FileChange>> for Changes {
    fn from(changes: Vec<FileChange>) -> Self {
        Self { changes, ..Self::default() }
    }
}

/// What a rewind goes back to before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    #[default]
    LastTurn,
    Turn(u32),
    Step(u32),
    /// The last rewind that is still in force.
    Undo,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Both,
    Files,
    Chat,
}

/// A step of the present version of a conversation, or with a null `step`, the start of a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub turn: u32,
    pub step: Option<u32>,
    /// The last event before it.
    pub after: u64,
    pub time: Timestamp,
    /// The start of the message, or the step's calls.
    pub label: String,
    pub files: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rewind {
    /// Such as "before turn 2".
    pub to: String,
    /// The conversation goes on from where it was after this event. Null when it stays.
    pub conversation: Option<u64>,
    /// The `rewind_started` event that this takes back.
    pub undoes: Option<u64>,
    pub changes: Vec<FileChange>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rewound {
    pub changes: Vec<FileChange>,
    pub left: Vec<Left>,
}

/// A file that a rewind leaves as it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Left {
    pub path: String,
    pub why: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RewindReport {
    pub to: String,
    /// Whether the conversation goes back.
    pub conversation: bool,
    /// In each, `by` is what had made the change that is undone.
    pub restored: Vec<FileChange>,
    pub left: Vec<Left>,
    /// Effects that no rewind reaches.
    pub cannot_undo: Vec<String>,
    pub warnings: Vec<String>,
}
