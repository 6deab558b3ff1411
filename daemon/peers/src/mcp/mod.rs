//! MCP servers: what is known of each without starting it, and the connections to them.

mod client;
mod connection;
mod content;
mod elicit;
mod listing;
mod oauth;
mod sse;

use std::{
    collections::HashMap,
    fs,
    fs::DirEntry,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

pub use connection::McpConnection;
pub use listing::{McpListing, McpPrompt};
use reasonix_base::{blocking, content_id, lock};
use reasonix_core::tool_catalog::ToolSource;
use reasonix_network::{ProxyRoute, clients::HttpClients};
use reasonix_proto::{
    Code, Problem, SessionId,
    peer::{Login, ServerScope, Transport},
};
use tokio::time::{Instant, timeout};

use crate::{
    PeerChannel, PeerContext, PeerError, PeerErrorKind, PeerHandle,
    diary::PeerLog,
    pool::{Claim, PeerOwner, PeerPool, PoolKey},
};

/// How long a server that failed is left alone by a session that is under way.
const RETRY: Duration = Duration::from_secs(300);
/// A start that has timed out goes on for this many times as long, as the first `npx` must download.
const OVERTIME: u32 = 10;
const UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct McpServers {
    folder: PathBuf,
    desk: PeerChannel,
    pool: PeerPool<McpConnection>,
    records: Mutex<HashMap<String, Arc<Record>>>,
    /// By the name of their file.
    caches: Mutex<HashMap<String, Arc<listing::Cache>>>,
    clients: HttpClients,
    logins: oauth::Logins,
}

/// What all copies of a server share.
struct Record {
    id: String,
    /// Whether a client has lent it, perhaps with a token that is new each time.
    is_lent: bool,
    diary: PeerLog,
    /// What went wrong since it last started well, and when.
    trouble: Mutex<Option<(PeerError, Instant)>>,
}

impl Record {
    fn blame(&self, trouble: PeerError) -> PeerError {
        let trouble = PeerError { why: self.diary.clean(trouble.why), ..trouble };
        self.diary.note(&trouble.why);
        *lock(&self.trouble) = Some((trouble.clone(), Instant::now()));
        trouble
    }
}

/// One server, as it is for one caller.
#[derive(Clone)]
pub struct McpServerHandle {
    /// With its variables filled in.
    config: Arc<reasonix_config::McpServerConfig>,
    caller: Arc<PeerContext>,
    key: PoolKey,
    record: Arc<Record>,
    cache: Arc<listing::Cache>,
    all: Arc<McpServers>,
}

impl McpServers {
    pub(super) fn new(folder: PathBuf, desk: PeerChannel, pool: PeerPool<McpConnection>) -> Self {
        let logins = oauth::Logins::new(folder.join("logins"));
        Self {
            folder,
            desk,
            pool,
            records: Mutex::default(),
            caches: Mutex::default(),
            clients: HttpClients::default(),
            logins,
        }
    }

    /// Where their lists are cached.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn release(&self, session: SessionId) {
        self.pool.retire(|key| key.owner == PeerOwner::Session(session));
    }

    /// Lets go of what nobody uses now, but for the logs of configured servers.
    pub fn tidy(&self) {
        lock(&self.caches).retain(|_, cache| Arc::strong_count(cache) > 1);
        lock(&self.records).retain(|_, record| !record.is_lent || Arc::strong_count(record) > 1);
    }

    /// Removes the lists that have long been unused. One that is in use is written anew each day.
    pub fn sweep(&self) {
        let is_old = |entry: &DirEntry| listing::is_older(entry.metadata(), UNUSED);
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.filter(is_old).for_each(|entry| drop(fs::remove_file(entry.path())));
    }

    /// Those that are in force.
    pub fn of(self: &Arc<Self>, caller: &Arc<PeerContext>) -> Vec<McpServerHandle> {
        let enabled = caller.config.servers.values().filter(|server| server.is_enabled());
        enabled.map(|server| self.one(server, caller)).collect()
    }

    pub fn one(
        self: &Arc<Self>,
        written: &reasonix_config::McpServerConfig,
        caller: &Arc<PeerContext>,
    ) -> McpServerHandle {
        let (config, secrets) = written.expanded(&|name| caller.config.variable(name, &caller.env));
        let digest = |parts: serde_json::Value| content_id(parts.to_string().as_bytes()).to_string();
        let workspace = Some(caller.workspace.to_string_lossy()).filter(|_| config.scope == ServerScope::Project);
        // A token that is renewed, or lost to a restart, leaves it the same server.
        let id = digest(serde_json::json!([written, config.target(), workspace]));
        let owner = match caller.session {
            Some(_) if config.shared => PeerOwner::All,
            session => session.map_or(PeerOwner::Nobody, PeerOwner::Session),
        };
        let key = PoolKey { owner, peer: id.clone(), digest: digest(serde_json::json!(config)) };
        // A program lists what it finds in its folder.
        let listed_in =
            (config.transport() == Transport::Stdio && !config.shared).then(|| caller.workspace.to_string_lossy());
        let file = format!("{}.json", digest(serde_json::json!([id, listed_in])));
        let cache = lock(&self.caches)
            .entry(file)
            .or_insert_with_key(|file| Arc::new(listing::Cache::new(self.folder.join(file))))
            .clone();
        let is_lent = config.scope == ServerScope::Client;
        let fresh =
            || Arc::new(Record { id: id.clone(), is_lent, diary: PeerLog::default(), trouble: Mutex::default() });
        let record = lock(&self.records).entry(id.clone()).or_insert_with(fresh).clone();
        record.diary.keep_out(caller.config.redactor(&caller.env), secrets);
        McpServerHandle { config: Arc::new(config), caller: caller.clone(), key, record, cache, all: self.clone() }
    }
}

impl McpServerHandle {
    pub fn name(&self) -> &str {
        &self.config.name
    }

    pub fn source(&self) -> ToolSource {
        ToolSource::Server(self.name().into())
    }

    /// Whether it can reach this machine's files.
    pub fn is_local(&self) -> bool {
        self.config.transport() == Transport::Stdio
            || self.config.url.parse().is_ok_and(|url| ProxyRoute::is_here(&url))
    }

    /// What the caller's own copy has, or else what it had when it last started.
    pub fn listing(&self) -> Option<Arc<McpListing>> {
        self.all.pool.running(&self.key).map(|connection| connection.listing()).or_else(|| self.cache.get())
    }

    pub fn trouble(&self) -> Option<PeerError> {
        lock(&self.record.trouble).clone().map(|(trouble, _)| trouble)
    }

    /// A trouble in full, with what a person can do about it.
    pub fn explain(&self, trouble: &PeerError) -> Problem {
        let hint = match trouble.kind {
            PeerErrorKind::Login(_) => format!("Run `rx mcp login {}`.", self.name()),
            _ => format!("See `rx mcp logs {}`.", self.name()),
        };
        Problem::new(Code::Provider, format!("{} {}", self.source(), trouble.why), hint)
    }

    pub fn running(&self) -> usize {
        self.all.pool.count(&self.record.id)
    }

    pub fn logs(&self) -> String {
        self.record.diary.read()
    }

    /// Stops every copy.
    pub fn stop(&self) {
        self.all.pool.retire(|key| key.peer == self.record.id);
    }

    fn claim(&self) -> Claim<McpConnection> {
        let usual = self.caller.config.patience;
        self.all.pool.claim(self.key.clone(), self.config.idle_timeout(usual), || {
            let (this, limit) = (self.clone(), self.config.startup_timeout(usual));
            async move {
                let started = timeout(limit * OVERTIME, McpConnection::open(&this)).await;
                let started = started.unwrap_or_else(|_| Err(PeerError::slow("answer", limit * OVERTIME)));
                started.inspect(|_| *lock(&this.record.trouble) = None).map_err(|trouble| this.record.blame(trouble))
            }
        })
    }

    /// Starts it if need be.
    pub async fn connect(&self) -> Result<PeerHandle<McpConnection>, PeerError> {
        let limit = self.config.startup_timeout(self.caller.config.patience);
        let started = timeout(limit, self.claim().started()).await;
        started.unwrap_or_else(|_| Err(self.record.blame(PeerError::slow("start", limit))))
    }

    /// Learns what it has, if that is not known. Only a session's first request waits for that, and not for a server
    /// that has just kept another waiting in vain.
    pub async fn discover(&self, is_first: bool) {
        let trouble = lock(&self.record.trouble).clone();
        let is_due = trouble.as_ref().is_none_or(|(_, when)| when.elapsed() > RETRY);
        let was_slow = trouble.is_some_and(|(trouble, _)| trouble.kind == PeerErrorKind::Slow);
        match self.listing() {
            None if is_first && !was_slow => drop(self.connect().await),
            None if is_first || is_due => drop(self.claim()),
            Some(_) if is_first && self.cache.is_old() => drop(self.claim()),
            _ => {}
        }
    }

    pub async fn begin_login(&self, redirect_uri: String) -> Result<Login, Problem> {
        self.all.logins.begin(self, redirect_uri).await
    }

    pub async fn end_login(&self, callback_url: &str) -> Result<(), Problem> {
        self.all.logins.end(self, callback_url).await.map(|()| self.stop())
    }

    /// Says whether it had tokens.
    pub async fn log_out(&self) -> bool {
        self.stop();
        let this = self.clone();
        blocking(move || this.all.logins.forget(&this)).await
    }
}
