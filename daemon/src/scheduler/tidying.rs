//! Empties caches and gives freed memory back to the system, once the daemon has had nothing to do for a while.

use std::{sync::Arc, time::Duration};

use reasonix_base::blocking;
use reasonix_peers::Peers;
use reasonix_session::RecentChanges;
use reasonix_store::Store;
use tokio::{
    sync::{Notify, watch::Receiver},
    time::sleep,
};

use crate::platform::release_memory;

/// Longer than the 10 s for which tokio keeps an idle thread, since each thread holds on to some of what it has freed.
const QUIET_BEFORE_TIDYING: Duration = Duration::from_secs(15);

pub struct Tidier {
    pub store: Arc<Store>,
    pub peers: Arc<Peers>,
    pub needs_tidying: Arc<Notify>,
}

impl Tidier {
    /// Tidies once after each stretch of work.
    pub async fn run(self, mut changes: Receiver<RecentChanges>) {
        loop {
            changes.mark_unchanged();
            sleep(QUIET_BEFORE_TIDYING).await;
            if changes.has_changed().unwrap_or(false) {
                continue;
            }
            self.peers.servers.tidy();
            let store = self.store.clone();
            blocking(move || store.save_ledger_totals()).await;
            release_memory();
            tokio::select! {
                _ = changes.changed() => {}
                () = self.needs_tidying.notified() => {}
            }
        }
    }
}
