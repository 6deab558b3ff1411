//! What the model is told of added tools in a message, because it is not in the prefix.

use reasonix_proto::event::ToolSpec;

use super::{
    catalog::{CatalogTool, MAX_NAMED_TOOLS, ToolCatalog, by_source},
    source::{ToolSource, is_added},
};
use crate::host_text::abridge;

/// The name of the tool that finds and calls the tools which are not in the prefix.
pub const USE_TOOL: &str = "use_tool";

impl ToolCatalog {
    /// What the model must be told besides the tools in its `prefix`, in about `room` bytes for each source.
    pub fn notes(&self, prefix: &[ToolSpec], room: usize) -> String {
        let can_search = prefix.iter().any(|tool| tool.name == USE_TOOL);
        let mut parts: Vec<String> =
            self.instructions.iter().map(|(source, text)| format!("From {source}:\n{}", abridge(text, room))).collect();
        for (source, tools) in by_source(self.tools.values().filter(|tool| !prefix.contains(&tool.spec))) {
            parts.push(if can_search {
                names_note(source, &tools, room)
            } else {
                definitions_note(source, &tools, room)
            });
        }
        let gone = prefix.iter().filter(|tool| is_added(&tool.name) && !self.tools.contains_key(&tool.name));
        let gone: Vec<&str> = gone.map(|tool| tool.name.as_str()).collect();
        if !gone.is_empty() {
            parts.push(format!("These tools are gone: {}.", gone.join(", ")));
        }
        parts.join("\n\n")
    }
}

/// For a model that has `use_tool`, and so can look the definitions up.
fn names_note(source: &ToolSource, tools: &[&CatalogTool], room: usize) -> String {
    let start = format!("{}__", source.group());
    let names = tools.iter().map(|tool| tool.spec.name.strip_prefix(&start).unwrap_or(&tool.spec.name).to_owned());
    let list = list_within(room, names, ", ", ".");
    format!("Find and call these tools of {source} with {USE_TOOL}. Each name starts with {start}: {list}")
}

/// For a model that has no way to look the definitions up.
fn definitions_note(source: &ToolSource, tools: &[&CatalogTool], room: usize) -> String {
    let list = list_within(room, tools.iter().map(|tool| tool.definition()), "\n", "");
    format!("You can call these tools of {source}, whatever your list says:\n{list}")
}

/// As many items as fit in `room` bytes, then `end`, then how many more there are.
fn list_within(mut room: usize, items: impl ExactSizeIterator<Item = String>, separator: &str, end: &str) -> String {
    let total = items.len();
    let mut listed = Vec::new();
    for item in items.take(MAX_NAMED_TOOLS) {
        let Some(left) = room.checked_sub(item.len()) else { break };
        room = left;
        listed.push(item);
    }
    let more = if listed.len() < total { format!(" And {} more.", total - listed.len()) } else { String::new() };
    format!("{}{end}{more}", listed.join(separator))
}
