//! Decides whether a queued goal may start.

mod group;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use group::GroupRoom;
use jiff::Timestamp;
use reasonix_proto::{Goal, QueueReason, SessionId, Standing, WaitReason, authority::Mode, event::Fault};

use crate::goal::{Explanation, GoalTrigger};

/// However few goals may be active, it takes this many that wait for a model to keep others from starting.
const MIN_GOALS_TO_DOUBT_MODEL: usize = 8;

/// The goals that have not ended or are in the landing queue, with what bears on whether another may start.
#[derive(Debug, Default)]
pub struct GoalQueue {
    open: BTreeMap<SessionId, QueueEntry>,
    /// The most that a completed goal of each group has cost.
    largest_costs: BTreeMap<String, f64>,
}

/// What the queue must be told before it can decide.
pub struct QueueLimits<'a> {
    /// How many goals may be active at once.
    pub max_active: usize,
    /// The present time.
    pub now: Timestamp,
    /// What is left of a group's budget, if it has one.
    pub money_left: &'a dyn Fn(&str) -> Option<f64>,
}

/// The goals that have never been active, and that have a reason to ask the queue again. Such a goal has no task.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct DueGoals {
    /// Those that should ask now.
    pub ids: Vec<SessionId>,
    /// When the next of the others should, unless something changes before then.
    pub next_time: Option<Timestamp>,
}

#[derive(Debug)]
struct QueueEntry {
    position: QueuePosition,
    spent: f64,
    requests: u32,
    /// What it was told when it last asked.
    last_hold: Option<Hold>,
}

/// The part of an entry whose change could matter to another goal.
#[derive(Debug, PartialEq)]
struct QueuePosition {
    standing: Standing,
    /// The workspace whose lease the goal needs. A goal that only reads, or has a worktree, needs none.
    writes_in: Option<PathBuf>,
    holds_lease: bool,
    priority: i32,
    after: Vec<SessionId>,
    until: Option<Timestamp>,
    has_begun: bool,
    /// Whether it is of a group, and has shown what a step costs.
    has_spent_in_group: bool,
    group: Option<String>,
    budget: Option<f64>,
    model: String,
    /// Whether it waits over an outage, a key or a balance, and not over something in its own conversation.
    is_held_by_account: bool,
}

/// What keeps a goal that is ready from starting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Hold {
    /// This goal has its folder, and it is the next to have it.
    BehindGoal(SessionId),
    /// Other goals wait for its folder too, and are ahead of it.
    BehindOthers,
    NoSlot,
    GroupBudget,
    /// As many goals as may be active wait for its model already.
    Provider,
}

impl Hold {
    fn in_words(self, max_active: usize) -> (QueueReason, Explanation) {
        let side_by_side = "With --worktree, goals run side by side.";
        match self {
            Self::BehindGoal(rival) => {
                let hint = format!("It starts when that one ends or is paused. {side_by_side}");
                (QueueReason::Workspace, Explanation::new(format!("goal {rival} is working in this folder"), hint))
            }
            Self::BehindOthers => {
                (QueueReason::Workspace, Explanation::new("other goals are to work in this folder first", side_by_side))
            }
            Self::NoSlot => {
                let hint =
                    "It starts when another goal ends. `max_active_goals` under [daemon] in the config sets the limit.";
                (
                    QueueReason::Slot,
                    Explanation::new(format!("the limit on active goals, {max_active}, is reached"), hint),
                )
            }
            Self::Provider => (
                QueueReason::Slot,
                Explanation::new(
                    "other goals wait for its model",
                    "It starts when they can go on. `rx report` says why they wait.",
                ),
            ),
            Self::GroupBudget => {
                let detail = "what is left of its group's budget is kept for the goals that have started";
                (QueueReason::Slot, Explanation::new(detail, "It starts when they leave enough."))
            }
        }
    }
}

impl GoalQueue {
    /// Takes a goal's latest view, and returns whether what changed could matter to another goal.
    pub fn update(&mut self, goal: &Goal) -> bool {
        let (overview, terms) = (&goal.overview, &goal.terms);
        let spent = overview.spend.cost.as_ref().map_or(0.0, |cost| cost.amount);
        if let (Standing::Completed, Some(group)) = (goal.standing, &terms.group) {
            let largest = self.largest_costs.entry(group.clone()).or_default();
            *largest = largest.max(spent);
        }
        if goal.standing.has_ended() && !goal.is_in_landing_queue() {
            return self.remove(overview.id);
        }
        let needs_lease = overview.authority.permission_mode != Mode::ReadOnly && !terms.worktree;
        let position = QueuePosition {
            standing: goal.standing,
            writes_in: needs_lease.then(|| overview.workspace.clone()),
            holds_lease: goal.holds_lease,
            priority: terms.priority,
            after: terms.predecessors().collect(),
            until: goal.until,
            has_begun: goal.began.is_some(),
            has_spent_in_group: terms.group.is_some() && spent > 0.0,
            group: terms.group.clone(),
            budget: terms.budget,
            model: overview.model.clone(),
            is_held_by_account: matches!(
                goal.fault,
                Some(Fault::Transient | Fault::Unconfigured | Fault::Key | Fault::Balance)
            ),
        };
        let old = self.open.get(&overview.id);
        let has_changed = old.is_none_or(|old| old.position != position);
        let last_hold = old.and_then(|old| old.last_hold);
        self.open.insert(overview.id, QueueEntry { position, spent, requests: overview.spend.requests, last_hold });
        has_changed
    }

    /// Forgets a goal, and returns whether it was known.
    pub fn remove(&mut self, id: SessionId) -> bool {
        self.open.remove(&id).is_some()
    }

    /// Whether any goal is at work, is being landed, or goes on by itself before `time`.
    pub fn has_work_before(&self, time: Timestamp) -> bool {
        self.open.values().any(|QueueEntry { position, .. }| {
            // A goal that has ended is here only while it is in the landing queue.
            position.standing == Standing::Active
                || position.standing.has_ended()
                || position.until.is_some_and(|until| until < time)
        })
    }

    /// The goals that are open, but of the queued ones only the oldest `max_queued`.
    pub fn open_goals(&self, max_queued: usize) -> impl Iterator<Item = SessionId> {
        let ids = |are_queued: bool| {
            let is_wanted =
                move |entry: &QueueEntry| matches!(entry.position.standing, Standing::Queued(_)) == are_queued;
            self.open.iter().filter(move |(_, entry)| is_wanted(entry)).map(|(id, _)| *id)
        };
        ids(false).chain(ids(true).take(max_queued))
    }

    /// The goal that has the lease of this workspace.
    pub fn lease_holder(&self, workspace: &Path) -> Option<SessionId> {
        self.leases().find(|(leased, _)| *leased == workspace).map(|(_, holder)| holder)
    }

    fn leases(&self) -> impl Iterator<Item = (&Path, SessionId)> {
        let holders = self.open.iter().filter(|(_, entry)| entry.position.holds_lease);
        holders.filter_map(|(id, entry)| Some((entry.position.writes_in.as_deref()?, *id)))
    }

    /// Answers a queued goal that asks to start. One that is let in takes its place at once, ahead of its own log.
    pub fn admit(&mut self, id: SessionId, limits: &QueueLimits<'_>) -> (GoalTrigger, Explanation) {
        let hold = self.holds(Some(id), limits).find(|(other, _)| *other == id).and_then(|(_, hold)| hold);
        if let Some(QueueEntry { position, last_hold, .. }) = self.open.get_mut(&id) {
            *last_hold = hold;
            if hold.is_none() {
                (position.standing, position.holds_lease, position.has_begun) = (Standing::Active, true, true);
            }
        }
        match hold.map(|hold| hold.in_words(limits.max_active)) {
            Some((reason, why)) => (GoalTrigger::Hold(reason), why),
            None => (GoalTrigger::Admit, Explanation::default()),
        }
    }

    /// The goals without a task that could start, or whose stated reason for waiting no longer holds.
    pub fn due_goals(&self, limits: &QueueLimits<'_>) -> DueGoals {
        let is_due = |(id, hold): &(SessionId, Option<Hold>)| {
            let QueueEntry { position, last_hold, .. } = &self.open[id];
            let has_new_reason = matches!(position.standing, Standing::Queued(QueueReason::After | QueueReason::Time))
                || matches!(hold, Some(Hold::BehindGoal(_))) && hold != last_hold;
            !position.has_begun && (hold.is_none() || has_new_reason)
        };
        let times =
            self.open.values().filter(|entry| !entry.position.has_begun).filter_map(|entry| entry.position.until);
        DueGoals {
            ids: self.holds(None, limits).filter(is_due).map(|(id, _)| id).collect(),
            next_time: times.filter(|time| *time > limits.now).min(),
        }
    }

    /// Each goal that is ready or is `asking`, in the order of the queue, with what holds it back.
    ///
    /// The goals ahead are given their places first, so the answer does not depend on who asks first.
    fn holds(
        &self,
        asking: Option<SessionId>,
        limits: &QueueLimits<'_>,
    ) -> impl Iterator<Item = (SessionId, Option<Hold>)> {
        let mut active = self.open.values().filter(|entry| entry.position.standing == Standing::Active).count();
        let mut leases: BTreeMap<&Path, SessionId> = self.leases().collect();
        let (mut awaited_folders, unusable_models) = (BTreeSet::new(), self.unusable_models(limits.max_active));
        let mut rooms: BTreeMap<&str, Option<GroupRoom>> = BTreeMap::new();
        let mut ready: Vec<_> = self
            .open
            .iter()
            .filter(|(id, entry)| Some(**id) == asking || self.is_ready(&entry.position, limits.now))
            .collect();
        ready.sort_by_key(|(_, entry)| (Reverse(entry.position.priority), !entry.position.has_begun));
        ready.into_iter().map(move |(&id, QueueEntry { position, .. })| {
            let folder = position.writes_in.as_deref();
            let rival = folder.and_then(|folder| leases.get(folder)).filter(|holder| **holder != id);
            let hold = match rival {
                Some(rival) if awaited_folders.insert(folder) => Some(Hold::BehindGoal(*rival)),
                Some(_) => Some(Hold::BehindOthers),
                None if active >= limits.max_active => Some(Hold::NoSlot),
                None if !position.has_begun && unusable_models.contains(&*position.model) => Some(Hold::Provider),
                None => {
                    let group = position.group.as_deref().filter(|_| !position.has_begun);
                    let room = group
                        .and_then(|group| rooms.entry(group).or_insert_with(|| self.room_of(group, limits)).as_mut());
                    room.is_some_and(|room| !room.take_share(position.budget)).then_some(Hold::GroupBudget)
                }
            };
            if hold.is_none() {
                active += 1;
                leases.extend(folder.map(|folder| (folder, id)));
            }
            (id, hold)
        })
    }

    /// The models for which enough goals wait to fill every slot. More would only make worktrees and wait too.
    fn unusable_models(&self, max_active: usize) -> BTreeSet<&str> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        let positions = self.open.values().map(|entry| &entry.position);
        for position in positions.filter(|position| {
            position.standing == Standing::Waiting(WaitReason::Provider) && position.is_held_by_account
        }) {
            *counts.entry(&position.model).or_default() += 1;
        }
        counts
            .into_iter()
            .filter(|(_, count)| *count >= max_active.max(MIN_GOALS_TO_DOUBT_MODEL))
            .map(|(model, _)| model)
            .collect()
    }

    /// Whether a goal waits for nothing but a slot, a lease or its group's money.
    fn is_ready(&self, position: &QueuePosition, now: Timestamp) -> bool {
        match position.standing {
            Standing::Queued(QueueReason::Time) => position.until.is_none_or(|time| time <= now),
            Standing::Queued(QueueReason::After) => self.has_no_open_predecessor(position),
            standing => matches!(standing, Standing::Queued(_)),
        }
    }

    fn has_no_open_predecessor(&self, position: &QueuePosition) -> bool {
        position.after.iter().all(|earlier| !self.open.contains_key(earlier))
    }
}
