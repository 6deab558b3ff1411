//! A provider as the config describes it, and the presets that one may build on.

use std::{collections::BTreeMap, num::NonZero, sync::LazyLock};

use reasonix_core::price::OffPeak;
use reasonix_proto::model::Preset;
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Package, file::Rate};

pub static PRESETS: LazyLock<Vec<ProviderConfig>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Presets {
        providers: Vec<ProviderConfig>,
    }
    let presets: Presets = toml::from_str(include_str!("presets.toml")).expect("the presets are valid");
    presets.providers.into_iter().map(|preset| ProviderConfig { is_preset: true, ..preset }).collect()
});

pub fn presets() -> Vec<Preset> {
    let describe = |preset: &ProviderConfig| Preset {
        name: preset.name.clone(),
        base_url: preset.base_url.as_ref().map(|url| url.0.to_string()).unwrap_or_default(),
        api_key_env: preset.api_key_env.clone(),
        models: preset.listed().map(String::from).collect(),
    };
    PRESETS.iter().map(describe).collect()
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, expecting = "a table with base_url and model")]
pub struct ProviderConfig {
    pub name: String,
    preset: Option<String>,
    pub kind: Option<WireFormatKind>,
    pub base_url: Option<HttpUrl>,
    #[serde(alias = "chat_url")]
    pub request_url: Option<HttpUrl>,
    pub models_url: Option<HttpUrl>,
    pub api_key: Option<String>,
    pub api_key_env: Option<String>,
    /// Sends the key as a bearer token in the Messages format too.
    pub auth_header: bool,
    pub model: Option<String>,
    pub models: Vec<String>,
    pub default: Option<String>,
    pub strong_model: Option<String>,
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<i64>,
    pub vision: Option<bool>,
    pub vision_models: Vec<String>,
    pub reasoning_protocol: Option<String>,
    pub thinking: Option<Thinking>,
    pub effort: Option<String>,
    pub default_effort: Option<String>,
    pub model_overrides: BTreeMap<String, Overrides>,
    pub price: Option<PriceEntry>,
    pub prices: BTreeMap<String, PriceEntry>,
    pub off_peak: Option<OffPeak>,
    pub headers: BTreeMap<String, String>,
    pub extra_body: Map<String, Value>,
    pub proxy: Option<ProxyUrl>,
    pub no_proxy: bool,
    pub max_concurrent: Option<NonZero<usize>>,
    /// Starts its server.
    pub command: Option<Words>,
    pub startup_timeout_seconds: Option<NonZero<u32>>,
    pub idle_seconds: Option<NonZero<u32>>,
    #[serde(skip)]
    pub is_preset: bool,
    /// What it leaves open of a model, this states.
    #[serde(skip)]
    pub built_on: Option<&'static ProviderConfig>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "a command line, or a list of a program and its arguments")]
pub enum Words {
    Line(String),
    Each(Vec<String>),
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Overrides {
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<i64>,
    pub vision: Option<bool>,
    pub reasoning_protocol: Option<String>,
    pub default_effort: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WireFormatKind {
    #[default]
    OpenAi,
    Anthropic,
    Responses,
    /// Served by a side-car, so no config can name it.
    #[serde(skip)]
    Extension,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    Enabled,
    Adaptive,
    Disabled,
}

#[derive(Debug, Clone, Deserialize)]
pub struct PriceEntry {
    pub cache_hit: Option<Rate>,
    pub cache_write: Option<Rate>,
    pub input: Rate,
    pub output: Rate,
    pub currency: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct HttpUrl(pub Url);

impl TryFrom<String> for HttpUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = url_with(&["http", "https"], &text);
        url.map(Self).ok_or("not a URL that starts with http:// or https://")
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct ProxyUrl(pub Url);

impl TryFrom<String> for ProxyUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = url_with(&["http", "https", "socks5", "socks5h"], &text);
        url.map(Self).ok_or("not a URL that starts with http://, https://, socks5:// or socks5h://")
    }
}

fn url_with(schemes: &[&str], text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| schemes.contains(&url.scheme()))
}

impl ProviderConfig {
    /// Whether `url` is on its server.
    pub fn is_at(&self, url: &str) -> bool {
        self.base_url.as_ref().zip(Url::parse(url).ok()).is_some_and(|(ours, other)| ours.0.origin() == other.origin())
    }

    pub fn new(name: &str, base_url: HttpUrl, model: String, key: &str) -> Self {
        Self {
            name: name.into(),
            base_url: Some(base_url),
            model: Some(model),
            api_key_env: Some(key.into()),
            ..Self::default()
        }
    }

    /// The models that a package's side-car serves. Its URL only names the package.
    pub fn of_package(package: &Package) -> Option<Self> {
        let models: Vec<String> = package.provided("provider").map(String::from).collect();
        let url = Url::parse(&format!("extension://{}", package.name)).ok().filter(|_| !models.is_empty())?;
        let name = format!("plugin/{}", package.name);
        Some(Self {
            name,
            kind: Some(WireFormatKind::Extension),
            base_url: Some(HttpUrl(url)),
            models,
            ..Self::default()
        })
    }

    /// Its models, the default first.
    pub fn listed(&self) -> impl Iterator<Item = &str> + Clone {
        let fallback = self.model.as_ref().filter(|_| self.models.is_empty());
        let others = self.models.iter().chain(fallback).filter(|name| Some(*name) != self.default.as_ref());
        self.default.iter().chain(others).map(|name| name.trim()).filter(|name| !name.is_empty())
    }

    /// Takes what it leaves open from the preset that it names, or that it is named after and has no address of its own.
    pub fn inherit(&mut self) -> Result<(), String> {
        let has_address = self.base_url.is_some() || self.request_url.is_some();
        let Some(name) = self.preset.as_ref().or(Some(&self.name).filter(|_| !has_address)) else { return Ok(()) };
        let Some(preset) = PRESETS.iter().find(|preset| preset.name == *name) else {
            let names: Vec<&str> = PRESETS.iter().map(|preset| preset.name.as_str()).collect();
            return self
                .preset
                .as_ref()
                .map_or(Ok(()), |name| Err(format!("there is no preset {name:?}; there are {}", names.join(", "))));
        };
        self.built_on = Some(preset);
        self.kind = self.kind.or(preset.kind);
        self.base_url = self.base_url.take().or(preset.base_url.clone());
        self.api_key_env = self.api_key_env.take().or(preset.api_key_env.clone().filter(|_| self.api_key.is_none()));
        self.strong_model = self.strong_model.take().or(preset.strong_model.clone());
        self.max_concurrent = self.max_concurrent.or(preset.max_concurrent);
        if self.listed().next().is_none() {
            self.models = preset.listed().map(String::from).collect();
        }
        Ok(())
    }

    /// Where requests go, and where its models are listed.
    pub fn endpoints(&self) -> Option<(Url, Url)> {
        let kind = self.kind.unwrap_or_default();
        let given = &self.base_url.as_ref().or(self.request_url.as_ref())?.0;
        let base = ["/chat/completions", "/messages", "/responses"]
            .iter()
            .fold(given.path().trim_end_matches('/'), |path, end| path.trim_end_matches(end));
        let base = if kind == WireFormatKind::Anthropic {
            format!("{}/v1", base.trim_end_matches("/v1"))
        } else {
            base.into()
        };
        let below = |exact: &Option<HttpUrl>, name: &str| {
            let mut url = given.clone();
            url.set_path(&format!("{base}/{name}"));
            exact.clone().map_or(url, |exact| exact.0)
        };
        let name = match kind {
            WireFormatKind::OpenAi => "chat/completions",
            WireFormatKind::Anthropic => "messages",
            WireFormatKind::Responses => "responses",
            WireFormatKind::Extension => "",
        };
        Some((below(&self.request_url, name), below(&self.models_url, "models")))
    }
}
