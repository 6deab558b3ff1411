//! Collects what one event does to the transcript.

use jiff::Timestamp;
use reasonix_proto::transcript::{ItemContent, ItemId, NoteItem, TranscriptChange, TranscriptItem};

/// The change that the event in hand makes.
pub struct ChangeBuilder {
    change: TranscriptChange,
    time: Timestamp,
    new_items: usize,
}

/// Where an item is in the transcript. That stays the same as its content changes.
#[derive(Debug, Clone)]
pub struct ItemPlace {
    pub id: ItemId,
    seq: u64,
    time: Timestamp,
}

impl ChangeBuilder {
    pub fn new(seq: u64, time: Timestamp) -> Self {
        Self { change: TranscriptChange { seq, ..TranscriptChange::default() }, time, new_items: 0 }
    }

    pub fn seq(&self) -> u64 {
        self.change.seq
    }

    /// Appends an item. Its id comes from the event alone, so every reader gets the same one.
    pub fn add(&mut self, content: ItemContent) -> ItemPlace {
        let id = ItemId(format!("{}:{}", self.seq(), self.new_items));
        let place = ItemPlace { id, seq: self.seq(), time: self.time };
        self.new_items += 1;
        self.replace(&place, content);
        place
    }

    pub fn note(&mut self, note: NoteItem) {
        self.add(ItemContent::Note(note.into()));
    }

    /// Gives an earlier item new content.
    pub fn replace(&mut self, ItemPlace { id, seq, time }: &ItemPlace, content: ItemContent) {
        self.change.items.push(TranscriptItem { id: id.clone(), seq: *seq, time: *time, content });
    }

    /// Says that the text and the reasoning which have been streamed so far are over.
    pub fn end_preview(&mut self) {
        self.change.ends_preview = true;
    }

    pub fn finish(self) -> TranscriptChange {
        self.change
    }
}
