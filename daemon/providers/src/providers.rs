//! What all sessions share of providers, and the requests that go through it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::lock;
use reasonix_config::{ResolvedModel, ServerQuirk};
use reasonix_core::{cost::RequestProgress, prompt::Prompt};
use reasonix_network::clients::HttpClients;
use reasonix_peers::extension::ExtensionHandle;
use reasonix_proto::{
    Problem, SessionId,
    event::{Fault, Finish, Reply},
    live::Delta,
};
use reasonix_store::Blobs;
use reqwest::{Client, StatusCode};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    accounts::RefusedAccounts,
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
    warming::WarmPrefixes,
};

const TRIAL_STALL_TIMEOUT: Duration = Duration::from_secs(120);
const REACHABILITY_TIMEOUT: Duration = Duration::from_secs(10);

/// One request, ready to be sent.
pub struct ModelRequest<'a> {
    /// The model that it is for.
    pub model: &'a ResolvedModel,
    /// The extension that serves the model, if any does.
    pub extension: Option<ExtensionHandle>,
    /// What a [`RequestEncoder`] has made of the prompt.
    pub body: Vec<u8>,
    /// A digest of its model, system text and tools, if it is a goal's first and other goals may share that prefix.
    pub shared_prefix: Option<reasonix_proto::BlobId>,
    /// Its place among those that wait.
    pub urgency: Urgency,
    /// It fails if the model gives no output for this long.
    pub stall_timeout: Duration,
}

/// The connections, limits and servers of all providers, and what is known of their models.
pub struct Providers {
    clients: HttpClients,
    servers: ModelServers,
    facts: FactsCache,
    /// Each provider's limiter, by the provider's name and address.
    limiters: Mutex<HashMap<String, Arc<ProviderLimiter>>>,
    /// What the refusals of each model's server have shown that it needs, by the model's reference and address.
    learned_quirks: Mutex<HashMap<String, Vec<ServerQuirk>>>,
    refused_accounts: RefusedAccounts,
    warm_prefixes: WarmPrefixes,
}

impl Providers {
    /// The model servers that the daemon starts run under `tasks`, and stop when `stopping` is cancelled.
    pub fn new(tasks: &TaskTracker, stopping: &CancellationToken) -> Self {
        Self {
            clients: HttpClients::default(),
            servers: ModelServers::new(tasks, stopping),
            facts: FactsCache::default(),
            limiters: Mutex::default(),
            learned_quirks: Mutex::default(),
            refused_accounts: RefusedAccounts::default(),
            warm_prefixes: WarmPrefixes::default(),
        }
    }

    fn client(&self, model: &ResolvedModel) -> reqwest::Result<Client> {
        self.clients.client_for(&model.url, &model.route)
    }

    /// Sends a request once the provider's limiter lets it, and gives each piece of the reply to `preview` as it comes.
    ///
    /// `progress` is kept up to date, so that a caller who drops the request knows what it will be charged for.
    pub async fn ask(
        &self,
        ModelRequest { model, extension, body, shared_prefix, urgency, stall_timeout }: ModelRequest<'_>,
        progress: &mut RequestProgress,
        preview: impl FnMut(Delta),
    ) -> Result<Reply, RequestError> {
        let mut warming = match shared_prefix {
            Some(prefix) => self.warm_prefixes.wait_or_warm(prefix).await,
            None => None,
        };
        let limiter = lock(&self.limiters).entry(format!("{} {}", model.provider, model.url)).or_default().clone();
        let permit = limiter.acquire(&model.provider, model.max_concurrent, urgency).await?;
        let server = self.servers.start_if_needed(model, &self.clients).await?;
        progress.is_sent = true;
        let note_progress = |latest: RequestProgress| {
            if latest.has_begun && !progress.has_begun {
                permit.note_answer();
                warming.take();
            }
            *progress = latest;
        };
        let result = match extension {
            Some(extension) => extension::send(model, &extension, &body, stall_timeout, preview, note_progress).await,
            None => {
                let client = self.client(model).map_err(|error| failure::of_transport(model, &error))?;
                http_reply::send(&client, model, body, stall_timeout, preview, note_progress).await
            }
        };
        self.refused_accounts.note(model, result.as_ref().err().map(|error| error.failure.fault));
        let error = match result {
            Ok(reply) if reply.finish == Finish::Filtered => failure::of_filtered_reply(model),
            Ok(reply) => {
                permit.note_success();
                return Ok(reply);
            }
            Err(error) => error,
        };
        if error.failure.fault == Fault::Transient {
            server.iter().for_each(|server| server.note_failure());
            permit.note_failure(&error);
        } else {
            permit.note_answer();
        }
        if let Some(quirk) = error.quirk {
            lock(&self.learned_quirks).entry(quirk_key(model)).or_default().push(quirk);
        }
        Err(RequestError { progress: *progress, ..error })
    }

    /// Adds to a model the quirks that its server's refusals have shown.
    pub fn add_learned_quirks(&self, model: &mut ResolvedModel) {
        let learned = lock(&self.learned_quirks);
        for quirk in learned.get(&quirk_key(model)).into_iter().flatten() {
            if !model.quirks.contains(quirk) {
                model.quirks.push(*quirk);
            }
        }
        model.needs_reasoning |= model.quirks.contains(&ServerQuirk::NeedsReasoning);
    }

    /// Whether a goal that waits over this model's key or balance should try again now.
    pub fn take_turn_to_try_account(&self, model: &ResolvedModel) -> bool {
        self.refused_accounts.take_turn_to_try(model)
    }

    /// Sends a prompt that is of no session. It is sent again only in a form that its server has asked for.
    pub async fn ask_aside(
        &self,
        model: &ResolvedModel,
        extension: Option<ExtensionHandle>,
        prompt: &Prompt,
        blobs: &Blobs,
    ) -> Result<Reply, Problem> {
        let mut model = model.clone();
        loop {
            self.add_learned_quirks(&mut model);
            let body = RequestEncoder::default().body(SessionId(0), prompt, &RequestTarget { model: &model, blobs });
            let request = ModelRequest {
                model: &model,
                extension: extension.clone(),
                body,
                shared_prefix: None,
                urgency: Urgency::Interactive,
                stall_timeout: TRIAL_STALL_TIMEOUT,
            };
            match self.ask(request, &mut RequestProgress::default(), drop).await {
                Ok(reply) => return Ok(reply),
                Err(error) if error.quirk.is_some() => {}
                Err(mut error) => {
                    if let Some((key, _)) = &model.key {
                        error.failure.message = error.failure.message.replace(key, "[provider key]");
                    }
                    return Err(error.into_problem());
                }
            }
        }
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

fn quirk_key(model: &ResolvedModel) -> String {
    format!("{} {}", model.reference(), model.url)
}
