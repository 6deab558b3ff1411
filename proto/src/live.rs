//! What a subscription carries besides stored events. None of it has a `seq` or is ever stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CallId, Event};

/// A preview of the next stored event. A slow client may miss some; that event has the whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Delta {
    /// More of the reply's text.
    TextDelta {
        /// How many UTF-8 bytes of this reply's text came before.
        offset: usize,
        /// The next piece.
        text: String,
    },
    /// More of the reply's reasoning.
    ReasoningDelta {
        /// How many UTF-8 bytes of this reply's reasoning came before.
        offset: usize,
        /// The next piece.
        text: String,
    },
    /// More of what a running command has printed.
    OutputDelta {
        /// The call that runs it.
        call: CallId,
        /// The next piece.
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
    /// An event of the log.
    Stored(Box<Event>),
    /// A preview of the next event.
    Live(Delta),
}
