//! Keeps the machine from sleeping by itself while a goal is at work or due.

use std::{sync::Arc, time::Duration};

use jiff::SignedDuration;
use reasonix_base::clock::now;
use reasonix_session::SessionIndex;
use tokio::time::{sleep, timeout};

use crate::platform::SleepInhibitor;

/// A goal that is to start within this time counts as due. A sleeping machine could not wake up for it.
const DUE_WITHIN: SignedDuration = SignedDuration::from_hours(24);
/// How often to look whether a later goal has become due.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Holds an inhibitor for as long as any goal is at work or due.
pub async fn while_goals_have_work(index: Arc<SessionIndex>) {
    let mut milestones = index.milestones();
    let mut inhibitor = None;
    loop {
        if index.has_work_before(now() + DUE_WITHIN) {
            inhibitor.get_or_insert_with(SleepInhibitor::start);
        } else {
            inhibitor = None;
        }
        let _ = timeout(LONGEST_WAIT, milestones.changed()).await;
        // No machine falls asleep this fast, and a goal that is over by then costs no process.
        sleep(Duration::from_secs(1)).await;
    }
}
