//! The request for a summary, and the message that then stands for the older conversation.

use std::collections::BTreeMap;

use reasonix_proto::cost::MissCause;

use super::{
    conversation::{KeptMessage, Prompt},
    message::{PromptEntry, PromptMessage},
};
use crate::host_text;

/// The most of the recent conversation that outlives a summary.
const MAX_TAIL_BYTES: usize = 64 << 10;
/// Less than this says too little of a message to be worth sending.
const MIN_EXCERPT_BYTES: usize = 120;

impl Prompt {
    /// Whether the conversation holds any reply of the model.
    pub(crate) fn has_reply(&self) -> bool {
        self.entries.iter().rev().any(|entry| matches!(entry.message, PromptMessage::Assistant(_)))
    }

    /// This prompt with `request` added, so that the cache has all but the request. If that would be over `max_bytes`,
    /// the conversation goes as one text instead, with its long parts cut short.
    pub(crate) fn with_summary_request(&self, request: String, max_bytes: usize) -> Self {
        let mut prompt = Self { held: Vec::new(), held_images: Vec::new(), ..self.clone() };
        if prompt.bytes() + request.len() > max_bytes {
            let room = max_bytes.saturating_sub(self.prefix_bytes + request.len());
            prompt.entries.clear();
            prompt.entry_bytes = 0;
            prompt.hold(self.abridged(room));
        }
        prompt.hold(request);
        prompt.release_held(u64::MAX);
        prompt
    }

    /// The conversation as one text of at most `room` bytes, with every long message cut to the same length.
    fn abridged(&self, room: usize) -> String {
        let texts: Vec<String> = self
            .entries
            .iter()
            .map(|entry| match &entry.message {
                PromptMessage::User { text, .. } => format!("User: {text}"),
                PromptMessage::Result { output, .. } => format!("Result: {output}"),
                PromptMessage::Assistant(assistant) => {
                    let calls = assistant.calls.iter().map(|call| format!("\n{} {}", call.name, call.arguments));
                    format!("You: {}{}", assistant.text, calls.collect::<String>())
                }
            })
            .collect();
        let fits = |length: &usize| texts.iter().map(|text| text.len().min(*length) + 2).sum::<usize>() <= room;
        let length = std::iter::successors(Some(room), |length| {
            Some(length * 3 / 4).filter(|length| *length >= MIN_EXCERPT_BYTES)
        })
        .find(fits);
        let texts: Vec<String> =
            texts.iter().map(|text| host_text::abridge(text, length.unwrap_or(MIN_EXCERPT_BYTES))).collect();
        host_text::abridge(&texts.join("\n\n"), room)
    }

    /// The first event that outlives a summary, when `limit` bytes fill the window. It is always a reply, so no
    /// call is parted from its result.
    pub(crate) fn tail_start(&self, limit: usize) -> u64 {
        let wanted = (limit / 5).min(self.entry_bytes / 4).min(MAX_TAIL_BYTES);
        let is_mid_work =
            matches!(self.entries.last(), Some(PromptEntry { message: PromptMessage::Result { .. }, .. }));
        let after_all = self.entries.last().map_or(0, |entry| entry.seq + 1);
        let mut bytes = 0;
        let mut first = after_all;
        for entry in self.entries.iter().rev() {
            bytes += entry.message.bytes();
            // The results that the model is about to act on get more room.
            let room = if is_mid_work && first == after_all { limit / 3 } else { wanted };
            if bytes > room {
                break;
            }
            if matches!(entry.message, PromptMessage::Assistant(_)) {
                first = entry.seq;
            }
        }
        first
    }

    /// What goes with a summary word for word: a person's messages that were sent before `keep_from`, within about
    /// `room` bytes, and then the host's standing notices. The first message and the latest ones get the room first.
    pub(crate) fn carried_over(&self, keep_from: u64, mut room: usize) -> Vec<String> {
        let messages: Vec<&KeptMessage> =
            self.user_messages.iter().filter(|message| message.sent_in < keep_from).collect();
        let mut carried = BTreeMap::new();
        let mut left_out = 0;
        for KeptMessage { seq, text, .. } in messages.iter().take(1).chain(messages.iter().skip(1).rev()) {
            let text = if text.len() <= room {
                text.clone()
            } else if room >= MIN_EXCERPT_BYTES * 2 {
                host_text::cut_short(text, room / 2, *seq)
            } else {
                left_out += 1;
                continue;
            };
            room = room.saturating_sub(text.len() + 16);
            carried.insert(seq, format!("<user>\n{text}\n</user>"));
        }
        let left_out = (left_out > 0).then(|| host_text::messages_left_out(left_out));
        let notices = self.standing_notices.values().map(|text| host_text::notice(text));
        carried.into_values().chain(left_out).chain(notices).collect()
    }

    /// Puts `text` in the place of the entries before the reply `keep_from`.
    pub(crate) fn summarise(&mut self, text: &str, keep_from: u64) {
        self.close_calls();
        let starts_tail =
            |entry: &PromptEntry| entry.seq >= keep_from && matches!(entry.message, PromptMessage::Assistant(_));
        let cut = self.entries.iter().position(starts_tail).unwrap_or(self.entries.len());
        self.entries.splice(
            ..cut,
            [PromptEntry { seq: 0, message: PromptMessage::User { text: text.into(), images: Vec::new() } }],
        );
        self.is_unsent_summary = self.entries.len() == 1;
        self.outputs.saved_bytes = 0;
        self.start_epoch_after_rewrite(0, MissCause::Summary);
    }
}
