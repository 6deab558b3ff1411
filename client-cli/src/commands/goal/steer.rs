//! `rx goal pause`, `resume` and `cancel`.

use clap::Args;
use reasonix_proto::{
    Goal,
    method::{GoalCancel, GoalPause, GoalResume, Method},
};

use crate::{
    commands::arguments::{JsonFlag, PermissionModeFlag, SessionIdArgument},
    destination::environment,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::report,
};

/// Stop a goal where it is, ending its running commands, until you resume it
#[derive(Args)]
pub struct GoalPauseCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    #[command(flatten)]
    format: JsonFlag,
}

/// Let a waiting goal go on. A budget that you give is its new total
#[derive(Args)]
pub struct GoalResumeCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    /// Go on with this model
    #[arg(long, value_name = "REF")]
    model: Option<String>,
    #[command(flatten)]
    permissions: PermissionModeFlag,
    #[command(flatten)]
    format: JsonFlag,
    #[command(flatten)]
    budgets: super::budgets::BudgetFlags,
}

/// Abandon a goal for good, and stop its repeats. What it changed in your files stays
#[derive(Args)]
pub struct GoalCancelCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    #[command(flatten)]
    format: JsonFlag,
}

impl GoalPauseCommand {
    pub async fn run(self) -> CommandResult {
        steer(GoalPause { id: self.target.id()? }, self.format).await
    }
}

impl GoalResumeCommand {
    pub async fn run(self) -> CommandResult {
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

impl GoalCancelCommand {
    pub async fn run(self) -> CommandResult {
        steer(GoalCancel { id: self.target.id()? }, self.format).await
    }
}

async fn steer(order: impl Method<Result = Goal>, format: JsonFlag) -> CommandResult {
    let goal = DaemonLink::open().await?.call(order).await?;
    if format.json {
        view::json(&goal)
    } else {
        out!("{}", report::status(&goal))
    }
    Ok(Exit::Done)
}
