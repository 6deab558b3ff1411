//! Has one request put a prefix in a provider's cache before the others that share it are sent.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use reasonix_base::lock;
use reasonix_proto::BlobId;
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

/// A request waits no longer than this for the one that warms the cache.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// No provider keeps a prefix for less than this.
const SHORTEST_LIFETIME: Duration = Duration::from_secs(300);

/// The prefixes that have lately been sent, each with when, and with a signal that closes once its reply has begun.
#[derive(Default)]
pub(crate) struct WarmPrefixes(Mutex<HashMap<BlobId, (Instant, watch::Receiver<()>)>>);

/// The request that holds this is the first with its prefix. Dropping it lets the others go.
pub(crate) struct Warming {
    _others_wait: watch::Sender<()>,
}

impl WarmPrefixes {
    /// Returns at once to the first request with this prefix, and to the others when its reply has begun.
    pub(crate) async fn wait_or_warm(&self, prefix: BlobId) -> Option<Warming> {
        let mut first_request = {
            let mut prefixes = lock(&self.0);
            prefixes.retain(|_, (sent, _)| sent.elapsed() < SHORTEST_LIFETIME);
            let Some((sent, first_request)) = prefixes.get_mut(&prefix) else {
                let (sender, receiver) = watch::channel(());
                prefixes.insert(prefix, (Instant::now(), receiver));
                return Some(Warming { _others_wait: sender });
            };
            *sent = Instant::now();
            first_request.clone()
        };
        let _ = timeout(LONGEST_WAIT, first_request.changed()).await;
        None
    }
}
