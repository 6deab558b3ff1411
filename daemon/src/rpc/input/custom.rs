//! The user's own slash commands: Markdown commands, skills, and subagent profiles.

use std::collections::BTreeMap;

use reasonix_core::{family::PLANNER, words::abridge};
use reasonix_proto::input::SlashCommand;

use crate::context::{
    shelves::{Shelved, Shelves},
    skills::fill,
};

pub struct Custom {
    pub command: SlashCommand,
    pub is_skill: bool,
    template: String,
}

/// By name. The person who types one chooses what is sent, so no rule of the model's applies.
pub fn all(shelves: &Shelves) -> BTreeMap<String, Custom> {
    let mut found = BTreeMap::new();
    let mut add = |name: String, arguments: String, description: &str, is_skill, template| {
        let command = SlashCommand {
            name: name.replace(char::is_whitespace, "-"),
            arguments,
            description: abridge(description, 200),
        };
        found.entry(command.name.clone()).or_insert(Custom { command, is_skill, template });
    };
    let profiles = shelves.profiles(&|_| true);
    for kind in ["commands", "skills"] {
        for Shelved { name, document, .. } in shelves
            .read(kind, &|_| true)
            .into_iter()
            .filter(|each| kind == "commands" || !profiles.contains_key(&each.name))
        {
            let description =
                document.text("description").unwrap_or(document.body.lines().next().unwrap_or_default().into());
            let hint = document
                .text("argument-hint")
                .map(|hint| format!("[{}]", hint.trim_matches(['[', ']', '"'])))
                .unwrap_or_default();
            add(name, hint, &description, kind == "skills", document.body);
        }
    }
    for (name, profile) in profiles.into_iter().filter(|(name, _)| name != PLANNER) {
        let template =
            format!("Give this to a subagent with the profile {name:?}, and tell me its answer:\n$ARGUMENTS");
        add(name, "TASK".into(), &format!("Subagent: {}", profile.description), true, template);
    }
    found
}

/// The message for a command of this name, or the command itself if it lacks its task.
pub fn expand(shelves: &Shelves, name: &str, arguments: &str) -> Option<Result<String, SlashCommand>> {
    let Custom { command, is_skill, template } = all(shelves).remove(name)?;
    let skills = if is_skill { shelves.skills(&|_| true) } else { BTreeMap::new() };
    Some(match skills.iter().find(|(known, _)| known.replace(char::is_whitespace, "-") == name) {
        Some((_, skill)) => Ok(shelves.unpack(skill, arguments, &|_| true)),
        None if command.arguments == "TASK" && arguments.is_empty() => Err(command),
        None => Ok(fill(&template, arguments, is_skill)),
    })
}
