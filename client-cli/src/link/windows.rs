//! Starts and ends the daemon and `ssh` on Windows.
#![allow(unsafe_code)]

use std::{
    env, io,
    os::windows::{io::AsRawHandle, process::CommandExt},
    process::{Child, Command},
};

use windows_sys::Win32::{
    Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation},
    System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW},
};

/// The keyboard, when stdin is something else.
pub const TERMINAL: &str = "CONIN$";

/// Leaves the daemon nothing of this client's: not its console, its folder, its job or its open files.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // A pipe that our own caller gave us would keep that caller waiting for as long as the daemon lives.
    for stream in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: it only changes a flag, and fails on a handle that is not open.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
    let flags = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
    command.current_dir(env::temp_dir());
    // Not every job lets its processes go.
    command.creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB).spawn().or_else(|_| command.creation_flags(flags).spawn())
}

/// A Ctrl-C is for `rx`, which may need the link to pass it on.
pub fn ignore_interrupts(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Only a write would tell.
pub fn has_lost_reader() -> bool {
    false
}

/// As the task scheduler knows this user.
pub fn user() -> String {
    ["USERDOMAIN", "USERNAME"].iter().filter_map(|name| env::var(name).ok()).collect::<Vec<_>>().join("\\")
}

pub fn terminate(pid: u32) {
    let _ = Command::new("taskkill").args(["/F", "/PID", &pid.to_string()]).output();
}
