//! `rx goal edit` and `rx goal retry`.

use clap::{ArgGroup, Args};
use reasonix_proto::{
    Problem, Standing,
    attention::SessionAction,
    landing::ChangesOutcome,
    method::{GoalEdit, GoalRetry},
};

use super::{budgets::BudgetFlags, several::GoalTargets};
use crate::{
    commands::arguments::{JsonFlag, SessionIdArgument, text_or_stdin},
    destination::environment,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view::{self, report},
};

/// Change a goal's objective, check or limits, even while it runs. A budget that you give is its new total
#[derive(Args)]
#[command(group(ArgGroup::new("change").required(true).multiple(true).args(["text", "objective", "verify", "priority", "budget", "max_steps", "max_time"])))]
pub struct GoalEditCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    /// The new objective; - reads it from stdin
    text: Vec<String>,
    /// The new objective, as a flag
    #[arg(long, value_name = "TEXT", alias = "text", conflicts_with = "text")]
    objective: Option<String>,
    /// The command that must pass before the goal counts as completed
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// Higher goes first
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    #[command(flatten)]
    format: JsonFlag,
    #[command(flatten)]
    budgets: BudgetFlags,
}

/// Start a goal afresh as a new goal, and print its id. The work in the old one's worktree is set aside
#[derive(Args)]
pub struct GoalRetryCommand {
    #[command(flatten)]
    targets: GoalTargets,
    /// With this objective instead
    #[arg(long, value_name = "TEXT")]
    objective: Option<String>,
    /// With this model instead
    #[arg(long, value_name = "REF")]
    model: Option<String>,
    /// With this set-up command instead
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    #[command(flatten)]
    format: JsonFlag,
    #[command(flatten)]
    budgets: BudgetFlags,
}

impl GoalEditCommand {
    pub async fn run(self) -> CommandResult {
        let words = if self.text.is_empty() { Vec::from_iter(self.objective) } else { self.text };
        let edit = GoalEdit {
            id: self.target.id()?,
            objective: if words.is_empty() { None } else { Some(text_or_stdin(words).await?) },
            verify: self.verify,
            max_steps: self.budgets.max_steps,
            budget: self.budgets.budget,
            max_time: self.budgets.max_time,
            priority: self.priority,
            env: environment(),
        };
        let goal = DaemonLink::open().await?.call(edit).await?;
        if self.format.json {
            view::json(&goal);
        } else {
            out!("{}", report::status(&goal));
        }
        Ok(Exit::Done)
    }
}

impl GoalRetryCommand {
    /// Of a group, it takes the goals that the model gave up and that have not been discarded.
    pub async fn run(self) -> CommandResult {
        let link = DaemonLink::open().await?;
        let has_failed = |goal: &reasonix_proto::Goal| {
            let was_given_up = goal.standing == Standing::Abandoned && !goal.was_cancelled;
            was_given_up
                && goal.outcome != Some(ChangesOutcome::Discarded)
                && goal.overview.allows(SessionAction::Retry)
        };
        let ids = self.targets.ids(&link, has_failed).await?;
        let retry = async |id| -> Result<_, Problem> {
            let BudgetFlags { budget, max_steps, max_time } = &self.budgets;
            let (objective, model, max_time) = (self.objective.clone(), self.model.clone(), max_time.clone());
            link.call(GoalRetry {
                id,
                objective,
                model,
                setup: self.setup.clone(),
                max_steps: *max_steps,
                budget: *budget,
                max_time,
                env: environment(),
            })
            .await
        };
        let show = |_, goal: &reasonix_proto::Goal| {
            if !self.format.json {
                out!("{}", goal.overview.id);
            }
            goal.overview.warnings.iter().for_each(|warning| view::warn(warning));
            Exit::Done
        };
        self.targets.for_each(ids, &self.format, retry, show).await
    }
}
