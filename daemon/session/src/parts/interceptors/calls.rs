//! The points of a tool call: before it, at its permission, and after it.

use reasonix_core::{host_text::abridge, prompt::parse_arguments};
use reasonix_extension::point::{PermissionDecision, ToolAfter, ToolBefore};
use reasonix_peers::extension::InterceptorVerdict;
use reasonix_proto::event::{Call, Outcome};
use reasonix_tools::{Refusal, Tool, ToolOutput};

use super::asking::{Interceptors, accept_any};
use crate::{
    control::{Interrupted, SessionControl},
    loaded::LoadedSession,
};

/// What extensions made of a call before the gate saw it.
pub enum CallReview {
    Unchanged,
    /// With the words that tell the model so.
    Changed(String),
    Refused(Refusal),
}

/// What extensions say to the host's own decision on a call.
pub enum PermissionReview {
    Upheld,
    /// The call runs though policy alone would not let it.
    Overruled,
    Refused(Refusal),
}

/// Why an extension's change to a call is not taken.
#[derive(Debug, thiserror::Error)]
enum CallChangeError {
    #[error("its arguments are not a JSON object")]
    ArgumentsNotAnObject,
    #[error("a call cannot be turned into a subagent, nor back")]
    SubagentSwapped,
}

/// Lets extensions change or refuse a call. This comes before the gate, so that what is judged is what runs.
pub async fn review_call(
    interceptors: &Interceptors,
    control: &mut SessionControl,
    call: &mut Call,
) -> Result<CallReview, Interrupted> {
    let was_task = call.name == "task";
    let check = |changed: &ToolBefore| {
        parse_arguments(&changed.arguments).ok_or(CallChangeError::ArgumentsNotAnObject)?;
        if (changed.name == "task") == was_task { Ok(()) } else { Err(CallChangeError::SubagentSwapped) }
    };
    let payload = |_: &LoadedSession| ToolBefore { name: call.name.clone(), arguments: call.arguments.clone() };
    let Some(interception) = interceptors.ask(control, Some(&slot_of(call)), payload, check).await? else {
        return Ok(CallReview::Unchanged);
    };
    if let Some(why) = interception.objection() {
        return Ok(CallReview::Refused(Refusal::forbidden(format!("{why}."))));
    } else if interception.changed_by.is_empty() {
        return Ok(CallReview::Unchanged);
    }
    ToolBefore { name: call.name, arguments: call.arguments } = interception.payload;
    let changed = format!("{} {}", call.name, call.arguments);
    let detail = format!("changed the call to {}", abridge(&changed, 1000));
    interceptors
        .record::<ToolBefore>(&mut control.session, &interception.changed_by, detail.clone(), Some(changed))
        .await;
    Ok(CallReview::Changed(format!("\n[An extension {detail}]")))
}

/// `is_allowed` is whether the host would run the call without asking anyone.
pub async fn review_permission(
    interceptors: &Interceptors,
    control: &mut SessionControl,
    call: &Call,
    tool: &Tool,
    is_allowed: bool,
) -> Result<PermissionReview, Interrupted> {
    let payload = |_: &LoadedSession| PermissionDecision {
        name: call.name.clone(),
        arguments: call.arguments.clone(),
        read_only: !tool.has_effects(),
        host_decision: if is_allowed { "allow" } else { "deny" }.into(),
    };
    let Some(interception) = interceptors.ask(control, None, payload, accept_any).await? else {
        return Ok(PermissionReview::Upheld);
    };
    Ok(match (interception.objection(), interception.verdict) {
        (Some(why), _) => PermissionReview::Refused(Refusal::forbidden(format!("{why}."))),
        (None, InterceptorVerdict::Allowed { by }) if !is_allowed => {
            let detail = format!("allowed {}, which policy alone would not", call.name);
            interceptors.record::<PermissionDecision>(&mut control.session, &[by], detail, None).await;
            PermissionReview::Overruled
        }
        _ => PermissionReview::Upheld,
    })
}

/// Lets extensions change or hide what a call gave. The call has been made, so it has a result whatever happens here,
/// and its outcome stays what the host saw.
pub async fn review_result(
    interceptors: &Interceptors,
    control: &mut SessionControl,
    call: &Call,
    result: &mut ToolOutput,
) {
    if !matches!(result.outcome, Outcome::Ok | Outcome::Error | Outcome::TimedOut) {
        return;
    }
    let is_error = result.outcome != Outcome::Ok;
    let payload = |session: &LoadedSession| {
        let mut output = result.output.clone();
        session.env.redactor().redact(&mut output);
        ToolAfter { name: call.name.clone(), arguments: call.arguments.clone(), result: output, is_error }
    };
    let (changed_by, output) = match interceptors.ask(control, Some(&slot_of(call)), payload, accept_any).await {
        Ok(None) => return,
        Ok(Some(interception)) => match (interception.objection(), interception.verdict) {
            (Some(why), InterceptorVerdict::Blocked { by, .. }) => {
                (vec![by], format!("Error: the call was made, but you cannot see its result, as {why}."))
            }
            _ if interception.changed_by.is_empty() => return,
            _ if interception.payload.is_error && !is_error => {
                (interception.changed_by, format!("Error: {}", interception.payload.result))
            }
            _ => (interception.changed_by, interception.payload.result),
        },
        Err(Interrupted) => {
            (Vec::new(), "The call was made, and the work was stopped before you could be shown its result.".into())
        }
    };
    result.output = abridge(&output, control.session.state().output_cap());
    // What was replaced must not be kept where the model could recall it.
    result.facts.full_output = None;
    result.facts.images.clear();
    let detail = format!("changed the result of {}", call.name);
    interceptors.record::<ToolAfter>(&mut control.session, &changed_by, detail, None).await;
}

fn slot_of(call: &Call) -> String {
    format!("tool:{}", call.name)
}
