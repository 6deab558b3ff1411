//! Requests in the Responses format.

use reasonix_config::{ResolvedModel, ServerQuirk};
use reasonix_core::prompt::{AssistantMessage, Prompt, PromptEntry, PromptMessage};
use reasonix_proto::{
    SessionId,
    event::{Call, Image},
};
use serde_json::{Value, json};

use super::decoder::{ITEMS_KEY, ResponsesDecoder};
use crate::{
    body::{PartialBody, portable_call_id, tools_field},
    draft::ReplyDecoder,
    target::{EncodedImage, RequestTarget, data_url},
    wire_format::WireFormat,
};

pub(crate) struct ResponsesFormat;

impl WireFormat for ResponsesFormat {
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

    fn opening(&self, prompt: &Prompt, _: &ResolvedModel) -> String {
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

    fn append(&self, body: &mut PartialBody, group: &[PromptEntry], target: &RequestTarget) {
        for PromptEntry { message, .. } in group {
            match message {
                PromptMessage::User { text, images } => {
                    body.push(&json!({"type": "message", "role": "user", "content": input_parts(text, images, target)}))
                }
                PromptMessage::Assistant(reply) => {
                    for item in output_items(reply, target) {
                        body.push(&item);
                    }
                }
                PromptMessage::Result { call, output, images, .. } => {
                    let output =
                        if images.is_empty() { output.as_str().into() } else { input_parts(output, images, target) };
                    body.push(
                        &json!({"type": "function_call_output", "call_id": portable_call_id(call), "output": output}),
                    );
                }
            }
        }
    }

    fn decoder(&self) -> Box<dyn ReplyDecoder> {
        Box::new(ResponsesDecoder::default())
    }
}

fn input_parts(text: &str, images: &[Image], target: &RequestTarget) -> Value {
    let images = images.iter().map(|image| match target.encode_image(image) {
        EncodedImage::Data { media_type, base64 } => {
            json!({"type": "input_image", "image_url": data_url(&media_type, &base64)})
        }
        EncodedImage::Missing(note) => json!({"type": "input_text", "text": note}),
    });
    [json!({"type": "input_text", "text": text})].into_iter().chain(images).collect()
}

fn output_items(reply: &AssistantMessage, target: &RequestTarget) -> Vec<Value> {
    let with_call = |mut item: Value, call: &Call| {
        item["call_id"] = json!(portable_call_id(&call.id));
        item["name"] = json!(call.name);
        item["arguments"] = json!(call.arguments);
        item
    };
    let mut calls = reply.calls.iter();
    let mut items = Vec::new();
    match reply.opaque.get(ITEMS_KEY) {
        Some(Value::Array(own_items)) if target.has_same_provider(reply) => {
            for item in own_items {
                // With nothing stored by the server, reasoning can go back only in its encrypted form.
                if item["type"] == "reasoning" && target.model.quirks.contains(&ServerQuirk::NoEncryptedReasoning) {
                    continue;
                } else if item["type"] != "function_call" {
                    items.push(item.clone());
                } else if let Some(call) = calls.next() {
                    items.push(with_call(item.clone(), call));
                }
            }
        }
        _ if reply.text.is_empty() => {}
        _ => {
            let content = json!([{"type": "output_text", "text": reply.text}]);
            items.push(json!({"type": "message", "role": "assistant", "content": content}));
        }
    }
    items.extend(calls.map(|call| with_call(json!({"type": "function_call"}), call)));
    // Reasoning is refused without the item that it led to.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    items
}
