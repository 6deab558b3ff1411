//! A session's whole history as a Markdown document. Outside text goes in fences, so no viewer takes it for markup.

use reasonix_proto::{
    Problem, SessionId, SessionView,
    method::SessionGet,
    socket::Client,
    transcript::{CallItem, CallOrigin, ItemContent, NoteItem, RequestItem},
};

use crate::{
    feed::read_transcript,
    view::{
        markdown::{fenced, inline},
        note,
        text::capitalised,
    },
};

pub async fn export_markdown(client: &Client, id: SessionId) -> Result<String, Problem> {
    let view = client.call(SessionGet { id }).await?;
    let mut sections = vec![heading(&view)];
    read_transcript(client, &view, |change| {
        sections.extend(change.items.iter().flat_map(|item| sections_of(&item.content, item.seq == change.seq)))
    })
    .await?;
    Ok(sections.join("\n") + "\n")
}

fn heading(view: &SessionView) -> String {
    let overview = view.overview();
    let facts = format!(
        "workspace: {}\nmodel: {}\ncreated: {}",
        overview.workspace.display(),
        overview.model,
        overview.created
    );
    format!("# Session {}\n\n{}", overview.id, fenced(&facts))
}

fn section(title: &str, text: &str) -> String {
    format!("{title}\n\n{}", fenced(text))
}

/// The document is in the order of time, so an item that changes adds a section with what is new.
fn sections_of(item: &ItemContent, is_new: bool) -> Vec<String> {
    match item {
        ItemContent::Message { text, .. } => vec![section("## You", text)],
        ItemContent::Step { .. } => vec!["### Model\n".into()],
        ItemContent::Thought { text } => vec![section("Reasoning:", text)],
        ItemContent::Reply { text, .. } => vec![section("Reply:", text)],
        ItemContent::Call(call) => call_sections(call, is_new),
        ItemContent::Plan { text } => vec![section("### Plan", text)],
        ItemContent::Request(asked) => vec![request_section(asked)],
        ItemContent::Note(note) => vec![note_section(note)],
        // The arguments of the call that made a claim or a list have all of it. A surface is no part of the history.
        ItemContent::Claim { .. } | ItemContent::Todos { .. } | ItemContent::Surface { .. } => Vec::new(),
        ItemContent::Unrecognised(item) => vec![section("### An item of an unknown kind", &item.0.to_string())],
    }
}

fn call_sections(call: &CallItem, is_new: bool) -> Vec<String> {
    let result = call.result.as_ref();
    let (start, end) = match call.origin {
        CallOrigin::Planning | CallOrigin::Review => return Vec::new(),
        CallOrigin::Model => {
            let as_run = || format!("{} {}", call.name, call.arguments);
            let as_written = call.mended.as_ref().map_or_else(as_run, |mended| mended.as_written.clone());
            let end = result.map(|result| section(&format!("### Result: {}", result.outcome), &result.whole_output()));
            (section("Call:", &as_written), end)
        }
        CallOrigin::Verify | CallOrigin::Setup | CallOrigin::Typed | CallOrigin::Unrecognised => {
            let end = result.map(|result| section("### The host saw", &result.whole_output()));
            (section("### The host runs", &call.subject), end)
        }
    };
    is_new.then_some(start).into_iter().chain(end).collect()
}

fn request_section(RequestItem { request, ending, .. }: &RequestItem) -> String {
    let Some(ending) = ending else { return section(&format!("### Request {}", request.id), &request.detail) };
    let title = format!("### Request {}: {}", request.id, ending.outcome);
    ending.text.as_ref().map_or(format!("{title}\n"), |text| section(&title, text))
}

fn note_section(note: &NoteItem) -> String {
    let title = format!("{} {}", if note.divides { "##" } else { "###" }, inline(&capitalised(&note::headline(note))));
    note.body.as_ref().or(note.detail.as_ref()).map_or(format!("{title}\n"), |text| section(&title, text))
}
