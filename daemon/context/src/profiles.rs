//! Subagent profiles: Reasonix's skills that run as subagents, Claude Code's agent files, and the built-in ones.

use std::{collections::BTreeMap, path::Path};

use reasonix_config::{ResourceKind, rules_for_claude_rule};
use reasonix_core::host_text;
use reasonix_proto::family::{Role, SubagentRole};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    front_matter::FrontMatterDocument,
    resources::{ResourceDirs, ResourceFile, ResourceOwner},
};

const MAX_DESCRIPTION_BYTES: usize = 200;
/// Each name that other agents have for a tool, in lower case, with the tools of ours that it stands for.
const FOREIGN_TOOL_NAMES: &[(&str, &[&str])] = &[
    ("read", &["read_file"]),
    ("write", &["write_file"]),
    ("edit", &["edit_file", "multi_edit"]),
    ("multiedit", &["multi_edit"]),
    ("bash", &["bash", "job_output", "job_kill"]),
    ("webfetch", &["web_fetch"]),
    ("todowrite", &["todo_write"]),
];

/// A named description of a subagent.
#[derive(Debug, Clone, Default)]
pub struct Profile {
    /// What the subagent is for, as its parent's model is told.
    pub description: String,
    /// What it is there for. Only a built-in profile can be other than a worker.
    pub role: SubagentRole,
    /// What takes the place of the usual system text and tools.
    pub overrides: Role,
    /// A reference to the model that it asks for.
    pub model: Option<String>,
    /// The reasoning effort that it asks for.
    pub effort: Option<String>,
    /// Whether it may change no file.
    pub read_only: bool,
    /// Whether it is from the project's files, and not the user's.
    pub is_from_project: bool,
}

impl ResourceDirs {
    /// All profiles, by name. Of two with one name, a project's wins over the user's, and either over a built-in one.
    ///
    /// `may_read` says whether a file of the project's may be read.
    pub fn profiles(&self, may_read: &dyn Fn(&Path) -> bool) -> BTreeMap<String, Profile> {
        let mut files = self.read_files(ResourceKind::Skill, may_read);
        files.retain(|skill| runs_as_subagent(&skill.document));
        files.extend(self.read_files(ResourceKind::Profile, may_read));
        files.sort_by_key(|file| file.owner != ResourceOwner::Project);

        let mut profiles = BTreeMap::new();
        for file in files {
            profiles.entry(file.name.clone()).or_insert_with(|| Profile::from(file));
        }
        for (name, profile) in built_in_profiles().filter(|(_, profile)| profile.role != SubagentRole::Reviewer) {
            // No file can take the place of a profile that the host itself relies on.
            if profile.role != SubagentRole::Worker || !profiles.contains_key(&name) {
                profiles.insert(name, profile);
            }
        }
        profiles
    }
}

/// The profile of the session that reviews a goal's result. No model can ask for it, and no file can replace it.
pub fn reviewer() -> Profile {
    built_in_profiles()
        .map(|(_, profile)| profile)
        .find(|profile| profile.role == SubagentRole::Reviewer)
        .unwrap_or_default()
}

/// Whether a skill's front matter asks, in Reasonix's way or in Claude Code's, for it to run as a subagent.
pub(crate) fn runs_as_subagent(skill: &FrontMatterDocument) -> bool {
    skill.field_is("runas", "subagent") || skill.field_is("context", "fork") || skill.text("agent").is_some()
}

impl From<ResourceFile> for Profile {
    fn from(ResourceFile { document, owner, .. }: ResourceFile) -> Self {
        let allowed = rules_in(&document, "allowed-tools").or_else(|| rules_in(&document, "tools"));
        Self {
            description: host_text::abridge(&document.text("description").unwrap_or_default(), MAX_DESCRIPTION_BYTES),
            role: SubagentRole::Worker,
            model: document.text("model").filter(|model| model != "inherit"),
            effort: document.text("effort"),
            read_only: document.field_is("read-only", "true") || document.field_is("permissionmode", "plan"),
            is_from_project: owner == ResourceOwner::Project,
            overrides: Role {
                tools: allowed.as_ref().map(|rules| rules.iter().flat_map(|rule| our_tool_names(rule)).collect()),
                only: limits_among(&allowed.unwrap_or_default()),
                deny: rules_in(&document, "disallowedtools")
                    .iter()
                    .flatten()
                    .flat_map(|rule| rules_for_claude_rule(rule))
                    .collect(),
                system: Some(document.body),
            },
        }
    }
}

/// The tools or rules that a field of the front matter lists. `None` if it lists none.
fn rules_in(document: &FrontMatterDocument, field: &str) -> Option<Vec<String>> {
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && (c == ',' || c == ' ')
    };
    let written: Vec<&str> = match document.fields.get(field)? {
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        Value::String(names) if !names.trim().is_empty() => names.split(is_separator).collect(),
        _ => return None,
    };
    let rules = written.into_iter().map(|rule| rule.trim_matches([' ', '[', ']', '"', '\'']).to_owned());
    Some(rules.filter(|rule| !rule.is_empty()).collect())
}

/// The rules that give only a part of their tool, such as `Bash(git:*)`.
fn limits_among(allowed: &[String]) -> Vec<String> {
    let is_limit =
        |rule: &&String| rule.split_once('(').is_some_and(|(tool, _)| allowed.iter().all(|other| other != tool));
    allowed.iter().filter(is_limit).flat_map(|rule| rules_for_claude_rule(rule)).collect()
}

/// Our tools for a name, or for the tool of a rule such as `Bash(git:*)`.
fn our_tool_names(written: &str) -> Vec<String> {
    let name = written.split('(').next().unwrap_or_default();
    match FOREIGN_TOOL_NAMES.iter().find(|(foreign, _)| foreign.eq_ignore_ascii_case(name)) {
        Some((_, ours)) => ours.iter().map(ToString::to_string).collect(),
        None if name.starts_with("mcp__") => vec![name.into()],
        None => vec![name.to_lowercase()],
    }
}

fn built_in_profiles() -> impl Iterator<Item = (String, Profile)> {
    #[derive(Deserialize)]
    struct BuiltInProfile {
        description: String,
        text: String,
        #[serde(default)]
        role: SubagentRole,
    }
    let all: BTreeMap<String, BuiltInProfile> =
        toml::from_str(include_str!("profiles.toml")).expect("the profiles are valid");
    all.into_iter().map(|(name, BuiltInProfile { description, text, role })| {
        let overrides = Role { system: Some(format!("{}\n{text}", host_text::SYSTEM)), ..Role::default() };
        (name, Profile { description, role, overrides, read_only: true, ..Profile::default() })
    })
}
