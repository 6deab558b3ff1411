//! When a failed request is tried again.

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{
    EventKind,
    cost::Charge,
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
pub(crate) struct RetryState {
    pub failure: Failure,
    pub attempt: u32,
    pub retry_at: Option<Timestamp>,
    /// Whether the turn has ended, or the goal has waited, over it.
    pub reported: bool,
}

impl RetryState {
    /// A fallback gets attempts of its own, but only the first time: an outage of both is met at the usual slow pace.
    pub fn fall_back(&mut self, now: Timestamp) {
        (self.retry_at, self.attempt) = (Some(now), if self.attempt == ATTEMPTS { 0 } else { self.attempt });
    }

    /// When a goal that waits over this tries again by itself.
    pub fn next_probe(&self, now: Timestamp) -> Option<Timestamp> {
        (self.failure.fault == Fault::Transient).then(|| now + delay(self.attempt))
    }
}

fn delay(attempt: u32) -> SignedDuration {
    (FIRST_DELAY * (1 << attempt.saturating_sub(1).min(10))).min(LONGEST_DELAY)
}

impl Session {
    /// Whether the model has been given up on, for now, over an outage.
    pub fn is_in_outage(&self) -> bool {
        self.retry
            .as_ref()
            .is_some_and(|setback| setback.failure.fault == Fault::Transient && setback.retry_at.is_none())
    }

    /// The event for a request that failed, with the time of the next attempt if there is one.
    pub fn failed(
        &self,
        failure: Failure,
        retry_after: Option<SignedDuration>,
        charge: Option<Charge>,
        now: Timestamp,
    ) -> EventKind {
        let attempt = self.retry.as_ref().map_or(1, |setback| setback.attempt + 1);
        let retry_at = (failure.fault == Fault::Transient && attempt < ATTEMPTS).then(|| {
            // Sessions that failed together should not all come back together.
            let spread = delay(attempt) * (self.id.0 % 16) as i32 / 64;
            now + retry_after.map_or(delay(attempt) + spread, |asked| asked.clamp(SignedDuration::ZERO, LONGEST_DELAY))
        });

        let at_once = match failure.fault {
            Fault::Overflow => SHRINKINGS,
            // Each of these attempts is paid for.
            Fault::Garbled => 3,
            Fault::StaleReasoning => 2,
            _ => 0,
        };
        EventKind::ModelFailed { failure, attempt, retry_at: retry_at.or((attempt < at_once).then_some(now)), charge }
    }
}
