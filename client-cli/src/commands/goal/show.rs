//! `rx goal show`.

use clap::Args;
use reasonix_proto::method::GoalGet;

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
        let goal = Link::open().await?.call(GoalGet { id }).await?;
        if self.format.json {
            view::json(&goal)
        } else {
            report::print(&goal)
        }
        Ok(Exit::Done)
    }
}
