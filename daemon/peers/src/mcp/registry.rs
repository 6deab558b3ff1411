//! The MCP servers of all sessions.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::{content_id, lock};
use reasonix_config::McpServerConfig;
use reasonix_network::clients::HttpClients;
use reasonix_proto::{
    SessionId,
    peer::{ServerScope, Transport},
};
use serde_json::{Value, json};

use super::{
    connection::McpConnection,
    handle::McpServerHandle,
    handshake::HttpAccess,
    listing_cache::{ListingCache, is_older},
    oauth::Logins,
    setup::{McpServerRecord, McpServerSetup},
};
use crate::{
    channel::PeerChannel,
    context::PeerContext,
    log::PeerLog,
    pool::{PeerOwner, PeerPool, PoolKey},
};

/// A cached listing that has not been written for this long is removed.
const UNUSED_LISTING_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

/// The open connections, and what is known of each server.
pub struct McpServers {
    folder: PathBuf,
    channel: PeerChannel,
    pool: PeerPool<McpConnection>,
    http: Arc<HttpAccess>,
    /// Each server's record, by its id.
    records: Mutex<HashMap<String, Arc<McpServerRecord>>>,
    /// Each cached listing, by the name of its file.
    caches: Mutex<HashMap<String, Arc<ListingCache>>>,
}

impl McpServers {
    pub(crate) fn new(folder: PathBuf, channel: PeerChannel, pool: PeerPool<McpConnection>) -> Self {
        let http = Arc::new(HttpAccess { clients: HttpClients::default(), logins: Logins::new(folder.join("logins")) });
        Self { folder, channel, pool, http, records: Mutex::default(), caches: Mutex::default() }
    }

    /// The folder in which listings are cached.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn release(&self, session: SessionId) {
        self.pool.retire(|key| key.owner == PeerOwner::Session(session));
    }

    /// Frees the memory of whatever nobody uses now, except for the logs of the servers in the config.
    pub fn tidy(&self) {
        lock(&self.caches).retain(|_, cache| Arc::strong_count(cache) > 1);
        lock(&self.records).retain(|_, record| !record.is_lent || Arc::strong_count(record) > 1);
    }

    /// Removes the cached listings that have long been unused. One that is in use is written anew each day.
    pub fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if is_older(entry.metadata(), UNUSED_LISTING_AGE) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// The servers that are enabled in the caller's config.
    pub fn of(&self, caller: &Arc<PeerContext>) -> Vec<McpServerHandle> {
        let enabled = caller.config.servers.values().filter(|server| server.is_enabled());
        enabled.map(|server| self.handle(server, caller)).collect()
    }

    /// One server for a caller, from its config as that is written. This starts nothing.
    pub fn handle(&self, written: &McpServerConfig, caller: &Arc<PeerContext>) -> McpServerHandle {
        let (config, secrets) = written.expanded(&|name| caller.config.variable(name, &caller.env));
        let workspace = caller.workspace.to_string_lossy();
        // The id leaves the values of variables out, so that a server with a new token is still the same server.
        let id =
            digest(json!([written, config.target(), (config.scope == ServerScope::Project).then_some(&workspace)]));

        // A program lists what it finds in its folder, so each workspace has its own listing of it.
        let lists_its_folder = config.transport() == Transport::Stdio && !config.shared;
        let cache_file = format!("{}.json", digest(json!([id, lists_its_folder.then_some(&workspace)])));
        let cache = lock(&self.caches)
            .entry(cache_file)
            .or_insert_with_key(|file| Arc::new(ListingCache::new(self.folder.join(file))))
            .clone();

        let is_lent = config.scope == ServerScope::Client;
        let new_record =
            || Arc::new(McpServerRecord { is_lent, log: PeerLog::default(), last_error: Mutex::default() });
        let record = lock(&self.records).entry(id.clone()).or_insert_with(new_record).clone();
        record.log.hide(caller.config.redactor(&caller.env), secrets);

        let owner = match caller.session {
            Some(_) if config.shared => PeerOwner::All,
            Some(session) => PeerOwner::Session(session),
            None => PeerOwner::Nobody,
        };
        let key = PoolKey { owner, peer: id, digest: digest(json!(config)) };
        let setup = McpServerSetup { config, caller: caller.clone(), record, cache, channel: self.channel.clone() };
        McpServerHandle { setup: Arc::new(setup), key, pool: self.pool.clone(), http: self.http.clone() }
    }
}

fn digest(parts: Value) -> String {
    content_id(parts.to_string().as_bytes()).to_string()
}
