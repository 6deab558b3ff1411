//! A session as clients see it.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Goal, SessionId,
    attention::{AttentionReason, SessionAction},
    authority::{Authority, Request},
    context::Fill,
    cost::Spend,
    event::TurnEnd,
    family::{Child, Parent},
    review::{Tally, Todo},
    surface::Surface,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SessionView {
    Goal(Box<Goal>),
    Chat(Box<Chat>),
}

/// What the host saw of any session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub id: SessionId,
    pub workspace: PathBuf,
    /// As `provider/model`.
    pub model: String,
    #[serde(flatten)]
    pub authority: Authority,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// The last event that this view includes.
    pub seq: u64,
    pub turns: u32,
    /// Those of its subagents included, as is all that it spent and ran.
    pub steps: u32,
    pub changed_files: Vec<String>,
    #[serde(flatten)]
    pub spend: Spend,
    #[serde(flatten)]
    pub tally: Tally,
    pub context: Fill,
    /// The model's own list of what is to do.
    pub todos: Vec<Todo>,
    /// Its latest call, in a line.
    pub last_action: Option<String>,
    pub effort: Option<String>,
    pub parent: Option<Parent>,
    /// Its latest subagents.
    pub children: Vec<Child>,
    /// What it, or a subagent of its, waits for a person to answer.
    pub request: Option<Request>,
    /// Why it needs a person; null if it does not. A subagent needs one only through its parent.
    pub attention: Option<AttentionReason>,
    /// What a person can do to it now.
    #[serde(default)]
    pub actions: Vec<SessionAction>,
    /// The session whose write lock it waits for.
    pub blocked_by: Option<SessionId>,
    /// What the host has warned of since a person last wrote.
    pub warnings: Vec<String>,
    /// The statuses, cards and forms that its extensions have up, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub surfaces: Vec<Surface>,
}

/// A session with no objective.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Chat {
    #[serde(flatten)]
    pub overview: Overview,
    /// The start of its first message.
    pub title: String,
    pub working: bool,
    /// How its last turn ended; null while it works.
    pub ended: Option<TurnEnd>,
}

impl SessionView {
    pub fn overview(&self) -> &Overview {
        match self {
            Self::Goal(goal) => &goal.overview,
            Self::Chat(chat) => &chat.overview,
        }
    }

    pub fn id(&self) -> SessionId {
        self.overview().id
    }

    pub fn title(&self) -> &str {
        match self {
            Self::Goal(goal) => &goal.objective,
            Self::Chat(chat) => &chat.title,
        }
    }

    pub fn goal(&self) -> Option<&Goal> {
        match self {
            Self::Goal(goal) => Some(goal),
            Self::Chat(_) => None,
        }
    }

    /// Whether a goal waits or has ended, or a chat's turn is over or waits for a person.
    pub fn is_settled(&self) -> bool {
        match self {
            Self::Goal(goal) => goal.standing.is_settled(),
            Self::Chat(chat) => !chat.working || chat.overview.request.is_some(),
        }
    }
}

/// The sessions that have changed since a cursor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BoardChanges {
    pub cursor: String,
    pub sessions: Vec<SessionView>,
    pub removed: Vec<SessionId>,
    /// Whether `sessions` is all that there are, as it is for a cursor that is missing or too old.
    pub whole: bool,
}
