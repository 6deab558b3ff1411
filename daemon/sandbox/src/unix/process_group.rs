//! Runs the user's own scripts, such as hooks, which get no sandbox and no supervisor.

use std::{ffi::OsString, io, process::Stdio};

use reasonix_base::Umask;
use reasonix_proto::Environment;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// The name of the shell that commands get, if that is not bash. On Unix it always is.
pub fn other_shell() -> Option<&'static str> {
    None
}

/// The command that runs `line` in the system's shell, with `env` as its whole environment.
pub fn script(line: &str, env: &Environment) -> Command {
    wrapped_script(Vec::new(), line, env)
}

/// Like [`script`], but started through a program that takes the shell as its last arguments, if one is given.
pub fn wrapped_script(wrapper: Vec<OsString>, line: &str, env: &Environment) -> Command {
    let words: Vec<OsString> = wrapper.into_iter().chain(["/bin/sh", "-c", line].map(Into::into)).collect();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env_clear().envs(env);
    Umask::of(env).set_for(command.as_std_mut());
    command
}

/// A process and all that it starts. Dropping the group before its leader has ended kills them all, and so does the
/// daemon's death.
pub struct ProcessGroup {
    /// The process that was started.
    pub leader: Child,
    /// A shell in the group, which kills the group when its input ends. Only the daemon can write that input.
    watchdog: Child,
}

impl ProcessGroup {
    /// Starts `command` in a new group.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", "read line; kill -KILL 0"]).env_clear().current_dir("/").process_group(0);
        let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = watchdog.id().and_then(|id| id.try_into().ok()).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { leader: command.process_group(group).spawn()?, watchdog })
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if self.leader.id().is_none() {
            // What a hook has left running on purpose goes on.
            let _ = self.watchdog.start_kill();
        } else if let Some(group) = self.watchdog.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
