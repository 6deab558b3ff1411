//! One provider's limit on requests at once, which is learned from its refusals, and its back-off. All sessions share both.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::lock;
use tokio::{
    sync::oneshot,
    time::{Instant, timeout_at},
};

use crate::failure::RequestError;

const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
/// The longest that failures alone hold all sessions up. A session's own retries go on to longer waits.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(4);
/// The longest that a provider's `Retry-After` holds all sessions up.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// A probe that has had no answer for this long no longer holds the others up.
const LONGEST_PROBE: Duration = Duration::from_secs(30);
/// A request that waits longer than this for a permit says so in the daemon's log.
const NOTABLE_WAIT: Duration = Duration::from_secs(5);
/// The number of requests at once that was last refused is tried again after this many rounds of successes.
const ROUNDS_BEFORE_CEILING: usize = 8;

/// Which requests go first when a provider's limit is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// A person is waiting for it.
    Interactive,
    /// It is for a goal that is nearly done.
    NearlyDone,
    /// It goes when no other is waiting.
    Background,
}

#[derive(Default)]
pub(crate) struct ProviderLimiter(Mutex<LimiterState>);

/// A request that waits is given a permit, or else the failure of the probe that went in its place.
type Grant = Result<RequestPermit, RequestError>;

#[derive(Default)]
struct LimiterState {
    configured_limit: usize,
    learned: Option<LearnedLimit>,
    running: usize,
    /// The waiting requests, by urgency and then by arrival. That is fair, as a session has one request at a time.
    waiting: BTreeMap<(Urgency, u64), oneshot::Sender<Grant>>,
    arrivals: u64,
    back_off: Option<BackOff>,
}

/// What a provider's refusals have shown of how many requests it takes at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct LearnedLimit {
    limit: usize,
    /// The fewest requests in flight with which one was lately refused.
    ceiling: usize,
    successes: usize,
}

impl LearnedLimit {
    fn after_refusal(earlier: Option<Self>, running: usize) -> Self {
        Self {
            limit: (running / 2).clamp(1, earlier.map_or(usize::MAX, |learned| learned.limit)),
            ceiling: running,
            successes: 0,
        }
    }

    /// It grows quickly up to just under the ceiling, waits there, and goes on by one for each round of successes.
    fn note_success(&mut self) {
        self.successes += 1;
        let needed = match (self.limit + 1).cmp(&self.ceiling.max(2)) {
            std::cmp::Ordering::Less => 1,
            std::cmp::Ordering::Equal => self.limit * ROUNDS_BEFORE_CEILING,
            std::cmp::Ordering::Greater => self.limit,
        };
        if self.successes >= needed {
            (self.limit, self.successes) = (self.limit + 1, 0);
        }
    }
}

/// A time in which no request is sent, because the last ones failed. After it, one request probes for all.
#[derive(Clone, Copy)]
struct BackOff {
    ends: Instant,
    failures_in_a_row: u32,
    /// When the probe that is in flight was let go.
    probe: Option<Instant>,
}

/// The right to have one request in flight. Dropping it passes the right on.
pub(crate) struct RequestPermit {
    limiter: Option<Arc<ProviderLimiter>>,
    /// When it was granted, if it is for a probe.
    probe: Option<Instant>,
}

impl LimiterState {
    fn limit(&self) -> usize {
        self.learned.map_or(self.configured_limit, |learned| learned.limit.min(self.configured_limit))
    }

    /// The time until which no request is let go, if there is one.
    fn held_until(&self) -> Option<Instant> {
        let BackOff { ends, probe, .. } = self.back_off?;
        Some(probe.map_or(ends, |began| ends.max(began + LONGEST_PROBE))).filter(|time| *time > Instant::now())
    }
}

impl ProviderLimiter {
    /// Waits until fewer requests than the limit are in flight, and until any back-off is over.
    pub(crate) async fn acquire(self: &Arc<Self>, provider: &str, configured_limit: usize, urgency: Urgency) -> Grant {
        let (sender, mut granted) = oneshot::channel();
        {
            let mut state = lock(&self.0);
            state.configured_limit = configured_limit;
            state.arrivals += 1;
            let place = (urgency, state.arrivals);
            state.waiting.insert(place, sender);
            if let Some(end) = state.back_off.map(|back_off| back_off.ends).filter(|end| *end > Instant::now()) {
                let seconds = end.duration_since(Instant::now()).as_secs_f64();
                tracing::info!("waiting {seconds:.1} s for provider {provider}, whose last request failed");
            }
        }
        let mut notable_at = Some(Instant::now() + NOTABLE_WAIT);
        loop {
            // A back-off may begin or be cut short during the wait, so each waiter looks again every so often.
            let soon = Instant::now() + FIRST_BACK_OFF;
            let (next_look, limit) = {
                let mut state = lock(&self.0);
                self.grant_permits(&mut state);
                (state.held_until().map_or(soon, |time| time.min(soon)), state.limit())
            };
            if let Ok(grant) = timeout_at(next_look, &mut granted).await {
                return grant.unwrap_or(Ok(RequestPermit { limiter: None, probe: None }));
            } else if notable_at.take_if(|time| *time <= Instant::now()).is_some() {
                tracing::info!("waiting for provider {provider}, which is at its limit of {limit} requests at once");
            }
        }
    }

    fn grant_permits(self: &Arc<Self>, state: &mut LimiterState) {
        while state.running < state.limit()
            && state.held_until().is_none()
            && let Some((_, next)) = state.waiting.pop_first()
        {
            let probe = state.back_off.map(|_| Instant::now());
            match next.send(Ok(RequestPermit { limiter: Some(self.clone()), probe })) {
                Ok(()) => {
                    state.running += 1;
                    state.back_off.iter_mut().for_each(|back_off| back_off.probe = probe);
                }
                // That session has stopped waiting. The permit is emptied, or dropping it would take the lock again.
                Err(unused) => unused.into_iter().for_each(|mut permit| permit.limiter = None),
            }
        }
    }
}

impl RequestPermit {
    fn change_state(&self, change: impl FnOnce(&mut LimiterState)) {
        if let Some(limiter) = &self.limiter {
            let mut state = lock(&limiter.0);
            change(&mut state);
            limiter.grant_permits(&mut state);
        }
    }

    /// The provider has answered, so if this is a probe, the back-off is over.
    pub(crate) fn note_answer(&self) {
        if self.probe.is_some() {
            self.change_state(|state| state.back_off = None);
        }
    }

    pub(crate) fn note_success(&self) {
        self.note_answer();
        self.change_state(|state| {
            state.learned.iter_mut().for_each(LearnedLimit::note_success);
            state.learned.take_if(|learned| learned.limit >= state.configured_limit);
        });
    }

    /// Takes a temporary failure. Requests that were in flight together count as one.
    pub(crate) fn note_failure(&self, error: &RequestError) {
        let asked = error.retry_after.map(|wait| Duration::try_from(wait).unwrap_or_default().min(LONGEST_RETRY_AFTER));
        self.change_state(|state| {
            if error.is_rate_limit {
                state.learned = Some(LearnedLimit::after_refusal(state.learned, state.running));
                // Others are being served, so it is enough to send fewer.
                if asked.is_none() && state.running > 1 {
                    return;
                }
            } else if self.probe.is_some() && state.back_off.is_some() {
                // They would have fared no better, and each must count its attempts towards its fallback.
                let shared = RequestError { progress: Default::default(), ..error.clone() };
                std::mem::take(&mut state.waiting)
                    .into_values()
                    .for_each(|waiter| drop(waiter.send(Err(shared.clone()))));
            }
            let earlier = state.back_off.map_or(0, |back_off| back_off.failures_in_a_row);
            let failures_in_a_row = (earlier + u32::from(self.probe.is_some())).max(1);
            let wait = asked.unwrap_or((FIRST_BACK_OFF * (1 << (failures_in_a_row.min(5) - 1))).min(LONGEST_BACK_OFF));
            let back_off =
                state.back_off.get_or_insert(BackOff { ends: Instant::now(), failures_in_a_row, probe: None });
            (back_off.ends, back_off.failures_in_a_row) = (back_off.ends.max(Instant::now() + wait), failures_in_a_row);
        });
    }
}

impl Drop for RequestPermit {
    fn drop(&mut self) {
        self.change_state(|state| {
            state.running -= 1;
            state
                .back_off
                .iter_mut()
                .filter(|back_off| back_off.probe == self.probe)
                .for_each(|back_off| back_off.probe = None);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_halves_on_a_refusal_and_is_slow_to_try_that_number_again() {
        let mut learned = [32, 16, 5]
            .into_iter()
            .fold(None, |earlier, running| Some(LearnedLimit::after_refusal(earlier, running)))
            .unwrap();
        let limits: Vec<usize> = (0..40).map(|_| (learned.note_success(), learned.limit).1).collect();
        assert_eq!([0, 1, 32, 33, 37, 38].map(|nth| limits[nth]), [3, 4, 4, 5, 5, 6]);
    }
}
