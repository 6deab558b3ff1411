//! Chooses this machine's sandbox, and starts a runner inside it.

use std::{
    fs::File,
    io,
    os::{fd::OwnedFd, unix::net::UnixStream as BlockingStream},
    path::Path,
    process::Stdio,
    sync::LazyLock,
};

use reasonix_base::{blocking, programs::own_program};
use reasonix_proto::authority::Confinement;
use tokio::{io::AsyncReadExt, net::UnixStream, process::Command};
use tokio_util::sync::CancellationToken;

use super::{
    bubblewrap,
    bubblewrap_program::Bubblewrap,
    runner::{RunnerSetup, SETUP_VARIABLE},
    seatbelt,
};
use crate::{launch::LaunchError, policy::SandboxPolicy};

/// The strongest sandbox that works on this machine. `REASONIX_SANDBOX=landlock` passes over bubblewrap.
pub fn available() -> Confinement {
    static FOUND: LazyLock<Confinement> = LazyLock::new(|| {
        #[cfg(target_os = "linux")]
        if std::env::var_os("REASONIX_SANDBOX").is_none_or(|name| name != "landlock") && Bubblewrap::find().is_some() {
            return Confinement::Bubblewrap;
        } else if super::landlock::is_available() {
            return Confinement::Landlock;
        }
        if Path::new(seatbelt::PROGRAM).exists() { Confinement::Seatbelt } else { Confinement::None }
    });
    *FOUND
}

/// Whether the sandbox can keep commands to the daemon's proxy. One that cannot gives them no network instead.
pub fn can_limit_ports() -> bool {
    #[cfg(target_os = "linux")]
    if available() == Confinement::Landlock {
        return super::landlock::can_limit_ports();
    }
    true
}

/// The daemon's handle on a runner, which ends when this is dropped.
pub(super) struct Runner {
    pub socket: BlockingStream,
    /// The process that all of the runner's commands descend from.
    pub process_id: u32,
    pub ended: CancellationToken,
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.ended.cancel();
    }
}

/// Starts a runner, and returns once it has confined itself. With no policy it is not confined.
pub(super) async fn start_runner(policy: Option<&SandboxPolicy>) -> io::Result<Runner> {
    let (mut command, setup) = runner_command(policy).await?;
    let (our_end, runners_end) = BlockingStream::pair()?;
    let child = command
        .env_clear()
        .envs(std::env::var_os("HOME").map(|home| ("HOME", home)))
        .env(SETUP_VARIABLE, serde_json::to_string(&setup)?)
        .current_dir("/")
        .stdin(OwnedFd::from(runners_end))
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()?;
    // The command holds the runner's end of the socket open, which would keep us from seeing the runner die.
    drop(command);
    our_end.set_nonblocking(true)?;
    let mut our_end = UnixStream::from_std(our_end)?;
    if our_end.read_u8().await.is_ok() {
        return Ok(Runner {
            socket: our_end.into_std()?,
            process_id: child.id().unwrap_or_default(),
            ended: CancellationToken::new(),
        });
    }
    let stderr = child.wait_with_output().await?.stderr;
    Err(LaunchError::RunnerFailed { stderr: String::from_utf8_lossy(&stderr).trim().into() }.into())
}

/// The command that starts our own program in the sandbox, and what that program must then still do.
async fn runner_command(policy: Option<&SandboxPolicy>) -> io::Result<(Command, RunnerSetup)> {
    let program = own_program()?;
    let mut unwrapped = Command::new(&program);
    unwrapped.arg0("reasonixd-runner").stdout(Stdio::null());
    let Some(policy) = policy else { return Ok((unwrapped, RunnerSetup::Nothing)) };
    std::fs::create_dir_all(&policy.temp)?;
    match (available(), Bubblewrap::find()) {
        (Confinement::Bubblewrap, Some(bwrap)) => {
            // Our own file may be in a hidden folder, so it is passed in already open, as stdout.
            let mut command = Command::new(&bwrap.program);
            command.args(bubblewrap::arguments(bwrap, policy)?).arg("/proc/self/fd/1").stdout(File::open(&program)?);
            Ok((command, RunnerSetup::CloseAbstractSockets))
        }
        (Confinement::Landlock, _) => Ok((unwrapped, RunnerSetup::Landlock(policy.clone().into()))),
        (Confinement::Seatbelt, _) => {
            let users_ports = blocking(seatbelt::listening_ports).await;
            let mut command = Command::new(seatbelt::PROGRAM);
            command.args(seatbelt::arguments(policy, users_ports.as_ref())).arg(&program).stdout(Stdio::null());
            Ok((command, RunnerSetup::Nothing))
        }
        _ => Err(LaunchError::NoSandbox.into()),
    }
}
