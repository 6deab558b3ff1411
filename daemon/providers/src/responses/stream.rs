//! Assembles a reply from output items. Deltas are only for show, since some never come.

use reasonix_proto::{
    CallId,
    event::{Call, Finish},
    money::Usage,
};
use serde_json::Value;

use super::ITEMS;
use crate::stream::{Broken, Decoder, Draft, Stage};

#[derive(Default)]
pub struct Items {
    done: Vec<Value>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Decoder for Items {
    fn read(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Broken> {
        let Some(kind) = text(&event["type"]).strip_prefix("response.") else {
            return if event["object"] == "response" { self.end(event, false, draft) } else { Ok(()) };
        };
        draft.reach(Stage::Begun);
        match kind {
            "output_text.delta" | "refusal.delta" => draft.say(text(&event["delta"])),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => draft.think(text(&event["delta"])),
            "function_call_arguments.delta" => draft.size += text(&event["delta"]).len(),
            "output_item.done" => {
                draft.size += event["item"].to_string().len() / 2;
                self.done.push(event["item"].clone());
            }
            "completed" | "incomplete" => self.end(&event["response"], kind == "incomplete", draft)?,
            "failed" => return Err(Broken::Cut("the response failed".into())),
            _ => {}
        }
        Ok(())
    }
}

impl Items {
    fn end(&mut self, response: &Value, is_incomplete: bool, draft: &mut Draft) -> Result<(), Broken> {
        let mut items = std::mem::take(&mut self.done);
        if items.is_empty() {
            items.extend(response["output"].as_array().into_iter().flatten().cloned());
        }
        items.retain(Value::is_object);
        let words = |kind: &str, fields: &[&str], gap: &str| {
            let parts = items
                .iter()
                .filter(|item| item["type"] == kind)
                .flat_map(|item| fields.iter().flat_map(move |field| item[field].as_array().into_iter().flatten()));
            Some(parts.map(|part| [text(&part["text"]), text(&part["refusal"])].concat()).collect::<Vec<_>>().join(gap))
                .filter(|words| !words.is_empty())
        };
        let (said, thought) = (words("message", &["content"], ""), words("reasoning", &["summary", "content"], "\n\n"));
        let is_whole = said.is_some() || draft.reply.text.is_empty();
        draft.reply.text = said.unwrap_or(std::mem::take(&mut draft.reply.text));
        draft.reply.reasoning = thought.unwrap_or(std::mem::take(&mut draft.reply.reasoning));
        for item in items.iter_mut().filter(|item| item["type"] == "function_call") {
            let [id, name, arguments] =
                ["call_id", "name", "arguments"].map(|field| text(&item[field].take()).to_owned());
            draft.add_call(Call { id: CallId(id), name, arguments, ..Call::default() })?;
        }
        // Text that no item holds would be lost if the items went back in its place.
        if is_whole {
            draft.reply.opaque.insert(ITEMS.into(), items.into());
        }
        let usage = &response["usage"];
        draft.reply.charge.usage = usage["input_tokens"].as_u64().map(|input| Usage {
            input,
            cached: usage["input_tokens_details"]["cached_tokens"].as_u64(),
            written: usage["input_tokens_details"]["cache_write_tokens"].as_u64().filter(|tokens| *tokens > 0),
            output: usage["output_tokens"].as_u64().unwrap_or(0),
        });
        draft.reply.finish = match text(&response["incomplete_details"]["reason"]) {
            "content_filter" => Finish::Filtered,
            _ if is_incomplete || response["status"] == "incomplete" => Finish::Length,
            _ => Finish::Stop,
        };
        draft.reach(Stage::Over);
        Ok(())
    }
}
