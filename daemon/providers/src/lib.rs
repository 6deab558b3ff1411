//! Sends one request to a model and reads its reply. Whether to try again is the core's decision.

mod anthropic;
mod chat;
pub mod extension;
mod facts;
mod fault;
mod lane;
mod responses;
mod served;
mod sse;
mod stream;
mod transcript;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

pub use facts::FetchedPages;
use facts::ModelFacts;
pub use fault::RequestError;
use lane::ProviderLimiter;
pub use lane::Urgency;
use reasonix_base::lock;
use reasonix_config::{ResolvedModel, WireFormatKind};
use reasonix_core::prompt::Prompt;
use reasonix_network::clients::HttpClients;
use reasonix_peers::{PeerPool, extension::ExtensionHandle};
use reasonix_proto::{
    Code, Problem, SessionId,
    event::{Fault, Reply},
    live::Delta,
};
use reasonix_store::Blobs;
use reqwest::{RequestBuilder, Response, StatusCode, header};
use stream::Stream;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
pub use transcript::{RequestEncoder, RequestTarget};

const MAX_ERROR_BODY: usize = 64 << 10;
/// How long a server's word on a model holds. One that gave no window is asked again sooner, as it may have loaded the model since.
const FACTS_LAST: Duration = Duration::from_secs(600);
const FIRST_RETRY: Duration = Duration::from_secs(2);

/// A server's word on a model, when it lapses, and how long it was to last.
type Known = Arc<tokio::sync::Mutex<Option<(ModelFacts, Instant, Duration)>>>;

/// What all sessions share of providers.
pub struct Providers {
    served: PeerPool<served::Server>,
    clients: HttpClients,
    /// By a provider's name and address.
    lanes: Mutex<HashMap<String, Arc<ProviderLimiter>>>,
    /// By a model's name and address.
    facts: Mutex<HashMap<String, Known>>,
}

impl Providers {
    pub fn new(tasks: &TaskTracker, stopping: &CancellationToken) -> Self {
        let (clients, lanes, facts) = Default::default();
        Self { served: PeerPool::new(tasks, stopping), clients, lanes, facts }
    }

    /// Proves a model with one short request.
    pub async fn prove(
        &self,
        (model, extension): (&ResolvedModel, Option<ExtensionHandle>),
        blobs: &Blobs,
    ) -> Result<(), Problem> {
        let body = RequestEncoder::default().body(
            SessionId(0),
            &Prompt::lone("Answer in one word.", "Say OK.".into()),
            &RequestTarget { model, blobs },
        );
        let reply = self.ask((model, extension), body, (Urgency::Interactive, Duration::from_secs(120)), drop).await;
        reply.map(drop).map_err(|RequestError { mut failure, .. }| {
            model.key.iter().for_each(|(key, _)| failure.message = failure.message.replace(key, "[provider key]"));
            Problem::new(Code::Provider, failure.message, failure.hint)
        })
    }

    /// Adds what the server states of a model to what the config does. `extension` is the one that serves it, if any does.
    pub async fn complete(&self, model: &mut ResolvedModel, extension: Option<ExtensionHandle>, pages: &FetchedPages) {
        if let Some(extension) = extension {
            return extension::complete(model, &extension).await;
        }
        let known = lock(&self.facts).entry(format!("{} {}", model.name, model.models_url)).or_default().clone();
        let mut known = known.lock().await;
        if known.as_ref().is_none_or(|(_, lapses, _)| *lapses <= Instant::now())
            && let Ok(client) = self.clients.to(&model.url, &model.route)
        {
            let _server = if model.window.is_none() { self.serve(model).await.ok() } else { None };
            let facts = facts::ask(&client, model, pages).await;
            let lasts = if facts.window.is_some() {
                FACTS_LAST
            } else {
                known.as_ref().map_or(FIRST_RETRY, |(.., last)| (*last * 4).min(FACTS_LAST))
            };
            // A server that is down for a moment has not changed its window.
            let old = known.take().map(|(facts, ..)| facts).filter(|_| facts.window.is_none());
            *known = Some((old.filter(|old| old.window.is_some()).unwrap_or(facts), Instant::now() + lasts, lasts));
        }
        known.iter().for_each(|(facts, ..)| facts.complete(model));
    }

    /// Says so if its server cannot be reached, or refuses its key. It costs no tokens.
    pub async fn knock(&self, model: &ResolvedModel) -> Result<(), Problem> {
        let ask = async || {
            authorised(self.clients.to(&model.url, &model.route)?.get(model.models_url.clone()), model)
                .timeout(Duration::from_secs(10))
                .send()
                .await
        };
        let setback = match ask().await {
            Err(error) => fault::of_transport(model, &error),
            Ok(answer) if answer.status() == StatusCode::UNAUTHORIZED => {
                fault::of_response(model, answer.status(), answer.headers(), b"")
            }
            Ok(_) => return Ok(()),
        };
        Err(Problem::new(Code::Provider, setback.failure.message, setback.failure.hint))
    }

    pub async fn names(&self, model: &ResolvedModel) -> Vec<String> {
        match self.clients.to(&model.url, &model.route) {
            Ok(client) => facts::names(&client, model).await,
            Err(_) => Vec::new(),
        }
    }

    /// Waits for its turn with the provider, then sends it.
    pub async fn ask(
        &self,
        (model, extension): (&ResolvedModel, Option<ExtensionHandle>),
        body: Vec<u8>,
        (urgency, stall): (Urgency, Duration),
        preview: impl FnMut(Delta),
    ) -> Result<Reply, RequestError> {
        let lane = lock(&self.lanes).entry(format!("{} {}", model.provider, model.url)).or_default().clone();
        let _slot = lane.enter(model.max_concurrent, urgency).await;
        let server = self.serve(model).await?;
        let sent = Instant::now();
        let result = match extension {
            Some(extension) => extension::send(model, &extension, &body, stall, preview).await,
            None => self.send(model, body, stall, preview).await,
        };
        match &result {
            Ok(_) => lane.succeeded(sent),
            Err(setback) if setback.failure.fault == Fault::Transient => {
                server.iter().for_each(|server| server.doubt());
                lane.failed(sent, setback.retry_after.map(|asked| asked.try_into().unwrap_or_default()))
            }
            Err(_) => {}
        }
        result
    }

    /// Fails if the model gives no output for `stall`. Keep-alive comments do not count as output, and
    /// silence alone is no failure, as some servers send nothing while they write a tool call.
    async fn send(
        &self,
        model: &ResolvedModel,
        body: Vec<u8>,
        stall: Duration,
        mut preview: impl FnMut(Delta),
    ) -> Result<Reply, RequestError> {
        let client = self.clients.to(&model.url, &model.route).map_err(|error| fault::of_transport(model, &error))?;
        let mut deadline = Instant::now() + stall;
        let mut response = timeout_at(deadline, authorised(client.post(model.url.clone()), model).body(body).send())
            .await
            .map_err(|_| fault::stalled(model, stall))?
            .map_err(|error| fault::of_transport(model, &error))?;
        if !response.status().is_success() {
            let (status, headers) = (response.status(), response.headers().clone());
            return Err(fault::of_response(model, status, &headers, &body_of(response, MAX_ERROR_BODY).await));
        }

        let mut stream = Stream::new(transcript::format(model.kind).decoder());
        while !stream.is_over() {
            // After the finish reason, only the usage is still to come.
            let limit =
                if stream.has_finished() { deadline.min(Instant::now() + Duration::from_secs(10)) } else { deadline };
            let bytes = match timeout_at(limit, response.chunk()).await {
                Ok(Ok(Some(bytes))) => bytes,
                Ok(Err(error)) if !stream.has_finished() => return Err(fault::of_transport(model, &error)),
                Err(_) if !stream.has_finished() => return Err(fault::stalled(model, stall)),
                _ => break,
            };
            let before = stream.size();
            stream
                .feed(&bytes, &mut preview)
                .map_err(|broken| RequestError { usage: stream.usage(), ..fault::of_stream(model, broken) })?;
            if stream.size() > before {
                deadline = Instant::now() + stall;
            } else if Instant::now() > limit && !stream.has_finished() {
                // A flood of keep-alives is always ready, so the timer above never gets its turn.
                return Err(fault::stalled(model, stall));
            }
        }
        // A connection goes back to the pool only when its body has been read to the end.
        tokio::spawn(body_of(response, MAX_ERROR_BODY));
        let usage = stream.usage();
        stream.finish(&mut preview).map_err(|broken| RequestError { usage, ..fault::of_stream(model, broken) })
    }
}

/// With the key and the provider's own headers, which replace ours.
fn authorised(request: RequestBuilder, model: &ResolvedModel) -> RequestBuilder {
    let is_anthropic = model.kind == WireFormatKind::Anthropic;
    let key = model.key.as_ref().map(|(key, _)| {
        if is_anthropic && !model.bearer {
            ("x-api-key", key.clone())
        } else {
            ("authorization", format!("Bearer {key}"))
        }
    });
    let ours = [
        Some((header::CONTENT_TYPE.as_str(), "application/json".into())),
        is_anthropic.then(|| ("anthropic-version", "2023-06-01".into())),
        key,
    ];
    let ours = ours
        .into_iter()
        .flatten()
        .filter(|(name, _)| !model.headers.keys().any(|theirs| theirs.eq_ignore_ascii_case(name)));
    let theirs = model.headers.iter().map(|(name, value)| (name.as_str(), value.clone()));
    ours.chain(theirs).fold(request, |request, (name, value)| request.header(name, value))
}

/// As much of a body as comes soon, and not much more than `most` bytes.
pub async fn body_of(mut response: Response, most: usize) -> Vec<u8> {
    let mut body = Vec::new();
    let read = async {
        while body.len() < most
            && let Ok(Some(bytes)) = response.chunk().await
        {
            body.extend_from_slice(&bytes);
        }
    };
    let _ = timeout(Duration::from_secs(5), read).await;
    body
}
