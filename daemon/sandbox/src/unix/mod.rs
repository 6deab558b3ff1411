//! Commands on Unix.
//!
//! `session` and `start_runner` run in the daemon. `runner`, `supervisor` and `confined_filter` are processes of their own. `bubblewrap`,
//! `landlock` and `seatbelt` each turn a sandbox policy into the terms of one sandbox.

mod bubblewrap;
pub mod confined_filter;
#[cfg(target_os = "linux")]
mod landlock;
mod process_group;
mod process_tree;
pub mod runner;
mod seatbelt;
mod session;
mod start_runner;
mod supervisor;

pub use bubblewrap::{can_overlay, with_worktree_mounted};
pub use process_group::{ProcessGroup, other_shell, script, wrapped_script};
pub use session::{CommandOutput, CommandSupervisor, PipedProgram, RunningCommand, SessionSandbox, start_piped};
pub use start_runner::available;
