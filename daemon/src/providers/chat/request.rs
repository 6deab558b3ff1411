//! Builds request bodies. Each message is serialized once, so a step costs what is new.

use reasonix_core::prompt::{Entry, Message, Prompt, Said};
use serde_json::{Map, Value, json};

use super::REASONING_KEY;
use crate::config::Model;

/// The serialized form of a session's prompt so far.
#[derive(Default)]
pub struct Transcript {
    /// The epoch and the dialect that `bytes` were written for.
    made_for: Option<(u32, bool)>,
    messages: usize,
    bytes: Vec<u8>,
}

impl Transcript {
    pub fn body(&mut self, prompt: &Prompt, model: &Model) -> Vec<u8> {
        let wanted = Some((prompt.epoch, model.needs_reasoning));
        if self.made_for != wanted {
            *self = Self { made_for: wanted, messages: 0, bytes: opening(prompt).into_bytes() };
        }
        for Entry { message, .. } in &prompt.entries[self.messages..] {
            self.bytes.push(b',');
            self.bytes.extend(encode(message, model.needs_reasoning).to_string().bytes());
        }
        self.messages = prompt.entries.len();
        let settings = settings(model).to_string();
        [settings.strip_suffix('}').unwrap_or_default().as_bytes(), b",", &self.bytes, b"]}"].concat()
    }
}

fn settings(model: &Model) -> Value {
    let mut settings = json!({"model": model.name, "stream": true, "stream_options": {"include_usage": true}});
    if let Some(tokens) = model.max_output_tokens {
        let is_openai = model.url.host_str() == Some("api.openai.com");
        settings[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = tokens.into();
    }
    if let Some(temperature) = model.temperature {
        settings["temperature"] = temperature.into();
    }
    for (key, value) in model.extra_body.iter().filter(|(key, _)| !matches!(key.as_str(), "messages" | "tools")) {
        settings[key] = value.clone();
    }
    settings
}

fn opening(prompt: &Prompt) -> String {
    let tools: Value = prompt.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
    format!(r#""tools":{tools},"messages":[{}"#, json!({"role": "system", "content": prompt.system}))
}

fn encode(message: &Message, needs_reasoning: bool) -> Value {
    let (text, reasoning, calls, opaque) = match message {
        Message::User(text) => return json!({"role": "user", "content": text}),
        Message::Result { call, output } => return json!({"role": "tool", "tool_call_id": call, "content": output}),
        Message::Assistant(Said { text, reasoning, calls, opaque, .. }) => (text, reasoning, calls, opaque),
    };
    let mut message = json!({"role": "assistant", "content": text});
    let key = opaque.get(REASONING_KEY).and_then(Value::as_str);
    if let Some(key) = needs_reasoning.then_some("reasoning_content").or(key) {
        message[key] = reasoning.as_str().into();
    }
    if !calls.is_empty() {
        let calls = calls.iter().map(|call| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            echo(json!({"id": call.id, "type": "function", "function": function}), &call.opaque)
        });
        message["tool_calls"] = calls.collect();
    }
    echo(message, opaque)
}

fn echo(mut object: Value, opaque: &Map<String, Value>) -> Value {
    for (key, value) in opaque.iter().filter(|(key, _)| *key != REASONING_KEY) {
        object[key] = value.clone();
    }
    object
}
