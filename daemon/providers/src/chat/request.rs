//! Requests in the chat completions format.

use reasonix_config::{ResolvedModel, Thinking};
use reasonix_core::prompt::{AssistantMessage, Prompt, PromptEntry, PromptMessage};
use reasonix_proto::{SessionId, event::Image};
use serde_json::{Value, json};

use super::{DETAILS, REASONING_KEY, stream::Chunks};
use crate::{
    stream::Decoder,
    transcript::{Format, Out, Picture, RequestTarget, tools_field},
};

pub struct Chat;

impl Format for Chat {
    fn settings(&self, model: &ResolvedModel, _: SessionId) -> Value {
        let mut settings = json!({"model": model.name, "stream": true, "stream_options": {"include_usage": true}});
        let host = model.url.host_str().unwrap_or_default();
        if let Some(tokens) = model.max_output_tokens {
            settings[if host == "api.openai.com" { "max_completion_tokens" } else { "max_tokens" }] = tokens.into();
        }
        if let Some(temperature) = model.temperature {
            settings["temperature"] = temperature.into();
        }
        match &model.effort {
            Some(effort) if host == "openrouter.ai" => settings["reasoning"] = json!({"effort": effort}),
            Some(effort) => settings["reasoning_effort"] = effort.as_str().into(),
            None => {}
        }
        if let Some(thinking) = model.thinking.filter(|_| model.needs_reasoning) {
            settings["thinking"] = json!({"type": if thinking == Thinking::Disabled { "disabled" } else { "enabled" }});
        }
        settings
    }

    fn opening(&self, prompt: &Prompt) -> String {
        let tools = tools_field(prompt.tools.iter().map(|tool| json!({"type": "function", "function": tool})));
        format!(r#"{tools}"messages":[{}"#, json!({"role": "system", "content": prompt.system}))
    }

    fn append(&self, out: &mut Out, group: &[PromptEntry], reader: &RequestTarget) {
        let mut shown = Vec::new();
        for PromptEntry { message, .. } in group {
            out.push(&match message {
                PromptMessage::User { text, images } => user(text, images, reader),
                PromptMessage::Assistant(said) => assistant(said, reader),
                PromptMessage::Result { call, output, images, .. } => {
                    shown.extend_from_slice(images);
                    json!({"role": "tool", "tool_call_id": call, "content": output})
                }
            });
        }
        // Most servers take images only from the user.
        if !shown.is_empty() {
            out.push(&user("<host>The images of those calls follow.</host>", &shown, reader));
        }
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Chunks::default())
    }
}

fn user(text: &str, images: &[Image], reader: &RequestTarget) -> Value {
    let (mut text, mut parts) = (text.to_owned(), Vec::new());
    for image in images {
        match reader.picture(image) {
            Picture::Data { media_type, base64 } => {
                parts.push(json!({"type": "image_url", "image_url": {"url": Picture::url(&media_type, &base64)}}))
            }
            Picture::Missing(note) => text = format!("{text}\n{note}"),
        }
    }
    // A server that takes no images may take no list of parts either.
    let content = if parts.is_empty() {
        text.into()
    } else {
        Value::from_iter([json!({"type": "text", "text": text})].into_iter().chain(parts))
    };
    json!({"role": "user", "content": content})
}

fn assistant(said: &AssistantMessage, reader: &RequestTarget) -> Value {
    let (mut message, is_own) = (json!({"role": "assistant", "content": said.text}), reader.made(said));
    let key = said.opaque.get(REASONING_KEY).and_then(Value::as_str).filter(|_| is_own);
    if let Some(key) = reader.model.needs_reasoning.then_some("reasoning_content").or(key) {
        message[key] = if is_own { &said.reasoning } else { "" }.into();
    }
    if !said.calls.is_empty() {
        let calls = said.calls.iter().map(|call| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            let mut sent = json!({"id": call.id, "type": "function", "function": function});
            call.opaque.iter().filter(|_| is_own).for_each(|(key, value)| sent[key] = value.clone());
            sent
        });
        message["tool_calls"] = calls.collect();
    }
    if let Some(details) = said.opaque.get(DETAILS).filter(|_| is_own) {
        message[DETAILS] = details.clone();
    }
    message
}
