//! The added tools of a session, and which of them go in the prefix.

use std::collections::BTreeMap;

use reasonix_proto::event::ToolSpec;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::source::{ToolSource, is_listed, plain_name};
use crate::host_text::abridge;

/// Together with the built-in tools, this many are still below any provider's limit.
const MAX_TOOLS_IN_PREFIX: usize = 80;
const MAX_DESCRIPTION_BYTES: usize = 2000;
/// The most tools that one list for the model names.
pub(super) const MAX_NAMED_TOOLS: usize = 60;

/// A tool as its source describes it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeclaredTool {
    /// The name that its source knows it by.
    pub name: String,
    /// What it does, for the model.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Map<String, Value>,
    /// Whether its source says that it changes nothing.
    pub read_only: bool,
}

/// An added tool, with a name and a schema that every provider takes.
#[derive(Debug, Clone, PartialEq)]
pub struct CatalogTool {
    /// The tool as the model is told of it.
    pub spec: ToolSpec,
    /// The peer that runs it.
    pub source: ToolSource,
    /// The name that its source knows it by.
    pub own_name: String,
    /// Whether its source says that it changes nothing.
    pub read_only: bool,
    /// For each argument that the model knows by another name, the name that its source knows.
    own_argument_names: BTreeMap<String, String>,
}

impl CatalogTool {
    /// The model's arguments, under the names that the tool's source knows.
    pub fn own_arguments(&self, arguments: Map<String, Value>) -> Map<String, Value> {
        arguments
            .into_iter()
            .map(|(name, value)| (self.own_argument_names.get(&name).cloned().unwrap_or(name), value))
            .collect()
    }

    /// Its spec as JSON.
    pub(super) fn definition(&self) -> String {
        json!(self.spec).to_string()
    }
}

/// The tools that peers add. The same sources give the same catalog, in whatever order they and their tools come.
#[derive(Debug, Default, PartialEq)]
pub struct ToolCatalog {
    /// Every tool, by the name that the model knows it by.
    pub tools: BTreeMap<String, CatalogTool>,
    /// What servers say of how to use their tools.
    pub(super) instructions: BTreeMap<ToolSource, String>,
}

/// What one MCP server or extension declares.
pub struct SourceTools<'a> {
    /// The server or the extension.
    pub source: ToolSource,
    /// Its tools.
    pub tools: &'a [DeclaredTool],
    /// What it wants the model to know about them.
    pub instructions: Option<&'a str>,
}

impl ToolCatalog {
    /// The catalog of these sources.
    pub fn of<'a>(sources: impl IntoIterator<Item = SourceTools<'a>>) -> Self {
        let mut catalog = Self::default();
        let mut in_naming_order = BTreeMap::new();
        for SourceTools { source, tools, instructions } in sources {
            for tool in tools {
                // A tool whose name needs no change is named first, and so keeps its name if two clash.
                let needs_change = plain_name(&tool.name) != tool.name;
                in_naming_order.entry((needs_change, source.clone(), &tool.name)).or_insert(tool);
            }
            if let Some(instructions) = instructions.map(str::trim).filter(|text| !text.is_empty()) {
                catalog.instructions.insert(source, abridge(instructions, MAX_DESCRIPTION_BYTES));
            }
        }
        for ((_, source, own_name), tool) in in_naming_order {
            let mut name = source.name_for(own_name);
            if catalog.tools.contains_key(&name) {
                name = source.unique_name_for(own_name);
            }
            let mut parameters = portable_schema(tool.input_schema.clone());
            let own_argument_names = rename_odd_arguments(&mut parameters);
            let spec = ToolSpec {
                name: name.clone(),
                description: abridge(tool.description.trim(), MAX_DESCRIPTION_BYTES),
                parameters,
            };
            catalog.tools.insert(
                name,
                CatalogTool { spec, source, own_name: own_name.clone(), read_only: tool.read_only, own_argument_names },
            );
        }
        catalog
    }

    /// Keeps only the tools that a profile lists.
    pub fn limit_to(&mut self, list: &[String]) {
        self.tools.retain(|name, tool| is_listed(list, name, &tool.source));
        self.instructions.retain(|source, _| self.tools.values().any(|tool| tool.source == *source));
    }

    /// The tools that go in the prefix: whole sources, the smallest first, for as long as they fit in `room` bytes.
    pub fn for_prefix(&self, mut room: usize) -> Vec<ToolSpec> {
        let size = |tools: &Vec<&CatalogTool>| tools.iter().map(|tool| tool.definition().len()).sum::<usize>();
        let mut sources: Vec<_> = by_source(self.tools.values()).into_values().collect();
        sources.sort_by_cached_key(size);
        let mut chosen = Vec::new();
        for tools in sources {
            let bytes = size(&tools);
            if bytes <= room && chosen.len() + tools.len() <= MAX_TOOLS_IN_PREFIX {
                room -= bytes;
                chosen.extend(tools.into_iter().map(|tool| tool.spec.clone()));
            }
        }
        chosen.sort_by(|a, b| a.name.cmp(&b.name));
        chosen
    }

    /// Finds a tool by its full name, or by its own name if only one source has a tool of that name.
    pub fn find(&self, name: &str) -> Option<&CatalogTool> {
        if let Some(tool) = self.tools.get(name) {
            return Some(tool);
        }
        let mut namesakes =
            self.tools.values().filter(|tool| tool.own_name == name || plain_name(&tool.own_name) == name);
        match (namesakes.next(), namesakes.next()) {
            (only, None) => only,
            _ => None,
        }
    }
}

pub(super) fn by_source<'a>(
    tools: impl Iterator<Item = &'a CatalogTool>,
) -> BTreeMap<&'a ToolSource, Vec<&'a CatalogTool>> {
    let mut sources: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for tool in tools {
        sources.entry(&tool.source).or_default().push(tool);
    }
    sources
}

/// Anthropic refuses every request that has a tool with an argument's name outside `[a-zA-Z0-9_.-]{1,64}`. This gives
/// each such argument a name that fits, and returns the old names by the new.
fn rename_odd_arguments(schema: &mut Value) -> BTreeMap<String, String> {
    let fits = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let mut own_names = BTreeMap::new();
    let Some(properties) = schema["properties"].as_object_mut() else { return own_names };
    let odd_names: Vec<String> =
        properties.keys().filter(|name| !(1..=64).contains(&name.len()) || !name.chars().all(fits)).cloned().collect();
    for own_name in odd_names {
        let stem: String = own_name.chars().map(|c| if fits(c) { c } else { '_' }).take(56).collect();
        let candidates =
            [stem.clone()].into_iter().chain((2..=properties.len() + 1).map(|nth| format!("{stem}_{nth}")));
        let name = { candidates }.find(|name| !name.is_empty() && !properties.contains_key(name)).unwrap_or(stem);
        let property = properties.shift_remove(&own_name).unwrap_or_default();
        properties.insert(name.clone(), property);
        own_names.insert(name, own_name);
    }
    for required in schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some((name, _)) = own_names.iter().find(|(_, own_name)| required == *own_name) {
            *required = name.as_str().into();
        }
    }
    own_names
}

/// Providers want a plain object at the top of a schema, so the properties of its branches are merged into one.
fn portable_schema(mut schema: Map<String, Value>) -> Value {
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

    fn catalog(sources: &[(String, Vec<String>)]) -> ToolCatalog {
        let declared = |name: &String| DeclaredTool { name: name.clone(), ..DeclaredTool::default() };
        let tools: Vec<Vec<_>> = sources.iter().map(|(_, names)| names.iter().map(declared).collect()).collect();
        ToolCatalog::of(sources.iter().zip(&tools).map(|((name, _), tools)| SourceTools {
            source: ToolSource::Server(name.clone()),
            tools,
            instructions: None,
        }))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn every_tool_gets_a_valid_name_of_its_own_in_any_order(
            sources in prop::collection::btree_map("[a_.é]{1,4}|s{70}", prop::collection::btree_set("[a_. 名]{0,4}|t{70}[ab]", 0..8), 1..5)
        ) {
            let mut sources: Vec<(String, Vec<String>)> = sources.into_iter().map(|(name, tools)| (name, tools.into_iter().collect())).collect();
            let first = catalog(&sources);
            prop_assert_eq!(first.tools.len(), sources.iter().map(|(_, tools)| tools.len()).sum::<usize>());
            for name in first.tools.keys() {
                prop_assert!(name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)), "{}", name);
            }
            sources.reverse();
            sources.iter_mut().for_each(|(_, tools)| tools.reverse());
            prop_assert_eq!(first, catalog(&sources));
        }
    }

    #[test]
    fn a_schema_becomes_one_that_every_provider_takes() {
        let given =
            json!({"$schema": "x", "anyOf": [{"properties": {"a": {"type": "string"}}}, {"properties": {"b": true}}]});
        let expected = json!({"type": "object", "properties": {"a": {"type": "string"}, "b": true}});
        assert_eq!(portable_schema(given.as_object().unwrap().clone()), expected);
    }
}
