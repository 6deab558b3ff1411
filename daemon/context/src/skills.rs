//! Skills: instructions that are listed by their description, and loaded when they are used.

use std::{collections::BTreeMap, path::Path};

use reasonix_config::ResourceKind;
use reasonix_core::host_text::abridge;

use crate::{
    markdown::{on_one_line, read_markdown},
    profiles::runs_as_subagent,
    resources::{ResourceDirs, ResourceFile, SKILL_FILE, sorted_entries},
};

const MAX_DESCRIPTION_BYTES: usize = 400;
/// How many of a skill's scripts the model is told of.
const MAX_SCRIPTS: usize = 50;

/// Instructions for one kind of task.
pub struct Skill {
    description: String,
    /// Whether only a person may call for it, so that the model is not told of it.
    pub is_manual: bool,
    file: ResourceFile,
}

impl From<ResourceFile> for Skill {
    fn from(file: ResourceFile) -> Self {
        let document = &file.document;
        Self {
            description: abridge(
                &on_one_line(&document.text("description").unwrap_or_default()),
                MAX_DESCRIPTION_BYTES,
            ),
            is_manual: document.field_is("invocation", "manual")
                || document.field_is("disable-model-invocation", "true"),
            file,
        }
    }
}

impl ResourceDirs {
    /// All skills, by name, except those that run as subagents and so are profiles.
    ///
    /// `may_read` says whether a file of the project's may be read.
    pub fn skills(&self, may_read: &dyn Fn(&Path) -> bool) -> BTreeMap<String, Skill> {
        let mut skills = BTreeMap::new();
        for file in self.read_files(ResourceKind::Skill, may_read) {
            skills.entry(file.name.clone()).or_insert_with(|| Skill::from(file));
        }
        skills.retain(|_, skill| !runs_as_subagent(&skill.file.document));
        skills
    }

    /// All that a model needs to follow a skill: its text with `arguments` filled in, where its other files are, and
    /// the text of its references.
    pub fn load_skill(&self, skill: &Skill, arguments: &str, may_read: &dyn Fn(&Path) -> bool) -> String {
        let ResourceFile { document, path, owner, .. } = &skill.file;
        let mut text = fill_skill(&document.body, arguments);
        // Only a skill with a folder of its own has other files.
        let Some(folder) = path.parent() else { return text };
        if !path.ends_with(SKILL_FILE) {
            return text;
        }
        let files_in = |subfolder: &str| {
            sorted_entries(&folder.join(subfolder)).into_iter().filter(|path| self.may_use(path, *owner, may_read))
        };
        let relative = |path: &Path| path.strip_prefix(folder).unwrap_or(path).display().to_string();

        let real_folder = dunce::canonicalize(folder).unwrap_or(folder.into());
        text += &format!("\n\nThis skill's files are in {}.", real_folder.display());
        let scripts: Vec<String> = files_in("scripts").take(MAX_SCRIPTS).map(|path| relative(&path)).collect();
        if !scripts.is_empty() {
            text += &format!(" It has {}.", scripts.join(", "));
        }
        for path in files_in("references").filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
            if let Ok(reference) = read_markdown(&path) {
                text += &format!("\n\n# {}\n{}", relative(&path), reference.trim());
            }
        }
        text
    }
}

/// The list of skills that the model gets, in about `room` bytes. Once descriptions no longer fit, names still do.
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

/// Like [`fill_command`], but only for a text that has `$ARGUMENTS`. In any other, `$1` is more likely part of a script.
pub fn fill_skill(text: &str, arguments: &str) -> String {
    if text.contains("$ARGUMENTS") { fill_command(text, arguments) } else { append_arguments(text.into(), arguments) }
}

/// Fills in `$ARGUMENTS`, `$1`, `$2`… and `$$`. If the template has no place for the arguments, they are appended.
///
/// There is only one pass, so a `$` in the arguments stays as it was typed.
pub fn fill_command(template: &str, arguments: &str) -> String {
    let mut text = String::new();
    let mut has_place_for_arguments = false;
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        text += before;
        let (digits, after_digits) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        if let Some(after_name) = after.strip_prefix("ARGUMENTS") {
            text += arguments;
            has_place_for_arguments = true;
            rest = after_name;
        } else if let Ok(position @ 1..) = digits.parse::<usize>() {
            text += arguments.split_whitespace().nth(position - 1).unwrap_or_default();
            has_place_for_arguments = true;
            rest = after_digits;
        } else {
            text.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    text += rest;
    if has_place_for_arguments { text } else { append_arguments(text, arguments) }
}

fn append_arguments(text: String, arguments: &str) -> String {
    if arguments.is_empty() { text } else { format!("{text}\n\nArguments: {arguments}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(template: &str, arguments: &str, as_command: &str, as_skill: &str) {
        assert_eq!([fill_command(template, arguments), fill_skill(template, arguments)], [as_command, as_skill]);
    }

    #[test]
    fn arguments_are_filled_in_once_or_else_appended() {
        check("$2, $ARGUMENTS.$3", "a $1", "$1, a $1.", "$1, a $1.");
        check("tag $1", "v2", "tag v2", "tag $1\n\nArguments: v2");
        check("$$1 $0 $x $", "a", "$1 $0 $x $\n\nArguments: a", "$$1 $0 $x $\n\nArguments: a");
        check("plain", "", "plain", "plain");
    }
}
