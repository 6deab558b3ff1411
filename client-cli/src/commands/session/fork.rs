//! `rx session fork`.

use clap::Args;
use reasonix_proto::method::SessionFork;

use crate::{
    commands::arguments::{JsonFlag, RewindPointFlags, SessionIdArgument},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::OutputStream,
};

/// Start a chat that shares a session's history, and print its id. Files are not touched
#[derive(Args)]
pub struct SessionForkCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    #[command(flatten)]
    point: RewindPointFlags,
    #[command(flatten)]
    format: JsonFlag,
}

impl SessionForkCommand {
    pub async fn run(self) -> CommandResult {
        let request = SessionFork { id: self.target.id()?, before: self.point.target() };
        let fork = DaemonLink::open().await?.call(request).await?;
        if self.format.json {
            view::json(&fork)
        } else {
            out!("{}", fork.id())
        }
        if OutputStream::Out.is_terminal() {
            view::print_hint(&format!("Go on with `rx run --session {} \"…\"`.", fork.id()));
        }
        Ok(Exit::Done)
    }
}
