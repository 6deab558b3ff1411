//! Changes to files, and going back on them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BlobId, growing::growing_enum};

/// A file at one moment. A symbolic link's content is its target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    /// The blob that has its bytes.
    pub content: BlobId,
    /// The kind of file and its permissions, as in `st_mode`.
    pub mode: u32,
}

impl Version {
    /// The `mode` of a symbolic link.
    pub const LINK: u32 = 0o120_000;

    /// Whether it is a symbolic link.
    pub fn is_link(self) -> bool {
        self.mode & 0o170_000 == Self::LINK
    }
}

/// One file before and after a change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileChange {
    /// The file, relative to the workspace when inside it.
    pub path: String,
    /// The file before. Null when there was no such file.
    pub before: Option<Version>,
    /// The file after. Null when it was deleted.
    pub after: Option<Version>,
    /// What changed it.
    pub by: Cause,
    /// How many of the folders above a new file are new too.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub new_folders: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

growing_enum! {
    /// What changed a file.
    pub enum Cause as "snake_case" {
        /// One of the model's file tools.
        Tool,
        /// It changed while a command ran, so it may be a person's own save.
        DuringCommand,
        /// A rewind.
        Rewind,
    }
}

/// The files that changed during one call or command.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    /// The changes whose content was kept, so that they can be undone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FileChange>,
    /// Files that changed and whose content was not kept: they are too large, or hold a provider key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unkept: Vec<String>,
    /// Some of the paths that changed and that checkpoints leave out, such as folders of dependencies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// Those of the files in `changes` and `unkept` that git ignores.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_files: Vec<String>,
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
    /// The last message of a person's.
    #[default]
    LastTurn,
    /// The message with this number, counting from 1.
    Turn(u32),
    /// The model's reply with this number, counting from 1.
    Step(u32),
    /// The last rewind that is still in force.
    Undo,
}

/// What a rewind takes back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The files and the conversation.
    #[default]
    Both,
    /// Only the files.
    Files,
    /// Only the conversation.
    Chat,
}

/// A step of the present version of a conversation, or with a null `step`, the start of a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    /// The number of its turn.
    pub turn: u32,
    /// The number of its step. Null for the start of a turn.
    pub step: Option<u32>,
    /// The seq of the last event before it.
    pub after: u64,
    /// When it was.
    pub time: Timestamp,
    /// The start of the message, or the step's calls.
    pub label: String,
    /// The files that changed in it.
    pub files: Vec<String>,
}

/// A rewind, with all that it is about to write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rewind {
    /// Where it goes back to, in words such as "before turn 2".
    pub to: String,
    /// The conversation goes on from where it was after this event. Null when it stays.
    pub conversation: Option<u64>,
    /// The seq of the `rewind_started` event that this takes back, if it is an undo.
    pub undoes: Option<u64>,
    /// The writes that it makes.
    pub changes: Vec<FileChange>,
}

/// What a rewind did to the files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rewound {
    /// The writes that were made.
    pub changes: Vec<FileChange>,
    /// The files that were left as they are.
    pub left: Vec<Left>,
}

/// A file that a rewind or an apply leaves as it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Left {
    /// The file.
    pub path: String,
    /// The reason, in words.
    pub why: String,
}

/// What a rewind did, or in a dry run would do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RewindReport {
    /// Where it goes back to, in words such as "before turn 2".
    pub to: String,
    /// Whether the conversation goes back.
    pub conversation: bool,
    /// The files that go back. In each, `by` is what had made the change that is undone.
    pub restored: Vec<FileChange>,
    /// The files that stay as they are.
    pub left: Vec<Left>,
    /// Effects that no rewind reaches, such as a command that ran outside the sandbox.
    pub cannot_undo: Vec<String>,
    /// What else a person should know.
    pub warnings: Vec<String>,
}
