//! One provider's limit on requests at once, and its back-off, which all sessions share.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::lock;
use tokio::{
    sync::oneshot,
    time::{Instant, sleep_until},
};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A session's own retries go on to longer ones. Only the provider's word holds everyone up for more.
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const LONGEST_ASKED: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// A person is waiting for it.
    Interactive,
    Background,
}

#[derive(Default)]
pub struct ProviderLimiter(Mutex<State>);

#[derive(Default)]
struct State {
    limit: usize,
    running: usize,
    /// A session has one request at a time, so the order of arrival is fair to all.
    waiting: BTreeMap<(Urgency, u64), oneshot::Sender<Slot>>,
    tickets: u64,
    /// When the last pause began and when it ends, and how many there have been in a row.
    pause: Option<(Instant, Instant, u32)>,
}

/// Leave to send one request. Dropping it passes it on.
pub struct Slot(Option<Arc<ProviderLimiter>>);

impl ProviderLimiter {
    pub async fn enter(self: &Arc<Self>, limit: usize, urgency: Urgency) -> Slot {
        let (sender, turn) = oneshot::channel();
        {
            let mut state = lock(&self.0);
            (state.limit, state.tickets) = (limit, state.tickets + 1);
            let place = (urgency, state.tickets);
            state.waiting.insert(place, sender);
            self.admit(&mut state);
        }
        let slot = turn.await.unwrap_or(Slot(None));
        while let Some(end) = self.paused_until() {
            sleep_until(end).await;
        }
        slot
    }

    fn paused_until(&self) -> Option<Instant> {
        lock(&self.0).pause.map(|(_, end, _)| end).filter(|end| *end > Instant::now())
    }

    fn admit(self: &Arc<Self>, state: &mut State) {
        while state.running < state.limit
            && let Some((_, next)) = state.waiting.pop_first()
        {
            match next.send(Slot(Some(self.clone()))) {
                Ok(()) => state.running += 1,
                // Its session has stopped waiting.
                Err(mut unused) => unused.0 = None,
            }
        }
    }

    pub fn succeeded(&self, sent: Instant) {
        lock(&self.0).pause.take_if(|(began, ..)| *began < sent);
    }

    /// Requests that were in flight together count as one failure.
    pub fn failed(&self, sent: Instant, asked: Option<Duration>) {
        let (mut state, now) = (lock(&self.0), Instant::now());
        let (began, end, count) = state.pause.unwrap_or((sent, now, 0));
        let count = count + u32::from(began <= sent);
        let pause = asked
            .map_or((FIRST_PAUSE * (1 << count.clamp(1, 5)) / 2).min(LONGEST_PAUSE), |asked| asked.min(LONGEST_ASKED));
        state.pause = Some((if began <= sent { now } else { began }, end.max(now + pause), count));
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some(lane) = self.0.take() {
            let mut state = lock(&lane.0);
            state.running -= 1;
            lane.admit(&mut state);
        }
    }
}
