//! Starts and signals the daemon and `ssh` on Unix.
#![allow(unsafe_code)]

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, Signal, kill_process, setsid},
};

/// Starts the daemon apart from this client's terminal, folder and open files.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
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
    unsafe { command.arg0("reasonixd").current_dir("/").pre_exec(leave) }.spawn()
}

/// Makes `ssh` ignore Ctrl-C, since `rx` may need the link to pass the interrupt on.
pub fn ignore_interrupts(command: &mut Command) {
    // SAFETY: `signal` may be called between fork and exec, and no handler is installed.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_IGN);
            Ok(())
        })
    };
}

/// Whether nobody reads this process's output any more.
pub fn has_lost_reader() -> bool {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    poll(&mut watched, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}

/// The file to read the keyboard from, when stdin is something else.
pub const TERMINAL: &str = "/dev/tty";

/// This user's name to the service manager.
pub fn user() -> String {
    rustix::process::getuid().as_raw().to_string()
}

pub fn terminate(pid: u32) {
    if let Some(pid) = valid_pid(pid) {
        let _ = kill_process(pid, Signal::TERM);
    }
}

fn valid_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}
