//! Decides whether a queued goal may start.

use std::collections::BTreeMap;

use reasonix_proto::{Goal, QueueReason, SessionId, Standing};

use crate::goal::{Trigger, Why};

/// The goals that have not ended.
#[derive(Debug, Default)]
pub struct Queue {
    open: BTreeMap<SessionId, Standing>,
}

impl Queue {
    /// Takes a goal's news, and says whether it could matter to another goal.
    pub fn update(&mut self, goal: &Goal) -> bool {
        match goal.standing.has_ended() {
            true => self.remove(goal.overview.id),
            false => self.open.insert(goal.overview.id, goal.standing) != Some(goal.standing),
        }
    }

    pub fn remove(&mut self, id: SessionId) -> bool {
        self.open.remove(&id).is_some()
    }

    /// Answers a queued goal. One that is let in takes its place at once, ahead of its log.
    pub fn admit(&mut self, id: SessionId, max_active: usize) -> (Trigger, Why) {
        let ahead = |(other, standing): &(&SessionId, &Standing)| match standing {
            Standing::Active => true,
            Standing::Queued(_) => **other < id,
            _ => false,
        };
        if self.open.iter().filter(ahead).count() < max_active {
            self.open.insert(id, Standing::Active);
            return (Trigger::Admit, Why::default());
        }
        let hint = "It starts when another goal ends. `max_active_goals` under [daemon] in the config sets the limit.";
        (Trigger::Hold(QueueReason::Slot), Why::new(format!("at most {max_active} goals run at once"), hint))
    }
}
