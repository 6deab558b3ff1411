//! Assembles a reply from content blocks.

use std::collections::BTreeMap;

use reasonix_proto::{
    CallId,
    event::{Call, Finish},
    money::Usage,
};
use serde_json::{Map, Value, json};

use super::BLOCKS;
use crate::stream::{Broken, Decoder, Draft, Stage};

#[derive(Default)]
pub struct Blocks {
    /// By the server's index: each block so far, and its place among the calls if it is one.
    open: BTreeMap<u64, (Value, Option<usize>)>,
    usage: Map<String, Value>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Decoder for Blocks {
    fn read(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Broken> {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => {
                draft.reach(Stage::Begun);
                self.count(&event["message"]["usage"], draft);
            }
            "content_block_start" => self.start(index, &event["content_block"], draft)?,
            "content_block_delta" => self.grow(index, &event["delta"], draft)?,
            "message_delta" => {
                self.count(&event["usage"], draft);
                self.stop(&event["delta"]["stop_reason"], draft);
            }
            "message_stop" => {
                self.stop(&"".into(), draft);
                draft.reach(Stage::Over);
            }
            "message" => {
                (0..)
                    .zip(event["content"].as_array().into_iter().flatten())
                    .try_for_each(|(index, block)| self.start(index, block, draft))?;
                self.count(&event["usage"], draft);
                self.stop(&event["stop_reason"], draft);
            }
            _ => {}
        }
        Ok(())
    }
}

impl Blocks {
    fn start(&mut self, index: u64, block: &Value, draft: &mut Draft) -> Result<(), Broken> {
        let kept = match text(&block["type"]) {
            "tool_use" => {
                let whole =
                    block["input"].as_object().filter(|input| !input.is_empty()).map(|_| block["input"].to_string());
                let (id, name) = (CallId(text(&block["id"]).into()), text(&block["name"]).into());
                draft.add_call(Call { id, name, arguments: whole.unwrap_or_default(), ..Call::default() })?;
                (json!({"type": "tool_use"}), Some(draft.reply.calls.len() - 1))
            }
            "text" => (json!({"type": "text", "text": text(&block["text"])}), None),
            "thinking" => (
                json!({"type": "thinking", "thinking": text(&block["thinking"]), "signature": text(&block["signature"])}),
                None,
            ),
            _ => (Value::Object(block.as_object().cloned().unwrap_or_default()), None),
        };
        draft.size += kept.0.to_string().len();
        draft.say(text(&block["text"]));
        draft.think(text(&block["thinking"]));
        self.open.insert(index, kept);
        Ok(())
    }

    fn grow(&mut self, index: u64, delta: &Value, draft: &mut Draft) -> Result<(), Broken> {
        let (block, call) =
            self.open.get_mut(&index).ok_or_else(|| Broken::Cut("a block went on that had not begun".into()))?;
        draft.say(text(&delta["text"]));
        draft.think(text(&delta["thinking"]));
        draft.size += text(&delta["partial_json"]).len() + text(&delta["signature"]).len();
        if let Some(call) = *call {
            draft.reply.calls[call].arguments.push_str(text(&delta["partial_json"]));
        }
        for field in ["text", "thinking", "signature"] {
            if let Some(Value::String(whole)) = block.get_mut(field) {
                whole.push_str(text(&delta[field]));
            }
        }
        Ok(())
    }

    /// Later counts replace earlier ones.
    fn count(&mut self, usage: &Value, draft: &mut Draft) {
        self.usage.extend(
            usage
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, count)| count.is_u64())
                .map(|(key, count)| (key.clone(), count.clone())),
        );
        let count = |key: &str| self.usage.get(key)?.as_u64();
        let (cached, written) =
            (count("cache_read_input_tokens"), count("cache_creation_input_tokens").filter(|tokens| *tokens > 0));
        draft.reply.charge.usage = count("input_tokens").map(|fresh| Usage {
            input: fresh.saturating_add(cached.unwrap_or(0)).saturating_add(written.unwrap_or(0)),
            cached,
            written,
            output: count("output_tokens").unwrap_or(0),
        });
    }

    fn stop(&mut self, reason: &Value, draft: &mut Draft) {
        draft.reply.finish = match reason.as_str() {
            None => return,
            Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => Finish::Length,
            Some("refusal") => Finish::Filtered,
            Some(_) => draft.reply.finish,
        };
        // Thinking that was cut off has no signature, and would be refused.
        let blocks = self
            .open
            .values()
            .map(|(block, _)| block)
            .filter(|block| block["signature"] != "" || draft.reply.finish == Finish::Stop);
        if blocks.clone().any(|block| text(&block["type"]).contains("thinking")) {
            draft.reply.opaque.insert(BLOCKS.into(), blocks.cloned().collect());
        }
        draft.reach(Stage::Finished);
    }
}
