//! An MCP server, as `[[plugins]]`, `.mcp.json` or a package declares it.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use reasonix_base::{secrets::looks_secret, variables::expand};
use reasonix_proto::{
    Environment,
    peer::{ServerScope, Transport},
};
use serde::{Deserialize, Serialize};

/// The MCP servers that a client, such as an editor, has lent to one session.
pub type LentServers = Arc<[McpServerConfig]>;

/// How to start or reach one MCP server. A text that is not given is empty, and a time-out that is not given is 0.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, expecting = "a table with a command or a url")]
pub struct McpServerConfig {
    /// The name that people, and the names of its tools, know it by.
    pub name: String,
    /// The transport as it is written. Agents spell these in many ways, and a wrong one must cost only this server.
    #[serde(rename = "type", alias = "transport")]
    transport_name: String,
    /// The program of a server that the daemon starts.
    pub command: String,
    /// That program's arguments.
    pub args: Vec<String>,
    /// The variables that the program gets besides the session's.
    pub env: Environment,
    /// The address of a server that is reached over HTTP.
    pub url: String,
    /// The headers that each request to that address has.
    pub headers: BTreeMap<String, String>,
    /// How to log in to that address.
    pub oauth: OAuthConfig,
    auto_start: Option<bool>,
    disabled: bool,
    /// Whether all sessions use one copy of the server.
    #[serde(alias = "shareable")]
    pub shared: bool,
    startup_timeout_seconds: u32,
    call_timeout_seconds: u32,
    /// The time-outs of calls to certain tools, by the tool's name.
    tool_timeout_seconds: BTreeMap<String, u32>,
    idle_seconds: u32,
    /// Who declared it.
    #[serde(skip)]
    pub scope: ServerScope,
    /// The file that declares it. It is empty for a server that a client has lent.
    #[serde(skip)]
    pub file: PathBuf,
}

/// How to log in to an MCP server with OAuth. What is not given is learned from the server.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OAuthConfig {
    /// The id of a client that is registered with the server already.
    #[serde(alias = "clientId")]
    pub client_id: Option<String>,
    /// That client's secret.
    #[serde(alias = "clientSecret")]
    pub client_secret: Option<String>,
    /// The address of a document that describes the client, in place of registering one.
    #[serde(alias = "clientMetadataUrl")]
    pub client_metadata_url: Option<String>,
    /// The port on this machine that the browser is sent back to.
    #[serde(alias = "callbackPort")]
    pub callback_port: Option<u16>,
    /// The scopes to ask for.
    pub scopes: Vec<String>,
    /// Whether the client logs in as itself, with no person.
    #[serde(alias = "clientCredentials")]
    pub client_credentials: bool,
    /// A key as PEM text, for a client that signs in place of having a secret.
    pub private_key: Option<String>,
    /// The algorithm to sign with, such as `ES256`.
    pub algorithm: Option<String>,
}

/// The time-outs of a server that states none, in seconds.
#[derive(Debug, Clone, Copy)]
pub struct McpTimeouts {
    /// How long a server may take to start.
    pub startup: u32,
    /// How long a call may take.
    pub call: u32,
    /// How long a server that nobody uses is kept running.
    pub idle: u32,
}

impl Default for McpTimeouts {
    fn default() -> Self {
        Self { startup: 30, call: 300, idle: 600 }
    }
}

/// Why a server cannot be used as it is written.
#[derive(Debug, thiserror::Error)]
pub enum McpServerError {
    /// Its name is blank.
    #[error("it has no `name`")]
    NoName,
    /// Its `type`, which this has, names no transport.
    #[error("its type, {0:?}, is not stdio, http or sse")]
    UnknownTransport(String),
    /// It is to be started, but names no program.
    #[error("it has no `command` and no `url`")]
    NoCommand,
    /// It is to be reached over HTTP, but has no address.
    #[error("it has no `url`")]
    NoUrl,
}

impl McpServerConfig {
    /// This server under `name`, for formats that have the name outside the server's own object.
    pub fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    /// False if the server is switched off, in Claude Code's way or in Reasonix's.
    pub fn is_enabled(&self) -> bool {
        !self.disabled && self.auto_start != Some(false)
    }

    /// How long the server may take to start.
    pub fn startup_timeout(&self, defaults: McpTimeouts) -> Duration {
        seconds_or(self.startup_timeout_seconds, defaults.startup)
    }

    /// How long a call to `tool` may take.
    pub fn call_timeout(&self, tool: &str, defaults: McpTimeouts) -> Duration {
        seconds_or(self.tool_timeout_seconds.get(tool).copied().unwrap_or(self.call_timeout_seconds), defaults.call)
    }

    /// How long the server is kept running while nobody uses it.
    pub fn idle_timeout(&self, defaults: McpTimeouts) -> Duration {
        seconds_or(self.idle_seconds, defaults.idle)
    }

    /// The transport that its `type` names, or else the one that its `url` suggests.
    pub fn transport(&self) -> Transport {
        let has_sse_url = || self.url.split('?').next().is_some_and(|url| url.trim_end_matches('/').ends_with("/sse"));
        match self.transport_name.to_lowercase().as_str() {
            "sse" => Transport::Sse,
            "stdio" | "local" => Transport::Stdio,
            "" if self.url.is_empty() => Transport::Stdio,
            "" if has_sse_url() => Transport::Sse,
            _ => Transport::Http,
        }
    }

    /// Checks that the server has all that its transport needs.
    pub fn validate(&self) -> Result<(), McpServerError> {
        const TRANSPORT_NAMES: [&str; 7] = ["", "stdio", "local", "sse", "http", "streamablehttp", "remote"];
        if self.name.trim().is_empty() {
            return Err(McpServerError::NoName);
        }
        if !TRANSPORT_NAMES.contains(&self.transport_name.to_lowercase().replace(['-', '_'], "").as_str()) {
            return Err(McpServerError::UnknownTransport(self.transport_name.clone()));
        }
        match self.transport() {
            Transport::Stdio if self.command.trim().is_empty() => Err(McpServerError::NoCommand),
            Transport::Http | Transport::Sse if self.url.trim().is_empty() => Err(McpServerError::NoUrl),
            _ => Ok(()),
        }
    }

    /// The server's command line or its address, to show to people.
    pub fn target(&self) -> String {
        match self.transport() {
            Transport::Stdio => [std::slice::from_ref(&self.command), &self.args].concat().join(" "),
            _ => self.url.clone(),
        }
    }

    /// The names in its `${NAME}`s that have no fallback, and for which `lookup` has no value.
    pub(crate) fn unset_variables(&self, lookup: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
        let texts = [&self.command, &self.url]
            .into_iter()
            .chain(&self.args)
            .chain(self.env.values())
            .chain(self.headers.values());
        let names = texts.flat_map(|text| text.split("${").skip(1)).filter_map(|rest| Some(rest.split_once('}')?.0));
        let unset: std::collections::BTreeSet<&str> =
            names.filter(|name| !name.contains(":-") && lookup(name).is_none()).collect();
        unset.into_iter().map(String::from).collect()
    }

    /// The server with each `${NAME}` filled in by `lookup`, and the secrets that it then holds.
    pub fn expanded(&self, lookup: &dyn Fn(&str) -> Option<String>) -> (Self, Vec<String>) {
        let mut server = self.clone();
        let mut secrets = Vec::new();
        let mut lookup_and_note_secret = |name: &str| {
            let value = lookup(name)?;
            if looks_secret(name, &value) {
                secrets.push(value.clone());
            }
            Some(value)
        };
        let Self { command, args, env, url, headers, oauth, .. } = &mut server;
        let oauth_texts = [&mut oauth.client_id, &mut oauth.client_secret, &mut oauth.private_key];
        let texts = [command, url].into_iter().chain(args).chain(oauth_texts.into_iter().flatten());
        for text in texts.chain(env.values_mut()).chain(headers.values_mut()) {
            *text = expand(text, &mut lookup_and_note_secret);
        }
        let written_out = server.env.iter().chain(&server.headers).filter(|(name, value)| looks_secret(name, value));
        secrets.extend(written_out.map(|(_, value)| value.trim_start_matches("Bearer ").to_owned()));
        (server, secrets)
    }
}

fn seconds_or(stated: u32, default: u32) -> Duration {
    Duration::from_secs(if stated > 0 { stated } else { default }.into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[track_caller]
    fn check(written: Value, expected: Result<Transport, &str>) {
        let server = serde_json::from_value::<McpServerConfig>(written).unwrap().named("s".into());
        let transport = server.validate().map(|()| server.transport()).map_err(|error| error.to_string());
        assert_eq!(transport, expected.map_err(String::from));
    }

    #[test]
    fn the_transport_is_stated_or_follows_from_the_rest() {
        check(json!({"command": "a"}), Ok(Transport::Stdio));
        check(json!({"url": "http://a.test/mcp"}), Ok(Transport::Http));
        check(json!({"url": "http://a.test/sse/?key=1"}), Ok(Transport::Sse));
        check(json!({"type": "Streamable-HTTP", "url": "http://a.test/sse"}), Ok(Transport::Http));
        check(json!({}), Err("it has no `command` and no `url`"));
        check(json!({"type": "sse", "command": "a"}), Err("it has no `url`"));
        check(json!({"type": "ws", "url": "ws://a.test"}), Err("its type, \"ws\", is not stdio, http or sse"));
    }
}
