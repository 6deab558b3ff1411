//! `.mcp.json`, the list of a project's MCP servers that Claude Code and other agents share.

use std::{collections::BTreeMap, path::Path};

use reasonix_proto::{Code, Problem};
use serde::Deserialize;

use crate::mcp_server::McpServerConfig;

/// The name of the file, at the root of a workspace or of a package.
pub const MCP_JSON: &str = ".mcp.json";

/// The servers in the text of a `.mcp.json`. `path` is only for the error.
pub(crate) fn parse(path: &Path, text: &str) -> Result<Vec<McpServerConfig>, Problem> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with `mcpServers`")]
    struct McpJsonFile {
        #[serde(rename = "mcpServers", alias = "servers")]
        servers: BTreeMap<String, McpServerConfig>,
    }
    let is_empty = text.chars().all(|c| c.is_whitespace() || matches!(c, '{' | '}'));
    if is_empty {
        return Ok(Vec::new());
    }
    let McpJsonFile { servers } = serde_json::from_str(text).map_err(|error| {
        let hint = r#"Fix that file. A server is written {"mcpServers": {"NAME": {"command": "…", "args": []}}}."#;
        Problem::new(Code::Config, format!("{}: {error}", path.display()), hint)
    })?;
    Ok(servers.into_iter().map(|(name, server)| server.named(name)).collect())
}
