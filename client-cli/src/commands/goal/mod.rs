//! `rx goal`.

mod add;
mod add_list;
mod budgets;
mod change;
mod check;
mod land;
mod list;
mod review;
mod several;
mod show;
mod steer;
mod wait;

pub use budgets::parse_amount;
use clap::Subcommand;

use crate::exit::CommandResult;

#[derive(Subcommand)]
pub enum GoalSubcommand {
    Add(Box<add::GoalAddCommand>),
    #[command(visible_alias = "ls")]
    List(list::GoalListCommand),
    Show(show::GoalShowCommand),
    Wait(wait::GoalWaitCommand),
    Pause(steer::GoalPauseCommand),
    Resume(steer::GoalResumeCommand),
    Cancel(steer::GoalCancelCommand),
    Edit(change::GoalEditCommand),
    Retry(change::GoalRetryCommand),
    Check(check::GoalCheckCommand),
    Diff(review::GoalDiffCommand),
    Land(land::GoalLandCommand),
    Apply(review::GoalApplyCommand),
    Discard(review::GoalDiscardCommand),
    Restore(review::GoalRestoreCommand),
    Purge(review::GoalPurgeCommand),
}

impl GoalSubcommand {
    pub async fn run(self) -> CommandResult {
        match self {
            Self::Add(command) => command.run().await,
            Self::List(command) => command.run().await,
            Self::Show(command) => command.run().await,
            Self::Wait(command) => command.run().await,
            Self::Pause(command) => command.run().await,
            Self::Resume(command) => command.run().await,
            Self::Cancel(command) => command.run().await,
            Self::Edit(command) => command.run().await,
            Self::Retry(command) => command.run().await,
            Self::Check(command) => command.run().await,
            Self::Diff(command) => command.run().await,
            Self::Land(command) => command.run().await,
            Self::Apply(command) => command.run().await,
            Self::Discard(command) => command.run().await,
            Self::Restore(command) => command.run().await,
            Self::Purge(command) => command.run().await,
        }
    }
}
