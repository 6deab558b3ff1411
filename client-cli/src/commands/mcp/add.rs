//! `rx mcp add`.

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use reasonix_proto::{
    Problem,
    method::{McpAdd, McpList},
    peer::{Check, Transport},
};

use crate::{
    destination,
    destination::{environment, working_folder},
    link::DaemonLink,
    view,
    view::{mcp::summary, text::path},
};

/// Save a server, and try it
#[derive(Args)]
#[command(after_help = "\
Examples:
  rx mcp add files -- npx -y @modelcontextprotocol/server-filesystem .
  rx mcp add docs https://example.com/mcp --header 'Authorization: Bearer ${DOCS_TOKEN}'")]
pub struct McpAddCommand {
    name: String,
    /// A URL, or after -- a command and its arguments
    #[arg(required = true, value_name = "URL | COMMAND")]
    target: Vec<String>,
    /// Save it in this workspace's .mcp.json, not in your config
    #[arg(long)]
    project: bool,
    /// [default: stdio for a command; for a URL http, or sse if it ends in /sse]
    #[arg(long, short, value_parser = PossibleValuesParser::new(["stdio", "http", "sse"]).try_map(|name| serde_json::from_value::<Transport>(name.into())))]
    transport: Option<Transport>,
    /// A variable for the command; repeat for more
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = |text: &str| pair(text, '='))]
    env: Vec<(String, String)>,
    /// A header for the URL; repeat for more
    #[arg(long, short = 'H', value_name = "NAME: VALUE", value_parser = |text: &str| pair(text, ':'))]
    header: Vec<(String, String)>,
    /// Let all sessions use one copy of it
    #[arg(long)]
    shared: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("write NAME{between}VALUE")]
struct InvalidPair {
    between: char,
}

fn pair(text: &str, between: char) -> Result<(String, String), InvalidPair> {
    let pair = text.split_once(between).filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().into(), value.trim().into())).ok_or(InvalidPair { between })
}

impl McpAddCommand {
    pub async fn run(self, link: &DaemonLink, json: bool) -> Result<(), Problem> {
        let Self { name, mut target, project, transport, env, header, shared } = self;
        let (workspace, first) = (working_folder()?, target.remove(0));
        let is_url =
            target.is_empty() && transport.map_or(first.contains("://"), |transport| transport != Transport::Stdio);
        // A server in the user's config starts in any workspace, so a relative path to its program is made absolute.
        let own = (!project && first.contains('/') && destination::host().is_none()).then(|| workspace.join(&first));
        let command = own.filter(|path| path.exists()).and_then(|path| destination::absolute(&path).ok());
        let command = command.map_or(first.clone(), |path| path.to_string_lossy().into());
        let request = McpAdd {
            workspace: workspace.clone(),
            name: name.clone(),
            project,
            transport,
            command: (!is_url).then_some(command),
            args: target,
            variables: env.into_iter().collect(),
            url: is_url.then_some(first),
            headers: header.into_iter().collect(),
            shared,
        };
        let file = link.call(request).await?;
        if !json {
            out!("Added {name} to {}.", path(&file));
        }
        for server in link.call(McpList { workspace, env: environment(), check: Check::All, name: Some(name) }).await? {
            match server.detail {
                _ if json => view::json(&server),
                Some(_) => view::warn(&summary(&server)),
                None => out!("{}", summary(&server)),
            }
        }
        Ok(())
    }
}
