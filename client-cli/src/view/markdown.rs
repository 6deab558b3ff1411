//! A session as a Markdown document. Outside text goes in fences, so no viewer takes it for markup.

use reasonix_proto::{Event, EventKind, Problem, SessionId, SessionView, method::SessionGet, socket::Client};

use super::text::safe;
use crate::follow::history;

/// A session's whole history as Markdown.
pub async fn export(client: &Client, id: SessionId) -> Result<String, Problem> {
    let view = client.call(SessionGet { id }).await?;
    let mut sections = vec![heading(&view)];
    history(client, &view, |each| sections.extend(event(&each))).await?;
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

pub fn event(event: &Event) -> Option<String> {
    let section = |title: &str, text: &str| format!("{title}\n\n{}", fenced(text));
    Some(match &event.kind {
        EventKind::UserMessage { text, .. } => section("## You", text),
        EventKind::Summarised { text, .. } => section("## Summary, which replaced what came before", text),
        EventKind::HostNotice { text, .. } | EventKind::HostNews { text, .. } => {
            section("### Host, to the model", text)
        }
        EventKind::ModelReplied(reply) => {
            let words = [("Reasoning:", &reply.reasoning), ("Reply:", &reply.text)];
            let words =
                words.into_iter().filter(|(_, text)| !text.is_empty()).map(|(title, text)| section(title, text));
            let calls = reply.calls.iter().map(|call| section("Call:", &format!("{} {}", call.name, call.arguments)));
            ["### Model\n".into()].into_iter().chain(words).chain(calls).collect::<Vec<_>>().join("\n")
        }
        EventKind::ModelFailed { failure, .. } => section("### Failed request", &failure.message),
        EventKind::CallFinished(result) => section(&format!("### Result: {}", result.outcome), &result.output),
        EventKind::GoalChanged(change) => match &change.detail {
            Some(detail) => section(&format!("### Goal: {}", change.standing), detail),
            None => format!("### Goal: {}\n", change.standing),
        },
        EventKind::TurnEnded(end) => section("### The turn failed", end.detail.as_ref()?),
        EventKind::CheckStarted { command, .. } => section("### The host runs", command),
        EventKind::CheckFinished(result) => section("### The host saw", &result.output),
        EventKind::RequestOpened(request) => section(&format!("### Request {}", request.id), &request.detail),
        EventKind::RequestAnswered { request, answer } => {
            section(&format!("### Answer to {request}"), &serde_json::json!(answer).to_string())
        }
        EventKind::RewindStarted(rewind) => format!("## Rewound to {}\n", rewind.to),
        EventKind::Forked { from } => format!("## Forked from session {from}\n"),
        EventKind::DaemonRestarted { .. } => "### The daemon restarted\n".into(),
        EventKind::Warning { text } => section("### Warning", text),
        _ => return None,
    })
}

pub fn fenced(text: &str) -> String {
    fenced_as("text", text)
}

pub fn fenced_as(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", safe(text.trim_end()))
}
