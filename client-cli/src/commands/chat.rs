//! `rx` with no command, which opens a chat in the terminal UI.

use super::setup::SetupCommand;
use crate::{
    exit::{CommandResult, Exit},
    tui::{self, OpeningScreen, TuiExit},
};

/// Opens a new chat, or with `resumes` this workspace's last session. With no provider, `rx setup` runs first.
pub async fn open(resumes: bool) -> CommandResult {
    let mut screen = if resumes { OpeningScreen::Last } else { OpeningScreen::New };
    loop {
        if let TuiExit::Left(exit) = tui::run(screen, None).await? {
            return Ok(exit);
        }
        let setup = tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => Exit::Interrupted,
            exit = SetupCommand::default().run() => exit?,
        };
        if setup != Exit::Done {
            return Ok(setup);
        }
        screen = OpeningScreen::New;
    }
}
