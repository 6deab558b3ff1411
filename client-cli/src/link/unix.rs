//! Starts and signals the daemon on Unix.
#![allow(unsafe_code)]

use std::{os::unix::process::CommandExt, process::Command};

use rustix::process::{Pid, Signal, kill_process, setsid, test_kill_process};

/// Leaves the daemon nothing of this client's: not its terminal, its folder or its open files.
pub fn detach(command: &mut Command) {
    let leave = || {
        setsid()?;
        // A pipe that our own caller left open would keep that caller waiting for as long as the daemon lives.
        #[cfg(target_os = "linux")]
        // SAFETY: it takes only numbers, and closes nothing before the exec.
        unsafe {
            libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC)
        };
        Ok(())
    };
    // SAFETY: between fork and exec, `leave` makes only system calls.
    unsafe { command.arg0("reasonixd").current_dir("/").pre_exec(leave) };
}

pub fn terminate(pid: u32) {
    if let Some(pid) = known(pid) {
        let _ = kill_process(pid, Signal::TERM);
    }
}

pub fn exists(pid: u32) -> bool {
    known(pid).is_some_and(|pid| test_kill_process(pid).is_ok())
}

fn known(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}
