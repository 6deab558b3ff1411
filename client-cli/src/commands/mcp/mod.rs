//! `rx mcp`.

mod add;
mod login;

use clap::{Args, Subcommand};
use reasonix_proto::{
    method::{McpList, McpLogout, McpLogs, McpRemove},
    peer::{Check, McpServer, ServerState},
};

use super::{Outcome, folder};
use crate::{
    exit::Exit,
    link::{Link, aim::environment},
    view::{
        self, BOLD, DIM, GREEN, RED, YELLOW,
        table::{self, plain},
        text::{count, one_line, path, safe},
    },
};

/// Add, list and log in to MCP servers
///
/// They come from [[plugins]] in the config, and from a trusted workspace's .mcp.json. With no
/// subcommand, it lists them.
#[derive(Args)]
pub struct Mcp {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the servers, starting those that are not known to work
    #[command(visible_alias = "ls")]
    List {
        /// Show this one's tools, prompts and resources
        name: Option<String>,
        /// Start them all, and read their lists again
        #[arg(long)]
        refresh: bool,
    },
    Add(add::Add),
    /// Take a server out of its config file, and delete its tokens
    #[command(visible_alias = "rm")]
    Remove {
        name: String,
    },
    /// Print the end of what a server has logged
    Logs {
        name: String,
    },
    Login(login::Login),
    /// Delete a server's stored tokens
    Logout {
        name: String,
    },
}

impl Mcp {
    pub async fn run(self) -> Outcome {
        let (link, workspace, env) = (Link::open().await?, folder()?, environment());
        let tell =
            |answer: serde_json::Value, words: String| if self.json { view::json(&answer) } else { out!("{words}") };
        match self.command.unwrap_or(Command::List { name: None, refresh: false }) {
            Command::List { name, refresh } => {
                let (check, is_one) = (if refresh { Check::All } else { Check::Doubtful }, name.is_some());
                let servers = link.call(McpList { workspace, env, check, name }).await?;
                match &servers[..] {
                    _ if self.json => view::json(&servers),
                    [] => out!(
                        "{}",
                        view::text::hint("There is no MCP server here. Add one with `rx mcp add NAME -- COMMAND…`.")
                    ),
                    [server] if is_one => show(server),
                    servers => list(servers),
                }
            }
            Command::Add(add) => add.run(&link, self.json).await?,
            Command::Remove { name } => {
                let file = link.call(McpRemove { workspace, name: name.clone(), env }).await?;
                tell(serde_json::json!(file), format!("Removed {} from {}.", safe(&name), path(&file)));
            }
            Command::Logs { name } => view::logs(&link.call(McpLogs { workspace, name, env }).await?, self.json),
            Command::Login(login) => login.run(&link, self.json).await?,
            Command::Logout { name } => {
                let had_tokens = link.call(McpLogout { workspace, name: name.clone(), env }).await?;
                let words = if had_tokens { "Deleted the tokens of" } else { "No tokens were stored for" };
                tell(had_tokens.into(), format!("{words} {}.", safe(&name)));
            }
        }
        Ok(Exit::Done)
    }
}

fn state(server: &McpServer) -> table::Cell {
    let style = match server.state {
        ServerState::Ready => GREEN,
        ServerState::Unavailable => RED,
        ServerState::NeedsLogin | ServerState::Untrusted => YELLOW,
        ServerState::Unchecked | ServerState::Disabled => DIM,
        ServerState::Unrecognised => YELLOW,
    };
    (style, server.state.to_string().replace('_', " "))
}

/// What it has, or else what is wrong with it.
fn summary(server: &McpServer) -> String {
    let has = [(&server.tools, "tool"), (&server.prompts, "prompt"), (&server.resources, "resource")];
    let has: Vec<_> = has
        .iter()
        .filter(|(all, what)| !all.is_empty() || *what == "tool")
        .map(|(all, what)| count(all.len(), what))
        .collect();
    server.detail.as_deref().map_or(format!("It has {}.", has.join(", ")), safe)
}

fn list(servers: &[McpServer]) {
    let row = |server: &McpServer| {
        let tools = if server.state == ServerState::Ready { server.tools.len().to_string() } else { "-".into() };
        [
            plain(one_line(&server.name, 40)),
            state(server),
            plain(tools),
            plain(server.scope),
            plain(server.transport),
            plain(&server.target),
        ]
    };
    table::print(&["NAME", "STATE", "TOOLS", "SCOPE", "TYPE", "TARGET"], servers.iter().map(row));
    for server in servers.iter().filter(|server| server.detail.is_some()) {
        out!("\n{BOLD}{}{BOLD:#}: {}", one_line(&server.name, 40), summary(server));
    }
}

fn show(server: &McpServer) {
    let (style, state) = state(server);
    out!("{BOLD}{}{BOLD:#} is {style}{state}{style:#}. {}", one_line(&server.name, 40), summary(server));
    out!("{DIM}{}, {}: {}{DIM:#}", server.scope, server.transport, safe(&server.target));
    for (mark, names) in [("", &server.tools), ("/", &server.prompts), ("@", &server.resources)] {
        names.iter().for_each(|name| out!("  {mark}{}", one_line(name, 200)));
    }
}
