//! What the queue knows of a group: whether its money allows one more goal, and whether it is still at work.

use std::collections::BTreeMap;

use reasonix_proto::{QueueReason, Standing};

use super::{GoalQueue, QueueEntry, QueueLimits, QueuePosition};

/// A goal is expected to cost this many times as much as the dearest of its group so far.
const COST_MARGIN: f64 = 1.5;
/// Until a goal of the group has completed, each is expected to take this many steps.
const EXPECTED_STEPS: f64 = 200.0;
/// However much a goal has spent, it is expected to need this part of a goal's cost to finish.
const LAST_PART: f64 = 0.25;

/// The part of a group's budget that its started goals are not expected to need.
pub(super) struct GroupRoom {
    free: f64,
    /// What a goal is expected to cost. It is infinite until one has spent something.
    expected_cost: f64,
    is_any_started: bool,
}

impl GroupRoom {
    /// Keeps money for one more goal, whose own cap is `budget`, and returns whether there was enough. The last of the
    /// money goes to one goal at a time.
    pub(super) fn take_share(&mut self, budget: Option<f64>) -> bool {
        let share = self.expected_cost.min(budget.unwrap_or(f64::INFINITY));
        let has_room = !self.is_any_started || share <= self.free;
        if has_room {
            (self.free, self.is_any_started) = (self.free - share, true);
        }
        has_room
    }
}

impl GoalQueue {
    fn members<'a>(&'a self, group: &'a str) -> impl Iterator<Item = &'a QueueEntry> {
        self.open.values().filter(move |entry| entry.position.group.as_deref() == Some(group))
    }

    /// `None` if the group has no budget, or has spent it, since each of its goals then stops by itself.
    pub(super) fn room_of(&self, group: &str, limits: &QueueLimits<'_>) -> Option<GroupRoom> {
        let left = (limits.money_left)(group).filter(|left| *left > 0.0)?;
        let is_working = |position: &QueuePosition| !position.standing.is_settled() || position.until.is_some();
        let started: Vec<&QueueEntry> =
            self.members(group).filter(|entry| entry.position.has_begun && is_working(&entry.position)).collect();
        let dearest = started.iter().map(|entry| entry.spent).fold(0.0, f64::max);
        let (spent, requests) =
            started.iter().fold((0.0, 0), |(spent, requests), entry| (spent + entry.spent, requests + entry.requests));
        let expected_cost = match self.largest_costs.get(group) {
            Some(largest) => largest.max(dearest) * COST_MARGIN,
            None if spent > 0.0 => (spent / f64::from(requests) * EXPECTED_STEPS).max(dearest * COST_MARGIN),
            None => f64::INFINITY,
        };
        let still_needed = |entry: &&QueueEntry| {
            let own_limit = entry.position.budget.map_or(f64::INFINITY, |budget| (budget - entry.spent).max(0.0));
            (expected_cost - entry.spent).max(expected_cost * LAST_PART).min(own_limit)
        };
        let free = left - started.iter().map(still_needed).sum::<f64>();
        Some(GroupRoom { free, expected_cost, is_any_started: !started.is_empty() })
    }

    /// Whether any goal of the group goes on with no help. One that waits behind another goes on only if that one does.
    pub fn is_group_at_work(&self, group: &str, max_active: usize) -> bool {
        let (leases, unusable_models): (BTreeMap<_, _>, _) =
            (self.leases().collect(), self.unusable_models(max_active));
        self.members(group).any(|QueueEntry { position, .. }| match position.standing {
            Standing::Queued(_) if !position.has_begun && unusable_models.contains(&*position.model) => false,
            Standing::Queued(QueueReason::After) => self.has_no_open_predecessor(position),
            Standing::Queued(_) if !position.holds_lease => {
                let holder = position.writes_in.as_deref().and_then(|folder| leases.get(folder));
                holder.is_none_or(|holder| !self.open[holder].position.standing.is_settled())
            }
            Standing::Waiting(_) => position.until.is_some(),
            _ => true,
        })
    }
}
