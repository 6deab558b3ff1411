//! The parts of a transcript, and how each looks, short or in full.

use ratatui::style::Style;
use reasonix_proto::review::{Todo, TodoStatus};

use super::{
    call::{CallCell, EXPAND},
    markdown,
    row::{ACCENT, BOLD, DIM, PLAIN, Row, at_most, fit, paragraph, styled, wrap},
};

#[derive(Clone)]
pub enum TranscriptCell {
    User(String),
    /// Markdown.
    Text(String),
    Reasoning(String),
    Call(Box<CallCell>),
    Todos(Vec<Todo>),
    Note(Style, String),
}

impl TranscriptCell {
    /// Whether a blank row parts it from the cell before.
    pub fn stands_apart_from(&self, before: &Self) -> bool {
        let is_prose = |cell: &Self| matches!(cell, Self::User(_) | Self::Text(_));
        is_prose(self) || is_prose(before)
    }

    pub fn rows(&self, width: usize, in_full: bool) -> Vec<Row> {
        match self {
            Self::User(text) => {
                let rows =
                    wrap([styled(text.trim_end(), BOLD)], width, &styled("› ", ACCENT.bold()), &styled("  ", PLAIN));
                at_most(rows, if in_full { usize::MAX } else { 20 }, "  ", EXPAND)
            }
            Self::Text(text) => markdown::render(text, width, true),
            Self::Reasoning(text) if in_full => paragraph(text, DIM.italic(), "∴ ", width),
            Self::Reasoning(text) => vec![fit(
                [styled("∴ ", DIM), styled(text.trim().lines().next().unwrap_or_default(), DIM.italic())],
                width,
            )],
            Self::Call(call) => call.rows(width, in_full),
            Self::Todos(todos) => todos.iter().map(|item| todo(item, width)).collect(),
            Self::Note(style, text) => paragraph(text, *style, "  ", width),
        }
    }
}

pub fn todo(todo: &Todo, width: usize) -> Row {
    let (mark, style) = match todo.status {
        TodoStatus::Pending => ("  □ ", PLAIN),
        TodoStatus::InProgress => ("  ▸ ", ACCENT),
        TodoStatus::Completed => ("  ✓ ", DIM),
        TodoStatus::Unrecognised => ("  ? ", PLAIN),
    };
    fit([styled(mark, style), styled(&todo.content, style)], width)
}
