//! The user's own slash commands: Markdown commands, skills, and subagent profiles.

use std::collections::BTreeMap;

use reasonix_context::{
    shelves::{ResourceDirs, ResourceFile},
    skills::fill,
};
use reasonix_core::host_text::abridge;
use reasonix_proto::{family::SubagentRole, input::SlashCommand};

pub struct Custom {
    pub command: SlashCommand,
    pub kind: Kind,
    template: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Command,
    Skill,
    Profile,
}

/// By name. The person who types one chooses what is sent, so no rule of the model's applies.
pub fn all(shelves: &ResourceDirs) -> BTreeMap<String, Custom> {
    let mut found = BTreeMap::new();
    let mut add = |name: String, arguments: String, description: &str, kind, template| {
        let command = SlashCommand {
            name: name.replace(char::is_whitespace, "-"),
            arguments,
            description: abridge(description, 200),
        };
        found.entry(command.name.clone()).or_insert(Custom { command, kind, template });
    };
    let profiles = shelves.profiles(&|_| true);
    for (folder, kind) in [("commands", Kind::Command), ("skills", Kind::Skill)] {
        for ResourceFile { name, document, .. } in shelves
            .read(folder, &|_| true)
            .into_iter()
            .filter(|each| kind == Kind::Command || !profiles.contains_key(&each.name))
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
        add(name, "TASK".into(), &format!("Subagent: {}", profile.description), Kind::Profile, template);
    }
    found
}

/// The message for a command of this name, or the command itself if it lacks its task.
pub fn expand(shelves: &ResourceDirs, name: &str, arguments: &str) -> Option<Result<String, SlashCommand>> {
    let Custom { command, kind, template } = all(shelves).remove(name)?;
    let skills = if kind == Kind::Command { BTreeMap::new() } else { shelves.skills(&|_| true) };
    Some(match skills.iter().find(|(known, _)| known.replace(char::is_whitespace, "-") == name) {
        Some((_, skill)) => Ok(shelves.unpack(skill, arguments, &|_| true)),
        None if kind == Kind::Profile && arguments.is_empty() => Err(command),
        None => Ok(fill(&template, arguments, kind != Kind::Command)),
    })
}
