//! What a session or a client can do with one server.

use std::{sync::Arc, time::Duration};

use reasonix_base::{blocking, lock};
use reasonix_core::tool_catalog::ToolSource;
use reasonix_network::ProxyRoute;
use reasonix_proto::{
    Code, Problem,
    peer::{Login, Transport},
};
use tokio::time::timeout;

use super::{connection::McpConnection, handshake::HttpAccess, listing::McpListing, setup::McpServerSetup};
use crate::{
    error::{PeerError, PeerErrorKind},
    pool::{PeerClaim, PeerHandle, PeerPool, PoolKey},
};

/// How long a server that failed is left alone by a session that is under way.
const RETRY_AFTER: Duration = Duration::from_secs(300);
/// A start goes on for this many times its time-out after its caller has left, since a first `npx` must download.
const BACKGROUND_START_FACTOR: u32 = 10;

/// One server, as it is for one caller. The server need not be running.
#[derive(Clone)]
pub struct McpServerHandle {
    pub(super) setup: Arc<McpServerSetup>,
    pub(super) key: PoolKey,
    pub(super) pool: PeerPool<McpConnection>,
    pub(super) http: Arc<HttpAccess>,
}

impl McpServerHandle {
    /// Its name in the config.
    pub fn name(&self) -> &str {
        &self.setup.config.name
    }

    /// The server as a source of tools and forms.
    pub fn source(&self) -> ToolSource {
        self.setup.source()
    }

    /// Whether it runs on this machine, and so can reach this machine's files.
    pub fn is_local(&self) -> bool {
        let config = &self.setup.config;
        config.transport() == Transport::Stdio || config.url.parse().is_ok_and(|url| ProxyRoute::is_loopback(&url))
    }

    /// What the caller's own copy offers, or else what the server offered when it last started.
    pub fn listing(&self) -> Option<Arc<McpListing>> {
        self.pool.running(&self.key).map(|connection| connection.listing()).or_else(|| self.setup.cache.get())
    }

    /// What has gone wrong since it last started well, if anything has.
    pub fn last_error(&self) -> Option<PeerError> {
        self.setup.last_error().map(|last| last.error)
    }

    /// One of its errors in full, with what a person can do about it.
    pub fn explain(&self, error: &PeerError) -> Problem {
        let hint = match error.kind {
            PeerErrorKind::Login(_) => format!("Run `rx mcp login {}`.", self.name()),
            PeerErrorKind::Failed | PeerErrorKind::TimedOut => format!("See `rx mcp logs {}`.", self.name()),
        };
        Problem::new(Code::Provider, format!("{} {error}", self.source()), hint)
    }

    /// How many copies of it are running, for all callers.
    pub fn running_copies(&self) -> usize {
        self.pool.count(&self.key.peer)
    }

    /// The end of what all its copies have logged since the daemon started.
    pub fn logs(&self) -> String {
        self.setup.log().read()
    }

    fn stop_every_copy(&self) {
        self.pool.retire(|key| key.peer == self.key.peer);
    }

    fn startup_timeout(&self) -> Duration {
        self.setup.config.startup_timeout(self.setup.caller.config.mcp_timeouts)
    }

    /// Claims the caller's copy, which starts in the background if it is not running.
    fn claim(&self) -> PeerClaim<McpConnection> {
        let idle_timeout = self.setup.config.idle_timeout(self.setup.caller.config.mcp_timeouts);
        self.pool.claim(self.key.clone(), idle_timeout, || self.clone().start_and_record())
    }

    async fn start_and_record(self) -> Result<McpConnection, PeerError> {
        let limit = self.startup_timeout() * BACKGROUND_START_FACTOR;
        let started = timeout(limit, McpConnection::open(&self.setup, &self.http)).await;
        let connection = started
            .unwrap_or_else(|_| Err(PeerError::timed_out("answer", limit)))
            .map_err(|error| self.record_start_error(error))?;
        *lock(&self.setup.record.last_error) = None;
        Ok(connection)
    }

    fn record_start_error(&self, error: PeerError) -> PeerError {
        tracing::info!("{} {}; see `rx mcp logs {}`", self.source(), error.start_summary(), self.name());
        self.setup.record.record_error(error)
    }

    /// The caller's connection to it, which is opened if need be.
    pub async fn connect(&self) -> Result<PeerHandle<McpConnection>, PeerError> {
        let limit = self.startup_timeout();
        let started = timeout(limit, self.claim().started()).await;
        started.unwrap_or_else(|_| Err(self.record_start_error(PeerError::timed_out("start", limit))))
    }

    /// Starts it to learn what it offers, if that is unknown or old. Only a session's first request to its model waits
    /// for that, and not for a server that has just kept another session waiting in vain.
    pub async fn discover(&self, is_first_request: bool) {
        let last_error = self.setup.last_error();
        let is_retry_due = last_error.as_ref().is_none_or(|last| last.at.elapsed() > RETRY_AFTER);
        let has_timed_out = last_error.is_some_and(|last| last.error.kind == PeerErrorKind::TimedOut);
        match self.listing() {
            None if is_first_request && !has_timed_out => drop(self.connect().await),
            None if is_first_request || is_retry_due => drop(self.claim()),
            Some(_) if is_first_request && self.setup.cache.is_old() => drop(self.claim()),
            _ => {}
        }
    }

    /// Begins a login, whose answer the browser will bring to `redirect_uri`, and says what the client must do next.
    pub async fn begin_login(&self, redirect_uri: String) -> Result<Login, Problem> {
        let config = &self.setup.config;
        if config.transport() == Transport::Stdio {
            let hint = "A command gets its secrets from `env` in its config.";
            return Err(Problem::new(Code::InvalidParams, format!("{} has no URL to log in at", self.source()), hint));
        }
        if let Some(port) = config.oauth.callback_port.filter(|port| !redirect_uri.contains(&format!(":{port}/"))) {
            return Ok(Login::UsePort { port });
        }
        // Only a refused request says where to log in, and for what.
        let refusal = match self.last_error().filter(|error| matches!(error.kind, PeerErrorKind::Login(_))) {
            Some(error) => Some(error),
            None => self.connect().await.err(),
        };
        let needs_no_person = config.oauth.client_credentials;
        let challenge = match refusal {
            Some(PeerError { kind: PeerErrorKind::Login(challenge), .. }) if !needs_no_person => challenge,
            Some(error) => return Err(Problem { code: Code::Config, ..self.explain(&error) }),
            None if needs_no_person => return Ok(Login::Done),
            None => None,
        };
        self.http.logins.begin(&self.setup, redirect_uri, challenge).await
    }

    /// Ends a login with the URL that the browser was sent back to. The next connection uses its tokens.
    pub async fn end_login(&self, callback_url: &str) -> Result<(), Problem> {
        self.http.logins.end(&self.setup, callback_url).await?;
        self.stop_every_copy();
        Ok(())
    }

    /// Deletes its tokens, and says whether it had any.
    pub async fn log_out(&self) -> bool {
        self.stop_every_copy();
        let this = self.clone();
        blocking(move || this.http.logins.forget(&this.setup)).await
    }
}
