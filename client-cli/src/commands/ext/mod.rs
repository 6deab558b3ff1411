//! `rx ext`.

mod install;
mod new;

use clap::{Args, Subcommand};
use reasonix_proto::method::{ExtList, ExtLogs, ExtRemove};

use crate::{
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{extension::describe, text::safe},
};

/// Install, list and write extensions
///
/// An extension is a package of skills, commands, hooks and MCP servers, and may have a program
/// of its own that adds tools, models, interceptors and UI. With no subcommand, it lists them.
#[derive(Args)]
pub struct ExtCommand {
    #[command(subcommand)]
    command: Option<ExtSubcommand>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum ExtSubcommand {
    /// List what is installed, and what each adds
    #[command(visible_alias = "ls")]
    List,
    Install(install::ExtInstallCommand),
    /// Uninstall one. A linked folder stays
    #[command(visible_aliases = ["rm", "uninstall"])]
    Remove {
        name: String,
    },
    /// Print the end of what one's program has logged
    Logs {
        name: String,
    },
    New(new::ExtNewCommand),
}

impl ExtCommand {
    pub async fn run(self) -> CommandResult {
        match self.command.unwrap_or(ExtSubcommand::List) {
            ExtSubcommand::List => match &DaemonLink::open().await?.call(ExtList {}).await?[..] {
                all if self.json => view::json(&all),
                [] => out!(
                    "No extension is installed. `rx ext install FOLDER` installs one, and `rx ext new NAME` begins one."
                ),
                all => out!("{}", all.iter().map(describe).collect::<Vec<_>>().join("\n\n")),
            },
            ExtSubcommand::Install(install) => return install.run(self.json).await,
            ExtSubcommand::Remove { name } => match DaemonLink::open().await?.call(ExtRemove { name }).await? {
                removed if self.json => view::json(&removed),
                removed => out!("Removed {}.", safe(&removed.name)),
            },
            ExtSubcommand::Logs { name } => {
                view::logs(&DaemonLink::open().await?.call(ExtLogs { name }).await?, self.json)
            }
            ExtSubcommand::New(new) => new.run()?,
        }
        Ok(Exit::Done)
    }
}
