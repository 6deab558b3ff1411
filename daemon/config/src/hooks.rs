//! The hooks that a `settings.json` or a package declares, in Reasonix's form or Claude Code's.

use std::{collections::BTreeMap, path::Path, time::Duration};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use reasonix_proto::{Code, Environment, Problem};
use serde::{Deserialize, Serialize};

use crate::{Package, file::json_object};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookEvent {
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

impl HookEvent {
    /// Whether a hook can refuse what is about to happen.
    pub fn can_block(self) -> bool {
        matches!(self, Self::PreToolUse | Self::UserPromptSubmit)
    }
}

#[derive(Debug, Clone)]
pub struct Hook {
    pub occasion: HookEvent,
    pub command: String,
    pub timeout: Duration,
    pub cwd: String,
    pub env: Environment,
    /// Whether it expects Claude Code's input, and may answer as its hooks do.
    pub is_claudes: bool,
    /// `None` is every tool.
    tools: Option<RegexMatcher>,
}

#[derive(Debug, Clone, Default)]
pub struct Hooks {
    all: Vec<Hook>,
    /// Says which will never run.
    pub warnings: Vec<String>,
}

/// By the name of their event.
pub type Declared = BTreeMap<String, Vec<Entry>>;

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Settings {
    hooks: Option<Declared>,
}

/// A hook, or in Claude Code's form a `matcher` with a list of them.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Written")]
pub struct Entry(Written);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, expecting = "an object with a `command`")]
struct Written {
    command: Option<String>,
    /// With these, `command` is a program and not a line for the shell.
    args: Option<Vec<String>>,
    #[serde(rename = "match", alias = "matcher")]
    pattern: String,
    timeout: f64,
    cwd: String,
    env: Option<Environment>,
    hooks: Option<Vec<Written>>,
}

impl TryFrom<Written> for Entry {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        (written.command.is_some() || written.hooks.is_some()).then_some(Self(written)).ok_or("missing field `command`")
    }
}

pub fn parse(path: &Path, text: &str) -> Result<Declared, Problem> {
    let settings: Settings = json_object(text).map_err(|error| {
        let hint = r#"Fix that file. A hook is written {"hooks": {"PreToolUse": [{"command": "…"}]}}."#;
        Problem::new(Code::Config, format!("{}: {error}", path.display()), hint)
    })?;
    Ok(settings.hooks.unwrap_or_default())
}

/// What Claude Code calls one of our tools.
pub fn claudes_name(tool: &str) -> &str {
    match tool {
        "bash" => "Bash",
        "read_file" => "Read",
        "write_file" => "Write",
        "edit_file" => "Edit",
        "multi_edit" => "MultiEdit",
        "ls" => "LS",
        "glob" => "Glob",
        "grep" => "Grep",
        "web_fetch" => "WebFetch",
        "task" => "Task",
        "run_skill" => "Skill",
        "todo_write" => "TodoWrite",
        other => other,
    }
}

impl Hook {
    pub fn matches(&self, name: &str) -> bool {
        let is_match = |name: &str| self.tools.as_ref().is_none_or(|tools| tools.is_match(name.as_bytes()) == Ok(true));
        // A guard on edits is a guard on every kind of them.
        let other = match name {
            "multi_edit" => "Edit",
            "task" => "Agent",
            _ => name,
        };
        is_match(name) || self.is_claudes && (is_match(claudes_name(name)) || is_match(other))
    }
}

impl Hooks {
    /// Puts a file's hooks before those that are known.
    pub fn take(&mut self, path: &Path, text: &str) -> Result<(), Problem> {
        parse(path, text).map(|declared| self.add(path, declared, None))
    }

    /// The same for one of Claude Code's files, whose faults are not ours to stop for.
    pub fn take_claudes(&mut self, path: &Path, text: &str) {
        if let Err(problem) = self.take(path, text) {
            self.warnings.push(format!("{problem}, so its hooks never run"));
        }
    }

    pub fn add(&mut self, path: &Path, declared: Declared, package: Option<&Package>) {
        let mut hooks = Vec::new();
        for (name, entries) in declared {
            let Ok(occasion) = serde_json::from_value::<HookEvent>(name.as_str().into()) else {
                self.warnings.push(format!("{}: there is no event {name:?}, so its hooks never run", path.display()));
                continue;
            };
            for Entry(mut entry) in entries {
                let (pattern, inner) = (entry.pattern.clone(), entry.hooks.take());
                let is_claudes = inner.is_some();
                for written in inner.unwrap_or(vec![entry]) {
                    match (Written { pattern: pattern.clone(), ..written }).into_hook(occasion, is_claudes, package) {
                        // Claude Code's other reasons for these never come up here.
                        Ok(hook) if is_claudes && occasion == HookEvent::SessionStart && !hook.matches("startup") => {}
                        Ok(hook) if is_claudes && occasion == HookEvent::SessionEnd && !hook.matches("other") => {}
                        Ok(hook) => hooks.push(hook),
                        Err(why) => self.warnings.push(format!("{}: {why}, so its hook never runs", path.display())),
                    }
                }
            }
        }
        self.all.splice(..0, hooks);
    }

    pub fn due(&self, occasion: HookEvent, tool: Option<&str>) -> Vec<Hook> {
        self.all
            .iter()
            .filter(|hook| hook.occasion == occasion && tool.is_none_or(|name| hook.matches(name)))
            .cloned()
            .collect()
    }

    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|hook| hook.command.as_str())
    }
}

impl Written {
    fn into_hook(self, occasion: HookEvent, is_claudes: bool, package: Option<&Package>) -> Result<Hook, String> {
        let Self { command, args, pattern, timeout, cwd, env, .. } = self;
        let mut command = command.ok_or(format!("an entry for {occasion:?} has no `command`"))?;
        let tools = (!matches!(pattern.as_str(), "" | "*")).then(|| RegexMatcher::new(&format!("^(?:{pattern})$")));
        let (unit, usual) = match occasion {
            _ if is_claudes => (1.0, 60.0),
            HookEvent::PreToolUse | HookEvent::UserPromptSubmit | HookEvent::PermissionRequest => (0.001, 5.0),
            _ => (0.001, 30.0),
        };
        let quoted = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
        let placed = |word: &str| package.map_or(word.into(), |package| package.place(word));
        match (args, command.split_once(' ').unwrap_or((&command, ""))) {
            (Some(args), _) => {
                command =
                    [&command].into_iter().chain(&args).map(|word| quoted(&placed(word))).collect::<Vec<_>>().join(" ")
            }
            (None, (first, rest)) if !first.contains('$') && placed(first) != first => {
                command = format!("{} {rest}", quoted(&placed(first))).trim_end().into()
            }
            _ => {}
        }
        Ok(Hook {
            occasion,
            command,
            timeout: Duration::from_secs_f64(if timeout > 0.0 { (timeout * unit).min(86_400.0) } else { usual }),
            cwd,
            env: package.into_iter().flat_map(Package::variables).chain(env.unwrap_or_default()).collect(),
            is_claudes,
            tools: tools.transpose().or(Err(format!("{pattern:?} is no regular expression")))?,
        })
    }
}
