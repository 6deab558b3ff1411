//! The tools that MCP servers and extensions add: their names, which of them are in the prefix, and how the model
//! hears of the rest.

use std::collections::{BTreeMap, BTreeSet};

use reasonix_proto::event::ToolSpec;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::host_text::abridge;

/// The tool that finds and calls those which are not in the prefix.
pub const USE_TOOL: &str = "use_tool";
pub const TOPIC: &str = "notes on added tools";

/// The longest name that every provider takes.
const MAX_NAME: usize = 64;
/// With the built-in tools, still below any provider's limit.
const MAX_IN_PREFIX: usize = 80;
const MAX_DESCRIPTION: usize = 2000;
const MAX_NAMED: usize = 60;

/// A tool as its source describes it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeclaredTool {
    pub name: String,
    pub description: String,
    pub input_schema: Map<String, Value>,
    pub read_only: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ToolSource {
    Server(String),
    Extension(String),
}

impl ToolSource {
    /// What its tools' names start with. A rule with this name covers them all.
    pub fn group(&self) -> String {
        match self {
            Self::Server(name) => format!("mcp__{}", plain(name)),
            Self::Extension(name) => format!("ext__{}", plain(name)),
        }
    }

    pub fn name_for(&self, own: &str) -> String {
        let name = format!("{}__{}", self.group(), plain(own));
        if name.len() > MAX_NAME { self.marked(own) } else { name }
    }

    /// A name that no other tool has.
    fn marked(&self, own: &str) -> String {
        let (group, own_plain) = (self.group(), plain(own));
        let mark = format!("_{:08x}", fnv(format!("{self}\0{own}").as_bytes()));
        // The tool's own name says most, so the server's is cut first.
        let group = &group[..group.len().min((MAX_NAME - mark.len() - 2).saturating_sub(own_plain.len()).max(20))];
        let name = format!("{group}__{own_plain}");
        format!("{}{mark}", &name[..name.len().min(MAX_NAME - mark.len())])
    }
}

impl std::fmt::Display for ToolSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Server(name) => write!(f, "the MCP server {name}"),
            Self::Extension(name) => write!(f, "the extension {name}"),
        }
    }
}

/// Whether a name is of the kind that sources give.
pub fn is_added(tool: &str) -> bool {
    tool.starts_with("mcp__") || tool.starts_with("ext__")
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Names are stored, so this must be the same in every build, which the standard hasher is not.
fn fnv(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}

/// Whether a profile's list of tools has this one, by its name or its group's.
pub fn is_listed(list: &[String], tool: &str, source: &ToolSource) -> bool {
    list.iter().any(|listed| listed == tool || listed.trim_end_matches("__*") == source.group())
}

#[derive(Debug, Clone, PartialEq)]
pub struct CatalogTool {
    pub spec: ToolSpec,
    pub source: ToolSource,
    pub own_name: String,
    pub read_only: bool,
}

impl CatalogTool {
    fn bytes(&self) -> usize {
        self.definition().len()
    }

    fn definition(&self) -> String {
        json!(self.spec).to_string()
    }
}

/// The same sources give the same offer, in whatever order they and their tools come.
#[derive(Debug, Default, PartialEq)]
pub struct ToolCatalog {
    pub tools: BTreeMap<String, CatalogTool>,
    /// What servers say of how to use them.
    advice: BTreeMap<ToolSource, String>,
}

impl ToolCatalog {
    pub fn of<'a>(sources: impl Iterator<Item = (ToolSource, &'a [DeclaredTool], Option<&'a str>)>) -> Self {
        let (mut offer, mut all) = (Self::default(), BTreeMap::new());
        for (source, tools, advice) in sources {
            for tool in tools {
                // One whose name needed no change comes first, and so keeps it.
                all.entry((plain(&tool.name) != tool.name, source.clone(), &tool.name)).or_insert(tool);
            }
            let advice = advice.map(str::trim).filter(|advice| !advice.is_empty());
            offer.advice.extend(advice.map(|advice| (source, abridge(advice, MAX_DESCRIPTION))));
        }
        for ((_, source, own), tool) in all {
            let name = Some(source.name_for(own)).filter(|name| !offer.tools.contains_key(name));
            let spec = ToolSpec {
                name: name.unwrap_or_else(|| source.marked(own)),
                description: abridge(tool.description.trim(), MAX_DESCRIPTION),
                parameters: portable(tool.input_schema.clone()),
            };
            offer.tools.insert(
                spec.name.clone(),
                CatalogTool { spec, source, own_name: own.clone(), read_only: tool.read_only },
            );
        }
        offer
    }

    /// Keeps only what a profile lists.
    pub fn limit_to(&mut self, list: &[String]) {
        self.tools.retain(|name, tool| is_listed(list, name, &tool.source));
        self.advice.retain(|source, _| self.tools.values().any(|tool| tool.source == *source));
    }

    fn by_source<'a>(tools: impl Iterator<Item = &'a CatalogTool>) -> BTreeMap<&'a ToolSource, Vec<&'a CatalogTool>> {
        let mut sources: BTreeMap<_, Vec<_>> = BTreeMap::new();
        tools.for_each(|tool| sources.entry(&tool.source).or_default().push(tool));
        sources
    }

    /// The tools that go in the prefix: whole sources, the smallest first, for as long as they fit in `room` bytes.
    pub fn for_prefix(&self, mut room: usize) -> Vec<ToolSpec> {
        let size = |tools: &Vec<&CatalogTool>| tools.iter().map(|tool| tool.bytes()).sum::<usize>();
        let mut sources: Vec<_> = Self::by_source(self.tools.values()).into_values().collect();
        sources.sort_by_cached_key(size);
        let mut chosen = Vec::new();
        for tools in sources {
            if let Some(left) = room.checked_sub(size(&tools)).filter(|_| chosen.len() + tools.len() <= MAX_IN_PREFIX) {
                room = left;
                chosen.extend(tools.into_iter().map(|tool| tool.spec.clone()));
            }
        }
        chosen.sort_by(|a, b| a.name.cmp(&b.name));
        chosen
    }

    /// What the model must be told besides the tools in its `prefix`, in about `room` bytes for each source.
    pub fn notes(&self, prefix: &[ToolSpec], room: usize) -> String {
        let can_search = prefix.iter().any(|tool| tool.name == USE_TOOL);
        let mut parts: Vec<String> =
            self.advice.iter().map(|(source, advice)| format!("From {source}:\n{}", abridge(advice, room))).collect();
        for (source, tools) in Self::by_source(self.tools.values().filter(|tool| !prefix.contains(&tool.spec))) {
            let (start, mut left) = (format!("{}__", source.group()), room);
            let lines = tools.iter().map(|tool| match can_search {
                true => tool.spec.name.strip_prefix(&start).unwrap_or(&tool.spec.name).to_owned(),
                false => tool.definition(),
            });
            let fits = |line: &String| left.checked_sub(line.len()).map(|rest| left = rest).is_some();
            let lines: Vec<String> = lines.take(MAX_NAMED).take_while(fits).collect();
            let more = if lines.len() < tools.len() {
                format!(" And {} more.", tools.len() - lines.len())
            } else {
                String::new()
            };
            parts.push(match can_search {
                true => format!(
                    "Find and call these tools of {source} with {USE_TOOL}. Each name starts with {start}: {}.{more}",
                    lines.join(", ")
                ),
                false => format!(
                    "You can call these tools of {source}, whatever your list says:\n{}{more}",
                    lines.join("\n")
                ),
            });
        }
        let gone = prefix.iter().filter(|tool| is_added(&tool.name) && !self.tools.contains_key(&tool.name));
        let gone: Vec<&str> = gone.map(|tool| tool.name.as_str()).collect();
        parts.extend((!gone.is_empty()).then(|| format!("These tools are gone: {}.", gone.join(", "))));
        parts.join("\n\n")
    }

    /// By its full name, or by its own if only one source has that.
    pub fn find(&self, name: &str) -> Option<&CatalogTool> {
        let mut namesakes = self.tools.values().filter(|tool| tool.own_name == name || plain(&tool.own_name) == name);
        self.tools.get(name).or_else(|| namesakes.next().filter(|_| namesakes.next().is_none()))
    }

    /// The definitions of the best matches, and the names of the next best.
    pub fn search(&self, query: &str, room: usize) -> String {
        let query = query.to_lowercase();
        let words: BTreeSet<&str> =
            query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let texts: Vec<_> = self
            .tools
            .values()
            .map(|tool| (tool, tool.spec.name.to_lowercase(), tool.spec.description.to_lowercase()))
            .collect();
        // A word counts for more the fewer tools have it, and most in a name.
        let rarity = |word: &str| {
            1.0 / texts.iter().filter(|(_, name, about)| name.contains(word) || about.contains(word)).count().max(1)
                as f64
        };
        let words: Vec<(&str, f64)> = words.into_iter().take(20).map(|word| (word, rarity(word))).collect();
        let asked = self.find(query.trim());
        let mut found: Vec<(f64, &CatalogTool)> = Vec::new();
        for (tool, name, about) in &texts {
            let weight = |word: &str| {
                let is_whole = name.split(['_', '-']).any(|part| part == word);
                u8::from(is_whole) * 2 + u8::from(name.contains(word)) + u8::from(about.contains(word))
            };
            let score: f64 = words.iter().map(|(word, rarity)| f64::from(weight(word)) * rarity).sum();
            let score = if asked == Some(tool) { f64::INFINITY } else { score };
            found.extend((score > 0.0 || words.is_empty()).then_some((score, *tool)));
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut text, mut names) = (String::new(), Vec::new());
        for (nth, (_, tool)) in found.iter().take(MAX_NAMED).enumerate() {
            match nth == 0 || nth < 5 && text.len() + tool.bytes() < room {
                true => text += &(tool.definition() + "\n"),
                false => names.push(tool.spec.name.as_str()),
            }
        }
        match (found.len(), names.len()) {
            (0, _) => format!("None of the {} tools matches. Try other words.", self.tools.len()),
            (_, 0) => text,
            (all, _) => format!("{text}{all} tools match. The next best: {}", names.join(", ")),
        }
    }
}

/// Providers want a plain object at the top, with `properties`.
fn portable(mut schema: Map<String, Value>) -> Value {
    schema.shift_remove("$schema");
    let mut properties = schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for branches in ["allOf", "anyOf", "oneOf"].map(|key| schema.shift_remove(key)).iter().flatten() {
        let inner = branches.as_array().into_iter().flatten().filter_map(|branch| branch["properties"].as_object());
        for (name, property) in inner.flatten() {
            properties.entry(name).or_insert(property.clone());
        }
    }
    schema.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    schema.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn offer(sources: &[(String, Vec<String>)]) -> ToolCatalog {
        let declared = |name: &String| DeclaredTool { name: name.clone(), ..DeclaredTool::default() };
        let tools: Vec<Vec<_>> = sources.iter().map(|(_, names)| names.iter().map(declared).collect()).collect();
        ToolCatalog::of(
            sources.iter().zip(&tools).map(|((name, _), tools)| (ToolSource::Server(name.clone()), &tools[..], None)),
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn every_tool_gets_a_valid_name_of_its_own_in_any_order(
            sources in prop::collection::btree_map("[a_.é]{1,4}|s{70}", prop::collection::btree_set("[a_. 名]{0,4}|t{70}[ab]", 0..8), 1..5)
        ) {
            let mut sources: Vec<(String, Vec<String>)> = sources.into_iter().map(|(name, tools)| (name, tools.into_iter().collect())).collect();
            let first = offer(&sources);
            prop_assert_eq!(first.tools.len(), sources.iter().map(|(_, tools)| tools.len()).sum::<usize>());
            for name in first.tools.keys() {
                prop_assert!(name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)), "{}", name);
            }
            sources.reverse();
            sources.iter_mut().for_each(|(_, tools)| tools.reverse());
            prop_assert_eq!(first, offer(&sources));
        }
    }

    #[test]
    fn a_schema_becomes_one_that_every_provider_takes() {
        let given =
            json!({"$schema": "x", "anyOf": [{"properties": {"a": {"type": "string"}}}, {"properties": {"b": true}}]});
        let expected = json!({"type": "object", "properties": {"a": {"type": "string"}, "b": true}});
        assert_eq!(portable(given.as_object().unwrap().clone()), expected);
    }
}
