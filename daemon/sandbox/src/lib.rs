//! Starts commands under a sandbox policy, and makes sure that they end.
//!
//! ```text
//! daemon ── runner (one per session) ── supervisor (one per command) ── shell ── …
//! ```
//!
//! The daemon holds a socket to each supervisor. When that socket closes, for whatever reason, `kill -9` included, the
//! supervisor ends every process that the command started. Windows has no sandbox, and there a job object does the
//! supervisor's work.
//!
//! [`SandboxInputs`] works out a session's [`SandboxPolicy`], and [`SessionSandbox`] starts commands under it.

pub mod home;
mod home_folders;
mod inputs;
mod launch;
mod obstacle;
mod path_rule;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod policy;
mod settings;
mod temp_variables;
mod worktree_view;

pub use home_folders::HomeFolders;
pub use inputs::SandboxInputs;
pub use launch::{CommandExit, ExceededLimit, LaunchRequest, Program};
pub use obstacle::BubblewrapObstacle;
pub use path_rule::{PathAccess, PathRule};
pub use platform::{
    CommandOutput, CommandSupervisor, Loopback, PipedProgram, ProcessGroup, RunningCommand, SessionSandbox, available,
    bubblewrap_obstacle, can_limit_ports, can_overlay, confined_filter, other_shell, runner, script, start_piped,
    use_delegated_cgroup, with_worktree_mounted, wrapped_script,
};
pub use policy::SandboxPolicy;
pub use settings::{NetworkAccess, ResourceLimits, SandboxSettings};
pub use temp_variables::point_at_temp;
pub use worktree_view::{LinkedFolder, Overlay, WorktreeView};
