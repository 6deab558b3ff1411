//! The prompt, and how events add to it.

use std::collections::{BTreeMap, VecDeque};

use reasonix_proto::{
    BlobId,
    cost::MissCause,
    event::{Call, CallResult, Image, Outcome, Reply, ToolSpec},
};

use super::{
    message::{AssistantMessage, FRAME_BYTES, IMAGE_BYTES, PromptEntry, PromptMessage, parse_arguments},
    outputs::PrunableOutputs,
};
use crate::host_text;

/// The longest tool name that every provider takes.
const MAX_TOOL_NAME_CHARS: usize = 64;

/// All that is sent to the model in one request, and the words that wait for the next.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prompt {
    /// The number of the epoch, counting from 1. Within an epoch, `entries` is only appended to.
    pub epoch: u32,
    /// What began the epoch.
    pub(crate) epoch_cause: MissCause,
    /// The system text.
    pub system: String,
    /// The tools in the prefix.
    pub tools: Vec<ToolSpec>,
    /// The conversation, oldest first.
    pub entries: Vec<PromptEntry>,
    /// Whether the conversation has ever held an image.
    pub has_images: bool,
    /// The size of the system text and the tools.
    pub(super) prefix_bytes: usize,
    /// The size of `entries`.
    pub(super) entry_bytes: usize,
    /// Whether the only entry is a summary that has not been sent, which the next words can join.
    pub(super) is_unsent_summary: bool,
    /// Words that wait for the next request. They cannot go between a call and its result, nor
    /// ahead of a reply that was written without them.
    pub(super) held: Vec<String>,
    pub(super) held_images: Vec<Image>,
    /// The calls of the last reply that have no result yet.
    pub(super) unanswered: VecDeque<Call>,
    /// For each topic, the digest of what the model was last told on it.
    pub(super) topics: BTreeMap<String, BlobId>,
    /// Every message from a person. A summary carries these over word for word.
    pub(super) user_messages: Vec<KeptMessage>,
    /// The host's latest words on each topic, which a summary carries over too.
    pub(super) standing_notices: BTreeMap<String, String>,
    pub(super) outputs: PrunableOutputs,
    /// The entries from before the remedies that are being tried, until a reply or another rewrite makes those final.
    pub(super) unmended: Option<Box<super::mending::UnmendedEntries>>,
}

/// A person's message, kept so that no summary loses it.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct KeptMessage {
    /// The event that holds it.
    pub(super) seq: u64,
    /// The `seq` of the entry that it went into, or `u64::MAX` while it is still held.
    pub(super) sent_in: u64,
    pub(super) text: String,
}

impl Prompt {
    /// Starts an epoch with a new prefix. `topics` is what the system text tells the model.
    pub(crate) fn start_epoch(&mut self, system: &str, tools: &[ToolSpec], topics: &BTreeMap<String, BlobId>) {
        self.epoch += 1;
        self.system = system.into();
        self.tools = tools.into();
        self.topics.clone_from(topics);
        let size = |tool: &ToolSpec| FRAME_BYTES * 2 + tool.description.len() + tool.parameters.to_string().len();
        self.prefix_bytes = system.len() + tools.iter().map(size).sum::<usize>();
    }

    /// A prompt of one question, with no tools and no past.
    pub fn single_question(system: &str, text: String) -> Self {
        let mut prompt = Self { system: system.into(), held: vec![text], ..Self::default() };
        prompt.release_held(0);
        prompt
    }

    /// What a person has said since an event.
    pub(crate) fn user_messages_after(&self, seq: u64) -> impl Iterator<Item = &str> {
        self.user_messages.iter().filter(move |message| message.seq > seq).map(|message| message.text.as_str())
    }

    /// The text of the last reply, with that of those before it which the output limit cut off.
    pub fn last_reply_text(&self) -> String {
        let mut parts = Vec::new();
        for entry in self.entries.iter().rev() {
            match &entry.message {
                PromptMessage::Assistant(assistant) => parts.push(assistant.text.as_str()),
                PromptMessage::User { text, .. } if *text == host_text::notice(host_text::CUT_OFF) => {}
                _ if parts.is_empty() => {}
                _ => break,
            }
        }
        parts.into_iter().rev().collect()
    }

    /// Has every summary carry over words on a topic that the model has already been given.
    pub(crate) fn keep_standing_notice(&mut self, topic: &str, text: String) {
        self.standing_notices.insert(topic.into(), text);
    }

    /// Drops every provider's opaque fields, because one provider no longer takes its own back.
    pub(crate) fn drop_opaque(&mut self) {
        for entry in &mut self.entries {
            if let PromptMessage::Assistant(assistant) = &mut entry.message {
                assistant.opaque.clear();
            }
        }
        self.start_epoch_after_rewrite(self.entries.len(), MissCause::ProviderEviction);
    }

    /// How much of the prompt's size is images.
    pub(crate) fn image_bytes(&self) -> usize {
        let images = self.entries.iter().map(|entry| match &entry.message {
            PromptMessage::User { images, .. } | PromptMessage::Result { images, .. } => images.len(),
            PromptMessage::Assistant(_) => 0,
        });
        images.sum::<usize>() * IMAGE_BYTES
    }

    /// The prompt's size as it would be sent now.
    pub fn bytes(&self) -> usize {
        self.prefix_bytes + self.entry_bytes + self.held.iter().map(String::len).sum::<usize>()
    }

    /// The size of the prefix, which no prune or summary can reduce.
    pub fn prefix_bytes(&self) -> usize {
        self.prefix_bytes
    }

    /// The digest of what the model was last told on a topic.
    pub(crate) fn told_digest(&self, topic: &str) -> Option<BlobId> {
        self.topics.get(topic).copied()
    }

    /// Holds words for the next request.
    pub(crate) fn hold(&mut self, text: String) {
        self.held.push(text);
    }

    /// Holds words that go before all others that are held.
    pub(crate) fn hold_first(&mut self, text: String) {
        self.held.insert(0, text);
    }

    /// Whether the model has been sent any of the conversation.
    pub(crate) fn has_been_sent(&self) -> bool {
        !self.entries.is_empty()
    }

    /// Puts `text` in place of the first message, if the model has yet to see that.
    pub(crate) fn replace_unsent_objective(&mut self, text: &str) {
        if !self.has_been_sent()
            && let Some(first) = self.user_messages.first_mut()
            && let Some(held) = self.held.iter_mut().find(|held| **held == first.text)
        {
            (*held, first.text) = (text.into(), text.into());
        }
    }

    /// Holds a person's words, which no summary may lose.
    pub(crate) fn hold_user_message(&mut self, seq: u64, text: &str, images: &[Image]) {
        self.held_images.extend_from_slice(images);
        self.has_images |= !images.is_empty();
        self.user_messages.push(KeptMessage { seq, sent_in: u64::MAX, text: text.into() });
        self.hold(text.into());
    }

    /// Holds the host's words, which stand until there are others on their topic.
    pub(crate) fn hold_standing_notice(&mut self, topic: &str, digest: Option<BlobId>, text: &str) {
        if let Some(digest) = digest {
            self.topics.insert(topic.into(), digest);
        }
        self.standing_notices.insert(topic.into(), text.into());
        self.hold(host_text::notice(text));
    }

    pub(crate) fn has_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// Goes back to an earlier version of itself, which starts an epoch.
    pub(crate) fn return_to(&mut self, earlier: &Self) {
        *self = Self { epoch: self.epoch + 1, epoch_cause: MissCause::Rewind, ..earlier.clone() };
        self.close_calls();
    }

    /// Drops the whole conversation. What people and the host have said for good is held again, and then `account`.
    pub(crate) fn start_again(&mut self, account: String) {
        for entry in std::mem::take(&mut self.entries) {
            if let PromptMessage::User { images, .. } = entry.message {
                self.held_images.extend(images);
            }
        }
        self.user_messages.iter_mut().for_each(|message| message.sent_in = u64::MAX);
        let messages = self.user_messages.iter().map(|message| message.text.clone());
        self.held = messages
            .chain(self.standing_notices.values().map(|text| host_text::notice(text)))
            .chain([account])
            .collect();
        (self.unanswered, self.outputs, self.is_unsent_summary) = Default::default();
        self.start_epoch_after_rewrite(0, MissCause::Rewind);
    }

    fn push(&mut self, seq: u64, message: PromptMessage) {
        self.entry_bytes += message.bytes();
        self.is_unsent_summary = false;
        self.entries.push(PromptEntry { seq, message });
    }

    /// Starts an epoch after entries have changed, the first of them at `from`.
    pub(super) fn start_epoch_after_rewrite(&mut self, from: usize, cause: MissCause) {
        self.unmended = None;
        self.epoch += 1;
        self.epoch_cause = cause;
        for entry in &mut self.entries[from..] {
            if let PromptMessage::Assistant(assistant) = &mut entry.message {
                assistant.follows_rewrite = true;
            }
        }
        self.entry_bytes = self.outputs.locate(&self.entries);
    }

    /// Answers each open call with a note that its result was lost. Only a damaged log, or a fork of running work,
    /// leaves a call without a result.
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

    /// Makes the prompt ready to send: open calls are closed, and the held words become a message.
    pub(crate) fn release_held(&mut self, seq: u64) {
        self.close_calls();
        if self.has_held() {
            // The words join the summary, since some chat templates refuse two user messages in a row.
            if self.is_unsent_summary
                && let Some(PromptEntry { message: PromptMessage::User { text: summary, .. }, .. }) = self.entries.pop()
            {
                self.entry_bytes = 0;
                self.held.insert(0, summary);
            }
            let text = std::mem::take(&mut self.held).join("\n\n");
            let images = std::mem::take(&mut self.held_images);
            self.push(seq, PromptMessage::User { text, images });
            for message in self.user_messages.iter_mut().rev().take_while(|message| message.sent_in > seq) {
                message.sent_in = seq;
            }
        }
        self.is_unsent_summary = false;
    }

    /// Adds the model's reply, whose calls are then open.
    pub(crate) fn add_reply(&mut self, seq: u64, reply: &Reply) {
        self.close_calls();
        self.unmended = None;
        self.unanswered = reply.calls.iter().map(Call::mended).collect();
        self.outputs.begin_step();
        let assistant = AssistantMessage {
            text: reply.text.clone(),
            reasoning: reply.reasoning.clone(),
            calls: reply.calls.iter().map(sendable).collect(),
            opaque: reply.opaque.clone(),
            model: reply.charge.model.clone(),
            follows_rewrite: false,
        };
        self.push(seq, PromptMessage::Assistant(assistant));
    }

    /// Adds a result, and returns the call that it answers.
    pub(crate) fn add_result(&mut self, seq: u64, result: &CallResult) -> Option<Call> {
        let call = self.unanswered.remove(self.unanswered.iter().position(|call| call.id == result.call)?)?;
        let reasoning_bytes = match self.entries.last() {
            Some(PromptEntry { message: PromptMessage::Assistant(reply), .. }) => reply.reasoning.len(),
            _ => 0,
        };
        self.outputs.add(seq, self.entry_bytes, &call, result, reasoning_bytes);
        self.has_images |= !result.facts.images.is_empty();
        self.push(
            seq,
            PromptMessage::Result {
                call: call.id.clone(),
                output: result.output.clone(),
                images: result.facts.images.clone(),
                failed: result.outcome != Outcome::Ok,
            },
        );
        Some(call)
    }

    /// The calls of the last reply that have no result yet, with their syntax mended.
    pub fn unanswered(&self) -> &VecDeque<Call> {
        &self.unanswered
    }
}

/// Some servers fail every later request over arguments that are not JSON, or over a name that no tool could have.
fn sendable(call: &Call) -> Call {
    let mended = call.mended();
    let arguments = [&call.arguments, &mended.arguments].into_iter().find(|text| parse_arguments(text).is_some());
    let name = mended.name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
    Call {
        arguments: arguments.map_or("{}".into(), String::clone),
        name: name.take(MAX_TOOL_NAME_CHARS).collect(),
        repaired: None,
        ..mended
    }
}
