//! A call and its result, as an editor draws them.

use std::path::Path;

use agent_client_protocol::v1::{schema as acp, schema::ToolKind};
use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_proto::{
    change::{Cause, FileChange, Version},
    event::Outcome,
    method::BlobGet,
    transcript::{CallEnding, CallItem, ItemId},
};
use serde_json::Value;

use super::thread::EditorThread;
use crate::view::{
    markdown::fenced,
    text::{capitalised, one_line},
};

const MAX_DIFFS: usize = 20;
const TITLE: usize = 200;

/// The id that the editor knows a call by: the model's own, if it is the model's.
pub fn editors_id(item: &ItemId, call: &CallItem) -> String {
    call.call.as_ref().map_or_else(|| format!("check-{item}"), ToString::to_string)
}

/// A call as the editor is first told of it. Its paths start from `root`.
pub fn announce(item: &ItemId, call: &CallItem, root: &Path) -> acp::ToolCall {
    if let Some(title) = &call.title {
        let title = one_line(&format!("{}: {}", capitalised(title), call.subject), TITLE);
        return acp::ToolCall::new(editors_id(item, call), title)
            .kind(ToolKind::Execute)
            .status(acp::ToolCallStatus::InProgress);
    }
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let kind = match call.name.as_str() {
        "read_file" | "ls" | "job_output" => ToolKind::Read,
        "write_file" | "edit_file" | "multi_edit" => ToolKind::Edit,
        "move_file" => ToolKind::Move,
        "grep" | "glob" | "recall" => ToolKind::Search,
        "bash" | "job_kill" => ToolKind::Execute,
        "web_fetch" => ToolKind::Fetch,
        "task" | "todo_write" | "update_goal" => ToolKind::Think,
        _ => ToolKind::Other,
    };
    let title = if call.name == "bash" { call.subject.clone() } else { format!("{} {}", call.name, call.subject) };
    let line = arguments["offset"].as_u64().and_then(|line| u32::try_from(line).ok());
    // The arguments of a tool that is not ours may be called `path` and mean anything.
    let path_keys: &[&str] = if kind == ToolKind::Other { &[] } else { &["path", "destination_path"] };
    let paths = path_keys.iter().filter_map(|key| arguments[key].as_str());
    let locations = paths.map(|path| acp::ToolCallLocation::new(root.join(path)).line(line));
    acp::ToolCall::new(editors_id(item, call), one_line(&title, TITLE))
        .kind(kind)
        .locations(locations.collect())
        .raw_input(arguments)
}

pub fn output(text: &str) -> acp::ToolCallContent {
    fenced(&anstream::adapter::strip_str(text).to_string()).into()
}

/// A call's result. Its diffs are of what the host saw change, not of what the model asked for.
pub async fn result(thread: &EditorThread, result: &CallEnding) -> acp::ToolCallUpdateFields {
    let mut content = Vec::new();
    for change in result.changes.iter().take(MAX_DIFFS) {
        content.extend(diff(thread, change).await.map(acp::ToolCallContent::Diff));
    }
    if content.is_empty() || result.changes.iter().any(|change| change.by != Cause::Tool) {
        content.insert(0, output(&result.whole_output()));
    }
    let status =
        if result.outcome == Outcome::Ok { acp::ToolCallStatus::Completed } else { acp::ToolCallStatus::Failed };
    acp::ToolCallUpdateFields::new().status(status).content(content)
}

/// `None` for a file that is not text, or whose content is no longer stored.
async fn diff(thread: &EditorThread, change: &FileChange) -> Option<acp::Diff> {
    let (before, after) = (text_of(thread, change.before).await?, text_of(thread, change.after).await?);
    Some(acp::Diff::new(thread.root.join(&change.path), after.unwrap_or_default()).old_text(before))
}

async fn text_of(thread: &EditorThread, version: Option<Version>) -> Option<Option<String>> {
    let Some(version) = version else { return Some(None) };
    let encoded = thread.link.call(BlobGet { id: version.content }).await.ok()?;
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Some)
}
