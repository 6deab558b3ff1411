//! Resolves a model reference to an endpoint, a key and a price.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use reasonix_core::price::Price;
use reasonix_proto::{Code, Environment, Problem};
use reqwest::Url;
use serde_json::{Map, Value};

use super::{
    Config, PRESETS,
    file::{HttpUrl, Kind, Provider},
};

/// The provider that `REASONIX_BASE_URL` and `REASONIX_MODEL` describe.
const FROM_ENVIRONMENT: &str = "env";
pub(super) const OPTIONAL_KEY: &str = "REASONIX_API_KEY";

/// All that a request needs to know of a model. It has no `Debug`, since it holds a key.
#[derive(Clone)]
pub struct Model {
    pub provider: String,
    pub name: String,
    pub url: Url,
    pub key: Option<(String, KeySource)>,
    pub price: Option<Price>,
    /// In tokens.
    pub window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    pub temperature: Option<f64>,
    /// Whether every assistant message must carry `reasoning_content`.
    pub needs_reasoning: bool,
    pub headers: BTreeMap<String, String>,
    pub extra_body: Map<String, Value>,
}

impl Model {
    pub fn reference(&self) -> String {
        format!("{}/{}", self.provider, self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum KeySource {
    Client(String),
    Daemon(String),
    DotEnv(String, PathBuf),
    Config,
}

impl fmt::Display for KeySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Client(name) => write!(f, "{name} in your environment"),
            Self::Daemon(name) => write!(f, "{name} in the environment that the daemon was started with"),
            Self::DotEnv(name, path) => write!(f, "{name} in {}", path.display()),
            Self::Config => f.write_str("`api_key` in the config"),
        }
    }
}

fn filled(value: Option<impl AsRef<str>>) -> Option<String> {
    value.map(|value| value.as_ref().trim().to_owned()).filter(|value| !value.is_empty())
}

impl Config {
    /// The model that `reference` names, or the default one, for a session with this environment.
    pub fn model(&self, reference: Option<&str>, env: &Environment) -> Result<Model, Problem> {
        let ours = |name: &str| filled(env.get(name)).or_else(|| filled(self.dotenv.get(name)));
        let mut ad_hoc = provider_from(ours)?;
        let has_preset_key = || PRESETS.providers().any(|preset| self.find_key(preset, env).is_some());
        let unconfigured = ad_hoc.is_none() && self.providers.is_empty() && !has_preset_key();
        if unconfigured || reference.is_some_and(|name| ad_hoc.is_none() && name.starts_with("env/")) {
            ad_hoc = provider_from(|name| filled(std::env::var(name).ok()))?;
        }
        if unconfigured && ad_hoc.is_none() && reference.is_none() {
            let hint = format!(
                "Set DEEPSEEK_API_KEY, or REASONIX_BASE_URL and REASONIX_MODEL for a local server, or add a [provider] to {}.",
                self.folder.join("config.toml").display()
            );
            let ignored = self.ignored.iter().map(|ignored| format!("; {ignored}")).collect::<String>();
            return Err(Problem::new(Code::Config, format!("no model provider is set up{ignored}"), hint));
        }
        let presets = PRESETS.providers().filter(|_| self.providers.is_empty());
        let providers: Vec<&Provider> = ad_hoc.iter().chain(&self.providers).chain(presets).collect();
        let wanted = reference.or(self.default_model.as_deref().filter(|_| ad_hoc.is_none()));
        let (provider, name) = find(&providers, wanted).ok_or_else(|| {
            let known: Vec<String> =
                providers.iter().flat_map(|each| each.listed().map(|model| format!("{}/{model}", each.name))).collect();
            let source = if reference.is_none() { ", which the config's `default_model` names" } else { "" };
            let message = format!("no provider has the model {:?}{source}", wanted.unwrap_or_default());
            Problem::new(Code::Config, message, format!("Use one of {}, or add it to the config.", known.join(", ")))
        })?;
        self.describe(provider, name, env)
    }

    fn describe(&self, provider: &Provider, name: &str, env: &Environment) -> Result<Model, Problem> {
        let unusable =
            |why: &str, hint: &str| Problem::new(Code::Config, format!("provider {} {why}", provider.name), hint);
        if provider.kind != Kind::OpenAi {
            let hint = "Use the server's chat completions endpoint, with `kind = \"openai\"`.";
            return Err(unusable("is of a kind that this version does not speak", hint));
        }
        let url = endpoint(provider).ok_or_else(|| unusable("has no URL", "Give it a `base_url`."))?;
        let price = provider.prices.get(name).or(provider.price.as_ref()).map(|entry| Price {
            cache_hit: entry.cache_hit.unwrap_or(entry.input).0,
            input: entry.input.0,
            output: entry.output.0,
            currency: match entry.currency.as_deref().map(str::trim) {
                None | Some("" | "$") => "USD".into(),
                Some("¥" | "￥") => "CNY".into(),
                Some("€") => "EUR".into(),
                Some(code) => code.to_uppercase(),
            },
            off_peak: provider.off_peak.clone(),
        });
        Ok(Model {
            provider: provider.name.clone(),
            name: name.into(),
            key: self.key(provider, env)?,
            price,
            window: provider.context_window.filter(|tokens| *tokens > 0),
            max_output_tokens: u64::try_from(provider.max_output_tokens).ok().filter(|tokens| *tokens > 0),
            temperature: self.temperature,
            needs_reasoning: match provider.reasoning_protocol.as_deref() {
                None | Some("auto" | "") => url.host_str() == Some("api.deepseek.com"),
                Some(protocol) => protocol == "deepseek",
            },
            headers: provider.headers.clone(),
            extra_body: provider.extra_body.clone(),
            url,
        })
    }

    fn find_key(&self, provider: &Provider, env: &Environment) -> Option<(String, KeySource)> {
        let found = filled(provider.api_key_env.as_ref()).as_ref().and_then(|name| {
            let client = filled(env.get(name)).zip(Some(KeySource::Client(name.clone())));
            let daemon = || filled(std::env::var(name).ok()).zip(Some(KeySource::Daemon(name.clone())));
            let saved = || filled(self.dotenv.get(name)).zip(Some(KeySource::DotEnv(name.clone(), self.dotenv_path())));
            client.or_else(daemon).or_else(saved)
        });
        found.or(filled(provider.api_key.as_ref()).zip(Some(KeySource::Config)))
    }

    fn key(&self, provider: &Provider, env: &Environment) -> Result<Option<(String, KeySource)>, Problem> {
        match (self.find_key(provider, env), filled(provider.api_key_env.as_ref())) {
            (Some((key, source)), _) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => Err(Problem::new(
                Code::Config,
                format!("{source} has a space or a character that no key has"),
                "Copy the key again, without quotes.",
            )),
            (None, Some(name)) if name != OPTIONAL_KEY => Err(Problem::new(
                Code::Config,
                format!("provider {} has no key: {name} is not set", provider.name),
                format!("Export {name}, or add the line {name}=… to {}.", self.dotenv_path().display()),
            )),
            (key, _) => Ok(key),
        }
    }

    /// Why this model's key would be gone after a restart, and how to keep it.
    pub fn key_warning(&self, model: &Model) -> Option<String> {
        let (_, KeySource::Client(name) | KeySource::Daemon(name)) = model.key.as_ref()? else { return None };
        filled(self.dotenv.get(name)).is_none().then(|| {
            let path = self.dotenv_path();
            format!(
                "{name} is not saved, so after a restart the goal may wait for it. To save it, add {name}=… to {}",
                path.display()
            )
        })
    }

    fn dotenv_path(&self) -> PathBuf {
        self.folder.join(".env")
    }
}

fn provider_from(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Provider>, Problem> {
    let Some(url) = variable("REASONIX_BASE_URL") else { return Ok(None) };
    let url = HttpUrl::try_from(url).map_err(|cause| {
        Problem::new(Code::Config, format!("REASONIX_BASE_URL is {cause}"), "Set it like http://localhost:11434/v1.")
    })?;
    let model = variable("REASONIX_MODEL").ok_or_else(|| {
        let hint = "Set REASONIX_MODEL to the name that the server knows the model by.";
        Problem::new(Code::Config, "REASONIX_BASE_URL is set, but REASONIX_MODEL is not", hint)
    })?;
    Ok(Some(Provider {
        name: FROM_ENVIRONMENT.into(),
        base_url: Some(url),
        model: Some(model),
        api_key_env: Some(OPTIONAL_KEY.into()),
        ..Provider::default()
    }))
}

/// Tries a reference as `provider/model`, as a provider's name, then as a model's.
fn find<'a>(providers: &[&'a Provider], reference: Option<&str>) -> Option<(&'a Provider, &'a str)> {
    let mut all = providers.iter().flat_map(|provider| provider.listed().map(move |model| (*provider, model)));
    let Some(reference) = reference else { return all.next() };
    let qualified = |(provider, model): &(&Provider, &str)| {
        reference.strip_prefix(provider.name.as_str()).and_then(|rest| rest.strip_prefix('/')) == Some(model)
    };
    (all.clone().find(qualified))
        .or_else(|| all.clone().find(|(provider, _)| provider.name == reference))
        .or_else(|| all.find(|(_, model)| *model == reference))
}

fn endpoint(provider: &Provider) -> Option<Url> {
    if let Some(HttpUrl(exact)) = &provider.request_url {
        return Some(exact.clone());
    }
    let mut url = provider.base_url.clone()?.0;
    let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    url.set_path(&format!("{base}/chat/completions"));
    Some(url)
}
