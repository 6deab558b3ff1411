//! Requests in the Responses format.

use reasonix_config::ResolvedModel;
use reasonix_core::prompt::{AssistantMessage, Prompt, PromptEntry, PromptMessage};
use reasonix_proto::{
    SessionId,
    event::{Call, Image},
};
use serde_json::{Value, json};

use super::{ITEMS, stream::Items};
use crate::{
    stream::Decoder,
    transcript::{Format, Out, Picture, RequestTarget, plain_id, tools_field},
};

pub struct Responses;

impl Format for Responses {
    fn settings(&self, model: &ResolvedModel, session: SessionId) -> Value {
        let mut settings = json!({
            "model": model.name,
            "stream": true,
            "store": false,
            "include": ["reasoning.encrypted_content"],
            "prompt_cache_key": format!("reasonixd-{session}"),
        });
        if let Some(tokens) = model.max_output_tokens {
            settings["max_output_tokens"] = tokens.into();
        }
        match (&model.effort, model.temperature) {
            (Some(effort), _) => settings["reasoning"] = json!({"effort": effort, "summary": "auto"}),
            (None, Some(temperature)) => settings["temperature"] = temperature.into(),
            (None, None) => {}
        }
        settings
    }

    fn opening(&self, prompt: &Prompt) -> String {
        let tools = prompt.tools.iter().map(|tool| {
            json!({
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": false,
            })
        });
        format!(r#"{}"instructions":{},"input":["#, tools_field(tools), json!(prompt.system))
    }

    fn append(&self, out: &mut Out, group: &[PromptEntry], reader: &RequestTarget) {
        for PromptEntry { message, .. } in group {
            match message {
                PromptMessage::User { text, images } => {
                    out.push(&json!({"type": "message", "role": "user", "content": parts(text, images, reader)}))
                }
                PromptMessage::Assistant(said) => items(said, reader).iter().for_each(|item| out.push(item)),
                PromptMessage::Result { call, output, images, .. } => {
                    let output = if images.is_empty() { output.as_str().into() } else { parts(output, images, reader) };
                    out.push(&json!({"type": "function_call_output", "call_id": plain_id(call), "output": output}));
                }
            }
        }
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Items::default())
    }
}

fn parts(text: &str, images: &[Image], reader: &RequestTarget) -> Value {
    let pictures = images.iter().map(|image| match reader.picture(image) {
        Picture::Data { media_type, base64 } => {
            json!({"type": "input_image", "image_url": Picture::url(&media_type, &base64)})
        }
        Picture::Missing(note) => json!({"type": "input_text", "text": note}),
    });
    [json!({"type": "input_text", "text": text})].into_iter().chain(pictures).collect()
}

fn items(said: &AssistantMessage, reader: &RequestTarget) -> Vec<Value> {
    let filled = |mut item: Value, call: &Call| {
        (item["call_id"], item["name"], item["arguments"]) =
            (json!(plain_id(&call.id)), json!(call.name), json!(call.arguments));
        item
    };
    let mut calls = said.calls.iter();
    let mut items: Vec<Value> = match said.opaque.get(ITEMS).and_then(Value::as_array).filter(|_| reader.made(said)) {
        Some(own) => {
            let whole = |item: &Value| {
                if item["type"] == "function_call" {
                    Some(filled(item.clone(), calls.next()?))
                } else {
                    Some(item.clone())
                }
            };
            own.iter().filter_map(whole).collect()
        }
        None if said.text.is_empty() => Vec::new(),
        None => vec![
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": said.text}]}),
        ],
    };
    items.extend(calls.map(|call| filled(json!({"type": "function_call"}), call)));
    // Reasoning is refused without the item that it led to.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    items
}
