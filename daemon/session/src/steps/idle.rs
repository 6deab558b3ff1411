//! How a step says that there is nothing to do just now.

use std::{future::pending, time::Duration};

use jiff::Timestamp;
use tokio::{sync::watch, time::timeout};

use crate::control::Interrupted;

/// Timers stand still while the machine sleeps, so a long wait wakes this often to look at the clock.
pub const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// After a step the loop decides again: at once, or after the wait that the step gives.
pub type StepResult = Result<Option<Idle>, Interrupted>;

/// A wait with nothing in flight, which any request to the session ends too.
pub struct Idle {
    pub at_most: Duration,
    /// Ends the wait at the next milestone of any session.
    pub milestones: Option<watch::Receiver<()>>,
    /// Whether the session leaves memory instead, because the dispatcher will load it when the wait is over.
    pub is_at_rest: bool,
}

impl Idle {
    pub fn for_duration(at_most: Duration) -> Self {
        Self { at_most, milestones: None, is_at_rest: false }
    }

    /// With no `time`, it lasts as long as any wait may.
    pub fn until(time: Option<Timestamp>, now: Timestamp) -> Self {
        let left = time.map_or(LONGEST_SLEEP, |time| time.duration_since(now).try_into().unwrap_or_default());
        Self::for_duration(left.min(LONGEST_SLEEP))
    }

    pub async fn wait(self) {
        let milestone = async {
            match self.milestones {
                Some(mut milestones) => drop(milestones.changed().await),
                None => pending().await,
            }
        };
        let _ = timeout(self.at_most, milestone).await;
    }
}
