//! The user's hooks that a session waits for, and what it makes of their answers.

use reasonix_config::HookEvent;
use reasonix_core::host_text::abridge;
use reasonix_peers::hooks::{HookResults, HookRun, context_for_model};
use reasonix_proto::{
    EventKind,
    event::{Call, NoticeKind},
};
use reasonix_tools::Refusal;
use serde_json::{Value, json};

use crate::{
    control::{Interrupted, SessionControl},
    loaded::hook_runs::due,
};

async fn run(control: &mut SessionControl, hooks: Option<HookRun>) -> Result<HookResults, Interrupted> {
    let Some(hooks) = hooks else { return Ok(HookResults::default()) };
    let mut results = control.wait_unless_stopped("a hook", hooks.run()).await?;
    results.warnings.drain(..).for_each(|warning| control.session.warn_once(warning));
    Ok(results)
}

/// Runs hooks whose answer changes nothing, one group after another.
///
/// What is staged goes to disk first, so that a crash in a hook loses none of it. Once a person has stopped the work,
/// the hooks that are left no longer hold it up.
pub async fn run_in_order(control: &mut SessionControl, runs: Vec<HookRun>) -> Result<(), Interrupted> {
    for hooks in runs {
        control.commit().await?;
        if control.session.state().is_stopping() {
            control.background_hooks.start([hooks]);
        } else {
            let _ = run(control, Some(hooks)).await;
        }
    }
    Ok(())
}

/// Before a session's first request. What the hooks print goes to the model.
pub async fn on_session_start(control: &mut SessionControl) -> Result<(), Interrupted> {
    if control.session.state().is_subagent() {
        return Ok(());
    }
    let hooks = due(&control.session, HookEvent::SessionStart, None, || json!({"source": "startup"}));
    let text = run(control, hooks).await?.outputs.into_iter().map(context_for_model).collect::<Vec<_>>().join("\n\n");
    if !text.trim().is_empty() {
        let text = abridge(&text, control.session.state().output_cap());
        control.session.stage(EventKind::notice(NoticeKind::Hook, format!("From the user's start-up hook:\n{text}")));
    }
    Ok(())
}

/// Before a call runs. Gives the refusal if a hook objects to it.
pub async fn objection_to_call(control: &mut SessionControl, call: &Call) -> Result<Option<Refusal>, Interrupted> {
    let hooks = due(&control.session, HookEvent::PreToolUse, Some(call), Value::default);
    let objection = run(control, hooks).await?.objection;
    Ok(objection.map(|why| Refusal::forbidden(format!("a hook of the user's said: {why}"))))
}

/// Replaces a reply's reasoning with what the last hook prints. The reply is paid for, so it is kept whatever happens.
pub async fn rewrite_reasoning(control: &mut SessionControl, reasoning: &mut String) {
    if reasoning.is_empty() {
        return;
    }
    let facts = || json!({"reasoning": reasoning, "turn": control.session.state().turns()});
    let hooks = due(&control.session, HookEvent::PostLlmCall, None, facts);
    if let Some(output) = run(control, hooks).await.ok().and_then(|mut results| results.outputs.pop()) {
        *reasoning = output;
    }
}

/// Why a summary is made. The names are those that hooks are told.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SummaryTrigger {
    /// The window is filling.
    Auto,
    /// A person has asked for it.
    Manual,
}

/// Before a summary. Gives what the hooks want it to dwell on.
pub async fn summary_guidance(control: &mut SessionControl, trigger: SummaryTrigger) -> Result<String, Interrupted> {
    let trigger: &str = trigger.into();
    let mut hooks = due(&control.session, HookEvent::PreCompact, None, || json!({"trigger": trigger}));
    if let Some(run) = &mut hooks {
        // Claude Code holds a matcher of this event against the trigger.
        run.hooks.retain(|hook| !hook.is_claude_format || hook.matches(trigger));
    }
    Ok(abridge(&run(control, hooks).await?.outputs.join("\n"), 2000))
}
