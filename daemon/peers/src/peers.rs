//! All the daemon's peers.

use std::sync::Arc;

use reasonix_config::ResolvedModel;
use reasonix_proto::{SessionId, socket::Places};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    channel::{PeerChannel, PeerMessages},
    context::PeerContext,
    extension::{ExtensionHandle, Extensions},
    mcp::McpServers,
    pool::PeerPool,
};

/// The MCP servers and the side-cars of all sessions.
pub struct Peers {
    /// The MCP servers.
    pub servers: Arc<McpServers>,
    /// The extensions that have side-cars.
    pub extensions: Arc<Extensions>,
}

impl Peers {
    /// Starts nothing yet. Peers run under `tasks`, and stop when `stopping` is cancelled. The caller must pass the
    /// messages on to their sessions.
    pub fn new(places: &Places, tasks: &TaskTracker, stopping: &CancellationToken) -> (Self, PeerMessages) {
        let (channel, messages) = PeerChannel::new();
        let servers = McpServers::new(places.data.join("mcp"), channel.clone(), PeerPool::new(tasks, stopping));
        let extensions = Extensions::new(places.socket.clone(), channel, PeerPool::new(tasks, stopping));
        (Self { servers: Arc::new(servers), extensions: Arc::new(extensions) }, messages)
    }

    /// The extension that serves a model, if one does. Only then is `caller` called.
    pub fn extension_serving(
        &self,
        model: &ResolvedModel,
        caller: impl FnOnce() -> Arc<PeerContext>,
    ) -> Option<ExtensionHandle> {
        let name = model.extension()?;
        self.extensions.named(&caller(), name)
    }

    /// Stops the copies that are a session's own.
    pub fn release(&self, session: SessionId) {
        self.servers.release(session);
        self.extensions.release(session);
    }
}
