//! The user's own slash commands: Markdown commands, skills, and subagent profiles.

use std::collections::BTreeMap;

use reasonix_core::{family::PLANNER, words::abridge};
use reasonix_proto::input::SlashCommand;

use crate::context::shelves::{Shelved, Shelves};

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

impl Custom {
    /// Fills in `$ARGUMENTS`, `$1`… and `$$`, once, so that what is filled in stays as it was typed.
    pub fn expand(&self, arguments: &str) -> String {
        let (mut text, mut rest, mut is_used) = (String::new(), self.template.as_str(), false);
        // A skill's `$1` is more likely part of a shell script.
        let is_template = !self.is_skill || rest.contains("$ARGUMENTS");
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
}
