//! `rx session interrupt` and `rm`.

use clap::Args;
use reasonix_proto::method::{SessionInterrupt, SessionRemove};

use crate::{
    commands::{Outcome, Target},
    exit::Exit,
    link::Link,
    view::report,
};

/// End a chat's running turn, or pause a goal
#[derive(Args)]
pub struct Interrupt {
    #[command(flatten)]
    target: Target,
}

/// Delete a session's history for good. Your files are not touched
#[derive(Args)]
pub struct Remove {
    #[command(flatten)]
    target: Target,
}

impl Interrupt {
    pub async fn run(self) -> Outcome {
        let id = self.target.id()?;
        let view = Link::open().await?.call(SessionInterrupt { id }).await?;
        out!("{}", view.goal().map_or(format!("session {id} is at rest"), report::status));
        Ok(Exit::Done)
    }
}

impl Remove {
    pub async fn run(self) -> Outcome {
        let id = self.target.id()?;
        Link::open().await?.call(SessionRemove { id }).await?;
        out!("removed session {id}");
        Ok(Exit::Done)
    }
}
