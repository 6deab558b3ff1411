//! Console events and the user's editor, on Windows.

use std::{io, os::windows::process::CommandExt, path::Path, process::Command};

use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

/// The console events that end the process. They are caught, so that the terminal is given back before the process
/// ends.
pub struct Signals(CtrlC, CtrlBreak, CtrlClose);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?))
    }

    pub async fn ending(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
            _ = self.2.recv() => {}
        }
    }

    pub async fn interrupted(&mut self) {
        self.0.recv().await;
    }
}

/// Does nothing, since no Windows shell could continue a suspended process.
pub fn suspend() {}

/// `editor` may have arguments, as in `code --wait`.
pub fn open_in(editor: Option<&str>, file: &Path) -> Command {
    let mut command = Command::new("cmd.exe");
    command
        .env("REASONIX_DRAFT", file)
        .raw_arg(format!("/d /s /c \"{} \"%REASONIX_DRAFT%\"\"", editor.unwrap_or("notepad")));
    command
}
