//! A prompt in the protocol's terms, and back again once an interceptor has changed it.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_core::prompt::{AssistantMessage, Prompt, PromptEntry, PromptMessage, parse_arguments};
use reasonix_extension::wire;
use reasonix_proto::{
    CallId,
    event::{Call, Image},
};
use reasonix_workspace::image;
use serde_json::{Map, Value, json};

use crate::target::{EncodedImage, RequestTarget, data_url};

/// The key in a reply's `opaque` for the signature of its reasoning.
pub(super) const SIGNATURE_KEY: &str = "reasoning_signature";
/// The key in a call's `opaque` for the signature of the reasoning that led to it.
const CALL_SIGNATURE_KEY: &str = "thought_signature";

fn text_of(opaque: &Map<String, Value>, key: &str) -> String {
    opaque.get(key).and_then(Value::as_str).unwrap_or_default().into()
}

fn opaque_with(key: &str, text: String) -> Map<String, Value> {
    if text.is_empty() { Map::new() } else { Map::from_iter([(key.into(), text.into())]) }
}

/// A call in the protocol's terms.
pub fn call_to_wire(call: &Call) -> wire::ModelCall {
    let signature = text_of(&call.opaque, CALL_SIGNATURE_KEY);
    wire::ModelCall { id: call.id.0.clone(), name: call.name.clone(), arguments: call.arguments.clone(), signature }
}

/// A call that a side-car has made or changed, in our terms.
pub fn call_from_wire(wire::ModelCall { id, name, arguments, signature }: wire::ModelCall) -> Call {
    Call { id: CallId(id), name, arguments, repaired: None, opaque: opaque_with(CALL_SIGNATURE_KEY, signature) }
}

pub(super) fn message(entry: &PromptEntry, target: &RequestTarget) -> wire::Message {
    let with_images = |role: &str, text: &String, images: &[Image]| {
        let mut message = wire::Message { role: role.into(), content: text.clone(), ..wire::Message::default() };
        for image in images {
            match target.encode_image(image) {
                EncodedImage::Data { media_type, base64 } => message.images.push(data_url(&media_type, &base64)),
                EncodedImage::Missing(note) => message.content += &format!("\n{note}"),
            }
        }
        message
    };
    match &entry.message {
        PromptMessage::User { text, images } => with_images("user", text, images),
        PromptMessage::Result { call, output, images, .. } => {
            wire::Message { call_id: call.0.clone(), ..with_images("tool", output, images) }
        }
        PromptMessage::Assistant(reply) => wire::Message {
            calls: reply.calls.iter().map(call_to_wire).collect(),
            reasoning: if target.has_same_provider(reply) { reply.reasoning.clone() } else { String::new() },
            signature: if target.has_same_provider(reply) {
                text_of(&reply.opaque, SIGNATURE_KEY)
            } else {
                String::new()
            },
            ..with_images("assistant", &reply.text, &[])
        },
    }
}

/// A prompt's messages in the protocol's terms, with the system text first.
pub fn messages_to_wire(prompt: &Prompt, target: &RequestTarget) -> Vec<wire::Message> {
    let system = wire::Message { role: "system".into(), content: prompt.system.clone(), ..wire::Message::default() };
    [system].into_iter().chain(prompt.entries.iter().map(|entry| message(entry, target))).collect()
}

/// Why no provider would take a list of messages.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidMessages {
    /// A result has this id, and no open call has.
    #[error("the result {0:?} follows no call")]
    ResultWithoutCall(String),
    /// The call with this id is not directly followed by its result.
    #[error("the call {0:?} has no result")]
    CallWithoutResult(String),
    /// A call's arguments cannot be sent.
    #[error("a call's arguments are not a JSON object")]
    ArgumentsNotAnObject,
    /// A message has this role.
    #[error("there is no role {0:?}")]
    UnknownRole(String),
    /// There is nothing but system text.
    #[error("it has no message")]
    Empty,
}

/// Checks that messages which an interceptor has changed are ones that providers take.
pub fn validate(messages: &[wire::Message]) -> Result<(), InvalidMessages> {
    let mut unanswered: Vec<&str> = Vec::new();
    for message in messages {
        if message.role == "tool" {
            let index = unanswered.iter().position(|id| *id == message.call_id);
            unanswered.remove(index.ok_or_else(|| InvalidMessages::ResultWithoutCall(message.call_id.clone()))?);
            continue;
        }
        if !unanswered.is_empty() {
            break;
        }
        match message.role.as_str() {
            "assistant" if message.calls.iter().any(|call| parse_arguments(&call.arguments).is_none()) => {
                return Err(InvalidMessages::ArgumentsNotAnObject);
            }
            "assistant" => unanswered.extend(message.calls.iter().map(|call| call.id.as_str())),
            "system" | "user" => {}
            role => return Err(InvalidMessages::UnknownRole(role.into())),
        }
    }
    match unanswered.first() {
        Some(id) => Err(InvalidMessages::CallWithoutResult(id.to_string())),
        None if messages.iter().all(|message| message.role == "system") => Err(InvalidMessages::Empty),
        None => Ok(()),
    }
}

/// The prompt `old` with these messages in the place of its own. A message that is unchanged keeps all that its
/// provider needs back.
pub fn with_messages(old: &Prompt, messages: Vec<wire::Message>, target: &RequestTarget) -> Prompt {
    let known: HashMap<String, &PromptEntry> =
        old.entries.iter().map(|entry| (json!(message(entry, target)).to_string(), entry)).collect();
    let leading = messages.iter().take_while(|message| message.role == "system").count();
    let mut new = Prompt::default();
    new.system = messages[..leading].iter().map(|message| message.content.as_str()).collect::<Vec<_>>().join("\n\n");
    new.tools.clone_from(&old.tools);
    let mut has_diverged = new.system != old.system;
    for (nth, given) in messages.into_iter().skip(leading).enumerate() {
        let mut entry = known
            .get(&json!(given).to_string())
            .map_or_else(|| entry_from(given, target), |entry| PromptEntry::clone(entry));
        has_diverged |= old.entries.get(nth).is_none_or(|old| old.message != entry.message);
        if let PromptMessage::Assistant(reply) = &mut entry.message {
            reply.follows_rewrite |= has_diverged;
        }
        new.entries.push(entry);
    }
    new
}

fn entry_from(given: wire::Message, target: &RequestTarget) -> PromptEntry {
    let stored = |url: &String| {
        image::store("from an extension", &BASE64_STANDARD.decode(url.split_once(',')?.1).ok()?, target.blobs).ok()
    };
    let text = given.content;
    let images = given.images.iter().filter_map(stored).collect();
    let message = match given.role.as_str() {
        "tool" => PromptMessage::Result { call: CallId(given.call_id), output: text, images, failed: false },
        "assistant" => PromptMessage::Assistant(AssistantMessage {
            text,
            reasoning: given.reasoning,
            calls: given.calls.into_iter().map(call_from_wire).collect(),
            opaque: opaque_with(SIGNATURE_KEY, given.signature),
            model: target.model.reference(),
            follows_rewrite: true,
        }),
        _ => PromptMessage::User { text, images },
    };
    PromptEntry { seq: 0, message }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_messages_that_providers_take_are_valid() {
        let role = |role: &str| json!({"role": role});
        let calls = |arguments: &str| json!({"role": "assistant", "tool_calls": [{"id": "a", "name": "ls", "arguments": arguments}]});
        let result = json!({"role": "tool", "tool_call_id": "a"});
        for (messages, expected) in [
            (json!([role("system"), role("user"), calls("{}"), result]), Ok(())),
            (json!([role("user"), calls("{}")]), Err(InvalidMessages::CallWithoutResult("a".into()))),
            (json!([calls("{}"), role("user"), result]), Err(InvalidMessages::CallWithoutResult("a".into()))),
            (json!([role("user"), result]), Err(InvalidMessages::ResultWithoutCall("a".into()))),
            (json!([role("user"), calls("[]"), result]), Err(InvalidMessages::ArgumentsNotAnObject)),
            (json!([role("narrator")]), Err(InvalidMessages::UnknownRole("narrator".into()))),
            (json!([role("system")]), Err(InvalidMessages::Empty)),
        ] {
            let parsed: Vec<wire::Message> = serde_json::from_value(messages.clone()).unwrap();
            assert_eq!(validate(&parsed), expected, "{messages}");
        }
    }
}
