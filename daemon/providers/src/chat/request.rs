//! Requests in the chat completions format.

use reasonix_config::{ResolvedModel, ServerQuirk, Thinking};
use reasonix_core::prompt::{AssistantMessage, Prompt, PromptEntry, PromptMessage};
use reasonix_proto::{SessionId, event::Image};
use serde_json::{Value, json};

use super::decoder::{ChatDecoder, DETAILS_KEY, REASONING_KEY};
use crate::{
    body::{PartialBody, tools_field},
    draft::ReplyDecoder,
    target::{EncodedImage, RequestTarget, data_url},
    wire_format::WireFormat,
};

pub(crate) struct ChatFormat;

impl WireFormat for ChatFormat {
    fn settings(&self, model: &ResolvedModel, _: SessionId) -> Value {
        let mut settings = json!({"model": model.name, "stream": true, "stream_options": {"include_usage": true}});
        let host = model.url.host_str().unwrap_or_default();
        if let Some(tokens) = model.max_output_tokens {
            settings["max_tokens"] = tokens.into();
        }
        // Through OpenRouter, Anthropic's models cache only what is marked, and this marks the end of the conversation.
        if model.name.trim_start_matches('~').starts_with("anthropic/") {
            settings["cache_control"] = json!({"type": "ephemeral"});
        }
        if let Some(temperature) = model.temperature {
            settings["temperature"] = temperature.into();
        }
        match &model.effort {
            Some(effort) if host == "openrouter.ai" => settings["reasoning"] = json!({"effort": effort}),
            Some(effort) => settings["reasoning_effort"] = effort.as_str().into(),
            None => {}
        }
        if model.needs_reasoning
            && let Some(thinking) = model.thinking
        {
            settings["thinking"] = json!({"type": if thinking == Thinking::Disabled { "disabled" } else { "enabled" }});
        }
        settings
    }

    fn opening(&self, prompt: &Prompt, _: &ResolvedModel) -> String {
        let tools = tools_field(prompt.tools.iter().map(|tool| json!({"type": "function", "function": tool})));
        format!(r#"{tools}"messages":[{}"#, json!({"role": "system", "content": prompt.system}))
    }

    fn append(&self, body: &mut PartialBody, group: &[PromptEntry], target: &RequestTarget) {
        let mut result_images = Vec::new();
        for PromptEntry { message, .. } in group {
            body.push(&match message {
                PromptMessage::User { text, images } => user_message(text, images, target),
                PromptMessage::Assistant(reply) => assistant_message(reply, target),
                PromptMessage::Result { call, output, images, .. } => {
                    result_images.extend_from_slice(images);
                    json!({"role": "tool", "tool_call_id": call, "content": output})
                }
            });
        }
        // Most servers take images only from the user.
        if !result_images.is_empty() {
            body.push(&user_message("<host>The images of those calls follow.</host>", &result_images, target));
        }
    }

    fn decoder(&self) -> Box<dyn ReplyDecoder> {
        Box::new(ChatDecoder::default())
    }
}

fn user_message(text: &str, images: &[Image], target: &RequestTarget) -> Value {
    let mut text = text.to_owned();
    let mut parts = Vec::new();
    for image in images {
        match target.encode_image(image) {
            EncodedImage::Data { media_type, base64 } => {
                parts.push(json!({"type": "image_url", "image_url": {"url": data_url(&media_type, &base64)}}))
            }
            EncodedImage::Missing(note) => text = format!("{text}\n{note}"),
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

fn assistant_message(reply: &AssistantMessage, target: &RequestTarget) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    let is_own = target.has_same_provider(reply);
    if target.model.needs_reasoning {
        message["reasoning_content"] = if is_own { &reply.reasoning } else { "" }.into();
    } else if is_own && let Some(Value::String(key)) = reply.opaque.get(REASONING_KEY) {
        message[key] = reply.reasoning.as_str().into();
    }
    if !reply.calls.is_empty() {
        let needs_signature = target.model.quirks.contains(&ServerQuirk::NeedsThoughtSignature);
        let calls = reply.calls.iter().map(|call| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            let mut sent = json!({"id": call.id, "type": "function", "function": function});
            if is_own {
                for (key, value) in &call.opaque {
                    sent[key] = value.clone();
                }
            }
            // Gemini takes this in place of the signature that another model's call cannot have.
            if needs_signature
                && reply.calls.first().is_some_and(|first| first.id == call.id)
                && sent["extra_content"].is_null()
            {
                sent["extra_content"] = json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
            }
            sent
        });
        message["tool_calls"] = calls.collect();
    }
    if is_own && let Some(details) = reply.opaque.get(DETAILS_KEY) {
        message[DETAILS_KEY] = details.clone();
    }
    message
}
