//! Requests in the Messages format.

use reasonix_config::{ResolvedModel, Thinking};
use reasonix_core::prompt::{AssistantMessage, Prompt, PromptEntry, PromptMessage, parse_arguments};
use reasonix_proto::{
    SessionId,
    event::{Call, Image},
};
use serde_json::{Value, json};

use super::decoder::{AnthropicDecoder, BLOCKS_KEY};
use crate::{
    body::{PartialBody, portable_call_id, tools_field},
    draft::ReplyDecoder,
    target::{EncodedImage, RequestTarget},
    wire_format::WireFormat,
};

const MIN_THINKING_TOKENS: u64 = 1024;

pub(crate) struct AnthropicFormat;

impl WireFormat for AnthropicFormat {
    fn settings(&self, model: &ResolvedModel, _: SessionId) -> Value {
        let tokens = model.reply_tokens();
        // With `cache_control` at the top level, the server moves the cache mark to the end of the conversation.
        let mut settings =
            json!({"model": model.name, "max_tokens": tokens, "stream": true, "cache_control": {"type": "ephemeral"}});
        if model.has_long_cache_lifetime {
            settings["cache_control"]["ttl"] = "1h".into();
        }
        match (model.thinking, model.temperature) {
            (Some(Thinking::Adaptive), _) => {
                settings["thinking"] = json!({"type": "adaptive", "display": "summarized"})
            }
            (Some(Thinking::Enabled), _) if tokens > MIN_THINKING_TOKENS => {
                settings["thinking"] =
                    json!({"type": "enabled", "budget_tokens": (tokens / 2).max(MIN_THINKING_TOKENS)});
            }
            (_, Some(temperature)) => settings["temperature"] = temperature.into(),
            _ => {}
        }
        if model.thinking == Some(Thinking::Disabled) {
            settings["thinking"] = json!({"type": "disabled"});
        }
        if let Some(effort) = &model.effort {
            settings["output_config"] = json!({"effort": effort});
        }
        settings
    }

    fn opening(&self, prompt: &Prompt, model: &ResolvedModel) -> String {
        let tools = prompt
            .tools
            .iter()
            .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}));
        let mut system = json!([{"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}]);
        // A mark with the long lifetime may not follow one with the short.
        if model.has_long_cache_lifetime {
            system[0]["cache_control"]["ttl"] = "1h".into();
        }
        format!(r#"{}"system":{system},"messages":["#, tools_field(tools))
    }

    fn append(&self, body: &mut PartialBody, group: &[PromptEntry], target: &RequestTarget) {
        for PromptEntry { message, .. } in group {
            match message {
                PromptMessage::User { text, images } => {
                    for block in text_and_image_blocks(text, images, target) {
                        body.push_to_user(&block);
                    }
                }
                PromptMessage::Assistant(reply) => {
                    body.push(&json!({"role": "assistant", "content": assistant_blocks(reply, target)}))
                }
                PromptMessage::Result { call, output, images, failed } => {
                    let content = if images.is_empty() {
                        output.as_str().into()
                    } else {
                        Value::from(text_and_image_blocks(output, images, target))
                    };
                    let id = portable_call_id(call);
                    body.push_to_user(
                        &json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": failed}),
                    );
                }
            }
        }
    }

    fn decoder(&self) -> Box<dyn ReplyDecoder> {
        Box::new(AnthropicDecoder::default())
    }
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn text_and_image_blocks(text: &str, images: &[Image], target: &RequestTarget) -> Vec<Value> {
    let images = images.iter().map(|image| match target.encode_image(image) {
        EncodedImage::Data { media_type, base64 } => {
            json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": base64}})
        }
        EncodedImage::Missing(note) => text_block(&note),
    });
    [text_block(text)].into_iter().chain(images).collect()
}

fn assistant_blocks(reply: &AssistantMessage, target: &RequestTarget) -> Vec<Value> {
    let tool_use = |call: &Call| {
        let input = parse_arguments(&call.arguments).unwrap_or_default();
        json!({"type": "tool_use", "id": portable_call_id(&call.id), "name": call.name, "input": input})
    };
    let mut calls = reply.calls.iter().map(tool_use);
    // A signature binds thinking to all that came before it, so it cannot outlive a prune or a summary of that.
    let takes_thinking_back = target.has_same_provider(reply) && !reply.follows_rewrite;
    let mut content: Vec<Value> = match reply.opaque.get(BLOCKS_KEY) {
        Some(Value::Array(blocks)) if takes_thinking_back => blocks
            .iter()
            .filter_map(|block| if block["type"] == "tool_use" { calls.next() } else { Some(block.clone()) })
            .collect(),
        _ => vec![text_block(&reply.text)],
    };
    content.extend(calls);
    if target.model.needs_reasoning
        && !reply.calls.is_empty()
        && content.iter().all(|block| block["type"] != "thinking")
    {
        let thinking = if target.has_same_provider(reply) { &reply.reasoning } else { "" };
        content.insert(0, json!({"type": "thinking", "thinking": thinking, "signature": ""}));
    }
    // Neither a text nor a message may be empty.
    content.retain(|block| block["text"].as_str().is_none_or(|text| !text.trim().is_empty()));
    if content.iter().all(|block| block["type"] != "text" && block["type"] != "tool_use") {
        content.push(text_block("(no reply)"));
    }
    content
}
