//! Starts commands inside their walls, and makes sure that they end.
//!
//! ```text
//! daemon ── runner (one per session) ── keeper (one per command) ── shell ── …
//! ```
//!
//! The daemon holds a socket to each keeper. When that closes, for whatever reason, `kill -9`
//! included, the keeper ends every process that the command started.

pub mod caches;
#[cfg(unix)]
#[path = "unix/mod.rs"]
mod platform;
mod walls;

use std::{ffi::OsStr, path::PathBuf};

pub use platform::{Piped, Process, Sandbox, available, runner, start_piped};
use reasonix_proto::Environment;
use serde::{Deserialize, Serialize};
pub use walls::{Access, Survey, Walls};

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub program: Program,
    pub folder: PathBuf,
    pub env: Environment,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Program {
    /// A command line.
    Shell(String),
    /// A program and its arguments.
    Exec(String, Vec<String>),
}

/// How a command's shell ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// It never started, or its keeper was killed.
    Failed(String),
}

/// Looks only in absolute folders, since a relative one would be the workspace's to fill.
pub fn find_program(name: &str, path: Option<&OsStr>) -> Option<PathBuf> {
    let folders = std::env::split_paths(path?).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|program| program.is_file())
}
