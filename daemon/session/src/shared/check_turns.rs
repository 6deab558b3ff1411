//! What the checks of all goals share: the turns that they take, and the results for a start that several goals have.

use std::{
    collections::VecDeque,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use reasonix_base::lock;
use reasonix_proto::{BlobId, event::CheckResult};
use tokio::sync::{Semaphore, SemaphorePermit};

/// A check takes its share of these permits, so the limit can change while others run. One that runs alone takes all.
const ALL_PERMITS: u32 = 1 << 28;
/// With more shares than this, their size would no longer be exact.
const MAX_AT_ONCE: usize = 1 << 14;
const KEPT_BASELINES: usize = 64;
/// A check may read more than we know of, such as a database, so its result is shared for only so long.
const BASELINE_LIFETIME: Duration = Duration::from_secs(12 * 3600);

/// Lets checks run in the order in which they ask.
pub struct CheckTurns {
    permits: Semaphore,
    started: AtomicU64,
    ended: AtomicU64,
    baselines: Mutex<VecDeque<(BlobId, Instant, CheckResult)>>,
}

/// One check's turn, which ends when this is dropped.
pub struct CheckTurn<'a> {
    turns: &'a CheckTurns,
    ended_before: u64,
    _permits: SemaphorePermit<'a>,
}

impl Default for CheckTurns {
    fn default() -> Self {
        Self {
            permits: Semaphore::new(ALL_PERMITS as usize),
            started: 0.into(),
            ended: 0.into(),
            baselines: Mutex::default(),
        }
    }
}

impl CheckTurns {
    /// Waits until this check can be one of at most `at_once`.
    pub async fn take(&self, at_once: usize) -> CheckTurn<'_> {
        let share = ALL_PERMITS / at_once.clamp(1, MAX_AT_ONCE) as u32;
        let permits = self.permits.acquire_many(share).await.expect("the semaphore is never closed");
        let ended_before = self.ended.load(SeqCst);
        self.started.fetch_add(1, SeqCst);
        CheckTurn { turns: self, ended_before, _permits: permits }
    }

    /// A recent result of a check with these inputs on a goal's start.
    pub fn baseline(&self, inputs: BlobId) -> Option<CheckResult> {
        let baselines = lock(&self.baselines);
        let found = baselines.iter().rfind(|(key, time, _)| *key == inputs && time.elapsed() < BASELINE_LIFETIME);
        found.map(|(.., result)| result.clone())
    }

    pub fn share_baseline(&self, inputs: BlobId, result: CheckResult) {
        let mut baselines = lock(&self.baselines);
        if baselines.len() == KEPT_BASELINES {
            baselines.pop_front();
        }
        baselines.push_back((inputs, Instant::now(), result));
    }
}

impl CheckTurn<'_> {
    /// Whether any other check has had its turn during this one.
    pub fn was_shared(&self) -> bool {
        self.turns.started.load(SeqCst) - self.ended_before > 1
    }
}

impl Drop for CheckTurn<'_> {
    fn drop(&mut self) {
        self.turns.ended.fetch_add(1, SeqCst);
    }
}
