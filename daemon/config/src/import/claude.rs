//! Claude Code's settings files, the hooks in them, and its names for our tools.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

/// Claude Code's settings files in a workspace. The later one's hooks run first.
pub(crate) const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];

pub(crate) fn user_settings_path() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".claude/settings.json"))
}

/// The text of a settings file, with nothing left in it but its hooks. It is empty if the file has none.
///
/// Claude Code rewrites the other settings all the time, and that must not end the user's trust in a project.
pub(crate) fn hooks_text(text: &str) -> String {
    let settings: Value = serde_json::from_str(text).unwrap_or_default();
    if settings["hooks"].as_object().is_none_or(Map::is_empty) || settings["disableAllHooks"] == true {
        return String::new();
    }
    json!({"hooks": settings["hooks"]}).to_string()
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
