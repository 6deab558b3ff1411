//! The one error type that people see: what went wrong, and what to do next.

use std::fmt;

use crate::SessionId;

/// An error with a stable code and the next step.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub code: Code,
    pub message: String,
    pub hint: String,
}

impl Problem {
    pub fn no_session(id: impl fmt::Display) -> Self {
        let hint = "See `rx goal list` or `rx session list` for the ids.";
        Self::new(Code::NotFound, format!("there is no goal or session {id}"), hint)
    }

    pub fn unpriced(model: &str) -> Self {
        let hint = "Give its provider a `price` in the config, or bound the goal with --max-steps or --max-time.";
        Self::new(
            Code::Config,
            format!("a budget cannot be kept, because the price of {model} is unknown, or in another currency"),
            hint,
        )
    }

    pub fn not_a_goal(id: SessionId) -> Self {
        let hint = format!("See `rx session show {id}`, or `rx goal list` for the goals.");
        Self::new(Code::NotFound, format!("session {id} is a chat, not a goal"), hint)
    }

    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into() }
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Code::Internal, cause.to_string(), "See `rx daemon logs` for more.")
    }
}

macro_rules! codes {
    ($($(#[doc = $doc:literal])* $variant:ident = $number:literal, $name:literal;)*) => {
        /// A JSON-RPC error code. Numbers and names never change.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Code {
            $($(#[doc = $doc])* $variant = $number,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    Parse = -32700, "parse";
    InvalidRequest = -32600, "invalid_request";
    UnknownMethod = -32601, "unknown_method";
    InvalidParams = -32602, "invalid_params";
    Internal = -32603, "internal";
    NotFound = 1, "not_found";
    /// The request makes no sense in the session's present state.
    WrongState = 2, "wrong_state";
    Config = 3, "config";
    Provider = 4, "provider";
    Storage = 5, "storage";
    /// The data was written by a later version.
    NewerFormat = 6, "newer_format";
    /// A size or count is past its limit.
    Limit = 7, "limit";
    /// The daemon is shutting down.
    Stopping = 8, "stopping";
    /// There is no daemon, or the link to it broke. Only clients raise it.
    Unreachable = 9, "unreachable";
    /// A goal's changes cannot be merged with the user's.
    Conflict = 10, "conflict";
}

impl Code {
    pub fn from_number(number: i32) -> Self {
        Self::ALL.iter().copied().find(|code| *code as i32 == number).unwrap_or(Self::Internal)
    }
}
