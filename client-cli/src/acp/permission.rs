//! Puts a request of the inbox to the person at the editor.

use std::sync::Arc;

use agent_client_protocol::v1::{schema as acp, schema::PermissionOptionKind as Kind};
use reasonix_proto::{
    Code,
    authority::{Request, RequestKind},
    method::{InboxApprove, InboxDeny},
};

use super::thread::EditorThread;
use crate::view::{
    markdown::{fenced, fenced_as},
    text,
};

const ALLOW: &str = "allow";
const ALWAYS: &str = "always";
const REJECT: &str = "reject";

/// Asks the editor, and passes its choice on. A request that it does not answer stays open for any other client.
pub async fn ask(thread: Arc<EditorThread>, request: Request, call: Option<acp::ToolCall>) {
    let question =
        acp::RequestPermissionRequest::new(thread.id.to_string(), subject(&thread, &request, call), options(&request));
    let chosen = match thread.editor.send_request(question).block_task().await.map(|answer| answer.outcome) {
        Ok(acp::RequestPermissionOutcome::Selected(chosen)) => chosen.option_id.0,
        Ok(_) => return,
        Err(_) => return thread.send_note(&text::hint(&request.hint())),
    };
    let answered = match &*chosen {
        ALLOW | ALWAYS => thread
            .link
            .call(InboxApprove { request: request.id, always: &*chosen == ALWAYS, prefix: None, everywhere: false })
            .await
            .map(drop),
        _ => thread.link.call(InboxDeny { request: request.id, reason: None }).await.map(drop),
    };
    // Another client may have been first.
    if let Some(problem) = answered.err().filter(|problem| problem.code != Code::WrongState) {
        thread.send_note(&fenced(&text::hint(&format!("{problem}. {} {}", problem.hint, request.hint()))));
    }
}

fn subject(thread: &EditorThread, request: &Request, call: Option<acp::ToolCall>) -> acp::ToolCallUpdate {
    let why = request.why.iter().map(|why| format!("Asked because {why}"));
    let exact = fenced(&[request.detail.clone()].into_iter().chain(why).collect::<Vec<_>>().join("\n\n"));
    let content = [exact].into_iter().chain(request.diff.iter().map(|diff| fenced_as("diff", diff)));
    let fields = acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::Pending);
    if request.kind == RequestKind::Plan {
        let fields = fields.title("Carry this plan out?").kind(acp::ToolKind::SwitchMode);
        return acp::ToolCallUpdate::new(
            format!("plan-{}", request.id),
            fields.content(vec![request.detail.clone().into()]),
        );
    }
    let fields = fields.content(content.map(acp::ToolCallContent::from).collect::<Vec<_>>());
    match call {
        Some(call) => acp::ToolCallUpdate::new(
            call.tool_call_id,
            fields.title(call.title).kind(call.kind).locations(call.locations),
        ),
        // A subagent's calls are not drawn, and their ids may be the parent's too.
        None if request.session != thread.id => {
            let title = format!("Subagent {}: {}", request.session, text::one_line(&request.detail, 100));
            acp::ToolCallUpdate::new(format!("request-{}", request.id), fields.title(title))
        }
        None => acp::ToolCallUpdate::new(request.call.to_string(), fields.title(text::one_line(&request.detail, 100))),
    }
}

fn options(request: &Request) -> Vec<acp::PermissionOption> {
    let (yes, no) = if request.kind == RequestKind::Plan { ("Carry it out", "Refuse it") } else { ("Allow", "Reject") };
    let always = format!("Always allow {}", text::one_line(&request.always.join(", "), 80));
    let all = [(ALLOW, yes, Kind::AllowOnce), (ALWAYS, &always, Kind::AllowAlways), (REJECT, no, Kind::RejectOnce)];
    let offered = all.into_iter().filter(|(id, ..)| *id != ALWAYS || !request.always.is_empty());
    offered.map(|(id, name, kind)| acp::PermissionOption::new(id, name, kind)).collect()
}

/// A question as Markdown. ACP has no request for it, so the editor's next prompt answers it.
pub fn question(request: &Request) -> String {
    let choices = (1..).zip(&request.choices).map(|(nth, choice)| format!("{nth}. {choice}"));
    let form = request.form.iter().flat_map(|form| {
        form.fields.iter().map(|field| field.describe()).chain([format!("Answer as {}", form.pattern())])
    });
    format!(
        "**A question:**\n{}",
        fenced(&[request.detail.clone()].into_iter().chain(choices).chain(form).collect::<Vec<_>>().join("\n"))
    )
}
