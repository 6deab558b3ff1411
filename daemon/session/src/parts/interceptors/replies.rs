//! The points on the way back from the model. What was paid for a reply stays as the provider counted it.

use reasonix_config::ResolvedModel;
use reasonix_extension::{
    point::{CompactionComplete, ProviderResponse},
    wire,
};
use reasonix_proto::{
    EventKind,
    event::{Failure, Fault, Reply},
};
use reasonix_providers::extension::prompt;
use serde_json::json;

use super::{
    asking::{Interceptors, accept_any},
    requests::provider_slot,
};
use crate::control::{Interrupted, SessionControl};

/// Lets extensions change a reply, or fail the request that it answers.
pub async fn review_reply(
    interceptors: &Interceptors,
    control: &mut SessionControl,
    model: &ResolvedModel,
    reply: &mut Reply,
) -> Result<(), Interrupted> {
    let slot = provider_slot(model);
    let Some(interception) = interceptors.ask(control, Some(&slot), |_| in_protocol_terms(reply), accept_any).await?
    else {
        return Ok(());
    };
    if let Some(message) = interception.objection() {
        let failure = Failure { fault: Fault::Fatal, message, hint: "See `rx ext list`.".into() };
        control.session.record_failure(failure.into(), Some(reply.charge.clone()));
        return Err(Interrupted);
    } else if interception.changed_by.is_empty() {
        return Ok(());
    }
    let original = Some(json!(in_protocol_terms(reply)).to_string());
    interceptors
        .record::<ProviderResponse>(
            &mut control.session,
            &interception.changed_by,
            "changed the model's reply".into(),
            original,
        )
        .await;
    let ProviderResponse { text, reasoning, calls, .. } = interception.payload;
    // A call that was left as it was keeps what the protocol has no place for.
    let ours = |call| {
        reply
            .calls
            .iter()
            .find(|old| prompt::call_to_wire(old) == call)
            .cloned()
            .unwrap_or_else(|| prompt::call_from_wire(call))
    };
    reply.calls = calls.into_iter().map(ours).collect();
    reply.text = text;
    reply.reasoning = reasoning;
    // What the provider made for itself stands for what it said, and no longer fits.
    reply.opaque.clear();
    Ok(())
}

/// Lets extensions change a summary, or refuse it.
pub async fn review_summary(
    interceptors: &Interceptors,
    control: &mut SessionControl,
    reply: &mut Reply,
) -> Result<(), Interrupted> {
    let Some(interception) =
        interceptors.ask(control, None, |_| CompactionComplete { summary: reply.text.clone() }, accept_any).await?
    else {
        return Ok(());
    };
    if let Some(why) = interception.objection() {
        control.session.stage(EventKind::SummaryFailed { why, charge: Some(reply.charge.clone()) });
        return Err(Interrupted);
    }
    interceptors
        .record::<CompactionComplete>(
            &mut control.session,
            &interception.changed_by,
            "changed the summary".into(),
            None,
        )
        .await;
    reply.text = interception.payload.summary;
    Ok(())
}

fn in_protocol_terms(reply: &Reply) -> ProviderResponse {
    ProviderResponse {
        text: reply.text.clone(),
        reasoning: reply.reasoning.clone(),
        calls: reply.calls.iter().map(prompt::call_to_wire).collect(),
        usage: reply.charge.usage.map(|usage| wire::Usage {
            prompt_tokens: Some(usage.input),
            completion_tokens: Some(usage.output),
            total_tokens: Some(usage.input + usage.output),
            cache_hit_tokens: Some(usage.cached.unwrap_or(0)),
            cache_miss_tokens: Some(usage.input.saturating_sub(usage.cached.unwrap_or(0))),
            reasoning_tokens: Some(0),
            ..wire::Usage::default()
        }),
        ..ProviderResponse::default()
    }
}
