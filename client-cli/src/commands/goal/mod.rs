//! `rx goal`.

mod add;
pub mod list;
mod show;
mod steer;
mod wait;

use clap::Subcommand;

use super::Outcome;

#[derive(Subcommand)]
pub enum Command {
    Add(add::Add),
    #[command(visible_alias = "ls")]
    List(list::List),
    Show(show::Show),
    Wait(wait::Wait),
    Pause(steer::Pause),
    Resume(steer::Resume),
    Cancel(steer::Cancel),
}

impl Command {
    pub async fn run(self) -> Outcome {
        match self {
            Self::Add(command) => command.run().await,
            Self::List(command) => command.run().await,
            Self::Show(command) => command.run().await,
            Self::Wait(command) => command.run().await,
            Self::Pause(command) => command.run().await,
            Self::Resume(command) => command.run().await,
            Self::Cancel(command) => command.run().await,
        }
    }
}
