//! `rx goal pause`, `resume` and `cancel`.

use clap::Args;
use reasonix_proto::{
    Goal, SessionId,
    attention::SessionAction,
    method::{GoalCancel, GoalPause, GoalResume, GroupBudgetSet, Method},
};

use super::several::GoalTargets;
use crate::{
    commands::arguments::{JsonFlag, PermissionModeFlag},
    destination::environment,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view::report,
};

/// Stop a goal where it is, ending its running commands, until you resume it
#[derive(Args)]
pub struct GoalPauseCommand {
    #[command(flatten)]
    targets: GoalTargets,
    #[command(flatten)]
    format: JsonFlag,
}

/// Let a waiting goal go on. A budget that you give is its new total
#[derive(Args)]
pub struct GoalResumeCommand {
    #[command(flatten)]
    targets: GoalTargets,
    /// Go on with this model
    #[arg(long, value_name = "REF")]
    model: Option<String>,
    #[command(flatten)]
    permissions: PermissionModeFlag,
    #[command(flatten)]
    format: JsonFlag,
    #[command(flatten)]
    budgets: super::budgets::BudgetFlags,
    /// The most that the goal's whole group may spend
    #[arg(long, value_name = "AMOUNT", value_parser = super::parse_amount, help_heading = "Budgets")]
    group_budget: Option<f64>,
}

/// Abandon a goal for good, and stop its repeats. What it changed in your files stays
#[derive(Args)]
pub struct GoalCancelCommand {
    #[command(flatten)]
    targets: GoalTargets,
    #[command(flatten)]
    format: JsonFlag,
}

impl GoalPauseCommand {
    pub async fn run(self) -> CommandResult {
        steer(&self.targets, SessionAction::Pause, &self.format, |id| GoalPause { id }).await
    }
}

impl GoalResumeCommand {
    pub async fn run(self) -> CommandResult {
        let resume = |id| GoalResume {
            id,
            env: environment(),
            permission_mode: self.permissions.permission_mode,
            model: self.model.clone(),
            max_steps: self.budgets.max_steps,
            budget: self.budgets.budget,
            max_time: self.budgets.max_time.clone(),
            group_budget: self.group_budget,
        };
        if let Some((group, amount)) = self.targets.group().zip(self.group_budget) {
            // This is done first, since a group whose goals are all at work has none to resume.
            DaemonLink::open().await?.call(GroupBudgetSet { group: group.into(), amount }).await?;
        }
        steer(&self.targets, SessionAction::Resume, &self.format, resume).await
    }
}

impl GoalCancelCommand {
    pub async fn run(self) -> CommandResult {
        steer(&self.targets, SessionAction::Cancel, &self.format, |id| GoalCancel { id }).await
    }
}

async fn steer<M: Method<Result = Goal>>(
    targets: &GoalTargets,
    action: SessionAction,
    format: &JsonFlag,
    request: impl Fn(SessionId) -> M,
) -> CommandResult {
    let link = DaemonLink::open().await?;
    let mut ids = targets.ids(&link, |goal| goal.overview.allows(action)).await?;
    // The last in the queue is stopped first, or it would start as soon as the one before it made room.
    if action != SessionAction::Resume {
        ids.sort_by(|first, second| second.cmp(first));
    }
    let show = |_, goal: &Goal| {
        if !format.json {
            out!("{}", report::status(goal));
        }
        Exit::Done
    };
    targets.for_each(ids, format, async |id| link.call(request(id)).await, show).await
}
