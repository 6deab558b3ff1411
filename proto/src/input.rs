//! What a person types into any client, and what the daemon makes of it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{SessionId, SessionView, authority::Mode};

/// What a client needs to begin in a folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Welcome {
    pub workspace: PathBuf,
    /// What a new chat would use. Null if there is none.
    pub model: Option<String>,
    /// Whether no provider at all is set up.
    #[serde(default)]
    pub needs_setup: bool,
    pub permission_mode: Mode,
    /// Why there is no model, and what is ignored for lack of trust.
    pub warnings: Vec<String>,
    pub commands: Vec<SlashCommand>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SlashCommand {
    /// Without its slash.
    pub name: String,
    /// Such as "[REF]". A part that is not in brackets must be given.
    pub arguments: String,
    pub description: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    /// Where it is from, such as "src/a.rs#L3:9".
    pub name: String,
    pub text: String,
}

/// What came of a line of input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Effect {
    /// The session that the client is now on, if that is another than it named.
    pub session: Option<SessionView>,
    /// Markdown for the person who typed.
    pub text: Option<String>,
    pub show: Option<Show>,
}

/// Something that each client draws in its own way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Show {
    Choice {
        title: String,
        options: Vec<Choice>,
    },
    Diff {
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
        path: Option<String>,
    },
    /// An empty chat, which becomes a session with its first input.
    NewChat,
    Detach,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    pub detail: String,
    pub current: bool,
    /// What choosing it types.
    pub input: String,
}

/// The goals that wait for a person.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attention {
    pub waiting: Vec<SessionId>,
}
