//! The methods about MCP servers and extensions.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::definition::{Access, Method, MethodSchemas, methods};
use crate::{
    Environment,
    peer::{Check, InstalledExtension, Login, McpServer, Transport},
};

methods! {
    fn peer_schemas;

    /// The MCP servers that a workspace has, by name.
    Reads "mcp.list": McpList {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// Which servers to start first. The default is none.
        #[serde(default)]
        pub check: Check,
        /// Only this server.
        pub name: Option<String>,
    } -> Vec<McpServer>;

    /// Saves a server, with a `command` or a `url`, and gives the file that it is in.
    #[derive(Default)]
    Changes "mcp.add": McpAdd {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// Save it in the workspace's `.mcp.json`, not in the user's config.
        #[serde(default)]
        pub project: bool,
        /// How it is reached. The default follows from `command` or `url`.
        pub transport: Option<Transport>,
        /// The program that is the server.
        pub command: Option<String>,
        /// That program's arguments.
        #[serde(default)]
        pub args: Vec<String>,
        /// Variables to add to the command's environment.
        #[serde(default)]
        pub variables: Environment,
        /// The address of a remote server.
        pub url: Option<String>,
        /// Headers to send to that address.
        #[serde(default)]
        pub headers: BTreeMap<String, String>,
        /// Let all sessions use one copy.
        #[serde(default)]
        pub shared: bool,
    } -> PathBuf;

    /// Takes a server out of the file that defines it, and gives that file.
    Changes "mcp.remove": McpRemove {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> PathBuf;

    /// The end of what a server has logged since the daemon started.
    Reads "mcp.logs": McpLogs {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> String;

    /// Begins an OAuth login. The client listens at `redirect_uri`.
    Changes "mcp.login": McpLogin {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// Where the browser is sent when the person has logged in.
        pub redirect_uri: String,
    } -> Login;

    /// Ends a login, with the address that the browser was sent back to.
    Changes "mcp.authorize": McpAuthorize {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// The whole address, with its query.
        pub callback_url: String,
    } -> McpServer;

    /// Deletes a server's stored tokens, and says whether there were any.
    Changes "mcp.logout": McpLogout {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> bool;

    /// The installed extensions, by name.
    Reads "ext.list": ExtList {} -> Vec<InstalledExtension>;

    /// Installs the package in a folder. Its programs then run with the user's full rights, outside the sandbox.
    Changes "ext.install": ExtInstall {
        /// The package's folder, as an absolute path.
        pub folder: PathBuf,
        /// Use the folder where it is, and make no copy.
        #[serde(default)]
        pub link: bool,
        /// Take the place of one with the same name.
        #[serde(default)]
        pub replace: bool,
        /// Only say what it would be.
        #[serde(default)]
        pub dry_run: bool,
    } -> InstalledExtension;

    /// Uninstalls an extension. A linked folder stays.
    Changes "ext.remove": ExtRemove {
        /// The extension's name.
        pub name: String,
    } -> InstalledExtension;

    /// The end of what its side-cars have logged since the daemon started.
    Reads "ext.logs": ExtLogs {
        /// The extension's name.
        pub name: String,
    } -> String;
}
