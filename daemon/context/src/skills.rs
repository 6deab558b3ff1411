//! Skills: instructions that are listed by their description, and loaded when they are used.

use std::{collections::BTreeMap, path::Path};

use reasonix_config::read_text;
use reasonix_core::host_text::abridge;

use crate::{
    profiles::runs_as_subagent,
    shelves::{ResourceDirs, ResourceFile, entries},
};

const MAX_SCRIPTS: usize = 50;

pub struct Skill {
    pub description: String,
    /// Whether only a person may call for it.
    pub is_manual: bool,
    shelved: ResourceFile,
}

impl ResourceDirs {
    /// By name. Those that run as subagents are profiles instead.
    pub fn skills(&self, may_read: &dyn Fn(&Path) -> bool) -> BTreeMap<String, Skill> {
        let mut found = BTreeMap::new();
        self.read("skills", may_read).into_iter().for_each(|each| _ = found.entry(each.name.clone()).or_insert(each));
        found.retain(|_, each| !runs_as_subagent(&each.document));
        found.into_iter().map(|(name, shelved)| (name, Skill::from(shelved))).collect()
    }

    /// All that a model needs to follow a skill: its text, its references, and where its other files are.
    pub fn unpack(&self, skill: &Skill, arguments: &str, may_read: &dyn Fn(&Path) -> bool) -> String {
        let ResourceFile { document, file, is_projects, .. } = &skill.shelved;
        let text = fill(&document.body, arguments, true);
        let Some(folder) = file.parent().filter(|_| file.ends_with("SKILL.md")) else { return text };
        let within = |name: &str| {
            let mut paths = entries(&folder.join(name));
            paths.retain(|path| !is_projects || self.admits(path, may_read));

            paths
        };
        let name = |path: &Path| path.strip_prefix(folder).unwrap_or(path).display().to_string();
        let mut rest = format!(
            "\n\nThis skill's files are in {}.",
            dunce::canonicalize(folder).unwrap_or(folder.into()).display()
        );
        let scripts: Vec<String> = within("scripts").iter().take(MAX_SCRIPTS).map(|path| name(path)).collect();
        if !scripts.is_empty() {
            rest += &format!(" It has {}.", scripts.join(", "));
        }
        for path in within("references").iter().filter(|path| path.extension().is_some_and(|end| end == "md")) {
            rest.extend(read_text(path).map(|text| format!("\n\n# {}\n{}", name(path), text.trim())));
        }
        text + &rest
    }
}

impl From<ResourceFile> for Skill {
    fn from(shelved: ResourceFile) -> Self {
        let document = &shelved.document;
        let description = document.text("description").unwrap_or_default();
        Self {
            description: abridge(&description.split_whitespace().collect::<Vec<_>>().join(" "), 400),
            is_manual: document.is("invocation", "manual") || document.is("disable-model-invocation", "true"),
            shelved,
        }
    }
}

/// What the model is told of them, in about `room` bytes. When descriptions no longer fit, names still do.
pub fn listing(skills: &BTreeMap<String, Skill>, room: usize) -> String {
    let mut lines = String::new();
    for (name, skill) in skills.iter().filter(|(_, skill)| !skill.is_manual && !skill.description.is_empty()) {
        match lines.len() {
            used if used < room * 3 / 4 => lines += &format!("\n- {name}: {}", skill.description),
            used if used < room => lines += &format!("\n- {name}"),
            _ => break,
        }
    }
    if lines.is_empty() { lines } else { format!("Skills for run_skill:{lines}") }
}

/// Fills in `$ARGUMENTS`, `$1`… and `$$`, once, so that what is filled in stays as it was typed.
pub fn fill(template: &str, arguments: &str, is_skill: bool) -> String {
    let (mut text, mut rest, mut is_used) = (String::new(), template, false);
    // A skill's `$1` is more likely part of a shell script.
    let is_template = !is_skill || rest.contains("$ARGUMENTS");
    while let Some((before, after)) = rest.split_once('$').filter(|_| is_template) {
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let (value, taken) = match after[..digits].parse::<usize>() {
            _ if after.starts_with('$') => ("$", 1),
            _ if after.starts_with("ARGUMENTS") => (arguments, "ARGUMENTS".len()),
            Ok(nth @ 1..) => (arguments.split_whitespace().nth(nth - 1).unwrap_or_default(), digits),
            _ => ("$", 0),
        };
        is_used |= taken > 0 && !after.starts_with('$');
        text.extend([before, value]);
        rest = &after[taken..];
    }
    text += rest;
    if is_used || arguments.is_empty() { text } else { format!("{text}\n\nArguments: {arguments}") }
}
