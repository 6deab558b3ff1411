//! One `config.toml` or `reasonix.toml`, as it is written. A field has the name of its key, which `docs/config.md`
//! explains.

use std::{
    collections::BTreeMap,
    num::NonZero,
    path::{Path, PathBuf},
};

use reasonix_core::policy::{HostPattern, Rule};
use reasonix_proto::{Problem, authority::Mode};
use reasonix_sandbox::NetworkAccess;
use serde::{Deserialize, de::IgnoredAny};
use toml::Spanned;

use crate::{
    guard_keys,
    import::reasonix::{FlagOrWord, ModeName},
    mcp_server::McpServerConfig,
    presets,
    provider::ProviderConfig,
    resources::SkillSettings,
    text::{TextMistake, read_text},
    values::{ByteSize, NonNegative},
};

/// The name of the user's config, in a config folder.
pub(crate) const USER_CONFIG: &str = "config.toml";
/// The name of a project's config, at the root of its workspace.
pub(crate) const PROJECT_CONFIG: &str = "reasonix.toml";

/// The private fields are short forms, which parsing moves to their usual places.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ConfigFile {
    pub(crate) default_model: Option<String>,
    fallback_model: Option<String>,
    planner_model: Option<String>,
    verify: Option<String>,
    pub(crate) goal: GoalTable,
    provider: Option<Spanned<ProviderConfig>>,
    providers: Vec<Spanned<ProviderConfig>>,
    pub(crate) agent: AgentTable,
    pub(crate) tools: ToolsTable,
    pub(crate) daemon: DaemonTable,
    pub(crate) permissions: PermissionsTable,
    pub(crate) sandbox: SandboxTable,
    pub(crate) workspaces: BTreeMap<PathBuf, WorkspaceTable>,
    pub(crate) plugins: Vec<McpServerConfig>,
    pub(crate) skills: SkillSettings,
    /// Only Reasonix writes this key.
    config_version: Option<IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub(crate) struct PermissionsTable {
    mode: Option<ModeName>,
    pub(crate) allow: Vec<Rule>,
    pub(crate) ask: Vec<Rule>,
    pub(crate) deny: Vec<Rule>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub(crate) struct SandboxTable {
    pub(crate) allow_write: Vec<String>,
    pub(crate) forbid_read: Vec<String>,
    pub(crate) allow_read: Vec<String>,
    pub(crate) allow_hosts: Vec<HostPattern>,
    pub(crate) pass_env: Vec<String>,
    pub(crate) max_memory: Option<ByteSize>,
    pub(crate) max_processes: Option<NonZero<u32>>,
    #[serde(deserialize_with = "deserialize_network")]
    pub(crate) network: Option<NetworkAccess>,
    pub(crate) bash: Option<SandboxEnforcement>,
}

fn deserialize_network<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<NetworkAccess>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::Boolean(true) => Ok(Some(NetworkAccess::Open)),
        toml::Value::Boolean(false) => Ok(Some(NetworkAccess::Off)),
        toml::Value::String(word) if word == "listed" => Ok(Some(NetworkAccess::Listed)),
        _ => Err(serde::de::Error::custom(r#"`network` is "listed", true or false"#)),
    }
}

/// What the user's config says of one workspace.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct WorkspaceTable {
    pub(crate) allow: Vec<Rule>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SandboxEnforcement {
    Enforce,
    Off,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub(crate) struct AgentTable {
    pub(crate) temperature: Option<f64>,
    pub(crate) compact_ratio: Option<NonNegative>,
    pub(crate) prune: Option<PruneTrigger>,
    pub(crate) fallback_model: Option<String>,
    pub(crate) planner_model: Option<String>,
    pub(crate) subagent_model: Option<String>,
    pub(crate) subagent_effort: Option<String>,
    pub(crate) subagent_models: BTreeMap<String, String>,
    pub(crate) subagent_efforts: BTreeMap<String, String>,
    pub(crate) max_subagent_depth: Option<u8>,
    pub(crate) max_subagent_concurrency: Option<u8>,
    pub(crate) auto_plan: Option<FlagOrWord>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PruneTrigger {
    Cost,
    Pressure,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub(crate) struct ToolsTable {
    pub(crate) bash_timeout_seconds: Option<u64>,
    pub(crate) mcp_startup_timeout_seconds: Option<u32>,
    pub(crate) mcp_call_timeout_seconds: Option<u32>,
    pub(crate) mcp_idle_seconds: Option<u32>,
    pub(crate) max_schema_tokens: Option<u32>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub(crate) struct DaemonTable {
    pub(crate) max_active_goals: Option<NonZero<usize>>,
    pub(crate) max_checks: Option<NonZero<usize>>,
    pub(crate) stall_seconds: Option<NonZero<u32>>,
    pub(crate) daily_budget: Option<NonNegative>,
    pub(crate) retention_days: Option<u16>,
    pub(crate) notify_command: Option<String>,
    pub(crate) desktop_notifications: Option<bool>,
    pub(crate) claude_hooks: Option<bool>,
    pub(crate) hosts: Vec<String>,
    pub(crate) unattended: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub(crate) struct GoalTable {
    pub(crate) verify: Option<String>,
    pub(crate) setup: Option<String>,
    pub(crate) review: Option<bool>,
    pub(crate) escalate: Option<String>,
    pub(crate) unattended: Option<bool>,
}

impl ConfigFile {
    /// A file that does not exist is taken for an empty one.
    pub(crate) fn read(path: &Path) -> Result<Self, Problem> {
        Self::parse(path, &read_text(path)?)
    }

    /// `path` is only for the error.
    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self, Problem> {
        Self::from_text(text).map_err(|mistake| mistake.in_file(path, text))
    }

    pub(crate) fn from_text(text: &str) -> Result<Self, TextMistake> {
        guard_keys::check(text)?;
        // Only the error's message is used. Its `Display` quotes the line, which may hold a key.
        let mut file: Self = toml::from_str(text)
            .map_err(|error| TextMistake::new(error.span().map_or(0, |span| span.start), error.message()))?;
        file.move_short_forms();
        for entry in &mut file.providers {
            let offset = entry.span().start;
            let provider = entry.get_mut();
            presets::inherit(provider).map_err(|error| TextMistake::new(offset, error))?;
            provider.validate().map_err(|error| TextMistake::new(offset, error))?;
        }
        Ok(file)
    }

    fn move_short_forms(&mut self) {
        self.goal.verify = self.goal.verify.take().or(self.verify.take());
        self.agent.fallback_model = self.agent.fallback_model.take().or(self.fallback_model.take());
        self.agent.planner_model = self.agent.planner_model.take().or(self.planner_model.take());
        if let Some(mut provider) = self.provider.take() {
            let name = &mut provider.get_mut().name;
            if name.is_empty() {
                *name = "default".into();
            }
            self.providers.insert(0, provider);
        }
    }

    /// The mode that the file asks for, if any.
    pub(crate) fn mode(&self) -> Option<Mode> {
        let name = self.permissions.mode?;
        if self.is_written_by_reasonix() { name.as_reasonix_means_it() } else { Some(name.into()) }
    }

    pub(crate) fn is_written_by_reasonix(&self) -> bool {
        self.config_version.is_some()
    }

    pub(crate) fn providers(&self) -> impl Iterator<Item = &ProviderConfig> {
        self.providers.iter().map(Spanned::get_ref)
    }
}

/// The keys in a config file that nothing reads.
pub(crate) struct UnknownKeys {
    /// Each is written with its tables, as in `agent.temprature`.
    pub(crate) keys: Vec<String>,
    pub(crate) is_written_by_reasonix: bool,
}

impl UnknownKeys {
    pub(crate) fn in_text(text: &str) -> Self {
        let mut keys = Vec::new();
        let note = |path: serde_ignored::Path| {
            // An `Option` adds `?` to the path, and a `Spanned` a part that starts with `$`.
            let path = path.to_string();
            keys.push(path.split('.').filter(|part| !part.starts_with(['?', '$'])).collect::<Vec<_>>().join("."));
        };
        let file: Option<ConfigFile> =
            toml::Deserializer::parse(text).ok().and_then(|parsed| serde_ignored::deserialize(parsed, note).ok());
        Self { keys, is_written_by_reasonix: file.is_some_and(|file| file.is_written_by_reasonix()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected_message: &str) {
        let message = ConfigFile::parse(Path::new("f"), text).unwrap_err().message;
        assert!(message.starts_with(expected_message), "{message}");
    }

    #[test]
    fn a_mistake_is_named_with_its_line_and_in_plain_words() {
        check("\nagent = 1", "f, line 2: invalid type: integer `1`, expected a table");
        check("[daemon]\nstall_seconds = 0", "f, line 2: invalid value: integer `0`, expected a number above 0");
        check("[daemon]\ndaily_budget = -1", "f, line 2: an amount must be a number of 0 or more");
        check("[provider]\nbase_url = 'localhost'", "f, line 2: not a URL that starts with http:// or https://");
    }

    #[test]
    fn a_provider_must_be_complete() {
        check("\n[[providers]]\nmodel = 'm'", "f, line 2: this provider has no `name`");
        check("[provider]\nmodel = 'm'", "f, line 1: this provider has no `base_url`");
        check("[provider]\npreset = 'ollama'", "f, line 1: this provider has no `model`");
        check("[provider]\npreset = 'lama'", "f, line 1: there is no preset \"lama\"; there are deepseek-flash, ");
        check("[provider]\napi_key_env = 'sk-1'", "f, line 1: `api_key_env` takes the name of a variable");
    }
}
