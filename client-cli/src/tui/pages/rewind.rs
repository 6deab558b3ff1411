//! The points that a session can go back to, with what going back would change.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout};
use reasonix_proto::{
    Problem, SessionId,
    change::{Cause, Point, RewindReport, Scope, Target},
    method::SessionRewind,
};

use super::{
    frame::PageFrame,
    keys::{PageCommand, close_on, letter, moved_selection},
};
use crate::{
    tui::row::{ALERT, BAD, BOLD, DIM, GOOD, PLAIN, Row, at_most, fit, paragraph, styled},
    view::text::count,
};

pub struct RewindPage {
    id: SessionId,
    points: Vec<Point>,
    /// An index into `points`. One past the last means "undo the last rewind".
    chosen: usize,
    scope: Scope,
    /// What the choice would do, or why it cannot be made. `None` until the daemon has said.
    preview: Option<Result<RewindReport, Problem>>,
}

impl RewindPage {
    pub fn new(id: SessionId, points: Vec<Point>) -> Self {
        let chosen = points.iter().rposition(|point| point.step.is_none()).unwrap_or(0);
        Self { id, points, chosen, scope: Scope::Both, preview: None }
    }

    /// Takes the daemon's answer to `asked`, unless the choice has changed since.
    pub fn set_preview(&mut self, asked: &SessionRewind, preview: Result<RewindReport, Problem>) {
        let chosen = self.request(true);
        if (asked.to, asked.scope) == (chosen.to, chosen.scope) {
            self.preview = Some(preview);
        }
    }

    pub fn request(&self, dry_run: bool) -> SessionRewind {
        let to = self
            .points
            .get(self.chosen)
            .map_or(Target::Undo, |point| point.step.map_or(Target::Turn(point.turn), Target::Step));
        SessionRewind { id: self.id, to, scope: if to == Target::Undo { Scope::Both } else { self.scope }, dry_run }
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<PageCommand> {
        let before = (self.chosen, self.scope);
        match (key.code, moved_selection(self.chosen, self.points.len() + 1, 10, key)) {
            (_, Some(to)) => self.chosen = to,
            (KeyCode::Tab, _) => {
                self.scope = match self.scope {
                    Scope::Both => Scope::Files,
                    Scope::Files => Scope::Chat,
                    Scope::Chat => Scope::Both,
                }
            }
            _ if letter(key) == Some('u') => self.chosen = self.points.len(),
            // A rewind is only carried out once its preview is on screen.
            (KeyCode::Enter, _) if matches!(self.preview, Some(Ok(_))) => {
                self.preview = None;
                let turn = self.points.get(self.chosen).filter(|point| point.step.is_none());
                return Some(PageCommand::Rewind {
                    request: self.request(false),
                    message_after: turn.map(|point| point.after),
                });
            }
            _ => return close_on(key),
        }
        if (self.chosen, self.scope) == before {
            return None;
        }
        self.preview = None;
        Some(PageCommand::PreviewRewind(self.request(true)))
    }

    pub(super) fn draw(&self, frame: &mut PageFrame) {
        let scope = match self.scope {
            Scope::Both => "files and conversation",
            Scope::Files => "files only",
            Scope::Chat => "conversation only",
        };
        let body = frame.draw_title_and_keys(
            &format!("Rewind {scope} to before…"),
            &[("↑↓", "move"), ("tab", "what to rewind"), ("enter", "rewind"), ("u", "go to undo"), ("esc", "back")],
        );
        let [list, preview] = Layout::vertical([
            Constraint::Max((self.points.len() + 1).min(usize::from(body.height) / 2) as u16),
            Constraint::Fill(1),
        ])
        .areas(body);
        frame.list(list, self.points.len() + 1, self.chosen, |nth, width| {
            let Some(point) = self.points.get(nth) else { return fit([styled("undo the last rewind", DIM)], width) };
            let place = point.step.map_or(format!("turn {} ", point.turn), |step| format!("  step {step} "));
            let files =
                if point.files.is_empty() { String::new() } else { format!("({}) ", count(point.files.len(), "file")) };
            fit([styled(place + &files, DIM), styled(&point.label, PLAIN)], width)
        });
        let rows = match &self.preview {
            None => Vec::new(),
            Some(Err(problem)) => paragraph(&problem.message, DIM, "  ", frame.width()),
            Some(Ok(report)) => effects(report, frame.width()),
        };
        frame.put_below_rule(preview, at_most(rows, usize::from(preview.height).saturating_sub(1), "  ", ""));
    }
}

fn effects(report: &RewindReport, width: usize) -> Vec<Row> {
    let what = crate::view::report::rewound(report);
    let mut rows = paragraph(&format!("This takes {what} back to {}.", report.to), BOLD, "  ", width);
    rows.extend(
        report.left.iter().flat_map(|left| {
            paragraph(&format!("{}: {}", left.path, left.why), ALERT.not_bold(), "  leave    ", width)
        }),
    );
    rows.extend(report.restored.iter().map(|change| {
        let verb = if change.after.is_none() { styled("  remove   ", BAD) } else { styled("  restore  ", GOOD) };
        fit(
            [
                verb,
                styled(&change.path, PLAIN),
                styled(if change.by == Cause::DuringCommand { " (changed during a command)" } else { "" }, DIM),
            ],
            width,
        )
    }));
    rows.extend(
        report.cannot_undo.iter().flat_map(|effect| paragraph(&format!("It cannot undo {effect}"), DIM, "  ", width)),
    );
    rows
}
