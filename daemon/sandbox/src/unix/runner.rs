//! The runner: a small process with one thread that forks a keeper for each command.
#![allow(unsafe_code)]

use std::{io, io::IoSliceMut, mem::MaybeUninit, os::fd::OwnedFd, process::ExitCode};

use rustix::{
    io::{FdFlags, fcntl_setfd, retry_on_intr},
    net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg},
};
use serde::{Deserialize, Serialize};

use super::{keeper, tree};
use crate::SandboxPolicy;

pub(super) const ROLE: &str = "REASONIXD_ROLE";

/// The value of [`ROLE`]: what a runner must still do to confine itself.
#[derive(Serialize, Deserialize)]
pub(super) enum Role {
    Plain,
    InBubblewrap,
    Landlock(SandboxPolicy),
}

pub fn is_this_process() -> bool {
    std::env::var_os(ROLE).is_some()
}

/// Serves the socket on stdin until the daemon closes it.
pub fn serve() -> ExitCode {
    if let Err(error) = get_ready() {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    // If a command kills its keeper, what it left behind comes to us.
    tree::adopt_orphans();
    on_child_exit(libc::SIG_IGN);
    while let Some((control, streams)) = next_command() {
        // SAFETY: this process has one thread, so the child may do all that its parent could.
        if unsafe { libc::fork() } == 0 {
            on_child_exit(libc::SIG_DFL);
            keeper::keep(control.into(), streams);
        }
    }
    tree::end_descendants();
    ExitCode::SUCCESS
}

fn get_ready() -> Result<(), Box<dyn std::error::Error>> {
    #[cfg(target_os = "linux")]
    {
        rustix::thread::set_name(c"rx-runner")?;
        // Commands run as the same user, and must not reach into the processes that report on them.
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
        match serde_json::from_str(&std::env::var(ROLE)?)? {
            Role::Plain => {}
            Role::InBubblewrap => super::landlock::close_abstract_sockets(),
            Role::Landlock(walls) => super::landlock::confine(&walls)?,
        }
    }
    rustix::io::write(io::stdin(), b"!")?;
    Ok(())
}

/// With `SIG_IGN` the kernel reaps our children.
fn on_child_exit(action: libc::sighandler_t) {
    // SAFETY: both actions are the kernel's own, so none of our code runs in a handler.
    unsafe { libc::signal(libc::SIGCHLD, action) };
}

fn next_command() -> Option<(OwnedFd, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| recvmsg(io::stdin(), &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty())).ok()?;
    let RecvAncillaryMessage::ScmRights(mut handles) = attached.drain().next()? else { return None };
    let (control, streams): (_, Vec<_>) = (handles.next()?, handles.collect());
    streams.iter().chain([&control]).try_for_each(|handle| fcntl_setfd(handle, FdFlags::CLOEXEC)).ok()?;
    Some((control, streams))
}
