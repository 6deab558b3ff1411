//! The whole transcript, in which each call and thought can be opened, and each subagent entered.

use std::collections::HashSet;

use crossterm::event::{KeyCode, KeyEvent};

use super::{
    frame::PageFrame,
    keys::{PageCommand, close_on, letter, moved_selection},
};
use crate::tui::{
    cell::TranscriptCell,
    row::{ACCENT, Row, styled},
};

#[derive(Default)]
pub struct TranscriptViewer {
    cells: Vec<TranscriptCell>,
    open: HashSet<usize>,
    chosen: usize,
    /// The row of the screen on which the chosen cell begins. It is below 0 when its start is scrolled off.
    chosen_top_row: isize,
    /// The width and height that it was last drawn in.
    size: (usize, isize),
}

impl TranscriptViewer {
    /// Puts the cells of the whole session in the place of its last ones. The chosen cell keeps its distance from the end.
    pub fn set_cells(&mut self, cells: Vec<TranscriptCell>) {
        let distance_from_end = self.cells.len().saturating_sub(self.chosen);
        *self = Self {
            chosen: cells.len().saturating_sub(distance_from_end),
            chosen_top_row: self.chosen_top_row,
            size: self.size,
            ..Self::of(cells)
        };
    }

    pub fn of(cells: Vec<TranscriptCell>) -> Self {
        Self { chosen: cells.len().saturating_sub(1), chosen_top_row: isize::MAX / 2, cells, ..Self::default() }
    }

    fn rows(&self, nth: usize) -> Vec<Row> {
        let Some(cell) = self.cells.get(nth) else { return Vec::new() };
        let gap =
            nth.checked_sub(1).is_some_and(|before| cell.stands_apart_from(&self.cells[before])).then(Row::default);
        let marked = |row: Row| {
            [styled(if nth == self.chosen { "▌" } else { " " }, ACCENT)].into_iter().chain(row.spans).collect()
        };
        gap.into_iter()
            .chain(cell.rows(self.size.0.saturating_sub(1), self.open.contains(&nth)).into_iter().map(marked))
            .collect()
    }

    fn go_to_call(&mut self, forward: bool) {
        let is_call = |nth: &usize| matches!(self.cells[*nth], TranscriptCell::Call(_));
        let found =
            if forward { (self.chosen + 1..self.cells.len()).find(is_call) } else { (0..self.chosen).rfind(is_call) };
        if let Some(to) = found {
            (self.chosen, self.chosen_top_row) = (to, self.size.1 / 3);
        }
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<PageCommand> {
        let (height, rows) = (self.size.1, self.rows(self.chosen).len() as isize);
        let by = if matches!(key.code, KeyCode::PageUp | KeyCode::PageDown) { height } else { 3 };
        let is_step = !matches!(key.code, KeyCode::Home | KeyCode::End | KeyCode::Char('g' | 'G'));
        let is_up = moved_selection(1, 3, 1, key) == Some(0);
        match (moved_selection(self.chosen, self.cells.len(), 10, key), self.cells.get(self.chosen)) {
            // A cell that is taller than the screen scrolls before the choice moves on.
            (Some(_), _) if is_step && is_up && self.chosen_top_row < 0 => {
                self.chosen_top_row = (self.chosen_top_row + by).min(0)
            }
            (Some(_), _) if is_step && !is_up && self.chosen_top_row + rows > height => {
                self.chosen_top_row = (self.chosen_top_row - by).max(height - rows)
            }
            (Some(to), _) if to != self.chosen => {
                self.chosen_top_row = if is_up {
                    (self.chosen_top_row - self.rows(to).len() as isize).max(0)
                } else {
                    self.chosen_top_row + rows
                };
                self.chosen = to;
            }
            (_, Some(TranscriptCell::Call(call))) if key.code == KeyCode::Right => {
                return call.subagent().map(PageCommand::OpenSession);
            }
            _ if key.code == KeyCode::Enter || letter(key) == Some(' ') => {
                if !self.open.remove(&self.chosen) {
                    self.open.insert(self.chosen);
                }
                self.chosen_top_row = self.chosen_top_row.max(0);
            }
            _ if letter(key) == Some('a') => {
                (self.open, self.chosen_top_row) = (
                    if self.open.len() < self.cells.len() { (0..self.cells.len()).collect() } else { HashSet::new() },
                    0,
                )
            }
            _ if matches!(letter(key), Some('p' | 'n')) => self.go_to_call(letter(key) == Some('n')),
            _ if key.code == KeyCode::Char('o') => return Some(PageCommand::Close),
            _ => return close_on(key),
        }
        None
    }

    pub(super) fn draw(&mut self, frame: &mut PageFrame) {
        let enters =
            matches!(self.cells.get(self.chosen), Some(TranscriptCell::Call(call)) if call.subagent().is_some())
                .then_some(("→", "enter the subagent"));
        let keys: Vec<_> = [("↑↓", "move"), ("p n", "calls"), ("enter", "open or close"), ("a", "all")]
            .into_iter()
            .chain(enters)
            .chain([("q", "back")])
            .collect();
        let body = frame.draw_title_and_keys(
            &format!("Transcript · {} of {}", (self.chosen + 1).min(self.cells.len()), self.cells.len()),
            &keys,
        );
        self.size = (frame.width(), body.height as isize);
        let own = self.rows(self.chosen);
        self.chosen_top_row = self.chosen_top_row.min((self.size.1 - own.len() as isize).max(0));
        // Only the cells in sight are laid out, however long the session is.
        let mut above: Vec<Row> = (0..self.chosen)
            .rev()
            .flat_map(|nth| self.rows(nth).into_iter().rev())
            .take(self.chosen_top_row.max(0) as usize)
            .collect();
        above.reverse();
        self.chosen_top_row = self.chosen_top_row.min(above.len() as isize);
        let below = (self.chosen + 1..self.cells.len()).flat_map(|nth| self.rows(nth));
        frame.put(
            body,
            above
                .into_iter()
                .chain(own.into_iter().skip(self.chosen_top_row.min(0).unsigned_abs()))
                .chain(below)
                .take(body.height.into())
                .collect(),
        );
    }
}
