//! Remembers which keys a provider refuses or has no balance for, so that one request finds out when that is mended.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use reasonix_base::{content_id, lock};
use reasonix_config::ResolvedModel;
use reasonix_proto::{BlobId, event::Fault};
use tokio::time::Instant;

const PAUSE_WITHOUT_BALANCE: Duration = Duration::from_secs(30);
/// Some providers lock out a client that keeps sending a bad key.
const PAUSE_AFTER_BAD_KEY: Duration = Duration::from_secs(300);

/// For each refused pair of a server and a key, when it is next tried, and the pause between tries.
#[derive(Default)]
pub(crate) struct RefusedAccounts(Mutex<HashMap<BlobId, (Instant, Duration)>>);

fn account_of(model: &ResolvedModel) -> BlobId {
    let key = model.key.as_ref().map_or("", |(key, _)| key);
    content_id(format!("{} {} {key} {:?}", model.url, model.name, model.headers).as_bytes())
}

impl RefusedAccounts {
    /// `fault` is that of a request which has just ended, or `None` if it got its reply.
    pub(crate) fn note(&self, model: &ResolvedModel, fault: Option<Fault>) {
        let mut refused = lock(&self.0);
        let pause = match fault {
            Some(Fault::Balance) => PAUSE_WITHOUT_BALANCE,
            Some(Fault::Key) => PAUSE_AFTER_BAD_KEY,
            None if !refused.is_empty() => return refused.retain(|account, _| *account != account_of(model)),
            _ => return,
        };
        refused.insert(account_of(model), (Instant::now() + pause, pause));
    }

    /// True for all who ask if the account is not known to be refused, and else for one of them after each pause.
    pub(crate) fn take_turn_to_try(&self, model: &ResolvedModel) -> bool {
        let mut refused = lock(&self.0);
        let Some((next_try, pause)) = refused.get_mut(&account_of(model)) else { return true };
        let is_due = *next_try <= Instant::now();
        if is_due {
            *next_try = Instant::now() + *pause;
        }
        is_due
    }
}
