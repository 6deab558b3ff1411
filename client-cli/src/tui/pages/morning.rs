//! Steps through the goals that need a person, in the report's order, with each one's evidence beside its diff.

use std::collections::BTreeSet;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout};
use reasonix_proto::{
    Goal, SessionId,
    attention::SessionAction,
    report::{Report, ReportedGoal},
    review::{Diff, ReviewComment},
};

use super::{
    board::details,
    frame::PageFrame,
    keys::{PageCommand, close_on, letter, moved_selection},
    patch_lines::{PatchLine, lines_of},
};
use crate::{
    tui::{
        editor::LineEditor,
        row::{self, ACCENT, ALERT, BOLD, DIM, PLAIN, Row, at_most, fit, paragraph, styled},
    },
    view::text,
};

/// From this width on, the evidence is to the left of the diff, and not above it.
const SIDE_BY_SIDE: usize = 120;

pub struct MorningPage {
    /// Each goal, with the heading that it is under.
    entries: Vec<(&'static str, ReportedGoal)>,
    counts: String,
    chosen: usize,
    marked: BTreeSet<SessionId>,
    /// The chosen goal and its diff, once they have come.
    shown: Option<(Box<Goal>, Vec<PatchLine>, Vec<SessionId>)>,
    /// The line of the diff that the cursor is on.
    cursor: usize,
    mode: MorningMode,
}

enum MorningMode {
    Browsing,
    Commenting(ReviewComment, LineEditor),
    SendingBack(SessionId, LineEditor),
    Landing(Vec<SessionId>),
    Discarding(Vec<SessionId>),
}

impl MorningPage {
    pub fn of(report: Report) -> Self {
        let (entries, counts, marked) = Default::default();
        let mut page = Self { entries, counts, chosen: 0, marked, shown: None, cursor: 0, mode: MorningMode::Browsing };
        page.set_report(report);
        page
    }

    /// The same goal stays chosen. If that has left the list, the one that takes its place is.
    pub fn set_report(&mut self, report: Report) {
        let id = self.chosen_id();
        self.counts = report.counts_in_words();
        let failed = report.failed.into_iter().flat_map(|failure| failure.goals).collect();
        let sections = [
            ("To answer", report.needs_answer),
            ("To look at", report.needs_look),
            ("Ready to land", report.ready),
            ("Failed", failed),
        ];
        self.entries = sections
            .into_iter()
            .flat_map(|(heading, goals)| goals.into_iter().map(move |goal| (heading, goal)))
            .collect();
        self.marked.retain(|marked| self.entries.iter().any(|(_, entry)| entry.id == *marked));
        let position = self.entries.iter().position(|(_, entry)| Some(entry.id) == id);
        self.choose(position.unwrap_or(self.chosen));
    }

    pub fn chosen_id(&self) -> Option<SessionId> {
        self.entries.get(self.chosen).map(|(_, entry)| entry.id)
    }

    /// No key acts on a goal until its own diff is on the screen.
    fn choose(&mut self, position: usize) {
        self.chosen = position.min(self.entries.len().saturating_sub(1));
        let id = self.chosen_id();
        if self.shown.take_if(|(goal, ..)| Some(goal.overview.id) != id).is_some() {
            self.cursor = 0;
        }
    }

    /// An answer for a goal that is no longer the chosen one is dropped.
    pub fn show_goal(&mut self, goal: Goal, diff: Diff) {
        if self.chosen_id() == Some(goal.overview.id) {
            self.shown = Some((goal.into(), lines_of(&diff.patch.unwrap_or_default()), diff.with));
        }
    }

    pub fn paste(&mut self, text: &str) {
        if let MorningMode::Commenting(_, editor) | MorningMode::SendingBack(_, editor) = &mut self.mode {
            editor.paste(text);
        }
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<PageCommand> {
        match (std::mem::replace(&mut self.mode, MorningMode::Browsing), key.code) {
            (MorningMode::Browsing, _) => self.browse(key),
            (MorningMode::Landing(ids), KeyCode::Char('y')) => Some(PageCommand::Land(ids)),
            (MorningMode::Discarding(ids), KeyCode::Char('y')) => Some(PageCommand::Discard(ids)),
            (MorningMode::Commenting(place, mut editor), KeyCode::Enter) => {
                Some(PageCommand::Comment(self.chosen_id()?, ReviewComment { text: editor.take(), ..place }))
            }
            (MorningMode::SendingBack(id, mut editor), KeyCode::Enter) => {
                Some(PageCommand::SendBack(id, editor.take()))
            }
            (mut mode, code) => {
                if let MorningMode::Commenting(_, editor) | MorningMode::SendingBack(_, editor) = &mut mode
                    && code != KeyCode::Esc
                {
                    editor.key(key);
                    self.mode = mode;
                }
                None
            }
        }
    }

    fn browse(&mut self, key: KeyEvent) -> Option<PageCommand> {
        let step = match (key.code, self.chosen_id()) {
            (KeyCode::Left | KeyCode::BackTab, _) => Some(self.chosen.saturating_sub(1)),
            (KeyCode::Right | KeyCode::Tab, _) => Some(self.chosen + 1),
            (KeyCode::Char(' '), Some(id)) => {
                if !self.marked.remove(&id) {
                    self.marked.insert(id);
                }
                Some(self.chosen + 1)
            }
            _ => None,
        };
        if let Some(position) = step {
            self.choose(position);
            return Some(PageCommand::Reload);
        }
        let Some((goal, lines, _)) = &self.shown else { return close_on(key) };
        self.cursor = moved_selection(self.cursor, lines.len(), 20, key).unwrap_or(self.cursor);
        let (id, has_marks) = (goal.overview.id, !self.marked.is_empty());
        let targets = || if has_marks { self.marked.iter().copied().collect() } else { vec![id] };
        self.mode = match (key.code, letter(key)) {
            (KeyCode::Enter, _) => return Some(PageCommand::OpenGoal(goal.clone())),
            (_, Some('L')) if has_marks || goal.overview.allows(SessionAction::Land) => MorningMode::Landing(targets()),
            (_, Some('D')) if has_marks || goal.overview.allows(SessionAction::Discard) => {
                MorningMode::Discarding(targets())
            }
            (_, Some('s')) if goal.overview.allows(SessionAction::Say) => {
                MorningMode::SendingBack(id, LineEditor::default())
            }
            (_, Some('c')) => {
                let (place, mut editor) = (lines.get(self.cursor)?.place.clone(), LineEditor::default());
                let earlier = goal.overview.comments.iter().find(|comment| comment.is_at_same_place(&place));
                editor.set(earlier.map_or("", |comment| &comment.text));
                MorningMode::Commenting(place, editor)
            }
            _ => return close_on(key),
        };
        None
    }

    pub(super) fn draw(&self, frame: &mut PageFrame) -> Option<(u16, u16)> {
        let Some((heading, entry)) = self.entries.get(self.chosen) else {
            let body = frame.draw_title_and_keys("Report", &[("q", "back")]);
            frame.put(body, paragraph(&format!("No goal needs you. {}", self.counts), DIM, "  ", frame.width()));
            return None;
        };
        let mark = if self.marked.contains(&entry.id) { "*" } else { "" };
        let title = format!(
            "{heading} · goal {}{mark} · {} of {} · {}",
            entry.id,
            self.chosen + 1,
            self.entries.len(),
            self.counts
        );
        let body = frame.draw_title_and_keys(&title, &self.keys());
        let (goal, lines, earlier) = self.shown.as_ref()?;
        let (prompt, cursor) = self.prompt(goal, frame.width());
        let [body, foot] = Layout::vertical([Constraint::Fill(1), Constraint::Length(prompt.len() as u16)]).areas(body);
        frame.put(foot, prompt);

        let is_wide = frame.width() >= SIDE_BY_SIDE;
        let width = if is_wide { frame.width() * 2 / 5 } else { frame.width() };
        let mut facts: Vec<Row> =
            entry.why.iter().flat_map(|why| at_most(paragraph(why, ALERT, "  ", width), 2, "  ", "")).collect();
        facts.extend(
            earlier
                .iter()
                .flat_map(|id| paragraph(&format!("It builds on goal {id}, which lands with it."), ALERT, "  ", width)),
        );
        facts.extend(details(goal, width));
        let facts = at_most(facts, usize::from(if is_wide { body.height } else { body.height / 2 }), "  ", "");
        let [evidence, changes] = if is_wide {
            Layout::horizontal([Constraint::Length(width as u16), Constraint::Fill(1)]).areas(body)
        } else {
            Layout::vertical([Constraint::Length(facts.len() as u16 + 1), Constraint::Fill(1)]).areas(body)
        };
        frame.put(evidence, facts);
        frame.put(changes, self.diff_rows(goal, lines, changes.width.into(), changes.height.into()));
        cursor.map(|(row, column)| (column as u16 + 2, foot.y + row as u16 + 1))
    }

    /// The rows around the cursor, with each comment under its line.
    fn diff_rows(&self, goal: &Goal, lines: &[PatchLine], width: usize, height: usize) -> Vec<Row> {
        let rows_of = |nth: usize| {
            let line: &PatchLine = &lines[nth];
            let mut rows = row::diff(&line.text, if nth == self.cursor { "▸" } else { " " }, width);
            let comments = goal
                .overview
                .comments
                .iter()
                .filter(|comment| line.shows_comments && comment.is_at_same_place(&line.place));
            rows.extend(comments.flat_map(|comment| paragraph(&comment.text, ACCENT, "   You: ", width)));
            rows
        };
        let mut rows: Vec<Row> =
            (self.cursor.saturating_sub(height / 2)..self.cursor.min(lines.len())).flat_map(rows_of).collect();
        rows.drain(..rows.len().saturating_sub(height / 2));
        rows.extend((self.cursor..lines.len()).flat_map(rows_of).take(height));
        if lines.is_empty() { paragraph("No file has changed.", DIM, "  ", width) } else { rows }
    }

    /// The question or the text that is being typed, with the cursor's row and column in that text.
    fn prompt(&self, goal: &Goal, width: usize) -> (Vec<Row>, Option<(usize, usize)>) {
        let named = |ids: &[SessionId]| {
            let entries = self.entries.iter().filter(|(_, entry)| ids.contains(&entry.id));
            entries
                .map(|(heading, entry)| format!("{} ({})", entry.id, heading.to_lowercase()))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let ask = |question: String| (paragraph(&question, ALERT, "  ", width), None);
        let (heading, editor) = match &self.mode {
            MorningMode::Browsing => return (Vec::new(), None),
            MorningMode::Landing(ids) => {
                return ask(format!("Land {}, one commit each? {}", text::count(ids.len(), "goal"), named(ids)));
            }
            MorningMode::Discarding(ids) => {
                return ask(format!("Discard the changes of {}? {}", text::count(ids.len(), "goal"), named(ids)));
            }
            MorningMode::Commenting(place, editor) => (format!("  Comment on {}", place.place()), editor),
            MorningMode::SendingBack(_, editor) => (
                format!(
                    "  Send it back with {}, and these words",
                    text::count(goal.overview.comments.len(), "comment")
                ),
                editor,
            ),
        };
        let (lines, cursor) = editor.view(width.saturating_sub(2));
        let typed = lines.into_iter().map(|line| fit([styled("  ", PLAIN), styled(line, PLAIN)], width));
        ([fit([styled(heading, BOLD)], width)].into_iter().chain(typed).collect(), Some(cursor))
    }

    fn keys(&self) -> Vec<(&'static str, &'static str)> {
        match self.mode {
            MorningMode::Browsing => {}
            MorningMode::Commenting(..) => return vec![("enter", "keep"), ("esc", "back")],
            MorningMode::SendingBack(..) => return vec![("enter", "send"), ("esc", "back")],
            MorningMode::Landing(_) | MorningMode::Discarding(_) => return vec![("y", "yes"), ("any other key", "no")],
        }
        let allows = |action| self.shown.as_ref().is_some_and(|(goal, ..)| goal.overview.allows(action));
        let keys = [
            (("← →", "goal"), true),
            (("↑↓", "line"), true),
            (("L", "land"), allows(SessionAction::Land) || !self.marked.is_empty()),
            (("c", "comment"), true),
            (("s", "send back"), allows(SessionAction::Say)),
            (("D", "discard"), allows(SessionAction::Discard) || !self.marked.is_empty()),
            (("space", "mark"), true),
            (("enter", "open"), true),
            (("q", "back"), true),
        ];
        keys.into_iter().filter(|(_, is_open)| *is_open).map(|(key, _)| key).collect()
    }
}
