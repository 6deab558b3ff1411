//! Gives back what work has taken, once it is over.

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::Scheduler;
use crate::{blocking, process::release_memory};

const AT_REST: Duration = Duration::from_secs(3);
/// A client that keeps listing goals must not have the catalogue reopened each time.
const BETWEEN_REOPENINGS: Duration = Duration::from_secs(60);

impl Scheduler {
    pub(super) async fn tidy_at_rest(self: Arc<Self>) {
        let (mut stirs, mut pause) = (self.board.stirs(), Duration::ZERO);
        loop {
            let at_rest = async {
                sleep(pause).await;
                tokio::select! {
                    _ = stirs.changed() => {}
                    () = self.untidy.notified() => {}
                }
                while timeout(AT_REST, stirs.changed()).await.is_ok() {
                    sleep(AT_REST).await;
                }
            };
            if self.stopping.run_until_cancelled(at_rest).await.is_none() {
                return;
            }
            let store = self.store.clone();
            let has_reopened = blocking(move || {
                store.keep_balance();
                let reopens = store.catalogue.is_swollen() && !store.is_nearly_full();
                reopens.then(|| store.catalogue.reopen()).is_some()
            })
            .await;
            if has_reopened && !self.store.catalogue.is_complete() {
                self.clone().check_catalogue(false).await;
            }
            self.peers.servers.tidy();
            release_memory();
            pause = if has_reopened { BETWEEN_REOPENINGS } else { Duration::ZERO };
        }
    }
}
