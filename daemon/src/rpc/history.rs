//! The methods that read what has happened in sessions: their points, their words, their cost and their blobs.

use std::{collections::HashSet, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Zoned;
use reasonix_base::blocking;
use reasonix_core::{
    cost,
    history::{SearchQuery, passage},
    rewind,
};
use reasonix_proto::{
    Code, Event, EventKind, Problem,
    change::Point,
    context::Hit,
    cost::Bill,
    method::{BlobGet, CostGet, SessionPoints, SessionRecall, SessionSearch, WorkspaceHistory},
};
use reasonix_session::SessionDirectory;
use reasonix_store::Store;
use reasonix_workspace::root_for;

const DEFAULT_HITS: usize = 30;
const MAX_HITS: usize = 1000;
/// The largest blob that fits in a line of the socket, once base 64 has made it a third longer.
const MAX_BLOB_BYTES: usize = 5 << 20;
/// The limits on what a client is given to recall with the arrow keys.
const MAX_RECALLED_SESSIONS: usize = 20;
const MAX_RECALLED_MESSAGES: usize = 500;
const MAX_RECALLED_LINE_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub struct HistoryMethods {
    pub directory: Arc<SessionDirectory>,
    pub store: Arc<Store>,
}

impl HistoryMethods {
    pub async fn points(self, SessionPoints { id }: SessionPoints) -> Result<Vec<Point>, Problem> {
        Ok(rewind::points(&self.directory.events(id).await?))
    }

    pub async fn search(
        self,
        SessionSearch { query, id, per_session, limit }: SessionSearch,
    ) -> Result<Vec<Hit>, Problem> {
        let query = SearchQuery::new(&query)
            .ok_or_else(|| Problem::new(Code::InvalidParams, "the query is empty", "Give the words to look for."))?;
        if let Some(id) = id {
            self.directory.view(id).await?;
        }
        let max_hits = limit.unwrap_or(DEFAULT_HITS).min(MAX_HITS);
        blocking(move || {
            let mut hits = Vec::new();
            for session in id.map_or_else(|| self.store.sessions(), |id| vec![id]).into_iter().rev() {
                if hits.len() >= max_hits {
                    break;
                }
                match self.store.search(session, &query, per_session.unwrap_or(max_hits).min(max_hits - hits.len())) {
                    Ok(found) => hits.extend(found.into_iter().map(|(hit, _)| hit)),
                    Err(problem) if id.is_some() => return Err(problem),
                    Err(problem) => tracing::warn!(%session, "{problem}"),
                }
            }
            Ok(hits)
        })
        .await
    }

    /// An output that was shortened is given whole, for as long as its blob is kept.
    pub async fn recall(self, SessionRecall { id, seq }: SessionRecall) -> Result<String, Problem> {
        let event = self.directory.events(id).await?.into_iter().find(|event| event.seq == seq);
        let whole_output = event.and_then(|event| passage(&event.kind)?.whole);
        blocking(move || match whole_output.and_then(|blob| self.store.blobs.get(blob).ok()) {
            Some(bytes) => Ok(String::from_utf8_lossy(&bytes).into()),
            None => self.store.passage(id, seq).map(|(text, _)| text),
        })
        .await
    }

    /// One session's bill comes from its log, which is exact. The whole bill comes from the ledger, which has the
    /// charges of removed sessions too.
    pub async fn cost(self, CostGet { id, days }: CostGet) -> Result<Bill, Problem> {
        let Some(id) = id else {
            return blocking(move || Ok(cost::bill(self.store.ledger.charges()?, &Zoned::now(), days))).await;
        };
        let mut charges = Vec::new();
        let mut unread_sessions = vec![id];
        let mut subagents = HashSet::new();
        while let Some(session) = unread_sessions.pop() {
            let events = match self.directory.events(session).await {
                Err(problem) if session != id && problem.code == Code::NotFound => continue,
                events => events?,
            };
            // What a fork shares is on its ancestor's bill.
            for event in
                events.rsplit(|event| matches!(event.kind, EventKind::Forked { .. })).next().unwrap_or_default()
            {
                charges.extend(event.kind.charge().map(|charge| (session, event.time, charge.clone())));
                if let EventKind::ChildStarted { child, .. } = event.kind
                    && subagents.insert(child)
                {
                    unread_sessions.push(child);
                }
            }
        }
        charges.sort_by_key(|(_, time, _)| *time);
        Ok(cost::bill(charges.into_iter(), &Zoned::now(), days))
    }

    pub async fn blob(self, BlobGet { id }: BlobGet) -> Result<String, Problem> {
        blocking(move || {
            if !self.store.blobs.has(id) {
                return Err(Problem::new(Code::NotFound, format!("{id} is not stored"), "`rx gc` may have freed it."));
            }
            let bytes = self.store.blobs.get(id)?;
            if bytes.len() > MAX_BLOB_BYTES {
                return Err(Problem::new(
                    Code::Limit,
                    format!("{id} is over {} MiB", MAX_BLOB_BYTES >> 20),
                    "It cannot be sent.",
                ));
            }
            Ok(BASE64_STANDARD.encode(bytes))
        })
        .await
    }

    /// What people have typed is read from the sessions' logs, so removing a session removes its messages here too.
    pub async fn typed_in_workspace(
        self,
        WorkspaceHistory { workspace }: WorkspaceHistory,
    ) -> Result<Vec<String>, Problem> {
        let mut sessions = self.directory.all_sessions().await;
        blocking(move || {
            let root = root_for(&workspace)?;
            sessions.retain(|view| view.overview().workspace == root && view.overview().parent.is_none());
            sessions.sort_by_key(|view| view.overview().updated);
            let mut messages = Vec::new();
            for view in &sessions[sessions.len().saturating_sub(MAX_RECALLED_SESSIONS)..] {
                let _ = self.store.each_line(view.id(), |_, line| messages.extend(typed_text_on(line)));
            }
            messages.dedup();
            Ok(messages.split_off(messages.len().saturating_sub(MAX_RECALLED_MESSAGES)))
        })
        .await
    }
}

/// What a person typed, if this line of a log records that.
fn typed_text_on(line: &[u8]) -> Option<String> {
    // The type is near the start of a line, and a look there saves parsing nearly all of them.
    let start = String::from_utf8_lossy(&line[..line.len().min(100)]);
    if line.len() >= MAX_RECALLED_LINE_BYTES || !start.contains("user_message") && !start.contains("command_typed") {
        return None;
    }
    match serde_json::from_slice::<Event>(line).ok()?.kind {
        EventKind::UserMessage { text, .. } => Some(text),
        EventKind::CommandTyped { command } => Some(format!("!{command}")),
        _ => None,
    }
}
