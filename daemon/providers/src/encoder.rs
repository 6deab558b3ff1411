//! Builds request bodies in any format. Each message is serialized once, so a step costs only what is new.

use reasonix_config::{ServerQuirk, WireFormatKind};
use reasonix_core::prompt::{Prompt, PromptEntry, PromptMessage};
use reasonix_proto::SessionId;

use crate::{body::PartialBody, formats::wire_format, quirks, target::RequestTarget};

/// A provider's `extra_body` cannot replace these fields.
const PROMPT_FIELDS: [&str; 5] = ["messages", "tools", "system", "input", "instructions"];

/// Holds one session's prompt as far as it has been serialized. Any other prompt needs an encoder of its own.
#[derive(Default)]
pub struct RequestEncoder {
    inputs: Option<EncodingInputs>,
    encoded_entries: usize,
    partial: PartialBody,
}

/// All that the serialized prompt depends on, besides its entries. When this changes, it is serialized anew.
#[derive(PartialEq)]
struct EncodingInputs {
    epoch: u32,
    provider: String,
    format: WireFormatKind,
    needs_reasoning: bool,
    quirks: Vec<ServerQuirk>,
    has_long_cache_lifetime: bool,
    takes_images: bool,
}

impl RequestEncoder {
    /// The body of a request with this prompt, in the wire format of the target's model.
    pub fn body(&mut self, session: SessionId, prompt: &Prompt, target: &RequestTarget) -> Vec<u8> {
        let model = target.model;
        let format = wire_format(model.kind);
        let inputs = Some(EncodingInputs {
            epoch: prompt.epoch,
            provider: model.provider.clone(),
            format: model.kind,
            needs_reasoning: model.needs_reasoning,
            quirks: model.quirks.clone(),
            has_long_cache_lifetime: model.has_long_cache_lifetime,
            takes_images: model.takes_images(),
        });
        if self.inputs != inputs {
            *self = Self { inputs, encoded_entries: 0, partial: PartialBody::new(format.opening(prompt, model)) };
        }
        let is_result = |entry: &PromptEntry| matches!(entry.message, PromptMessage::Result { .. });
        for group in prompt.entries[self.encoded_entries..].chunk_by(|a, b| is_result(a) && is_result(b)) {
            format.append(&mut self.partial, group, target);
        }
        self.encoded_entries = prompt.entries.len();

        let mut settings = quirks::settings(model, session);
        for (key, value) in model.extra_body.iter().filter(|(key, _)| !PROMPT_FIELDS.contains(&key.as_str())) {
            settings[key] = value.clone();
        }
        self.partial.to_whole(&settings)
    }
}
