//! Claude Code's settings files, the hooks in them, and its names for our tools.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

/// Claude Code's settings files in a workspace. The later one's hooks run first.
pub(crate) const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];

pub(crate) fn user_settings_path() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".claude/settings.json"))
}

/// The text of a settings file, with nothing left in it but its hooks and its `env`. It is empty if the file has neither.
///
/// Claude Code rewrites the other settings all the time, and that must not end the user's trust in a project.
pub(crate) fn hooks_text(text: &str) -> String {
    let settings: Value = serde_json::from_str(text).unwrap_or_default();
    let is_in_force = |key: &&str| {
        settings[*key].as_object().is_some_and(|table| !table.is_empty())
            && (*key != "hooks" || settings["disableAllHooks"] != true)
    };
    let kept: Map<String, Value> =
        ["hooks", "env"].into_iter().filter(is_in_force).map(|key| (key.into(), settings[key].clone())).collect();
    if kept.is_empty() { String::new() } else { json!(kept).to_string() }
}

/// The variables that a settings file gives to commands.
pub(crate) fn variables(text: &str) -> impl Iterator<Item = (String, String)> + use<> {
    let settings: Value = serde_json::from_str(text).unwrap_or_default();
    let as_text =
        |(name, value): (String, Value)| (name, value.as_str().map_or_else(|| value.to_string(), String::from));
    settings["env"].as_object().cloned().into_iter().flatten().map(as_text)
}

/// What Claude Code calls one of our tools. A tool that it does not have keeps its name.
pub fn claude_tool_name(tool: &str) -> &str {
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

/// A second name by which a hook for Claude Code may match one of our tools.
pub(crate) fn claude_alias(tool: &str) -> Option<&'static str> {
    match tool {
        // A guard on edits must guard every kind of edit.
        "multi_edit" => Some("Edit"),
        "task" => Some("Agent"),
        _ => None,
    }
}
