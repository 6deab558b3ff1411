//! A long text to scroll through: a diff, or a request in full.

use crossterm::event::{KeyCode, KeyEvent};
use reasonix_proto::authority::Request;

use super::{
    frame::PageFrame,
    keys::{PageCommand, close_on, letter, moved_selection},
};
use crate::tui::{request::request_rows, row, row::Row};

pub struct Pager {
    title: String,
    lay_out: Box<dyn Fn(usize) -> Vec<Row>>,
    /// The rows, for the width that they were laid out for.
    rows: (usize, Vec<Row>),
    top: usize,
    height: usize,
}

impl Pager {
    fn new(title: String, lay_out: impl Fn(usize) -> Vec<Row> + 'static) -> Self {
        Self { title, lay_out: Box::new(lay_out), rows: Default::default(), top: 0, height: 1 }
    }

    pub fn diff(title: String, patch: String) -> Self {
        Self::new(title, move |width| {
            row::diff(if patch.is_empty() { " No file has changed." } else { &patch }, " ", width)
        })
    }

    pub fn request(request: Request) -> Self {
        Self::new(format!("Request {}", request.id), move |width| request_rows(&request, width))
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<PageCommand> {
        let (rows, key) = (&self.rows.1, if letter(key) == Some(' ') { KeyCode::PageDown.into() } else { key });
        let is_file = |nth: &usize| rows[*nth].spans.iter().any(|span| span.content.starts_with("diff --git"));
        self.top = match letter(key) {
            Some('n') => (self.top + 1..rows.len()).find(is_file),
            Some('p') => (0..self.top).rfind(is_file),
            _ => moved_selection(self.top, rows.len().saturating_sub(self.height) + 1, self.height, key),
        }
        .unwrap_or(self.top);
        close_on(key)
    }

    pub(super) fn draw(&mut self, frame: &mut PageFrame) {
        if self.rows.0 != frame.width() {
            self.rows = (frame.width(), (self.lay_out)(frame.width()));
        }
        let title = format!("{} · line {} of {}", self.title, self.top + 1, self.rows.1.len());
        let body = frame
            .draw_title_and_keys(&title, &[("↑↓ space", "scroll"), ("n p", "next and previous file"), ("q", "back")]);
        self.height = body.height.into();
        frame.put(body, self.rows.1.iter().skip(self.top).take(self.height).cloned().collect());
    }
}
