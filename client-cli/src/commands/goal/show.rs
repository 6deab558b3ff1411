//! `rx goal show`.

use clap::Args;
use reasonix_proto::method::{GoalDiff, GoalGet};

use crate::{
    commands::{Format, Outcome, Target},
    exit::Exit,
    link::Link,
    view::{self, report},
};

/// Report on a goal: what the model says, and what the host saw
#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

impl Show {
    pub async fn run(self) -> Outcome {
        let id = self.target.id()?;
        let link = Link::open().await?;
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
