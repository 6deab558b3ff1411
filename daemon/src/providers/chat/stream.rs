//! Assembles a reply from streamed chunks, however loosely the server writes them.

use reasonix_proto::{
    CallId,
    event::{Call, Finish, Reply},
    live::Delta,
    money::Usage,
};
use serde_json::Value;

use super::REASONING_KEY;
use crate::providers::{MAX_REPLY, sse};

const MAX_CALLS: usize = 256;

/// Why a body that began well gave no reply.
#[derive(Debug, PartialEq)]
pub enum Broken {
    /// The server sent this object, which holds an `error`.
    Error(Value),
    /// It ended early, in the way described.
    Cut(String),
    /// It is not a chat completion at all. This is how it began.
    Foreign(String),
    TooLong,
}

#[derive(Default)]
pub struct Stream {
    events: sse::Events,
    reply: Reply,
    /// The server's `index` for each call.
    indexes: Vec<Option<u64>>,
    /// Bytes of model output so far.
    size: usize,
    began: bool,
    finished: bool,
    done: bool,
}

impl Stream {
    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether the finish reason has come.
    pub fn has_finished(&self) -> bool {
        self.finished
    }

    /// Whether `[DONE]` has come.
    pub fn is_over(&self) -> bool {
        self.done
    }

    pub fn feed(&mut self, bytes: &[u8], preview: &mut impl FnMut(Delta)) -> Result<(), Broken> {
        for payload in self.events.feed(bytes) {
            self.payload(&payload, preview)?;
        }
        let too_long = self.size > MAX_REPLY || self.events.pending() > 2 * MAX_REPLY;
        if too_long { Err(Broken::TooLong) } else { Ok(()) }
    }

    pub fn finish(mut self, preview: &mut impl FnMut(Delta)) -> Result<Reply, Broken> {
        let (payloads, stray) = std::mem::take(&mut self.events).finish();
        for payload in payloads {
            self.payload(&payload, preview)?;
        }
        match serde_json::from_slice::<Value>(&stray) {
            Ok(whole) if !self.began => self.chunk(&whole, preview)?,
            Ok(error) if !self.finished => return Err(Broken::Error(error)),
            _ => {}
        }
        if !self.began && !stray.is_empty() {
            return Err(Broken::Foreign(String::from_utf8_lossy(&stray).into()));
        }
        if !(self.finished || self.done && self.size > 0) {
            return Err(Broken::Cut("it ended before the reply did".into()));
        }
        let cut_off = self.reply.finish != Finish::Stop;
        for call in &mut self.reply.calls {
            if call.arguments.trim().is_empty() && !cut_off {
                call.arguments = "{}".into();
            }
            if call.name.is_empty() {
                call.name = "unnamed".into();
            }
        }
        Ok(self.reply)
    }

    fn payload(&mut self, payload: &[u8], preview: &mut impl FnMut(Delta)) -> Result<(), Broken> {
        self.done |= payload.trim_ascii() == b"[DONE]";
        if self.done {
            return Ok(());
        }
        match serde_json::from_slice(payload) {
            Ok(chunk) => self.chunk(&chunk, preview),
            // Skipping a mangled chunk would drop part of the reply, perhaps of a file's content.
            Err(_) if payload.starts_with(b"{") && !self.finished => Err(Broken::Cut("a chunk was not JSON".into())),
            Err(_) => Ok(()),
        }
    }

    fn chunk(&mut self, chunk: &Value, preview: &mut impl FnMut(Delta)) -> Result<(), Broken> {
        let choice = &chunk["choices"][0];
        if let Some(failed) = [chunk, choice, &chunk[0]].into_iter().find(|part| !part["error"].is_null()) {
            return Err(Broken::Error(failed.clone()));
        }
        self.began |= chunk["choices"].is_array();
        self.reply.charge.usage = usage(&chunk["usage"]).or(self.reply.charge.usage);
        self.delta(choice.get("delta").unwrap_or(&choice["message"]), preview)?;
        self.reply.finish = match choice["finish_reason"].as_str() {
            None | Some("") => return Ok(()),
            Some("length") => Finish::Length,
            Some("content_filter") => Finish::Filtered,
            Some(failure @ ("insufficient_system_resource" | "aborted" | "abort" | "error")) => {
                return Err(Broken::Cut(format!("it ended with {failure}")));
            }
            Some(_) => self.reply.finish,
        };
        self.finished = true;
        Ok(())
    }

    fn delta(&mut self, delta: &Value, preview: &mut impl FnMut(Delta)) -> Result<(), Broken> {
        let reasoning = ["reasoning_content", "reasoning"].map(|key| Some((key, delta[key].as_str()?)));
        if let Some((key, text)) = reasoning.into_iter().flatten().min_by_key(|(_, text)| text.is_empty()) {
            if self.reply.reasoning.is_empty() {
                self.reply.opaque.insert(REASONING_KEY.into(), key.into());
            }
            if !text.is_empty() {
                preview(Delta::ReasoningDelta { offset: self.reply.reasoning.len(), text: text.into() });
                self.reply.reasoning.push_str(text);
                self.size += text.len();
            }
        }
        // Some servers send content as a list of parts.
        let parts = delta["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        for text in parts
            .chain([&delta["content"], &delta["refusal"]])
            .filter_map(Value::as_str)
            .filter(|text| !text.is_empty())
        {
            preview(Delta::TextDelta { offset: self.reply.text.len(), text: text.into() });
            self.reply.text.push_str(text);
            self.size += text.len();
        }
        for detail in delta["reasoning_details"].as_array().into_iter().flatten() {
            self.size += detail.to_string().len();
            let details = self.reply.opaque.entry("reasoning_details").or_insert(Value::Array(Vec::new()));
            details.as_array_mut().into_iter().for_each(|details| add_detail(details, detail));
        }
        delta["tool_calls"].as_array().into_iter().flatten().try_for_each(|part| self.call_part(part))
    }

    fn call_part(&mut self, part: &Value) -> Result<(), Broken> {
        let index = part["index"].as_u64();
        let id = part["id"].as_str().unwrap_or_default();
        let name = part["function"]["name"].as_str().unwrap_or_default();
        let arguments = match &part["function"]["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            object => object.to_string(),
        };
        let open = self.indexes.iter().rposition(|known| index.is_none() || *known == index).filter(|at| {
            let call = &self.reply.calls[*at];
            let another_id = !id.is_empty() && !call.id.0.is_empty() && call.id.0 != id;
            // With every index 0 and no ids, only a name after whole arguments shows the next call.
            let begins_anew = !name.is_empty()
                && (name != call.name || !arguments.is_empty())
                && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
            !another_id && !begins_anew
        });
        if open.is_none() {
            if self.indexes.len() == MAX_CALLS {
                return Err(Broken::TooLong);
            }
            self.indexes.push(index);
            self.reply.calls.push(Call::default());
        }
        let call = &mut self.reply.calls[open.unwrap_or(self.indexes.len() - 1)];
        if call.id.0.is_empty() {
            call.id = CallId(id.into());
        }
        if call.name != name {
            call.name.push_str(name);
            self.size += name.len();
        }
        call.arguments.push_str(&arguments);
        self.size += arguments.len();
        if let Some(extra) = part.get("extra_content") {
            call.opaque.insert("extra_content".into(), extra.clone());
        }
        Ok(())
    }
}

/// OpenRouter streams a reasoning block in pieces, and wants it back whole.
fn add_detail(details: &mut Vec<Value>, detail: &Value) {
    let field = match detail["type"].as_str() {
        Some("reasoning.text") => "text",
        Some("reasoning.summary") => "summary",
        _ => return details.push(detail.clone()),
    };
    let is_signed = |block: &Value| block["signature"].as_str().is_some_and(|signature| !signature.is_empty());
    match details.last_mut().filter(|last| last["type"] == detail["type"] && !is_signed(last)) {
        Some(last) => {
            match &mut last[field] {
                Value::String(text) => text.push_str(detail[field].as_str().unwrap_or_default()),
                absent => *absent = detail[field].clone(),
            }
            if is_signed(detail) {
                last["signature"] = detail["signature"].clone();
            }
        }
        None => details.push(detail.clone()),
    }
}

fn usage(usage: &Value) -> Option<Usage> {
    Some(Usage {
        input: usage["prompt_tokens"].as_u64()?,
        cached: usage["prompt_cache_hit_tokens"].as_u64().or(usage["prompt_tokens_details"]["cached_tokens"].as_u64()),
        output: usage["completion_tokens"].as_u64().unwrap_or(0),
    })
}

#[cfg(test)]
mod tests;
