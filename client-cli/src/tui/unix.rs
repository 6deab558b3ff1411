//! Signals, suspending, and the user's editor, on Unix.

use std::{fs, io, process::Command};

use rustix::process::{Signal, kill_current_process_group};
use tokio::signal::unix::{self, SignalKind, signal};

/// Caught, so that the terminal is given back before the process ends.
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

/// Returns when the shell has continued the process.
pub fn suspend() {
    let _ = kill_current_process_group(Signal::TSTP);
}

pub fn edit(text: &str) -> io::Result<String> {
    let file = tempfile::Builder::new().prefix("rx-").suffix(".md").tempfile()?;
    fs::write(&file, text)?;
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty()));
    // The variable may have arguments, as in `code --wait`. The file's name is never part of the script.
    let script = format!("{} \"$1\"", editor.as_deref().unwrap_or("vi"));
    let status = Command::new("/bin/sh").args(["-c", &script, "sh"]).arg(file.path()).status()?;
    if status.success() { fs::read_to_string(&file) } else { Err(io::Error::other(status.to_string())) }
}
