//! Model servers that the daemon starts when they are needed, and stops when they are idle.

use std::time::Duration;

use reasonix_config::{ResolvedModel, ServerLaunch};
use reasonix_peers::{PeerError, PeerHandle, PeerLog, PeerOwner, PeerProcess, PoolKey, PooledPeer};
use reasonix_proto::event::{Failure, Fault};
use reqwest::Client;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{Providers, RequestError, authorised, fault};

const LOOK_AGAIN: Duration = Duration::from_millis(100);

pub struct Server {
    /// `None` for one that was running already, and is not ours to stop.
    child: Option<PeerProcess>,
    ended: CancellationToken,
}

impl PooledPeer for Server {
    fn ended(&self) -> &CancellationToken {
        &self.ended
    }

    async fn stop(&self) {}
}

impl Server {
    /// After a failure: one that is not ours may be gone, and is looked for anew.
    pub fn doubt(&self) {
        if self.child.is_none() {
            self.ended.cancel();
        }
    }
}

impl Providers {
    /// The model's server is up for as long as this is held. `None` if its provider has no command.
    pub(super) async fn serve(&self, model: &ResolvedModel) -> Result<Option<PeerHandle<Server>>, RequestError> {
        let Some(serve) = &model.serve else { return Ok(None) };
        let client = self.clients.to(&model.url, &model.route).map_err(|error| fault::of_transport(model, &error))?;
        let key = PoolKey {
            owner: PeerOwner::All,
            peer: model.url.origin().ascii_serialization(),
            digest: format!("{:?}", serve.launch.program),
        };
        // One that was started another way has the port.
        self.served.retire(|other| other.peer == key.peer && other.digest != key.digest);
        let claim = self.served.claim(key, serve.idle, || start(client, model.clone(), serve.clone()));
        claim.started().await.map(Some).map_err(|PeerError { why, .. }| {
            let message = format!("the server of provider {} {why}", model.provider);
            Failure {
                fault: Fault::Fatal,
                message,
                hint: "Run its `command` by hand to see why, or mend it in the config.".into(),
            }
            .into()
        })
    }
}

async fn start(client: Client, model: ResolvedModel, serve: ServerLaunch) -> Result<Server, PeerError> {
    // llama-server answers 503 while it loads.
    let is_up = async || {
        let answer =
            authorised(client.get(model.models_url.clone()), &model).timeout(Duration::from_secs(5)).send().await;
        answer.is_ok_and(|answer| !answer.status().is_server_error())
    };
    let ended = CancellationToken::new();
    if is_up().await {
        return Ok(Server { child: None, ended });
    }
    tracing::info!("starting the server of provider {}", model.provider);
    let (child, mut stdout, _) = PeerProcess::start(&serve.launch, PeerLog::default(), ended.clone()).await?;
    tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
    let comes_up = ended.run_until_cancelled(async {
        while !is_up().await {
            sleep(LOOK_AGAIN).await;
        }
    });
    match timeout(serve.startup, comes_up).await.map_err(|_| PeerError::slow("answer", serve.startup))? {
        Some(()) => Ok(Server { child: Some(child), ended }),
        None => Err(PeerError::failed(child.end().await.unwrap_or("ended".into()))),
    }
}
