//! One connection to a server, and the requests that go over it, one at a time.

use std::{
    collections::HashMap,
    error::Error,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::{lock, paths::from_home};
use reasonix_config::HttpUrl;
use reasonix_core::host_text::abridge;
use reasonix_network::ProxyRoute;
use reasonix_proto::peer::Transport;
use reasonix_sandbox::{LaunchRequest, Program};
use reqwest::{
    Url,
    header::{HeaderName, HeaderValue},
};
use rmcp::{
    RoleClient, ServiceError,
    model::{CallToolRequestParams, GetPromptRequestParams, ProtocolVersion, ReadResourceRequestParams},
    service::{ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    McpListing, McpServerHandle,
    client::{Attending, Client, Progress},
    content, sse,
};
use crate::{PeerError, PeerErrorKind, PeerOutput, child::PeerProcess, pool::PooledPeer};

/// How long the answer to a call waits for a list that the call has changed.
const LIST_PATIENCE: Duration = Duration::from_secs(2);

type Service = RunningService<RoleClient, Arc<Client>>;

pub struct McpConnection {
    /// Tells it from earlier and later copies.
    pub serial: u64,
    service: Service,
    child: Option<PeerProcess>,
    /// Keeps calls in their order.
    lane: tokio::sync::Mutex<()>,
    ended: CancellationToken,
}

impl PooledPeer for McpConnection {
    fn ended(&self) -> &CancellationToken {
        if self.service.is_transport_closed() {
            self.ended.cancel();
        }
        &self.ended
    }

    async fn stop(&self) {
        self.service.cancellation_token().cancel();
        if let Some(child) = &self.child {
            child.end().await;
        }
    }
}

fn cause(error: &(dyn Error + 'static)) -> String {
    abridge(&reasonix_base::errors::root_cause(error), 500)
}

fn needs_login(challenge: Option<&str>) -> PeerError {
    let wants_more = challenge.is_some_and(|challenge| challenge.contains("insufficient_scope"));
    let why = if wants_more { "needs a login that allows more" } else { "needs a login" };
    PeerError { kind: PeerErrorKind::Login(challenge.map(String::from)), why: why.into() }
}

/// How a process ended says more than what became of its pipes.
async fn lost(child: Option<&PeerProcess>, otherwise: String) -> PeerError {
    PeerError::failed(match child {
        Some(child) => child.end().await.unwrap_or(otherwise),
        None => otherwise,
    })
}

impl McpConnection {
    pub(super) async fn open(server: &McpServerHandle) -> Result<Self, PeerError> {
        if let Some(why) = server.config.fault() {
            return Err(PeerError::failed(format!("cannot be used: in {}, {why}", server.config.file.display())));
        }
        let whose = server.caller.session.map(|id| format!(" for session {id}")).unwrap_or_default();
        server.record.diary.note(&format!("starting{whose}"));
        let connection = match Self::shake_hands(server, ClientLifecycleMode::Initialize).await {
            // It answered, so it may speak only the revision that has no handshake.
            Err((trouble, true)) => {
                let mode = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
                Self::shake_hands(server, mode).await.or(Err(trouble))?
            }
            first => first.map_err(|(trouble, _)| trouble)?,
        };
        match connection.service.service().list(connection.service.peer()).await {
            Ok(()) => Ok(connection),
            Err(error) => Err(connection.trouble_of(error).await),
        }
    }

    /// An error says whether the server itself refused.
    async fn shake_hands(server: &McpServerHandle, mode: ClientLifecycleMode) -> Result<Self, (PeerError, bool)> {
        let (config, caller, ended) = (&server.config, &server.caller, CancellationToken::new());
        let root = if config.shared { &caller.workspace } else { &caller.root };
        let client = Arc::new(Client {
            source: server.source(),
            root: root.clone(),
            record: server.record.clone(),
            cache: server.cache.clone(),
            desk: server.all.desk.for_one_peer(),
            listing: Mutex::default(),
            asking: tokio::sync::Mutex::default(),
            attending: Mutex::default(),
        });
        let (mut child, early) = (None, |trouble| (trouble, false));
        let service = match config.transport() {
            Transport::Stdio => {
                let mut env = caller.config.without_keys(&caller.env);
                env.extend(config.env.clone());
                let at_home = |word: &String| from_home(word, env.get("HOME").map(Path::new));
                let program = Program::Exec(at_home(&config.command), config.args.iter().map(at_home).collect());
                let launch = LaunchRequest { program, folder: root.clone(), env };
                let (process, stdout, stdin) =
                    PeerProcess::start(&launch, server.record.diary.clone(), ended.clone()).await.map_err(early)?;
                child = Some(process);
                serve_client_with_lifecycle(client, (stdout, stdin), mode).await
            }
            transport => {
                let (url, headers) =
                    address(server).map_err(|why| early(PeerError::failed(format!("cannot be used: {why}"))))?;
                let http = server.all.clients.to(&url, &ProxyRoute::to(&url, &caller.env));
                let http =
                    http.map_err(|error| early(PeerError::failed(format!("cannot be reached: {}", cause(&error)))))?;
                let http = server.all.logins.authorised(server, &url, http).await.map_err(early)?;
                if transport == Transport::Sse {
                    let stream =
                        sse::Legacy::open(http, url, headers).await.map_err(|error| match error.auth_challenge() {
                            Some(challenge) => early(needs_login(Some(challenge))),
                            None => early(PeerError::failed(format!("cannot be reached: {}", cause(&error)))),
                        })?;
                    serve_client_with_lifecycle(client, stream, mode).await
                } else {
                    let terms = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
                    serve_client_with_lifecycle(client, StreamableHttpClientTransport::with_client(http, terms), mode)
                        .await
                }
            }
        };
        match service {
            Ok(service) => {
                Ok(Self { serial: fastrand::u64(..), service, child, lane: tokio::sync::Mutex::default(), ended })
            }
            Err(error) if error.is_authorization_required() || error.auth_challenge().is_some() => {
                Err(early(needs_login(error.auth_challenge())))
            }
            Err(ClientInitializeError::JsonRpcError(error)) => {
                Err((PeerError::failed(format!("refused to begin: {}", abridge(&error.message, 500))), true))
            }
            Err(ClientInitializeError::TransportError { error, .. }) => {
                Err(early(lost(child.as_ref(), format!("cannot be reached: {}", cause(&*error.error))).await))
            }
            Err(error) => Err(early(
                lost(child.as_ref(), format!("did not begin as an MCP server does: {}", cause(&error))).await,
            )),
        }
    }

    /// A connection that has failed is given up, so that the next call makes a new one.
    async fn trouble_of(&self, error: ServiceError) -> PeerError {
        let otherwise = match &error {
            ServiceError::McpError(error) => {
                return PeerError::failed(format!("refused: {}", abridge(&error.message, 2000)));
            }
            ServiceError::ResponseTooLarge { max_line_length } => {
                return PeerError::failed(format!("gave an answer of over {} MiB", max_line_length >> 20));
            }
            ServiceError::TransportClosed => "closed the connection".into(),
            ServiceError::TransportSend(error) => format!("cannot be reached: {}", cause(&*error.error)),
            other => return PeerError::failed(format!("gave an answer that cannot be read: {}", cause(other))),
        };
        let trouble = match error.is_authorization_required() || error.auth_challenge().is_some() {
            true => self.service.service().record.blame(needs_login(error.auth_challenge())),
            false => lost(self.child.as_ref(), otherwise).await,
        };
        self.ended.cancel();
        trouble
    }

    pub fn has_ended(&self) -> bool {
        self.ended().is_cancelled()
    }

    pub(super) fn listing(&self) -> Arc<McpListing> {
        lock(&self.service.service().listing).clone()
    }

    /// Dropping the future cancels the request at the server.
    async fn request<T: serde::Serialize>(
        &self,
        (server, name, progress): (&McpServerHandle, &str, Option<Progress>),
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<Value, PeerError> {
        let (client, limit) = (self.service.service(), server.config.call_timeout(name, server.caller.config.patience));
        let in_its_turn = async {
            let (_turn, over) = (self.lane.lock().await, CancellationToken::new());
            let _over = over.clone().drop_guard();
            *lock(&client.attending) = Some(Attending { session: server.caller.session, progress, over });
            request.await
        };
        let trouble = match client.desk.within(limit, Box::pin(in_its_turn)).await {
            Some(Ok(result)) => {
                let _ = tokio::time::timeout(LIST_PATIENCE, client.asking.lock()).await;
                return Ok(json!(result));
            }
            Some(Err(error)) => self.trouble_of(error).await,
            None => PeerError::slow("answer", limit),
        };
        Err(PeerError { why: client.record.diary.clean(trouble.why), ..trouble })
    }

    pub async fn call(
        &self,
        server: &McpServerHandle,
        tool: &str,
        arguments: Map<String, Value>,
        progress: Progress,
    ) -> Result<PeerOutput, PeerError> {
        let call = self.service.call_tool(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        self.request((server, tool, Some(progress)), call).await.map(|result| content::of_tool(&result))
    }

    pub async fn prompt(
        &self,
        server: &McpServerHandle,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<PeerOutput, PeerError> {
        let get = self.service.get_prompt(GetPromptRequestParams::new(name).with_arguments(arguments));
        self.request((server, name, None), get).await.map(|result| content::of_prompt(&result))
    }

    pub async fn resource(&self, server: &McpServerHandle, uri: &str) -> Result<PeerOutput, PeerError> {
        let read = self.service.read_resource(ReadResourceRequestParams::new(uri));
        self.request((server, uri, None), read).await.map(|result| content::of_resource(&result))
    }
}

fn address(server: &McpServerHandle) -> Result<(Url, HashMap<HeaderName, HeaderValue>), String> {
    let url = HttpUrl::try_from(server.config.url.clone()).ok().map(|url| url.0);
    let header = |(name, value): (&String, &String)| {
        name.parse()
            .ok()
            .zip(value.trim().parse().ok())
            .ok_or(format!("its header {name:?} has a character that no header has"))
    };
    Ok((
        url.ok_or("its `url` does not start with http:// or https://")?,
        server.config.headers.iter().map(header).collect::<Result<_, _>>()?,
    ))
}
