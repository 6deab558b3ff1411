//! One provider's limit on requests at once, and its back-off, which all sessions share.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::lock;
use tokio::{
    sync::oneshot,
    time::{Instant, sleep_until, timeout},
};

const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
/// The longest that failures alone hold all sessions up. A session's own retries go on to longer waits.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(4);
/// The longest that a provider's `Retry-After` holds all sessions up.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// A request that waits longer than this for a permit says so in the daemon's log.
const NOTABLE_WAIT: Duration = Duration::from_secs(5);

/// Which requests go first when a provider's limit is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// A person is waiting for it.
    Interactive,
    /// It goes when no interactive request is waiting.
    Background,
}

#[derive(Default)]
pub(crate) struct ProviderLimiter(Mutex<LimiterState>);

#[derive(Default)]
struct LimiterState {
    limit: usize,
    running: usize,
    /// The waiting requests, by urgency and then by arrival. That is fair, as a session has one request at a time.
    waiting: BTreeMap<(Urgency, u64), oneshot::Sender<RequestPermit>>,
    arrivals: u64,
    back_off: Option<BackOff>,
}

/// A time in which no request is sent, because the last ones failed.
#[derive(Clone, Copy)]
struct BackOff {
    began: Instant,
    ends: Instant,
    failures_in_a_row: u32,
}

/// The right to have one request in flight. Dropping it passes the right on.
pub(crate) struct RequestPermit(Option<Arc<ProviderLimiter>>);

impl ProviderLimiter {
    /// Waits until fewer than `limit` requests are in flight, and then until any back-off is over.
    pub(crate) async fn acquire(self: &Arc<Self>, provider: &str, limit: usize, urgency: Urgency) -> RequestPermit {
        let (sender, mut granted) = oneshot::channel();
        {
            let mut state = lock(&self.0);
            state.limit = limit;
            state.arrivals += 1;
            let place = (urgency, state.arrivals);
            state.waiting.insert(place, sender);
            self.grant_permits(&mut state);
        }
        let permit = match timeout(NOTABLE_WAIT, &mut granted).await {
            Ok(permit) => permit,
            Err(_) => {
                tracing::info!("waiting for provider {provider}, which is at its limit of {limit} requests at once");
                granted.await
            }
        };
        while let Some(end) = self.back_off_end() {
            let seconds = end.duration_since(Instant::now()).as_secs_f64();
            tracing::info!("waiting {seconds:.1} s for provider {provider}, whose last request failed");
            sleep_until(end).await;
        }
        permit.unwrap_or(RequestPermit(None))
    }

    fn back_off_end(&self) -> Option<Instant> {
        lock(&self.0).back_off.map(|back_off| back_off.ends).filter(|end| *end > Instant::now())
    }

    fn grant_permits(self: &Arc<Self>, state: &mut LimiterState) {
        while state.running < state.limit
            && let Some((_, next)) = state.waiting.pop_first()
        {
            match next.send(RequestPermit(Some(self.clone()))) {
                Ok(()) => state.running += 1,
                // That session has stopped waiting. The permit is emptied, or dropping it would take the lock again.
                Err(mut unused) => unused.0 = None,
            }
        }
    }

    /// Ends the back-off, unless the request was sent before that began.
    pub(crate) fn note_success(&self, sent_at: Instant) {
        lock(&self.0).back_off.take_if(|back_off| back_off.began < sent_at);
    }

    /// Begins or lengthens the back-off. Requests that were in flight together count as one failure.
    pub(crate) fn note_failure(&self, sent_at: Instant, retry_after: Option<Duration>) {
        let mut state = lock(&self.0);
        let now = Instant::now();
        let back_off = state.back_off.get_or_insert(BackOff { began: sent_at, ends: now, failures_in_a_row: 0 });
        if back_off.began <= sent_at {
            back_off.began = now;
            back_off.failures_in_a_row += 1;
        }
        let wait = match retry_after {
            Some(asked) => asked.min(LONGEST_RETRY_AFTER),
            None => (FIRST_BACK_OFF * (1 << (back_off.failures_in_a_row.clamp(1, 5) - 1))).min(LONGEST_BACK_OFF),
        };
        back_off.ends = back_off.ends.max(now + wait);
    }
}

impl Drop for RequestPermit {
    fn drop(&mut self) {
        if let Some(limiter) = self.0.take() {
            let mut state = lock(&limiter.0);
            state.running -= 1;
            limiter.grant_permits(&mut state);
        }
    }
}
