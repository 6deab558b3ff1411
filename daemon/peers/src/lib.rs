//! The programs that add to the daemon: MCP servers and extensions. They run outside the sandbox.

mod child;
mod desk;
mod diary;
pub mod extension;
pub mod hooks;
pub mod mcp;
mod pool;

use std::{path::PathBuf, sync::Arc};

pub use child::PeerProcess;
pub use desk::{PeerChannel, PeerMessage, PeerMessages};
pub use diary::PeerLog;
pub use pool::{PeerHandle, PeerOwner, PeerPool, PoolKey, PooledPeer};
use reasonix_config::{Config, ResolvedModel};
use reasonix_proto::{Environment, SessionId, socket::Places};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub struct Peers {
    pub servers: Arc<mcp::McpServers>,
    pub extensions: Arc<extension::Extensions>,
}

/// Whom a peer is started for.
pub struct PeerContext {
    /// `None` for a look at what the peer has, after which it stops.
    pub session: Option<SessionId>,
    pub workspace: PathBuf,
    /// The folder that it works in.
    pub root: PathBuf,
    pub config: Arc<Config>,
    /// Keys included.
    pub env: Environment,
}

/// What a tool gave.
#[derive(Default)]
pub struct PeerOutput {
    pub text: String,
    pub images: Vec<Vec<u8>>,
    pub failed: bool,
}

/// Why a peer gave nothing.
#[derive(Debug, Clone)]
pub struct PeerError {
    pub kind: PeerErrorKind,
    /// Follows the peer's name, as in "did not answer within 2 s".
    pub why: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PeerErrorKind {
    Failed,
    Slow,
    /// With the server's challenge, if it gave one.
    Login(Option<String>),
}

impl PeerError {
    pub fn failed(why: impl Into<String>) -> Self {
        Self { kind: PeerErrorKind::Failed, why: why.into() }
    }

    pub fn slow(what: &str, limit: std::time::Duration) -> Self {
        Self { kind: PeerErrorKind::Slow, why: format!("did not {what} within {} s", limit.as_secs_f64()) }
    }
}

impl Peers {
    pub fn new(places: &Places, tasks: &TaskTracker, stopping: &CancellationToken) -> (Self, PeerMessages) {
        let (desk, appeals) = PeerChannel::new();
        let servers = mcp::McpServers::new(places.data.join("mcp"), desk.clone(), PeerPool::new(tasks, stopping));
        let extensions = extension::Extensions::new(places.socket.clone(), desk, PeerPool::new(tasks, stopping));
        (Self { servers: Arc::new(servers), extensions: Arc::new(extensions) }, appeals)
    }

    /// The extension that serves a model.
    pub fn serving(
        &self,
        model: &ResolvedModel,
        caller: impl FnOnce() -> Arc<PeerContext>,
    ) -> Option<extension::ExtensionHandle> {
        let name = model.extension()?;
        self.extensions.named(&caller(), name)
    }

    /// Stops the copies that are a session's own.
    pub fn release(&self, session: SessionId) {
        self.servers.release(session);
        self.extensions.release(session);
    }
}
