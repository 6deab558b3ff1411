//! One config file, as it is written.

use std::{collections::BTreeMap, fs, io::ErrorKind, num::NonZero, path::Path};

use reasonix_core::{policy::Rule, price::OffPeak};
use reasonix_proto::{Code, Problem, authority::Mode};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use crate::workspace::Text;

const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ConfigFile {
    pub default_model: Option<String>,
    verify: Option<String>,
    pub goal: Goal,
    provider: Option<Spanned<Provider>>,
    providers: Vec<Spanned<Provider>>,
    pub agent: Agent,
    pub tools: Tools,
    pub daemon: Daemon,
    pub permissions: Permissions,
    pub sandbox: Sandbox,
    /// Only Reasonix writes it.
    config_version: Option<serde::de::IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Permissions {
    mode: Option<ModeName>,
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
}

/// Our modes, with Reasonix's names for what happens to a write that no rule matches.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ModeName {
    #[serde(alias = "deny")]
    ReadOnly,
    Ask,
    #[serde(alias = "allow")]
    WorkspaceWrite,
    DangerFullAccess,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Sandbox {
    pub allow_write: Vec<String>,
    pub forbid_read: Vec<String>,
    pub network: Option<bool>,
    pub bash: Option<Enforcement>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Enforcement {
    Enforce,
    Off,
}

#[derive(Debug, Default, Deserialize)]
pub struct Agent {
    pub temperature: Option<f64>,
    pub compact_ratio: Option<Rate>,
    pub prune: Option<Prune>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Prune {
    Cost,
    Pressure,
}

#[derive(Debug, Default, Deserialize)]
pub struct Tools {
    pub bash_timeout_seconds: Option<u64>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Daemon {
    pub max_active_goals: Option<NonZero<usize>>,
    pub stall_seconds: Option<NonZero<u32>>,
    pub daily_budget: Option<Rate>,
    pub retention_days: Option<u16>,
    pub notify_command: Option<String>,
    pub desktop_notifications: Option<bool>,
    pub unattended: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Goal {
    pub verify: Option<String>,
    pub setup: Option<String>,
    pub unattended: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, expecting = "a table with base_url and model")]
pub struct Provider {
    pub name: String,
    pub kind: Kind,
    pub base_url: Option<HttpUrl>,
    #[serde(alias = "chat_url")]
    pub request_url: Option<HttpUrl>,
    pub api_key: Option<String>,
    pub api_key_env: Option<String>,
    pub model: Option<String>,
    pub models: Vec<String>,
    pub default: Option<String>,
    pub context_window: Option<u64>,
    pub max_output_tokens: i64,
    pub reasoning_protocol: Option<String>,
    pub price: Option<PriceEntry>,
    pub prices: BTreeMap<String, PriceEntry>,
    pub off_peak: Option<OffPeak>,
    pub headers: BTreeMap<String, String>,
    pub extra_body: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    OpenAi,
    Anthropic,
    Responses,
}

#[derive(Debug, Clone, Deserialize)]
pub struct PriceEntry {
    pub cache_hit: Option<Rate>,
    pub input: Rate,
    pub output: Rate,
    pub currency: Option<String>,
}

/// An amount of money.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Rate(pub f64);

impl TryFrom<f64> for Rate {
    type Error = &'static str;

    fn try_from(rate: f64) -> Result<Self, Self::Error> {
        (rate.is_finite() && rate >= 0.0).then_some(Self(rate)).ok_or("an amount must be a number of 0 or more")
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct HttpUrl(pub Url);

impl TryFrom<String> for HttpUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or("not a URL that starts with http:// or https://")
    }
}

impl Provider {
    /// Its models, the default first.
    pub fn listed(&self) -> impl Iterator<Item = &str> + Clone {
        let fallback = self.model.as_ref().filter(|_| self.models.is_empty());
        self.default.iter().chain(&self.models).chain(fallback).map(|name| name.trim()).filter(|name| !name.is_empty())
    }
}

impl ConfigFile {
    /// A file that is not there is an empty one.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::parse(path, &read_text(path)?)
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self, Problem> {
        let at = |offset: usize, cause: &str| mistake(path, text, offset, cause);
        // Only the message is used: toml's own rendering quotes the line, which may hold a key.
        let mut file: Self =
            toml::from_str(text).map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
        file.goal.verify = file.goal.verify.or(file.verify.take());
        if let Some(mut short) = file.provider.take() {
            let name = &mut short.get_mut().name;
            if name.is_empty() {
                *name = "default".into();
            }
            file.providers.insert(0, short);
        }
        for entry in &file.providers {
            let provider = entry.get_ref();
            let is_name = |name: &String| name.trim().chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !provider.api_key_env.iter().all(is_name) {
                return Err(at(
                    entry.span().start,
                    "`api_key_env` takes the name of a variable; a key itself goes in `api_key`",
                ));
            }
            let missing = match () {
                () if provider.name.is_empty() => "name",
                () if provider.base_url.is_none() && provider.request_url.is_none() => "base_url",
                () if provider.listed().next().is_none() => "model",
                () => continue,
            };
            return Err(at(entry.span().start, &format!("this provider has no `{missing}`")));
        }
        Ok(file)
    }

    pub fn mode(&self) -> Option<Mode> {
        Some(match self.permissions.mode? {
            ModeName::ReadOnly => Mode::ReadOnly,
            // Reasonix writes "ask" into every config, and still runs sandboxed work unasked.
            ModeName::Ask if self.config_version.is_some() => return None,
            ModeName::Ask => Mode::Ask,
            ModeName::WorkspaceWrite => Mode::WorkspaceWrite,
            ModeName::DangerFullAccess => Mode::DangerFullAccess,
        })
    }

    pub fn providers(&self) -> impl Iterator<Item = &Provider> {
        self.providers.iter().map(Spanned::get_ref)
    }
}

/// A file's text, whatever its encoding and line ends. Empty if it is not there.
pub fn read_text(path: &Path) -> Result<String, Problem> {
    let unreadable = |cause: &str| {
        Problem::new(Code::Config, format!("cannot read {}: {cause}", path.display()), "Fix or remove that file.")
    };
    let bytes = match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(String::new());
        }
        Ok(file) if !file.is_file() || file.len() > MAX_BYTES => return Err(unreadable("not a file of at most 1 MiB")),
        _ => fs::read(path).map_err(|error| unreadable(&error.to_string()))?,
    };
    Ok(Text::decode(&bytes).ok_or_else(|| unreadable("it is not text"))?.with_newlines().into_owned())
}

pub fn mistake(path: &Path, text: &str, offset: usize, cause: &str) -> Problem {
    let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    // serde speaks of Rust's types.
    let plain = [
        ("a nonzero usize", "a number above 0"),
        ("a nonzero u32", "a number above 0"),
        ("u64", "a whole number"),
        ("f64", "a number"),
        ("map, expected a sequence", "one table, expected a list; write [[name]] with two brackets"),
        ("a sequence", "a list"),
        ("\n", "; "),
    ];
    let cause = plain.iter().fold(cause.trim().to_owned(), |cause, (rust, words)| cause.replace(rust, words));
    Problem::new(Code::Config, format!("{}, line {line}: {cause}", path.display()), "Fix that line and try again.")
}
