//! Changes a request's settings to the form that its server is known to need.

use reasonix_config::{ResolvedModel, ServerQuirk, WireFormatKind};
use reasonix_proto::SessionId;
use serde_json::Value;

use crate::formats::wire_format;

/// The fields of a request that are not its prompt.
pub(crate) fn settings(model: &ResolvedModel, session: SessionId) -> Value {
    let mut settings = wire_format(model.kind).settings(model, session);
    for quirk in &model.quirks {
        adapt(&mut settings, *quirk);
    }
    settings
}

/// Whether a request would differ if it allowed for this quirk.
pub(crate) fn could_help(model: &ResolvedModel, quirk: ServerQuirk) -> bool {
    match quirk {
        _ if model.quirks.contains(&quirk) => false,
        ServerQuirk::NeedsThoughtSignature => model.kind == WireFormatKind::OpenAi,
        ServerQuirk::NeedsReasoning => !model.needs_reasoning,
        _ => adapt(&mut settings(model, SessionId(0)), quirk),
    }
}

/// Returns whether it has changed anything.
fn adapt(settings: &mut Value, quirk: ServerQuirk) -> bool {
    let remove = |object: &mut Value, key: &str| object.as_object_mut()?.shift_remove(key);
    match quirk {
        ServerQuirk::NoEncryptedReasoning => remove(settings, "include").is_some(),
        ServerQuirk::NoReasoningSummary => {
            settings.get_mut("reasoning").and_then(|inner| remove(inner, "summary")).is_some()
        }
        ServerQuirk::NoTemperature => remove(settings, "temperature").is_some(),
        ServerQuirk::NoCacheMarks => {
            remove(settings, "cache_control").or(remove(settings, "prompt_cache_key")).is_some()
        }
        ServerQuirk::MaxCompletionTokens => {
            remove(settings, "max_tokens").map(|tokens| settings["max_completion_tokens"] = tokens).is_some()
        }
        // These are about the messages.
        ServerQuirk::NeedsThoughtSignature | ServerQuirk::NeedsReasoning => false,
    }
}
