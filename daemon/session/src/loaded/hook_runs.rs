//! Which of the user's hooks are due at each point of a session, and what they are told.
//!
//! Nothing here waits for a hook. Those whose answer matters are run by `parts::hooks`.

use reasonix_config::HookEvent;
use reasonix_core::{WorkStop, prompt::parse_arguments};
use reasonix_peers::hooks::HookRun;
use reasonix_proto::{
    Standing,
    authority::{Request, RequestKind},
    event::{Call, Outcome},
};
use reasonix_tools::ToolOutput;
use serde_json::{Value, json};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use super::session::LoadedSession;

/// Runs hooks whose answer changes nothing, and which must not hold up what they tell of.
pub struct BackgroundHooks {
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
}

impl BackgroundHooks {
    pub fn start(&self, runs: impl IntoIterator<Item = HookRun>) {
        for run in runs {
            let stopping = self.stopping.clone();
            let work = async move {
                for warning in stopping.run_until_cancelled(run.run()).await.unwrap_or_default().warnings {
                    tracing::warn!("{warning}");
                }
            };
            self.tasks.spawn(work.in_current_span());
        }
    }
}

/// The hooks for `event`, or `None` if there is none. `facts` is part of their input, and is not made in that case.
pub fn due(
    session: &LoadedSession,
    event: HookEvent,
    call: Option<&Call>,
    facts: impl FnOnce() -> Value,
) -> Option<HookRun> {
    let hooks = session.env.config().ok()?.hooks.due(event, call.map(|call| call.name.as_str()));
    if hooks.is_empty() {
        return None;
    }
    let of_call = call.map(|call| json!({"toolName": call.name, "toolArgs": parse_arguments(&call.arguments)}));
    let state = session.state();
    Some(HookRun {
        hooks,
        input: merged([json!({"sessionId": session.id}), of_call.unwrap_or_default(), facts()]),
        root: if state.root().is_dir() { state.root().into() } else { state.origin.workspace.clone() },
        env: session.env.for_commands(),
        redactor: session.env.redactor(),
    })
}

/// One object with the keys of all the objects among `parts`.
fn merged(parts: impl IntoIterator<Item = Value>) -> Value {
    let keys_of = |part| if let Value::Object(keys) = part { Some(keys) } else { None };
    Value::Object(parts.into_iter().filter_map(keys_of).flatten().collect())
}

/// For a request that has just been put in the inbox. `call` is the one that waits, unless a peer asks.
pub fn on_request(session: &LoadedSession, request: &Request, call: Option<&Call>) -> Vec<HookRun> {
    let mut runs = Vec::new();
    if request.kind == RequestKind::Approval {
        runs.extend(due(session, HookEvent::PermissionRequest, call, || json!({"subject": request.detail})));
    }
    let message = || json!({"message": format!("Request {} waits for you: {}", request.id, request.detail)});
    runs.extend(due(session, HookEvent::Notification, None, message));
    runs
}

/// For a call that has its result. A call that was refused has no hooks.
pub fn after_call(session: &LoadedSession, call: &Call, result: &ToolOutput) -> Vec<HookRun> {
    if result.outcome == Outcome::Refused {
        return Vec::new();
    }
    let output = || {
        let mut output = result.output.clone();
        session.env.redactor().redact(&mut output);
        output
    };
    let mut runs = Vec::from_iter(due(session, HookEvent::PostToolUse, Some(call), || json!({"toolResult": output()})));
    if result.outcome != Outcome::Ok {
        let facts = || json!({"toolResult": output(), "error": output(), "isInterrupt": result.outcome == Outcome::Interrupted});
        runs.extend(due(session, HookEvent::PostToolUseFailure, Some(call), facts));
    }
    runs
}

/// Whether [`on_stop`] could give any hook.
pub fn has_stop_hooks(session: &LoadedSession) -> bool {
    let events: &[HookEvent] = if session.state().is_subagent() {
        &[HookEvent::SubagentStop]
    } else {
        &[HookEvent::Stop, HookEvent::StopFailure, HookEvent::Notification, HookEvent::SessionEnd]
    };
    session.env.config().is_ok_and(|config| events.iter().any(|event| !config.hooks.due(*event, None).is_empty()))
}

/// For work that is about to stop.
pub fn on_stop(session: &LoadedSession, stop: &WorkStop) -> Vec<HookRun> {
    let state = session.state();
    let facts = || json!({"lastAssistantText": state.prompt.last_reply_text(), "turn": state.turns()});
    if state.is_subagent() {
        return Vec::from_iter(due(session, HookEvent::SubagentStop, None, facts));
    }
    let mut runs = Vec::from_iter(due(session, HookEvent::Stop, None, facts));
    if stop.has_failed {
        let failure = || merged([facts(), json!({"error": stop.detail, "isInterrupt": state.is_stopping()})]);
        runs.extend(due(session, HookEvent::StopFailure, None, failure));
    }
    if let Some(standing) = stop.standing {
        let message = || json!({"message": format!("Goal {} is {standing}", session.id)});
        runs.extend(due(session, HookEvent::Notification, None, message));
        if standing.has_ended() {
            runs.extend(due(session, HookEvent::SessionEnd, None, || json!({"reason": standing.to_string()})));
        }
    }
    runs
}

/// For a session that has been removed. A goal that had ended has told its hooks of its end already.
pub fn on_removal(session: &LoadedSession) -> Option<HookRun> {
    if session.state().is_subagent() || session.state().standing().is_some_and(Standing::has_ended) {
        return None;
    }
    due(session, HookEvent::SessionEnd, None, || json!({"reason": "removed"}))
}
