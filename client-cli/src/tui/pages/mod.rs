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
    app::TuiApp,
    row,
    row::{ALERT, BOLD, DIM, Row, fit, paragraph, styled},
};

pub enum OverlayPage {
    Board(board::BoardPage),
    Pager(pager::Pager),
    Picker(picker::Picker),
    Rewind(rewind::RewindPage),
    Viewer(viewer::TranscriptViewer),
}

/// What becomes of a page after a key.
enum PageOutcome {
    Stay,
    Close,
}

/// What any page does with a key that it has no use for: it closes on Esc, `q` or Ctrl-C.
fn close_on(key: KeyEvent) -> PageOutcome {
    let is_interrupt = key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL);
    if is_interrupt || matches!(key.code, KeyCode::Esc | KeyCode::Char('q')) {
        PageOutcome::Close
    } else {
        PageOutcome::Stay
    }
}

/// A key as a letter, if no modifier but Shift is held.
pub fn letter(key: KeyEvent) -> Option<char> {
    if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) { None } else { key.code.as_char() }
}

/// The selection after a key, in a list of `count` rows. `None` if the key does not move it.
fn moved_selection(at: usize, count: usize, page: usize, key: KeyEvent) -> Option<usize> {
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

pub fn key(app: &mut TuiApp, key: KeyEvent) {
    let Some(mut page) = app.pages.pop() else { return };
    let depth = app.pages.len();
    app.page_message = None;
    let after = match &mut page {
        OverlayPage::Board(board) => board.key(key, app),
        OverlayPage::Pager(pager) => pager.key(key),
        OverlayPage::Picker(picker) => picker.key(key, app),
        OverlayPage::Rewind(rewind) => rewind.key(key, app),
        OverlayPage::Viewer(viewer) => viewer.key(key, app),
    };
    match after {
        PageOutcome::Stay => app.pages.insert(depth, page),
        PageOutcome::Close => app.poll(),
    }
}

impl OverlayPage {
    pub fn paste(&mut self, text: &str) {
        if let Self::Board(board) = self {
            board.paste(text);
        }
    }

    /// Draws the page, with `message` at its foot. Returns the cursor's column and row, if it is shown.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, message: Option<&str>) -> Option<(u16, u16)> {
        let mut frame = PageFrame { area, buffer, message };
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

struct PageFrame<'a> {
    area: Rect,
    buffer: &'a mut Buffer,
    message: Option<&'a str>,
}

impl PageFrame<'_> {
    fn width(&self) -> usize {
        self.area.width.into()
    }

    /// Draws the title and the keys, and returns the room between them.
    fn draw_title_and_keys(&mut self, title: &str, keys: &[(&str, &str)]) -> Rect {
        let message =
            self.message.into_iter().flat_map(|message| paragraph(message, ALERT.not_bold(), "  ", self.width()));
        let foot: Vec<Row> = message.chain(row::keys(keys, self.width())).collect();
        let [top, body, bottom] =
            Layout::vertical([Constraint::Length(2), Constraint::Fill(1), Constraint::Length(foot.len() as u16 + 1)])
                .areas(self.area);
        let host = crate::destination::host().map(|host| styled(format!(" {host} ·"), row::ACCENT));
        self.put(top, vec![fit(host.into_iter().chain([styled(format!(" {title}"), BOLD)]), self.width())]);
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
            let row: Row = [styled(if nth == chosen { "▸ " } else { "  " }, row::ACCENT)]
                .into_iter()
                .chain(row(nth, self.width().saturating_sub(2)).spans)
                .collect();
            if nth == chosen { row.patch_style(BOLD) } else { row }
        };
        self.put(area, (first..count).take(area.height.into()).map(marked).collect());
    }
}
