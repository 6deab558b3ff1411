//! All goals, across workspaces.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Layout};
use reasonix_proto::{
    Goal, SessionId, SessionView, Standing, WaitReason,
    attention::SessionAction,
    method::{GoalAdd, GoalApply, GoalCancel, GoalDiff, GoalList, GoalPause, GoalResume},
    review::Worktree,
};
use unicode_width::UnicodeWidthStr;

use super::{OverlayPage, PageFrame, PageOutcome, close_on, letter, moved_selection, pager::Pager};
use crate::{
    destination::environment,
    tui::{
        app::TuiApp,
        daemon::DaemonHandle,
        editor::LineEditor,
        request::request_rows,
        row::{ACCENT, ALERT, BOLD, DIM, GOOD, PLAIN, Row, at_most, fit, paragraph, styled},
    },
    view::{report, text},
};

/// Narrower than this, the workspace and the last action are only in the lower pane.
const WIDE: usize = 96;

pub struct BoardPage {
    /// Newest first, so that none moves under the cursor as its state changes.
    goals: Vec<Goal>,
    chosen: usize,
    mode: BoardMode,
}

enum BoardMode {
    Browsing,
    /// A new goal's objective is being typed. The flag says whether the goal gets a worktree.
    Adding(LineEditor, bool),
    Applying(SessionId),
    Cancelling(SessionId),
}

impl BoardPage {
    pub fn of(mut goals: Vec<Goal>) -> Self {
        goals.reverse();
        let chosen = goals.iter().position(|goal| goal.overview.attention.is_some()).unwrap_or(0);
        Self { goals, chosen, mode: BoardMode::Browsing }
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

    pub fn load(daemon: &DaemonHandle) {
        daemon.try_call(GoalList::default(), |app, goals| {
            if let (Some(OverlayPage::Board(board)), Ok(goals)) = (app.pages.first_mut(), goals) {
                let id = board.goals.get(board.chosen).map(|goal| goal.overview.id);
                board.goals = goals.into_iter().rev().collect();
                board.choose(id);
            }
        });
    }

    pub fn paste(&mut self, text: &str) {
        if let BoardMode::Adding(editor, _) = &mut self.mode {
            editor.insert(&text.replace("\r\n", "\n").replace('\r', "\n"));
        }
    }

    pub(super) fn key(&mut self, key: KeyEvent, app: &mut TuiApp) -> PageOutcome {
        let reload = |app: &mut TuiApp, _: Goal| app.poll();
        match (std::mem::replace(&mut self.mode, BoardMode::Browsing), key.code) {
            (BoardMode::Browsing, _) => return self.browse(key, app),
            (BoardMode::Applying(id), KeyCode::Char('y')) => app.daemon.call(GoalApply { id }, move |app, done| {
                let left = done.left.iter().map(|left| format!("{} was left as it is: {}", left.path, left.why));
                let said =
                    [format!("Applied goal {id}: {} changed, not committed", text::count(done.files.len(), "file"))]
                        .into_iter()
                        .chain(done.warnings)
                        .chain(left);
                app.page_message = Some(said.collect::<Vec<_>>().join(". ") + ".");
                app.poll();
            }),
            (BoardMode::Cancelling(id), KeyCode::Char('y')) => app.daemon.call(GoalCancel { id }, reload),
            (BoardMode::Adding(editor, worktree), KeyCode::Enter) => {
                let objective = editor.text().to_owned();
                let add = GoalAdd {
                    objective,
                    workspace: app.folder.clone(),
                    env: environment(),
                    worktree: Some(worktree),
                    ..GoalAdd::default()
                };
                app.daemon.try_call(add, move |app, goal| {
                    if let Err(problem) = &goal {
                        app.show_problem(problem);
                    }
                    match (app.pages.first_mut(), goal) {
                        (Some(OverlayPage::Board(board)), Ok(goal)) => {
                            app.page_message = goal.overview.warnings.first().cloned();
                            board.goals.retain(|known| known.overview.id != goal.overview.id);
                            board.goals.insert(0, goal);
                            board.chosen = 0;
                        }
                        (Some(OverlayPage::Board(board)), Err(_)) => board.mode = BoardMode::Adding(editor, worktree),
                        _ => {}
                    }
                });
            }
            (BoardMode::Adding(editor, worktree), KeyCode::Tab) => self.mode = BoardMode::Adding(editor, !worktree),
            (BoardMode::Adding(mut editor, worktree), code)
                if code != KeyCode::Esc && (code, key.modifiers) != (KeyCode::Char('c'), KeyModifiers::CONTROL) =>
            {
                editor.key(key);
                self.mode = BoardMode::Adding(editor, worktree);
            }
            _ => {}
        }
        PageOutcome::Stay
    }

    fn browse(&mut self, key: KeyEvent, app: &mut TuiApp) -> PageOutcome {
        self.chosen = moved_selection(self.chosen, self.goals.len(), 10, key).unwrap_or(self.chosen);
        if letter(key) == Some('a') {
            self.mode = BoardMode::Adding(LineEditor::default(), false);
        }
        let Some(goal) = self.goals.get(self.chosen) else { return close_on(key) };
        let (id, reload) = (goal.overview.id, |app: &mut TuiApp, _: Goal| app.poll());
        let allows = |action| goal.overview.allows(action);
        let approvable = if allows(SessionAction::Approve) { goal.overview.request.as_ref() } else { None };
        match (key.code, letter(key), approvable) {
            (KeyCode::Enter | KeyCode::Right, ..) => {
                app.open(SessionView::Goal(goal.clone().into()));
                app.refresh();
                return PageOutcome::Close;
            }
            (_, Some('y'), Some(request)) => app.approve(request.id, false),
            (_, Some('n'), Some(request)) => app.deny(request.id, None),
            (_, Some('v'), Some(request)) => app.pages.push(OverlayPage::Pager(Pager::request(request.clone()))),
            (_, Some('p'), _) if allows(SessionAction::Resume) => {
                app.daemon.call(GoalResume { id, env: environment(), ..GoalResume::default() }, reload)
            }
            (_, Some('p'), _) if allows(SessionAction::Pause) => app.daemon.call(GoalPause { id }, reload),
            (_, Some('d'), _) => app.daemon.call(GoalDiff { id, ..GoalDiff::default() }, move |app, diff| {
                app.pages.push(OverlayPage::Pager(Pager::diff(format!("Goal {id}"), diff.patch.unwrap_or_default())));
            }),
            (_, Some('A'), _) if allows(SessionAction::Apply) => self.mode = BoardMode::Applying(id),
            (_, Some('x'), _) if allows(SessionAction::Cancel) => self.mode = BoardMode::Cancelling(id),
            _ => return close_on(key),
        }
        PageOutcome::Stay
    }

    pub(super) fn draw(&self, frame: &mut PageFrame) -> Option<(u16, u16)> {
        let (goal, width) = (self.goals.get(self.chosen), frame.width());
        let keys = match self.mode {
            BoardMode::Browsing => keys_for(goal),
            BoardMode::Adding(..) => vec![("enter", "add"), ("tab", "worktree or in place"), ("esc", "back")],
            _ => vec![("y", "yes"), ("any other key", "no")],
        };
        let count = |is_it: fn(Standing) -> bool| self.goals.iter().filter(|goal| is_it(goal.standing)).count();
        let title = format!(
            "Goals · {} active · {} waiting · {} in all",
            count(|at| at == Standing::Active),
            count(|at| matches!(at, Standing::Waiting(_))),
            self.goals.len()
        );
        let body = frame.draw_title_and_keys(&title, &keys);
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
            BoardMode::Browsing => (goal.map(|goal| details(goal, width)).unwrap_or_default(), None),
            BoardMode::Applying(id) => (ask(format!("Merge the changes of goal {id} into your files?")), None),
            BoardMode::Cancelling(id) => (ask(format!("Abandon goal {id} for good?")), None),
            BoardMode::Adding(editor, worktree) => {
                let (lines, (row, column)) = editor.view(width.saturating_sub(2));
                let first = (row + 3).saturating_sub(pane.height.into());
                let heading = fit(
                    [
                        styled("  New goal, ", BOLD),
                        styled(if *worktree { "in a worktree of its own" } else { "in this folder" }, ACCENT),
                    ],
                    width,
                );
                let lines =
                    lines.into_iter().skip(first).map(|line| fit([styled("  ", PLAIN), styled(line, PLAIN)], width));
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

/// The keys that do something to this goal, each with what it does.
fn keys_for(goal: Option<&Goal>) -> Vec<(&'static str, &'static str)> {
    let Some(goal) = goal else { return vec![("a", "add"), ("q", "back")] };
    let allows = |action| goal.overview.allows(action);
    let keys = [
        (("enter", "open"), true),
        (("y", "approve"), allows(SessionAction::Approve)),
        (("n", "deny"), allows(SessionAction::Approve)),
        (("v", "view"), allows(SessionAction::Approve)),
        (("p", "resume"), allows(SessionAction::Resume)),
        (("p", "pause"), allows(SessionAction::Pause) && !allows(SessionAction::Resume)),
        (("d", "diff"), true),
        (("A", "apply"), allows(SessionAction::Apply)),
        (("x", "cancel"), allows(SessionAction::Cancel)),
        (("a", "add"), true),
        (("q", "back"), true),
    ];
    keys.into_iter().filter(|(_, is_open)| *is_open).map(|(key, _)| key).collect()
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
        (Standing::Waiting(reason), _) => format!("? {reason}"),
        (standing, _) => standing.to_string(),
    }
}

fn row(goal: &Goal, columns: [usize; 4], width: usize) -> Row {
    let padded = |text: String, column: usize| format!("{text}{}", " ".repeat(column.saturating_sub(text.width()) + 2));
    let style = match goal.standing {
        _ if goal.overview.attention.is_some() => ALERT,
        Standing::Active => ACCENT,
        Standing::Completed => GOOD,
        Standing::Queued(_) | Standing::Waiting(_) | Standing::Abandoned | Standing::Unrecognised => DIM,
    };
    let overview = &goal.overview;
    let mut pieces = vec![
        styled(padded(overview.id.to_string(), columns[0]), DIM),
        styled(padded(state(goal), columns[1]), style),
        styled(padded(report::cost(&overview.spend), columns[2]), DIM),
    ];
    pieces.extend((width >= WIDE).then(|| styled(padded(text::folder_name(&overview.workspace), columns[3]), DIM)));
    let room = width.saturating_sub(pieces.iter().map(|piece| piece.width()).sum());
    let share = if width >= WIDE { room * 3 / 5 } else { room.saturating_sub(2) };
    pieces.push(styled(padded(text::one_line(&goal.objective, share), share), PLAIN));
    if width >= WIDE
        && !goal.standing.has_ended()
        && let Some(action) = &overview.last_action
    {
        pieces.push(styled(action, DIM));
    }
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
            if !goal.standing.has_ended()
                && let Some(action) = &overview.last_action
            {
                rows.extend(labelled("Last action", action));
            }
            rows.extend(goal.summary.iter().flat_map(|summary| labelled("Model says", summary)));
            if !overview.changed_files.is_empty() {
                rows.extend(labelled("Changed", &overview.changed_files.join(", ")));
            }
        }
    }
    rows
}
