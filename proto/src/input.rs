//! What a person types into any client, and what the daemon makes of it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{SessionId, SessionView, authority::Mode, growing::UnrecognisedValue};

/// What a client needs to begin in a folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Welcome {
    /// The workspace that the folder is in.
    pub workspace: PathBuf,
    /// The model that a new chat would use. Null if there is none.
    pub model: Option<String>,
    /// Whether no provider at all is set up.
    #[serde(default)]
    pub needs_setup: bool,
    /// The mode that a new chat would have.
    pub permission_mode: Mode,
    /// Why there is no model, and what is ignored for lack of trust.
    pub warnings: Vec<String>,
    /// The slash commands that can be typed there.
    pub commands: Vec<SlashCommand>,
    /// The size of the largest image that can be attached, in bytes.
    #[serde(default)]
    pub max_image_bytes: usize,
}

/// A command that a person can type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SlashCommand {
    /// Its name, without the slash.
    pub name: String,
    /// What it takes, such as "[REF]". A part that is not in brackets must be given.
    pub arguments: String,
    /// What it does, in a line.
    pub description: String,
}

/// Text that goes with a message, such as an editor's selection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    /// Where it is from, such as "src/a.rs#L3:9".
    pub name: String,
    /// The text itself.
    pub text: String,
}

/// What came of a line of input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Effect {
    /// The session that the client is now on, if that is another than it named.
    pub session: Option<SessionView>,
    /// Markdown for the person who typed.
    pub text: Option<String>,
    /// What the client should open or do.
    pub show: Option<Show>,
    /// Whether the images that came with the input were used, so that the client should let them go.
    #[serde(default)]
    pub took_images: bool,
    /// What the person should know, such as that a file which they named was not attached.
    #[serde(default)]
    pub warnings: Vec<String>,
}

/// Something that each client draws in its own way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Show {
    /// A list to choose one from.
    Choice {
        /// What is chosen.
        title: String,
        /// The choices.
        options: Vec<Choice>,
    },
    /// Changes to files.
    Diff {
        /// The changes, in git's form.
        patch: String,
    },
    /// The points that the session can go back to.
    Rewind,
    /// All goals.
    Board,
    /// The client's own keys, after the text.
    Help,
    /// The client saves the session as Markdown.
    Export {
        /// The file that the person named.
        path: Option<String>,
    },
    /// An empty chat, which becomes a session with its first input.
    NewChat,
    /// The client leaves, and the work goes on.
    Detach,
    /// A kind from a later version. Only code that shows things ever meets it.
    #[serde(untagged)]
    #[schemars(skip)]
    Unrecognised(UnrecognisedValue),
}

/// One entry of a list to choose from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    /// Its name.
    pub label: String,
    /// More about it, in a line.
    pub detail: String,
    /// Whether it is the one in force.
    pub current: bool,
    /// The line to send to `session.input` when it is chosen.
    pub input: String,
}

/// The goals that need a person.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attention {
    /// The ids of the goals whose `attention` is not null.
    pub waiting: Vec<SessionId>,
}
