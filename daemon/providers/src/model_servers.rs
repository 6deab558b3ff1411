//! Model servers that the daemon starts when they are needed, and stops when they are idle.

use std::time::Duration;

use reasonix_config::{ResolvedModel, ServerLaunch};
use reasonix_network::clients::HttpClients;
use reasonix_peers::{PeerError, PeerHandle, PeerLog, PeerOwner, PeerPool, PeerProcess, PoolKey, PooledPeer};
use reasonix_proto::event::Fault;
use reqwest::Client;
use tokio::time::{sleep, timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    failure::{self, RequestError},
    http::with_credentials,
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const POLL_TIMEOUT: Duration = Duration::from_secs(5);

/// The servers of the providers that have a `command`.
pub(crate) struct ModelServers(PeerPool<ModelServer>);

/// A server that has answered.
pub(crate) struct ModelServer {
    /// It is `None` for a server that was running already, and is not ours to stop.
    process: Option<PeerProcess>,
    ended: CancellationToken,
}

impl PooledPeer for ModelServer {
    fn ended(&self) -> &CancellationToken {
        &self.ended
    }

    /// There is no way to ask it. Dropping its process ends it.
    async fn stop(&self) {}
}

impl ModelServer {
    /// After a failed request, a server that is not ours may be gone, so the next request looks for it anew.
    pub(crate) fn note_failure(&self) {
        if self.process.is_none() {
            self.ended.cancel();
        }
    }
}

impl ModelServers {
    pub(crate) fn new(tasks: &TaskTracker, stopping: &CancellationToken) -> Self {
        Self(PeerPool::new(tasks, stopping))
    }

    /// The model's server, which stays up for as long as this is held. It is `None` if the provider has no command.
    pub(crate) async fn start_if_needed(
        &self,
        model: &ResolvedModel,
        clients: &HttpClients,
    ) -> Result<Option<PeerHandle<ModelServer>>, RequestError> {
        let Some(launch) = &model.server_launch else { return Ok(None) };
        let client =
            clients.client_for(&model.url, &model.route).map_err(|error| failure::of_transport(model, &error))?;
        let key = PoolKey {
            owner: PeerOwner::All,
            peer: model.url.origin().ascii_serialization(),
            digest: format!("{:?}", launch.launch.program),
        };
        // A server that was started with another command would keep the port.
        self.0.retire(|other| other.peer == key.peer && other.digest != key.digest);
        let claim = self.0.claim(key, launch.idle_timeout, || find_or_start(client, model.clone(), launch.clone()));
        claim.started().await.map(Some).map_err(|error| {
            let hint = "Run its `command` by hand to see why, or mend it in the config.";
            RequestError::new(Fault::Fatal, format!("{} {error}", name_of(model)), hint)
        })
    }
}

fn name_of(model: &ResolvedModel) -> String {
    format!("the server of provider {}", model.provider)
}

async fn find_or_start(client: Client, model: ResolvedModel, launch: ServerLaunch) -> Result<ModelServer, PeerError> {
    if is_up(&client, &model).await {
        return Ok(ModelServer { process: None, ended: CancellationToken::new() });
    }
    let name = name_of(&model);
    tracing::info!("starting {name}");
    let started = start(&client, &model, &launch).await;
    match &started {
        Ok(_) => tracing::info!("{name} is up"),
        Err(error) => tracing::info!("{name} {}", error.start_summary()),
    }
    started
}

async fn start(client: &Client, model: &ResolvedModel, launch: &ServerLaunch) -> Result<ModelServer, PeerError> {
    let ended = CancellationToken::new();
    let (process, mut stdout, _) =
        PeerProcess::start(name_of(model), &launch.launch, PeerLog::default(), ended.clone()).await?;
    tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
    let comes_up = ended.run_until_cancelled(async {
        while !is_up(client, model).await {
            sleep(POLL_INTERVAL).await;
        }
    });
    match timeout(launch.startup_timeout, comes_up)
        .await
        .map_err(|_| PeerError::timed_out("answer", launch.startup_timeout))?
    {
        Some(()) => Ok(ModelServer { process: Some(process), ended }),
        None => Err(PeerError::failed(process.await_exit().await.unwrap_or("ended".into()))),
    }
}

/// A server error does not count as an answer, since llama-server gives 503 while it loads its model.
async fn is_up(client: &Client, model: &ResolvedModel) -> bool {
    let response = with_credentials(client.get(model.models_url.clone()), model).timeout(POLL_TIMEOUT).send().await;
    response.is_ok_and(|response| !response.status().is_server_error())
}
