//! The request for a summary, and the message that then stands for the older conversation.

use std::collections::BTreeMap;

use reasonix_proto::cost::MissCause;

use super::{Prompt, PromptEntry, PromptMessage};
use crate::host_text;

/// The most of the recent conversation that outlives a summary.
const MAX_TAIL_BYTES: usize = 64 << 10;
/// Less than this says too little of a message to be worth sending.
const SHORTEST_BYTES: usize = 120;

/// What the host carries over a summary word for word.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct KeptVerbatim {
    pub words: Vec<KeptMessage>,
    /// The host's latest words on each topic.
    pub standing: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct KeptMessage {
    pub seq: u64,
    /// The entry that they went into.
    pub sent: u64,
    pub text: String,
}

impl Prompt {
    /// Whether the model has said anything in it.
    pub(crate) fn has_reply(&self) -> bool {
        self.entries.iter().rev().any(|entry| matches!(entry.message, PromptMessage::Assistant(_)))
    }

    /// This prompt with `request` added, so that the cache has all but that. If that would be over `most`
    /// bytes, the conversation goes as one text instead, with its long parts cut short.
    pub(crate) fn asking(&self, request: String, most: usize) -> Self {
        let mut asking = Self { held: Vec::new(), held_images: Vec::new(), ..self.clone() };
        if asking.bytes() + request.len() > most {
            let room = most.saturating_sub(self.fixed_bytes + request.len());
            (asking.entries, asking.entry_bytes) = (Vec::new(), 0);
            asking.hold(self.abridged(room));
        }
        asking.hold(request);
        asking.release(u64::MAX);
        asking
    }

    fn abridged(&self, room: usize) -> String {
        let texts: Vec<String> = self
            .entries
            .iter()
            .map(|entry| match &entry.message {
                PromptMessage::User { text, .. } => format!("User: {text}"),
                PromptMessage::Result { output, .. } => format!("Result: {output}"),
                PromptMessage::Assistant(said) => {
                    let calls = said.calls.iter().map(|call| format!("\n{} {}", call.name, call.arguments));
                    format!("You: {}{}", said.text, calls.collect::<String>())
                }
            })
            .collect();
        let fits = |each: &usize| texts.iter().map(|text| text.len().min(*each) + 2).sum::<usize>() <= room;
        let each = std::iter::successors(Some(room), |each| Some(each * 3 / 4).filter(|each| *each >= SHORTEST_BYTES))
            .find(fits);
        let texts: Vec<String> =
            texts.iter().map(|text| host_text::abridge(text, each.unwrap_or(SHORTEST_BYTES))).collect();
        host_text::abridge(&texts.join("\n\n"), room)
    }

    /// The first event that outlives a summary, when `limit` bytes fill the window. It is always a reply, so no
    /// call is parted from its result.
    pub(crate) fn tail(&self, limit: usize) -> u64 {
        let wanted = (limit / 5).min(self.entry_bytes / 4).min(MAX_TAIL_BYTES);
        let is_mid_work =
            matches!(self.entries.last(), Some(PromptEntry { message: PromptMessage::Result { .. }, .. }));
        let after_all = self.entries.last().map_or(0, |entry| entry.seq + 1);
        let (mut bytes, mut first) = (0, after_all);
        for entry in self.entries.iter().rev() {
            bytes += entry.message.bytes();
            // The results that the model is about to act on get more room.
            if bytes > if is_mid_work && first == after_all { limit / 3 } else { wanted } {
                break;
            }
            if matches!(entry.message, PromptMessage::Assistant(_)) {
                first = entry.seq;
            }
        }
        first
    }

    /// A person's messages that went before `keep_from`, within about `room` bytes, then the host's standing words.
    /// The first and the latest are whole if any are.
    pub(crate) fn carried(&self, keep_from: u64, mut room: usize) -> Vec<String> {
        let said: Vec<&KeptMessage> = self.kept.words.iter().filter(|words| words.sent < keep_from).collect();
        let (mut carried, mut left_out) = (BTreeMap::new(), 0);
        for KeptMessage { seq, text, .. } in said.iter().take(1).chain(said.iter().skip(1).rev()) {
            let text = match () {
                () if text.len() <= room => text.clone(),
                () if room >= SHORTEST_BYTES * 2 => host_text::cut_short(text, room / 2, *seq),
                () => {
                    left_out += 1;
                    continue;
                }
            };
            room = room.saturating_sub(text.len() + 16);
            carried.insert(seq, format!("<user>\n{text}\n</user>"));
        }
        let left_out = (left_out > 0).then(|| host_text::messages_left_out(left_out));
        let standing = self.kept.standing.values().map(|text| host_text::notice(text));
        carried.into_values().chain(left_out).chain(standing).collect()
    }

    pub(crate) fn summarise(&mut self, text: &str, keep_from: u64) {
        self.close_calls();
        let starts_tail =
            |entry: &PromptEntry| entry.seq >= keep_from && matches!(entry.message, PromptMessage::Assistant(_));
        let cut = self.entries.iter().position(starts_tail).unwrap_or(self.entries.len());
        self.entries.splice(
            ..cut,
            [PromptEntry { seq: 0, message: PromptMessage::User { text: text.into(), images: Vec::new() } }],
        );
        self.is_open = self.entries.len() == 1;
        self.outputs.summarised();
        self.rewritten(0, MissCause::Summary);
    }
}
