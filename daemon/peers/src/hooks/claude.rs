//! What a hook that was written for Claude Code reads, and how it says no.

use std::path::Path;

use reasonix_config::claude_tool_name;
use serde_json::{Map, Value, json};

/// Our input for a hook, with the keys and the tool names that Claude Code uses.
pub(super) fn input(ours: Map<String, Value>, root: &Path) -> Map<String, Value> {
    let tool = ours.get("toolName").and_then(Value::as_str).unwrap_or_default().to_owned();
    let rename = |(key, mut value): (String, Value)| {
        let key = match key.as_str() {
            "event" => "hook_event_name",
            "sessionId" => "session_id",
            "lastAssistantText" => "last_assistant_message",
            "isInterrupt" => "is_interrupt",
            "toolName" => return ("tool_name".into(), claude_tool_name(&tool).into()),
            "toolResult" if tool == "bash" => return ("tool_response".into(), json!({"stdout": value, "stderr": ""})),
            "toolResult" => "tool_response",
            "toolArgs" => {
                if let Some(path) = value["path"].as_str().map(|path| root.join(path)) {
                    value["file_path"] = path.to_string_lossy().into();
                }
                "tool_input"
            }
            other => other,
        };
        (key.into(), value)
    };
    ours.into_iter().map(rename).collect()
}

/// What a hook that has printed this wants the model to know.
pub fn context_for_model(output: String) -> String {
    match serde_json::from_str::<Value>(&output) {
        Ok(json @ Value::Object(_)) if json["hookSpecificOutput"].is_object() => {
            json["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().into()
        }
        _ => output,
    }
}

/// The reason, if a hook that exited with 0 printed an objection. A wish to have a person asked counts as one.
pub(super) fn objection(output: &str) -> Option<String> {
    let answer: Value = serde_json::from_str(output).ok()?;
    let specific = &answer["hookSpecificOutput"];
    let objects = answer["decision"] == "block"
        || answer["continue"] == false
        || matches!(specific["permissionDecision"].as_str(), Some("deny" | "ask"));
    let reasons = [&specific["permissionDecisionReason"], &answer["reason"], &answer["stopReason"]];
    objects.then(|| reasons.into_iter().find_map(Value::as_str).unwrap_or("no").into())
}
