//! A provider as a config file describes it. A field has the name of its key, which `docs/models.md` explains.

use std::{collections::BTreeMap, num::NonZero};

use reasonix_core::price::OffPeak;
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::values::{HttpUrl, NonNegative, ProxyUrl};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, expecting = "a table with base_url and model")]
pub(crate) struct ProviderConfig {
    pub(crate) name: String,
    pub(crate) preset: Option<String>,
    pub(crate) kind: Option<WireFormatKind>,
    pub(crate) base_url: Option<HttpUrl>,
    #[serde(alias = "chat_url")]
    pub(crate) request_url: Option<HttpUrl>,
    pub(crate) models_url: Option<HttpUrl>,
    pub(crate) api_key: Option<String>,
    pub(crate) api_key_env: Option<String>,
    /// Whether the key is sent as a bearer token in the Messages format too.
    pub(crate) auth_header: bool,
    pub(crate) model: Option<String>,
    pub(crate) models: Vec<String>,
    /// The default among its `models`.
    pub(crate) default: Option<String>,
    pub(crate) strong_model: Option<String>,
    pub(crate) context_window: Option<u64>,
    pub(crate) max_output_tokens: Option<i64>,
    pub(crate) vision: Option<bool>,
    pub(crate) vision_models: Vec<String>,
    pub(crate) reasoning_protocol: Option<String>,
    pub(crate) thinking: Option<Thinking>,
    pub(crate) effort: Option<String>,
    pub(crate) default_effort: Option<String>,
    pub(crate) model_overrides: BTreeMap<String, ModelOverrides>,
    pub(crate) price: Option<PriceEntry>,
    pub(crate) prices: BTreeMap<String, PriceEntry>,
    pub(crate) off_peak: Option<OffPeak>,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) extra_body: Map<String, Value>,
    pub(crate) proxy: Option<ProxyUrl>,
    pub(crate) no_proxy: bool,
    pub(crate) max_concurrent: Option<NonZero<usize>>,
    /// The command that starts the provider's server, if the daemon is to do that.
    pub(crate) command: Option<ServerCommand>,
    pub(crate) startup_timeout_seconds: Option<NonZero<u32>>,
    pub(crate) idle_seconds: Option<NonZero<u32>>,
    /// Whether this is one of the built-in presets, and not from a file.
    #[serde(skip)]
    pub(crate) is_preset: bool,
    /// The preset that supplies what this provider does not say of a model.
    #[serde(skip)]
    pub(crate) base_preset: Option<&'static ProviderConfig>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "a command line, or a list of a program and its arguments")]
pub(crate) enum ServerCommand {
    ShellLine(String),
    ProgramAndArguments(Vec<String>),
}

/// What differs for one of a provider's models.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(expecting = "a table")]
pub(crate) struct ModelOverrides {
    pub(crate) context_window: Option<u64>,
    pub(crate) max_output_tokens: Option<i64>,
    pub(crate) vision: Option<bool>,
    pub(crate) reasoning_protocol: Option<String>,
    pub(crate) default_effort: Option<String>,
}

/// The API that a provider speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WireFormatKind {
    /// OpenAI's chat completions, which most servers speak.
    #[default]
    OpenAi,
    /// Anthropic's Messages.
    Anthropic,
    /// OpenAI's Responses.
    Responses,
    /// The Extension Protocol, for a model that a side-car serves. No config can name it.
    #[serde(skip)]
    Extension,
}

/// Whether a model is asked to reason before it answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    /// It always reasons.
    Enabled,
    /// It decides for itself how much to reason.
    Adaptive,
    /// It does not reason.
    Disabled,
}

/// A model's prices, each for a million tokens.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct PriceEntry {
    pub(crate) cache_hit: Option<NonNegative>,
    pub(crate) cache_write: Option<NonNegative>,
    pub(crate) input: NonNegative,
    pub(crate) output: NonNegative,
    pub(crate) currency: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum InvalidProvider {
    #[error("`api_key_env` takes the name of a variable; a key itself goes in `api_key`")]
    KeyInPlaceOfVariable,
    #[error("this provider has no `{0}`")]
    MissingField(&'static str),
}

pub(crate) struct ProviderEndpoints {
    /// Where requests to a model go.
    pub(crate) requests: Url,
    /// Where the server lists its models.
    pub(crate) models: Url,
}

impl ProviderConfig {
    pub(crate) fn validate(&self) -> Result<(), InvalidProvider> {
        let is_variable_name = |name: &String| name.trim().chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !self.api_key_env.as_ref().is_none_or(is_variable_name) {
            Err(InvalidProvider::KeyInPlaceOfVariable)
        } else if self.name.is_empty() {
            Err(InvalidProvider::MissingField("name"))
        } else if !self.has_address() {
            Err(InvalidProvider::MissingField("base_url"))
        } else if !self.lists_models() {
            Err(InvalidProvider::MissingField("model"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn has_address(&self) -> bool {
        self.base_url.is_some() || self.request_url.is_some()
    }

    /// Whether `url` is on the provider's server.
    pub(crate) fn is_at(&self, url: &str) -> bool {
        self.base_url.as_ref().zip(Url::parse(url).ok()).is_some_and(|(ours, other)| ours.0.origin() == other.origin())
    }

    /// The names of its models, the default first. `model` counts only if there is no list of `models`.
    pub(crate) fn model_names(&self) -> impl Iterator<Item = &str> + Clone {
        let listed = if self.models.is_empty() { self.model.as_slice() } else { &self.models };
        let others = listed.iter().filter(|name| Some(*name) != self.default.as_ref());
        self.default.iter().chain(others).map(|name| name.trim()).filter(|name| !name.is_empty())
    }

    pub(crate) fn lists_models(&self) -> bool {
        self.model_names().next().is_some()
    }

    /// `None` if it has no address.
    pub(crate) fn endpoints(&self) -> Option<ProviderEndpoints> {
        let kind = self.kind.unwrap_or_default();
        let given = &self.base_url.as_ref().or(self.request_url.as_ref())?.0;
        // People often give a whole endpoint as the base.
        let base = ["/chat/completions", "/messages", "/responses"]
            .iter()
            .fold(given.path().trim_end_matches('/'), |path, endpoint| path.trim_end_matches(endpoint));
        let base = if kind == WireFormatKind::Anthropic {
            format!("{}/v1", base.trim_end_matches("/v1"))
        } else {
            base.into()
        };
        let stated_or_below_base = |stated: &Option<HttpUrl>, endpoint: &str| {
            let mut url = given.clone();
            url.set_path(&format!("{base}/{endpoint}"));
            stated.clone().map_or(url, |stated| stated.0)
        };
        let request_endpoint = match kind {
            WireFormatKind::OpenAi => "chat/completions",
            WireFormatKind::Anthropic => "messages",
            WireFormatKind::Responses => "responses",
            WireFormatKind::Extension => "",
        };
        Some(ProviderEndpoints {
            requests: stated_or_below_base(&self.request_url, request_endpoint),
            models: stated_or_below_base(&self.models_url, "models"),
        })
    }
}
