//! Reads a side-car's chunks.

use reasonix_extension::wire::Chunk;
use reasonix_proto::{event::Finish, money::Usage};
use serde::Deserialize;
use serde_json::Value;

use super::prompt::{self, SIGNATURE_KEY};
use crate::draft::{ReplyDecoder, ReplyDraft, ReplyStage, StreamError};

pub(super) struct ExtensionDecoder;

impl ReplyDecoder for ExtensionDecoder {
    fn read(&mut self, event: &Value, draft: &mut ReplyDraft) -> Result<(), StreamError> {
        let chunk = Chunk::deserialize(event).map_err(|error| StreamError::Cut(error.to_string()))?;
        draft.advance_to(ReplyStage::Begun);
        if !chunk.signature.is_empty() {
            draft.reply.opaque.insert(SIGNATURE_KEY.into(), chunk.signature.into());
        }
        match (chunk.r#type.as_str(), chunk.tool_call, chunk.usage) {
            ("text", ..) => draft.push_text(&chunk.text),
            ("reasoning", ..) => draft.push_reasoning(&chunk.text),
            ("tool_call", Some(call), _) => draft.add_call(prompt::call_from_wire(call))?,
            ("usage", _, Some(usage)) => {
                draft.reply.charge.usage = usage.prompt_tokens.map(|input| Usage {
                    input,
                    cached: usage.cache_hit_tokens,
                    written: None,
                    output: usage.completion_tokens.unwrap_or(0),
                });
                draft.reply.finish = match usage.finish_reason.as_str() {
                    "length" | "max_tokens" => Finish::Length,
                    "content_filter" => Finish::Filtered,
                    _ => Finish::Stop,
                };
            }
            ("done", ..) => draft.advance_to(ReplyStage::Finished),
            // The chunks about a call in the making can be skipped, since each call comes whole in the end.
            _ => {}
        }
        Ok(())
    }
}
