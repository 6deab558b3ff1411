//! The conversation as the model sees it, in no provider's format.
//!
//! Within an epoch it only grows, and whatever order the log has, every call is directly followed by its one result.

mod fold;
mod prune;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

pub use prune::CacheRates;
use reasonix_proto::{
    BlobId, CallId,
    cost::MissCause,
    event::{Call, CallResult, Image, Outcome, Reply, ToolSpec},
};
use serde_json::{Map, Value};

use crate::host_text;

/// What a message's role, ids and punctuation add to it.
const FRAME_BYTES: usize = 48;
/// The text that has about as many tokens as an image.
const IMAGE_BYTES: usize = 5000;

#[derive(Debug, Clone, PartialEq)]
pub enum PromptMessage {
    /// A person's words, or the host's.
    User {
        text: String,
        images: Vec<Image>,
    },
    Assistant(AssistantMessage),
    Result {
        call: CallId,
        output: String,
        images: Vec<Image>,
        failed: bool,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct AssistantMessage {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<Call>,
    pub opaque: Map<String, Value>,
    /// As `provider/model`.
    pub model: String,
    /// Whether what came before it has since been pruned or summarised.
    pub uprooted: bool,
}

impl PromptMessage {
    pub fn bytes(&self) -> usize {
        FRAME_BYTES
            + match self {
                Self::User { text, images } | Self::Result { output: text, images, .. } => {
                    text.len() + images.len() * IMAGE_BYTES
                }
                Self::Assistant(AssistantMessage { text, reasoning, calls, .. }) => {
                    let calls = calls.iter().map(|call| FRAME_BYTES + call.name.len() + call.arguments.len());
                    text.len() + reasoning.len() + calls.sum::<usize>()
                }
            }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct PromptEntry {
    /// The event that added it.
    pub seq: u64,
    pub message: PromptMessage,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prompt {
    /// Counts from 1. Within an epoch, `entries` is only appended to.
    pub epoch: u32,
    /// What began the epoch.
    pub(crate) cause: MissCause,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub entries: Vec<PromptEntry>,
    /// The sizes of the system text with the tools, and of the entries.
    fixed_bytes: usize,
    entry_bytes: usize,
    /// Whether the only entry is a summary that has not been sent, which the next words can join.
    is_open: bool,
    /// Words that wait for the next request. They cannot go between a call and its result, nor
    /// ahead of a reply that was written without them.
    held: Vec<String>,
    held_images: Vec<Image>,
    /// Whether any image has been in it.
    pub has_images: bool,
    /// Calls of the last reply that have no result, as the model wrote them.
    unanswered: VecDeque<Call>,
    /// What the model has been told on each topic.
    topics: BTreeMap<String, BlobId>,
    kept: summary::KeptVerbatim,
    outputs: prune::PrunableOutputs,
}

impl Prompt {
    pub(crate) fn start_epoch(&mut self, system: &str, tools: &[ToolSpec], topics: &BTreeMap<String, BlobId>) {
        self.epoch += 1;
        (self.system, self.tools) = (system.into(), tools.into());
        self.topics.clone_from(topics);
        let size = |tool: &ToolSpec| FRAME_BYTES * 2 + tool.description.len() + tool.parameters.to_string().len();
        self.fixed_bytes = system.len() + tools.iter().map(size).sum::<usize>();
    }

    /// One question, with no tools and no past.
    pub fn lone(system: &str, text: String) -> Self {
        let mut prompt = Self { system: system.into(), held: vec![text], ..Self::default() };
        prompt.release(0);
        prompt
    }

    /// What a person has said since an event.
    pub(crate) fn words_after(&self, seq: u64) -> impl Iterator<Item = &str> {
        self.kept.words.iter().filter(move |words| words.seq > seq).map(|words| words.text.as_str())
    }

    /// The text of the last reply, with that of those before it which the output limit cut off.
    pub fn last_words(&self) -> String {
        let mut parts = Vec::new();
        for entry in self.entries.iter().rev() {
            match &entry.message {
                PromptMessage::Assistant(said) => parts.push(said.text.as_str()),
                PromptMessage::User { text, .. } if *text == host_text::notice(host_text::CUT_OFF) => {}
                _ if parts.is_empty() => {}
                _ => break,
            }
        }
        parts.into_iter().rev().collect()
    }

    /// Has a summary carry something over that the model knows already.
    pub(crate) fn keep(&mut self, topic: &str, text: String) {
        self.kept.standing.insert(topic.into(), text);
    }

    /// Drops what providers made for themselves, which one of them no longer takes back.
    pub(crate) fn drop_opaque(&mut self) {
        for entry in &mut self.entries {
            if let PromptMessage::Assistant(said) = &mut entry.message {
                said.opaque.clear();
            }
        }
        self.rewritten(self.entries.len(), MissCause::ProviderEviction);
    }

    pub(crate) fn image_bytes(&self) -> usize {
        let images = self.entries.iter().map(|entry| match &entry.message {
            PromptMessage::User { images, .. } | PromptMessage::Result { images, .. } => images.len(),
            PromptMessage::Assistant(_) => 0,
        });
        images.sum::<usize>() * IMAGE_BYTES
    }

    /// Its size as it would be sent now.
    pub fn bytes(&self) -> usize {
        self.fixed_bytes + self.entry_bytes + self.held.iter().map(String::len).sum::<usize>()
    }

    pub fn fixed_bytes(&self) -> usize {
        self.fixed_bytes
    }

    /// The digest of what the model was last told on a topic.
    pub(crate) fn told(&self, topic: &str) -> Option<BlobId> {
        self.topics.get(topic).copied()
    }

    pub(crate) fn hold(&mut self, text: String) {
        self.held.push(text);
    }

    /// Holds a person's words, which no summary may lose.
    pub(crate) fn hold_words(&mut self, seq: u64, text: &str, images: &[Image]) {
        self.held_images.extend_from_slice(images);
        self.has_images |= !images.is_empty();
        self.kept.words.push(summary::KeptMessage { seq, sent: u64::MAX, text: text.into() });
        self.hold(text.into());
    }

    /// Holds the host's words, which stand until there are others on their topic.
    pub(crate) fn hold_standing(&mut self, topic: &str, digest: Option<BlobId>, text: &str) {
        self.topics.extend(digest.map(|digest| (topic.to_owned(), digest)));
        self.kept.standing.insert(topic.into(), text.into());
        self.hold(host_text::notice(text));
    }

    pub(crate) fn has_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// Goes back to an earlier version of itself, which starts an epoch.
    pub(crate) fn return_to(&mut self, earlier: &Self) {
        *self = Self { epoch: self.epoch + 1, cause: MissCause::Rewind, ..earlier.clone() };
        self.close_calls();
    }

    fn push(&mut self, seq: u64, message: PromptMessage) {
        self.entry_bytes += message.bytes();
        self.is_open = false;
        self.entries.push(PromptEntry { seq, message });
    }

    /// Starts an epoch after entries have changed, the first of them at `from`.
    fn rewritten(&mut self, from: usize, cause: MissCause) {
        (self.epoch, self.cause) = (self.epoch + 1, cause);
        for entry in &mut self.entries[from..] {
            if let PromptMessage::Assistant(said) = &mut entry.message {
                said.uprooted = true;
            }
        }
        self.entry_bytes = self.outputs.locate(&self.entries);
    }

    /// Only a damaged log, or a fork of running work, leaves a call without a result.
    pub(crate) fn close_calls(&mut self) {
        while let Some(call) = self.unanswered.pop_front() {
            let seq = self.entries.last().map_or(0, |entry| entry.seq);
            self.push(
                seq,
                PromptMessage::Result {
                    call: call.id,
                    output: host_text::RESULT_LOST.into(),
                    images: Vec::new(),
                    failed: true,
                },
            );
        }
    }

    /// Makes the prompt ready to send.
    pub(crate) fn release(&mut self, seq: u64) {
        self.close_calls();
        if self.has_held() {
            // One message, since some chat templates refuse two in a row from the user.
            if let Some(PromptEntry { message: PromptMessage::User { text: summary, .. }, .. }) =
                self.entries.pop_if(|_| self.is_open)
            {
                self.entry_bytes = 0;
                self.held.insert(0, summary);
            }
            let text = std::mem::take(&mut self.held).join("\n\n");
            let images = std::mem::take(&mut self.held_images);
            self.push(seq, PromptMessage::User { text, images });
            self.kept.words.iter_mut().rev().take_while(|words| words.sent > seq).for_each(|words| words.sent = seq);
        }
        self.is_open = false;
    }

    pub(crate) fn reply(&mut self, seq: u64, reply: &Reply) {
        self.close_calls();
        self.unanswered = reply.calls.iter().map(Call::mended).collect();
        self.outputs.step();
        // Some servers fail every later request over arguments that are not JSON, or a name that no tool could have.
        let sendable = |call: &Call| {
            let mended = call.mended();
            let arguments =
                [&call.arguments, &mended.arguments].into_iter().find(|text| parse_arguments(text).is_some());
            Call {
                arguments: arguments.map_or("{}".into(), String::clone),
                name: mended
                    .name
                    .chars()
                    .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
                    .take(64)
                    .collect(),
                repaired: None,
                ..mended
            }
        };
        let said = AssistantMessage {
            text: reply.text.clone(),
            reasoning: reply.reasoning.clone(),
            calls: reply.calls.iter().map(sendable).collect(),
            opaque: reply.opaque.clone(),
            model: reply.charge.model.clone(),
            uprooted: false,
        };
        self.push(seq, PromptMessage::Assistant(said));
    }

    /// Adds a result, and returns the call that it answers.
    pub(crate) fn answer(&mut self, seq: u64, result: &CallResult) -> Option<Call> {
        let call = self.unanswered.remove(self.unanswered.iter().position(|call| call.id == result.call)?)?;
        self.outputs.add(seq, self.entry_bytes, &call, result);
        let (output, images) = (result.output.clone(), result.facts.images.clone());
        self.has_images |= !images.is_empty();
        self.push(
            seq,
            PromptMessage::Result { call: call.id.clone(), output, images, failed: result.outcome != Outcome::Ok },
        );
        Some(call)
    }

    pub fn unanswered(&self) -> &VecDeque<Call> {
        &self.unanswered
    }
}

/// A call's arguments, if they are a whole JSON object.
pub fn parse_arguments(text: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(text).ok()
}
