//! One connection to a server, over which requests go one at a time.

use std::{sync::Arc, time::Duration};

use reasonix_base::lock;
use reasonix_core::host_text::abridge;
use reasonix_proto::SessionId;
use rmcp::ServiceError;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    client::{McpClient, McpRequestContext, ProgressCallback},
    handshake::{HttpAccess, McpLink, cannot_be_reached, exit_or, needs_login, shake_hands, short_cause},
    listing::McpListing,
    setup::McpServerSetup,
};
use crate::{error::PeerError, pool::PooledPeer};

/// How long the answer to a call waits for a listing that the call has changed.
const LISTING_WAIT: Duration = Duration::from_secs(2);

/// An open connection to one copy of a server, whose listing is known.
pub struct McpConnection {
    pub(super) link: McpLink,
    serial: u64,
    /// It is held for the length of a request, which keeps requests in their order.
    request_lock: tokio::sync::Mutex<()>,
}

impl PooledPeer for McpConnection {
    fn ended(&self) -> &CancellationToken {
        if self.link.service.is_transport_closed() {
            self.link.ended.cancel();
        }
        &self.link.ended
    }

    async fn stop(&self) {
        self.link.service.cancellation_token().cancel();
        if let Some(process) = &self.link.process {
            process.await_exit().await;
        }
    }
}

impl McpConnection {
    pub(super) async fn open(setup: &McpServerSetup, http: &HttpAccess) -> Result<Self, PeerError> {
        if let Err(why) = setup.config.validate() {
            return Err(PeerError::failed(format!("cannot be used: in {}, {why}", setup.config.file.display())));
        }
        let note = setup.caller.starting_note();
        setup.log().note(&note);
        tracing::info!("{} is {note}", setup.source());
        let link = shake_hands(setup, http).await?;
        let connection = Self { link, serial: fastrand::u64(..), request_lock: tokio::sync::Mutex::default() };
        match connection.client().fetch_listing(connection.link.service.peer()).await {
            Ok(()) => Ok(connection),
            Err(error) => Err(connection.peer_error(error).await),
        }
    }

    fn client(&self) -> &McpClient {
        self.link.service.service()
    }

    /// If the error is one of the connection itself, this also gives the connection up, so that the next call opens a
    /// new one.
    async fn peer_error(&self, error: ServiceError) -> PeerError {
        let why_lost = match &error {
            ServiceError::TransportClosed => "closed the connection".into(),
            ServiceError::TransportSend(error) => cannot_be_reached(&*error.error),
            ServiceError::McpError(error) => {
                return PeerError::failed(format!("refused: {}", abridge(&error.message, 2000)));
            }
            ServiceError::ResponseTooLarge { max_line_length } => {
                return PeerError::failed(format!("gave an answer of over {} MiB", max_line_length >> 20));
            }
            other => return PeerError::failed(format!("gave an answer that cannot be read: {}", short_cause(other))),
        };
        let error = if error.is_authorization_required() || error.auth_challenge().is_some() {
            self.client().record.record_error(needs_login(error.auth_challenge()))
        } else {
            exit_or(self.link.process.as_ref(), why_lost).await
        };
        self.link.ended.cancel();
        error
    }

    /// A number that tells this copy from earlier and later ones.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// Whether the server has ended, or the connection has been given up.
    pub fn has_ended(&self) -> bool {
        self.ended().is_cancelled()
    }

    pub(super) fn listing(&self) -> Arc<McpListing> {
        lock(&self.client().listing).clone()
    }

    /// Makes a request for a session, after those that came earlier. Dropping the future cancels it at the server.
    pub(super) async fn request<T: serde::Serialize>(
        &self,
        session: Option<SessionId>,
        limit: Duration,
        progress: Option<ProgressCallback>,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<Value, PeerError> {
        let client = self.client();
        let in_its_turn = async {
            let _turn = self.request_lock.lock().await;
            let finished = CancellationToken::new();
            let _finish_on_drop = finished.clone().drop_guard();
            *lock(&client.latest_request) = Some(McpRequestContext { session, progress, finished });
            request.await
        };
        let error = match client.channel.timeout(limit, Box::pin(in_its_turn)).await {
            Some(Ok(result)) => {
                let _ = tokio::time::timeout(LISTING_WAIT, client.listing_lock.lock()).await;
                return Ok(json!(result));
            }
            Some(Err(error)) => self.peer_error(error).await,
            None => PeerError::timed_out("answer", limit),
        };
        Err(client.record.log.redact_error(error))
    }
}
