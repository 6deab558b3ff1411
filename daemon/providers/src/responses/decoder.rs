//! Assembles a reply from output items. Deltas serve only for previews, since some servers leave some out.

use reasonix_proto::{
    CallId,
    event::{Call, Finish},
    money::Usage,
};
use serde_json::Value;

use crate::draft::{ReplyDecoder, ReplyDraft, ReplyStage, StreamError, stated_cost, text};

/// A key in a reply's `opaque`. It holds the reply's output items in order, each `function_call` without its call.
pub(super) const ITEMS_KEY: &str = "items";

#[derive(Default)]
pub(super) struct ResponsesDecoder {
    finished_items: Vec<Value>,
}

impl ReplyDecoder for ResponsesDecoder {
    fn read(&mut self, event: &Value, draft: &mut ReplyDraft) -> Result<(), StreamError> {
        let Some(kind) = text(&event["type"]).strip_prefix("response.") else {
            return if event["object"] == "response" { self.end(event, Finish::Stop, draft) } else { Ok(()) };
        };
        draft.advance_to(ReplyStage::Begun);
        match kind {
            "output_text.delta" | "refusal.delta" => draft.push_text(text(&event["delta"])),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => draft.push_reasoning(text(&event["delta"])),
            "function_call_arguments.delta" => draft.output_bytes += text(&event["delta"]).len(),
            "output_item.done" => {
                draft.output_bytes += event["item"].to_string().len() / 2;
                self.finished_items.push(event["item"].clone());
            }
            "completed" => self.end(&event["response"], Finish::Stop, draft)?,
            "incomplete" => self.end(&event["response"], Finish::Length, draft)?,
            "failed" => return Err(StreamError::Cut("the response failed".into())),
            _ => {}
        }
        Ok(())
    }
}

impl ResponsesDecoder {
    /// Takes the whole response. `finish` is what the event says, and holds unless the response itself says more.
    fn end(&mut self, response: &Value, finish: Finish, draft: &mut ReplyDraft) -> Result<(), StreamError> {
        let mut items = std::mem::take(&mut self.finished_items);
        if items.is_empty() {
            items.extend(response["output"].as_array().into_iter().flatten().cloned());
        }
        items.retain(Value::is_object);
        let item_text = joined_text(&items, "message", &["content"], "");
        // Text that came only in deltas would be lost if the items were sent back in its place.
        let items_hold_all_text = !item_text.is_empty() || draft.reply.text.is_empty();
        if items_hold_all_text {
            draft.reply.text = item_text;
        }
        let reasoning = joined_text(&items, "reasoning", &["summary", "content"], "\n\n");
        if !reasoning.is_empty() {
            draft.reply.reasoning = reasoning;
        }
        for item in items.iter_mut().filter(|item| item["type"] == "function_call") {
            let [id, name, arguments] =
                ["call_id", "name", "arguments"].map(|field| text(&item[field].take()).to_owned());
            draft.add_call(Call { id: CallId(id), name, arguments, ..Call::default() })?;
        }
        if items_hold_all_text {
            draft.reply.opaque.insert(ITEMS_KEY.into(), items.into());
        }
        draft.reply.charge.usage = usage(&response["usage"]);
        draft.reply.charge.cost = stated_cost(&response["usage"]);
        draft.reply.finish = if response["incomplete_details"]["reason"] == "content_filter" {
            Finish::Filtered
        } else if response["status"] == "incomplete" {
            Finish::Length
        } else {
            finish
        };
        draft.advance_to(ReplyStage::Over);
        Ok(())
    }
}

pub(crate) fn usage(usage: &Value) -> Option<Usage> {
    usage["input_tokens"].as_u64().map(|input| Usage {
        input,
        cached: usage["input_tokens_details"]["cached_tokens"].as_u64(),
        written: usage["input_tokens_details"]["cache_write_tokens"].as_u64().filter(|tokens| *tokens > 0),
        output: usage["output_tokens"].as_u64().unwrap_or(0),
    })
}

/// The text of the parts in these fields of the items of one kind.
fn joined_text(items: &[Value], kind: &str, fields: &[&str], separator: &str) -> String {
    let parts = items
        .iter()
        .filter(|item| item["type"] == kind)
        .flat_map(|item| fields.iter().flat_map(move |field| item[field].as_array().into_iter().flatten()));
    parts.map(|part| [text(&part["text"]), text(&part["refusal"])].concat()).collect::<Vec<_>>().join(separator)
}
