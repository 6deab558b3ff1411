//! Lays a transcript's items out as cells, and keeps what is still in progress apart.

use ratatui::style::Style;
use reasonix_proto::{
    surface::{Severity, Surface},
    transcript::{
        CallItem, ItemContent, ItemId, NoteItem, NoteTone, NoteTopic, Prominence, TranscriptChange, TranscriptItem,
        TranscriptUpdate,
    },
};

use super::{
    call::CallCell,
    cell::TranscriptCell,
    markdown,
    row::{ACCENT, ALERT, BAD, DIM, GOOD, PLAIN},
};
use crate::view::{
    note, surface,
    text::{self, capitalised, plain_output},
};

const MAX_LIVE_OUTPUT: usize = 16 << 10;

#[derive(Default)]
pub struct TranscriptCells {
    /// What is final, and so can go to the scrollback.
    pub cells: Vec<TranscriptCell>,
    /// The reply that is arriving.
    reply: String,
    /// How many bytes of that reply are in cells already.
    settled_len: usize,
    /// The thought that is arriving.
    pub reasoning: String,
    has_shown_reasoning: bool,
    /// The calls that have no result yet.
    pub running: Vec<CallCell>,
    /// What the host is doing besides those, such as waiting to try a request again.
    pub activity: Option<String>,
}

impl TranscriptCells {
    /// The part of the arriving reply that may yet change its look.
    pub fn unsettled(&self) -> &str {
        &self.reply[self.settled_len..]
    }

    /// Adds a line of the terminal UI's own.
    pub fn note(&mut self, style: Style, text: impl Into<String>) {
        self.cells.push(TranscriptCell::Note(style, text.into()));
    }

    pub fn apply(&mut self, update: TranscriptUpdate) {
        match update {
            TranscriptUpdate::Change(change) => self.apply_change(change),
            // After a missed delta the offsets no longer meet, and the reply's item brings the rest.
            TranscriptUpdate::TextDelta { offset, text } if offset == self.reply.len() => {
                self.show_reasoning();
                self.reply += &text;
                let more = if text.contains('\n') { markdown::settled_len(self.unsettled()) } else { 0 };
                self.add_markdown(self.unsettled()[..more].into());
                self.settled_len += more;
            }
            TranscriptUpdate::ReasoningDelta { offset, text } if offset == self.reasoning.len() => {
                self.reasoning += &text
            }
            TranscriptUpdate::OutputDelta { item, text } => {
                if let Some(CallCell { live_output: output, .. }) = self.running.iter_mut().find(|cell| cell.id == item)
                {
                    *output += &plain_output(&text);
                    output.drain(..output.floor_char_boundary(output.len().saturating_sub(MAX_LIVE_OUTPUT)));
                }
            }
            TranscriptUpdate::TextDelta { .. }
            | TranscriptUpdate::ReasoningDelta { .. }
            | TranscriptUpdate::Unrecognised(_) => {}
        }
    }

    pub fn apply_change(&mut self, change: TranscriptChange) {
        if change.ends_preview {
            self.activity = None;
        }
        for item in change.items {
            self.add_item(item);
        }
        if change.ends_preview {
            (self.reply, self.settled_len, self.reasoning, self.has_shown_reasoning) = Default::default();
        }
    }

    fn add_item(&mut self, TranscriptItem { id, content, .. }: TranscriptItem) {
        match content {
            ItemContent::Message { text, images } => {
                self.cells.push(TranscriptCell::User(text));
                images.iter().for_each(|image| self.note(DIM, format!("with the image {}", image.name)));
            }
            // The calls of an earlier step that never got a result will not get one.
            ItemContent::Step { .. } => self.running.clear(),
            ItemContent::Thought { text } => {
                self.reasoning = text;
                self.show_reasoning();
            }
            ItemContent::Reply { text, .. } => {
                self.add_markdown(text.strip_prefix(&self.reply[..self.settled_len]).unwrap_or(&text).into())
            }
            ItemContent::Call(call) => self.update_call(id, *call),
            ItemContent::Claim { status, summary } => {
                self.note(DIM, format!("The model says {status}:"));
                self.add_markdown(summary);
            }
            ItemContent::Todos { todos } => self.cells.push(TranscriptCell::Todos(todos)),
            ItemContent::Plan { text } => self.add_markdown(text),
            // While it waits, a request is drawn below the transcript, from the session's view.
            ItemContent::Request(asked) => {
                if let Some(remark) = asked.ending.and_then(|ending| ending.remark) {
                    self.note(DIM, sentence(&remark));
                }
            }
            ItemContent::Surface { surface } => self.add_surface(&surface),
            ItemContent::Note(note) => self.add_note(&note),
            ItemContent::Unrecognised(_) => self.note(DIM, "An item of an unknown kind."),
        }
    }

    fn add_markdown(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.cells.push(TranscriptCell::Text(text));
        }
    }

    fn show_reasoning(&mut self) {
        if !self.reasoning.trim().is_empty() && !std::mem::replace(&mut self.has_shown_reasoning, true) {
            self.cells.push(TranscriptCell::Reasoning(self.reasoning.clone()));
        }
    }

    fn update_call(&mut self, id: ItemId, call: CallItem) {
        self.activity = None;
        let place = self.running.iter().position(|cell| cell.id == id);
        let live_output = place.map(|nth| self.running.remove(nth).live_output).unwrap_or_default();
        let cell = CallCell { id, call, live_output };
        if cell.call.is_in_progress() {
            // One of the host's commands runs before any call of the model's that still waits.
            let end = if cell.call.title.is_some() { 0 } else { self.running.len() };
            self.running.insert(place.unwrap_or(end), cell);
        } else if cell.call.result.is_some() && !cell.call.is_restated {
            self.cells.push(TranscriptCell::Call(CallCell { live_output: String::new(), ..cell }.into()));
        }
    }

    /// A status is left out, since it has its place in the status line.
    fn add_surface(&mut self, shown: &Surface) {
        if !surface::is_status(shown) {
            let surface::SurfaceText { severity, heading, markdown, lines } = surface::text_of(shown);
            self.note(style_of(severity), format!("▪ {heading}"));
            self.add_markdown(markdown.unwrap_or_default());
            if !lines.is_empty() {
                self.note(PLAIN, lines.join("\n"));
            }
        }
    }

    fn add_note(&mut self, note: &NoteItem) {
        if note.topic == Some(NoteTopic::ModelFailed) && self.settled_len > 0 {
            self.note(DIM, "That reply broke off, and does not count.");
        }
        if note.prominence < Prominence::Normal {
            return;
        }
        let headline = capitalised(&note::headline(note));
        let with_detail = note.detail.as_ref().map(|detail| format!("{headline}: {detail}"));
        if note.is_transient {
            self.activity = Some(with_detail.unwrap_or(headline));
        } else if note.divides {
            self.note(ACCENT, format!("── {headline} ──"));
        } else {
            let mut text = with_detail.unwrap_or_else(|| sentence(&headline));
            // A goal's hint is shown below the transcript, for as long as it holds.
            if let Some(hint) = &note.hint
                && !matches!(note.topic, Some(NoteTopic::GoalMoved { .. }))
            {
                text += &format!("\n{}", text::hint(hint));
            }
            let style = match note.tone {
                NoteTone::Plain | NoteTone::Unrecognised => DIM,
                NoteTone::Good => GOOD,
                NoteTone::Warn => ALERT.not_bold(),
                NoteTone::Bad => BAD,
            };
            self.note(style, text);
        }
    }
}

/// With a capital, and with a full stop unless it ends in a mark of its own.
fn sentence(words: &str) -> String {
    let ends_in_a_word = words.ends_with(|c: char| c.is_alphanumeric() || c == ')');
    capitalised(words) + if ends_in_a_word { "." } else { "" }
}

pub fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Info | Severity::Unrecognised => ACCENT,
        Severity::Warn => ALERT.not_bold(),
        Severity::Error => BAD,
    }
}
