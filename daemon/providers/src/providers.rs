//! What all sessions share of providers, and the requests that go through it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::lock;
use reasonix_config::ResolvedModel;
use reasonix_core::prompt::Prompt;
use reasonix_network::clients::HttpClients;
use reasonix_peers::extension::ExtensionHandle;
use reasonix_proto::{
    Problem, SessionId,
    event::{Fault, Reply},
    live::Delta,
};
use reasonix_store::Blobs;
use reqwest::{Client, StatusCode};
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    encoder::RequestEncoder,
    extension,
    facts::{self, FetchedPages},
    facts_cache::FactsCache,
    failure::{self, RequestError},
    http::with_credentials,
    http_reply,
    limiter::{ProviderLimiter, Urgency},
    model_servers::ModelServers,
    target::RequestTarget,
};

const TRIAL_STALL_TIMEOUT: Duration = Duration::from_secs(120);
const REACHABILITY_TIMEOUT: Duration = Duration::from_secs(10);

/// The connections, limits and servers of all providers, and what is known of their models.
pub struct Providers {
    clients: HttpClients,
    servers: ModelServers,
    facts: FactsCache,
    /// Each provider's limiter, by the provider's name and address.
    limiters: Mutex<HashMap<String, Arc<ProviderLimiter>>>,
}

impl Providers {
    /// The model servers that the daemon starts run under `tasks`, and stop when `stopping` is cancelled.
    pub fn new(tasks: &TaskTracker, stopping: &CancellationToken) -> Self {
        Self {
            clients: HttpClients::default(),
            servers: ModelServers::new(tasks, stopping),
            facts: FactsCache::default(),
            limiters: Mutex::default(),
        }
    }

    fn client(&self, model: &ResolvedModel) -> reqwest::Result<Client> {
        self.clients.client_for(&model.url, &model.route)
    }

    /// Sends a request once the provider's limiter lets it, and gives each piece of the reply to `preview` as it comes.
    ///
    /// `extension` is the one that serves the model, if any does. The request fails if the model gives no output for
    /// `stall_timeout`.
    pub async fn ask(
        &self,
        model: &ResolvedModel,
        extension: Option<ExtensionHandle>,
        body: Vec<u8>,
        urgency: Urgency,
        stall_timeout: Duration,
        preview: impl FnMut(Delta),
    ) -> Result<Reply, RequestError> {
        let limiter = lock(&self.limiters).entry(format!("{} {}", model.provider, model.url)).or_default().clone();
        let _permit = limiter.acquire(&model.provider, model.max_concurrent, urgency).await;
        let server = self.servers.start_if_needed(model, &self.clients).await?;
        let sent_at = Instant::now();
        let result = match extension {
            Some(extension) => extension::send(model, &extension, &body, stall_timeout, preview).await,
            None => {
                let client = self.client(model).map_err(|error| failure::of_transport(model, &error))?;
                http_reply::send(&client, model, body, stall_timeout, preview).await
            }
        };
        match &result {
            Ok(_) => limiter.note_success(sent_at),
            Err(error) if error.failure.fault == Fault::Transient => {
                if let Some(server) = &server {
                    server.note_failure();
                }
                limiter.note_failure(sent_at, error.retry_after.map(|wait| wait.try_into().unwrap_or_default()));
            }
            Err(_) => {}
        }
        result
    }

    /// Shows that a model works, with one short request.
    pub async fn try_model(
        &self,
        model: &ResolvedModel,
        extension: Option<ExtensionHandle>,
        blobs: &Blobs,
    ) -> Result<(), Problem> {
        let prompt = Prompt::single_question("Answer in one word.", "Say OK.".into());
        let body = RequestEncoder::default().body(SessionId(0), &prompt, &RequestTarget { model, blobs });
        let Err(mut error) = self.ask(model, extension, body, Urgency::Interactive, TRIAL_STALL_TIMEOUT, drop).await
        else {
            return Ok(());
        };
        if let Some((key, _)) = &model.key {
            error.failure.message = error.failure.message.replace(key, "[provider key]");
        }
        Err(error.into_problem())
    }

    /// Fills in what the config leaves open about a model, such as its window, with what its server states.
    /// `extension` is the one that serves the model, if any does.
    pub async fn fill_in_facts(
        &self,
        model: &mut ResolvedModel,
        extension: Option<ExtensionHandle>,
        pages: &FetchedPages,
    ) {
        let facts = match extension {
            Some(extension) => extension::model_facts(model, &extension).await,
            None => {
                let Ok(client) = self.client(model) else { return };
                let fetch = async {
                    // A server is started only if the window cannot be known without it.
                    let _server = match model.window {
                        None => self.servers.start_if_needed(model, &self.clients).await.ok(),
                        Some(_) => None,
                    };
                    facts::fetch_facts(&client, model, pages).await
                };
                Some(self.facts.get_or_fetch(model, fetch).await)
            }
        };
        if let Some(facts) = facts {
            facts.fill_in(model);
        }
    }

    /// Fails if a model's server cannot be reached, or refuses its key. It costs no tokens.
    pub async fn check_reachable(&self, model: &ResolvedModel) -> Result<(), Problem> {
        let client = self.client(model).map_err(|error| failure::of_transport(model, &error).into_problem())?;
        let request = with_credentials(client.get(model.models_url.clone()), model).timeout(REACHABILITY_TIMEOUT);
        let error = match request.send().await {
            Err(error) => failure::of_transport(model, &error),
            Ok(response) if response.status() == StatusCode::UNAUTHORIZED => {
                failure::of_response(model, response.status(), response.headers(), b"")
            }
            Ok(_) => return Ok(()),
        };
        Err(error.into_problem())
    }

    /// The names of all the models that this model's server lists. There are none if it cannot be asked.
    pub async fn model_names(&self, model: &ResolvedModel) -> Vec<String> {
        match self.client(model) {
            Ok(client) => facts::fetch_model_names(&client, model).await,
            Err(_) => Vec::new(),
        }
    }
}
