//! The methods about the daemon as a whole.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition::{Access, Method, MethodSchemas, methods};
use crate::{Environment, SessionId, cost::Bill, health::Setting, review::Freed, session::BoardChanges};

methods! {
    fn daemon_schemas;

    /// The OpenRPC document that describes every method.
    Reads "rpc.discover": Discover {} -> Value;

    /// The daemon's process, version and socket.
    Reads "daemon.status": DaemonStatus {} -> Status;

    /// Stops the daemon. Work in progress resumes at its next start.
    Changes "daemon.stop": DaemonStop {} -> Status;

    /// The machines that the user's config names as `hosts`.
    Reads "host.list": HostList {} -> Vec<String>;

    /// Frees old blobs and spent worktrees.
    Changes "store.gc": StoreGc {
        /// Only of sessions at rest for this long, such as "7d", or "0" for all. The default is the config's
        /// `retention_days`.
        pub older_than: Option<String>,
    } -> Freed;

    /// Reads every log again, and makes the catalogue anew from them. Gives the number of sessions.
    Changes "store.rebuild": StoreRebuild {} -> usize;

    /// Each value of the config that is in force in a workspace, and its source.
    Reads "config.get": ConfigGet {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> Vec<Setting>;

    /// Answers as soon as any chat or goal has changed since the cursor.
    Reads "board.watch": BoardWatch {
        /// The `cursor` of the last answer. Without one, the answer has every session.
        pub after: Option<String>,
    } -> BoardChanges;

    /// The bill of one session and its subagents, or of all sessions there have been.
    #[derive(Default)]
    Reads "cost.get": CostGet {
        /// Only this many latest days of the daemon's, today included.
        pub days: Option<u16>,
        /// The session. The default is all there have been.
        pub id: Option<SessionId>,
    } -> Bill;
}

/// A running daemon.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// Its process id.
    pub pid: u32,
    /// The version of its build.
    pub version: String,
    /// The path of its socket or named pipe.
    pub socket: PathBuf,
    /// When it started, which tells this run of the daemon from others.
    pub started: Option<Timestamp>,
}
