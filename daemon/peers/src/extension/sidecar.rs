//! One running side-car: its start, the host's requests to it, and its end.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use reasonix_base::lock;
use reasonix_core::host_text::abridge;
use reasonix_extension::{
    link::{CloseCause, LinkError, RpcLink},
    wire::{
        self, Declaration, Descriptor, InterceptAnswer, ModelCatalog, PointOccurrence, SidecarSession, ToolCall,
        ToolResult,
    },
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{connection::SidecarConnection, handshake, host_methods, setup::SidecarSetup};
use crate::{error::PeerError, output::PeerOutput, pool::PooledPeer, process::PeerProcess};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// One running copy of an extension's program, past its handshake.
pub struct Sidecar {
    pub(super) connection: Arc<SidecarConnection>,
    declaration: Declaration,
    intercepts_sent: AtomicU64,
    process: PeerProcess,
}

impl PooledPeer for Sidecar {
    fn ended(&self) -> &CancellationToken {
        &self.connection.ended
    }

    async fn stop(&self) {
        let link = &self.connection.link;
        let shut_down = async {
            let params = json!({"timeoutMillis": SHUTDOWN_TIMEOUT.as_millis()});
            let _ = link.request::<Value>("extension/shutdown", params).await;
            link.close().await;
        };
        let _ = timeout(SHUTDOWN_TIMEOUT, shut_down).await;
        self.process.await_exit().await;
    }
}

impl Sidecar {
    pub(super) async fn start(setup: &Arc<SidecarSetup>) -> Result<Self, PeerError> {
        static NEXT_GENERATION: AtomicU64 = AtomicU64::new(1);
        let session = SidecarSession {
            session_id: setup.caller.session.map(|id| id.to_string()).unwrap_or_default(),
            workspace_root: setup.caller.root.to_string_lossy().into(),
            generation: NEXT_GENERATION.fetch_add(1, Ordering::Relaxed),
            ..SidecarSession::default()
        };
        let launch = setup.prepare_launch();
        let ended = CancellationToken::new();
        let (process, stdout, stdin) =
            PeerProcess::start(setup.source().to_string(), &launch, setup.log().clone(), ended.clone()).await?;
        let (link, mut incoming) = RpcLink::start(stdout, stdin);
        let params = handshake::initialize_params(setup, &session);
        let mut sidecar = Self {
            connection: Arc::new(SidecarConnection::new(setup.clone(), session, link, ended)),
            declaration: Declaration::default(),
            intercepts_sent: AtomicU64::new(0),
            process,
        };

        sidecar.declaration = tokio::select! {
            biased;
            Some(early) = incoming.recv() => {
                return Err(PeerError::failed(format!("called {} before it was initialized", abridge(&early.method, 100))));
            }
            declaration = sidecar.request("extension/initialize", params, START_TIMEOUT) => declaration?,
        };
        handshake::check_declaration(setup, &sidecar.declaration)?;
        let labelled = sidecar.declaration.ui_actions.iter().filter(|action| !action.label.is_empty());
        lock(&setup.record.build).action_labels =
            labelled.map(|action| (action.action_id.clone(), abridge(&action.label, 200))).collect();
        sidecar.connection.link.try_notify("extension/initialized", json!({}));
        tokio::spawn(host_methods::serve(sidecar.connection.clone(), incoming));
        Ok(sidecar)
    }

    /// A number that tells this copy from earlier and later ones.
    pub fn serial(&self) -> u64 {
        self.connection.session.generation
    }

    /// Whether its process or its link has ended.
    pub fn has_ended(&self) -> bool {
        self.connection.ended.is_cancelled()
    }

    pub(super) async fn peer_error(&self, error: LinkError) -> PeerError {
        let why = match error {
            LinkError::Refused { message, .. } => format!("failed: {}", abridge(&message, 2000)),
            // How the process ended says more than that a pipe has closed.
            LinkError::Closed(cause @ (CloseCause::OutputClosed | CloseCause::InputClosed)) => {
                self.process.await_exit().await.unwrap_or(cause.to_string())
            }
            LinkError::Closed(cause) => cause.to_string(),
        };
        PeerError::failed(self.connection.setup.log().redact(why))
    }

    /// The time that a person takes to answer one of the side-car's forms does not count towards `limit`.
    pub(super) async fn request<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
        limit: Duration,
    ) -> Result<T, PeerError> {
        match self.connection.channel.timeout(limit, self.connection.link.request(method, params)).await {
            Some(Ok(answer)) => Ok(answer),
            Some(Err(error)) => Err(self.peer_error(error).await),
            None => Err(PeerError::timed_out("answer", limit)),
        }
    }

    /// The models in its catalog, or if it gives none, those of its handshake.
    pub(super) async fn models(&self) -> Vec<Descriptor> {
        match self.request("extension/provider/catalog", json!({}), START_TIMEOUT).await {
            Ok(ModelCatalog { providers }) => providers,
            Err(_) => self.declaration.providers.clone(),
        }
    }

    /// Asks it what is to happen at a point.
    pub(super) async fn intercept(&self, point: &str, payload: &Value) -> Result<InterceptAnswer, PeerError> {
        let limit = self.connection.setup.manifest().timeout_at(point);
        let seq = self.intercepts_sent.fetch_add(1, Ordering::Relaxed) + 1;
        let Some(occurrence) = self.connection.payloads.occurrence(point, payload) else {
            return Err(PeerError::failed(format!("cannot be sent a payload of over {} MiB", wire::MAX_FRAME >> 20)));
        };
        let params = PointOccurrence { seq, timeout_millis: limit.as_millis() as u64, ..occurrence };
        self.request("extension/intercept", params, limit).await
    }

    /// Tells it what came of a point, if it has subscribed to that point.
    pub(super) fn announce(&self, point: &str, payload: &Value) {
        if self.declaration.subscriptions.iter().any(|wanted| wanted == point)
            && let Some(occurrence) = self.connection.payloads.occurrence(point, payload)
        {
            self.connection.link.try_notify("extension/event", occurrence);
        }
    }

    /// Calls one of its tools, by the name in its manifest.
    pub async fn call(&self, name: &str, arguments: Map<String, Value>) -> Result<PeerOutput, PeerError> {
        if !self.declaration.tools.iter().any(|served| served == name) {
            return Err(PeerError::failed(format!("has {name} in its manifest, but does not serve it")));
        }
        let limit = self.connection.setup.call_timeout();
        let call = ToolCall { name: name.into(), arguments, timeout_millis: limit.as_millis() as u64 };
        let ToolResult { content, is_error } = self.request("extension/tool/call", call, limit).await?;
        Ok(PeerOutput { text: content, images: Vec::new(), failed: is_error })
    }
}
