//! The whole transcript, in which each call and thought can be opened, and each subagent entered.

use std::collections::HashSet;

use crossterm::event::{KeyCode, KeyEvent};
use reasonix_proto::method::SessionGet;

use super::{After, Frame, Page, close_on, letter, moved};
use crate::{
    follow::history,
    tui::{
        app::App,
        cell::Cell,
        row::{ACCENT, Row, piece},
        transcript::Transcript,
    },
};

#[derive(Default)]
pub struct Viewer {
    cells: Vec<Cell>,
    open: HashSet<usize>,
    chosen: usize,
    /// The row of the screen on which the chosen cell begins. It is below 0 when its start is scrolled off.
    place: isize,
    /// The width and height that it was last drawn in.
    size: (usize, isize),
}

impl Viewer {
    pub fn open(app: &mut App) {
        let transcript = &app.chat.transcript;
        let running = transcript.running.iter().map(|action| Cell::Call(action.clone().into()));
        app.pages.push(Page::Viewer(Self::of(transcript.cells.iter().cloned().chain(running).collect())));
        let Some(id) = app.id().filter(|_| app.chat.is_partial) else { return };
        let load = move |client: std::sync::Arc<reasonix_proto::socket::Client>| async move {
            let mut transcript = Transcript::default();
            history(&client, &client.call(SessionGet { id }).await?, |event| transcript.event(event))
                .await
                .map(|()| transcript.cells)
        };
        app.daemon.work(load, |app, cells| {
            if let (Some(Page::Viewer(viewer)), Ok(cells)) = (app.pages.last_mut(), cells) {
                // It keeps its distance from the end.
                let back = viewer.cells.len().saturating_sub(viewer.chosen);
                *viewer = Self {
                    chosen: cells.len().saturating_sub(back),
                    place: viewer.place,
                    size: viewer.size,
                    ..Self::of(cells)
                };
            }
        });
    }

    fn of(cells: Vec<Cell>) -> Self {
        Self { chosen: cells.len().saturating_sub(1), place: isize::MAX / 2, cells, ..Self::default() }
    }

    fn rows(&self, nth: usize) -> Vec<Row> {
        let Some(cell) = self.cells.get(nth) else { return Vec::new() };
        let gap =
            nth.checked_sub(1).is_some_and(|before| cell.stands_apart_from(&self.cells[before])).then(Row::default);
        let marked = |row: Row| {
            [piece(if nth == self.chosen { "▌" } else { " " }, ACCENT)].into_iter().chain(row.spans).collect()
        };
        gap.into_iter()
            .chain(cell.rows(self.size.0.saturating_sub(1), self.open.contains(&nth)).into_iter().map(marked))
            .collect()
    }

    fn go_to_call(&mut self, forward: bool) {
        let is_call = |nth: &usize| matches!(self.cells[*nth], Cell::Call(_));
        let found =
            if forward { (self.chosen + 1..self.cells.len()).find(is_call) } else { (0..self.chosen).rfind(is_call) };
        if let Some(to) = found {
            (self.chosen, self.place) = (to, self.size.1 / 3);
        }
    }

    pub(super) fn key(&mut self, key: KeyEvent, app: &mut App) -> After {
        let (height, rows) = (self.size.1, self.rows(self.chosen).len() as isize);
        let by = if matches!(key.code, KeyCode::PageUp | KeyCode::PageDown) { height } else { 3 };
        let is_step = !matches!(key.code, KeyCode::Home | KeyCode::End | KeyCode::Char('g' | 'G'));
        let is_up = moved(1, 3, 1, key) == Some(0);
        match (moved(self.chosen, self.cells.len(), 10, key), self.cells.get(self.chosen)) {
            // A cell that is taller than the screen scrolls before the choice moves on.
            (Some(_), _) if is_step && is_up && self.place < 0 => self.place = (self.place + by).min(0),
            (Some(_), _) if is_step && !is_up && self.place + rows > height => {
                self.place = (self.place - by).max(height - rows)
            }
            (Some(to), _) if to != self.chosen => {
                self.place = if is_up { (self.place - self.rows(to).len() as isize).max(0) } else { self.place + rows };
                self.chosen = to;
            }
            (_, Some(Cell::Call(action))) if key.code == KeyCode::Right => {
                action.child.into_iter().for_each(|child| app.open_id(child))
            }
            _ if key.code == KeyCode::Enter || letter(key) == Some(' ') => {
                if !self.open.remove(&self.chosen) {
                    self.open.insert(self.chosen);
                }
                self.place = self.place.max(0);
            }
            _ if letter(key) == Some('a') => {
                (self.open, self.place) = (
                    if self.open.len() < self.cells.len() { (0..self.cells.len()).collect() } else { HashSet::new() },
                    0,
                )
            }
            _ if matches!(letter(key), Some('p' | 'n')) => self.go_to_call(letter(key) == Some('n')),
            _ if key.code == KeyCode::Char('o') => return After::Close,
            _ => return close_on(key),
        }
        After::Stay
    }

    pub(super) fn draw(&mut self, frame: &mut Frame) {
        let enters = matches!(self.cells.get(self.chosen), Some(Cell::Call(action)) if action.child.is_some())
            .then_some(("→", "enter the subagent"));
        let keys: Vec<_> = [("↑↓", "move"), ("p n", "calls"), ("enter", "open or close"), ("a", "all")]
            .into_iter()
            .chain(enters)
            .chain([("q", "back")])
            .collect();
        let body = frame.chrome(
            &format!("Transcript · {} of {}", (self.chosen + 1).min(self.cells.len()), self.cells.len()),
            &keys,
        );
        self.size = (frame.width(), body.height as isize);
        let own = self.rows(self.chosen);
        self.place = self.place.min((self.size.1 - own.len() as isize).max(0));
        // Only the cells in sight are laid out, however long the session is.
        let mut above: Vec<Row> = (0..self.chosen)
            .rev()
            .flat_map(|nth| self.rows(nth).into_iter().rev())
            .take(self.place.max(0) as usize)
            .collect();
        above.reverse();
        self.place = self.place.min(above.len() as isize);
        let below = (self.chosen + 1..self.cells.len()).flat_map(|nth| self.rows(nth));
        frame.put(
            body,
            above
                .into_iter()
                .chain(own.into_iter().skip(self.place.min(0).unsigned_abs()))
                .chain(below)
                .take(body.height.into())
                .collect(),
        );
    }
}
