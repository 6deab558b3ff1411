//! When a request to a model that has failed is tried again.

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{
    SessionId,
    event::{Failure, Fault},
};

/// How often one request is tried in an outage, before a turn ends or a goal waits.
const ATTEMPTS_IN_OUTAGE: u32 = 5;
/// How often a prompt that was refused as too long is tried. Each attempt takes about a quarter off it.
const ATTEMPTS_AT_SHRINKING: u32 = 16;
/// How often a model may garble its reply. Each of these attempts is paid for.
const ATTEMPTS_AFTER_GARBLING: u32 = 3;
const FIRST_DELAY: SignedDuration = SignedDuration::from_millis(500);
/// The longest wait between attempts, whatever a server's `Retry-After` says.
const LONGEST_DELAY: SignedDuration = SignedDuration::from_secs(60);

/// The last failure of a request that has not yet succeeded.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RetryState {
    pub failure: Failure,
    /// How the session's own model has failed, which `failure` does not say if it is the fallback's.
    pub own_fault: Fault,
    /// Counts from 1.
    pub attempt: u32,
    /// `None` once the host has given up for now.
    pub retry_at: Option<Timestamp>,
    /// Whether the goal has already waited over this failure, so that it may now try again.
    pub has_stopped_work: bool,
}

impl RetryState {
    /// Tries the fallback model at once. It gets attempts of its own only the first time, so that an outage of both
    /// models is met at the usual slow pace.
    pub fn switch_to_fallback(&mut self, now: Timestamp) {
        self.retry_at = Some(now);
        if self.attempt <= ATTEMPTS_IN_OUTAGE {
            self.attempt = 0;
        }
    }

    /// When a goal that waits over this failure tries again by itself.
    pub fn next_probe(&self, now: Timestamp) -> Option<Timestamp> {
        [self.failure.fault, self.own_fault]
            .contains(&Fault::Transient)
            .then(|| now + delay_after(self.attempt.max(ATTEMPTS_IN_OUTAGE)))
    }
}

/// How long to wait after this attempt has failed, or `None` to give up.
pub(crate) fn delay_before_retry(
    session: SessionId,
    fault: Fault,
    attempt: u32,
    asked_by_server: Option<SignedDuration>,
) -> Option<SignedDuration> {
    let (max_attempts, delay) = match (fault, asked_by_server) {
        (Fault::Transient, Some(asked)) => (ATTEMPTS_IN_OUTAGE, asked.clamp(SignedDuration::ZERO, LONGEST_DELAY)),
        (Fault::Transient, None) => {
            // Sessions that failed together should not all come back together.
            let spread = delay_after(attempt) * (session.0 % 16) as i32 / 64;
            (ATTEMPTS_IN_OUTAGE, delay_after(attempt) + spread)
        }
        (Fault::Overflow, _) => (ATTEMPTS_AT_SHRINKING, SignedDuration::ZERO),
        (Fault::Garbled, _) => (ATTEMPTS_AFTER_GARBLING, SignedDuration::ZERO),
        (Fault::StaleReasoning, _) => (2, SignedDuration::ZERO),
        // Each of these teaches the daemon one more of a few quirks, so they come to an end by themselves.
        (Fault::Unsupported, _) => (u32::MAX, SignedDuration::ZERO),
        _ => return None,
    };
    (attempt < max_attempts).then_some(delay)
}

fn delay_after(attempt: u32) -> SignedDuration {
    (FIRST_DELAY * (1 << attempt.saturating_sub(1).min(10))).min(LONGEST_DELAY)
}

/// Whether the time of a retry is yet to come. One that is further off than any delay means that the clock was set
/// back, and counts as past.
pub(crate) fn is_still_ahead(time: Timestamp, now: Timestamp) -> bool {
    time > now && time.duration_since(now) <= LONGEST_DELAY * 2
}
