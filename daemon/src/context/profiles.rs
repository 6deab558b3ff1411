//! Subagent profiles: Reasonix's skills that run as subagents, Claude Code's agent files, and the built-in ones.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use reasonix_core::{family::PLANNER, words};
use reasonix_proto::{family::Role, socket::Places};
use serde::Deserialize;
use serde_json::Value;

use super::front_matter::Document;
use crate::config::read_text;

/// The first that has a name wins.
const HOLDERS: [&str; 4] = [".reasonix", ".agents", ".agent", ".claude"];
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
    pub role: Role,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub read_only: bool,
    /// Whether a repository wrote it.
    pub is_projects: bool,
}

/// Where a session looks for them.
pub struct Shelves {
    root: PathBuf,
    own: Vec<PathBuf>,
}

impl Shelves {
    pub fn of(places: &Places, root: &Path, home: Option<PathBuf>) -> Self {
        let at_home = home.into_iter().flat_map(|home| HOLDERS.map(|holder| home.join(holder)));
        Self { root: root.into(), own: places.config_folders().rev().map(PathBuf::from).chain(at_home).collect() }
    }

    /// By name. `may_read` judges the project's files, with their links resolved.
    pub fn profiles(&self, may_read: &dyn Fn(&Path) -> bool) -> BTreeMap<String, Profile> {
        let mut found = BTreeMap::new();
        let folders = HOLDERS
            .iter()
            .map(|holder| (self.root.join(holder), true))
            .chain(self.own.iter().map(|folder| (folder.clone(), false)));
        for (folder, is_projects) in folders {
            for kind in ["skills", "agents"] {
                let mut paths: Vec<PathBuf> =
                    fs::read_dir(folder.join(kind)).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
                paths.sort();
                for path in paths {
                    let file = if path.is_dir() { path.join("SKILL.md") } else { path.clone() };
                    let is_allowed = !is_projects
                        || file.canonicalize().is_ok_and(|real| real.starts_with(&self.root) && may_read(&real));
                    let text = (is_allowed && file.extension().is_some_and(|end| end == "md"))
                        .then(|| read_text(&file).ok())
                        .flatten();
                    let document = Document::parse(&text.unwrap_or_default());
                    if let Some(profile) = read(&document, kind == "agents") {
                        let name = document
                            .text("name")
                            .unwrap_or(path.file_stem().unwrap_or_default().to_string_lossy().into());
                        found.entry(name).or_insert(Profile { is_projects, ..profile });
                    }
                }
            }
        }
        for (name, profile) in built_in() {
            // The planner is the host's own, and is always read-only.
            if name == PLANNER || !found.contains_key(&name) {
                found.insert(name, profile);
            }
        }
        found
    }
}

/// `None` for a skill that is not run as a subagent.
fn read(document: &Document, is_agent: bool) -> Option<Profile> {
    let is = |key, word: &str| document.text(key).is_some_and(|text| text.eq_ignore_ascii_case(word));
    let is_profile = is_agent || is("runas", "subagent") || is("context", "fork") || document.text("agent").is_some();
    let names: Option<Vec<String>> = match document.fields.get("allowed-tools").or(document.fields.get("tools")) {
        Some(Value::Array(names)) => Some(names.iter().filter_map(|name| Some(name.as_str()?.into())).collect()),
        Some(Value::String(names)) if !names.trim().is_empty() => Some(names.split(',').map(String::from).collect()),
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
        description: words::abridge(&document.text("description").unwrap_or_default(), 200),
        role: Role {
            system: Some(document.body.clone()),
            tools: names.map(|names| names.iter().flat_map(ours).collect()),
        },
        model: document.text("model").filter(|model| model != "inherit"),
        effort: document.text("effort"),
        read_only: is("read-only", "true"),
        is_projects: false,
    })
}

fn built_in() -> impl Iterator<Item = (String, Profile)> {
    #[derive(Deserialize)]
    struct BuiltIn {
        description: String,
        text: String,
    }
    let all: BTreeMap<String, BuiltIn> = toml::from_str(include_str!("profiles.toml")).expect("the profiles are valid");
    all.into_iter().map(|(name, BuiltIn { description, text })| {
        let role = Role { system: Some(format!("{}\n{text}", words::SYSTEM)), tools: None };
        (name, Profile { description, role, read_only: true, ..Profile::default() })
    })
}
