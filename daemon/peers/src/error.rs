//! Why a peer gave nothing.

use std::time::Duration;

use tokio::time::Instant;

/// A peer could not be started or reached, or did not answer as it should.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{why}")]
pub struct PeerError {
    /// What the caller can do about it.
    pub kind: PeerErrorKind,
    /// Words that follow the peer's name, such as "did not answer within 2 s".
    pub why: String,
}

/// The kinds of [`PeerError`] that callers treat differently.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PeerErrorKind {
    /// It ended, refused, or broke the protocol.
    Failed,
    /// It did not answer in time, and may still be at work.
    TimedOut,
    /// A person must log in to it. This holds the server's challenge, if it gave one.
    Login(Option<String>),
}

impl PeerError {
    /// A failure, in words that follow the peer's name.
    pub fn failed(why: impl Into<String>) -> Self {
        Self { kind: PeerErrorKind::Failed, why: why.into() }
    }

    /// The peer did not do something, such as "answer", within `limit`.
    pub fn timed_out(verb: &str, limit: Duration) -> Self {
        Self { kind: PeerErrorKind::TimedOut, why: format!("did not {verb} within {} s", limit.as_secs_f64()) }
    }

    /// Words for the daemon's own log about a failed start. They leave out what the peer said, which may hold a secret.
    pub fn start_summary(&self) -> &'static str {
        match self.kind {
            PeerErrorKind::Failed => "failed to start",
            PeerErrorKind::TimedOut => "did not start in time",
            PeerErrorKind::Login(_) => "needs a login",
        }
    }
}

/// The last error of a peer, and when it came.
#[derive(Clone)]
pub(crate) struct LastError {
    pub(crate) error: PeerError,
    pub(crate) at: Instant,
}

impl LastError {
    pub(crate) fn now(error: &PeerError) -> Self {
        Self { error: error.clone(), at: Instant::now() }
    }
}
