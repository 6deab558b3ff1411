//! Puts a person's message to the user's extensions and hooks before it is stored.

use std::sync::Arc;

use reasonix_config::HookEvent;
use reasonix_core::host_text::abridge;
use reasonix_extension::point::{InputReceive, InterceptionPoint};
use reasonix_peers::{
    PeerContext, Peers,
    extension::InterceptorChain,
    hooks::{HookRun, context_for_model},
};
use reasonix_proto::{Code, EventKind, Problem, event::NoticeKind};
use serde_json::json;

const MAX_NOTE_BYTES: usize = 10_000;

/// An extension has left nothing of a text that must have something in it.
#[derive(Debug, thiserror::Error)]
#[error("it is empty")]
pub struct EmptyText;

pub fn require_text(text: &str) -> Result<(), EmptyText> {
    if text.trim().is_empty() { Err(EmptyText) } else { Ok(()) }
}

/// Lets extensions change `text`, and extensions or hooks refuse it. Gives the events that follow the message.
///
/// `turn` is the turn that the message starts. For a session's first message, `client` has no session yet.
pub async fn screen_message(
    peers: &Peers,
    client: &Arc<PeerContext>,
    text: &mut String,
    turn: u32,
) -> Result<Vec<EventKind>, Problem> {
    let mut events = Vec::new();
    let mut warnings = Vec::new();
    if let Some(chain) = InterceptorChain::at::<InputReceive>(peers.extensions.of(client), None) {
        let interception = chain.run(InputReceive { text: text.clone() }, |input| require_text(&input.text)).await;
        if let Some(why) = interception.objection() {
            let hint = "Change the message, or see `rx ext list`.";
            return Err(Problem::new(Code::Config, format!("the message was not sent: {why}"), hint));
        }
        // What was typed is not kept, since the change may have been to take a secret out of it.
        events.extend(interception.changed_by.into_iter().map(|extension| EventKind::Intercepted {
            extension,
            point: InputReceive::NAME.into(),
            detail: "changed the message".into(),
            content: None,
        }));
        *text = interception.payload.text;
        warnings = interception.warnings;
    }
    let config = &client.config;
    let hooks = config.hooks.due(HookEvent::UserPromptSubmit, None);
    if !hooks.is_empty() {
        let run = HookRun {
            hooks,
            input: json!({"sessionId": client.session, "prompt": text, "turn": turn}),
            root: if client.root.is_dir() { client.root.clone() } else { client.workspace.clone() },
            env: config.without_keys(&client.env),
            redactor: config.redactor(&client.env),
        };
        let results = run.run().await;
        results.admit()?;
        warnings.extend(results.warnings);
        for note in results.outputs.into_iter().map(context_for_model).filter(|note| !note.trim().is_empty()) {
            let note = format!("From the user's hook:\n{}", abridge(&note, MAX_NOTE_BYTES));
            events.push(EventKind::notice(NoticeKind::Hook, note));
        }
    }
    events.extend(warnings.into_iter().map(|text| EventKind::Warning { text }));
    Ok(events)
}
