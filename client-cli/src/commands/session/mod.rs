//! `rx session`.

mod compact;
mod end;
mod fork;
mod list;
mod read;
mod search;

use clap::Subcommand;

use super::Outcome;

#[derive(Subcommand)]
pub enum Command {
    #[command(visible_alias = "ls")]
    List(list::List),
    Show(read::Show),
    Search(search::Search),
    Export(read::Export),
    Compact(compact::Compact),
    Fork(fork::Fork),
    Interrupt(end::Interrupt),
    #[command(visible_alias = "remove")]
    Rm(end::Remove),
}

impl Command {
    pub async fn run(self) -> Outcome {
        match self {
            Self::List(command) => command.run().await,
            Self::Show(command) => command.run().await,
            Self::Search(command) => command.run().await,
            Self::Compact(command) => command.run().await,
            Self::Export(command) => command.run().await,
            Self::Fork(command) => command.run().await,
            Self::Interrupt(command) => command.run().await,
            Self::Rm(command) => command.run().await,
        }
    }
}
