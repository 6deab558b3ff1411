//! Requests in the Messages format.

use reasonix_config::{ResolvedModel, Thinking};
use reasonix_core::prompt::{AssistantMessage, Prompt, PromptEntry, PromptMessage, parse_arguments};
use reasonix_proto::{
    SessionId,
    event::{Call, Image},
};
use serde_json::{Value, json};

use super::{BLOCKS, stream::Blocks};
use crate::{
    stream::Decoder,
    transcript::{Format, Out, Picture, RequestTarget, plain_id, tools_field},
};

const LEAST_THINKING_TOKENS: u64 = 1024;

pub struct Anthropic;

impl Format for Anthropic {
    fn settings(&self, model: &ResolvedModel, _: SessionId) -> Value {
        let tokens = model.reply_tokens();
        // The mark at the top follows the end of the conversation.
        let mut settings =
            json!({"model": model.name, "max_tokens": tokens, "stream": true, "cache_control": {"type": "ephemeral"}});
        match (model.thinking, model.temperature) {
            (Some(Thinking::Adaptive), _) => {
                settings["thinking"] = json!({"type": "adaptive", "display": "summarized"})
            }
            (Some(Thinking::Enabled), _) if tokens > LEAST_THINKING_TOKENS => {
                settings["thinking"] =
                    json!({"type": "enabled", "budget_tokens": (tokens / 2).max(LEAST_THINKING_TOKENS)});
            }
            (_, Some(temperature)) => settings["temperature"] = temperature.into(),
            _ => {}
        }
        if let Some(effort) = &model.effort {
            settings["output_config"] = json!({"effort": effort});
        }
        settings
    }

    fn opening(&self, prompt: &Prompt) -> String {
        let tools = prompt
            .tools
            .iter()
            .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}));
        let system = json!([{"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}]);
        format!(r#"{}"system":{system},"messages":["#, tools_field(tools))
    }

    fn append(&self, out: &mut Out, group: &[PromptEntry], reader: &RequestTarget) {
        for PromptEntry { message, .. } in group {
            match message {
                PromptMessage::User { text, images } => {
                    blocks(text, images, reader).iter().for_each(|block| out.push_to_user(block))
                }
                PromptMessage::Assistant(said) => {
                    out.push(&json!({"role": "assistant", "content": content(said, reader)}))
                }
                PromptMessage::Result { call, output, images, failed } => {
                    let content = if images.is_empty() {
                        output.as_str().into()
                    } else {
                        Value::from(blocks(output, images, reader))
                    };
                    out.push_to_user(&json!({"type": "tool_result", "tool_use_id": plain_id(call), "content": content, "is_error": failed}));
                }
            }
        }
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Blocks::default())
    }
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn blocks(text: &str, images: &[Image], reader: &RequestTarget) -> Vec<Value> {
    let pictures = images.iter().map(|image| match reader.picture(image) {
        Picture::Data { media_type, base64 } => {
            json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": base64}})
        }
        Picture::Missing(note) => text_block(&note),
    });
    [text_block(text)].into_iter().chain(pictures).collect()
}

fn content(said: &AssistantMessage, reader: &RequestTarget) -> Vec<Value> {
    let tool_use = |call: &Call| json!({"type": "tool_use", "id": plain_id(&call.id), "name": call.name, "input": parse_arguments(&call.arguments).unwrap_or_default()});
    let mut calls = said.calls.iter().map(tool_use);
    // A signature binds thinking to all that came before it, so it cannot outlive a prune or a summary of that.
    let own = said.opaque.get(BLOCKS).and_then(Value::as_array).filter(|_| reader.made(said) && !said.follows_rewrite);
    let mut content: Vec<Value> = match own {
        Some(own) => own
            .iter()
            .filter_map(|block| if block["type"] == "tool_use" { calls.next() } else { Some(block.clone()) })
            .collect(),
        None => vec![text_block(&said.text)],
    };
    content.extend(calls);
    // Neither a text nor a message may be empty.
    content.retain(|block| block["text"].as_str().is_none_or(|text| !text.trim().is_empty()));
    if content.iter().all(|block| block["type"] != "text" && block["type"] != "tool_use") {
        content.push(text_block("(no reply)"));
    }
    content
}
