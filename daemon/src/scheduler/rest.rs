//! Gives back what work has taken, once it is over.

use std::{sync::Arc, time::Duration};

use reasonix_base::blocking;
use reasonix_network::clients::IDLE;
use tokio::{
    sync::watch::Receiver,
    time::{sleep, timeout},
};

use crate::{
    process::release_memory,
    scheduler::{Scheduler, board::Stirs},
};

const AT_REST: Duration = Duration::from_secs(3);
/// tokio keeps an idle thread for 10 s, and each holds on to some of what it has freed.
const THREADS_GONE: Duration = Duration::from_secs(12);
/// A pool looks for its idle connections only that often.
const CONNECTIONS_GONE: Duration = IDLE.saturating_mul(2);

impl Scheduler {
    pub(super) async fn tidy_at_rest(self: Arc<Self>) {
        let mut stirs = self.board.stirs();
        while self.tidy(&mut stirs).await.is_some() {}
    }

    /// Does more the longer the rest lasts, and returns when there is work again. `None` if the daemon stops.
    async fn tidy(self: &Arc<Self>, stirs: &mut Receiver<Stirs>) -> Option<()> {
        while !self.stays_quiet(stirs, AT_REST).await? {
            self.stopping.run_until_cancelled(sleep(AT_REST)).await?;
        }
        release_memory();
        if !self.stays_quiet(stirs, THREADS_GONE).await? {
            return Some(());
        }
        self.empty_caches().await;
        release_memory();
        if !self.stays_quiet(stirs, CONNECTIONS_GONE).await? {
            return Some(());
        }
        release_memory();
        tokio::select! {
            _ = stirs.changed() => Some(()),
            () = self.untidy.notified() => Some(()),
            () = self.stopping.cancelled() => None,
        }
    }

    async fn stays_quiet(&self, stirs: &mut Receiver<Stirs>, time: Duration) -> Option<bool> {
        Some(self.stopping.run_until_cancelled(timeout(time, stirs.changed())).await?.is_err())
    }

    async fn empty_caches(self: &Arc<Self>) {
        self.peers.servers.tidy();
        let store = self.store.clone();
        blocking(move || store.keep_balance()).await;
    }
}
