//! Running copies of peers. Each starts with its first use, stops when idle, and starts again after it has ended.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::lock;
use reasonix_proto::SessionId;
use tokio::{sync::watch, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::error::PeerError;

/// One running copy of a peer, as a pool needs to know it.
pub trait PooledPeer: Send + Sync + 'static {
    /// A token that is cancelled once the copy can no longer be used.
    fn ended(&self) -> &CancellationToken;
    /// Asks the copy to end. The pool drops it afterwards.
    fn stop(&self) -> impl Future<Output = ()> + Send;
}

/// Who may use a copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PeerOwner {
    /// One session has the copy to itself.
    Session(SessionId),
    /// All sessions share it.
    All,
    /// It was started for a look at what it offers, and stops as soon as it is not in use.
    Nobody,
}

/// Tells one copy from the others in its pool.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PoolKey {
    /// Who may use the copy.
    pub owner: PeerOwner,
    /// An id that is the same for all copies of a peer.
    pub peer: String,
    /// A digest of all that the copy is started with, so that a change to that gives a new copy.
    pub digest: String,
}

struct PoolSlot<T> {
    /// The copy, or why it did not start. It is `None` while it starts.
    started: watch::Sender<Option<Result<Arc<T>, PeerError>>>,
    /// How many claims there are on it.
    users: watch::Sender<usize>,
    /// Cancelling this stops the copy.
    retire: CancellationToken,
}

type PoolSlots<T> = Arc<Mutex<HashMap<PoolKey, Arc<PoolSlot<T>>>>>;

/// The copies of one kind of peer. Its clones share them.
pub struct PeerPool<T> {
    slots: PoolSlots<T>,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

/// A hold on a copy that is starting or running. The copy is not idle while this exists.
pub struct PeerClaim<T>(Arc<PoolSlot<T>>);

/// A running copy, which is not idle while this exists.
pub struct PeerHandle<T> {
    instance: Arc<T>,
    _claim: PeerClaim<T>,
}

impl<T> Clone for PeerPool<T> {
    fn clone(&self) -> Self {
        Self { slots: self.slots.clone(), tasks: self.tasks.clone(), stopping: self.stopping.clone() }
    }
}

impl<T> Drop for PeerClaim<T> {
    fn drop(&mut self) {
        self.0.users.send_modify(|users| *users -= 1);
    }
}

impl<T> PeerClaim<T> {
    /// Waits for the copy to start.
    pub async fn started(self) -> Result<PeerHandle<T>, PeerError> {
        let started =
            self.0.started.subscribe().wait_for(Option::is_some).await.ok().and_then(|started| started.clone());
        Ok(PeerHandle { instance: started.expect("the slot holds the sender")?, _claim: self })
    }
}

impl<T> Deref for PeerHandle<T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.instance
    }
}

impl<T: PooledPeer> PoolSlot<T> {
    fn running(&self) -> Option<Arc<T>> {
        self.started.borrow().clone()?.ok().filter(|instance| !instance.ended().is_cancelled())
    }
}

impl<T: PooledPeer> PeerPool<T> {
    /// An empty pool. Its copies run under `tasks`, and stop when `stopping` is cancelled.
    pub fn new(tasks: &TaskTracker, stopping: &CancellationToken) -> Self {
        Self { slots: PoolSlots::default(), tasks: tasks.clone(), stopping: stopping.clone() }
    }

    /// Claims the copy with this key, and calls `start` if there is none. A start goes on whether or not anyone waits
    /// for it. The copy stops when it has had no claim for `idle_timeout`.
    pub fn claim<Start>(&self, key: PoolKey, idle_timeout: Duration, start: impl FnOnce() -> Start) -> PeerClaim<T>
    where
        Start: Future<Output = Result<T, PeerError>> + Send + 'static,
    {
        let mut slots = lock(&self.slots);
        let is_usable = |slot: &&Arc<PoolSlot<T>>| slot.started.borrow().is_none() || slot.running().is_some();
        if let Some(slot) = slots.get(&key).filter(is_usable) {
            slot.users.send_modify(|users| *users += 1);
            return PeerClaim(slot.clone());
        }
        // A session has no more use for a copy that was started another way.
        let is_outdated = |old: &PoolKey| {
            matches!(key.owner, PeerOwner::Session(_)) && (old.owner, &old.peer) == (key.owner, &key.peer)
        };
        for (_, slot) in slots.extract_if(|old, _| is_outdated(old)) {
            slot.retire.cancel();
        }
        let slot = Arc::new(PoolSlot {
            started: watch::Sender::new(None),
            users: watch::Sender::new(1),
            retire: self.stopping.child_token(),
        });
        slots.insert(key.clone(), slot.clone());
        let idle_timeout = if key.owner == PeerOwner::Nobody { Duration::ZERO } else { idle_timeout };
        self.tasks.spawn(run_until_idle(self.slots.clone(), key, slot.clone(), idle_timeout, Box::pin(start())));
        PeerClaim(slot)
    }

    /// The copy with this key, if it is running. This neither starts it nor keeps it from being idle.
    pub(crate) fn running(&self, key: &PoolKey) -> Option<Arc<T>> {
        lock(&self.slots).get(key)?.running()
    }

    /// How many copies of a peer are running.
    pub(crate) fn count(&self, peer: &str) -> usize {
        lock(&self.slots).iter().filter(|(key, slot)| key.peer == peer && slot.running().is_some()).count()
    }

    /// Stops the copies whose key `is_over`, even those in use.
    pub fn retire(&self, is_over: impl Fn(&PoolKey) -> bool) {
        for (_, slot) in lock(&self.slots).extract_if(|key, _| is_over(key)) {
            slot.retire.cancel();
        }
    }
}

/// The whole life of one copy.
async fn run_until_idle<T: PooledPeer>(
    slots: PoolSlots<T>,
    key: PoolKey,
    slot: Arc<PoolSlot<T>>,
    idle_timeout: Duration,
    start: impl Future<Output = Result<T, PeerError>>,
) {
    let started = slot.retire.run_until_cancelled(start).await;
    let started = started.unwrap_or_else(|| Err(PeerError::failed("was stopped as it started"))).map(Arc::new);
    slot.started.send_replace(Some(started.clone()));
    let remove = |slots: &mut HashMap<PoolKey, Arc<PoolSlot<T>>>| {
        if slots.get(&key).is_some_and(|known| Arc::ptr_eq(known, &slot)) {
            slots.remove(&key);
        }
    };
    // Claims are made under the same lock, so nobody can get a copy that is on its way out.
    let remove_if_unused = || {
        let mut slots = lock(&slots);
        let is_unused = *slot.users.borrow() == 0;
        if is_unused {
            remove(&mut slots);
        }
        is_unused
    };
    let Ok(instance) = started else { return remove(&mut lock(&slots)) };
    let fall_idle = async {
        let mut users = slot.users.subscribe();
        loop {
            drop(users.wait_for(|users| *users == 0).await);
            if timeout(idle_timeout, users.changed()).await.is_err() && remove_if_unused() {
                break;
            }
        }
    };
    slot.retire.run_until_cancelled(instance.ended().run_until_cancelled(fall_idle)).await;
    remove(&mut lock(&slots));
    instance.stop().await;
}
