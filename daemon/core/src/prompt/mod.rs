//! The conversation as the model sees it, in no provider's format.
//!
//! Within an epoch it only grows, and whatever order the log has, every call is directly followed by its one result.

mod prune;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

pub use prune::Rates;
use reasonix_proto::{
    BlobId, CallId,
    cost::MissCause,
    event::{Call, CallResult, Reply, ToolSpec},
};
use serde_json::{Map, Value};

use crate::words;

/// What a message's role, ids and punctuation add to it.
const FRAME_BYTES: usize = 48;

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    /// A person's words, or the host's.
    User(String),
    Assistant(Said),
    Result {
        call: CallId,
        output: String,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Said {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<Call>,
    pub opaque: Map<String, Value>,
    /// As `provider/model`.
    pub model: String,
    /// Whether what came before it has since been pruned or summarised.
    pub uprooted: bool,
}

impl Message {
    pub fn bytes(&self) -> usize {
        FRAME_BYTES
            + match self {
                Self::User(text) | Self::Result { output: text, .. } => text.len(),
                Self::Assistant(Said { text, reasoning, calls, .. }) => {
                    let calls = calls.iter().map(|call| FRAME_BYTES + call.name.len() + call.arguments.len());
                    text.len() + reasoning.len() + calls.sum::<usize>()
                }
            }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// The event that added it.
    pub seq: u64,
    pub message: Message,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prompt {
    /// Counts from 1. Within an epoch, `entries` is only appended to.
    pub epoch: u32,
    /// What began the epoch.
    pub(crate) cause: MissCause,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub entries: Vec<Entry>,
    /// The sizes of the system text with the tools, and of the entries.
    fixed_bytes: usize,
    entry_bytes: usize,
    /// Whether the only entry is a summary that has not been sent, which the next words can join.
    is_open: bool,
    /// Words that wait for the next request. They cannot go between a call and its result, nor
    /// ahead of a reply that was written without them.
    held: Vec<String>,
    /// Calls of the last reply that have no result, as the model wrote them.
    unanswered: VecDeque<Call>,
    /// What the model has been told on each topic.
    topics: BTreeMap<String, BlobId>,
    kept: summary::Kept,
    outputs: prune::Outputs,
}

impl Prompt {
    pub(crate) fn start_epoch(&mut self, system: &str, tools: &[ToolSpec], topics: &BTreeMap<String, BlobId>) {
        self.epoch += 1;
        (self.system, self.tools) = (system.into(), tools.into());
        self.topics.clone_from(topics);
        let size = |tool: &ToolSpec| FRAME_BYTES * 2 + tool.description.len() + tool.parameters.to_string().len();
        self.fixed_bytes = system.len() + tools.iter().map(size).sum::<usize>();
    }

    /// Its size as it would be sent now.
    pub fn bytes(&self) -> usize {
        self.fixed_bytes + self.entry_bytes + self.held.iter().map(String::len).sum::<usize>()
    }

    pub(crate) fn fixed_bytes(&self) -> usize {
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
    pub(crate) fn hold_words(&mut self, seq: u64, text: &str) {
        self.kept.words.push(summary::Words { seq, sent: u64::MAX, text: text.into() });
        self.hold(text.into());
    }

    /// Holds the host's words, which stand until there are others on their topic.
    pub(crate) fn hold_standing(&mut self, topic: &str, digest: Option<BlobId>, text: &str) {
        self.topics.extend(digest.map(|digest| (topic.to_owned(), digest)));
        self.kept.standing.insert(topic.into(), text.into());
        self.hold(words::notice(text));
    }

    pub(crate) fn has_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// Goes back to an earlier version of itself, which starts an epoch.
    pub(crate) fn return_to(&mut self, earlier: &Self) {
        *self = Self { epoch: self.epoch + 1, cause: MissCause::Rewind, ..earlier.clone() };
        self.close_calls();
    }

    fn push(&mut self, seq: u64, message: Message) {
        self.entry_bytes += message.bytes();
        self.is_open = false;
        self.entries.push(Entry { seq, message });
    }

    /// Starts an epoch after entries have changed, the first of them at `from`.
    fn rewritten(&mut self, from: usize, cause: MissCause) {
        (self.epoch, self.cause) = (self.epoch + 1, cause);
        for entry in &mut self.entries[from..] {
            if let Message::Assistant(said) = &mut entry.message {
                said.uprooted = true;
            }
        }
        self.entry_bytes = self.outputs.locate(&self.entries);
    }

    /// Only a damaged log, or a fork of running work, leaves a call without a result.
    pub(crate) fn close_calls(&mut self) {
        while let Some(call) = self.unanswered.pop_front() {
            let seq = self.entries.last().map_or(0, |entry| entry.seq);
            self.push(seq, Message::Result { call: call.id, output: words::RESULT_LOST.into() });
        }
    }

    /// Makes the prompt ready to send.
    pub(crate) fn release(&mut self, seq: u64) {
        self.close_calls();
        if self.has_held() {
            // One message, since some chat templates refuse two in a row from the user.
            if let Some(Entry { message: Message::User(summary), .. }) = self.entries.pop_if(|_| self.is_open) {
                self.entry_bytes = 0;
                self.held.insert(0, summary);
            }
            let text = std::mem::take(&mut self.held).join("\n\n");
            self.push(seq, Message::User(text));
            self.kept.words.iter_mut().rev().take_while(|words| words.sent > seq).for_each(|words| words.sent = seq);
        }
        self.is_open = false;
    }

    pub(crate) fn reply(&mut self, seq: u64, reply: &Reply) {
        self.close_calls();
        self.unanswered = reply.calls.iter().cloned().collect();
        self.outputs.step();
        // Some servers fail every later request over arguments that are not JSON.
        let sendable = |call: &Call| match parse_arguments(&call.arguments) {
            Some(_) => call.clone(),
            None => Call { arguments: "{}".into(), ..call.clone() },
        };
        let said = Said {
            text: reply.text.clone(),
            reasoning: reply.reasoning.clone(),
            calls: reply.calls.iter().map(sendable).collect(),
            opaque: reply.opaque.clone(),
            model: reply.charge.model.clone(),
            uprooted: false,
        };
        self.push(seq, Message::Assistant(said));
    }

    /// Adds a result, and returns the call that it answers.
    pub(crate) fn answer(&mut self, seq: u64, result: &CallResult) -> Option<Call> {
        let call = self.unanswered.remove(self.unanswered.iter().position(|call| call.id == result.call)?)?;
        self.outputs.add(seq, self.entry_bytes, &call, result);
        self.push(seq, Message::Result { call: call.id.clone(), output: result.output.clone() });
        Some(call)
    }

    pub(crate) fn unanswered(&self) -> &VecDeque<Call> {
        &self.unanswered
    }
}

/// A call's arguments, if they are a whole JSON object.
pub fn parse_arguments(text: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(text).ok()
}
