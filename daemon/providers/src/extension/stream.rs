//! Reads a side-car's chunks.

use reasonix_extension::{wire, wire::Chunk};
use reasonix_proto::{event::Finish, money::Usage};
use serde::Deserialize;
use serde_json::Value;

use super::{SIGNATURE, prompt};
use crate::stream::{Broken, Decoder, Draft, Stage};

pub struct Chunks;

impl Decoder for Chunks {
    fn read(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Broken> {
        let chunk = Chunk::deserialize(event).map_err(|error| Broken::Cut(error.to_string()))?;
        draft.reach(Stage::Begun);
        if !chunk.signature.is_empty() {
            draft.reply.opaque.insert(SIGNATURE.into(), chunk.signature.into());
        }
        match (chunk.r#type.as_str(), chunk.tool_call, chunk.usage) {
            ("text", ..) => draft.say(&chunk.text),
            ("reasoning", ..) => draft.think(&chunk.text),
            ("tool_call", Some(call), _) => draft.add_call(prompt::call_from(call))?,
            (
                "usage",
                _,
                Some(wire::Usage { prompt_tokens, completion_tokens, cache_hit_tokens: cached, finish_reason, .. }),
            ) => {
                draft.reply.charge.usage = prompt_tokens.map(|input| Usage {
                    input,
                    cached,
                    written: None,
                    output: completion_tokens.unwrap_or(0),
                });
                draft.reply.finish = match finish_reason.as_str() {
                    "length" | "max_tokens" => Finish::Length,
                    "content_filter" => Finish::Filtered,
                    _ => Finish::Stop,
                };
            }
            ("done", ..) => draft.reach(Stage::Finished),
            // A call comes whole in the end.
            _ => {}
        }
        Ok(())
    }
}
