//! Loads a queued goal when its turn comes. Until its first start, a goal holds no task and no file.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use reasonix_base::clock::now;
use reasonix_session::{SessionRequest, SessionServices};
use tokio::time::timeout;

/// Timers stand still while the machine sleeps, so a long wait wakes this often to look at the clock.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
/// How many goals are loaded at once, when the time of thousands has come together.
const GOALS_AT_ONCE: usize = 32;
/// A goal that takes longer than this to load does not hold up the others.
const LONGEST_LOAD: Duration = Duration::from_secs(5);

pub async fn wake_due_goals(services: Arc<SessionServices>) {
    let SessionServices { index, directory, store, .. } = &*services;
    let mut milestones = index.milestones();
    loop {
        let due = index.due_goals(&store.ledger, now());
        for ids in due.ids.chunks(GOALS_AT_ONCE) {
            // Any request has the goal's task ask the queue again.
            let answers = ids.iter().filter_map(|id| directory.post(*id, SessionRequest::View(None)).ok());
            let _ = timeout(LONGEST_LOAD, join_all(answers)).await;
        }
        let left =
            due.next_time.map_or(LONGEST_SLEEP, |time| time.duration_since(now()).try_into().unwrap_or_default());
        let _ = timeout(left.min(LONGEST_SLEEP), milestones.changed()).await;
    }
}
