//! The hooks that a `settings.json` declares.

use std::{collections::BTreeMap, path::Path, time::Duration};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use reasonix_proto::{Code, Environment, Problem};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Occasion {
    SessionStart,
    UserPromptSubmit,
    PermissionRequest,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    #[serde(rename = "PostLLMCall")]
    PostLlmCall,
    PreCompact,
    Notification,
    Stop,
    StopFailure,
    SubagentStop,
    SessionEnd,
}

impl Occasion {
    /// Whether a hook can refuse what is about to happen.
    pub fn can_block(self) -> bool {
        matches!(self, Self::PreToolUse | Self::UserPromptSubmit)
    }
}

#[derive(Debug, Clone)]
pub struct Hook {
    pub occasion: Occasion,
    pub command: String,
    pub timeout: Duration,
    pub cwd: String,
    pub env: Environment,
    /// `None` is every tool.
    tools: Option<RegexMatcher>,
}

#[derive(Debug, Clone, Default)]
pub struct Hooks {
    all: Vec<Hook>,
    /// Says which will never run.
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Settings {
    hooks: Option<BTreeMap<String, Vec<Entry>>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a `command`")]
struct Entry {
    command: String,
    #[serde(default, rename = "match")]
    pattern: String,
    #[serde(default)]
    timeout: u64,
    #[serde(default)]
    cwd: String,
    env: Option<Environment>,
}

impl Hooks {
    /// Puts a file's hooks before those that are known.
    pub fn take(&mut self, path: &Path, text: &str) -> Result<(), Problem> {
        if text.trim().is_empty() {
            return Ok(());
        }
        let settings: Settings = serde_json::from_str(text).map_err(|error| {
            let hint = r#"Fix that file. A hook is written {"hooks": {"PreToolUse": [{"command": "…"}]}}."#;
            Problem::new(Code::Config, format!("{}: {error}", path.display()), hint)
        })?;
        let mut hooks = Vec::new();
        for (name, entries) in settings.hooks.unwrap_or_default() {
            let Ok(occasion) = serde_json::from_value::<Occasion>(name.as_str().into()) else {
                self.warnings.push(format!("{}: there is no event {name:?}, so its hooks never run", path.display()));
                continue;
            };
            for entry in entries {
                match entry.into_hook(occasion) {
                    Ok(hook) => hooks.push(hook),
                    Err(pattern) => self.warnings.push(format!(
                        "{}: {pattern:?} is no regular expression, so its hook never runs",
                        path.display()
                    )),
                }
            }
        }
        self.all.splice(..0, hooks);
        Ok(())
    }

    pub fn due(&self, occasion: Occasion, tool: Option<&str>) -> Vec<Hook> {
        let matches = |hook: &Hook| {
            hook.tools.as_ref().zip(tool).is_none_or(|(tools, name)| tools.is_match(name.as_bytes()) == Ok(true))
        };
        self.all.iter().filter(|hook| hook.occasion == occasion && matches(hook)).cloned().collect()
    }
}

impl Entry {
    /// The error is its pattern.
    fn into_hook(self, occasion: Occasion) -> Result<Hook, String> {
        let Self { command, pattern, timeout, cwd, env } = self;
        let tools = (!matches!(pattern.as_str(), "" | "*")).then(|| RegexMatcher::new(&format!("^(?:{pattern})$")));
        let usual = if occasion.can_block() || occasion == Occasion::PermissionRequest { 5000 } else { 30_000 };
        let timeout = Duration::from_millis(if timeout == 0 { usual } else { timeout });
        Ok(Hook {
            occasion,
            command,
            timeout,
            cwd,
            env: env.unwrap_or_default(),
            tools: tools.transpose().or(Err(pattern))?,
        })
    }
}
