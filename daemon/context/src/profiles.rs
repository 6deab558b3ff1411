//! Subagent profiles: Reasonix's skills that run as subagents, Claude Code's agent files, and the built-in ones.

use std::{collections::BTreeMap, path::Path};

use reasonix_core::host_text;
use reasonix_proto::family::{Role, SubagentRole};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    front_matter::FrontMatterDocument,
    shelves::{ResourceDirs, ResourceFile},
};

/// Other agents' names for our tools, in lower case.
const TOOL_NAMES: &[(&str, &[&str])] = &[
    ("read", &["read_file"]),
    ("write", &["write_file"]),
    ("edit", &["edit_file", "multi_edit"]),
    ("multiedit", &["multi_edit"]),
    ("bash", &["bash", "job_output", "job_kill"]),
    ("webfetch", &["web_fetch"]),
    ("todowrite", &["todo_write"]),
];

#[derive(Debug, Clone, Default)]
pub struct Profile {
    pub description: String,
    pub role: SubagentRole,
    /// What takes the place of the usual system text and tools.
    pub overrides: Role,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub read_only: bool,
    /// Whether a repository wrote it.
    pub is_projects: bool,
}

impl ResourceDirs {
    /// By name.
    pub fn profiles(&self, may_read: &dyn Fn(&Path) -> bool) -> BTreeMap<String, Profile> {
        let mut found = BTreeMap::new();
        let mut all: Vec<_> = ["skills", "agents"]
            .into_iter()
            .flat_map(|kind| self.read(kind, may_read).into_iter().map(move |each| (kind, each)))
            .collect();
        all.sort_by_key(|(_, each)| !each.is_projects);
        for (kind, ResourceFile { name, document, is_projects, .. }) in all {
            if let Some(profile) = read(&document, kind == "agents") {
                found.entry(name).or_insert(Profile { is_projects, ..profile });
            }
        }
        for (name, profile) in built_in() {
            // No file can take the place of a profile that the host itself relies on.
            if profile.role != SubagentRole::Worker || !found.contains_key(&name) {
                found.insert(name, profile);
            }
        }
        found
    }
}

pub fn runs_as_subagent(skill: &FrontMatterDocument) -> bool {
    skill.is("runas", "subagent") || skill.is("context", "fork") || skill.text("agent").is_some()
}

/// `None` for a skill that is not run as a subagent.
fn read(document: &FrontMatterDocument, is_agent: bool) -> Option<Profile> {
    let is_profile = is_agent || runs_as_subagent(document);
    let names: Option<Vec<String>> = match document.fields.get("allowed-tools").or(document.fields.get("tools")) {
        Some(Value::Array(names)) => Some(names.iter().filter_map(|name| Some(name.as_str()?.into())).collect()),
        Some(Value::String(names)) if !names.trim().is_empty() => {
            Some(names.split([',', ' ']).map(String::from).collect())
        }
        _ => None,
    };
    let ours = |name: &String| {
        let name = name.split('(').next().unwrap_or_default().trim_matches([' ', '[', ']', '"', '\'']);
        match TOOL_NAMES.iter().find(|(theirs, _)| theirs.eq_ignore_ascii_case(name)) {
            Some((_, ours)) => ours.iter().map(ToString::to_string).collect(),
            None => vec![if name.starts_with("mcp__") { name.into() } else { name.to_lowercase() }],
        }
    };
    (is_profile && !document.body.is_empty()).then(|| Profile {
        description: host_text::abridge(&document.text("description").unwrap_or_default(), 200),
        role: SubagentRole::Worker,
        overrides: Role {
            system: Some(document.body.clone()),
            tools: names.map(|names| names.iter().flat_map(ours).collect()),
        },
        model: document.text("model").filter(|model| model != "inherit"),
        effort: document.text("effort"),
        read_only: document.is("read-only", "true"),
        is_projects: false,
    })
}

fn built_in() -> impl Iterator<Item = (String, Profile)> {
    #[derive(Deserialize)]
    struct BuiltIn {
        description: String,
        text: String,
        #[serde(default)]
        role: SubagentRole,
    }
    let all: BTreeMap<String, BuiltIn> = toml::from_str(include_str!("profiles.toml")).expect("the profiles are valid");
    all.into_iter().map(|(name, BuiltIn { description, text, role })| {
        let overrides = Role { system: Some(format!("{}\n{text}", host_text::SYSTEM)), tools: None };
        (name, Profile { description, role, overrides, read_only: true, ..Profile::default() })
    })
}
