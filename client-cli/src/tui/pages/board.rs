//! All goals, across workspaces.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Layout};
use reasonix_proto::{
    Goal, SessionId, SessionView, Standing, WaitReason,
    authority::RequestKind,
    method::{GoalAdd, GoalApply, GoalCancel, GoalDiff, GoalList, GoalPause, GoalResume},
    review::Worktree,
};
use unicode_width::UnicodeWidthStr;

use super::{After, Frame, Page, close_on, letter, moved, pager::Pager};
use crate::{
    link::aim::environment,
    tui::{
        app::App,
        daemon::Daemon,
        editor::Editor,
        request::request_rows,
        row::{ACCENT, ALERT, BOLD, DIM, GOOD, PLAIN, Row, at_most, fit, paragraph, piece},
    },
    view::{report, text},
};

/// Narrower than this, the workspace and the last action are only in the lower pane.
const WIDE: usize = 96;

pub struct Board {
    /// Newest first, so that none moves under the cursor as its state changes.
    goals: Vec<Goal>,
    chosen: usize,
    mode: Mode,
}

enum Mode {
    Browsing,
    /// With whether it gets a worktree.
    Adding(Editor, bool),
    Applying(SessionId),
    Cancelling(SessionId),
}

impl Board {
    pub fn of(mut goals: Vec<Goal>) -> Self {
        goals.reverse();
        let chosen = goals.iter().position(|goal| matches!(goal.standing, Standing::Waiting(_))).unwrap_or(0);
        Self { goals, chosen, mode: Mode::Browsing }
    }

    pub fn at(mut self, id: Option<SessionId>) -> Self {
        self.choose(id);
        self
    }

    fn choose(&mut self, id: Option<SessionId>) {
        let found = self.goals.iter().position(|goal| Some(goal.overview.id) == id);
        self.chosen = found.unwrap_or(self.chosen.min(self.goals.len().saturating_sub(1)));
    }

    pub fn is_moving(&self) -> bool {
        self.goals.iter().any(|goal| !goal.standing.is_settled() || goal.until.is_some())
    }

    pub fn load(daemon: &Daemon) {
        daemon.ask(GoalList::default(), |app, goals| {
            if let (Some(Page::Board(board)), Ok(goals)) = (app.pages.first_mut(), goals) {
                let id = board.goals.get(board.chosen).map(|goal| goal.overview.id);
                board.goals = goals.into_iter().rev().collect();
                board.choose(id);
            }
        });
    }

    pub fn paste(&mut self, text: &str) {
        if let Mode::Adding(editor, _) = &mut self.mode {
            editor.insert(&text.replace("\r\n", "\n").replace('\r', "\n"));
        }
    }

    pub(super) fn key(&mut self, key: KeyEvent, app: &mut App) -> After {
        let reload = |app: &mut App, _: Goal| app.tick();
        match (std::mem::replace(&mut self.mode, Mode::Browsing), key.code) {
            (Mode::Browsing, _) => return self.browse(key, app),
            (Mode::Applying(id), KeyCode::Char('y')) => app.daemon.call(GoalApply { id }, move |app, done| {
                let left = done.left.iter().map(|left| format!("{} was left as it is: {}", left.path, left.why));
                let said =
                    [format!("Applied goal {id}: {} changed, not committed", text::count(done.files.len(), "file"))]
                        .into_iter()
                        .chain(done.warnings)
                        .chain(left);
                app.flash = Some(said.collect::<Vec<_>>().join(". ") + ".");
                app.tick();
            }),
            (Mode::Cancelling(id), KeyCode::Char('y')) => app.daemon.call(GoalCancel { id }, reload),
            (Mode::Adding(editor, worktree), KeyCode::Enter) => {
                let objective = editor.text().to_owned();
                let add = GoalAdd {
                    objective,
                    workspace: app.folder.clone(),
                    env: environment(),
                    worktree: Some(worktree),
                    ..GoalAdd::default()
                };
                app.daemon.ask(add, move |app, goal| {
                    goal.as_ref().err().into_iter().for_each(|problem| app.complain(problem));
                    match (app.pages.first_mut(), goal) {
                        (Some(Page::Board(board)), Ok(goal)) => {
                            app.flash = goal.overview.warnings.first().cloned();
                            board.goals.retain(|known| known.overview.id != goal.overview.id);
                            board.goals.insert(0, goal);
                            board.chosen = 0;
                        }
                        (Some(Page::Board(board)), Err(_)) => board.mode = Mode::Adding(editor, worktree),
                        _ => {}
                    }
                });
            }
            (Mode::Adding(editor, worktree), KeyCode::Tab) => self.mode = Mode::Adding(editor, !worktree),
            (Mode::Adding(mut editor, worktree), code)
                if code != KeyCode::Esc && (code, key.modifiers) != (KeyCode::Char('c'), KeyModifiers::CONTROL) =>
            {
                editor.key(key);
                self.mode = Mode::Adding(editor, worktree);
            }
            _ => {}
        }
        After::Stay
    }

    fn browse(&mut self, key: KeyEvent, app: &mut App) -> After {
        self.chosen = moved(self.chosen, self.goals.len(), 10, key).unwrap_or(self.chosen);
        if letter(key) == Some('a') {
            self.mode = Mode::Adding(Editor::default(), false);
        }
        let Some(goal) = self.goals.get(self.chosen) else { return close_on(key) };
        let (id, reload) = (goal.overview.id, |app: &mut App, _: Goal| app.tick());
        let request = goal.overview.request.as_ref();
        match (key.code, letter(key), request.filter(|request| request.kind != RequestKind::Question)) {
            (KeyCode::Enter | KeyCode::Right, ..) => {
                app.open(SessionView::Goal(goal.clone().into()));
                app.refresh();
                return After::Close;
            }
            (_, Some('y'), Some(request)) => app.approve(request.id, false),
            (_, Some('n'), Some(request)) => app.deny(request.id, None),
            (_, Some('v'), Some(request)) => app.pages.push(Page::Pager(Pager::request(request.clone()))),
            (_, Some('p'), _) if is_resumable(goal) => {
                app.daemon.call(GoalResume { id, env: environment(), ..GoalResume::default() }, reload)
            }
            (_, Some('p'), _) => app.daemon.call(GoalPause { id }, reload),
            (_, Some('d'), _) => app.daemon.call(GoalDiff { id, ..GoalDiff::default() }, move |app, diff| {
                app.pages.push(Page::Pager(Pager::diff(format!("Goal {id}"), diff.patch.unwrap_or_default())));
            }),
            (_, Some('A'), _) => self.mode = Mode::Applying(id),
            (_, Some('x'), _) => self.mode = Mode::Cancelling(id),
            _ => return close_on(key),
        }
        After::Stay
    }

    pub(super) fn draw(&self, frame: &mut Frame) -> Option<(u16, u16)> {
        let (goal, width) = (self.goals.get(self.chosen), frame.width());
        let keys = match self.mode {
            Mode::Browsing => keys_for(goal),
            Mode::Adding(..) => vec![("enter", "add"), ("tab", "worktree or in place"), ("esc", "back")],
            _ => vec![("y", "yes"), ("any other key", "no")],
        };
        let count = |is_it: fn(Standing) -> bool| self.goals.iter().filter(|goal| is_it(goal.standing)).count();
        let title = format!(
            "Goals · {} active · {} waiting · {} in all",
            count(|at| at == Standing::Active),
            count(|at| matches!(at, Standing::Waiting(_))),
            self.goals.len()
        );
        let body = frame.chrome(&title, &keys);
        let [list, pane] = Layout::vertical([
            Constraint::Max(self.goals.len().clamp(1, usize::from(body.height / 2).max(1)) as u16),
            Constraint::Fill(1),
        ])
        .areas(body);
        let column = |of: &dyn Fn(&Goal) -> String| self.goals.iter().map(|goal| of(goal).width()).max().unwrap_or(0);
        let columns = [
            column(&|goal| goal.overview.id.to_string()),
            column(&state),
            column(&|goal| report::cost(&goal.overview.spend)),
            column(&|goal| text::folder_name(&goal.overview.workspace)),
        ];
        frame.list(list, self.goals.len(), self.chosen, |nth, width| row(&self.goals[nth], columns, width));
        if goal.is_none() {
            frame.put(list, paragraph("No goals yet. Press a to add one.", DIM, "  ", width));
        }

        let ask = |question: String| paragraph(&question, ALERT, "  ", width);
        let (rows, cursor) = match &self.mode {
            Mode::Browsing => (goal.map(|goal| details(goal, width)).unwrap_or_default(), None),
            Mode::Applying(id) => (ask(format!("Merge the changes of goal {id} into your files?")), None),
            Mode::Cancelling(id) => (ask(format!("Abandon goal {id} for good?")), None),
            Mode::Adding(editor, worktree) => {
                let (lines, (row, column)) = editor.view(width.saturating_sub(2));
                let first = (row + 3).saturating_sub(pane.height.into());
                let heading = fit(
                    [
                        piece("  New goal, ", BOLD),
                        piece(if *worktree { "in a worktree of its own" } else { "in this folder" }, ACCENT),
                    ],
                    width,
                );
                let lines =
                    lines.into_iter().skip(first).map(|line| fit([piece("  ", PLAIN), piece(line, PLAIN)], width));
                (
                    [heading].into_iter().chain(lines).collect(),
                    Some((column as u16 + 2, pane.y + row.saturating_sub(first) as u16 + 2)),
                )
            }
        };
        frame.put_below_rule(
            pane,
            if cursor.is_some() { rows } else { at_most(rows, usize::from(pane.height).saturating_sub(1), "  ", "") },
        );
        cursor
    }
}

fn is_resumable(goal: &Goal) -> bool {
    matches!(goal.standing, Standing::Waiting(_)) && goal.overview.request.is_none()
}

fn keys_for(goal: Option<&Goal>) -> Vec<(&'static str, &'static str)> {
    let Some(goal) = goal else { return vec![("a", "add"), ("q", "back")] };
    let (asks, is_open) = (
        goal.overview.request.as_ref().is_some_and(|request| request.kind != RequestKind::Question),
        !goal.standing.has_ended(),
    );
    let keys = [
        (("enter", "open"), true),
        (("y", "approve"), asks),
        (("n", "deny"), asks),
        (("v", "view"), asks),
        (("p", if is_resumable(goal) { "resume" } else { "pause" }), is_open),
        (("d", "diff"), true),
        (
            ("A", "apply"),
            goal.checkout.is_some()
                && goal.standing.is_settled()
                && !goal.overview.changed_files.is_empty()
                && !is_applied(goal),
        ),
        (("x", "cancel"), is_open),
        (("a", "add"), true),
        (("q", "back"), true),
    ];
    keys.into_iter().filter(|(_, holds)| *holds).map(|(key, _)| key).collect()
}

fn is_applied(goal: &Goal) -> bool {
    goal.standing.has_ended() && goal.checkout.as_ref().is_some_and(Worktree::is_applied)
}

fn state(goal: &Goal) -> String {
    match (goal.standing, goal.verified) {
        _ if is_applied(goal) => "applied".into(),
        (Standing::Completed, Some(true)) => "verified".into(),
        (Standing::Waiting(WaitReason::Paused), _) => "paused".into(),
        (Standing::Queued(_), _) => "queued".into(),
        (standing, _) => standing.to_string().replace("waiting (", "? ").replace(')', ""),
    }
}

fn row(goal: &Goal, columns: [usize; 4], width: usize) -> Row {
    let padded = |text: String, column: usize| format!("{text}{}", " ".repeat(column.saturating_sub(text.width()) + 2));
    let style = match goal.standing {
        Standing::Active => ACCENT,
        Standing::Waiting(WaitReason::Paused) | Standing::Queued(_) | Standing::Abandoned => DIM,
        Standing::Waiting(_) => ALERT,
        Standing::Completed => GOOD,
        Standing::Unrecognised => DIM,
    };
    let overview = &goal.overview;
    let mut pieces = vec![
        piece(padded(overview.id.to_string(), columns[0]), DIM),
        piece(padded(state(goal), columns[1]), style),
        piece(padded(report::cost(&overview.spend), columns[2]), DIM),
    ];
    pieces.extend((width >= WIDE).then(|| piece(padded(text::folder_name(&overview.workspace), columns[3]), DIM)));
    let room = width.saturating_sub(pieces.iter().map(|piece| piece.width()).sum());
    let share = if width >= WIDE { room * 3 / 5 } else { room.saturating_sub(2) };
    pieces.push(piece(padded(text::one_line(&goal.objective, share), share), PLAIN));
    pieces.extend(
        overview
            .last_action
            .iter()
            .filter(|_| width >= WIDE && !goal.standing.has_ended())
            .map(|action| piece(action, DIM)),
    );
    fit(pieces, width)
}

fn details(goal: &Goal, width: usize) -> Vec<Row> {
    let overview = &goal.overview;
    let labelled =
        |label: &str, text: &str| at_most(paragraph(text, PLAIN, &format!("  {label:<12}"), width), 4, "  ", "");
    let mut rows = at_most(paragraph(&goal.objective, BOLD, "  ", width), 3, "  ", "");
    let facts = [
        report::state(goal),
        text::count(overview.steps, "step"),
        text::count(overview.changed_files.len(), "file") + " changed",
        text::path(&overview.workspace),
    ];
    rows.extend(paragraph(&facts.join(" · "), DIM, "  ", width));
    match &overview.request {
        Some(request) => rows.extend([Row::default()].into_iter().chain(request_rows(request, width))),
        None => {
            rows.extend(goal.detail.iter().flat_map(|detail| labelled("Because", detail)));
            rows.extend(
                overview
                    .last_action
                    .iter()
                    .filter(|_| !goal.standing.has_ended())
                    .flat_map(|action| labelled("Last action", action)),
            );
            rows.extend(goal.summary.iter().flat_map(|summary| labelled("Model says", summary)));
            rows.extend(
                Some(overview.changed_files.join(", "))
                    .filter(|files| !files.is_empty())
                    .iter()
                    .flat_map(|files| labelled("Changed", files)),
            );
        }
    }
    rows
}
