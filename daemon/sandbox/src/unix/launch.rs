//! Chooses this machine's sandbox, and starts a runner inside it.

use std::{
    fs::File,
    io,
    os::{fd::OwnedFd, unix::net::UnixStream as StdStream},
    path::Path,
    process::Stdio,
    sync::LazyLock,
};

use reasonix_proto::authority::Confinement;
use tokio::{io::AsyncReadExt, net::UnixStream, process::Command};

use super::{bubblewrap, runner, seatbelt};
use crate::SandboxPolicy;

/// The best that works here. `REASONIX_SANDBOX=landlock` passes over bubblewrap.
pub fn available() -> Confinement {
    static FOUND: LazyLock<Confinement> = LazyLock::new(|| {
        #[cfg(target_os = "linux")]
        if std::env::var_os("REASONIX_SANDBOX").is_none_or(|name| name != "landlock") && bubblewrap::PROGRAM.is_some() {
            return Confinement::Bubblewrap;
        } else if super::landlock::is_available() {
            return Confinement::Landlock;
        }
        if Path::new(seatbelt::PROGRAM).exists() { Confinement::Seatbelt } else { Confinement::None }
    });
    *FOUND
}

/// Returns the link to a runner that is confined and ready.
pub async fn start_runner(walls: Option<&SandboxPolicy>) -> io::Result<StdStream> {
    let program = reasonix_base::programs::own_program()?;
    let (mut role, mut stdout) = (runner::Role::Plain, Stdio::null());
    let mut command = Command::new(&program);
    command.arg0("reasonixd-runner");
    if let Some(walls) = walls {
        std::fs::create_dir_all(&walls.temp)?;
        match (available(), &*bubblewrap::PROGRAM) {
            (Confinement::Bubblewrap, Some(bwrap)) => {
                // Our own file may be in a hidden folder, so it goes in already open.
                (command, stdout, role) =
                    (Command::new(bwrap), File::open(&program)?.into(), runner::Role::InBubblewrap);
                command.args(bubblewrap::arguments(walls)).arg("/proc/self/fd/1");
            }
            (Confinement::Landlock, _) => role = runner::Role::Landlock(walls.clone()),
            (Confinement::Seatbelt, _) => {
                command = Command::new(seatbelt::PROGRAM);
                command.args(seatbelt::arguments(walls)).arg(&program);
            }
            _ => return Err(io::Error::other("this machine has no sandbox")),
        }
    }
    let (ours, theirs) = StdStream::pair()?;
    let child = command
        .env_clear()
        .envs(std::env::var_os("HOME").map(|home| ("HOME", home)))
        .env(runner::ROLE, serde_json::to_string(&role)?)
        .current_dir("/")
        .stdin(OwnedFd::from(theirs))
        .stdout(stdout)
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()?;
    drop(command);
    ours.set_nonblocking(true)?;
    let mut ours = UnixStream::from_std(ours)?;
    if ours.read_u8().await.is_ok() {
        return ours.into_std();
    }
    let said = child.wait_with_output().await?.stderr;
    Err(io::Error::other(format!("its sandbox did not start: {}", String::from_utf8_lossy(&said).trim())))
}
