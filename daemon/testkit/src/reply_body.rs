//! Writes a scripted reply as the server-sent events of any format.

use serde_json::{Value, json};

use crate::{
    format::{ApiFormat, signature_of},
    reply::{ScriptedReply, StreamBreak, chat_chunk, server_sent_event},
};

/// A response's body, or its events, in the two parts between which a [`Latch`](crate::Latch) can hold it.
pub(crate) struct ResponseParts<T> {
    /// All up to the finish reason.
    pub(crate) start: T,
    pub(crate) end: T,
}

/// The body for a reply at this step of a conversation, to a request of about `prompt_tokens`.
pub(crate) fn body(
    reply: &ScriptedReply,
    format: ApiFormat,
    step: usize,
    prompt_tokens: usize,
) -> ResponseParts<String> {
    if let Some(raw) = &reply.raw {
        return ResponseParts { start: raw.clone(), end: String::new() };
    }
    let writer = EventWriter::new(reply, step, prompt_tokens);
    let ResponseParts { start, end } = match format {
        ApiFormat::Chat => writer.chat(),
        ApiFormat::Anthropic => writer.anthropic(),
        ApiFormat::Responses => writer.responses(),
    };
    let end = match reply.breaks {
        None => end,
        Some(StreamBreak::Silent) => Vec::new(),
        Some(StreamBreak::Error(message)) => vec![error_event(format, message)],
    };
    ResponseParts {
        start: start.iter().map(server_sent_event).collect(),
        end: end.iter().map(server_sent_event).collect(),
    }
}

/// The id of a call, unless its reply is anonymous.
pub(crate) fn call_id(step: usize, index: usize) -> String {
    format!("call-{step}-{index}")
}

fn error_event(format: ApiFormat, message: &str) -> Value {
    match format {
        ApiFormat::Chat => json!({"error": {"message": message}}),
        ApiFormat::Anthropic => json!({"type": "error", "error": {"type": "overloaded_error", "message": message}}),
        ApiFormat::Responses => {
            json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": message}}})
        }
    }
}

struct EventWriter<'a> {
    reply: &'a ScriptedReply,
    /// The reply's text, with one piece for each delta.
    pieces: Vec<String>,
    calls: Vec<CallToWrite<'a>>,
    prompt_tokens: usize,
    cached_tokens: usize,
}

struct CallToWrite<'a> {
    id: String,
    name: &'a str,
    arguments: &'a str,
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

impl<'a> EventWriter<'a> {
    fn new(reply: &'a ScriptedReply, step: usize, prompt_tokens: usize) -> Self {
        let calls = reply.calls.iter().enumerate().map(|(index, (name, arguments))| {
            let id = if reply.anonymous { String::new() } else { call_id(step, index) };
            CallToWrite { id, name, arguments }
        });
        let chars: Vec<char> = reply.text.chars().collect();
        let pieces = chars.chunks(reply.delta_chars.unwrap_or(usize::MAX)).map(String::from_iter).collect();
        let (prompt_tokens, cached_tokens) = reply.counted.unwrap_or((prompt_tokens, prompt_tokens / 2));
        Self { reply, pieces, calls: calls.collect(), prompt_tokens, cached_tokens }
    }

    fn chat(&self) -> ResponseParts<Vec<Value>> {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
        if !self.reply.reasoning.is_empty() {
            deltas.push(json!({"reasoning_content": self.reply.reasoning}));
        }
        deltas.extend(self.pieces.iter().map(|piece| json!({"content": piece})));
        for (index, CallToWrite { id, name, arguments }) in self.calls.iter().enumerate() {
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
        let mut last = chat_chunk(json!({}));
        last["choices"][0]["finish_reason"] =
            self.reply.finish.unwrap_or(if self.calls.is_empty() { "stop" } else { "tool_calls" }).into();
        last["usage"] = json!({"prompt_tokens": self.prompt_tokens, "prompt_cache_hit_tokens": self.cached_tokens, "completion_tokens": 20});
        ResponseParts { start: deltas.into_iter().map(chat_chunk).collect(), end: vec![last, "[DONE]".into()] }
    }

    fn anthropic(&self) -> ResponseParts<Vec<Value>> {
        let reasoning = &self.reply.reasoning;
        let mut blocks = Vec::new();
        if !reasoning.is_empty() {
            let deltas = [
                json!({"type": "thinking_delta", "thinking": reasoning}),
                json!({"type": "signature_delta", "signature": signature_of(reasoning)}),
            ];
            blocks.push((json!({"type": "thinking", "thinking": ""}), deltas.to_vec()));
        }
        blocks.push((
            json!({"type": "text", "text": ""}),
            self.pieces.iter().map(|piece| json!({"type": "text_delta", "text": piece})).collect(),
        ));
        for CallToWrite { id, name, arguments } in &self.calls {
            let deltas = halves(arguments).map(|part| json!({"type": "input_json_delta", "partial_json": part}));
            blocks.push((json!({"type": "tool_use", "id": id, "name": name, "input": {}}), deltas.to_vec()));
        }
        let usage = json!({"input_tokens": self.prompt_tokens - self.cached_tokens, "cache_read_input_tokens": self.cached_tokens, "output_tokens": 1});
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
        ResponseParts {
            start: events,
            end: vec![
                json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}),
                json!({"type": "message_stop"}),
            ],
        }
    }

    fn responses(&self) -> ResponseParts<Vec<Value>> {
        let ScriptedReply { reasoning, text, .. } = self.reply;
        let mut events = vec![json!({"type": "response.created", "response": {"error": null}})];
        let done = |item: Value| json!({"type": "response.output_item.done", "item": item});
        if !reasoning.is_empty() {
            events.push(done(json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": reasoning}], "encrypted_content": signature_of(reasoning)})));
        }
        events.extend(self.pieces.iter().map(|piece| json!({"type": "response.output_text.delta", "delta": piece})));
        if !text.is_empty() {
            let content = json!([{"type": "output_text", "text": text}]);
            events.push(done(json!({"type": "message", "role": "assistant", "content": content})));
        }
        events.extend(self.calls.iter().map(|CallToWrite { id, name, arguments }| {
            done(json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}))
        }));
        let usage = json!({"input_tokens": self.prompt_tokens, "input_tokens_details": {"cached_tokens": self.cached_tokens}, "output_tokens": 20});
        let (kind, reason) = match self.reply.finish {
            Some("length") => ("response.incomplete", "max_output_tokens"),
            Some("content_filter") => ("response.incomplete", "content_filter"),
            _ => ("response.completed", ""),
        };
        let last = json!({"type": kind, "response": {"usage": usage, "incomplete_details": {"reason": reason}}});
        ResponseParts { start: events, end: vec![last] }
    }
}
