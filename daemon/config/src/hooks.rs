//! The hooks that are in force, and which of them are due at an event.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use reasonix_proto::Environment;
use serde::{Deserialize, Serialize};

use crate::{
    guard_keys::is_near,
    import::{
        claude::{claude_alias, claude_tool_name},
        hooks::{DeclaredHooks, HookFields, HookFormat},
    },
    package::Package,
};

const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

/// A point of the work at which hooks run. Each has the name that a `settings.json` gives it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookEvent {
    /// Before a session's first request to its model.
    SessionStart,
    /// Before a message or an objective is stored.
    UserPromptSubmit,
    /// When an approval is opened.
    PermissionRequest,
    /// After a call is permitted, and before it runs.
    PreToolUse,
    /// After a call that was not refused.
    PostToolUse,
    /// After [`Self::PostToolUse`], if the call failed.
    PostToolUseFailure,
    /// After a reply that has reasoning.
    #[serde(rename = "PostLLMCall")]
    PostLlmCall,
    /// Before a summary is written.
    PreCompact,
    /// When a request is opened, or a goal stops.
    Notification,
    /// When a turn ends, or a goal ends or stops for a person.
    Stop,
    /// After [`Self::Stop`], if the work did not end well.
    StopFailure,
    /// Like [`Self::Stop`], for a subagent.
    SubagentStop,
    /// When a goal ends, or a session is removed.
    SessionEnd,
}

impl HookEvent {
    /// Whether a hook can refuse what is about to happen.
    pub fn can_block(self) -> bool {
        matches!(self, Self::PreToolUse | Self::UserPromptSubmit)
    }
}

/// A command of the user's, ready to run at an event.
#[derive(Debug, Clone)]
pub struct Hook {
    /// When it runs.
    pub event: HookEvent,
    /// The line for the shell.
    pub command: String,
    /// How long it may run.
    pub timeout: Duration,
    /// Its working folder as it was written, which is empty for the workspace's root.
    pub cwd: String,
    /// The variables that it gets besides the session's.
    pub env: Environment,
    /// Whether it expects Claude Code's input, and may answer as Claude Code's hooks do.
    pub is_claude_format: bool,
    /// Why it cannot run, if it is a guard that is written wrongly. It then refuses all that it is for.
    pub defect: Option<String>,
    /// Matches the names of the tools that it is for. `None` stands for all tools.
    matcher: Option<RegexMatcher>,
}

/// Why a hook that is written in a file never runs.
#[derive(Debug, thiserror::Error)]
enum InvalidHook {
    #[error("an entry for {0:?} has no `command`")]
    NoCommand(HookEvent),
    #[error("{0:?} is no regular expression")]
    Pattern(String),
}

impl Hook {
    fn new(
        event: HookEvent,
        format: HookFormat,
        fields: HookFields,
        package: Option<&Package>,
    ) -> Result<Self, InvalidHook> {
        let HookFields { command, args, pattern, timeout, cwd, env, .. } = fields;
        let command = command.ok_or(InvalidHook::NoCommand(event))?;
        let matcher = match pattern.as_str() {
            "" | "*" => None,
            _ => Some(RegexMatcher::new(&format!("^(?:{pattern})$")).map_err(|_| InvalidHook::Pattern(pattern))?),
        };
        Ok(Self {
            event,
            command: shell_line(command, args, package),
            timeout: time_limit(timeout, event, format),
            cwd,
            env: package.into_iter().flat_map(Package::variables).chain(env.unwrap_or_default()).collect(),
            is_claude_format: format == HookFormat::ClaudeCode,
            defect: None,
            matcher,
        })
    }

    /// Stands in for a guard that cannot run. Where its `pattern` is what is wrong, it is for all tools.
    fn defective(event: HookEvent, format: HookFormat, pattern: String, defect: String) -> Option<Self> {
        let with_pattern = |pattern| {
            Self::new(
                event,
                format,
                HookFields { command: Some(String::new()), pattern, ..HookFields::default() },
                None,
            )
        };
        let hook = with_pattern(pattern).or_else(|_| with_pattern(String::new())).ok()?;
        Some(Self { defect: Some(defect), ..hook })
    }

    /// Whether the hook is for the tool with this name. At some events, Claude Code's hooks match a reason instead.
    pub fn matches(&self, name: &str) -> bool {
        let Some(matcher) = &self.matcher else { return true };
        let is_match = |name: &str| matcher.is_match(name.as_bytes()) == Ok(true);
        is_match(name)
            || self.is_claude_format && (is_match(claude_tool_name(name)) || claude_alias(name).is_some_and(is_match))
    }

    /// False for a hook of Claude Code's that is only for reasons to start or end a session which never come up here.
    fn can_be_due(&self) -> bool {
        match self.event {
            HookEvent::SessionStart if self.is_claude_format => self.matches("startup"),
            HookEvent::SessionEnd if self.is_claude_format => self.matches("other"),
            _ => true,
        }
    }
}

/// The line for the shell, with the paths of a package's own files made absolute.
fn shell_line(command: String, args: Option<Vec<String>>, package: Option<&Package>) -> String {
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let resolve = |word: &str| package.map_or(word.into(), |package| package.resolve_word(word));
    if let Some(args) = args {
        return [command].iter().chain(&args).map(|word| quote(&resolve(word))).collect::<Vec<_>>().join(" ");
    }
    let (program, rest) = command.split_once(' ').unwrap_or((&command, ""));
    // The shell fills in a variable by itself.
    if program.contains('$') || resolve(program) == program {
        return command;
    }
    format!("{} {rest}", quote(&resolve(program))).trim_end().into()
}

/// `written` is the hook's `timeout`, in the unit of its format.
fn time_limit(written: f64, event: HookEvent, format: HookFormat) -> Duration {
    let holds_work_up =
        matches!(event, HookEvent::PreToolUse | HookEvent::UserPromptSubmit | HookEvent::PermissionRequest);
    let seconds = match format {
        HookFormat::ClaudeCode if written > 0.0 => written,
        HookFormat::ClaudeCode => 60.0,
        HookFormat::Reasonix if written > 0.0 => written * 0.001,
        HookFormat::Reasonix if holds_work_up => 5.0,
        HookFormat::Reasonix => 30.0,
    };
    Duration::from_secs_f64(seconds.min(MAX_TIMEOUT_SECONDS))
}

/// All the hooks of a config, in the order in which they run.
#[derive(Debug, Clone, Default)]
pub struct Hooks {
    all: Vec<Hook>,
    /// Says which hooks will never run, and why.
    pub(crate) warnings: Vec<String>,
}

impl Hooks {
    /// Adds the hooks that the file at `path` declares, to run before those that are here already.
    ///
    /// `package` is the one that the file belongs to, if any. A hook that cannot run is left out, with a warning,
    /// unless it is a guard.
    pub fn add(&mut self, path: &Path, declared: DeclaredHooks, package: Option<&Package>) {
        let path = path.display();
        let mut added = Vec::new();
        for (name, entries) in declared {
            let Ok(event) = serde_json::from_value::<HookEvent>(name.as_str().into()) else {
                let defect = format!("{path}: there is no event {name:?}");
                self.warnings.push(format!("{defect}, so its hooks never run"));
                if is_near(&name, "PreToolUse") {
                    added.extend(Hook::defective(HookEvent::PreToolUse, HookFormat::Reasonix, String::new(), defect));
                }
                continue;
            };
            for entry in entries {
                let format = entry.format();
                for fields in entry.into_hooks() {
                    let pattern = fields.pattern.clone();
                    match Hook::new(event, format, fields, package) {
                        Ok(hook) => added.push(hook),
                        Err(error) if event == HookEvent::PreToolUse => {
                            added.extend(Hook::defective(event, format, pattern, format!("{path}: {error}")))
                        }
                        Err(error) => self.warnings.push(format!("{path}: {error}, so its hook never runs")),
                    }
                }
            }
        }
        added.retain(Hook::can_be_due);
        self.all.splice(..0, added);
    }

    /// The hooks to run at `event`. If the event is about a call, `tool` is the name of its tool.
    pub fn due(&self, event: HookEvent, tool: Option<&str>) -> Vec<Hook> {
        let is_due = |hook: &&Hook| hook.event == event && tool.is_none_or(|name| hook.matches(name));
        self.all.iter().filter(is_due).cloned().collect()
    }

    /// The scripts in the folder `root` that hooks run. Whoever can write one can run a program outside the sandbox.
    pub fn scripts_in(&self, root: &Path) -> Vec<PathBuf> {
        const SCRIPT_ENDINGS: [&str; 9] = ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl"];
        let is_script = |file: &PathBuf| {
            let is_executable = reasonix_base::files::mode(file).is_some_and(|mode| mode & 0o100 != 0);
            file.starts_with(root)
                && file.is_file()
                && (is_executable
                    || file.extension().is_some_and(|end| SCRIPT_ENDINGS.iter().any(|known| end == *known)))
        };
        let files = self.all.iter().flat_map(|hook| {
            hook.command.split([' ', '"', '\'', ';']).map(|word| match word.rsplit_once("PROJECT_DIR") {
                Some((_, rest)) => root.join(rest.trim_start_matches(['}', '/'])),
                // What follows a quoted variable begins with a slash.
                None if !Path::new(word).exists() => root.join(&hook.cwd).join(word.trim_start_matches('/')),
                None => root.join(&hook.cwd).join(word),
            })
        });
        files.filter(is_script).map(|file| file.components().collect()).collect()
    }

    /// The command line of each hook.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|hook| hook.command.as_str())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// `expected` has each hook that is due before `tool`, as `COMMAND for TIMEOUT`, and then each warning.
    #[track_caller]
    fn check(entry: Value, tool: &str, expected: &[&str]) {
        let mut hooks = Hooks::default();
        hooks.add(Path::new("f"), serde_json::from_value(json!({"PreToolUse": [entry]})).unwrap(), None);
        let due = hooks.due(HookEvent::PreToolUse, Some(tool));
        let due =
            due.iter().map(|hook| hook.defect.clone().unwrap_or(format!("{} for {:?}", hook.command, hook.timeout)));
        assert_eq!(due.chain(hooks.warnings).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn reasonixs_form_matches_whole_names_and_counts_milliseconds() {
        check(json!({"command": "a"}), "bash", &["a for 5s"]);
        check(json!({"command": "a", "match": "bash|ls", "timeout": 2000}), "ls", &["a for 2s"]);
        check(json!({"command": "a", "match": "read"}), "read_file", &[]);
        check(json!({"command": "a", "match": "Bash"}), "bash", &[]);
        check(json!({"command": "a b", "args": ["it's"]}), "bash", &[r"'a b' 'it'\''s' for 5s"]);
    }

    #[test]
    fn claude_codes_form_matches_its_own_names_and_counts_seconds() {
        let entry = json!({"matcher": "Edit", "hooks": [{"command": "a"}, {"command": "b", "timeout": 2}]});
        check(entry.clone(), "edit_file", &["a for 60s", "b for 2s"]);
        check(entry.clone(), "multi_edit", &["a for 60s", "b for 2s"]);
        check(entry, "write_file", &[]);
    }

    #[test]
    fn a_guard_that_cannot_run_stays_due() {
        let bad_pattern = "f: \"(\" is no regular expression";
        check(json!({"command": "a", "match": "("}), "bash", &[bad_pattern]);
        let no_command = "f: an entry for PreToolUse has no `command`";
        check(json!({"hooks": [{"type": "prompt"}]}), "bash", &[no_command]);
    }
}
