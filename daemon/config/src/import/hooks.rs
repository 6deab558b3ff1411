//! Hooks as a `settings.json` or a package's manifest writes them, in Reasonix's form or in Claude Code's.

use std::{collections::BTreeMap, path::Path};

use reasonix_proto::{Code, Environment, Problem};
use serde::Deserialize;

use crate::text::parse_json_object;

/// The name of the file with the user's hooks, in a config folder.
pub(crate) const USER_SETTINGS: &str = "settings.json";
/// The path of the file with a project's hooks, in its workspace.
pub(crate) const PROJECT_SETTINGS: &str = ".reasonix/settings.json";

/// Hooks as they are written, by the name of their event. [`Hooks::add`](crate::Hooks::add) makes them ready to run.
pub type DeclaredHooks = BTreeMap<String, Vec<HookEntry>>;

/// One item in an event's list: a hook in Reasonix's form, or in Claude Code's a `matcher` with a list of hooks.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "HookFields")]
pub struct HookEntry(HookFields);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, expecting = "an object with a `command`")]
pub(crate) struct HookFields {
    pub(crate) command: Option<String>,
    /// If these are given, `command` is a program and not a line for the shell.
    pub(crate) args: Option<Vec<String>>,
    /// A regular expression for the names of the tools that the hook is for.
    #[serde(rename = "match", alias = "matcher")]
    pub(crate) pattern: String,
    /// In milliseconds for Reasonix, and in seconds for Claude Code. 0 stands for the default.
    pub(crate) timeout: f64,
    pub(crate) cwd: String,
    pub(crate) env: Option<Environment>,
    pub(crate) hooks: Option<Vec<HookFields>>,
}

/// Which agent a hook was written for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum HookFormat {
    Reasonix,
    ClaudeCode,
}

impl TryFrom<HookFields> for HookEntry {
    type Error = serde::de::value::Error;

    fn try_from(fields: HookFields) -> Result<Self, Self::Error> {
        if fields.command.is_none() && fields.hooks.is_none() {
            return Err(serde::de::Error::missing_field("command"));
        }
        Ok(Self(fields))
    }
}

impl HookEntry {
    pub(crate) fn format(&self) -> HookFormat {
        if self.0.hooks.is_some() { HookFormat::ClaudeCode } else { HookFormat::Reasonix }
    }

    /// The entry's hooks, each with the pattern that applies to it.
    pub(crate) fn into_hooks(mut self) -> Vec<HookFields> {
        let Some(hooks) = self.0.hooks.take() else { return vec![self.0] };
        hooks.into_iter().map(|hook| HookFields { pattern: self.0.pattern.clone(), ..hook }).collect()
    }
}

/// The hooks in the text of a `settings.json`. `path` is only for the error.
pub(crate) fn parse(path: &Path, text: &str) -> Result<DeclaredHooks, Problem> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object")]
    struct SettingsFile {
        hooks: Option<DeclaredHooks>,
    }
    let settings: SettingsFile = parse_json_object(text).map_err(|error| {
        let hint = r#"Fix that file. A hook is written {"hooks": {"PreToolUse": [{"command": "…"}]}}."#;
        Problem::new(Code::Config, format!("{}: {error}", path.display()), hint)
    })?;
    Ok(settings.hooks.unwrap_or_default())
}

/// Adds `more` to `hooks`, after those that each event has already.
pub(crate) fn append(hooks: &mut DeclaredHooks, more: DeclaredHooks) {
    for (event, entries) in more {
        hooks.entry(event).or_default().extend(entries);
    }
}
