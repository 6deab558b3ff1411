//! The methods about a workspace: its files, its history, its memory and its trust.

use std::path::PathBuf;

use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::definition::{Access, Method, MethodSchemas, methods};
use crate::{
    Environment,
    authority::Trust,
    context::{Fact, FactScope},
    health::Finding,
    input::{SlashCommand, Welcome},
};

methods! {
    fn workspace_schemas;

    /// Checks the config, key, provider, sandbox, git, store and MCP servers, as they are for a workspace.
    Reads "workspace.check": WorkspaceCheck {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// Send the model no request, and start no server.
        #[serde(default)]
        pub offline: bool,
        /// Check the sandbox and nothing else.
        // `rx doctor` must work on the daemon of an earlier version, which would refuse this key.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub sandbox_only: bool,
    } -> Vec<Finding>;

    /// The model, mode and slash commands that a new chat in this folder would have.
    Reads "workspace.get": WorkspaceGet {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> Welcome;

    /// Answers as `workspace.get` does, as soon as the commands are others than `known`, or else after ten minutes.
    Reads "workspace.watch": WorkspaceWatch {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// The commands that the client has.
        pub known: Vec<SlashCommand>,
    } -> Welcome;

    /// The files and MCP resources whose names best match a few letters, best first.
    Reads "workspace.files": WorkspaceFiles {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The letters that have been typed.
        pub query: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> Vec<String>;

    /// What people have lately written in this workspace, oldest first.
    Reads "workspace.history": WorkspaceHistory {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
    } -> Vec<String>;

    /// What is remembered for a workspace, global facts included.
    Reads "memory.list": MemoryList {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
    } -> Vec<Fact>;

    /// Saves a fact, replacing one of the same name and scope.
    Changes "memory.add": MemoryAdd {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The fact.
        pub text: String,
        /// Its name. The default comes from the text.
        pub name: Option<String>,
        /// Its line in the index. The default is the start of the text.
        pub description: Option<String>,
        /// Where it holds. The default is this workspace.
        #[serde(default)]
        pub scope: FactScope,
        /// Always send all of it to the model, and not only its line in the index.
        #[serde(default)]
        pub pinned: bool,
    } -> Fact;

    /// Forgets a fact. If both scopes have the name, it means the project's, and `global/NAME` the other.
    Changes "memory.remove": MemoryRemove {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The fact's name.
        pub name: String,
    } -> Fact;

    /// The settings in a workspace's own config that need trust.
    Reads "trust.get": TrustGet {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
    } -> Trust;

    /// Trusts those settings as they were shown, or with a null `fingerprint` takes trust back.
    Changes "trust.set": TrustSet {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The `fingerprint` that `trust.get` gave.
        pub fingerprint: Option<String>,
    } -> Trust;
}
