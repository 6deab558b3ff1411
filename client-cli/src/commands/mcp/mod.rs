//! `rx mcp`.

mod add;
mod login;

use clap::{Args, Subcommand};
use reasonix_proto::{
    method::{McpList, McpLogout, McpLogs, McpRemove},
    peer::Check,
};

use crate::{
    destination::{environment, working_folder},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::text::{path, safe},
};

/// Add, list and log in to MCP servers
///
/// They come from [[plugins]] in the config, and from a trusted workspace's .mcp.json. With no
/// subcommand, it lists them.
#[derive(Args)]
pub struct McpCommand {
    #[command(subcommand)]
    command: Option<McpSubcommand>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum McpSubcommand {
    /// List the servers, starting those that are not known to work
    #[command(visible_alias = "ls")]
    List {
        /// Show this one's tools, prompts and resources
        name: Option<String>,
        /// Start them all, and read their lists again
        #[arg(long)]
        refresh: bool,
    },
    Add(add::McpAddCommand),
    /// Take a server out of its config file, and delete its tokens
    #[command(visible_alias = "rm")]
    Remove {
        name: String,
    },
    /// Print the end of what a server has logged
    Logs {
        name: String,
    },
    Login(login::McpLoginCommand),
    /// Delete a server's stored tokens
    Logout {
        name: String,
    },
}

impl McpCommand {
    pub async fn run(self) -> CommandResult {
        let (link, workspace, env) = (DaemonLink::open().await?, working_folder()?, environment());
        let tell =
            |answer: serde_json::Value, words: String| if self.json { view::json(&answer) } else { out!("{words}") };
        match self.command.unwrap_or(McpSubcommand::List { name: None, refresh: false }) {
            McpSubcommand::List { name, refresh } => {
                let (check, is_one) = (if refresh { Check::All } else { Check::Doubtful }, name.is_some());
                let servers = link.call(McpList { workspace, env, check, name }).await?;
                match &servers[..] {
                    _ if self.json => view::json(&servers),
                    [] => out!(
                        "{}",
                        view::text::hint("There is no MCP server here. Add one with `rx mcp add NAME -- COMMAND…`.")
                    ),
                    [server] if is_one => view::mcp::print_one(server),
                    servers => view::mcp::print_list(servers),
                }
            }
            McpSubcommand::Add(add) => add.run(&link, self.json).await?,
            McpSubcommand::Remove { name } => {
                let file = link.call(McpRemove { workspace, name: name.clone(), env }).await?;
                tell(serde_json::json!(file), format!("Removed {} from {}.", safe(&name), path(&file)));
            }
            McpSubcommand::Logs { name } => view::logs(&link.call(McpLogs { workspace, name, env }).await?, self.json),
            McpSubcommand::Login(login) => login.run(&link, self.json).await?,
            McpSubcommand::Logout { name } => {
                let had_tokens = link.call(McpLogout { workspace, name: name.clone(), env }).await?;
                let words = if had_tokens { "Deleted the tokens of" } else { "No tokens were stored for" };
                tell(had_tokens.into(), format!("{words} {}.", safe(&name)));
            }
        }
        Ok(Exit::Done)
    }
}
