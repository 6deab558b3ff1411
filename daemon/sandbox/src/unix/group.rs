//! The user's own scripts, which need no sandbox and no keeper.

use std::io;

use reasonix_proto::Environment;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// With this environment and no other.
pub fn script(line: &str, env: &Environment) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).env_clear().envs(env);
    command
}

/// Dropping it before it has ended kills it, with what it started.
pub struct ProcessGroup {
    pub leader: Child,
}

impl ProcessGroup {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        Ok(Self { leader: command.process_group(0).spawn()? })
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
