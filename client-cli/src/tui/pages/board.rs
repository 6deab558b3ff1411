//! All goals, across workspaces.

use std::{collections::BTreeSet, time::Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Layout};
use reasonix_proto::{Goal, SessionId, Standing, WaitReason, attention::SessionAction, verdict::Verdict};
use unicode_width::UnicodeWidthStr;

use super::{
    frame::PageFrame,
    keys::{GoalDraft, PageCommand, close_on, letter, moved_selection},
};
use crate::{
    tui::{
        request::request_rows,
        row::{ACCENT, ALERT, BOLD, DIM, GOOD, PLAIN, Row, at_most, fit, paragraph, styled},
    },
    view::{evidence, landing, report, text},
};

/// Narrower than this, the workspace and the last action are only in the lower pane.
const WIDE: usize = 96;

pub struct BoardPage {
    /// Newest first, so that none moves under the cursor as its state changes.
    goals: Vec<Goal>,
    chosen: usize,
    /// How recent the goals are. Lists may arrive in another order than they were asked for in.
    as_of: Instant,
    /// The goals that have been picked to land together.
    marked: BTreeSet<SessionId>,
    mode: BoardMode,
}

enum BoardMode {
    Browsing,
    Adding(GoalDraft),
    Applying(SessionId),
    Landing(Vec<SessionId>),
    Cancelling(SessionId),
}

impl BoardPage {
    pub fn of(mut goals: Vec<Goal>) -> Self {
        goals.reverse();
        let chosen = goals.iter().position(|goal| goal.overview.attention.is_some()).unwrap_or(0);
        Self { goals, chosen, as_of: Instant::now(), marked: BTreeSet::new(), mode: BoardMode::Browsing }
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
        self.goals.iter().any(|goal| !goal.standing.is_settled() || goal.until.is_some() || goal.is_in_landing_queue())
    }

    /// Shows a list with the same goal chosen, unless what is shown is newer.
    pub fn set_goals(&mut self, goals: Vec<Goal>, asked_at: Instant) {
        if asked_at < self.as_of {
            return;
        }
        self.as_of = asked_at;
        let id = self.goals.get(self.chosen).map(|goal| goal.overview.id);
        self.goals = goals.into_iter().rev().collect();
        self.choose(id);
    }

    /// Shows a goal that has just been added, and chooses it.
    pub fn add(&mut self, goal: Goal) {
        self.goals.retain(|known| known.overview.id != goal.overview.id);
        self.as_of = Instant::now();
        self.goals.insert(0, goal);
        self.chosen = 0;
    }

    pub fn edit_draft(&mut self, draft: GoalDraft) {
        self.mode = BoardMode::Adding(draft);
    }

    pub fn paste(&mut self, text: &str) {
        if let BoardMode::Adding(draft) = &mut self.mode {
            draft.objective.paste(text);
        }
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<PageCommand> {
        let is_interrupt = (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL);
        match (std::mem::replace(&mut self.mode, BoardMode::Browsing), key.code) {
            (BoardMode::Browsing, _) => self.browse(key),
            (BoardMode::Applying(id), KeyCode::Char('y')) => Some(PageCommand::Apply(id)),
            (BoardMode::Landing(ids), KeyCode::Char('y')) => {
                self.marked.clear();
                Some(PageCommand::Land(ids))
            }
            (BoardMode::Cancelling(id), KeyCode::Char('y')) => Some(PageCommand::Cancel(id)),
            (BoardMode::Adding(draft), KeyCode::Enter) => Some(PageCommand::AddGoal(draft)),
            (BoardMode::Adding(mut draft), code) if code != KeyCode::Esc && !is_interrupt => {
                if code == KeyCode::Tab {
                    draft.has_worktree = !draft.has_worktree;
                } else {
                    draft.objective.key(key);
                }
                self.edit_draft(draft);
                None
            }
            _ => None,
        }
    }

    fn browse(&mut self, key: KeyEvent) -> Option<PageCommand> {
        self.chosen = moved_selection(self.chosen, self.goals.len(), 10, key).unwrap_or(self.chosen);
        if letter(key) == Some('a') {
            self.edit_draft(GoalDraft::default());
        } else if letter(key) == Some('l') {
            self.edit_draft(GoalDraft { is_list: true, has_worktree: true, ..GoalDraft::default() });
        } else if letter(key) == Some('r') {
            return Some(PageCommand::OpenMorning);
        }
        let Some(goal) = self.goals.get(self.chosen) else { return close_on(key) };
        let id = goal.overview.id;
        let allows = |action| goal.overview.allows(action);
        let approvable = if allows(SessionAction::Approve) { goal.overview.request.as_ref() } else { None };
        Some(match (key.code, letter(key), approvable) {
            (KeyCode::Enter | KeyCode::Right, ..) => PageCommand::OpenGoal(goal.clone().into()),
            (_, Some('y'), Some(request)) => PageCommand::Approve(request.id),
            (_, Some('n'), Some(request)) => PageCommand::Deny(request.id),
            (_, Some('v'), Some(request)) => PageCommand::ShowRequest(request.clone().into()),
            (_, Some('p'), _) if allows(SessionAction::Resume) => PageCommand::Resume(id),
            (_, Some('p'), _) if allows(SessionAction::Pause) => PageCommand::Pause(id),
            (_, Some('d'), _) => PageCommand::ShowDiff(id),
            (_, Some(' '), _) if allows(SessionAction::Land) => {
                if !self.marked.remove(&id) {
                    self.marked.insert(id);
                }
                self.chosen = (self.chosen + 1).min(self.goals.len() - 1);
                return None;
            }
            (_, Some('L'), _) if allows(SessionAction::Land) || !self.marked.is_empty() => {
                self.mode = BoardMode::Landing(if self.marked.is_empty() {
                    vec![id]
                } else {
                    self.marked.iter().copied().collect()
                });
                return None;
            }
            (_, Some('A'), _) if allows(SessionAction::Apply) => {
                self.mode = BoardMode::Applying(id);
                return None;
            }
            (_, Some('x'), _) if allows(SessionAction::Cancel) => {
                self.mode = BoardMode::Cancelling(id);
                return None;
            }
            _ => return close_on(key),
        })
    }

    fn landing_question(&self, ids: &[SessionId]) -> String {
        let named = |goal: &Goal| format!("{} ({})", goal.overview.id, evidence::verdict(goal.verdict));
        let goals: Vec<String> =
            self.goals.iter().rev().filter(|goal| ids.contains(&goal.overview.id)).map(named).collect();
        format!("Land {}, one commit each? {}", text::count(goals.len(), "goal"), goals.join(", "))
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
        let queued = self.goals.iter().filter(|goal| goal.is_in_landing_queue() || goal.is_returning()).count();
        let title = if queued > 0 { format!("{title} · {queued} landing") } else { title };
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
        frame.list(list, self.goals.len(), self.chosen, |nth, width| {
            row(&self.goals[nth], self.marked.contains(&self.goals[nth].overview.id), columns, width)
        });
        if goal.is_none() {
            frame.put(list, paragraph("No goals yet. Press a to add one.", DIM, "  ", width));
        }

        let ask = |question: String| paragraph(&question, ALERT, "  ", width);
        let (rows, cursor) = match &self.mode {
            BoardMode::Browsing => (goal.map(|goal| details(goal, width)).unwrap_or_default(), None),
            BoardMode::Applying(id) => (ask(format!("Merge the changes of goal {id} into your files?")), None),
            BoardMode::Landing(ids) => (ask(self.landing_question(ids)), None),
            BoardMode::Cancelling(id) => (ask(format!("Abandon goal {id} for good?")), None),
            BoardMode::Adding(GoalDraft { objective, has_worktree, is_list, .. }) => {
                let (lines, (row, column)) = objective.view(width.saturating_sub(2));
                let first = (row + 3).saturating_sub(pane.height.into());
                let heading = fit(
                    [
                        styled(if *is_list { "  Paste a list. Each goal works " } else { "  New goal, " }, BOLD),
                        styled(if *has_worktree { "in a worktree of its own" } else { "in this folder" }, ACCENT),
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
    let Some(goal) = goal else { return vec![("a", "add"), ("l", "add a list"), ("q", "back")] };
    let allows = |action| goal.overview.allows(action);
    let keys = [
        (("enter", "open"), true),
        (("y", "approve"), allows(SessionAction::Approve)),
        (("n", "deny"), allows(SessionAction::Approve)),
        (("v", "view"), allows(SessionAction::Approve)),
        (("p", "resume"), allows(SessionAction::Resume)),
        (("p", "pause"), allows(SessionAction::Pause) && !allows(SessionAction::Resume)),
        (("d", "diff"), true),
        (("L", "land"), allows(SessionAction::Land)),
        (("space", "mark"), allows(SessionAction::Land)),
        (("A", "apply"), allows(SessionAction::Apply)),
        (("x", "cancel"), allows(SessionAction::Cancel)),
        (("r", "report"), true),
        (("a", "add"), true),
        (("l", "list"), true),
        (("q", "back"), true),
    ];
    keys.into_iter().filter(|(_, is_open)| *is_open).map(|(key, _)| key).collect()
}

fn state(goal: &Goal) -> String {
    if let Some(outcome) = landing::outcome(goal).filter(|_| !matches!(goal.standing, Standing::Waiting(_))) {
        return outcome.into();
    }
    match (goal.standing, goal.verdict) {
        (Standing::Completed, verdict) if verdict != Verdict::Unchecked => evidence::verdict(verdict).into(),
        (Standing::Waiting(WaitReason::Paused), _) => "paused".into(),
        (Standing::Queued(_), _) => "queued".into(),
        (Standing::Waiting(reason), _) => format!("? {reason}"),
        (standing, _) => standing.to_string(),
    }
}

fn row(goal: &Goal, is_marked: bool, columns: [usize; 4], width: usize) -> Row {
    let padded =
        |text: String, column: usize| format!("{text}{}", " ".repeat((column + 2).saturating_sub(text.width()).max(1)));
    let style = match goal.standing {
        Standing::Completed if goal.verdict == Verdict::Verified => GOOD,
        _ if goal.overview.attention.is_some() => ALERT,
        Standing::Active => ACCENT,
        Standing::Completed => GOOD,
        Standing::Queued(_) | Standing::Waiting(_) | Standing::Abandoned | Standing::Unrecognised => DIM,
    };
    let overview = &goal.overview;
    let mut pieces = vec![
        if is_marked {
            styled(padded(format!("{}*", overview.id), columns[0]), BOLD)
        } else {
            styled(padded(overview.id.to_string(), columns[0]), DIM)
        },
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

pub(super) fn details(goal: &Goal, width: usize) -> Vec<Row> {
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
            let detail = if goal.standing == Standing::Completed { &goal.evidence.reason } else { &goal.detail };
            rows.extend(detail.iter().flat_map(|detail| labelled("Because", detail)));
            if !goal.standing.has_ended()
                && let Some(action) = &overview.last_action
            {
                rows.extend(labelled("Last action", action));
            }
            rows.extend(landing::progress(goal).iter().flat_map(|progress| labelled("Landing", progress)));
            rows.extend(goal.summary.iter().flat_map(|summary| labelled("Model says", summary)));
            rows.extend(goal.findings.iter().flat_map(|finding| labelled("Review says", &finding.headline())));
            for (nth, line) in evidence::conclusions(goal).into_iter().chain(evidence::runs(goal)).enumerate() {
                rows.extend(labelled(
                    if nth == 0 { "Host saw" } else { "" },
                    &anstream::adapter::strip_str(&line).to_string(),
                ));
            }
            if !overview.changed_files.is_empty() {
                rows.extend(labelled("Changed", &overview.changed_files.join(", ")));
            }
        }
    }
    rows
}
