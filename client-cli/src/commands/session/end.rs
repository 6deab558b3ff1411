//! `rx session interrupt` and `rm`.

use clap::Args;
use reasonix_proto::{
    attention::AttentionReason,
    method::{SessionGet, SessionInterrupt, SessionRemove},
};

use crate::{
    ask::Terminal,
    commands::{Format, Outcome, Target},
    exit::Exit,
    link::Link,
    view,
    view::report,
};

/// End a chat's running turn, or pause a goal
#[derive(Args)]
pub struct Interrupt {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

/// Delete a session's history for good, with a goal's worktree and branch
///
/// Your own files are not touched. On a terminal, it asks before it drops work that is not applied.
#[derive(Args)]
pub struct Remove {
    #[command(flatten)]
    target: Target,
}

impl Interrupt {
    pub async fn run(self) -> Outcome {
        let id = self.target.id()?;
        let view = Link::open().await?.call(SessionInterrupt { id }).await?;
        match self.format.json {
            true => view::json(&view),
            false => out!("{}", view.goal().map_or(format!("session {id} is at rest"), report::status)),
        }
        Ok(Exit::Done)
    }
}

impl Remove {
    pub async fn run(self) -> Outcome {
        let (id, link) = (self.target.id()?, Link::open().await?);
        let is_unapplied = link
            .call(SessionGet { id })
            .await
            .is_ok_and(|view| view.goal().is_some_and(|goal| goal.overview.attention == Some(AttentionReason::Review)));
        if is_unapplied
            && !Terminal::confirm(&format!("Goal {id} has changes that are not applied. Drop them too?")).await
        {
            return Ok(Exit::Failed);
        }
        link.call(SessionRemove { id }).await?;
        out!("removed session {id}");
        Ok(Exit::Done)
    }
}
