//! `rx memory`.

use clap::{Args, Subcommand};
use reasonix_proto::{
    context::{Fact, FactScope},
    method::{MemoryAdd, MemoryList, MemoryRemove},
};

use super::{Outcome, folder, text};
use crate::{
    exit::Exit,
    link::Link,
    view::{
        self, DIM,
        table::{self, plain},
        text::{one_line, path, safe},
    },
};

/// List, add and remove the facts that new sessions are told of
///
/// Each is a Markdown file that you can also edit. With no subcommand, it lists them.
#[derive(Args)]
pub struct Memory {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List this workspace's facts and the global ones
    #[command(visible_alias = "ls")]
    List,
    /// Print one fact, and where its file is
    Show { name: String },
    /// Save a fact
    Add {
        /// The fact; - reads it from stdin
        #[arg(required = true)]
        text: Vec<String>,
        /// Replaces a fact of this name [default: from the text]
        #[arg(long)]
        name: Option<String>,
        /// For every workspace
        #[arg(long)]
        global: bool,
        /// Always send all of it, not just its line in the index
        #[arg(long)]
        pin: bool,
    },
    /// Forget a fact
    #[command(visible_aliases = ["remove", "forget"])]
    Rm { name: String },
}

impl Memory {
    pub async fn run(self) -> Outcome {
        let (link, workspace) = (Link::open().await?, folder()?);
        let (fact, said) = match self.command.unwrap_or(Command::List) {
            Command::List => {
                let facts = link.call(MemoryList { workspace }).await?;
                if self.json {
                    view::json(&facts)
                } else {
                    list(&facts)
                }
                return Ok(Exit::Done);
            }
            Command::Show { name } => {
                let facts = link.call(MemoryList { workspace }).await?;
                let fact = Fact::find(facts, &name)?;
                let said = format!("{}\n\n{DIM}saved {} in {}{DIM:#}", safe(&fact.body), fact.saved, path(&fact.path));
                (fact, said)
            }
            Command::Add { text: words, name, global, pin } => {
                let scope = if global { FactScope::Global } else { FactScope::Project };
                let fact = link
                    .call(MemoryAdd {
                        workspace,
                        text: text(words).await?,
                        name,
                        description: None,
                        scope,
                        pinned: pin,
                    })
                    .await?;
                let said = format!("Saved as {}.", safe(&fact.name));
                (fact, said)
            }
            Command::Rm { name } => {
                let fact = link.call(MemoryRemove { workspace, name }).await?;
                let said = format!("Forgot {}, which said:\n{}", safe(&fact.name), safe(&fact.body));
                (fact, said)
            }
        };
        if self.json {
            view::json(&fact)
        } else {
            out!("{said}")
        }
        Ok(Exit::Done)
    }
}

fn list(facts: &[Fact]) {
    if facts.is_empty() {
        return out!("{}", view::text::hint("Nothing is remembered here. Save a fact with `rx memory add \"…\"`."));
    }
    let row = |fact: &Fact| {
        let scope = format!(
            "{}{}",
            if fact.scope == FactScope::Global { "global" } else { "project" },
            if fact.pinned { ", pinned" } else { "" }
        );
        [plain(one_line(&fact.name, 100)), plain(scope), plain(fact.saved), plain(&fact.description)]
    };
    table::print(&["NAME", "SCOPE", "SAVED", "DESCRIPTION"], facts.iter().map(row));
}
