//! `rx ext`.

mod install;
mod new;

use clap::{Args, Subcommand};
use reasonix_proto::{
    method::{ExtList, ExtLogs, ExtRemove},
    peer::Extension,
};

use super::Outcome;
use crate::{
    exit::Exit,
    link::Link,
    view::{
        self, BOLD, DIM, RED,
        text::{one_line, path, safe},
    },
};

/// Install, list and write extensions
///
/// An extension is a package of skills, commands, hooks and MCP servers, and may have a program
/// of its own that adds tools, models, interceptors and UI. With no subcommand, it lists them.
#[derive(Args)]
pub struct Ext {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List what is installed, and what each adds
    #[command(visible_alias = "ls")]
    List,
    Install(install::Install),
    /// Uninstall one. A linked folder stays
    #[command(visible_aliases = ["rm", "uninstall"])]
    Remove {
        name: String,
    },
    /// Print the end of what one's program has logged
    Logs {
        name: String,
    },
    New(new::New),
}

impl Ext {
    pub async fn run(self) -> Outcome {
        match self.command.unwrap_or(Command::List) {
            Command::List => match &Link::open().await?.call(ExtList {}).await?[..] {
                all if self.json => view::json(&all),
                [] => out!(
                    "No extension is installed. `rx ext install FOLDER` installs one, and `rx ext new NAME` begins one."
                ),
                all => out!("{}", all.iter().map(describe).collect::<Vec<_>>().join("\n\n")),
            },
            Command::Install(install) => return install.run(self.json).await,
            Command::Remove { name } => match Link::open().await?.call(ExtRemove { name }).await? {
                removed if self.json => view::json(&removed),
                removed => out!("Removed {}.", safe(&removed.name)),
            },
            Command::Logs { name } => view::logs(&Link::open().await?.call(ExtLogs { name }).await?, self.json),
            Command::New(new) => new.run()?,
        }
        Ok(Exit::Done)
    }
}

fn describe(extension: &Extension) -> String {
    let Extension { name, version, description, root, enabled, problem, adds, .. } = extension;
    let state = if *enabled { "" } else { " (disabled)" };
    let mut lines = vec![format!(
        "{BOLD}{}{BOLD:#} {}{state}  {DIM}{}{DIM:#}",
        one_line(name, 64),
        one_line(version, 40),
        path(root)
    )];
    lines.extend((!description.is_empty()).then(|| format!("  {}", one_line(description, 300))));
    lines.extend(problem.iter().map(|why| format!("  {RED}problem{RED:#}     {}", one_line(why, 1000))));
    lines.extend(
        adds.iter().map(|(kind, names)| format!("  {DIM}{kind:<12}{DIM:#}{}", one_line(&names.join(", "), 1000))),
    );
    lines.join("\n")
}
