//! Decides whether a queued goal may start.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use reasonix_proto::{Goal, QueueReason, SessionId, Standing, WaitReason, authority::Mode};

use crate::goal::{Explanation, GoalTrigger};

/// The goals that have not ended.
#[derive(Debug, Default)]
pub struct GoalQueue {
    open: BTreeMap<SessionId, QueueEntry>,
}

#[derive(Debug, PartialEq)]
struct QueueEntry {
    standing: Standing,
    /// The workspace whose lease it needs.
    writes_in: Option<PathBuf>,
    holds_lease: bool,
    priority: i32,
    after: Option<SessionId>,
    until: Option<Timestamp>,
}

impl GoalQueue {
    /// Takes a goal's news, and says whether it could matter to another goal.
    pub fn update(&mut self, goal: &Goal) -> bool {
        let overview = &goal.overview;
        if goal.standing.has_ended() {
            return self.remove(overview.id);
        }
        let writes_in = (overview.authority.permission_mode != Mode::ReadOnly && !goal.terms.worktree)
            .then(|| overview.workspace.clone());
        let entry = QueueEntry {
            standing: goal.standing,
            writes_in,
            holds_lease: goal.holds_lease,
            priority: goal.terms.priority,
            after: goal.terms.after,
            until: goal.until,
        };
        let is_news = self.open.get(&overview.id) != Some(&entry);
        self.open.insert(overview.id, entry);
        is_news
    }

    pub fn remove(&mut self, id: SessionId) -> bool {
        self.open.remove(&id).is_some()
    }

    /// The goals that wait for a person, other than those that one has paused or that go on by themselves.
    pub fn waiting(&self) -> Vec<SessionId> {
        let waits = |entry: &QueueEntry| {
            matches!(entry.standing, Standing::Waiting(reason) if reason != WaitReason::Paused) && entry.until.is_none()
        };
        self.open.iter().filter(|(_, entry)| waits(entry)).map(|(id, _)| *id).collect()
    }

    pub fn has_active(&self) -> bool {
        self.open.values().any(|entry| entry.standing == Standing::Active)
    }

    pub fn lease_holder(&self, workspace: &std::path::Path) -> Option<SessionId> {
        let holds = |entry: &QueueEntry| entry.holds_lease && entry.writes_in.as_deref() == Some(workspace);
        self.open.iter().find(|(_, entry)| holds(entry)).map(|(id, _)| *id)
    }

    /// Answers a queued goal. One that is let in takes its place at once, ahead of its log.
    pub fn admit(&mut self, id: SessionId, max_active: usize, now: Timestamp) -> (GoalTrigger, Explanation) {
        let mut active = self.open.values().filter(|entry| entry.standing == Standing::Active).count();
        let holders = self.open.iter().filter(|(_, entry)| entry.holds_lease);
        let mut leases: BTreeMap<&PathBuf, SessionId> =
            holders.filter_map(|(id, entry)| Some((entry.writes_in.as_ref()?, *id))).collect();
        let is_ready = |(other, entry): &(&SessionId, &QueueEntry)| match entry.standing {
            _ if **other == id => true,
            Standing::Queued(QueueReason::Time) => entry.until.is_none_or(|time| time <= now),
            Standing::Queued(QueueReason::After) => entry.after.is_none_or(|earlier| !self.open.contains_key(&earlier)),
            standing => matches!(standing, Standing::Queued(_)),
        };
        let mut ready: Vec<_> = self.open.iter().filter(is_ready).collect();
        ready.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.priority));
        // Those ahead in the queue are played through first, so the order does not depend on who asks first.
        for (other, entry) in ready {
            let holder =
                entry.writes_in.as_ref().and_then(|workspace| leases.get(workspace)).filter(|holder| *holder != other);
            match holder {
                Some(holder) if *other == id => {
                    let hint = "It starts when that one ends or is paused. With --worktree, goals run side by side.";
                    return (
                        GoalTrigger::Hold(QueueReason::Workspace),
                        Explanation::new(format!("goal {holder} is working in this folder"), hint),
                    );
                }
                None if *other == id && active < max_active => break,
                None if *other == id => {
                    let hint = "It starts when another goal ends. `max_active_goals` under [daemon] in the config sets the limit.";
                    return (
                        GoalTrigger::Hold(QueueReason::Slot),
                        Explanation::new(format!("the limit on active goals, {max_active}, is reached"), hint),
                    );
                }
                None if active < max_active => {
                    active += 1;
                    leases.extend(entry.writes_in.as_ref().map(|workspace| (workspace, *other)));
                }
                _ => {}
            }
        }
        if let Some(entry) = self.open.get_mut(&id) {
            (entry.standing, entry.holds_lease) = (Standing::Active, true);
        }
        (GoalTrigger::Admit, Explanation::default())
    }
}
