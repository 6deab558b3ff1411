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

/// The file to read the keyboard from, when stdin is something else.
pub const TERMINAL: &str = "CONIN$";

/// Starts the daemon apart from this client's console, folder, job and open files.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // A pipe that our own caller gave us would keep that caller waiting for as long as the daemon lives.
    for stream in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: it only changes a flag, and fails on a handle that is not open.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
    let flags = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
    command.current_dir(env::temp_dir());
    // A job may forbid its processes to break away. The daemon then starts inside it.
    command.creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB).spawn().or_else(|_| command.creation_flags(flags).spawn())
}

/// Makes `ssh` ignore Ctrl-C, since `rx` may need the link to pass the interrupt on.
pub fn ignore_interrupts(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Whether nobody reads this process's output any more. Windows tells that only on a write, so it is never known.
pub fn has_lost_reader() -> bool {
    false
}

/// This user's name to the task scheduler.
pub fn user() -> String {
    ["USERDOMAIN", "USERNAME"].iter().filter_map(|name| env::var(name).ok()).collect::<Vec<_>>().join("\\")
}

pub fn terminate(pid: u32) {
    let _ = Command::new("taskkill").args(["/F", "/PID", &pid.to_string()]).output();
}
