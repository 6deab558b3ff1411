//! Gives each session that has something to do its one task, and runs the daemon's own background work.

mod config_watcher;
mod dispatcher;
pub mod gc;
mod keep_awake;
mod ledger_repair;
pub mod recovery;
mod session_tasks;
mod tidying;

use std::sync::Arc;

use reasonix_proto::socket::Places;
use reasonix_session::{SessionRequest, SessionServices};
use reasonix_store::Store;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::{freshness::FreshnessCheck, landing::LandingQueue};

/// A running daemon, less its socket.
pub struct Scheduler {
    pub services: Arc<SessionServices>,
    pub freshness: Arc<FreshnessCheck>,
    pub landing: Arc<LandingQueue>,
    /// Notified after work that no session's view shows, and that may have taken memory.
    pub needs_tidying: Arc<Notify>,
}

impl Scheduler {
    /// Puts unfinished sessions back to work, and returns when clients can be served.
    pub async fn start(places: Places, store: Store, stopping: CancellationToken) -> Self {
        let (services, sessions_to_start, mut peer_messages) = SessionServices::new(places, store, stopping);
        let services = Arc::new(services);
        let SessionServices { places, store, index, directory, tasks, stopping, .. } = &*services;
        let needs_tidying = Arc::<Notify>::default();
        tasks.spawn(session_tasks::start_tasks(services.clone(), sessions_to_start));
        recovery::recover(&services).await;

        let freshness = Arc::new(FreshnessCheck::new(directory.clone()));
        let landing = Arc::new(LandingQueue::new(services.clone(), freshness.clone()));
        tasks.spawn(stopping.clone().run_until_cancelled_owned(landing.clone().serve()));

        tokio::spawn(stopping.clone().run_until_cancelled_owned(dispatcher::wake_due_goals(services.clone())));
        let directory = directory.clone();
        tokio::spawn(async move {
            while let Some((id, message)) = peer_messages.recv().await {
                drop(directory.post(id, SessionRequest::FromPeer(message)));
            }
        });
        tokio::spawn(keep_awake::while_goals_have_work(index.clone()));
        tokio::spawn(config_watcher::watch(places.clone(), index.clone()));
        tokio::spawn(gc::Collector::new(&services).collect_daily(needs_tidying.clone()));
        let tidier = tidying::Tidier {
            store: store.clone(),
            peers: services.peers.clone(),
            needs_tidying: needs_tidying.clone(),
        };
        tasks.spawn(stopping.clone().run_until_cancelled_owned(tidier.run(index.recent_changes())));
        Self { services, freshness, landing, needs_tidying }
    }

    /// Returns when every session has recorded where it stopped. The daemon's `stopping` must have been cancelled.
    pub async fn stop(&self) {
        self.services.tasks.close();
        self.services.tasks.wait().await;
        if let Err(error) = self.services.store.close() {
            tracing::warn!(%error, "cannot note a clean stop");
        }
    }
}
