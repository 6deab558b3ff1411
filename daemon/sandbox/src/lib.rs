//! Starts commands inside their walls, and makes sure that they end.
//!
//! ```text
//! daemon ── runner (one per session) ── keeper (one per command) ── shell ── …
//! ```
//!
//! The daemon holds a socket to each keeper. When that closes, for whatever reason, `kill -9`
//! included, the keeper ends every process that the command started.

pub mod caches;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod walls;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use platform::{
    PipedProgram, ProcessGroup, RunningCommand, SessionSandbox, available, other_shell, runner, script, start_piped,
};
use reasonix_base::programs::find_program;
use reasonix_proto::Environment;
use serde::{Deserialize, Serialize};
pub use walls::{PathAccess, SandboxInputs, SandboxPolicy, SandboxSettings};

#[derive(Debug, Serialize, Deserialize)]
pub struct LaunchRequest {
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
pub enum CommandExit {
    Code(i32),
    Signal(i32),
    /// It never started, or its keeper was killed.
    Failed(String),
}

/// The program that a launch names: a path from its folder, or a name on its `PATH`.
fn locate(name: &str, folder: &Path, env: &Environment) -> io::Result<PathBuf> {
    let found = if name.contains(std::path::is_separator) {
        which::which_in(name, None::<&str>, folder).ok()
    } else {
        find_program(name, env.get("PATH").map(AsRef::as_ref))
    };
    let remark = if name.contains(' ') { "; arguments go in a list of their own" } else { "" };
    found.ok_or_else(|| io::Error::other(format!("there is no program {name:?}{remark}")))
}
