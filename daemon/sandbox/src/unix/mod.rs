//! Commands on Unix.
//!
//! `session`, `start_runner`, `loopback`, `usage` and `cgroup` run in the daemon. `runner`, `supervisor` and
//! `confined_filter` are processes of their own. `bubblewrap`, `landlock` and `seatbelt` each turn a sandbox policy into
//! the terms of one sandbox.

mod bubblewrap;
mod bubblewrap_program;
mod cgroup;
pub mod confined_filter;
mod handles;
#[cfg(target_os = "linux")]
mod landlock;
mod loopback;
mod process_group;
mod process_table;
mod process_tree;
pub mod runner;
mod seatbelt;
mod session;
mod start_runner;
mod supervisor;
mod usage;

pub use bubblewrap::{can_overlay, with_worktree_mounted};
pub use bubblewrap_program::bubblewrap_obstacle;
pub use cgroup::use_delegated_cgroup;
pub use loopback::Loopback;
pub use process_group::{ProcessGroup, other_shell, script, wrapped_script};
pub use session::{CommandOutput, CommandSupervisor, PipedProgram, RunningCommand, SessionSandbox, start_piped};
pub use start_runner::{available, can_limit_ports};
