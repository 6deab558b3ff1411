//! What a connection to a server is opened from, and what is known of the server apart from any one connection.

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use reasonix_base::lock;
use reasonix_config::McpServerConfig;
use reasonix_core::tool_catalog::ToolSource;

use super::listing_cache::ListingCache;
use crate::{
    channel::PeerChannel,
    context::PeerContext,
    error::{LastError, PeerError},
    log::PeerLog,
};

/// What all copies of a server share.
pub(super) struct McpServerRecord {
    /// Whether a client has lent the server, perhaps with a token that is new each time.
    pub(super) is_lent: bool,
    pub(super) log: PeerLog,
    /// What has gone wrong since the server last started well.
    pub(super) last_error: Mutex<Option<LastError>>,
}

impl McpServerRecord {
    /// Logs an error and keeps it as the last. It gives the error back without secrets.
    pub(super) fn record_error(&self, error: PeerError) -> PeerError {
        let error = self.log.redact_error(error);
        self.log.note(&error.why);
        *lock(&self.last_error) = Some(LastError::now(&error));
        error
    }
}

/// One server, as it is for one caller.
pub(super) struct McpServerSetup {
    /// The server's config, with its variables filled in.
    pub(super) config: McpServerConfig,
    pub(super) caller: Arc<PeerContext>,
    pub(super) record: Arc<McpServerRecord>,
    pub(super) cache: Arc<ListingCache>,
    pub(super) channel: PeerChannel,
}

impl McpServerSetup {
    pub(super) fn source(&self) -> ToolSource {
        ToolSource::Server(self.config.name.clone())
    }

    pub(super) fn log(&self) -> &PeerLog {
        &self.record.log
    }

    pub(super) fn last_error(&self) -> Option<LastError> {
        lock(&self.record.last_error).clone()
    }

    /// The folder that the server works in. One that sessions share cannot be in any one session's worktree.
    pub(super) fn root(&self) -> &Path {
        if self.config.shared { &self.caller.workspace } else { &self.caller.root }
    }
}
