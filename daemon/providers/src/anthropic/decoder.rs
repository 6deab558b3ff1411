//! Assembles a reply from content blocks.

use std::collections::BTreeMap;

use reasonix_proto::{
    CallId,
    event::{Call, Finish},
    money::Usage,
};
use serde_json::{Map, Value, json};

use crate::draft::{ReplyDecoder, ReplyDraft, ReplyStage, StreamError, text};

/// The key in the `opaque` of a reply that has thinking. It holds the reply's blocks in order, each `tool_use` without
/// its call.
pub(super) const BLOCKS_KEY: &str = "blocks";

#[derive(Default)]
pub(super) struct AnthropicDecoder {
    /// The blocks so far, by the server's index.
    blocks: BTreeMap<u64, ContentBlock>,
    usage: Map<String, Value>,
}

struct ContentBlock {
    /// The block as it would be sent back.
    json: Value,
    /// Its place among the reply's calls, if it is one.
    call_index: Option<usize>,
}

impl ReplyDecoder for AnthropicDecoder {
    fn read(&mut self, event: &Value, draft: &mut ReplyDraft) -> Result<(), StreamError> {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => {
                draft.advance_to(ReplyStage::Begun);
                self.update_usage(&event["message"]["usage"], draft);
            }
            "content_block_start" => self.start_block(index, &event["content_block"], draft)?,
            "content_block_delta" => self.extend_block(index, &event["delta"], draft)?,
            "message_delta" => {
                self.update_usage(&event["usage"], draft);
                self.finish(&event["delta"]["stop_reason"], draft);
            }
            "message_stop" => {
                self.finish(&"".into(), draft);
                draft.advance_to(ReplyStage::Over);
            }
            // A server that does not stream sends the whole message at once.
            "message" => {
                for (index, block) in (0..).zip(event["content"].as_array().into_iter().flatten()) {
                    self.start_block(index, block, draft)?;
                }
                self.update_usage(&event["usage"], draft);
                self.finish(&event["stop_reason"], draft);
            }
            _ => {}
        }
        Ok(())
    }
}

impl AnthropicDecoder {
    fn start_block(&mut self, index: u64, block: &Value, draft: &mut ReplyDraft) -> Result<(), StreamError> {
        let mut call_index = None;
        let json = match text(&block["type"]) {
            "tool_use" => {
                // A stream sends an empty input here, and the real one in deltas.
                let has_input = block["input"].as_object().is_some_and(|input| !input.is_empty());
                call_index = Some(draft.reply.calls.len());
                draft.add_call(Call {
                    id: CallId(text(&block["id"]).into()),
                    name: text(&block["name"]).into(),
                    arguments: if has_input { block["input"].to_string() } else { String::new() },
                    ..Call::default()
                })?;
                json!({"type": "tool_use"})
            }
            "text" => json!({"type": "text", "text": text(&block["text"])}),
            "thinking" => {
                json!({"type": "thinking", "thinking": text(&block["thinking"]), "signature": text(&block["signature"])})
            }
            _ => Value::Object(block.as_object().cloned().unwrap_or_default()),
        };
        draft.output_bytes += json.to_string().len();
        draft.push_text(text(&block["text"]));
        draft.push_reasoning(text(&block["thinking"]));
        self.blocks.insert(index, ContentBlock { json, call_index });
        Ok(())
    }

    fn extend_block(&mut self, index: u64, delta: &Value, draft: &mut ReplyDraft) -> Result<(), StreamError> {
        let block =
            self.blocks.get_mut(&index).ok_or_else(|| StreamError::Cut("a block went on that had not begun".into()))?;
        draft.push_text(text(&delta["text"]));
        draft.push_reasoning(text(&delta["thinking"]));
        draft.output_bytes += text(&delta["partial_json"]).len() + text(&delta["signature"]).len();
        if let Some(index) = block.call_index {
            draft.reply.calls[index].arguments.push_str(text(&delta["partial_json"]));
        }
        for field in ["text", "thinking", "signature"] {
            if let Some(Value::String(whole)) = block.json.get_mut(field) {
                whole.push_str(text(&delta[field]));
            }
        }
        Ok(())
    }

    /// Later counts replace earlier ones.
    fn update_usage(&mut self, usage: &Value, draft: &mut ReplyDraft) {
        for (key, count) in usage.as_object().into_iter().flatten().filter(|(_, count)| count.is_u64()) {
            self.usage.insert(key.clone(), count.clone());
        }
        let count = |key: &str| self.usage.get(key)?.as_u64();
        let cached = count("cache_read_input_tokens");
        let written = count("cache_creation_input_tokens").filter(|tokens| *tokens > 0);
        draft.reply.charge.usage = count("input_tokens").map(|fresh| Usage {
            input: fresh.saturating_add(cached.unwrap_or(0)).saturating_add(written.unwrap_or(0)),
            cached,
            written,
            output: count("output_tokens").unwrap_or(0),
        });
    }

    fn finish(&mut self, reason: &Value, draft: &mut ReplyDraft) {
        draft.reply.finish = match reason.as_str() {
            None => return,
            Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => Finish::Length,
            Some("refusal") => Finish::Filtered,
            Some(_) => draft.reply.finish,
        };
        // Thinking that was cut off has no signature, and would be refused.
        let blocks = self
            .blocks
            .values()
            .map(|block| &block.json)
            .filter(|block| block["signature"] != "" || draft.reply.finish == Finish::Stop);
        if blocks.clone().any(|block| text(&block["type"]).contains("thinking")) {
            draft.reply.opaque.insert(BLOCKS_KEY.into(), blocks.cloned().collect());
        }
        draft.advance_to(ReplyStage::Finished);
    }
}
