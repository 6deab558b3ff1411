//! Reads a reply's body in any format: its framing, its limits, and whether it was whole.

use reasonix_proto::{
    event::{Call, Finish, Reply},
    live::Delta,
    money::Usage,
};
use serde_json::Value;

use crate::sse;

/// The most that one reply may hold, in bytes: about a million tokens.
pub const MAX_REPLY: usize = 4 << 20;
const MAX_CALLS: usize = 256;

/// Why a body that began well gave no reply.
#[derive(Debug, PartialEq)]
pub enum Broken {
    /// The server sent this object, which holds an `error`.
    Error(Value),
    /// It ended early, in the way described.
    Cut(String),
    /// It is not a model's reply at all. This is how it began.
    Foreign(String),
    TooLong,
}

/// What one format makes of its events.
pub trait Decoder: Send {
    /// Takes one event, or the whole body of a server that does not stream.
    fn read(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Broken>;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    #[default]
    Unknown,
    /// It is in the format that was expected.
    Begun,
    /// The reply is whole. Only its usage may still come.
    Finished,
    Over,
}

/// A reply in the making.
#[derive(Default)]
pub struct Draft {
    pub reply: Reply,
    /// Bytes of model output so far.
    pub size: usize,
    stage: Stage,
    previews: Vec<Delta>,
}

impl Draft {
    pub fn reach(&mut self, stage: Stage) {
        self.stage = self.stage.max(stage);
    }

    pub fn say(&mut self, text: &str) {
        self.previews
            .extend((!text.is_empty()).then(|| Delta::TextDelta { offset: self.reply.text.len(), text: text.into() }));
        self.reply.text.push_str(text);
        self.size += text.len();
    }

    pub fn think(&mut self, text: &str) {
        self.previews.extend(
            (!text.is_empty()).then(|| Delta::ReasoningDelta { offset: self.reply.reasoning.len(), text: text.into() }),
        );
        self.reply.reasoning.push_str(text);
        self.size += text.len();
    }

    pub fn add_call(&mut self, call: Call) -> Result<(), Broken> {
        self.size += call.name.len() + call.arguments.len();
        self.reply.calls.push(call);
        if self.reply.calls.len() > MAX_CALLS { Err(Broken::TooLong) } else { Ok(()) }
    }
}

pub struct Stream {
    events: sse::Events,
    decoder: Box<dyn Decoder>,
    draft: Draft,
    /// Whether `[DONE]` has come.
    done: bool,
}

impl Stream {
    pub fn new(decoder: Box<dyn Decoder>) -> Self {
        Self { events: sse::Events::default(), decoder, draft: Draft::default(), done: false }
    }

    pub fn size(&self) -> usize {
        self.draft.size
    }

    pub fn usage(&self) -> Option<Usage> {
        self.draft.reply.charge.usage
    }

    pub fn has_finished(&self) -> bool {
        self.draft.stage >= Stage::Finished
    }

    pub fn is_over(&self) -> bool {
        self.done || self.draft.stage == Stage::Over
    }

    pub fn feed(&mut self, bytes: &[u8], preview: &mut impl FnMut(Delta)) -> Result<(), Broken> {
        self.events.feed(bytes).iter().try_for_each(|payload| self.payload(payload))?;
        self.show(preview)
    }

    /// For events that do not come as server-sent ones.
    pub fn take(&mut self, event: &Value, preview: &mut impl FnMut(Delta)) -> Result<(), Broken> {
        self.event(event).and_then(|()| self.show(preview))
    }

    fn show(&mut self, preview: &mut impl FnMut(Delta)) -> Result<(), Broken> {
        self.draft.previews.drain(..).for_each(preview);
        let too_long = self.size() > MAX_REPLY || self.events.pending() > 2 * MAX_REPLY;
        if too_long { Err(Broken::TooLong) } else { Ok(()) }
    }

    pub fn finish(mut self, preview: &mut impl FnMut(Delta)) -> Result<Reply, Broken> {
        let (payloads, stray) = std::mem::take(&mut self.events).finish();
        payloads.iter().try_for_each(|payload| self.payload(payload))?;
        match serde_json::from_slice::<Value>(&stray) {
            Ok(whole) if self.draft.stage == Stage::Unknown => self.event(&whole)?,
            Ok(error) if !self.has_finished() => return Err(Broken::Error(error)),
            _ => {}
        }
        if self.draft.stage == Stage::Unknown && !stray.is_empty() {
            return Err(Broken::Foreign(String::from_utf8_lossy(&stray).into()));
        }
        if !(self.has_finished() || self.done && self.size() > 0) {
            return Err(Broken::Cut("it ended before the reply did".into()));
        }
        let Draft { mut reply, previews, .. } = self.draft;
        previews.into_iter().for_each(preview);
        for call in &mut reply.calls {
            if call.arguments.trim().is_empty() && reply.finish == Finish::Stop {
                call.arguments = "{}".into();
            }
            if call.name.is_empty() {
                call.name = "unnamed".into();
            }
        }
        Ok(reply)
    }

    fn payload(&mut self, payload: &[u8]) -> Result<(), Broken> {
        self.done |= payload.trim_ascii() == b"[DONE]";
        match serde_json::from_slice(payload) {
            _ if self.is_over() => Ok(()),
            Ok(event) => self.event(&event),
            // Skipping a mangled event would drop part of the reply, perhaps of a file's content.
            Err(_) if payload.starts_with(b"{") && !self.has_finished() => {
                Err(Broken::Cut("a chunk was not JSON".into()))
            }
            Err(_) => Ok(()),
        }
    }

    fn event(&mut self, event: &Value) -> Result<(), Broken> {
        match [event, &event[0], &event["response"]]
            .into_iter()
            .find(|part| !part["error"].is_null() || part["type"] == "error")
        {
            Some(failed) => Err(Broken::Error(failed.clone())),
            None => self.decoder.read(event, &mut self.draft),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use reasonix_config::WireFormatKind;
    use serde_json::json;

    use super::*;
    use crate::transcript::format;

    const KINDS: &[&str] = &[
        "message_start",
        "content_block_start",
        "content_block_delta",
        "content_block_stop",
        "message_delta",
        "message_stop",
        "response.output_item.added",
        "response.output_item.done",
        "response.output_text.delta",
        "response.function_call_arguments.delta",
        "response.completed",
    ];

    fn odd() -> impl Strategy<Value = Value> {
        let words = [
            "text",
            "tool_use",
            "thinking",
            "text_delta",
            "input_json_delta",
            "function_call",
            "message",
            "reasoning",
            "é",
            "",
        ];
        prop::sample::select(
            [
                words.map(Value::from).to_vec(),
                vec![json!(null), json!(0), json!(1), json!(-1), json!(u64::MAX), json!([]), json!({})],
            ]
            .concat(),
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn odd_events_in_any_order_never_panic(events in prop::collection::vec((prop::sample::select(KINDS), odd(), odd(), odd()), 0..12)) {
            for kind in [WireFormatKind::OpenAi, WireFormatKind::Anthropic, WireFormatKind::Responses] {
                let mut stream = Stream::new(format(kind).decoder());
                let mut feed = |(name, index, part, text): &(&str, Value, Value, Value)| {
                    let part = json!({"type": part, "text": text, "content": text, "partial_json": text, "arguments": text, "name": text, "id": text,
                        "tool_calls": [{"index": index, "function": {"name": part, "arguments": text}}]});
                    let usage = json!({"input_tokens": index, "cache_read_input_tokens": index, "prompt_tokens": index, "prompt_cache_hit_tokens": text});
                    let event = json!({"type": name, "index": index, "output_index": index, "content_block": part, "item": part, "delta": part, "usage": usage,
                        "choices": [{"delta": part}], "message": {"usage": usage}, "response": {"output": [part], "usage": usage}});
                    stream.feed(format!("data: {event}\n\n").as_bytes(), &mut drop)
                };
                if events.iter().all(|event| feed(event).is_ok()) {
                    prop_assert!(stream.size() <= MAX_REPLY);
                    let _ = stream.finish(&mut drop);
                }
            }
        }
    }
}
