//! What the daemon holds in memory about sessions: the views of the loaded ones, and the queue of goals.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    path::{Path, PathBuf},
    sync::Mutex,
};

use reasonix_base::lock;
use reasonix_core::{
    goal::{Explanation, GoalTrigger},
    queue::{DueGoals, GoalQueue, QueueLimits},
};
use reasonix_proto::{Goal, Problem, SessionId, SessionView, Standing, landing::LandingStage};
use reasonix_store::Ledger;
use tokio::sync::watch;

use super::overlay::show_storage_wait;

/// How many changes a client may fall behind before it is given every session again.
const MAX_RECENT_CHANGES: usize = 4096;

/// The latest view of each loaded session, and signals for those who wait for one to change.
#[derive(Default)]
pub struct SessionIndex {
    state: Mutex<IndexState>,
    milestones: watch::Sender<()>,
    recent_changes: watch::Sender<RecentChanges>,
}

/// The sessions whose views have lately changed in any way.
#[derive(Default)]
pub struct RecentChanges {
    /// How many changes there have been since the daemon started.
    pub count: usize,
    latest: VecDeque<SessionId>,
}

impl RecentChanges {
    /// The sessions that have changed since the count was `count`, or `None` if that is too long ago to tell.
    pub fn since(&self, count: usize) -> Option<BTreeSet<SessionId>> {
        let first = self.latest.len().checked_sub(self.count.checked_sub(count)?)?;
        Some(self.latest.range(first..).copied().collect())
    }
}

/// A branch that goals land on.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct LandingTarget {
    /// The user's checkout.
    pub workspace: PathBuf,
    /// The branch's name.
    pub branch: String,
}

/// The goals that are on their way to one branch, and need no person.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LandingLine {
    /// Those in the landing queue.
    pub queued: BTreeSet<SessionId>,
    /// Those that have been handed back, each with the files that conflicted.
    pub returning: BTreeMap<SessionId, Vec<String>>,
}

#[derive(Default)]
struct IndexState {
    /// The views that are newer than the catalogue's.
    views: BTreeMap<SessionId, SessionView>,
    /// The sessions that a full disk holds up.
    storage_waits: HashMap<SessionId, Problem>,
    /// It knows the goals at rest too, as do the next fields.
    queue: GoalQueue,
    goals_needing_attention: BTreeSet<SessionId>,
    landing: BTreeMap<LandingTarget, LandingLine>,
    /// The config's limit on active goals, as it was last read.
    max_active: usize,
    /// For each group that has worked or been told of, whether its owner is yet to hear that it is done.
    owed_group_news: HashMap<String, bool>,
}

impl IndexState {
    fn view(&self, id: SessionId) -> Option<SessionView> {
        let mut view = self.views.get(&id)?.clone();
        if let Some(problem) = self.storage_waits.get(&id) {
            show_storage_wait(&mut view, problem);
        }
        Some(view)
    }

    /// Returns whether the change is a milestone.
    fn put(&mut self, view: SessionView) -> bool {
        let has_goal_moved = view.goal().is_some_and(|goal| self.note_goal(goal));
        let is_settled = view.is_settled();
        let old = self.views.insert(view.id(), view);
        has_goal_moved || is_settled || old.is_some_and(|old| old.is_settled() || old.overview().context.compacting)
    }

    /// Returns whether what has changed could matter to another goal.
    fn note_goal(&mut self, goal: &Goal) -> bool {
        let id = goal.overview.id;
        if goal.overview.attention.is_some() || self.storage_waits.contains_key(&id) {
            self.goals_needing_attention.insert(id);
        } else {
            self.goals_needing_attention.remove(&id);
        }
        if let (Standing::Active, Some(group)) = (goal.standing, &goal.terms.group) {
            self.owed_group_news.insert(group.clone(), true);
        }
        self.leave_landing_line(id);
        if let Some(landing) = goal.landing.as_ref().filter(|_| goal.is_in_landing_queue() || goal.is_returning()) {
            let target = LandingTarget { workspace: goal.overview.workspace.clone(), branch: landing.branch.clone() };
            let line = self.landing.entry(target).or_default();
            if goal.is_in_landing_queue() {
                line.queued.insert(id);
            } else {
                line.returning.insert(id, landing.conflicts.clone());
            }
        }
        self.queue.update(goal)
    }

    fn leave_landing_line(&mut self, id: SessionId) {
        self.landing.retain(|_, line| {
            line.queued.remove(&id);
            line.returning.remove(&id);
            *line != LandingLine::default()
        });
    }
}

impl SessionIndex {
    /// Fires when a goal changes state, when a session settles, starts again, is compacted or is removed, and when
    /// the config changes. It does not fire for ordinary steps.
    pub fn milestones(&self) -> watch::Receiver<()> {
        self.milestones.subscribe()
    }

    /// Has all who wait for a milestone look again.
    pub fn announce_milestone(&self) {
        self.milestones.send_replace(());
    }

    /// Fires for every change to any view.
    pub fn recent_changes(&self) -> watch::Receiver<RecentChanges> {
        self.recent_changes.subscribe()
    }

    fn announce_change(&self, id: SessionId) {
        self.recent_changes.send_modify(|RecentChanges { count, latest }| {
            latest.drain(..latest.len().saturating_sub(MAX_RECENT_CHANGES - 1));
            latest.push_back(id);
            *count += 1;
        });
    }

    /// Shows a view whose events are all on disk.
    pub fn publish(&self, view: SessionView) {
        let mut state = lock(&self.state);
        let (id, seq) = (view.id(), view.overview().seq);
        let is_known = state.views.get(&id).is_some_and(|old| old.overview().seq == seq);
        let was_held_up = state.storage_waits.remove(&id).is_some();
        if state.put(view) || was_held_up {
            self.announce_milestone();
        }
        if was_held_up || !is_known {
            self.announce_change(id);
        }
    }

    /// Updates a view without ending a wait for storage, and without waking anyone.
    pub(crate) fn publish_quietly(&self, view: SessionView) {
        lock(&self.state).put(view);
    }

    /// Shows that a session waits for room on the disk, until its view is next published. Gives that view.
    pub(crate) fn publish_storage_wait(&self, id: SessionId, problem: &Problem) -> Option<SessionView> {
        let mut state = lock(&self.state);
        if state.storage_waits.insert(id, problem.clone()).is_none() {
            tracing::warn!("{problem}");
            if state.views.get(&id).is_some_and(|view| view.goal().is_some()) {
                state.goals_needing_attention.insert(id);
            }
            self.announce_milestone();
            self.announce_change(id);
        }
        state.view(id)
    }

    /// Takes note of a goal that is at rest, for the queue and for the list of those that need a person.
    pub fn note_goal_at_rest(&self, goal: &Goal) {
        lock(&self.state).note_goal(goal);
    }

    /// Like [`Self::note_goal_at_rest`] for a goal that has just been stored, and that clients have yet to hear of.
    pub(super) fn note_new_goal_at_rest(&self, view: &SessionView) {
        let mut state = lock(&self.state);
        if let Some(goal) = view.goal()
            && !state.views.contains_key(&view.id())
        {
            state.note_goal(goal);
        }
        self.announce_change(view.id());
    }

    /// Takes the config's limit on active goals.
    pub fn note_max_active(&self, max_active: usize) {
        lock(&self.state).max_active = max_active;
    }

    /// Asks the queue whether a goal may start. `goal` may be newer than the view that was last published.
    pub(crate) fn admit(
        &self,
        goal: &Goal,
        max_active: usize,
        ledger: &Ledger,
        now: jiff::Timestamp,
    ) -> (GoalTrigger, Explanation) {
        let mut state = lock(&self.state);
        state.max_active = max_active;
        state.queue.update(goal);
        state
            .queue
            .admit(goal.overview.id, &QueueLimits { max_active, now, money_left: &|group| money_left(ledger, group) })
    }

    /// The queued goals that have no task, and should be given one.
    pub fn due_goals(&self, ledger: &Ledger, now: jiff::Timestamp) -> DueGoals {
        let state = lock(&self.state);
        // Until the limit is known, one goal is let ask, since it reads the config itself.
        let max_active = state.max_active.max(1);
        state.queue.due_goals(&QueueLimits { max_active, now, money_left: &|group| money_left(ledger, group) })
    }

    /// Returns true, to one caller, when a group that has worked has no goal left that goes on by itself. `has_worked`
    /// speaks for work that was done before this daemon started.
    pub(crate) fn take_news_of_group(&self, group: &str, has_worked: bool) -> bool {
        let mut state = lock(&self.state);
        let is_owed = state.owed_group_news.get(group).copied().unwrap_or(has_worked);
        let is_due = is_owed && !state.queue.is_group_at_work(group, state.max_active);
        if is_owed {
            state.owed_group_news.insert(group.into(), !is_due);
        }
        is_due
    }

    /// The goals that are open or need a person, but of the queued ones only the oldest `max_queued`.
    pub(super) fn pending_goals(&self, max_queued: usize) -> BTreeSet<SessionId> {
        let state = lock(&self.state);
        state.queue.open_goals(max_queued).chain(state.goals_needing_attention.iter().copied()).collect()
    }

    /// The goals whose `attention` is not null, in order of id.
    pub fn goals_needing_attention(&self) -> Vec<SessionId> {
        lock(&self.state).goals_needing_attention.iter().copied().collect()
    }

    /// The branches that have goals in the landing queue.
    pub fn landing_targets(&self) -> Vec<LandingTarget> {
        lock(&self.state)
            .landing
            .iter()
            .filter(|(_, line)| !line.queued.is_empty())
            .map(|(target, _)| target.clone())
            .collect()
    }

    /// How far a goal is, if it is in the landing queue or on its way back there.
    pub fn landing_stage(&self, id: SessionId) -> Option<LandingStage> {
        let stage_in = |line: &LandingLine| {
            line.queued
                .get(&id)
                .map(|_| LandingStage::Queued)
                .or(line.returning.get(&id).map(|_| LandingStage::Returned))
        };
        lock(&self.state).landing.values().find_map(stage_in)
    }

    /// The goals that are on their way to a branch.
    pub fn landing_line(&self, target: &LandingTarget) -> LandingLine {
        lock(&self.state).landing.get(target).cloned().unwrap_or_default()
    }

    /// Whether any goal is at work, is being landed, or goes on by itself before `time`.
    pub fn has_work_before(&self, time: jiff::Timestamp) -> bool {
        lock(&self.state).queue.has_work_before(time)
    }

    pub(crate) fn lease_holder(&self, workspace: &Path) -> Option<SessionId> {
        lock(&self.state).queue.lease_holder(workspace)
    }

    pub(super) fn view(&self, id: SessionId) -> Option<SessionView> {
        lock(&self.state).view(id)
    }

    /// The views of the loaded sessions, in order of id.
    pub fn views(&self) -> Vec<SessionView> {
        let state = lock(&self.state);
        state.views.keys().filter_map(|id| state.view(*id)).collect()
    }

    /// Drops the view of a session that the catalogue now has. The queue goes on knowing its goal.
    pub(super) fn drop_view(&self, id: SessionId) {
        lock(&self.state).views.remove(&id);
    }

    /// Forgets a session altogether.
    pub fn remove(&self, id: SessionId) {
        let mut state = lock(&self.state);
        state.views.remove(&id);
        state.storage_waits.remove(&id);
        state.goals_needing_attention.remove(&id);
        state.queue.remove(id);
        state.leave_landing_line(id);
        self.announce_milestone();
        self.announce_change(id);
    }
}

fn money_left(ledger: &Ledger, group: &str) -> Option<f64> {
    let account = ledger.group(group);
    Some(account.budget? - account.spent)
}
