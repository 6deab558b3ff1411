//! The runner: a small process inside the sandbox, with one thread, that forks a supervisor for each command.
#![allow(unsafe_code)]

use std::{
    fs::File,
    io,
    os::fd::{AsFd, OwnedFd},
    process::{Child, Command, ExitCode},
};

use rustix::net::{AddressFamily, SocketType, socket};
use serde::{Deserialize, Serialize};

use super::{handles, handles::RunnerRequest, process_tree, supervisor};
use crate::policy::SandboxPolicy;

/// The variable that makes our program a runner. Its value is a [`RunnerSetup`], as JSON.
pub(super) const SETUP_VARIABLE: &str = "REASONIXD_ROLE";

/// What a runner must still do to confine itself, once it has started.
#[derive(Serialize, Deserialize)]
pub(super) enum RunnerSetup {
    /// It is not to be confined, or Seatbelt has confined it already.
    Nothing,
    /// It is inside bubblewrap, whose mounts cannot cover abstract sockets.
    CloseAbstractSockets,
    Landlock(Box<SandboxPolicy>),
}

/// Whether this process was started to be a runner, and so must call [`serve`] before it starts any thread.
pub fn is_this_process() -> bool {
    std::env::var_os(SETUP_VARIABLE).is_some()
}

/// Confines this process, then serves the socket on its stdin until the daemon closes that.
pub fn serve() -> ExitCode {
    let spawn = match confine_and_report_ready() {
        Ok(spawn) => spawn,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    };
    // If a command kills its supervisor, the processes that it leaves behind become the runner's.
    process_tree::adopt_orphans();
    on_child_exit(libc::SIG_IGN);
    while let Some((request, mut streams)) = handles::receive(io::stdin()) {
        let control = streams.remove(0);
        if request != RunnerRequest::Command {
            let _ = open_for_daemon(request).and_then(|handle| handles::send(&control, request, &[handle.as_fd()]));
            continue;
        }
        // SAFETY: this process has one thread, so the child may do all that its parent could.
        if unsafe { libc::fork() } == 0 {
            on_child_exit(libc::SIG_DFL);
            supervisor::supervise(control.into(), streams, spawn);
        }
    }
    process_tree::end_descendants();
    ExitCode::SUCCESS
}

/// Returns the way in which a supervisor must start its command.
fn confine_and_report_ready() -> Result<impl FnOnce(Command) -> io::Result<Child>, Box<dyn std::error::Error>> {
    #[cfg(target_os = "linux")]
    let broker = confine()?;
    rustix::io::write(io::stdin(), b"!")?;
    Ok(move |mut command: Command| {
        #[cfg(target_os = "linux")]
        if let Some(broker) = broker {
            return broker.start(command);
        }
        command.spawn()
    })
}

#[cfg(target_os = "linux")]
fn confine() -> Result<Option<super::landlock::Broker>, Box<dyn std::error::Error>> {
    rustix::thread::set_name(c"rx-runner")?;
    // When memory runs out, the kernel then kills the largest of these processes, and never the daemon.
    let _ = std::fs::write("/proc/self/oom_score_adj", "800");
    // Our allocator has turned huge pages off, which commands would inherit.
    #[cfg(target_env = "musl")]
    let _ = rustix::thread::disable_transparent_huge_pages(false);
    // Commands run as the same user, and must not reach into the processes that report on them.
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    match serde_json::from_str(&std::env::var(SETUP_VARIABLE)?)? {
        RunnerSetup::Nothing => {}
        RunnerSetup::CloseAbstractSockets => super::landlock::close_abstract_sockets(),
        RunnerSetup::Landlock(policy) => return super::landlock::confine_runner(*policy),
    }
    Ok(None)
}

/// Sets the action for `SIGCHLD`. With `SIG_IGN`, the kernel reaps this process's children.
fn on_child_exit(action: libc::sighandler_t) {
    // SAFETY: both actions are the kernel's own, so none of our code runs in a handler.
    unsafe { libc::signal(libc::SIGCHLD, action) };
}

fn open_for_daemon(request: RunnerRequest) -> io::Result<OwnedFd> {
    Ok(match request {
        RunnerRequest::Socket4 => socket(AddressFamily::INET, SocketType::STREAM, None)?,
        RunnerRequest::Socket6 => socket(AddressFamily::INET6, SocketType::STREAM, None)?,
        RunnerRequest::TcpTable4 => File::open("/proc/self/net/tcp")?.into(),
        RunnerRequest::TcpTable6 => File::open("/proc/self/net/tcp6")?.into(),
        RunnerRequest::Command => return Err(io::ErrorKind::InvalidInput.into()),
    })
}
