//! What clients lend to sessions. None of it is stored, so a restart of the daemon loses it.

use std::{collections::HashMap, sync::Mutex};

use reasonix_base::lock;
use reasonix_config::LentServers;
use reasonix_proto::{Environment, SessionId, family::Parent};

/// The secret variables and MCP servers that clients have lent, by session.
#[derive(Default)]
pub struct ClientLoans {
    /// A loaded session has its secrets itself. These are for a session that is about to be loaded, or that is an open
    /// goal at rest.
    secrets: Mutex<HashMap<SessionId, Environment>>,
    servers: Mutex<HashMap<SessionId, LentServers>>,
}

impl ClientLoans {
    pub(crate) fn secrets(&self, id: SessionId) -> Environment {
        lock(&self.secrets).get(&id).cloned().unwrap_or_default()
    }

    pub(crate) fn keep_secrets(&self, id: SessionId, secrets: Environment) {
        lock(&self.secrets).insert(id, secrets);
    }

    pub(crate) fn drop_secrets(&self, id: SessionId) {
        lock(&self.secrets).remove(&id);
    }

    /// Gives a session these MCP servers, in place of any that were lent to it before.
    pub fn lend_servers(&self, id: SessionId, servers: LentServers) {
        let mut all = lock(&self.servers);
        if servers.is_empty() {
            all.remove(&id);
        } else {
            all.insert(id, servers);
        }
    }

    /// The servers that were lent to a session. A subagent has those of the sessions that it works for.
    pub fn servers(&self, id: SessionId, parent: Option<&Parent>) -> Option<LentServers> {
        let all = lock(&self.servers);
        let ancestors = parent.into_iter().flat_map(|parent| [parent.session, parent.root]);
        [id].into_iter().chain(ancestors).find_map(|id| all.get(&id).cloned())
    }

    pub(crate) fn forget(&self, id: SessionId) {
        self.drop_secrets(id);
        lock(&self.servers).remove(&id);
    }
}
