//! Lets the subagents of one goal take turns at spending the last of its budget.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use reasonix_base::lock;
use reasonix_proto::SessionId;

/// Whoever holds it may send a request that could use up a goal's budget.
pub type BudgetLock = tokio::sync::Mutex<()>;

/// The lock of each goal that has a subagent holding it or waiting for it.
#[derive(Default)]
pub struct BudgetLocks(Mutex<HashMap<SessionId, Weak<BudgetLock>>>);

impl BudgetLocks {
    pub fn of(&self, goal: SessionId) -> Arc<BudgetLock> {
        let mut locks = lock(&self.0);
        locks.retain(|_, each| each.strong_count() > 0);
        let budget_lock = locks.get(&goal).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(goal, Arc::downgrade(&budget_lock));
        budget_lock
    }
}
