//! The points that a session can go back to, with what going back would change.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout};
use reasonix_proto::{
    Problem, SessionId,
    change::{Cause, Point, RewindReport, Scope, Target},
    method::{SessionPoints, SessionRewind},
    socket::Client,
    transcript::{ItemContent, TranscriptUpdate},
};

use super::{OverlayPage, PageFrame, PageOutcome, close_on, letter, moved_selection};
use crate::{
    feed::{Feed, TranscriptFeed},
    tui::{
        app::TuiApp,
        daemon::DaemonHandle,
        row::{ALERT, BAD, BOLD, DIM, GOOD, PLAIN, Row, at_most, fit, paragraph, styled},
    },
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
    pub fn open(daemon: &DaemonHandle, id: SessionId) {
        daemon.call(SessionPoints { id }, move |app, points| {
            let chosen = points.iter().rposition(|point| point.step.is_none()).unwrap_or(0);
            let mut page = Self { id, points, chosen, scope: Scope::Both, preview: None };
            page.load_preview(&app.daemon);
            app.pages.push(OverlayPage::Rewind(page));
        });
    }

    fn request(&self, dry_run: bool) -> SessionRewind {
        let to = self
            .points
            .get(self.chosen)
            .map_or(Target::Undo, |point| point.step.map_or(Target::Turn(point.turn), Target::Step));
        SessionRewind { id: self.id, to, scope: if to == Target::Undo { Scope::Both } else { self.scope }, dry_run }
    }

    fn load_preview(&mut self, daemon: &DaemonHandle) {
        let asked = (self.chosen, self.scope);
        self.preview = None;
        daemon.try_call(self.request(true), move |app, report| match app.pages.last_mut() {
            Some(OverlayPage::Rewind(page)) if (page.chosen, page.scope) == asked => page.preview = Some(report),
            _ => {}
        });
    }

    pub(super) fn key(&mut self, key: KeyEvent, app: &mut TuiApp) -> PageOutcome {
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
                let (id, turn) = (
                    self.id,
                    self.points.get(self.chosen).filter(|point| point.step.is_none()).map(|point| point.after),
                );
                app.daemon.call(self.request(false), move |app, report| {
                    app.pages.clear();
                    if report.conversation
                        && let Some(after) = turn
                    {
                        restore_draft(&app.daemon, id, after);
                    }
                    report.left.iter().for_each(|left| {
                        app.chat.transcript.note(ALERT, format!("{} was left as it is: {}", left.path, left.why))
                    });
                });
                self.preview = None;
                return PageOutcome::Stay;
            }
            _ => return close_on(key),
        }
        if (self.chosen, self.scope) != before {
            self.load_preview(&app.daemon);
        }
        PageOutcome::Stay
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

/// Makes the message that was taken back the draft, to be changed and sent again.
fn restore_draft(daemon: &DaemonHandle, id: SessionId, after: u64) {
    let next_message = move |client: Arc<Client>| async move {
        let mut feed = TranscriptFeed::open(&client, id, after).await?;
        loop {
            let TranscriptUpdate::Change(change) = feed.next().await? else { continue };
            for item in change.items {
                if let ItemContent::Message { text, .. } = item.content {
                    return Ok(text);
                }
            }
        }
    };
    daemon.spawn(next_message, |app, message| match message {
        Ok(text) if app.composer.editor.text().is_empty() => app.composer.editor.set(&text),
        Ok(_) => {}
        Err(problem) => app.show_problem(&problem),
    });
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
