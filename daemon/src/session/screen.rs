//! Puts a person's message to the user's hooks and extensions before it is stored.

use std::sync::Arc;

use reasonix_config::HookEvent;
use reasonix_core::host_text::abridge;
use reasonix_extension::point::{InputReceive, Point};
use reasonix_peers::{
    PeerContext,
    extension::InterceptorChain,
    hooks::{HookRun, context_in},
};
use reasonix_proto::{Code, EventKind, Problem, event::NoticeKind};
use serde_json::json;

use crate::scheduler::Scheduler;

const MAX_NOTE_BYTES: usize = 10_000;

/// Gives the events that follow the message. A session's first has no session yet.
pub async fn screen_message(
    host: &Scheduler,
    caller: &Arc<PeerContext>,
    text: &mut String,
    turn: u32,
) -> Result<Vec<EventKind>, Problem> {
    let (mut events, mut warnings, config) = (Vec::new(), Vec::new(), &caller.config);
    if let Some(chain) = InterceptorChain::at::<InputReceive>(host.peers.extensions.of(caller), None) {
        let check =
            |input: &InputReceive| if input.text.trim().is_empty() { Err("it is empty".into()) } else { Ok(()) };
        let ruling = chain.run(InputReceive { text: text.clone() }, check).await;
        if let Some(why) = ruling.objection() {
            return Err(Problem::new(
                Code::Config,
                format!("the message was not sent: {why}"),
                "Change the message, or see `rx ext list`.",
            ));
        }
        // What was typed is not kept, since the change may have been to take a secret out of it.
        let changed = |extension| EventKind::Intercepted {
            extension,
            point: InputReceive::NAME.into(),
            detail: "changed the message".into(),
            content: None,
        };
        events.extend(ruling.changed_by.into_iter().map(changed));
        (*text, warnings) = (ruling.payload.text, ruling.warnings);
    }
    let hooks = config.hooks.due(HookEvent::UserPromptSubmit, None);
    if !hooks.is_empty() {
        let facts = json!({"sessionId": caller.session, "prompt": text, "turn": turn});
        let root = Some(&caller.root).filter(|root| root.is_dir()).unwrap_or(&caller.workspace).clone();
        let heard = HookRun {
            hooks,
            facts,
            root,
            env: config.without_keys(&caller.env),
            redactor: config.redactor(&caller.env),
        }
        .run()
        .await;
        heard.admit()?;
        warnings.extend(heard.warnings);
        let notes = heard.outputs.into_iter().map(context_in).filter(|note| !note.trim().is_empty());
        events.extend(notes.map(|note| {
            EventKind::notice(NoticeKind::Hook, format!("From the user's hook:\n{}", abridge(&note, MAX_NOTE_BYTES)))
        }));
    }
    Ok(events.into_iter().chain(warnings.into_iter().map(|text| EventKind::Warning { text })).collect())
}
