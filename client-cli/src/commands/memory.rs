//! `rx memory`.

use clap::{Args, Subcommand};
use reasonix_proto::{
    context::{Fact, FactScope},
    growing::ListEntry,
    method::{EntryByEntry, MemoryAdd, MemoryList, MemoryRemove},
};

use crate::{
    commands::arguments::text_or_stdin,
    destination::working_folder,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{
        DIM, table,
        table::plain,
        text::{one_line, path, safe},
    },
};

/// List, add and remove the facts that new sessions are told of
///
/// Each is a Markdown file that you can also edit. With no subcommand, it lists them.
#[derive(Args)]
pub struct MemoryCommand {
    #[command(subcommand)]
    command: Option<MemorySubcommand>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum MemorySubcommand {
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

impl MemoryCommand {
    pub async fn run(self) -> CommandResult {
        let (link, workspace) = (DaemonLink::open().await?, working_folder()?);
        let (fact, said) = match self.command.unwrap_or(MemorySubcommand::List) {
            MemorySubcommand::List => {
                let facts = link.call(EntryByEntry(MemoryList { workspace })).await?;
                if self.json {
                    view::json(&facts)
                } else {
                    list(&facts)
                }
                return Ok(Exit::Done);
            }
            MemorySubcommand::Show { name } => {
                let facts = link.call(EntryByEntry(MemoryList { workspace })).await?;
                let fact = Fact::find(facts.into_iter().filter_map(ListEntry::known).collect(), &name)?;
                let said = format!("{}\n\n{DIM}saved {} in {}{DIM:#}", safe(&fact.body), fact.saved, path(&fact.path));
                (fact, said)
            }
            MemorySubcommand::Add { text: words, name, global, pin } => {
                let scope = if global { FactScope::Global } else { FactScope::Project };
                let fact = link
                    .call(MemoryAdd {
                        workspace,
                        text: text_or_stdin(words).await?,
                        name,
                        description: None,
                        scope,
                        pinned: pin,
                    })
                    .await?;
                let said = format!("Saved as {}.", safe(&fact.name));
                (fact, said)
            }
            MemorySubcommand::Rm { name } => {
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

fn list(facts: &[ListEntry<Fact>]) {
    if facts.is_empty() {
        return out!("{}", view::text::hint("Nothing is remembered here. Save a fact with `rx memory add \"…\"`."));
    }
    let row = |fact: &ListEntry<Fact>| {
        let fact = match fact {
            ListEntry::Known(fact) => fact,
            ListEntry::Unrecognised(fact) => {
                let [name, description] = ["name", "description"].map(|key| fact.text(key).unwrap_or("-"));
                return [&one_line(name, 100), "unknown", "-", description].map(plain);
            }
        };
        let scope = format!(
            "{}{}",
            if fact.scope == FactScope::Global { "global" } else { "project" },
            if fact.pinned { ", pinned" } else { "" }
        );
        [plain(one_line(&fact.name, 100)), plain(scope), plain(fact.saved), plain(&fact.description)]
    };
    table::print(&["NAME", "SCOPE", "SAVED", "DESCRIPTION"], facts.iter().map(row));
}
