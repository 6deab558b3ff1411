//! Decides whether a queued goal may start.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use reasonix_proto::{Goal, QueueReason, SessionId, Standing, authority::Mode};

use crate::goal::{Explanation, GoalTrigger};

/// The goals that have not ended, with what bears on whether another may start.
#[derive(Debug, Default)]
pub struct GoalQueue {
    open: BTreeMap<SessionId, QueueEntry>,
}

#[derive(Debug, PartialEq)]
struct QueueEntry {
    standing: Standing,
    /// The workspace whose lease the goal needs. A goal that only reads, or has a worktree, needs none.
    writes_in: Option<PathBuf>,
    holds_lease: bool,
    priority: i32,
    after: Option<SessionId>,
    until: Option<Timestamp>,
}

impl GoalQueue {
    /// Takes a goal's latest view, and returns whether what changed could matter to another goal.
    pub fn update(&mut self, goal: &Goal) -> bool {
        let overview = &goal.overview;
        if goal.standing.has_ended() {
            return self.remove(overview.id);
        }
        let needs_lease = overview.authority.permission_mode != Mode::ReadOnly && !goal.terms.worktree;
        let entry = QueueEntry {
            standing: goal.standing,
            writes_in: needs_lease.then(|| overview.workspace.clone()),
            holds_lease: goal.holds_lease,
            priority: goal.terms.priority,
            after: goal.terms.after,
            until: goal.until,
        };
        let has_changed = self.open.get(&overview.id) != Some(&entry);
        self.open.insert(overview.id, entry);
        has_changed
    }

    /// Forgets a goal, and returns whether it was known.
    pub fn remove(&mut self, id: SessionId) -> bool {
        self.open.remove(&id).is_some()
    }

    /// Whether any goal is at work.
    pub fn has_active(&self) -> bool {
        self.open.values().any(|entry| entry.standing == Standing::Active)
    }

    /// The goal that has the lease of this workspace.
    pub fn lease_holder(&self, workspace: &Path) -> Option<SessionId> {
        self.leases().find(|(leased, _)| *leased == workspace).map(|(_, holder)| holder)
    }

    fn leases(&self) -> impl Iterator<Item = (&Path, SessionId)> {
        let holders = self.open.iter().filter(|(_, entry)| entry.holds_lease);
        holders.filter_map(|(id, entry)| Some((entry.writes_in.as_deref()?, *id)))
    }

    /// Answers a queued goal that asks to start. One that is let in takes its place at once, ahead of its own log.
    pub fn admit(&mut self, id: SessionId, max_active: usize, now: Timestamp) -> (GoalTrigger, Explanation) {
        if let Some((reason, why)) = self.reason_to_hold(id, max_active, now) {
            return (GoalTrigger::Hold(reason), why);
        }
        if let Some(entry) = self.open.get_mut(&id) {
            entry.standing = Standing::Active;
            entry.holds_lease = true;
        }
        (GoalTrigger::Admit, Explanation::default())
    }

    /// The goals ahead in the queue are given their places first, so the order does not depend on who asks first.
    fn reason_to_hold(&self, id: SessionId, max_active: usize, now: Timestamp) -> Option<(QueueReason, Explanation)> {
        let mut active = self.open.values().filter(|entry| entry.standing == Standing::Active).count();
        let mut leases: BTreeMap<&Path, SessionId> = self.leases().collect();
        let mut ready: Vec<_> =
            self.open.iter().filter(|(other, entry)| **other == id || self.is_ready(entry, now)).collect();
        ready.sort_by_key(|(_, entry)| Reverse(entry.priority));
        for (&candidate, entry) in ready {
            let workspace = entry.writes_in.as_deref();
            let rival = workspace.and_then(|workspace| leases.get(workspace)).filter(|holder| **holder != candidate);
            if candidate == id {
                return if let Some(rival) = rival {
                    let hint = "It starts when that one ends or is paused. With --worktree, goals run side by side.";
                    Some((
                        QueueReason::Workspace,
                        Explanation::new(format!("goal {rival} is working in this folder"), hint),
                    ))
                } else if active >= max_active {
                    let detail = format!("the limit on active goals, {max_active}, is reached");
                    let hint = "It starts when another goal ends. `max_active_goals` under [daemon] in the config sets the limit.";
                    Some((QueueReason::Slot, Explanation::new(detail, hint)))
                } else {
                    None
                };
            }
            if rival.is_none() && active < max_active {
                active += 1;
                leases.extend(workspace.map(|workspace| (workspace, candidate)));
            }
        }
        None
    }

    /// Whether a goal waits for nothing but a slot or a lease.
    fn is_ready(&self, entry: &QueueEntry, now: Timestamp) -> bool {
        match entry.standing {
            Standing::Queued(QueueReason::Time) => entry.until.is_none_or(|time| time <= now),
            Standing::Queued(QueueReason::After) => entry.after.is_none_or(|earlier| !self.open.contains_key(&earlier)),
            standing => matches!(standing, Standing::Queued(_)),
        }
    }
}
