//! MCP servers and extensions, as clients see them.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::growing::{UnrecognisedValue, growing_enum};

/// An MCP server that a workspace has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct McpServer {
    /// Its name in the config.
    pub name: String,
    /// Where it is defined.
    pub scope: ServerScope,
    /// How it is reached.
    pub transport: Transport,
    /// Its command line or URL, with variables as they are written.
    pub target: String,
    /// Whether it can be used.
    pub state: ServerState,
    /// Why it cannot be used, and what to do about it.
    pub detail: Option<String>,
    /// How many copies of it are running, or connections to it are open.
    pub running: usize,
    /// Its tools, as the model knows them.
    pub tools: Vec<String>,
    /// Its prompts, as slash commands without the slash.
    pub prompts: Vec<String>,
    /// Its resources, as `@` references without the `@`.
    pub resources: Vec<String>,
}

growing_enum! {
    /// Where an MCP server is defined.
    #[derive(Default)]
    pub enum ServerScope as "snake_case" {
        /// In the user's config.
        #[default]
        User,
        /// In the workspace's own config or `.mcp.json`.
        Project,
        /// In an installed extension.
        Extension,
        /// An editor lent it to one session.
        Client,
    }
}

growing_enum! {
    /// How an MCP server is reached.
    pub enum Transport as "snake_case" {
        /// A program's stdin and stdout.
        Stdio,
        /// Streamable HTTP.
        Http,
        /// The older transport, with an event stream and a second address to post to.
        Sse,
    }
}

growing_enum! {
    /// Whether an MCP server can be used.
    pub enum ServerState as "snake_case" {
        /// Its tools are known, and it starts when one is called.
        Ready,
        /// It has never been started.
        Unchecked,
        /// It failed to start or to answer.
        Unavailable,
        /// It needs `rx mcp login`.
        NeedsLogin,
        /// It is the workspace's own, and needs `rx trust`.
        Untrusted,
        /// The config turns it off.
        Disabled,
    }
}

/// Which servers to start, to see whether they answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// Start none.
    #[default]
    None,
    /// Start those that are not `ready`.
    Doubtful,
    /// Start them all.
    All,
}

/// How far a login has come.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Login {
    /// The server's config fixes the port on `localhost`. Ask again with `http://localhost:PORT/callback`.
    UsePort {
        /// The port to listen on.
        port: u16,
    },
    /// A person opens this, and the address that their browser is then sent to goes to `mcp.authorize`.
    Open {
        /// The page to open in a browser.
        url: String,
    },
    /// It needs no person.
    Done,
    /// A step from a later version. Only code that shows things ever meets it.
    #[serde(untagged)]
    #[schemars(skip)]
    Unrecognised(UnrecognisedValue),
}

/// An installed package, which may have a side-car.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Extension")]
pub struct InstalledExtension {
    /// Its name.
    pub name: String,
    /// Its version, as its manifest gives it.
    pub version: String,
    /// What it does, in its own words.
    pub description: String,
    /// Its folder.
    pub root: PathBuf,
    /// Whether it is turned on.
    pub enabled: bool,
    /// Why it is not in force, or why its side-car last failed to start.
    pub problem: Option<String>,
    /// The command lines of its side-car, hooks and MCP servers. All run outside the sandbox.
    pub programs: Vec<String>,
    /// Its tools, commands, models, interceptors and so on, by kind.
    pub adds: BTreeMap<String, Vec<String>>,
}
