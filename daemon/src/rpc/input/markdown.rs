//! The Markdown that slash commands answer with.

use reasonix_core::{Session, prompt::PromptMessage};
use reasonix_proto::{
    context::{Fact, Fill},
    cost::{Bill, Line},
    input::SlashCommand,
    peer::McpServer,
};

/// Escapes text from outside, so that none of it is read as markup.
pub fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        _ if c.is_control() => " ".into(),
        _ if c.is_ascii_punctuation() => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

fn table<const COLUMNS: usize>(header: [&str; COLUMNS], rows: impl Iterator<Item = [String; COLUMNS]>) -> String {
    let rows: String = rows.map(|row| format!("| {} |\n", row.map(|cell| escape(&cell)).join(" | "))).collect();
    format!("| {} |\n|{}\n{rows}", header.join(" | "), "---|".repeat(COLUMNS))
}

pub fn commands<'a>(title: &str, commands: impl Iterator<Item = &'a SlashCommand>) -> String {
    table(
        [title, "Does"],
        commands.map(|command| [format!("/{} {}", command.name, command.arguments), command.description.clone()]),
    )
}

pub fn memory(facts: &[Fact]) -> String {
    match facts {
        [] => "Nothing is remembered here. Start a line with `#` to save a fact.".into(),
        _ => {
            table(
                ["Fact", "Saved", "About"],
                facts.iter().map(|fact| [fact.name.clone(), fact.saved.to_string(), fact.description.clone()]),
            ) + "\n`/memory forget NAME` removes one."
        }
    }
}

pub fn cost(bill: &Bill) -> String {
    let row = |Line { name, spend }: &Line| {
        let known = |figure: Option<String>| figure.unwrap_or("unknown".into());
        let usage = spend.usage;
        [
            name.clone(),
            spend.requests.to_string(),
            known(usage.map(|usage| usage.input.to_string())),
            known(usage.and_then(|usage| Some(format!("{}%", usage.cached?.saturating_mul(100) / usage.input.max(1))))),
            known(usage.map(|usage| usage.output.to_string())),
            known(
                spend.cost.as_ref().map(|cost| format!("{}{cost}", if spend.unpriced > 0 { "at least " } else { "" })),
            ),
        ]
    };
    if bill.models.is_empty() {
        return "Nothing has been spent yet.".into();
    }
    table(["Model", "Requests", "In", "Cached", "Out", "Cost"], bill.models.iter().map(row))
        + "\n`rx cost` has the savings, and the cause of each cache miss."
}

pub fn context(session: &Session, Fill { tokens, window, .. }: &Fill) -> String {
    let prompt = &session.prompt;
    let bytes_of = |is_it: fn(&PromptMessage) -> bool| {
        prompt
            .entries
            .iter()
            .map(|entry| &entry.message)
            .filter(|message| is_it(message))
            .map(PromptMessage::bytes)
            .sum()
    };
    let parts: [(&str, usize); 5] = [
        ("System text, instructions and memory", prompt.system.len()),
        ("Tools", prompt.prefix_bytes() - prompt.system.len()),
        ("Your messages, and the host's", bytes_of(|message| matches!(message, PromptMessage::User { .. }))),
        ("The model's replies", bytes_of(|message| matches!(message, PromptMessage::Assistant(_)))),
        ("Tool output", bytes_of(|message| matches!(message, PromptMessage::Result { .. }))),
    ];
    let rows = parts
        .into_iter()
        .map(|(name, bytes)| [name.into(), (tokens * bytes as u64 / prompt.bytes().max(1) as u64).to_string()]);
    let of = window.map_or(", in a window of unknown size".into(), |window| format!(" of {window}"));
    format!("The prompt has about {tokens} tokens{of}.\n\n{}", table(["Part", "Tokens"], rows))
}

pub fn servers(servers: &[McpServer]) -> String {
    if servers.is_empty() {
        return "There is no MCP server here. `rx mcp add` adds one.".into();
    }
    let row = |server: &McpServer| {
        let has = format!(
            "{} tools, {} prompts, {} resources",
            server.tools.len(),
            server.prompts.len(),
            server.resources.len()
        );
        [server.name.clone(), server.state.to_string().replace('_', " "), server.detail.clone().unwrap_or(has)]
    };
    table(["Server", "State", ""], servers.iter().map(row))
}
