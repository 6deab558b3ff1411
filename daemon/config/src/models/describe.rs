//! Gathers what a provider, its overrides and its preset say of one model.

use std::{num::NonZero, sync::Arc, time::Duration};

use reasonix_base::paths::expand_home;
use reasonix_core::price::Price;
use reasonix_network::ProxyRoute;
use reasonix_proto::{
    Code, Environment, Problem,
    model::{Source, Stated},
};
use reasonix_sandbox::{LaunchRequest, Program};

use super::resolved_model::{ResolvedModel, ServerLaunch};
use crate::{
    config::Config,
    provider::{ProviderConfig, ServerCommand, WireFormatKind},
    values::{ProxyUrl, non_blank},
};

const DEFAULT_CONCURRENCY: usize = 64;
/// How long a provider's server may take to start, and may then be idle, unless the config says otherwise.
const DEFAULT_SERVER_SECONDS: u32 = 600;
/// What Anthropic charges for writing to the cache, as a multiple of the price of input.
const CACHE_WRITE_FACTOR: f64 = 1.25;

impl Config {
    /// The model of `provider` that has this name, without its key.
    pub(super) fn describe_model(
        &self,
        provider: &ProviderConfig,
        name: &str,
        env: &Environment,
    ) -> Result<ResolvedModel, Problem> {
        let endpoints = provider.endpoints().ok_or_else(|| {
            Problem::new(Code::Config, format!("provider {} has no URL", provider.name), "Give it a `base_url`.")
        })?;
        let kind = provider.kind.unwrap_or_default();
        let overrides = provider.model_overrides.get(name).cloned().unwrap_or_default();
        let vision = |provider: &ProviderConfig| {
            let is_listed = provider.vision_models.iter().any(|listed| listed == name);
            overrides.vision.or(if is_listed { Some(true) } else { provider.vision })
        };
        Ok(ResolvedModel {
            provider: provider.name.clone(),
            name: name.into(),
            kind,
            route: match &provider.proxy {
                _ if provider.no_proxy => ProxyRoute::Direct,
                Some(ProxyUrl(proxy)) => ProxyRoute::Proxy { url: proxy.to_string(), except: String::new() },
                None => ProxyRoute::for_url(&endpoints.requests, env),
            },
            max_concurrent: provider.max_concurrent.map_or(DEFAULT_CONCURRENCY, usize::from),
            key: None,
            sends_bearer_token: provider.auth_header,
            price: stated(provider, name, |provider| price(provider, name, kind)),
            window: stated(provider, name, |provider| overrides.context_window.or(provider.context_window)),
            vision: stated(provider, name, vision),
            max_output_tokens: overrides
                .max_output_tokens
                .or(provider.max_output_tokens)
                .and_then(|tokens| tokens.try_into().ok())
                .filter(|tokens| *tokens > 0),
            server_max_output_tokens: None,
            temperature: self.temperature,
            effort: [&provider.effort, &overrides.default_effort, &provider.default_effort]
                .into_iter()
                .find_map(|effort| non_blank(effort.as_ref()))
                .filter(|effort| effort != "auto"),
            thinking: provider.thinking,
            needs_reasoning: match overrides.reasoning_protocol.as_deref().or(provider.reasoning_protocol.as_deref()) {
                None | Some("auto" | "") => endpoints.requests.host_str() == Some("api.deepseek.com"),
                Some(protocol) => protocol == "deepseek",
            },
            quirks: known_quirks(kind, endpoints.requests.host_str().unwrap_or_default()),
            has_long_cache_lifetime: false,
            strong_model: provider.strong_model.clone(),
            headers: provider.headers.clone(),
            extra_body: provider.extra_body.clone(),
            server_launch: self.server_launch(provider, env),
            url: endpoints.requests,
            models_url: endpoints.models,
        })
    }

    fn server_launch(&self, provider: &ProviderConfig, env: &Environment) -> Option<ServerLaunch> {
        let command = provider.command.as_ref()?;
        // The server runs outside the sandbox, so its folder is not a workspace, whose files a model may have written.
        let home = std::env::home_dir().filter(|home| home.is_dir()).unwrap_or_else(std::env::temp_dir);
        let expand = |word: &String| expand_home(word, Some(&home));
        let program = match command {
            ServerCommand::ShellLine(line) => Program::Shell(non_blank(Some(line))?),
            ServerCommand::ProgramAndArguments(words) => {
                let (program, arguments) = words.split_first()?;
                Program::Exec(expand(program), arguments.iter().map(expand).collect())
            }
        };
        let duration = |seconds: Option<NonZero<u32>>| {
            Duration::from_secs(seconds.map_or(DEFAULT_SERVER_SECONDS, NonZero::get).into())
        };
        Some(ServerLaunch {
            launch: Arc::new(LaunchRequest { program, folder: home, env: self.without_keys(env) }),
            startup_timeout: duration(provider.startup_timeout_seconds),
            idle_timeout: duration(provider.idle_seconds),
        })
    }
}

/// The quirks of the servers that are known by their addresses. Any other is learned from a refusal.
fn known_quirks(kind: WireFormatKind, host: &str) -> Vec<super::ServerQuirk> {
    match host {
        _ if kind != WireFormatKind::OpenAi => Vec::new(),
        "generativelanguage.googleapis.com" => vec![super::ServerQuirk::NeedsThoughtSignature],
        _ if host == "api.openai.com" || host.ends_with(".openai.azure.com") => {
            vec![super::ServerQuirk::MaxCompletionTokens]
        }
        _ => Vec::new(),
    }
}

/// Anthropic's models do so wherever they are served, and OpenAI's from GPT-5.6 on.
fn charges_for_cache_writes(model: &str, kind: WireFormatKind) -> bool {
    let version = model.split_once("gpt-").and_then(|(_, rest)| rest.split('-').next());
    let numbers: Vec<u32> =
        version.into_iter().flat_map(|version| version.split('.')).map_while(|part| part.parse().ok()).collect();
    // Azure spells GPT-3.5 as gpt-35.
    kind == WireFormatKind::Anthropic || model.contains("claude") || (vec![5, 6]..vec![35]).contains(&numbers)
}

/// What `read` finds in the provider, or else in its preset if that lists this model.
fn stated<T>(provider: &ProviderConfig, model: &str, read: impl Fn(&ProviderConfig) -> Option<T>) -> Option<Stated<T>> {
    let preset = provider.base_preset.filter(|preset| preset.model_names().any(|listed| listed == model));
    [provider].into_iter().chain(preset).find_map(|provider| {
        let source = if provider.is_preset { Source::Preset } else { Source::Config };
        Some(Stated { value: read(provider)?, source })
    })
}

fn price(provider: &ProviderConfig, model: &str, kind: WireFormatKind) -> Option<Price> {
    let entry = provider.prices.get(model).or(provider.price.as_ref())?;
    let cache_write_factor = if charges_for_cache_writes(model, kind) { CACHE_WRITE_FACTOR } else { 1.0 };
    Some(Price {
        cache_hit: entry.cache_hit.unwrap_or(entry.input).0,
        cache_write: entry.cache_write.map_or(entry.input.0 * cache_write_factor, |price| price.0),
        input: entry.input.0,
        output: entry.output.0,
        currency: currency_code(entry.currency.as_deref().unwrap_or_default()),
        off_peak: provider.off_peak.clone(),
    })
}

/// The ISO code of a currency that is written as a sign or as a code. Nothing at all stands for US dollars.
pub fn currency_code(written: &str) -> String {
    match written.trim() {
        "" | "$" => "USD".into(),
        "¥" | "￥" => "CNY".into(),
        "€" => "EUR".into(),
        code => code.to_uppercase(),
    }
}
