//! What a subscription carries besides stored events. None of it has a `seq` or is ever stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CallId, Event};

/// A preview of the next stored event. A slow client may miss some; that event has the whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Delta {
    /// `offset` counts the UTF-8 bytes of this reply that came before.
    TextDelta {
        offset: usize,
        text: String,
    },
    ReasoningDelta {
        offset: usize,
        text: String,
    },
    OutputDelta {
        call: CallId,
        text: String,
    },
    /// A type from a later version.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// The `result` of a `session.event` notification.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Update {
    Stored(Box<Event>),
    Live(Delta),
}
