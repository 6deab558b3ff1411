//! MCP servers and extensions, as clients see them.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::growing::growing_enum;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct McpServer {
    pub name: String,
    pub scope: ServerScope,
    pub transport: Transport,
    /// Its command line or URL, with variables as they are written.
    pub target: String,
    pub state: ServerState,
    /// Why it cannot be used, and what to do about it.
    pub detail: Option<String>,
    /// How many copies of it are running, or connections to it are open.
    pub running: usize,
    /// As the model knows them.
    pub tools: Vec<String>,
    /// As slash commands, without the slash.
    pub prompts: Vec<String>,
    /// As `@` references, without the `@`.
    pub resources: Vec<String>,
}

growing_enum! {
    #[derive(Default)]
    pub enum ServerScope as "snake_case" {
        #[default]
        User,
        Project,
        Extension,
        /// An editor lent it to one session.
        Client,
    }
}

growing_enum! {
    pub enum Transport as "snake_case" {
        Stdio,
        /// Streamable HTTP.
        Http,
        /// The older transport, with an event stream and a second address to post to.
        Sse,
    }
}

growing_enum! {
    pub enum ServerState as "snake_case" {
        /// Its tools are known, and it starts when one is called.
        Ready,
        /// It has never been started.
        Unchecked,
        Unavailable,
        NeedsLogin,
        Untrusted,
        Disabled,
    }
}

/// Which servers to start, to see whether they answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    #[default]
    None,
    /// Those that are not `ready`.
    Doubtful,
    All,
}

/// How far a login has come.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Login {
    /// The server's config fixes the port on `localhost`. Ask again with `http://localhost:PORT/callback`.
    UsePort { port: u16 },
    /// A person opens this, and the address that their browser is then sent to goes to `mcp.authorize`.
    Open { url: String },
    /// It needs no person.
    Done,
}

/// A package, which may have a side-car.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Extension {
    pub name: String,
    pub version: String,
    pub description: String,
    pub root: PathBuf,
    pub enabled: bool,
    /// Why it is not in force, or why its side-car last failed to start.
    pub problem: Option<String>,
    /// The command lines of its side-car, hooks and MCP servers. All run outside the sandbox.
    pub programs: Vec<String>,
    /// Its tools, commands, models, interceptors and so on, by kind.
    pub adds: BTreeMap<String, Vec<String>>,
}
