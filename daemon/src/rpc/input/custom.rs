//! The user's own slash commands: Markdown commands, skills, and subagent profiles.

use std::{collections::BTreeMap, path::Path};

use reasonix_config::ResourceKind;
use reasonix_context::{
    resources::{ResourceDirs, ResourceFile},
    skills::{fill_command, fill_skill},
};
use reasonix_core::host_text::abridge;
use reasonix_proto::{family::SubagentRole, input::SlashCommand};

pub struct CustomCommand {
    pub command: SlashCommand,
    pub kind: CustomCommandKind,
    template: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CustomCommandKind {
    Command,
    Skill,
    Profile,
}

/// All of the user's commands, by name. A project's file counts only if `may_read` allows it.
pub fn all(dirs: &ResourceDirs, may_read: &dyn Fn(&Path) -> bool) -> BTreeMap<String, CustomCommand> {
    let mut found = BTreeMap::new();
    let mut add = |name: String, arguments: String, description: &str, kind, template| {
        let command = SlashCommand {
            name: name.replace(char::is_whitespace, "-"),
            arguments,
            description: abridge(description, 200),
        };
        found.entry(command.name.clone()).or_insert(CustomCommand { command, kind, template });
    };
    let profiles = dirs.profiles(may_read);
    for (resource, kind) in
        [(ResourceKind::Command, CustomCommandKind::Command), (ResourceKind::Skill, CustomCommandKind::Skill)]
    {
        for ResourceFile { name, document, .. } in dirs
            .read_files(resource, may_read)
            .into_iter()
            .filter(|each| kind == CustomCommandKind::Command || !profiles.contains_key(&each.name))
        {
            let description =
                document.text("description").unwrap_or(document.body.lines().next().unwrap_or_default().into());
            let hint = document
                .text("argument-hint")
                .map(|hint| format!("[{}]", hint.trim_matches(['[', ']', '"'])))
                .unwrap_or_default();
            add(name, hint, &description, kind, document.body);
        }
    }
    for (name, profile) in profiles.into_iter().filter(|(_, profile)| profile.role == SubagentRole::Worker) {
        let template =
            format!("Give this to a subagent with the profile {name:?}, and tell me its answer:\n$ARGUMENTS");
        add(name, "TASK".into(), &format!("Subagent: {}", profile.description), CustomCommandKind::Profile, template);
    }
    found
}

/// The message that the command of this name stands for, or `None` if there is no such command. The error is the
/// command itself, if it needs a task and was given none.
pub fn expand(
    dirs: &ResourceDirs,
    name: &str,
    arguments: &str,
    may_read: &dyn Fn(&Path) -> bool,
) -> Option<Result<String, SlashCommand>> {
    let CustomCommand { command, kind, template } = all(dirs, may_read).remove(name)?;
    let skills = if kind == CustomCommandKind::Command { BTreeMap::new() } else { dirs.skills(may_read) };
    Some(match skills.iter().find(|(known, _)| known.replace(char::is_whitespace, "-") == name) {
        Some((_, skill)) => Ok(dirs.load_skill(skill, arguments, may_read)),
        None if kind == CustomCommandKind::Profile && arguments.is_empty() => Err(command),
        None if kind == CustomCommandKind::Command => Ok(fill_command(&template, arguments)),
        None => Ok(fill_skill(&template, arguments)),
    })
}
