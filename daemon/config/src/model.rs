//! Resolves a model reference to an endpoint, a key and a price.

use std::{collections::BTreeMap, num::NonZero, sync::Arc, time::Duration};

use reasonix_base::paths::from_home;
use reasonix_core::{policy::is_private, price::Price};
use reasonix_network::ProxyRoute;
use reasonix_proto::{
    Code, Environment, Problem,
    model::{Source, Stated},
};
use reasonix_sandbox::{LaunchRequest, Program};
use reqwest::Url;
use serde_json::{Map, Value};

use crate::{
    Config, KeySource,
    provider::{HttpUrl, PRESETS, ProviderConfig, ProxyUrl, Thinking, WireFormatKind, Words},
};

/// The provider that `REASONIX_BASE_URL` and `REASONIX_MODEL` describe.
const FROM_ENVIRONMENT: &str = "env";
pub const BASE_URL: &str = "REASONIX_BASE_URL";
pub(super) const OPTIONAL_KEY: &str = "REASONIX_API_KEY";
const DEFAULT_CONCURRENCY: usize = 64;

/// All that a request needs to know of a model. It has no `Debug`, since it holds a key.
#[derive(Clone)]
pub struct ResolvedModel {
    pub provider: String,
    pub name: String,
    pub kind: WireFormatKind,
    pub url: Url,
    pub models_url: Url,
    pub route: ProxyRoute,
    pub max_concurrent: usize,
    pub key: Option<(String, KeySource)>,
    pub bearer: bool,
    pub price: Option<Stated<Price>>,
    /// In tokens. A window of 0 is the config's word for one that is never to be minded.
    pub window: Option<Stated<u64>>,
    pub vision: Option<Stated<bool>>,
    pub max_output_tokens: Option<u64>,
    /// The most that the server says a reply can have.
    pub most_output: Option<u64>,
    pub temperature: Option<f64>,
    pub effort: Option<String>,
    pub thinking: Option<Thinking>,
    /// Whether every assistant message must carry `reasoning_content`.
    pub needs_reasoning: bool,
    /// The model to turn to for what this one cannot do.
    pub strong: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub extra_body: Map<String, Value>,
    pub serve: Option<ServerLaunch>,
}

/// How to start a model's server.
#[derive(Clone)]
pub struct ServerLaunch {
    pub launch: Arc<LaunchRequest>,
    pub startup: Duration,
    pub idle: Duration,
}

impl ResolvedModel {
    pub fn reference(&self) -> String {
        format!("{}/{}", self.provider, self.name)
    }

    /// The name of the extension that serves it.
    pub fn extension(&self) -> Option<&str> {
        self.provider.strip_prefix("plugin/").filter(|_| self.kind == WireFormatKind::Extension)
    }

    pub fn price(&self) -> Option<&Price> {
        self.price.as_ref().map(|price| &price.value)
    }

    pub fn currency(&self) -> Option<String> {
        self.price().map(|price| price.currency.clone())
    }

    pub fn window(&self) -> Option<u64> {
        self.window.map(|window| window.value).filter(|tokens| *tokens > 0)
    }

    pub fn takes_images(&self) -> bool {
        self.vision.is_some_and(|vision| vision.value)
    }

    /// What a request sets aside for its reply. Only the Messages format must name a figure.
    pub fn reply_tokens(&self) -> u64 {
        let needed = || {
            self.most_output
                .map_or(8192, |most| most.min(32_000))
                .min(self.window().map_or(u64::MAX, |window| window / 4))
        };
        self.max_output_tokens.or((self.kind == WireFormatKind::Anthropic).then(needed)).unwrap_or(0)
    }

    /// Whether it is served from this machine or its network.
    pub fn is_nearby(&self) -> bool {
        let is_local_name =
            |host: &str| !host.contains('.') || [".local", ".lan", ".internal"].iter().any(|end| host.ends_with(end));
        self.kind != WireFormatKind::Extension
            && reasonix_network::address(&self.url)
                .map_or_else(|| self.url.host_str().is_some_and(is_local_name), is_private)
    }
}

pub(super) fn filled(value: Option<impl AsRef<str>>) -> Option<String> {
    value.map(|value| value.as_ref().trim().to_owned()).filter(|value| !value.is_empty())
}

impl Config {
    /// The model that `reference` names, or the default one, for a session with this environment.
    pub fn model(&self, reference: Option<&str>, env: &Environment) -> Result<ResolvedModel, Problem> {
        let mut own = self.own_providers(reference, env)?;
        // Installing an extension does not make its model the default.
        if reference.or(self.default_model.as_deref()).is_some_and(|name| name.starts_with("plugin/")) {
            own.extend(self.extension_providers());
        }
        if reference.is_none() && self.needs_setup(env) {
            let hint = format!(
                "Run `rx setup`. Or set DEEPSEEK_API_KEY, or REASONIX_BASE_URL and REASONIX_MODEL for a local server, or add a [provider] to {}.",
                self.folder.join("config.toml").display()
            );
            let ignored = self.ignored.iter().map(|ignored| format!("; {ignored}")).collect::<String>();
            return Err(Problem::new(Code::Config, format!("no model provider is set up{ignored}"), hint));
        }
        let providers: Vec<&ProviderConfig> = own.iter().chain(presets_beside(&own)).collect();
        let is_ad_hoc = own.first().is_some_and(|first| first.name == FROM_ENVIRONMENT);
        let wanted = reference.or(self.default_model.as_deref().filter(|_| !is_ad_hoc));
        let (provider, name) = find(&providers, wanted).ok_or_else(|| {
            let offered = providers.iter().filter(|each| own.is_empty() || !each.is_preset);
            let known: Vec<String> =
                offered.flat_map(|each| each.listed().map(|model| format!("{}/{model}", each.name))).collect();
            let source = if reference.is_none() { ", which the config's `default_model` names" } else { "" };
            let message = format!("no provider has the model {:?}{source}", wanted.unwrap_or_default());
            match providers.iter().find(|each| Some(each.name.as_str()) == wanted) {
                Some(preset) => {
                    Problem::new(Code::Config, message, format!("Name the model too, as in {}/NAME.", preset.name))
                }
                None => Problem::new(
                    Code::Config,
                    message,
                    format!("Use one of {}, or add it to the config.", known.join(", ")),
                ),
            }
        })?;
        Ok(ResolvedModel { key: self.key(provider, env)?, ..self.describe(provider, name, env)? })
    }

    /// Whether no provider at all is set up.
    pub fn needs_setup(&self, env: &Environment) -> bool {
        let is_set_up =
            |preset: &ProviderConfig| preset.listed().next().is_some() && self.find_key(preset, env).is_some();
        self.default_model.is_none()
            && self.own_providers(None, env).is_ok_and(|own| own.is_empty())
            && !PRESETS.iter().any(is_set_up)
    }

    fn extension_providers(&self) -> impl Iterator<Item = ProviderConfig> {
        self.packages.iter().filter_map(|package| ProviderConfig::of_package(package))
    }

    /// The provider that the environment describes, then those of the config.
    fn own_providers(&self, reference: Option<&str>, env: &Environment) -> Result<Vec<ProviderConfig>, Problem> {
        let mut ad_hoc = provider_from(|name| filled(env.get(name)).or_else(|| filled(self.dotenv.get(name))))?;
        let is_unconfigured =
            || self.providers.is_empty() && PRESETS.iter().take(1).all(|default| self.find_key(default, env).is_none());
        if ad_hoc.is_none() && (is_unconfigured() || reference.is_some_and(|name| name.starts_with("env/"))) {
            ad_hoc = provider_from(|name| filled(std::env::var(name).ok()))?;
        }
        Ok(ad_hoc.into_iter().chain(self.providers.iter().cloned()).collect())
    }

    /// Each model that is configured, with what keeps it from being used. A preset is there if it has its key, or nothing else is.
    pub fn models(&self, env: &Environment) -> Result<Vec<(ResolvedModel, Option<Problem>)>, Problem> {
        let own = self.own_providers(None, env)?;
        let presets = presets_beside(&own).filter(|preset| own.is_empty() || self.find_key(preset, env).is_some());
        let extensions: Vec<ProviderConfig> = self.extension_providers().collect();
        let all = own
            .iter()
            .chain(presets)
            .chain(&extensions)
            .flat_map(|provider| provider.listed().map(move |name| (provider, name)));
        all.map(|(provider, name)| {
            let key = self.key(provider, env);
            Ok((
                ResolvedModel { key: key.clone().unwrap_or_default(), ..self.describe(provider, name, env)? },
                key.err(),
            ))
        })
        .collect()
    }

    /// Without its key.
    fn describe(&self, provider: &ProviderConfig, name: &str, env: &Environment) -> Result<ResolvedModel, Problem> {
        let (url, models_url) = provider.endpoints().ok_or_else(|| {
            Problem::new(Code::Config, format!("provider {} has no URL", provider.name), "Give it a `base_url`.")
        })?;
        let (kind, overrides) =
            (provider.kind.unwrap_or_default(), provider.model_overrides.get(name).cloned().unwrap_or_default());
        let protocol = overrides.reasoning_protocol.or(provider.reasoning_protocol.clone());
        Ok(ResolvedModel {
            provider: provider.name.clone(),
            name: name.into(),
            kind,
            route: match &provider.proxy {
                _ if provider.no_proxy => ProxyRoute::Direct,
                Some(ProxyUrl(proxy)) => ProxyRoute::Proxy { url: proxy.to_string(), except: String::new() },
                None => ProxyRoute::to(&url, env),
            },
            max_concurrent: provider.max_concurrent.map_or(DEFAULT_CONCURRENCY, usize::from),
            key: None,
            bearer: provider.auth_header,
            price: stated(provider, name, |provider| price(provider, name, kind)),
            window: stated(provider, name, |provider| overrides.context_window.or(provider.context_window)),
            vision: stated(provider, name, |provider| {
                overrides
                    .vision
                    .or(provider.vision_models.iter().any(|listed| listed == name).then_some(true))
                    .or(provider.vision)
            }),
            max_output_tokens: overrides
                .max_output_tokens
                .or(provider.max_output_tokens)
                .and_then(|tokens| tokens.try_into().ok())
                .filter(|tokens| *tokens > 0),
            most_output: None,
            temperature: self.temperature,
            effort: [&provider.effort, &overrides.default_effort, &provider.default_effort]
                .into_iter()
                .find_map(|effort| filled(effort.as_ref()))
                .filter(|effort| effort != "auto"),
            thinking: provider.thinking,
            needs_reasoning: match protocol.as_deref() {
                None | Some("auto" | "") => url.host_str() == Some("api.deepseek.com"),
                Some(protocol) => protocol == "deepseek",
            },
            strong: provider.strong_model.clone(),
            headers: provider.headers.clone(),
            extra_body: provider.extra_body.clone(),
            serve: provider.command.as_ref().and_then(|command| self.serve(command, provider, env)),
            url,
            models_url,
        })
    }

    /// It runs unconfined, so not in a workspace, whose files the model may have written.
    fn serve(&self, command: &Words, provider: &ProviderConfig, env: &Environment) -> Option<ServerLaunch> {
        let home = std::env::home_dir().filter(|home| home.is_dir()).unwrap_or_else(std::env::temp_dir);
        let expand = |word: &String| from_home(word, Some(&home));
        let program = match command {
            Words::Line(line) => Program::Shell(filled(Some(line))?),
            Words::Each(words) => Program::Exec(expand(words.first()?), words[1..].iter().map(expand).collect()),
        };
        let seconds = |given: Option<NonZero<u32>>| Duration::from_secs(given.map_or(600, NonZero::get).into());
        let launch = Arc::new(LaunchRequest { program, folder: home, env: self.without_keys(env) });
        Some(ServerLaunch {
            launch,
            startup: seconds(provider.startup_timeout_seconds),
            idle: seconds(provider.idle_seconds),
        })
    }
}

fn provider_from(variable: impl Fn(&str) -> Option<String>) -> Result<Option<ProviderConfig>, Problem> {
    let Some(url) = variable(BASE_URL) else { return Ok(None) };
    let url = HttpUrl::try_from(url).map_err(|cause| {
        Problem::new(Code::Config, format!("REASONIX_BASE_URL is {cause}"), "Set it like http://localhost:11434/v1.")
    })?;
    let model = variable("REASONIX_MODEL").ok_or_else(|| {
        let hint = "Set REASONIX_MODEL to the name that the server knows the model by.";
        Problem::new(Code::Config, "REASONIX_BASE_URL is set, but REASONIX_MODEL is not", hint)
    })?;
    Ok(Some(ProviderConfig::new(FROM_ENVIRONMENT, url, model, OPTIONAL_KEY)))
}

fn presets_beside(own: &[ProviderConfig]) -> impl Iterator<Item = &ProviderConfig> {
    PRESETS.iter().filter(|preset| own.iter().all(|provider| provider.name != preset.name))
}

/// Tries a reference as `provider/model`, as a provider's name, as a model's, then as any model of a preset.
fn find<'a>(providers: &[&'a ProviderConfig], reference: Option<&'a str>) -> Option<(&'a ProviderConfig, &'a str)> {
    let mut all = providers.iter().flat_map(|provider| provider.listed().map(move |model| (*provider, model)));
    let Some(reference) = reference else { return all.next() };
    let within = |provider: &ProviderConfig| {
        reference.strip_prefix(provider.name.as_str())?.strip_prefix('/').filter(|model| !model.is_empty())
    };
    let takes_any = |provider: &&&ProviderConfig| {
        provider
            .built_on
            .or(provider.is_preset.then_some(provider))
            .is_some_and(|preset| preset.listed().next().is_none())
    };
    // The user's own providers come first in every sense, so a preset's name never hides one of their models.
    let among = |presets: bool| {
        let mut all = all.clone().filter(move |(provider, _)| provider.is_preset == presets);
        (all.clone().find(|(provider, model)| within(provider) == Some(model)))
            .or_else(|| all.clone().find(|(provider, _)| provider.name == reference))
            .or_else(|| all.find(|(_, model)| *model == reference))
    };
    among(false)
        .or_else(|| among(true))
        .or_else(|| providers.iter().filter(takes_any).find_map(|provider| Some((*provider, within(provider)?))))
}

/// A fact from the provider, or else from its preset if that has this model.
fn stated<T>(provider: &ProviderConfig, model: &str, fact: impl Fn(&ProviderConfig) -> Option<T>) -> Option<Stated<T>> {
    let preset = provider.built_on.filter(|preset| preset.listed().any(|listed| listed == model));
    [provider].into_iter().chain(preset).find_map(|provider| {
        Some(Stated {
            value: fact(provider)?,
            source: if provider.is_preset { Source::Preset } else { Source::Config },
        })
    })
}

fn price(provider: &ProviderConfig, model: &str, kind: WireFormatKind) -> Option<Price> {
    let entry = provider.prices.get(model).or(provider.price.as_ref())?;
    Some(Price {
        cache_hit: entry.cache_hit.unwrap_or(entry.input).0,
        cache_write: entry
            .cache_write
            .map_or(entry.input.0 * if kind == WireFormatKind::Anthropic { 1.25 } else { 1.0 }, |rate| rate.0),
        input: entry.input.0,
        output: entry.output.0,
        currency: currency(entry.currency.as_deref().unwrap_or_default()),
        off_peak: provider.off_peak.clone(),
    })
}

/// Its ISO code.
pub fn currency(written: &str) -> String {
    match written.trim() {
        "" | "$" => "USD".into(),
        "¥" | "￥" => "CNY".into(),
        "€" => "EUR".into(),
        code => code.to_uppercase(),
    }
}
