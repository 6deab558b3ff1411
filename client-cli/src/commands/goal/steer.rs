//! `rx goal pause`, `resume` and `cancel`.

use clap::Args;
use reasonix_proto::{
    Goal,
    method::{GoalCancel, GoalPause, GoalResume, Method},
};

use crate::{
    commands::{Format, Outcome, Permissions, Target},
    exit::Exit,
    link::{Link, aim::environment},
    view::{self, report},
};

/// Stop a goal where it is, ending its running commands, until you resume it
#[derive(Args)]
pub struct Pause {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

/// Let a waiting goal go on. A budget that you give is its new total
#[derive(Args)]
pub struct Resume {
    #[command(flatten)]
    target: Target,
    /// Go on with this model
    #[arg(long, value_name = "REF")]
    model: Option<String>,
    #[command(flatten)]
    permissions: Permissions,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    budgets: super::Budgets,
}

/// Abandon a goal for good, and stop its repeats. What it changed in your files stays
#[derive(Args)]
pub struct Cancel {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

impl Pause {
    pub async fn run(self) -> Outcome {
        steer(GoalPause { id: self.target.id()? }, self.format).await
    }
}

impl Resume {
    pub async fn run(self) -> Outcome {
        steer(
            GoalResume {
                id: self.target.id()?,
                env: environment(),
                permission_mode: self.permissions.permission_mode,
                model: self.model,
                max_steps: self.budgets.max_steps,
                budget: self.budgets.budget,
                max_time: self.budgets.max_time,
            },
            self.format,
        )
        .await
    }
}

impl Cancel {
    pub async fn run(self) -> Outcome {
        steer(GoalCancel { id: self.target.id()? }, self.format).await
    }
}

async fn steer(order: impl Method<Result = Goal>, format: Format) -> Outcome {
    let goal = Link::open().await?.call(order).await?;
    if format.json {
        view::json(&goal)
    } else {
        out!("{}", report::status(&goal))
    }
    Ok(Exit::Done)
}
