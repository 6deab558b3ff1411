//! All that a request needs to know of a model.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use reasonix_core::{
    cost::lifetime::{LONG_LIFETIME, LONG_WRITE_FACTOR, SHORT_LIFETIME},
    policy::is_private,
    price::Price,
};
use reasonix_network::ProxyRoute;
use reasonix_proto::model::Stated;
use reasonix_sandbox::LaunchRequest;
use reqwest::Url;
use serde_json::{Map, Value};

use super::key_source::KeySource;
use crate::provider::{Thinking, WireFormatKind};

/// A provider that an extension serves is named with this, and then the extension's name.
pub(super) const EXTENSION_PREFIX: &str = "plugin/";

/// All that a request needs to know of a model. It has no `Debug`, since it holds a key.
#[derive(Clone)]
pub struct ResolvedModel {
    /// The provider's name in the config.
    pub provider: String,
    /// The name that the server knows the model by.
    pub name: String,
    /// The API that the provider speaks.
    pub kind: WireFormatKind,
    /// Where requests go.
    pub url: Url,
    /// Where the server lists its models.
    pub models_url: Url,
    /// The proxy that requests go through, if any.
    pub route: ProxyRoute,
    /// How many requests the provider may be sent at once.
    pub max_concurrent: usize,
    /// The key and where it was found, if the provider takes one.
    pub key: Option<(String, KeySource)>,
    /// Whether the key is sent as a bearer token in the Messages format too.
    pub sends_bearer_token: bool,
    /// What tokens cost, and who says so.
    pub price: Option<Stated<Price>>,
    /// The window in tokens, and who says so. A config gives 0 for a window that is never to be minded.
    pub window: Option<Stated<u64>>,
    /// Whether the model takes images, and who says so.
    pub vision: Option<Stated<bool>>,
    /// The limit that the config puts on a reply.
    pub max_output_tokens: Option<u64>,
    /// The most tokens that the server says a reply can have.
    pub server_max_output_tokens: Option<u64>,
    /// The temperature to ask for. With none, the server chooses.
    pub temperature: Option<f64>,
    /// The reasoning effort to ask for. With none, the server chooses.
    pub effort: Option<String>,
    /// Whether to ask the model to reason. With none, the server chooses.
    pub thinking: Option<Thinking>,
    /// Whether every assistant message must carry `reasoning_content`.
    pub needs_reasoning: bool,
    /// What its server is known to need of a request, unlike most.
    pub quirks: Vec<ServerQuirk>,
    /// Whether Anthropic's cache is asked to keep the prompt for an hour.
    pub has_long_cache_lifetime: bool,
    /// A reference to the model to turn to for what this one cannot do.
    pub strong_model: Option<String>,
    /// More headers for each request.
    pub headers: BTreeMap<String, String>,
    /// More fields for the body of each request.
    pub extra_body: Map<String, Value>,
    /// How to start the model's server, if the daemon is to do that.
    pub server_launch: Option<ServerLaunch>,
}

/// How to start a model's server.
#[derive(Clone)]
pub struct ServerLaunch {
    /// The server's program, folder and environment.
    pub launch: Arc<LaunchRequest>,
    /// How long the server may take to start.
    pub startup_timeout: Duration,
    /// How long the server is kept running while nobody uses it.
    pub idle_timeout: Duration,
}

/// Something that a server needs of a request, unlike most servers of its wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerQuirk {
    /// It must not be asked for encrypted reasoning.
    NoEncryptedReasoning,
    /// It must not be asked for a summary of the reasoning.
    NoReasoningSummary,
    /// It takes no temperature.
    NoTemperature,
    /// It takes no field that is about its cache.
    NoCacheMarks,
    /// Its name for `max_tokens` is `max_completion_tokens`.
    MaxCompletionTokens,
    /// Each reply with calls must have a thought signature.
    NeedsThoughtSignature,
    /// Each reply with calls must have reasoning, even if that is empty.
    NeedsReasoning,
}

impl ResolvedModel {
    /// The longest that the provider is thought to keep a prompt in its cache.
    pub fn cache_lifetime(&self) -> Duration {
        match (self.name.contains("claude"), self.has_long_cache_lifetime) {
            (true, false) => SHORT_LIFETIME.unsigned_abs(),
            (true, true) => LONG_LIFETIME.unsigned_abs(),
            (false, _) => Duration::from_hours(24),
        }
    }

    /// Asks for the long lifetime, at its price, if this is one of Anthropic's models in its own format.
    pub fn ask_for_long_cache_lifetime(&mut self) {
        if self.kind == WireFormatKind::Anthropic && self.name.contains("claude") {
            self.has_long_cache_lifetime = true;
            self.price.iter_mut().for_each(|price| price.value.cache_write = price.value.input * LONG_WRITE_FACTOR);
        }
    }

    /// The model's full reference: `provider/name`.
    pub fn reference(&self) -> String {
        format!("{}/{}", self.provider, self.name)
    }

    /// The name of the extension that serves the model, if one does.
    pub fn extension(&self) -> Option<&str> {
        if self.kind == WireFormatKind::Extension { self.provider.strip_prefix(EXTENSION_PREFIX) } else { None }
    }

    /// What tokens cost, if that is known.
    pub fn price(&self) -> Option<&Price> {
        self.price.as_ref().map(|price| &price.value)
    }

    /// The ISO code of the price's currency.
    pub fn currency(&self) -> Option<String> {
        self.price().map(|price| price.currency.clone())
    }

    /// The window in tokens, unless it is unknown or is not to be minded.
    pub fn window(&self) -> Option<u64> {
        self.window.map(|window| window.value).filter(|tokens| *tokens > 0)
    }

    /// Whether the model is known to take images.
    pub fn takes_images(&self) -> bool {
        self.vision.is_some_and(|vision| vision.value)
    }

    /// How many tokens a request sets aside for its reply. It is 0 if the request names no figure, which only the
    /// Messages format must.
    pub fn reply_tokens(&self) -> u64 {
        match self.max_output_tokens {
            Some(tokens) => tokens,
            None if self.kind == WireFormatKind::Anthropic => {
                let by_server = self.server_max_output_tokens.map_or(8192, |most| most.min(32_000));
                self.window().map_or(by_server, |window| by_server.min(window / 4))
            }
            None => 0,
        }
    }

    /// Whether the model is served from this machine or from its private network.
    pub fn is_nearby(&self) -> bool {
        let is_local_name =
            |host: &str| !host.contains('.') || [".local", ".lan", ".internal"].iter().any(|end| host.ends_with(end));
        self.kind != WireFormatKind::Extension
            && reasonix_network::ip_address(&self.url)
                .map_or_else(|| self.url.host_str().is_some_and(is_local_name), is_private)
    }
}
