//! `rx goal show`.

use clap::Args;
use reasonix_proto::method::{GoalDiff, GoalGet};

use crate::{
    commands::arguments::{JsonFlag, SessionIdArgument},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::report,
};

/// Report on a goal: what the model says, and what the host saw
#[derive(Args)]
pub struct GoalShowCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    #[command(flatten)]
    format: JsonFlag,
}

impl GoalShowCommand {
    pub async fn run(self) -> CommandResult {
        let id = self.target.id()?;
        let link = DaemonLink::open().await?;
        let goal = link.call(GoalGet { id }).await?;
        if self.format.json {
            view::json(&goal);
        } else {
            report::print(
                &goal,
                link.call(GoalDiff { id, files_only: true, ..GoalDiff::default() }).await.map(|diff| diff.files),
            );
        }
        Ok(Exit::Done)
    }
}
