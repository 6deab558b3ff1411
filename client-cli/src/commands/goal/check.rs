//! `rx goal check`.

use clap::Args;
use reasonix_proto::{method::GoalCheck, verdict::Verdict};

use crate::{
    commands::arguments::{JsonFlag, SessionIdArgument},
    destination::environment,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{report, text::one_line},
};

/// Run a goal's check again, and exit with 0 if it is verified
///
/// A goal that has no check gets the project's evident test command. One that is at work only takes the command.
#[derive(Args)]
pub struct GoalCheckCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    /// The goal's check from now on
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    #[command(flatten)]
    format: JsonFlag,
}

impl GoalCheckCommand {
    pub async fn run(self) -> CommandResult {
        let id = self.target.id()?;
        let goal = DaemonLink::open().await?.call(GoalCheck { id, verify: self.verify, env: environment() }).await?;
        let is_yet_to_run = goal.verdict == Verdict::Unchecked && !goal.standing.has_ended();
        if self.format.json {
            view::json(&goal);
        } else if is_yet_to_run {
            out!(
                "Goal {id} will be checked with `{}`.",
                one_line(goal.terms.verify.as_deref().unwrap_or_default(), 200)
            );
        } else {
            out!("{}", report::status(&goal));
            report::print_evidence(&goal);
        }
        if goal.verdict == Verdict::Unchecked {
            goal.overview.warnings.iter().for_each(|warning| view::warn(warning));
        }
        Ok(if is_yet_to_run || goal.verdict == Verdict::Verified { Exit::Done } else { Exit::Failed })
    }
}
