//! Reads a request in any format as chat messages, and refuses what that format's real server would.

use serde_json::{Value, json};

use crate::{
    format::{ApiFormat, signature_of},
    history::InvalidRequest,
};

/// A request's conversation as chat messages.
pub(crate) fn chat_messages(format: ApiFormat, body: &Value) -> Result<Vec<Value>, InvalidRequest> {
    match format {
        ApiFormat::Chat => Ok(list(&body["messages"]).to_vec()),
        ApiFormat::Anthropic => from_anthropic(body),
        ApiFormat::Responses => from_responses(body),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text_of(content: &Value) -> String {
    content
        .as_str()
        .map_or_else(|| list(content).iter().filter_map(|part| part["text"].as_str()).collect(), String::from)
}

fn tool_call(id: &Value, name: &Value, arguments: String) -> Value {
    json!({"id": id, "function": {"name": name, "arguments": arguments}})
}

fn from_anthropic(body: &Value) -> Result<Vec<Value>, InvalidRequest> {
    let mut messages = vec![json!({"role": "system", "content": text_of(&body["system"])})];
    let given = list(&body["messages"]);
    if !body["max_tokens"].is_u64() {
        return Err(InvalidRequest::NoMaxTokens);
    }
    if given.windows(2).any(|pair| pair[0]["role"] == pair[1]["role"]) {
        return Err(InvalidRequest::RolesDoNotAlternate);
    }
    for message in given {
        let mut whole = json!({"role": message["role"], "content": text_of(&message["content"])});
        let mut calls = Vec::new();
        for (nth, block) in list(&message["content"]).iter().enumerate() {
            let is_id = |id: &Value| {
                id.as_str().is_some_and(|id| id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)))
            };
            match block["type"].as_str().unwrap_or_default() {
                "text" if block["text"] != "" => {}
                "image" => {}
                // DeepSeek's endpoint for this format wants such a block, for a reply that had no thinking.
                "thinking" if block["thinking"] == "" && block["signature"] == "" => {}
                "thinking" if block["signature"] == signature_of(&text_of(&block["thinking"])) => {
                    whole["reasoning_content"] = block["thinking"].clone()
                }
                "tool_use" if is_id(&block["id"]) && block["input"].is_object() => {
                    calls.push(tool_call(&block["id"], &block["name"], block["input"].to_string()))
                }
                "tool_result"
                    if list(&message["content"])[..nth].iter().all(|earlier| earlier["type"] == "tool_result") =>
                {
                    messages.push(json!({"role": "tool", "tool_call_id": block["tool_use_id"], "content": text_of(&block["content"])}));
                }
                _ => return Err(InvalidRequest::Part(block.to_string())),
            }
        }
        if !calls.is_empty() {
            whole["tool_calls"] = calls.into();
        }
        if message["role"] == "assistant" || whole["content"] != "" {
            messages.push(whole);
        }
    }
    Ok(messages)
}

fn from_responses(body: &Value) -> Result<Vec<Value>, InvalidRequest> {
    if body["store"] != false {
        return Err(InvalidRequest::WouldBeStored);
    }
    let mut messages = vec![json!({"role": "system", "content": body["instructions"]})];
    for item in list(&body["input"]) {
        let kind = item["type"].as_str().unwrap_or_default();
        let is_models = matches!(kind, "reasoning" | "function_call") || item["role"] == "assistant";
        if is_models && messages.last().is_some_and(|last| last["role"] != "assistant") {
            messages.push(json!({"role": "assistant", "content": ""}));
        }
        let last = messages.last_mut().expect("the system message is there");
        match kind {
            "reasoning" if item["encrypted_content"] == signature_of(&text_of(&item["summary"])) => {
                last["reasoning_content"] = text_of(&item["summary"]).into()
            }
            "function_call" => {
                let call = tool_call(&item["call_id"], &item["name"], text_of(&item["arguments"]));
                last["tool_calls"] = list(&last["tool_calls"]).iter().cloned().chain([call]).collect();
            }
            "message" if is_models => last["content"] = text_of(&item["content"]).into(),
            "message" => messages.push(json!({"role": item["role"], "content": text_of(&item["content"])})),
            "function_call_output" => messages
                .push(json!({"role": "tool", "tool_call_id": item["call_id"], "content": text_of(&item["output"])})),
            _ => return Err(InvalidRequest::Part(item.to_string())),
        }
    }
    Ok(messages)
}
