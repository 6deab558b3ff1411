//! `rx session`.

mod compact;
mod end;
mod fork;
mod list;
mod read;
mod search;

use clap::Subcommand;

use crate::exit::CommandResult;

#[derive(Subcommand)]
pub enum SessionSubcommand {
    #[command(visible_alias = "ls")]
    List(list::SessionListCommand),
    Show(read::SessionShowCommand),
    Search(search::SessionSearchCommand),
    Export(read::SessionExportCommand),
    Compact(compact::SessionCompactCommand),
    Fork(fork::SessionForkCommand),
    Interrupt(end::SessionInterruptCommand),
    #[command(visible_alias = "remove")]
    Rm(end::SessionRemoveCommand),
}

impl SessionSubcommand {
    pub async fn run(self) -> CommandResult {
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
