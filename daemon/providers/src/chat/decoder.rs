//! Assembles a reply from streamed chunks, however loosely the server writes them.

use reasonix_proto::{
    CallId,
    event::{Call, Finish},
    money::Usage,
};
use serde_json::Value;

use crate::draft::{ReplyDecoder, ReplyDraft, ReplyStage, StreamError, stated_cost, text};

/// A key in a reply's `opaque`. It holds the name of the field that the reasoning came in, and must go back in.
pub(super) const REASONING_KEY: &str = "reasoning_key";
/// OpenRouter's field of reasoning blocks, which go back as they came. A reply's `opaque` has them under the same key.
pub(super) const DETAILS_KEY: &str = "reasoning_details";

#[derive(Default)]
pub(super) struct ChatDecoder {
    /// The server's `index` for each of the reply's calls.
    call_indexes: Vec<Option<u64>>,
}

impl ReplyDecoder for ChatDecoder {
    fn read(&mut self, chunk: &Value, draft: &mut ReplyDraft) -> Result<(), StreamError> {
        let choice = &chunk["choices"][0];
        let charge = &mut draft.reply.charge;
        charge.usage = usage(&chunk["usage"]).or(charge.usage);
        charge.cost = stated_cost(&chunk["usage"]).or(charge.cost.take());
        if !choice["error"].is_null() {
            return Err(StreamError::Reported(choice.clone()));
        }
        if chunk["choices"].is_array() {
            draft.advance_to(ReplyStage::Begun);
        }
        self.read_delta(choice.get("delta").unwrap_or(&choice["message"]), draft)?;
        draft.reply.finish = match choice["finish_reason"].as_str() {
            None | Some("") => return Ok(()),
            Some("length") => Finish::Length,
            Some("content_filter") => Finish::Filtered,
            Some(failure @ ("insufficient_system_resource" | "aborted" | "abort" | "error")) => {
                return Err(StreamError::Cut(format!("it ended with {failure}")));
            }
            Some(_) => draft.reply.finish,
        };
        draft.advance_to(ReplyStage::Finished);
        Ok(())
    }
}

impl ChatDecoder {
    fn read_delta(&mut self, delta: &Value, draft: &mut ReplyDraft) -> Result<(), StreamError> {
        let reasoning = ["reasoning_content", "reasoning"].map(|key| Some((key, delta[key].as_str()?)));
        if let Some((key, reasoning)) =
            reasoning.into_iter().flatten().min_by_key(|(_, reasoning)| reasoning.is_empty())
        {
            if draft.reply.reasoning.is_empty() {
                draft.reply.opaque.insert(REASONING_KEY.into(), key.into());
            }
            draft.push_reasoning(reasoning);
        }
        // Some servers send content as a list of parts.
        let parts = delta["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        for part in parts.chain([&delta["content"], &delta["refusal"]]) {
            draft.push_text(text(part));
        }
        for detail in delta[DETAILS_KEY].as_array().into_iter().flatten() {
            draft.output_bytes += detail.to_string().len();
            let details = draft.reply.opaque.entry(DETAILS_KEY).or_insert(Value::Array(Vec::new()));
            if let Value::Array(details) = details {
                add_detail(details, detail);
            }
        }
        delta["tool_calls"].as_array().into_iter().flatten().try_for_each(|part| self.read_call_fragment(part, draft))
    }

    fn read_call_fragment(&mut self, part: &Value, draft: &mut ReplyDraft) -> Result<(), StreamError> {
        let index = part["index"].as_u64();
        let id = text(&part["id"]);
        let name = text(&part["function"]["name"]);
        let arguments = match &part["function"]["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            object => object.to_string(),
        };
        // The fragment goes on with the last call of its index, unless something shows that it begins another.
        let continued = self.call_indexes.iter().rposition(|known| index.is_none() || *known == index).filter(|at| {
            let call = &draft.reply.calls[*at];
            let another_id = !id.is_empty() && !call.id.0.is_empty() && call.id.0 != id;
            // With every index 0 and no ids, only a name after whole arguments shows the next call.
            let begins_anew = !name.is_empty()
                && (name != call.name || !arguments.is_empty())
                && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
            !another_id && !begins_anew
        });
        if continued.is_none() {
            draft.add_call(Call::default())?;
            self.call_indexes.push(index);
        }
        let call = &mut draft.reply.calls[continued.unwrap_or(self.call_indexes.len() - 1)];
        if call.id.0.is_empty() {
            call.id = CallId(id.into());
        }
        if call.name != name {
            call.name.push_str(name);
            draft.output_bytes += name.len();
        }
        call.arguments.push_str(&arguments);
        draft.output_bytes += arguments.len();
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
                Value::String(so_far) => so_far.push_str(text(&detail[field])),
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
    let input = usage["prompt_tokens"].as_u64()?;
    // Gemini counts its thinking only in the total.
    let rest_of_total = usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(input);
    Some(Usage {
        input,
        cached: usage["prompt_cache_hit_tokens"].as_u64().or(usage["prompt_tokens_details"]["cached_tokens"].as_u64()),
        written: usage["prompt_tokens_details"]["cache_write_tokens"].as_u64().filter(|tokens| *tokens > 0),
        output: usage["completion_tokens"].as_u64().unwrap_or(0).max(rest_of_total),
    })
}
