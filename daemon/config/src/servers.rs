//! MCP servers, as `[[plugins]]` and `.mcp.json` declare them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use reasonix_base::variables::expand;
use reasonix_proto::{
    Code, Environment, Problem,
    peer::{ServerScope, Transport},
};
use serde::{Deserialize, Serialize};

use crate::{Config, looks_secret};

pub const MCP_JSON: &str = ".mcp.json";

pub type LentServers = Arc<[McpServerConfig]>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, expecting = "a table with a command or a url")]
pub struct McpServerConfig {
    pub name: String,
    #[serde(rename = "type", alias = "transport")]
    kind: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: Environment,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub oauth: OAuthConfig,
    auto_start: Option<bool>,
    disabled: bool,
    /// Whether all sessions use one copy.
    #[serde(alias = "shareable")]
    pub shared: bool,
    startup_timeout_seconds: u32,
    call_timeout_seconds: u32,
    tool_timeout_seconds: BTreeMap<String, u32>,
    idle_seconds: u32,
    #[serde(skip)]
    pub scope: ServerScope,
    #[serde(skip)]
    pub file: PathBuf,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OAuthConfig {
    #[serde(alias = "clientId")]
    pub client_id: Option<String>,
    #[serde(alias = "clientSecret")]
    pub client_secret: Option<String>,
    #[serde(alias = "clientMetadataUrl")]
    pub client_metadata_url: Option<String>,
    #[serde(alias = "callbackPort")]
    pub callback_port: Option<u16>,
    pub scopes: Vec<String>,
    /// Whether it logs in as the client itself, with no person.
    #[serde(alias = "clientCredentials")]
    pub client_credentials: bool,
    /// PEM text, for a client that signs in place of having a secret.
    pub private_key: Option<String>,
    pub algorithm: Option<String>,
}

/// The time-outs of a server that states none.
#[derive(Debug, Clone, Copy)]
pub struct McpTimeouts {
    pub startup: u32,
    pub call: u32,
    pub idle: u32,
}

impl Default for McpTimeouts {
    fn default() -> Self {
        Self { startup: 30, call: 300, idle: 600 }
    }
}

fn seconds(own: u32, usual: u32) -> Duration {
    Duration::from_secs(if own > 0 { own } else { usual }.into())
}

impl McpServerConfig {
    pub fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub fn is_enabled(&self) -> bool {
        !self.disabled && self.auto_start != Some(false)
    }

    pub fn startup_timeout(&self, usual: McpTimeouts) -> Duration {
        seconds(self.startup_timeout_seconds, usual.startup)
    }

    pub fn call_timeout(&self, tool: &str, usual: McpTimeouts) -> Duration {
        seconds(self.tool_timeout_seconds.get(tool).copied().unwrap_or(self.call_timeout_seconds), usual.call)
    }

    pub fn idle_timeout(&self, usual: McpTimeouts) -> Duration {
        seconds(self.idle_seconds, usual.idle)
    }

    pub fn transport(&self) -> Transport {
        match self.kind.to_lowercase().as_str() {
            "sse" => Transport::Sse,
            "stdio" | "local" => Transport::Stdio,
            "" if self.url.is_empty() => Transport::Stdio,
            "" if self.url.split('?').next().is_some_and(|url| url.trim_end_matches('/').ends_with("/sse")) => {
                Transport::Sse
            }
            _ => Transport::Http,
        }
    }

    /// What is wrong with it as it is written.
    pub fn fault(&self) -> Option<String> {
        let is_known = ["", "stdio", "local", "sse", "http", "streamablehttp", "remote"]
            .contains(&self.kind.to_lowercase().replace(['-', '_'], "").as_str());
        match self.transport() {
            _ if self.name.trim().is_empty() => Some("it has no `name`".into()),
            _ if !is_known => Some(format!("its type, {:?}, is not stdio, http or sse", self.kind)),
            Transport::Stdio if self.command.trim().is_empty() => Some("it has no `command` and no `url`".into()),
            Transport::Http | Transport::Sse if self.url.trim().is_empty() => Some("it has no `url`".into()),
            _ => None,
        }
    }

    pub fn target(&self) -> String {
        match self.transport() {
            Transport::Stdio => [std::slice::from_ref(&self.command), &self.args].concat().join(" "),
            _ => self.url.clone(),
        }
    }

    /// With its variables filled in, and the secrets that it then holds.
    pub fn expanded(&self, variable: &dyn Fn(&str) -> Option<String>) -> (Self, Vec<String>) {
        let (mut server, mut secrets) = (self.clone(), Vec::new());
        let Self { command, args, env, url, headers, oauth, .. } = &mut server;
        let OAuthConfig { client_id, client_secret, private_key, .. } = oauth;
        let plain =
            [command, url].into_iter().chain(args).chain([client_id, client_secret, private_key].into_iter().flatten());
        for text in plain.chain(env.values_mut()).chain(headers.values_mut()) {
            *text = expand(text, &mut |name| {
                variable(name).inspect(|value| secrets.extend(looks_secret(name, value).then(|| value.clone())))
            });
        }
        let literal = server.env.iter().chain(&server.headers).filter(|(name, value)| looks_secret(name, value));
        secrets.extend(literal.map(|(_, value)| value.trim_start_matches("Bearer ").to_owned()));
        (server, secrets)
    }
}

/// The servers in the text of a `.mcp.json`.
pub fn from_json(path: &Path, text: &str) -> Result<Vec<McpServerConfig>, Problem> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with `mcpServers`")]
    struct File {
        #[serde(rename = "mcpServers", alias = "servers")]
        servers: BTreeMap<String, McpServerConfig>,
    }
    if text.split_whitespace().collect::<String>().trim_matches(['{', '}']).is_empty() {
        return Ok(Vec::new());
    }
    let File { servers } = serde_json::from_str(text).map_err(|error| {
        let hint = r#"Fix that file. A server is written {"mcpServers": {"NAME": {"command": "…", "args": []}}}."#;
        Problem::new(Code::Config, format!("{}: {error}", path.display()), hint)
    })?;
    Ok(servers.into_iter().map(|(name, server)| server.named(name)).collect())
}

impl Config {
    /// They replace those of the same names.
    pub(super) fn take_servers(
        &mut self,
        servers: impl IntoIterator<Item = McpServerConfig>,
        scope: ServerScope,
        file: &Path,
    ) {
        let into = if scope == ServerScope::Project && !self.trusted {
            &mut self.untrusted_servers
        } else {
            &mut self.servers
        };
        into.extend(
            servers
                .into_iter()
                .map(|server| (server.name.clone(), McpServerConfig { scope, file: file.into(), ..server })),
        );
    }

    /// With the servers that a client has lent to a session.
    pub fn with_lent(mut self, lent: Option<&LentServers>) -> Self {
        self.take_servers(
            lent.into_iter().flat_map(|servers| servers.iter().cloned()),
            ServerScope::Client,
            Path::new(""),
        );
        self
    }

    /// For `${NAME}`. A workspace's `.env` counts only once it is trusted, as it could send a key elsewhere.
    pub fn variable(&self, name: &str, env: &Environment) -> Option<String> {
        let filled = |value: &String| !value.is_empty();
        (env.get(name).cloned().filter(filled))
            .or_else(|| std::env::var(name).ok().filter(filled))
            .or_else(|| self.project_dotenv.get(name).or(self.dotenv.get(name)).cloned())
    }
}
