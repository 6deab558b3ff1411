//! A reply in the making, which each wire format's decoder adds to.

use reasonix_proto::{
    event::{Call, Reply},
    live::Delta,
    money::Money,
};
use serde_json::Value;

/// The most that one reply may hold: about a million tokens.
pub(crate) const MAX_REPLY_BYTES: usize = 4 << 20;
pub(crate) const MAX_CALLS: usize = 256;

/// Why a body that began well gave no reply.
#[derive(Debug, PartialEq)]
pub(crate) enum StreamError {
    /// The server sent this object, which holds an `error`.
    Reported(Value),
    /// The body ended early, in the way described.
    Cut(String),
    /// The body is not a model's reply at all. This is its text.
    NotAReply(String),
    /// The reply is over [`MAX_REPLY_BYTES`] or [`MAX_CALLS`].
    TooLong,
}

/// Reads the events of one reply in one wire format.
pub(crate) trait ReplyDecoder: Send {
    /// Takes one event, or the whole body of a server that does not stream.
    fn read(&mut self, event: &Value, draft: &mut ReplyDraft) -> Result<(), StreamError>;
}

/// How far a reply has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ReplyStage {
    /// Nothing in the expected format has come yet.
    #[default]
    Unknown,
    Begun,
    /// The reply is whole. Only its usage may still come.
    Finished,
    /// Nothing more will come.
    Over,
}

#[derive(Default)]
pub(crate) struct ReplyDraft {
    pub(crate) reply: Reply,
    /// How much the model has written so far. While this grows, the model has not stalled.
    pub(crate) output_bytes: usize,
    /// The pieces that clients have not been shown yet.
    pub(crate) previews: Vec<Delta>,
    stage: ReplyStage,
}

impl ReplyDraft {
    pub(crate) fn stage(&self) -> ReplyStage {
        self.stage
    }

    /// Moves to a stage, unless the reply is past it.
    pub(crate) fn advance_to(&mut self, stage: ReplyStage) {
        self.stage = self.stage.max(stage);
    }

    pub(crate) fn push_text(&mut self, text: &str) {
        if !text.is_empty() {
            self.previews.push(Delta::TextDelta { offset: self.reply.text.len(), text: text.into() });
            self.reply.text.push_str(text);
            self.output_bytes += text.len();
        }
    }

    pub(crate) fn push_reasoning(&mut self, text: &str) {
        if !text.is_empty() {
            self.previews.push(Delta::ReasoningDelta { offset: self.reply.reasoning.len(), text: text.into() });
            self.reply.reasoning.push_str(text);
            self.output_bytes += text.len();
        }
    }

    pub(crate) fn add_call(&mut self, call: Call) -> Result<(), StreamError> {
        self.output_bytes += call.name.len() + call.arguments.len();
        self.reply.calls.push(call);
        if self.reply.calls.len() > MAX_CALLS { Err(StreamError::TooLong) } else { Ok(()) }
    }
}

/// A field's text, which is empty if the field is absent or of another type.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// What a gateway such as OpenRouter says that a request cost. With the user's own key for the provider behind it, `cost`
/// is only its fee.
pub(crate) fn stated_cost(usage: &Value) -> Option<Money> {
    let upstream =
        if usage["is_byok"] == true { usage["cost_details"]["upstream_inference_cost"].as_f64()? } else { 0.0 };
    let amount = usage["cost"].as_f64()? + upstream;
    (amount >= 0.0).then(|| Money { amount, currency: "USD".into() })
}
