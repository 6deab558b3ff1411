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
        LoggingMessageNotificationParam, ProgressNotificationParam, ProtocolVersion, Root,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{McpListing, Record, elicit};
use crate::PeerChannel;

pub type Progress = Arc<dyn Fn(String) + Send + Sync>;

/// The request in flight.
#[derive(Clone)]
pub struct Attending {
    pub session: Option<SessionId>,
    pub progress: Option<Progress>,
    /// Is cancelled when the request is over.
    pub over: CancellationToken,
}

pub(super) struct Client {
    pub source: ToolSource,
    pub root: PathBuf,
    pub record: Arc<Record>,
    pub cache: Arc<super::listing::Cache>,
    pub desk: PeerChannel,
    pub listing: Mutex<Arc<McpListing>>,
    /// Held while the listing is being asked for.
    pub asking: tokio::sync::Mutex<()>,
    /// The latest request, if there has been one.
    pub attending: Mutex<Option<Attending>>,
}

impl Client {
    pub async fn list(&self, peer: &Peer<RoleClient>) -> Result<(), rmcp::ServiceError> {
        let _turn = self.asking.lock().await;
        let listing = McpListing::ask(peer).await?;
        // What a call has changed is true only of this copy.
        let is_fresh = lock(&self.attending).is_none();
        let listing = if is_fresh { self.cache.put(listing).await } else { Arc::new(listing) };
        *lock(&self.listing) = listing;
        Ok(())
    }

    async fn list_again(&self, context: NotificationContext<RoleClient>) {
        if let Err(error) = self.list(&context.peer).await {
            self.record.diary.note(&format!("its list has changed, and could not be read: {error}"));
        }
    }

    fn attending(&self) -> Option<Attending> {
        lock(&self.attending).clone().filter(|attending| !attending.over.is_cancelled())
    }
}

impl ClientHandler for Client {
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
        let form = elicit::form(&json!(request));
        let has_fields = matches!(request, ElicitRequestParams::FormElicitationParams { .. });
        let ask = async {
            let Attending { session, over, .. } = self.attending()?;
            over.run_until_cancelled(self.desk.ask(session?, self.source.clone(), form)).await?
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

    async fn on_progress(&self, news: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let Some(progress) = self.attending().and_then(|attending| attending.progress) {
            let total = news.total.map(|total| format!("/{total}")).unwrap_or_default();
            let line =
                format!("{}{total} {}", news.progress, self.record.diary.clean(news.message.unwrap_or_default()));
            progress(reasonix_core::host_text::abridge(line.trim_end(), 500) + "\n");
        }
    }

    async fn on_logging_message(&self, message: LoggingMessageNotificationParam, _: NotificationContext<RoleClient>) {
        let text = message.data.as_str().map_or_else(|| message.data.to_string(), String::from);
        self.record.diary.note(&format!("{}: {text}", json!(message.level).as_str().unwrap_or_default()));
    }

    async fn on_tool_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.list_again(context).await;
    }

    async fn on_prompt_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.list_again(context).await;
    }

    async fn on_resource_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.list_again(context).await;
    }
}
