//! Starts commands, and makes sure that they end.
//!
//! ```text
//! daemon ── runner (one per session) ── keeper (one per command) ── shell ── …
//! ```
//!
//! The daemon holds a socket to each keeper. When that closes, for whatever reason, `kill -9`
//! included, the keeper ends every process that the command started.

#[cfg(unix)]
#[path = "unix/mod.rs"]
mod platform;

use std::path::PathBuf;

pub use platform::{Process, Sandbox, runner};
use reasonix_proto::Environment;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub command: String,
    pub folder: PathBuf,
    pub env: Environment,
}

/// How a command's shell ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// It never started, or its keeper was killed.
    Failed(String),
}
