//! One config file, as it is written.

use std::{collections::BTreeMap, fs, io::ErrorKind, num::NonZero, path::Path};

use reasonix_core::policy::Rule;
use reasonix_proto::{Code, Problem, authority::Mode};
use reasonix_workspace::SourceText;
use serde::{Deserialize, de::DeserializeOwned};
use toml::Spanned;

use crate::{McpServerConfig, provider::ProviderConfig};

const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ConfigFile {
    pub default_model: Option<String>,
    fallback_model: Option<String>,
    planner_model: Option<String>,
    verify: Option<String>,
    pub goal: Goal,
    provider: Option<Spanned<ProviderConfig>>,
    providers: Vec<Spanned<ProviderConfig>>,
    pub agent: Agent,
    pub tools: Tools,
    pub daemon: Daemon,
    pub permissions: Permissions,
    pub sandbox: Sandbox,
    pub plugins: Vec<McpServerConfig>,
    pub skills: SkillSettings,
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

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct SkillSettings {
    pub paths: Vec<String>,
    pub excluded_paths: Vec<String>,
    pub disabled_skills: Vec<String>,
    pub(super) max_depth: Option<usize>,
}

impl SkillSettings {
    pub const USUAL_DEPTH: usize = 3;

    pub fn depth(&self) -> usize {
        self.max_depth.filter(|depth| *depth > 0).map_or(Self::USUAL_DEPTH, |depth| depth.min(5))
    }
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
    pub fallback_model: Option<String>,
    pub planner_model: Option<String>,
    pub subagent_model: Option<String>,
    pub subagent_effort: Option<String>,
    #[serde(default)]
    pub subagent_models: BTreeMap<String, String>,
    #[serde(default)]
    pub subagent_efforts: BTreeMap<String, String>,
    pub max_subagent_depth: Option<u8>,
    pub max_subagent_concurrency: Option<u8>,
    pub auto_plan: Option<Switch>,
}

/// Reasonix writes some switches as words.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "true or false")]
pub enum Switch {
    Flag(bool),
    Word(String),
}

impl Switch {
    pub fn is_on(&self) -> bool {
        match self {
            Self::Flag(on) => *on,
            Self::Word(word) => matches!(word.to_lowercase().as_str(), "on" | "true" | "ask"),
        }
    }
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
    pub mcp_startup_timeout_seconds: Option<u32>,
    pub mcp_call_timeout_seconds: Option<u32>,
    pub mcp_idle_seconds: Option<u32>,
    pub max_schema_tokens: Option<u32>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Daemon {
    pub max_active_goals: Option<NonZero<usize>>,
    pub stall_seconds: Option<NonZero<u32>>,
    pub daily_budget: Option<Rate>,
    pub retention_days: Option<u16>,
    pub notify_command: Option<String>,
    pub desktop_notifications: Option<bool>,
    pub claude_hooks: Option<bool>,
    #[serde(default)]
    pub hosts: Vec<String>,
    pub unattended: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Goal {
    pub verify: Option<String>,
    pub setup: Option<String>,
    pub unattended: Option<bool>,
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

impl ConfigFile {
    /// The keys in a file that nothing reads, and whether Reasonix wrote it.
    pub fn unknown_keys(text: &str) -> (Vec<String>, bool) {
        let mut unknown = Vec::new();
        let note = |path: serde_ignored::Path| {
            let path = path.to_string();
            unknown.push(path.split('.').filter(|part| !part.starts_with(['?', '$'])).collect::<Vec<_>>().join("."));
        };
        let file: Option<Self> =
            toml::Deserializer::parse(text).ok().and_then(|parsed| serde_ignored::deserialize(parsed, note).ok());
        (unknown, file.is_some_and(|file| file.config_version.is_some()))
    }

    /// A file that is not there is an empty one.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::parse(path, &read_text(path)?)
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self, Problem> {
        Self::from_text(text).map_err(|(offset, cause)| mistake(path, text, offset, &cause))
    }

    /// An error has the place of the mistake, in bytes.
    pub fn from_text(text: &str) -> Result<Self, (usize, String)> {
        let at = |offset: usize, cause: &str| (offset, cause.to_owned());
        // Only the message is used: toml's own rendering quotes the line, which may hold a key.
        let mut file: Self =
            toml::from_str(text).map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
        file.goal.verify = file.goal.verify.or(file.verify.take());
        file.agent.fallback_model = file.agent.fallback_model.or(file.fallback_model.take());
        file.agent.planner_model = file.agent.planner_model.or(file.planner_model.take());
        if let Some(mut short) = file.provider.take() {
            let name = &mut short.get_mut().name;
            if name.is_empty() {
                *name = "default".into();
            }
            file.providers.insert(0, short);
        }
        for entry in &mut file.providers {
            entry.get_mut().inherit().map_err(|cause| at(entry.span().start, &cause))?;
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

    pub fn providers(&self) -> impl Iterator<Item = &ProviderConfig> {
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
    Ok(SourceText::decode(&bytes).ok_or_else(|| unreadable("it is not text"))?.with_newlines().into_owned())
}

pub fn mistake(path: &Path, text: &str, offset: usize, cause: &str) -> Problem {
    let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    let message = format!("{}, line {line}: {}", path.display(), in_plain_words(cause));
    Problem::new(Code::Config, message, "Fix that line and try again.")
}

/// serde speaks of Rust's types.
pub fn in_plain_words(cause: &str) -> String {
    let plain = [
        ("a nonzero usize", "a number above 0"),
        ("a nonzero u32", "a number above 0"),
        ("expected u8", "expected a whole number from 0 to 255"),
        ("expected u16", "expected a whole number from 0 to 65535"),
        ("expected u32", "expected a whole number"),
        ("expected usize", "expected a whole number"),
        ("expected i64", "expected a whole number"),
        ("u64", "a whole number"),
        ("f64", "a number"),
        ("map, expected a sequence", "one table, expected a list; write [[name]] with two brackets"),
        ("a sequence", "a list"),
        ("\n", "; "),
    ];
    plain.iter().fold(cause.trim().to_owned(), |cause, (rust, words)| cause.replace(rust, words))
}

/// Reads a file that people write, in which nothing at all is an empty object.
pub fn json_object<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(if text.trim().is_empty() { "{}" } else { text })
}
