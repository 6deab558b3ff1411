//! The three wire formats: how each writes a reply, and what each refuses of a request.

use serde_json::{Value, json};

use crate::Reply;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Chat,
    Anthropic,
    Responses,
}

pub const FORMATS: [Format; 3] = [Format::Chat, Format::Anthropic, Format::Responses];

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

/// What this server would have sealed a piece of reasoning with.
fn seal(reasoning: &str) -> String {
    format!("sealed:{}", reasoning.len())
}

impl Format {
    pub(crate) fn of(path: &str) -> Self {
        match path.rsplit('/').next() {
            Some("messages") => Self::Anthropic,
            Some("responses") => Self::Responses,
            _ => Self::Chat,
        }
    }

    /// As the config names it.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Chat => "openai",
            Self::Anthropic => "anthropic",
            Self::Responses => "responses",
        }
    }

    /// A request's conversation as chat messages.
    pub(crate) fn messages(self, body: &Value) -> Result<Vec<Value>, String> {
        match self {
            Self::Chat => Ok(list(&body["messages"]).to_vec()),
            Self::Anthropic => from_anthropic(body),
            Self::Responses => from_responses(body),
        }
    }

    /// The events of a reply's body before it is known to be whole, and those after.
    pub(crate) fn events(self, reply: &Reply, step: usize, counted: (usize, usize)) -> (Vec<Value>, Vec<Value>) {
        let calls: Vec<(String, &str, &str)> = (reply.calls.iter().enumerate())
            .map(|(index, (name, arguments))| {
                (if reply.anonymous { String::new() } else { Reply::call_id(step, index) }, &**name, &**arguments)
            })
            .collect();
        let chars: Vec<char> = reply.text.chars().collect();
        let pieces = chars.chunks(reply.delta_chars.unwrap_or(usize::MAX)).map(String::from_iter).collect();
        let parts = Parts { reply, pieces, calls, counted };
        match self {
            Self::Chat => parts.chat(),
            Self::Anthropic => parts.anthropic(),
            Self::Responses => parts.responses(),
        }
    }

    pub(crate) fn error(self, message: &str) -> Value {
        match self {
            Self::Chat => json!({"error": {"message": message}}),
            Self::Anthropic => json!({"type": "error", "error": {"type": "overloaded_error", "message": message}}),
            Self::Responses => {
                json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": message}}})
            }
        }
    }
}

fn from_anthropic(body: &Value) -> Result<Vec<Value>, String> {
    let (mut messages, given) =
        (vec![json!({"role": "system", "content": text_of(&body["system"])})], list(&body["messages"]));
    if !body["max_tokens"].is_u64() || given.windows(2).any(|pair| pair[0]["role"] == pair[1]["role"]) {
        return Err("max_tokens is missing, or the roles do not alternate".into());
    }
    for message in given {
        let (mut whole, mut calls) =
            (json!({"role": message["role"], "content": text_of(&message["content"])}), Vec::new());
        for (nth, block) in list(&message["content"]).iter().enumerate() {
            let is_id = |id: &Value| {
                id.as_str().is_some_and(|id| id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)))
            };
            match block["type"].as_str().unwrap_or_default() {
                "text" if block["text"] != "" => {}
                "image" => {}
                "thinking" if block["signature"] == seal(&text_of(&block["thinking"])) => {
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
                _ => return Err(format!("this block is refused: {block}")),
            }
        }
        if !calls.is_empty() {
            whole["tool_calls"] = calls.into();
        }
        messages.extend((message["role"] == "assistant" || whole["content"] != "").then_some(whole));
    }
    Ok(messages)
}

fn from_responses(body: &Value) -> Result<Vec<Value>, String> {
    let mut messages = vec![json!({"role": "system", "content": body["instructions"]})];
    for item in list(&body["input"]) {
        let kind = item["type"].as_str().unwrap_or_default();
        let is_models = matches!(kind, "reasoning" | "function_call") || item["role"] == "assistant";
        if is_models && messages.last().is_some_and(|last| last["role"] != "assistant") {
            messages.push(json!({"role": "assistant", "content": ""}));
        }
        let last = messages.last_mut().expect("the system message is there");
        match kind {
            _ if body["store"] != false => return Err("it would be stored".into()),
            "reasoning" if item["encrypted_content"] == seal(&text_of(&item["summary"])) => {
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
            _ => return Err(format!("this item is refused: {item}")),
        }
    }
    Ok(messages)
}

struct Parts<'a> {
    reply: &'a Reply,
    pieces: Vec<String>,
    /// Each call's id, name and arguments.
    calls: Vec<(String, &'a str, &'a str)>,
    counted: (usize, usize),
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

pub(crate) fn chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]})
}

impl Parts<'_> {
    fn chat(&self) -> (Vec<Value>, Vec<Value>) {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
        deltas.extend((!self.reply.reasoning.is_empty()).then(|| json!({"reasoning_content": self.reply.reasoning})));
        deltas.extend(self.pieces.iter().map(|piece| json!({"content": piece})));
        for (index, (id, name, arguments)) in self.calls.iter().enumerate() {
            let mut opening = json!({"index": index, "type": "function", "function": {"name": name, "arguments": ""}});
            if !id.is_empty() {
                opening["id"] = json!(id);
            }
            deltas.push(json!({"tool_calls": [opening]}));
            deltas.extend(
                halves(arguments)
                    .map(|part| json!({"tool_calls": [{"index": index, "function": {"arguments": part}}]})),
            );
        }
        let mut last = chunk(json!({}));
        last["choices"][0]["finish_reason"] =
            self.reply.finish.unwrap_or(if self.calls.is_empty() { "stop" } else { "tool_calls" }).into();
        last["usage"] = json!({"prompt_tokens": self.counted.0, "prompt_cache_hit_tokens": self.counted.1, "completion_tokens": 20});
        (deltas.into_iter().map(chunk).collect(), vec![last, "[DONE]".into()])
    }

    fn anthropic(&self) -> (Vec<Value>, Vec<Value>) {
        let (reasoning, mut blocks) = (&self.reply.reasoning, Vec::new());
        if !reasoning.is_empty() {
            let deltas = [
                json!({"type": "thinking_delta", "thinking": reasoning}),
                json!({"type": "signature_delta", "signature": seal(reasoning)}),
            ];
            blocks.push((json!({"type": "thinking", "thinking": ""}), deltas.to_vec()));
        }
        blocks.push((
            json!({"type": "text", "text": ""}),
            self.pieces.iter().map(|piece| json!({"type": "text_delta", "text": piece})).collect(),
        ));
        for (id, name, arguments) in &self.calls {
            let deltas = halves(arguments).map(|part| json!({"type": "input_json_delta", "partial_json": part}));
            blocks.push((json!({"type": "tool_use", "id": id, "name": name, "input": {}}), deltas.to_vec()));
        }
        let usage = json!({"input_tokens": self.counted.0 - self.counted.1, "cache_read_input_tokens": self.counted.1, "output_tokens": 1});
        let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}}), json!({"type": "ping"})];
        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.extend(
                deltas.into_iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
            );
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let reason = match self.reply.finish {
            Some("length") => "max_tokens",
            Some("content_filter") => "refusal",
            _ => "end_turn",
        };
        (
            events,
            vec![
                json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}),
                json!({"type": "message_stop"}),
            ],
        )
    }

    fn responses(&self) -> (Vec<Value>, Vec<Value>) {
        let (Reply { reasoning, text, .. }, mut events) =
            (self.reply, vec![json!({"type": "response.created", "response": {"error": null}})]);
        let done = |item: Value| json!({"type": "response.output_item.done", "item": item});
        if !reasoning.is_empty() {
            events.push(done(json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": reasoning}], "encrypted_content": seal(reasoning)})));
        }
        events.extend(self.pieces.iter().map(|piece| json!({"type": "response.output_text.delta", "delta": piece})));
        events.extend((!text.is_empty()).then(|| {
            done(json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}))
        }));
        events.extend(self.calls.iter().map(|(id, name, arguments)| {
            done(json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}))
        }));
        let usage = json!({"input_tokens": self.counted.0, "input_tokens_details": {"cached_tokens": self.counted.1}, "output_tokens": 20});
        let (kind, reason) = match self.reply.finish {
            Some("length") => ("response.incomplete", "max_output_tokens"),
            Some("content_filter") => ("response.incomplete", "content_filter"),
            _ => ("response.completed", ""),
        };
        (events, vec![json!({"type": kind, "response": {"usage": usage, "incomplete_details": {"reason": reason}}})])
    }
}
