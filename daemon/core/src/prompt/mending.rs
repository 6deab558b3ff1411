//! Takes out of a prompt what a provider may have refused it for. The model reads in its place that this was done.

use std::collections::HashSet;

use reasonix_proto::{context::Remedy, cost::MissCause};

use super::{
    conversation::Prompt,
    message::{AssistantMessage, PromptEntry, PromptMessage},
    outputs::PrunableOutputs,
};
use crate::host_text::{IMAGES_REFUSED, OUTPUT_REFUSED, REPLY_REFUSED};

/// How many steps [`Remedy::RecentSteps`] goes back.
const RECENT_STEPS: usize = 4;

/// A prompt's entries as they were before any remedy, for when none has helped.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct UnmendedEntries {
    entries: Vec<PromptEntry>,
    outputs: PrunableOutputs,
}

impl Prompt {
    /// Whether the remedy would change anything.
    pub(crate) fn can_mend(&self, remedy: Remedy) -> bool {
        if remedy == Remedy::Undo { self.unmended.is_some() } else { !self.replacements(remedy).is_empty() }
    }

    pub(crate) fn mend(&mut self, remedy: Remedy) {
        let mut unmended = self.unmended.take().unwrap_or_else(|| {
            Box::new(UnmendedEntries { entries: self.entries.clone(), outputs: self.outputs.clone() })
        });
        if remedy == Remedy::Undo {
            // No remedy adds or removes an entry, and a message may have been added since.
            self.entries
                .iter_mut()
                .zip(&mut unmended.entries)
                .for_each(|(entry, original)| std::mem::swap(entry, original));
            self.outputs = unmended.outputs;
            return self.start_epoch_after_rewrite(self.entries.len(), MissCause::Prune);
        }
        let replacements = self.replacements(remedy);
        let first_changed = replacements.first().map_or(self.entries.len(), |(position, _)| *position);
        let changed_events: HashSet<u64> =
            replacements.iter().map(|(position, _)| self.entries[*position].seq).collect();
        for (position, message) in replacements {
            self.entries[position].message = message;
        }
        self.outputs.note_pruned(changed_events);
        self.start_epoch_after_rewrite(first_changed, MissCause::Prune);
        self.unmended = Some(unmended);
    }

    /// Each entry that the remedy changes, by its position, with its new message.
    fn replacements(&self, remedy: Remedy) -> Vec<(usize, PromptMessage)> {
        let is_reply = |position: &usize| matches!(self.entries[*position].message, PromptMessage::Assistant(_));
        let replies: Vec<usize> = (0..self.entries.len()).filter(is_reply).collect();
        let newest = replies.last().map_or(0, |position| position + 1);
        let recent = replies.get(replies.len().saturating_sub(RECENT_STEPS)).copied();
        let replace = |(position, entry): (usize, &PromptEntry)| {
            let message = match remedy {
                Remedy::OldImages if position < newest => without_images(&entry.message),
                Remedy::NewestImages if position >= newest => without_images(&entry.message),
                Remedy::NewestResults if position >= newest && !replies.is_empty() => self.withheld(entry),
                Remedy::RecentSteps if recent.is_some_and(|first| position >= first) => self.withheld(entry),
                _ => None,
            };
            Some((position, message.filter(|message| *message != entry.message)?))
        };
        self.entries.iter().enumerate().filter_map(replace).collect()
    }

    /// An entry with nothing left of what a tool or the model wrote. A person's words always stay.
    fn withheld(&self, entry: &PromptEntry) -> Option<PromptMessage> {
        let (text, images) = (OUTPUT_REFUSED.to_owned(), Vec::new());
        Some(match &entry.message {
            PromptMessage::User { .. } if self.user_messages.iter().any(|message| message.sent_in == entry.seq) => {
                return None;
            }
            PromptMessage::User { .. } => PromptMessage::User { text, images },
            PromptMessage::Result { call, failed, .. } => {
                PromptMessage::Result { call: call.clone(), output: text, images, failed: *failed }
            }
            PromptMessage::Assistant(reply) => {
                let mut reply = AssistantMessage {
                    text: REPLY_REFUSED.into(),
                    reasoning: String::new(),
                    opaque: Default::default(),
                    ..reply.clone()
                };
                reply.calls.iter_mut().for_each(|call| call.arguments = "{}".into());
                PromptMessage::Assistant(reply)
            }
        })
    }
}

fn without_images(message: &PromptMessage) -> Option<PromptMessage> {
    let (PromptMessage::User { images, .. } | PromptMessage::Result { images, .. }) = message else { return None };
    let mut message = (!images.is_empty()).then(|| message.clone())?;
    if let PromptMessage::User { text, images } | PromptMessage::Result { output: text, images, .. } = &mut message {
        images.clear();
        *text = format!("{text}\n{IMAGES_REFUSED}");
    }
    Some(message)
}
