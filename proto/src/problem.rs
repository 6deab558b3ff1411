//! The one error type that people see: what went wrong, and what to do next.

use std::fmt;

use crate::SessionId;

/// An error with a stable code and the next step.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// What kind of error it is. Programs go by this, never by the words.
    pub code: Code,
    /// What went wrong, in lower case and with no full stop.
    pub message: String,
    /// What to do next, as a sentence.
    pub hint: String,
}

impl Problem {
    /// The error for an id that names no session.
    pub fn no_session(id: impl fmt::Display) -> Self {
        let hint = "See `rx goal list` or `rx session list` for the ids.";
        Self::new(Code::NotFound, format!("there is no goal or session {id}"), hint)
    }

    /// The error for a budget that cannot be counted in the model's price.
    pub fn unpriced(model: &str) -> Self {
        let hint = "Give its provider a `price` in the config, or bound the goal with --max-steps or --max-time.";
        Self::new(
            Code::Config,
            format!("a budget cannot be kept, because the price of {model} is unknown, or in another currency"),
            hint,
        )
    }

    /// The error for a chat's id where a goal's is needed.
    pub fn not_a_goal(id: SessionId) -> Self {
        let hint = format!("See `rx session show {id}`, or `rx goal list` for the goals.");
        Self::new(Code::NotFound, format!("session {id} is a chat, not a goal"), hint)
    }

    /// A problem with these parts.
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into() }
    }

    /// A failure that no action of the user's explains, with a pointer to the daemon's log.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Code::Internal, cause.to_string(), "See `rx daemon logs` for more.")
    }
}

/// A JSON-RPC error code. Numbers and names never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::FromRepr, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
#[repr(i32)]
pub enum Code {
    /// The line is not JSON.
    Parse = -32700,
    /// The JSON is not a JSON-RPC request.
    InvalidRequest = -32600,
    /// The daemon has no such method.
    UnknownMethod = -32601,
    /// A parameter is missing, unknown or wrong.
    InvalidParams = -32602,
    /// A failure that no other code fits.
    Internal = -32603,
    /// What was named does not exist.
    NotFound = 1,
    /// The request makes no sense in the session's present state.
    WrongState = 2,
    /// The config is wrong, or lacks something.
    Config = 3,
    /// A model's provider failed or refused.
    Provider = 4,
    /// A file could not be read or written.
    Storage = 5,
    /// The data was written by a later version.
    NewerFormat = 6,
    /// A size or count is past its limit.
    Limit = 7,
    /// The daemon is shutting down.
    Stopping = 8,
    /// There is no daemon, or the link to it broke. Only clients raise it.
    Unreachable = 9,
    /// A goal's changes cannot be merged with the user's.
    Conflict = 10,
}

impl Code {
    /// Its name on the wire, which is an error's `kind`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The code with this number. One from a later version counts as [`Code::Internal`].
    pub fn from_number(number: i32) -> Self {
        Self::from_repr(number).unwrap_or(Self::Internal)
    }
}
