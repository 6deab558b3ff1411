//! Signals, suspending, and the user's editor, on Unix.

use std::{io, path::Path, process::Command};

use rustix::process::{Signal, kill_current_process_group};
use tokio::signal::{
    unix,
    unix::{SignalKind, signal},
};

/// The signals that end the process. They are caught, so that the terminal is given back before the process ends.
pub struct Signals([unix::Signal; 4]);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
            signal(SignalKind::quit())?,
        ]))
    }

    pub async fn ending(&mut self) {
        let [interrupt, terminate, hangup, quit] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
            _ = quit.recv() => {}
        }
    }

    pub async fn interrupted(&mut self) {
        self.0[0].recv().await;
    }
}

/// Suspends the process, as Ctrl-Z does, and returns when the shell has continued it.
pub fn suspend() {
    let _ = kill_current_process_group(Signal::TSTP);
}

/// `editor` may have arguments, as in `code --wait`. The file's name is never part of the script.
pub fn open_in(editor: Option<&str>, file: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("{} \"$1\"", editor.unwrap_or("vi")), "sh"]).arg(file);
    command
}
