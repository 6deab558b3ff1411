//! Our side of a connection: what a server may ask of us, and tell us.
// Roots and logging are on their way out of the protocol, and most servers still use them.
#![expect(deprecated)]

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
};

use reasonix_base::lock;
use reasonix_core::tool_catalog::ToolSource;
use reasonix_proto::{SessionId, VERSION, authority::Answer};
use reqwest::Url;
use rmcp::{
    ClientHandler, ErrorData, Peer, RoleClient,
    model::{
        ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, ListRootsResult,
        LoggingMessageNotificationParam, ProgressNotificationParam, ProtocolVersion, Root, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{
    elicitation,
    listing::McpListing,
    listing_cache::ListingCache,
    setup::{McpServerRecord, McpServerSetup},
};
use crate::channel::PeerChannel;

/// How long a server has to agree that it will tell of changes.
const LISTEN_WAIT: std::time::Duration = std::time::Duration::from_secs(5);

/// Takes each line of progress that a server reports for a call.
pub type ProgressCallback = Arc<dyn Fn(String) + Send + Sync>;

/// One of our requests, which the server's own requests and notifications are taken to be about.
#[derive(Clone)]
pub(super) struct McpRequestContext {
    pub(super) session: Option<SessionId>,
    pub(super) progress: Option<ProgressCallback>,
    /// It is cancelled when the request is over.
    pub(super) finished: CancellationToken,
}

/// Answers one copy of a server.
pub(super) struct McpClient {
    source: ToolSource,
    root: PathBuf,
    pub(super) record: Arc<McpServerRecord>,
    cache: Arc<ListingCache>,
    /// This copy's own channel, which counts its open forms.
    pub(super) channel: PeerChannel,
    pub(super) listing: Mutex<Arc<McpListing>>,
    /// It is held while the listing is being fetched.
    pub(super) listing_lock: tokio::sync::Mutex<()>,
    pub(super) latest_request: Mutex<Option<McpRequestContext>>,
}

impl McpClient {
    pub(super) fn new(setup: &McpServerSetup) -> Self {
        Self {
            source: setup.source(),
            root: setup.root().into(),
            record: setup.record.clone(),
            cache: setup.cache.clone(),
            channel: setup.channel.for_one_peer(),
            listing: Mutex::default(),
            listing_lock: tokio::sync::Mutex::default(),
            latest_request: Mutex::default(),
        }
    }

    pub(super) async fn fetch_listing(&self, peer: &Peer<RoleClient>) -> Result<(), rmcp::ServiceError> {
        let _fetching = self.listing_lock.lock().await;
        let listing = McpListing::fetch(peer).await?;
        // A listing that a call may have changed is true only of this copy, so it is not cached.
        let is_unused = lock(&self.latest_request).is_none();
        let listing = if is_unused { self.cache.put(listing).await } else { Arc::new(listing) };
        *lock(&self.listing) = listing;
        Ok(())
    }

    /// From the protocol's revision 2026-07-28 on, a server tells of changes to its lists only those who have asked.
    pub(super) async fn listen_for_changes(self: &Arc<Self>, peer: Peer<RoleClient>, ended: CancellationToken) {
        let mut wanted = SubscriptionFilter::new();
        (wanted.tools_list_changed, wanted.prompts_list_changed, wanted.resources_list_changed) =
            (Some(true), Some(true), Some(true));
        let offered = peer.peer_info().map(|info| wanted.supported_by(&info.capabilities)).unwrap_or_default();
        if offered == SubscriptionFilter::new() {
            return;
        }
        let Ok(Ok(mut subscription)) = tokio::time::timeout(LISTEN_WAIT, peer.listen(offered)).await else {
            return self.record.log.note("it did not agree to tell of changes to its lists");
        };
        let client = self.clone();
        tokio::spawn(ended.run_until_cancelled_owned(async move {
            while let Ok(Some(_)) = subscription.next().await {
                client.on_list_changed(&peer).await;
            }
        }));
    }

    async fn on_list_changed(&self, peer: &Peer<RoleClient>) {
        if let Err(error) = self.fetch_listing(peer).await {
            self.record.log.note(&format!("its list has changed, and could not be read: {error}"));
        }
    }

    fn request_in_flight(&self) -> Option<McpRequestContext> {
        lock(&self.latest_request).clone().filter(|request| !request.finished.is_cancelled())
    }
}

impl ClientHandler for McpClient {
    fn get_info(&self) -> ClientConfig {
        let info = json!({
            "protocolVersion": ProtocolVersion::LATEST_WITH_INITIALIZE,
            "capabilities": {"roots": {}, "elicitation": {"form": {}, "url": {}}},
            "clientInfo": {"name": "reasonixd", "version": VERSION},
        });
        serde_json::from_value(info).expect("it has the protocol's shape")
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        Ok(ListRootsResult::new(Url::from_file_path(&self.root).into_iter().map(Root::new).collect()))
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let form = elicitation::form(&json!(request));
        let has_fields = matches!(request, ElicitRequestParams::FormElicitationParams { .. });
        let ask = async {
            let McpRequestContext { session, finished, .. } = self.request_in_flight()?;
            finished.run_until_cancelled(self.channel.ask(session?, self.source.clone(), form)).await?
        };
        Ok(match context.ct.run_until_cancelled(ask).await.flatten() {
            Some(Answer::Filled { values }) if has_fields => {
                ElicitResult::new(ElicitationAction::Accept).with_content(values.into())
            }
            Some(Answer::Filled { .. }) => ElicitResult::new(ElicitationAction::Accept),
            Some(_) => ElicitResult::new(ElicitationAction::Decline),
            None => ElicitResult::new(ElicitationAction::Cancel),
        })
    }

    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let Some(progress) = self.request_in_flight().and_then(|request| request.progress) {
            let total = report.total.map(|total| format!("/{total}")).unwrap_or_default();
            let line =
                format!("{}{total} {}", report.progress, self.record.log.redact(report.message.unwrap_or_default()));
            progress(reasonix_core::host_text::abridge(line.trim_end(), 500) + "\n");
        }
    }

    async fn on_logging_message(&self, message: LoggingMessageNotificationParam, _: NotificationContext<RoleClient>) {
        let text = message.data.as_str().map_or_else(|| message.data.to_string(), String::from);
        self.record.log.note(&format!("{}: {text}", json!(message.level).as_str().unwrap_or_default()));
    }

    async fn on_tool_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.on_list_changed(&context.peer).await;
    }

    async fn on_prompt_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.on_list_changed(&context.peer).await;
    }

    async fn on_resource_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.on_list_changed(&context.peer).await;
    }
}
