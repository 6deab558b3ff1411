//! A prompt in the protocol's terms, and back again once an interceptor has changed it.

use std::collections::{HashMap, VecDeque};

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_core::prompt::{AssistantMessage, Prompt, PromptEntry, PromptMessage, parse_arguments};
use reasonix_extension::wire;
use reasonix_proto::{
    CallId,
    event::{Call, Image},
};
use reasonix_workspace::image;
use serde_json::{Map, Value, json};

use super::{CALL_SIGNATURE, SIGNATURE};
use crate::{RequestTarget, transcript::Picture};

fn text_of(opaque: &Map<String, Value>, key: &str) -> String {
    opaque.get(key).and_then(Value::as_str).unwrap_or_default().into()
}

fn holding(key: &str, text: String) -> Map<String, Value> {
    (!text.is_empty()).then(|| (key.into(), text.into())).into_iter().collect()
}

pub fn call(call: &Call) -> wire::Call {
    let signature = text_of(&call.opaque, CALL_SIGNATURE);
    wire::Call { id: call.id.0.clone(), name: call.name.clone(), arguments: call.arguments.clone(), signature }
}

pub fn call_from(wire::Call { id, name, arguments, signature }: wire::Call) -> Call {
    Call { id: CallId(id), name, arguments, repaired: None, opaque: holding(CALL_SIGNATURE, signature) }
}

pub fn message(entry: &PromptEntry, reader: &RequestTarget) -> wire::Message {
    let with_images = |role: &str, text: &String, images: &[Image]| {
        let mut message = wire::Message { role: role.into(), content: text.clone(), ..wire::Message::default() };
        for image in images {
            match reader.picture(image) {
                Picture::Data { media_type, base64 } => message.images.push(Picture::url(&media_type, &base64)),
                Picture::Missing(note) => message.content += &format!("\n{note}"),
            }
        }
        message
    };
    match &entry.message {
        PromptMessage::User { text, images } => with_images("user", text, images),
        PromptMessage::Result { call, output, images, .. } => {
            wire::Message { call_id: call.0.clone(), ..with_images("tool", output, images) }
        }
        PromptMessage::Assistant(said) => wire::Message {
            calls: said.calls.iter().map(call).collect(),
            reasoning: if reader.made(said) { said.reasoning.clone() } else { String::new() },
            signature: if reader.made(said) { text_of(&said.opaque, SIGNATURE) } else { String::new() },
            ..with_images("assistant", &said.text, &[])
        },
    }
}

/// The system text first.
pub fn messages(prompt: &Prompt, reader: &RequestTarget) -> Vec<wire::Message> {
    let system = wire::Message { role: "system".into(), content: prompt.system.clone(), ..wire::Message::default() };
    [system].into_iter().chain(prompt.entries.iter().map(|entry| message(entry, reader))).collect()
}

/// Says why no provider would take them.
pub fn check(messages: &[wire::Message]) -> Result<(), String> {
    let mut unanswered: VecDeque<&str> = VecDeque::new();
    for message in messages {
        match (message.role.as_str(), unanswered.iter().position(|id| *id == message.call_id)) {
            ("tool", Some(nth)) => drop(unanswered.remove(nth)),
            ("tool", None) => return Err(format!("the result {:?} follows no call", message.call_id)),
            _ if !unanswered.is_empty() => break,
            ("assistant", _) if message.calls.iter().any(|call| parse_arguments(&call.arguments).is_none()) => {
                return Err("a call's arguments are not a JSON object".into());
            }
            ("assistant", _) => unanswered.extend(message.calls.iter().map(|call| call.id.as_str())),
            ("system" | "user", _) => {}
            (role, _) => return Err(format!("there is no role {role:?}")),
        }
    }
    match unanswered.front() {
        Some(id) => Err(format!("the call {id:?} has no result")),
        None if messages.iter().all(|message| message.role == "system") => Err("it has no message".into()),
        None => Ok(()),
    }
}

/// A message that is as it was keeps all that its provider needs back.
pub fn with_messages(old: &Prompt, messages: Vec<wire::Message>, reader: &RequestTarget) -> Prompt {
    let known: HashMap<String, &PromptEntry> =
        old.entries.iter().map(|entry| (json!(message(entry, reader)).to_string(), entry)).collect();
    let leading = messages.iter().take_while(|message| message.role == "system").count();
    let mut new = Prompt::default();
    new.system = messages[..leading].iter().map(|message| message.content.as_str()).collect::<Vec<_>>().join("\n\n");
    new.tools.clone_from(&old.tools);
    let mut is_moved = new.system != old.system;
    for (nth, given) in messages.into_iter().skip(leading).enumerate() {
        let mut entry = known
            .get(&json!(given).to_string())
            .map_or_else(|| entry_from(given, reader), |entry| PromptEntry::clone(entry));
        is_moved |= old.entries.get(nth).is_none_or(|old| old.message != entry.message);
        if let PromptMessage::Assistant(said) = &mut entry.message {
            said.follows_rewrite |= is_moved;
        }
        new.entries.push(entry);
    }
    new
}

fn entry_from(given: wire::Message, reader: &RequestTarget) -> PromptEntry {
    let stored = |url: &String| {
        image::store("from an extension", &BASE64_STANDARD.decode(url.split_once(',')?.1).ok()?, reader.blobs).ok()
    };
    let (text, images) = (given.content, given.images.iter().filter_map(stored).collect());
    let message = match given.role.as_str() {
        "tool" => PromptMessage::Result { call: CallId(given.call_id), output: text, images, failed: false },
        "assistant" => PromptMessage::Assistant(AssistantMessage {
            text,
            reasoning: given.reasoning,
            calls: given.calls.into_iter().map(call_from).collect(),
            opaque: holding(SIGNATURE, given.signature),
            model: reader.model.reference(),
            follows_rewrite: true,
        }),
        _ => PromptMessage::User { text, images },
    };
    PromptEntry { seq: 0, message }
}
