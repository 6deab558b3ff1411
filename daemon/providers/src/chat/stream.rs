//! Assembles a reply from streamed chunks, however loosely the server writes them.

use reasonix_proto::{
    CallId,
    event::{Call, Finish},
    money::Usage,
};
use serde_json::Value;

use super::{DETAILS, REASONING_KEY};
use crate::stream::{Broken, Decoder, Draft, Stage};

#[derive(Default)]
pub struct Chunks {
    /// The server's `index` for each call.
    indexes: Vec<Option<u64>>,
}

impl Decoder for Chunks {
    fn read(&mut self, chunk: &Value, draft: &mut Draft) -> Result<(), Broken> {
        let choice = &chunk["choices"][0];
        if !choice["error"].is_null() {
            return Err(Broken::Error(choice.clone()));
        }
        if chunk["choices"].is_array() {
            draft.reach(Stage::Begun);
        }
        draft.reply.charge.usage = usage(&chunk["usage"]).or(draft.reply.charge.usage);
        self.delta(choice.get("delta").unwrap_or(&choice["message"]), draft)?;
        draft.reply.finish = match choice["finish_reason"].as_str() {
            None | Some("") => return Ok(()),
            Some("length") => Finish::Length,
            Some("content_filter") => Finish::Filtered,
            Some(failure @ ("insufficient_system_resource" | "aborted" | "abort" | "error")) => {
                return Err(Broken::Cut(format!("it ended with {failure}")));
            }
            Some(_) => draft.reply.finish,
        };
        draft.reach(Stage::Finished);
        Ok(())
    }
}

impl Chunks {
    fn delta(&mut self, delta: &Value, draft: &mut Draft) -> Result<(), Broken> {
        let reasoning = ["reasoning_content", "reasoning"].map(|key| Some((key, delta[key].as_str()?)));
        if let Some((key, text)) = reasoning.into_iter().flatten().min_by_key(|(_, text)| text.is_empty()) {
            if draft.reply.reasoning.is_empty() {
                draft.reply.opaque.insert(REASONING_KEY.into(), key.into());
            }
            draft.think(text);
        }
        // Some servers send content as a list of parts.
        let parts = delta["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        parts.chain([&delta["content"], &delta["refusal"]]).filter_map(Value::as_str).for_each(|text| draft.say(text));
        for detail in delta[DETAILS].as_array().into_iter().flatten() {
            draft.size += detail.to_string().len();
            let details = draft.reply.opaque.entry(DETAILS).or_insert(Value::Array(Vec::new()));
            details.as_array_mut().into_iter().for_each(|details| add_detail(details, detail));
        }
        delta["tool_calls"].as_array().into_iter().flatten().try_for_each(|part| self.call_part(part, draft))
    }

    fn call_part(&mut self, part: &Value, draft: &mut Draft) -> Result<(), Broken> {
        let index = part["index"].as_u64();
        let id = part["id"].as_str().unwrap_or_default();
        let name = part["function"]["name"].as_str().unwrap_or_default();
        let arguments = match &part["function"]["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            object => object.to_string(),
        };
        let open = self.indexes.iter().rposition(|known| index.is_none() || *known == index).filter(|at| {
            let call = &draft.reply.calls[*at];
            let another_id = !id.is_empty() && !call.id.0.is_empty() && call.id.0 != id;
            // With every index 0 and no ids, only a name after whole arguments shows the next call.
            let begins_anew = !name.is_empty()
                && (name != call.name || !arguments.is_empty())
                && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
            !another_id && !begins_anew
        });
        if open.is_none() {
            draft.add_call(Call::default())?;
            self.indexes.push(index);
        }
        let call = &mut draft.reply.calls[open.unwrap_or(self.indexes.len() - 1)];
        if call.id.0.is_empty() {
            call.id = CallId(id.into());
        }
        if call.name != name {
            call.name.push_str(name);
            draft.size += name.len();
        }
        call.arguments.push_str(&arguments);
        draft.size += arguments.len();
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
        written: usage["prompt_tokens_details"]["cache_write_tokens"].as_u64().filter(|tokens| *tokens > 0),
        output: usage["completion_tokens"].as_u64().unwrap_or(0),
    })
}
