//! The methods for summaries, history, cost and memory.

use std::{collections::HashSet, path::Path};

use jiff::tz::TimeZone;
use reasonix_base::blocking;
use reasonix_config::Config;
use reasonix_context::memory::{FactAuthor, MemoryStore, NewFact};
use reasonix_core::{UserCommand, cost, history::SearchQuery};
use reasonix_proto::{
    Code, EventKind, Problem, SessionView,
    context::{Fact, Hit},
    cost::Bill,
    method::{CostGet, MemoryAdd, MemoryRemove, SessionCompact, SessionRecall, SessionSearch},
};
use reasonix_workspace::root_for;

use crate::{rpc::Host, session::SessionRequest};

const DEFAULT_HITS: usize = 30;
const MAX_HITS: usize = 1000;

pub async fn compact(host: Host, SessionCompact { id, focus, env }: SessionCompact) -> Result<SessionView, Problem> {
    let focus = focus.filter(|focus| !focus.trim().is_empty());
    host.send(id, SessionRequest::Order(UserCommand::Compact(focus), env)).await?;
    let view = host.until(id, |view| !view.overview().context.compacting).await?;
    match &view.overview().context.failure {
        Some(why) => Err(Problem::new(
            Code::Provider,
            format!("the summary failed: {why}"),
            "The conversation is as it was. Try again.",
        )),
        None => Ok(view),
    }
}

pub async fn search(host: Host, SessionSearch { query, id, limit }: SessionSearch) -> Result<Vec<Hit>, Problem> {
    let query = SearchQuery::new(&query)
        .ok_or_else(|| Problem::new(Code::InvalidParams, "the query is empty", "Give the words to look for."))?;
    if let Some(id) = id {
        host.view(id).await?;
    }
    let most = limit.unwrap_or(DEFAULT_HITS).min(MAX_HITS);
    blocking(move || {
        let mut hits = Vec::new();
        for session in id.map_or_else(|| host.store.sessions(), |id| vec![id]).into_iter().rev() {
            if hits.len() >= most {
                break;
            }
            match host.store.search(session, &query, most - hits.len()) {
                Ok(found) => hits.extend(found.into_iter().map(|(hit, _)| hit)),
                Err(problem) if id.is_some() => return Err(problem),
                Err(problem) => tracing::warn!(%session, "{problem}"),
            }
        }
        Ok(hits)
    })
    .await
}

pub async fn recall(host: Host, SessionRecall { id, seq }: SessionRecall) -> Result<String, Problem> {
    let event = host.events(id).await?.into_iter().find(|event| event.seq == seq);
    let whole = event.and_then(|event| reasonix_core::history::passage(&event.kind)?.whole);
    blocking(move || match whole.and_then(|whole| host.store.blobs.get(whole).ok()) {
        Some(bytes) => Ok(String::from_utf8_lossy(&bytes).into()),
        None => host.store.passage(id, seq).map(|(text, _)| text),
    })
    .await
}

/// One session's bill comes from its log, which is exact. The ledger has those of removed sessions too.
pub async fn cost(host: Host, CostGet { id }: CostGet) -> Result<Bill, Problem> {
    let Some(id) = id else {
        return blocking(move || Ok(cost::bill(host.store.ledger.charges()?, &TimeZone::system()))).await;
    };
    let (mut charges, mut unread, mut seen) = (Vec::new(), vec![id], HashSet::new());
    while let Some(session) = unread.pop() {
        let events = match host.events(session).await {
            Err(problem) if session != id && problem.code == Code::NotFound => continue,
            events => events?,
        };
        // What a fork shares is on its ancestor's bill.
        for event in events.rsplit(|event| matches!(event.kind, EventKind::Forked { .. })).next().unwrap_or_default() {
            charges.extend(event.kind.charge().map(|charge| (session, event.time, charge.clone())));
            if let EventKind::ChildStarted { child, .. } = event.kind
                && seen.insert(child)
            {
                unread.push(child);
            }
        }
    }
    charges.sort_by_key(|(_, time, _)| *time);
    Ok(cost::bill(charges.into_iter(), &TimeZone::system()))
}

pub async fn memory<T: Send + 'static>(
    host: Host,
    folder: impl AsRef<Path> + Send + 'static,
    work: impl FnOnce(MemoryStore) -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    blocking(move || work(MemoryStore::of(&host.places, &root_for(folder.as_ref())?))).await
}

pub async fn remember(
    host: Host,
    MemoryAdd { workspace, mut text, name, mut description, scope, pinned }: MemoryAdd,
) -> Result<Fact, Problem> {
    let keys = Config::of_user(&host.places)?.redactor(&Default::default());
    description.iter_mut().chain([&mut text]).for_each(|words| keys.clean(words));
    memory(host, workspace, move |memory| {
        memory.save(NewFact { name, description, body: text, scope, pinned }, FactAuthor::Person).map(|(fact, _)| fact)
    })
    .await
}

pub async fn forget(host: Host, MemoryRemove { workspace, name }: MemoryRemove) -> Result<Fact, Problem> {
    memory(host, workspace, move |memory| memory.forget(&name, FactAuthor::Person)).await
}
