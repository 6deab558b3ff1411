//! The screens that cover the chat: the board, pickers, the transcript in full, and long texts.

pub mod board;
pub mod pager;
pub mod picker;
pub mod rewind;
pub mod viewer;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    widgets::{Block, Borders, Paragraph, Widget},
};

use super::{
    app::App,
    row::{self, ALERT, BOLD, DIM, Row, fit, paragraph, piece},
};

pub enum Page {
    Board(board::Board),
    Pager(pager::Pager),
    Picker(picker::Picker),
    Rewind(rewind::Rewind),
    Viewer(viewer::Viewer),
}

/// What becomes of a page after a key.
enum After {
    Stay,
    Close,
}

/// Closes on Esc, `q` or Ctrl-C, which pages leave to this.
fn close_on(key: KeyEvent) -> After {
    let is_interrupt = key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL);
    if is_interrupt || matches!(key.code, KeyCode::Esc | KeyCode::Char('q')) { After::Close } else { After::Stay }
}

/// A key as a letter, if no modifier but Shift is held.
pub fn letter(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT))
}

/// Where a key takes a place among `count`, if it is one that moves.
fn moved(at: usize, count: usize, page: usize, key: KeyEvent) -> Option<usize> {
    let to = match key.code {
        KeyCode::Up | KeyCode::Char('k') => at.saturating_sub(1),
        KeyCode::Down | KeyCode::Char('j') => at + 1,
        KeyCode::PageUp => at.saturating_sub(page),
        KeyCode::PageDown => at + page,
        KeyCode::Home | KeyCode::Char('g') => 0,
        KeyCode::End | KeyCode::Char('G') => count,
        _ => return None,
    };
    Some(to.min(count.saturating_sub(1)))
}

pub fn key(app: &mut App, key: KeyEvent) {
    let Some(mut page) = app.pages.pop() else { return };
    let depth = app.pages.len();
    app.flash = None;
    let after = match &mut page {
        Page::Board(board) => board.key(key, app),
        Page::Pager(pager) => pager.key(key),
        Page::Picker(picker) => picker.key(key, app),
        Page::Rewind(rewind) => rewind.key(key, app),
        Page::Viewer(viewer) => viewer.key(key, app),
    };
    match after {
        After::Stay => app.pages.insert(depth, page),
        After::Close => app.tick(),
    }
}

impl Page {
    pub fn paste(&mut self, text: &str) {
        if let Self::Board(board) = self {
            board.paste(text);
        }
    }

    /// Says where the cursor goes.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, flash: Option<&str>) -> Option<(u16, u16)> {
        let mut frame = Frame { area, buffer, flash };
        match self {
            Self::Board(board) => return board.draw(&mut frame),
            Self::Pager(pager) => pager.draw(&mut frame),
            Self::Picker(picker) => picker.draw(&mut frame),
            Self::Rewind(rewind) => rewind.draw(&mut frame),
            Self::Viewer(viewer) => viewer.draw(&mut frame),
        }
        None
    }
}

struct Frame<'a> {
    area: Rect,
    buffer: &'a mut Buffer,
    flash: Option<&'a str>,
}

impl Frame<'_> {
    fn width(&self) -> usize {
        self.area.width.into()
    }

    /// Draws the title and the keys, and returns the room between them.
    fn chrome(&mut self, title: &str, keys: &[(&str, &str)]) -> Rect {
        let flash = self.flash.into_iter().flat_map(|flash| paragraph(flash, ALERT.not_bold(), "  ", self.width()));
        let foot: Vec<Row> = flash.chain(row::keys(keys, self.width())).collect();
        let [top, body, bottom] =
            Layout::vertical([Constraint::Length(2), Constraint::Fill(1), Constraint::Length(foot.len() as u16 + 1)])
                .areas(self.area);
        let host = crate::link::aim::host().map(|host| piece(format!(" {host} ·"), row::ACCENT));
        self.put(top, vec![fit(host.into_iter().chain([piece(format!(" {title}"), BOLD)]), self.width())]);
        self.put_below_rule(bottom, foot);
        body
    }

    fn put(&mut self, area: Rect, rows: Vec<Row>) {
        Paragraph::new(rows).render(area, self.buffer);
    }

    fn put_below_rule(&mut self, area: Rect, rows: Vec<Row>) {
        Paragraph::new(rows).block(Block::new().borders(Borders::TOP).border_style(DIM)).render(area, self.buffer);
    }

    /// A list that keeps its chosen row in sight. `row` is given the width that it has.
    fn list(&mut self, area: Rect, count: usize, chosen: usize, row: impl Fn(usize, usize) -> Row) {
        let first = chosen.saturating_sub(usize::from(area.height) / 2).min(count.saturating_sub(area.height.into()));
        let marked = |nth| {
            let row: Row = [piece(if nth == chosen { "▸ " } else { "  " }, row::ACCENT)]
                .into_iter()
                .chain(row(nth, self.width().saturating_sub(2)).spans)
                .collect();
            if nth == chosen { row.patch_style(BOLD) } else { row }
        };
        self.put(area, (first..count).take(area.height.into()).map(marked).collect());
    }
}
