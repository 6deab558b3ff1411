//! What the daemon holds in memory about sessions: the views of live ones, and the queue.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    sync::{Arc, Mutex, Weak},
};

use reasonix_base::lock;
use reasonix_config::LentServers;
use reasonix_core::{
    goal::{Explanation, GoalTrigger},
    queue::GoalQueue,
};
use reasonix_proto::{
    Environment, Problem, SessionId, SessionView, Standing, WaitReason,
    event::{TurnEnd, TurnEndReason},
};
use tokio::sync::watch;

#[derive(Default)]
pub struct SessionIndex {
    state: Mutex<State>,
    changed: watch::Sender<()>,
    stirs: watch::Sender<Stirs>,
}

/// How many changes a client may fall behind before it is given the whole board again.
const MAX_STIRS: usize = 4096;

/// Whose views have lately changed in any way.
#[derive(Default)]
pub struct Stirs {
    /// How many changes there have been.
    pub count: usize,
    latest: VecDeque<SessionId>,
}

impl Stirs {
    /// `None` if they are no longer known.
    pub fn since(&self, count: usize) -> Option<BTreeSet<SessionId>> {
        let first = self.latest.len().checked_sub(self.count.checked_sub(count)?)?;
        Some(self.latest.range(first..).copied().collect())
    }
}

#[derive(Default)]
struct State {
    /// Views that are newer than the catalogue's.
    views: BTreeMap<SessionId, SessionView>,
    /// Sessions held up by a full disk. That cannot be logged, so it is laid over their views.
    storage_waits: HashMap<SessionId, Problem>,
    queue: GoalQueue,
    /// Secret variables of open goals that are not live.
    secrets: HashMap<SessionId, Environment>,
    /// MCP servers that clients have lent.
    lent: HashMap<SessionId, LentServers>,
    purses: HashMap<SessionId, Weak<Purse>>,
}

/// Holding it is the right to spend the last of a goal's budget.
type Purse = tokio::sync::Mutex<()>;

impl State {
    fn view(&self, id: SessionId) -> Option<SessionView> {
        let mut view = self.views.get(&id)?.clone();
        if let Some(Problem { message, hint, .. }) = self.storage_waits.get(&id).cloned() {
            let (detail, hint) = (Some(message), Some(format!("{hint} The work then goes on by itself.")));
            match &mut view {
                SessionView::Goal(goal) => {
                    (goal.standing, goal.detail, goal.hint) = (Standing::Waiting(WaitReason::Storage), detail, hint);
                }
                SessionView::Chat(chat) => {
                    (chat.working, chat.ended) =
                        (false, Some(TurnEnd { reason: TurnEndReason::Storage, detail, hint, until: None }));
                }
            }
        }
        Some(view)
    }

    /// Says whether anyone who waits should look again.
    fn put(&mut self, view: SessionView) -> bool {
        let moved = view.goal().is_some_and(|goal| self.queue.update(goal));
        let settled = view.is_settled();
        let old = self.views.insert(view.id(), view);
        moved || settled || old.is_some_and(|old| old.is_settled() || old.overview().context.compacting)
    }
}

impl SessionIndex {
    /// Fires when a goal changes state, or a session settles or stirs, is compacted or goes.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Has whatever waits for a change look again.
    pub fn nudge(&self) {
        self.changed.send_replace(());
    }

    pub fn stirs(&self) -> watch::Receiver<Stirs> {
        self.stirs.subscribe()
    }

    fn stir(&self, id: SessionId) {
        self.stirs.send_modify(|Stirs { count, latest }| {
            latest.drain(..latest.len().saturating_sub(MAX_STIRS - 1));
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
        if state.put(view) {
            self.changed.send_replace(());
        }
        if was_held_up || !is_known {
            self.stir(id);
        }
    }

    /// Like [`Self::publish`], but a wait for storage stays in place.
    pub fn publish_quietly(&self, view: SessionView) {
        lock(&self.state).put(view);
    }

    pub fn publish_storage_wait(&self, id: SessionId, problem: &Problem) -> Option<SessionView> {
        let mut state = lock(&self.state);
        if state.storage_waits.insert(id, problem.clone()).is_none() {
            tracing::warn!(session = %id, "{problem}");
            self.changed.send_replace(());
            self.stir(id);
        }
        state.view(id)
    }

    /// Tells the queue of an open goal that is not live.
    pub fn enrol(&self, view: &SessionView) {
        if let Some(goal) = view.goal() {
            lock(&self.state).queue.update(goal);
        }
    }

    pub fn admit(&self, view: &SessionView, max_active: usize, now: jiff::Timestamp) -> (GoalTrigger, Explanation) {
        self.enrol(view);
        lock(&self.state).queue.admit(view.id(), max_active, now)
    }

    pub fn purse(&self, goal: SessionId) -> Arc<Purse> {
        let purses = &mut lock(&self.state).purses;
        purses.retain(|_, purse| purse.strong_count() > 0);
        let purse = purses.get(&goal).and_then(Weak::upgrade).unwrap_or_default();
        purses.insert(goal, Arc::downgrade(&purse));
        purse
    }

    pub fn waiting(&self) -> Vec<SessionId> {
        lock(&self.state).queue.waiting()
    }

    pub fn has_active(&self) -> bool {
        lock(&self.state).queue.has_active()
    }

    pub fn lease_holder(&self, workspace: &std::path::Path) -> Option<SessionId> {
        lock(&self.state).queue.lease_holder(workspace)
    }

    pub fn view(&self, id: SessionId) -> Option<SessionView> {
        lock(&self.state).view(id)
    }

    pub fn views(&self) -> Vec<SessionView> {
        let state = lock(&self.state);
        state.views.keys().filter_map(|id| state.view(*id)).collect()
    }

    pub fn lend_secrets(&self, id: SessionId, secrets: Environment) {
        lock(&self.state).secrets.insert(id, secrets);
    }

    pub fn lend_servers(&self, id: SessionId, servers: LentServers) {
        let lent = &mut lock(&self.state).lent;
        if servers.is_empty() {
            lent.remove(&id)
        } else {
            lent.insert(id, servers)
        };
    }

    /// A subagent has those of the session that it works for.
    pub fn lent_servers(&self, id: SessionId) -> Option<LentServers> {
        let state = lock(&self.state);
        let parent = |id: &SessionId| Some(state.views.get(id)?.overview().parent.as_ref()?.session);
        std::iter::successors(Some(id), parent).find_map(|id| state.lent.get(&id).cloned())
    }

    pub fn secrets(&self, id: SessionId) -> Environment {
        lock(&self.state).secrets.get(&id).cloned().unwrap_or_default()
    }

    /// A session leaves memory. Its view stays only if the catalogue could not take it.
    pub fn shelve(&self, id: SessionId, catalogued: bool, secrets: &Environment) {
        let mut state = lock(&self.state);
        match state.views.get(&id).and_then(SessionView::goal).is_some_and(|goal| !goal.standing.has_ended()) {
            true => state.secrets.insert(id, secrets.clone()),
            false => state.secrets.remove(&id),
        };
        if catalogued {
            state.views.remove(&id);
        }
    }

    pub fn remove(&self, id: SessionId) {
        let mut state = lock(&self.state);
        state.views.remove(&id);
        state.storage_waits.remove(&id);
        state.secrets.remove(&id);
        state.lent.remove(&id);
        state.queue.remove(id);
        self.changed.send_replace(());
        self.stir(id);
    }
}
