//! When a failed request is tried again.

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{
    EventKind,
    event::{Failure, Fault},
};

use crate::Session;

/// Attempts at one request before a turn ends or a goal waits.
const ATTEMPTS: u32 = 5;
/// Each takes about a quarter off a prompt that was refused as too long.
const SHRINKINGS: u32 = 16;
const FIRST_DELAY: SignedDuration = SignedDuration::from_millis(500);
/// Also the cap on a server's `Retry-After`.
pub(crate) const LONGEST_DELAY: SignedDuration = SignedDuration::from_secs(60);

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Setback {
    pub failure: Failure,
    pub attempt: u32,
    pub retry_at: Option<Timestamp>,
    /// Whether the turn has ended, or the goal has waited, over it.
    pub reported: bool,
}

impl Setback {
    /// When a goal that waits over this tries again by itself.
    pub fn next_probe(&self, now: Timestamp) -> Option<Timestamp> {
        (self.failure.fault == Fault::Transient).then(|| now + delay(self.attempt))
    }
}

fn delay(attempt: u32) -> SignedDuration {
    (FIRST_DELAY * (1 << attempt.saturating_sub(1).min(10))).min(LONGEST_DELAY)
}

impl Session {
    /// The event for a request that failed, with the time of the next attempt if there is one.
    pub fn failed(&self, failure: Failure, retry_after: Option<SignedDuration>, now: Timestamp) -> EventKind {
        let attempt = self.setback.as_ref().map_or(1, |setback| setback.attempt + 1);
        let retry_at = (failure.fault == Fault::Transient && attempt < ATTEMPTS).then(|| {
            // Sessions that failed together should not all come back together.
            let spread = delay(attempt) * (self.id.0 % 16) as i32 / 64;
            now + retry_after.map_or(delay(attempt) + spread, |asked| asked.clamp(SignedDuration::ZERO, LONGEST_DELAY))
        });
        // The next attempt is with a smaller prompt, if one can be made.
        let retry_at = retry_at.or((failure.fault == Fault::Overflow && attempt < SHRINKINGS).then_some(now));
        EventKind::ModelFailed { failure, attempt, retry_at }
    }
}
