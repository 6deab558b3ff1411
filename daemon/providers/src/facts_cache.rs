//! Keeps what servers have stated of their models, so that they are not asked at every step.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::lock;
use reasonix_config::ResolvedModel;
use tokio::time::Instant;

use crate::facts::ModelFacts;

/// How long what a server has stated holds.
const LIFETIME: Duration = Duration::from_secs(600);
/// A server that stated no window is asked again after this long, as it may have loaded the model since. The wait
/// grows with each such answer.
const FIRST_RETRY: Duration = Duration::from_secs(2);

struct CachedFacts {
    facts: ModelFacts,
    fetched_at: Instant,
    lifetime: Duration,
}

/// Its lock is held during a fetch, so that sessions which ask at once share one.
type FactsSlot = Arc<tokio::sync::Mutex<Option<CachedFacts>>>;

/// The facts of each model, by its name and address.
#[derive(Default)]
pub(crate) struct FactsCache(Mutex<HashMap<String, FactsSlot>>);

impl FactsCache {
    /// The facts of a model. `fetch` runs only if there are none, or if they have lapsed.
    pub(crate) async fn get_or_fetch(
        &self,
        model: &ResolvedModel,
        fetch: impl Future<Output = ModelFacts>,
    ) -> ModelFacts {
        let slot = lock(&self.0).entry(format!("{} {}", model.name, model.models_url)).or_default().clone();
        let mut cached = slot.lock().await;
        if let Some(cached) = cached.as_ref().filter(|cached| cached.fetched_at.elapsed() < cached.lifetime) {
            return cached.facts.clone();
        }
        let fetched = fetch.await;
        let (facts, lifetime) = match cached.take() {
            _ if fetched.window.is_some() => (fetched, LIFETIME),
            None => (fetched, FIRST_RETRY),
            Some(old) => {
                // A server that is down for a moment has not changed its window.
                let facts = if old.facts.window.is_some() { old.facts } else { fetched };
                (facts, (old.lifetime * 4).min(LIFETIME))
            }
        };
        *cached = Some(CachedFacts { facts: facts.clone(), fetched_at: Instant::now(), lifetime });
        facts
    }
}
