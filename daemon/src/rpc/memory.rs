//! The methods for the facts that are remembered from one session to the next.

use std::{path::PathBuf, sync::Arc};

use reasonix_base::blocking;
use reasonix_config::Config;
use reasonix_context::memory::{FactAuthor, MemoryStore, NewFact};
use reasonix_proto::{
    Problem,
    context::Fact,
    method::{MemoryAdd, MemoryList, MemoryRemove},
    socket::Places,
};
use reasonix_workspace::root_for;

pub async fn list(places: Arc<Places>, MemoryList { workspace }: MemoryList) -> Result<Vec<Fact>, Problem> {
    with_memory(places, workspace, |memory| Ok(memory.facts())).await
}

pub async fn add(
    places: Arc<Places>,
    MemoryAdd { workspace, mut text, name, mut description, scope, pinned }: MemoryAdd,
) -> Result<Fact, Problem> {
    let redactor = Config::of_user(&places)?.redactor(&Default::default());
    description.iter_mut().chain([&mut text]).for_each(|words| redactor.redact(words));
    let fact = NewFact { name, description, body: text, scope, pinned };
    with_memory(places, workspace, move |memory| memory.save(fact, FactAuthor::Person).map(|(fact, _)| fact)).await
}

pub async fn remove(places: Arc<Places>, MemoryRemove { workspace, name }: MemoryRemove) -> Result<Fact, Problem> {
    with_memory(places, workspace, move |memory| memory.forget(&name, FactAuthor::Person)).await
}

async fn with_memory<T: Send + 'static>(
    places: Arc<Places>,
    folder: PathBuf,
    work: impl FnOnce(MemoryStore) -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    blocking(move || work(MemoryStore::of(&places, &root_for(&folder)?))).await
}
