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

use crate::PeerError;

pub trait PooledPeer: Send + Sync + 'static {
    /// Is cancelled once it can no longer be used.
    fn ended(&self) -> &CancellationToken;
    fn stop(&self) -> impl Future<Output = ()> + Send;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PeerOwner {
    Session(SessionId),
    All,
    /// It stops as soon as it is not in use.
    Nobody,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PoolKey {
    pub owner: PeerOwner,
    /// The same for all copies of a peer.
    pub peer: String,
    /// Of all that it is started with.
    pub digest: String,
}

struct Slot<T> {
    /// `None` while it starts.
    started: watch::Sender<Option<Result<Arc<T>, PeerError>>>,
    users: watch::Sender<usize>,
    retire: CancellationToken,
}

type Slots<T> = Arc<Mutex<HashMap<PoolKey, Arc<Slot<T>>>>>;

pub struct PeerPool<T> {
    slots: Slots<T>,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

/// A copy that is starting or running. It is not idle while this is held.
pub struct Claim<T>(Arc<Slot<T>>);

/// A running copy.
pub struct PeerHandle<T> {
    instance: Arc<T>,
    _claim: Claim<T>,
}

impl<T> Drop for Claim<T> {
    fn drop(&mut self) {
        self.0.users.send_modify(|users| *users -= 1);
    }
}

impl<T> Claim<T> {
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

impl<T: PooledPeer> Slot<T> {
    fn running(&self) -> Option<Arc<T>> {
        self.started.borrow().clone()?.ok().filter(|instance| !instance.ended().is_cancelled())
    }
}

impl<T: PooledPeer> PeerPool<T> {
    pub fn new(tasks: &TaskTracker, stopping: &CancellationToken) -> Self {
        Self { slots: Slots::default(), tasks: tasks.clone(), stopping: stopping.clone() }
    }

    /// A start goes on whether or not anyone waits for it.
    pub fn claim<Start>(&self, key: PoolKey, idle: Duration, start: impl FnOnce() -> Start) -> Claim<T>
    where
        Start: Future<Output = Result<T, PeerError>> + Send + 'static,
    {
        let mut slots = lock(&self.slots);
        let is_usable = |slot: &&Arc<Slot<T>>| slot.started.borrow().is_none() || slot.running().is_some();
        if let Some(slot) = slots.get(&key).filter(is_usable) {
            slot.users.send_modify(|users| *users += 1);
            return Claim(slot.clone());
        }
        // A session has no more use for a copy that was started another way.
        let is_outdated = |old: &PoolKey| {
            matches!(key.owner, PeerOwner::Session(_)) && (old.owner, &old.peer) == (key.owner, &key.peer)
        };
        slots.extract_if(|old, _| is_outdated(old)).for_each(|(_, slot)| slot.retire.cancel());
        let (started, users) = (watch::Sender::new(None), watch::Sender::new(1));
        let slot = Arc::new(Slot { started, users, retire: self.stopping.child_token() });
        slots.insert(key.clone(), slot.clone());
        let idle = if key.owner == PeerOwner::Nobody { Duration::ZERO } else { idle };
        self.tasks.spawn(tend(self.slots.clone(), key, slot.clone(), idle, Box::pin(start())));
        Claim(slot)
    }

    pub fn running(&self, key: &PoolKey) -> Option<Arc<T>> {
        lock(&self.slots).get(key)?.running()
    }

    pub fn count(&self, peer: &str) -> usize {
        lock(&self.slots).iter().filter(|(key, slot)| key.peer == peer && slot.running().is_some()).count()
    }

    pub fn retire(&self, is_over: impl Fn(&PoolKey) -> bool) {
        lock(&self.slots).extract_if(|key, _| is_over(key)).for_each(|(_, slot)| slot.retire.cancel());
    }
}

async fn tend<T: PooledPeer>(
    slots: Slots<T>,
    key: PoolKey,
    slot: Arc<Slot<T>>,
    idle: Duration,
    start: impl Future<Output = Result<T, PeerError>>,
) {
    let started = slot.retire.run_until_cancelled(start).await;
    let started = started.unwrap_or_else(|| Err(PeerError::failed("was stopped as it started"))).map(Arc::new);
    slot.started.send_replace(Some(started.clone()));
    // Users come under the same lock, so none can get a copy that is on its way out.
    let leave = |only_if_unused: bool| {
        let mut slots = lock(&slots);
        let may = !only_if_unused || *slot.users.borrow() == 0;
        if may && slots.get(&key).is_some_and(|known| Arc::ptr_eq(known, &slot)) {
            slots.remove(&key);
        }
        may
    };
    let Ok(instance) = started else {
        leave(false);
        return;
    };
    let fall_idle = async {
        let mut users = slot.users.subscribe();
        loop {
            drop(users.wait_for(|users| *users == 0).await);
            if timeout(idle, users.changed()).await.is_err() && leave(true) {
                break;
            }
        }
    };
    slot.retire.run_until_cancelled(instance.ended().run_until_cancelled(fall_idle)).await;
    leave(false);
    instance.stop().await;
}
