//! Reaches a server over its transport, and begins the protocol with it.

use std::{collections::HashMap, error::Error, path::Path, sync::Arc};

use reasonix_base::paths::expand_home;
use reasonix_config::{HttpUrl, McpServerConfig};
use reasonix_core::host_text::abridge;
use reasonix_network::{ProxyRoute, clients::HttpClients};
use reasonix_proto::peer::Transport;
use reasonix_sandbox::{LaunchRequest, Program};
use reqwest::{
    Url,
    header::{HeaderName, HeaderValue},
};
use rmcp::{
    RoleClient,
    model::ProtocolVersion,
    service::{ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use tokio_util::sync::CancellationToken;

use super::{
    client::McpClient,
    oauth::{Logins, asks_for_more_scopes},
    setup::McpServerSetup,
    sse::LegacySseTransport,
};
use crate::{
    error::{PeerError, PeerErrorKind},
    process::PeerProcess,
};

type McpService = RunningService<RoleClient, Arc<McpClient>>;

/// What all servers that are reached over HTTP share.
pub(super) struct HttpAccess {
    pub(super) clients: HttpClients,
    pub(super) logins: Logins,
}

/// A server that has begun the protocol.
pub(super) struct McpLink {
    pub(super) service: McpService,
    /// The server's process, unless it is reached over HTTP.
    pub(super) process: Option<PeerProcess>,
    /// It is cancelled once the link can no longer be used.
    pub(super) ended: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
enum HandshakeError {
    /// The server itself answered with an error.
    #[error(transparent)]
    Refused(PeerError),
    #[error(transparent)]
    Failed(#[from] PeerError),
}

/// What is wrong with the address of a server in the config.
#[derive(Debug, thiserror::Error)]
enum AddressError {
    #[error("its `url` does not start with http:// or https://")]
    Url,
    #[error("its header {0:?} has a character that no header has")]
    Header(String),
}

pub(super) async fn shake_hands(setup: &McpServerSetup, http: &HttpAccess) -> Result<McpLink, PeerError> {
    match try_mode(setup, http, ClientLifecycleMode::Initialize).await {
        Ok(link) => Ok(link),
        Err(HandshakeError::Failed(error)) => Err(error),
        // The server did answer, so it may speak only the revision of the protocol that has no `initialize`.
        Err(HandshakeError::Refused(error)) => {
            let mode = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            let link = try_mode(setup, http, mode).await.or(Err(error))?;
            link.service.service().listen_for_changes(link.service.peer().clone(), link.ended.clone()).await;
            Ok(link)
        }
    }
}

async fn try_mode(
    setup: &McpServerSetup,
    http: &HttpAccess,
    mode: ClientLifecycleMode,
) -> Result<McpLink, HandshakeError> {
    let client = Arc::new(McpClient::new(setup));
    let ended = CancellationToken::new();
    let (process, service) = if setup.config.transport() == Transport::Stdio {
        let (process, stdout, stdin) =
            PeerProcess::start(setup.source().to_string(), &launch_request(setup), setup.log().clone(), ended.clone())
                .await?;
        (Some(process), serve_client_with_lifecycle(client, (stdout, stdin), mode).await)
    } else {
        (None, begin_over_http(setup, http, client, mode).await?)
    };
    let why = match service {
        Ok(service) => return Ok(McpLink { service, process, ended }),
        Err(error) if error.is_authorization_required() || error.auth_challenge().is_some() => {
            return Err(needs_login(error.auth_challenge()).into());
        }
        Err(ClientInitializeError::JsonRpcError(error)) => {
            let why = format!("refused to begin: {}", abridge(&error.message, 500));
            return Err(HandshakeError::Refused(PeerError::failed(why)));
        }
        Err(ClientInitializeError::TransportError { error, .. }) => cannot_be_reached(&*error.error),
        Err(error) => format!("did not begin as an MCP server does: {}", short_cause(&error)),
    };
    Err(exit_or(process.as_ref(), why).await.into())
}

fn launch_request(setup: &McpServerSetup) -> LaunchRequest {
    let McpServerSetup { config, caller, .. } = setup;
    let mut env = caller.config.without_keys(&caller.env);
    env.extend(config.env.clone());
    let expand_home = |word: &String| expand_home(word, env.get("HOME").map(Path::new));
    let program = Program::Exec(expand_home(&config.command), config.args.iter().map(expand_home).collect());
    LaunchRequest { program, folder: setup.root().into(), env }
}

/// The outer error is from opening the transport, and the inner one from the protocol's first request.
async fn begin_over_http(
    setup: &McpServerSetup,
    http: &HttpAccess,
    client: Arc<McpClient>,
    mode: ClientLifecycleMode,
) -> Result<Result<McpService, ClientInitializeError>, PeerError> {
    let (url, headers) =
        address(&setup.config).map_err(|error| PeerError::failed(format!("cannot be used: {error}")))?;
    let route = ProxyRoute::for_url(&url, &setup.caller.env);
    let plain = http.clients.client_for(&url, &route).map_err(|error| PeerError::failed(cannot_be_reached(&error)))?;
    let authorised = http.logins.authorised_client(setup, &url, plain).await?;
    if setup.config.transport() == Transport::Sse {
        let transport =
            LegacySseTransport::open(authorised, url, headers).await.map_err(|error| match error.auth_challenge() {
                Some(challenge) => needs_login(Some(challenge)),
                None => PeerError::failed(cannot_be_reached(&error)),
            })?;
        Ok(serve_client_with_lifecycle(client, transport, mode).await)
    } else {
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        Ok(serve_client_with_lifecycle(client, StreamableHttpClientTransport::with_client(authorised, config), mode)
            .await)
    }
}

fn address(config: &McpServerConfig) -> Result<(Url, HashMap<HeaderName, HeaderValue>), AddressError> {
    let url = HttpUrl::try_from(config.url.clone()).map_err(|_| AddressError::Url)?.0;
    let header = |(name, value): (&String, &String)| {
        name.parse().ok().zip(value.trim().parse().ok()).ok_or_else(|| AddressError::Header(name.clone()))
    };
    Ok((url, config.headers.iter().map(header).collect::<Result<_, _>>()?))
}

pub(super) fn short_cause(error: &(dyn Error + 'static)) -> String {
    abridge(&reasonix_base::errors::root_cause(error), 500)
}

pub(super) fn cannot_be_reached(error: &(dyn Error + 'static)) -> String {
    format!("cannot be reached: {}", short_cause(error))
}

pub(super) fn needs_login(challenge: Option<&str>) -> PeerError {
    let why = if asks_for_more_scopes(challenge) { "needs a login that allows more" } else { "needs a login" };
    PeerError { kind: PeerErrorKind::Login(challenge.map(String::from)), why: why.into() }
}

/// The error for a link that is lost. How its process ended, if it has, says more than what became of its pipes.
pub(super) async fn exit_or(process: Option<&PeerProcess>, why: String) -> PeerError {
    PeerError::failed(match process {
        Some(process) => process.await_exit().await.unwrap_or(why),
        None => why,
    })
}
