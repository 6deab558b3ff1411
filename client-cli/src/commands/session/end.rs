//! `rx session interrupt` and `rm`.

use clap::Args;
use reasonix_proto::{
    attention::AttentionReason,
    method::{SessionGet, SessionInterrupt, SessionRemove},
};

use crate::{
    ask::TerminalPrompter,
    commands::arguments::{JsonFlag, SessionIdArgument},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::report,
};

/// End a chat's running turn, or pause a goal
#[derive(Args)]
pub struct SessionInterruptCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    #[command(flatten)]
    format: JsonFlag,
}

/// Delete a session's history, with a goal's worktree and branch
///
/// Your own files are not touched. A goal with work that is not applied can be brought back with
/// `rx goal restore` for as long as retention_days, and on a terminal you are asked first.
#[derive(Args)]
pub struct SessionRemoveCommand {
    #[command(flatten)]
    target: SessionIdArgument,
}

impl SessionInterruptCommand {
    pub async fn run(self) -> CommandResult {
        let id = self.target.id()?;
        let view = DaemonLink::open().await?.call(SessionInterrupt { id }).await?;
        if self.format.json {
            view::json(&view)
        } else {
            out!("{}", view.goal().map_or(format!("session {id} is at rest"), report::status))
        }
        Ok(Exit::Done)
    }
}

impl SessionRemoveCommand {
    pub async fn run(self) -> CommandResult {
        let (id, link) = (self.target.id()?, DaemonLink::open().await?);
        let is_unapplied = link
            .call(SessionGet { id })
            .await
            .is_ok_and(|view| view.goal().is_some_and(|goal| goal.overview.attention == Some(AttentionReason::Review)));
        if is_unapplied
            && !TerminalPrompter::confirm(&format!("Goal {id} has changes that are not applied. Drop them too?")).await
        {
            return Ok(Exit::Failed);
        }
        link.call(SessionRemove { id }).await?;
        out!("removed session {id}");
        Ok(Exit::Done)
    }
}
