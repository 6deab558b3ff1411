//! `rx session fork`.

use clap::Args;
use reasonix_proto::method::SessionFork;

use crate::{
    commands::{Format, Outcome, Target, rewind::Before},
    exit::Exit,
    link::Link,
    view::{self, Stream},
};

/// Start a chat that shares a session's history, and print its id. Files are not touched
#[derive(Args)]
pub struct Fork {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    point: Before,
    #[command(flatten)]
    format: Format,
}

impl Fork {
    pub async fn run(self) -> Outcome {
        let request = SessionFork { id: self.target.id()?, before: self.point.target() };
        let fork = Link::open().await?.call(request).await?;
        if self.format.json {
            view::json(&fork)
        } else {
            out!("{}", fork.id())
        }
        if Stream::Out.is_terminal() {
            view::advise(&format!("Go on with `rx run --session {} \"…\"`.", fork.id()));
        }
        Ok(Exit::Done)
    }
}
