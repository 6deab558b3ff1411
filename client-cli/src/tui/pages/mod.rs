//! The screens that cover the chat: the board, pickers, the transcript in full, and long texts.

pub mod board;
mod frame;
mod keys;
pub mod morning;
pub mod pager;
mod patch_lines;
pub mod picker;
pub mod rewind;
pub mod viewer;

use crossterm::event::KeyEvent;
use frame::PageFrame;
pub use keys::{GoalDraft, PageCommand, letter};
use ratatui::{buffer::Buffer, layout::Rect};

pub enum OverlayPage {
    Board(board::BoardPage),
    Morning(morning::MorningPage),
    Pager(pager::Pager),
    Picker(picker::Picker),
    Rewind(rewind::RewindPage),
    Viewer(viewer::TranscriptViewer),
}

impl OverlayPage {
    pub fn key(&mut self, key: KeyEvent) -> Option<PageCommand> {
        match self {
            Self::Board(board) => board.key(key),
            Self::Morning(morning) => morning.key(key),
            Self::Pager(pager) => pager.key(key),
            Self::Picker(picker) => picker.key(key),
            Self::Rewind(rewind) => rewind.key(key),
            Self::Viewer(viewer) => viewer.key(key),
        }
    }

    pub fn paste(&mut self, text: &str) {
        match self {
            Self::Board(board) => board.paste(text),
            Self::Morning(morning) => morning.paste(text),
            _ => {}
        }
    }

    /// Draws the page, with `message` at its foot. Returns the cursor's column and row, if it is shown.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, message: Option<&str>) -> Option<(u16, u16)> {
        let mut frame = PageFrame { area, buffer, message };
        match self {
            Self::Board(board) => return board.draw(&mut frame),
            Self::Morning(morning) => return morning.draw(&mut frame),
            Self::Pager(pager) => pager.draw(&mut frame),
            Self::Picker(picker) => picker.draw(&mut frame),
            Self::Rewind(rewind) => rewind.draw(&mut frame),
            Self::Viewer(viewer) => viewer.draw(&mut frame),
        }
        None
    }
}
