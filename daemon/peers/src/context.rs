//! Whom a peer is started for.

use std::{path::PathBuf, sync::Arc};

use reasonix_config::Config;
use reasonix_proto::{Environment, SessionId};

/// The session or the client that a peer is started for, with its folders and settings.
pub struct PeerContext {
    /// The session. It is `None` for a look at what the peer offers, after which the peer stops.
    pub session: Option<SessionId>,
    /// The project that the session belongs to.
    pub workspace: PathBuf,
    /// The folder that the session works in: its worktree, or else the workspace.
    pub root: PathBuf,
    /// The config that holds for the workspace.
    pub config: Arc<Config>,
    /// The caller's environment, provider keys included.
    pub env: Environment,
}

impl PeerContext {
    /// What a log says when a peer starts for this caller.
    pub(crate) fn starting_note(&self) -> String {
        self.session.map_or("starting".into(), |id| format!("starting for session {id}"))
    }
}
