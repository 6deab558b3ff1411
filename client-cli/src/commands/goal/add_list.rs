//! `rx goal add --from`.

use std::{io::Read, path::Path};

use reasonix_proto::{
    Code, Problem,
    list::{AddedList, MAX_LIST_BYTES, list_too_long},
    method::{GoalAdd, GoalAddList},
};

use crate::{
    commands::arguments::JsonFlag,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view::{
        self, OutputStream,
        text::{count, one_line, safe},
    },
};

/// A dry run comes first in any case, so that the cost is said before any goal is queued.
pub async fn add_list(path: &Path, each: GoalAdd, is_dry_run: bool, format: &JsonFlag) -> CommandResult {
    let name = if path == "-" { "stdin".into() } else { path.display().to_string() };
    let (path, name_in_errors) = (path.to_owned(), name.clone());
    let list =
        tokio::task::spawn_blocking(move || read_list(&path, &name_in_errors)).await.map_err(Problem::internal)??;
    let link = DaemonLink::open().await?;
    let mut request = GoalAddList { list, name: Some(name), each, env: None, dry_run: true };
    let mut added = link.call(request.clone()).await?;
    print_preamble(&added, is_dry_run);
    if !is_dry_run {
        (request.each.group, request.dry_run) = (added.group, false);
        added = link.call(request).await?;
    }
    match (format.json, is_dry_run) {
        (true, _) => view::json(&added),
        (false, true) => print_items(&added),
        (false, false) => added.goals.iter().flat_map(|goal| goal.id).for_each(|id| out!("{id}")),
    }
    if !is_dry_run && OutputStream::Err.is_terminal() {
        view::print_hint("You can close this terminal. `rx report` shows what has come of them.");
    }
    Ok(Exit::Done)
}

fn read_list(path: &Path, name: &str) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    // A character of UTF-16 takes up to twice the bytes that it does in the request.
    let limit = MAX_LIST_BYTES as u64 * 2;
    let read = if path == "-" {
        std::io::stdin().take(limit).read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes))
    };
    read.map_err(|error| {
        Problem::new(Code::NotFound, format!("cannot read {name}: {error}"), "Give --from a file, or - for stdin.")
    })?;
    if bytes.len() as u64 == limit {
        return Err(list_too_long(name));
    }
    Some(reasonixd::decode_text(Path::new(name), &bytes)?)
        .filter(|text| text.len() <= MAX_LIST_BYTES)
        .ok_or_else(|| list_too_long(name))
}

fn print_preamble(added: &AddedList, is_dry_run: bool) {
    added.warnings.iter().for_each(|warning| view::warn(warning));
    let new_count = added.goals.iter().filter(|goal| goal.is_new).count();
    let group = added.group.as_ref().filter(|_| new_count > 0).map(|group| format!(" to the group {group}"));
    let verb = if is_dry_run { "This would add" } else { "Adding" };
    let mut sentences = vec![format!("{verb} {}{}.", count(new_count, "goal"), group.unwrap_or_default())];
    let twin_count = added.goals.len() - new_count;
    sentences
        .extend((twin_count > 0).then(|| format!("There is an open goal already for {}.", count(twin_count, "item"))));
    sentences.extend(added.cost_notes.iter().cloned());
    OutputStream::Err.write(&format!("{}\n", safe(&sentences.join(" "))));
}

fn print_items(added: &AddedList) {
    for goal in &added.goals {
        let twin = match goal.id {
            Some(id) => format!(" (open as goal {id})"),
            None if goal.is_new => String::new(),
            None => " (a repeat)".into(),
        };
        out!("line {}: {}{twin}", goal.line, one_line(&goal.objective, 160));
    }
}
