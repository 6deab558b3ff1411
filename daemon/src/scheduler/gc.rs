//! Frees old blobs and spent worktrees. Conversations, and work that is neither applied nor discarded, always stay.

use std::{collections::HashSet, fs, sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use reasonix_base::{blocking, errors::storage_problem, trees};
use reasonix_config::Config;
use reasonix_peers::Peers;
use reasonix_proto::{
    BlobId, Problem, SessionId, SessionView,
    attention::AttentionReason,
    review::{Freed, WorktreeState},
    socket::Places,
};
use reasonix_session::{SessionDirectory, SessionIndex, SessionRequest, SessionServices, SettleAction};
use reasonix_store::Store;
use reasonix_workspace::{OpenWorkspaces, worktree::SharedCopies};
use tokio::sync::Notify;

/// The first collection waits this long, so as not to slow the start.
const FIRST_PAUSE: Duration = Duration::from_secs(600);
const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone)]
pub struct Collector {
    places: Arc<Places>,
    store: Arc<Store>,
    index: Arc<SessionIndex>,
    directory: Arc<SessionDirectory>,
    peers: Arc<Peers>,
    workspaces: Arc<OpenWorkspaces>,
    shared_copies: Arc<SharedCopies>,
}

/// Which of the worktrees that have nothing left to apply are freed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpentWorktrees {
    Old,
    /// A person has asked, so their age does not matter.
    All,
}

impl Collector {
    pub fn new(
        SessionServices { places, store, index, directory, peers, workspaces, shared_copies, .. }: &SessionServices,
    ) -> Self {
        Self {
            places: places.clone(),
            store: store.clone(),
            index: index.clone(),
            directory: directory.clone(),
            peers: peers.clone(),
            workspaces: workspaces.clone(),
            shared_copies: shared_copies.clone(),
        }
    }

    pub(super) async fn collect_daily(self, needs_tidying: Arc<Notify>) {
        for pause in [FIRST_PAUSE].into_iter().chain(std::iter::repeat(DAY)) {
            tokio::time::sleep(pause).await;
            if let Err(problem) = self.collect(None, SpentWorktrees::Old).await {
                tracing::warn!("cannot free old data: {problem}");
            }
            needs_tidying.notify_one();
        }
    }

    /// With no `older_than`, the config's `retention_days` says what is old.
    pub async fn collect(
        &self,
        older_than: Option<SignedDuration>,
        worktrees: SpentWorktrees,
    ) -> Result<Freed, Problem> {
        let now = Timestamp::now();
        let kept_for = Config::of_user(&self.places)?.retention;
        let retention = older_than.or(kept_for);
        let mut freed = Freed::default();
        let mut expired = HashSet::new();
        for listed in self.directory.all_sessions().await {
            // The listed view may be behind a log that has changed while its session was at rest.
            let Ok(mut view) = self.directory.view(listed.id()).await else { continue };
            if !is_over(&view) {
                continue;
            }
            // It holds only caches.
            let home = self.store.home_folder(view.id());
            if view.goal().is_some() || view.overview().parent.is_some() {
                let _ = blocking(move || trees::remove(&home)).await;
            }
            let is_old = retention.is_some_and(|age| now.duration_since(view.overview().updated) >= age);
            if (is_old || worktrees == SpentWorktrees::All) && worktree_state(&view) == Some(WorktreeState::Ready) {
                let has_expired = kept_for.is_some_and(|age| now.duration_since(view.overview().updated) >= age);
                let action = if has_expired { SettleAction::Expire } else { SettleAction::Free };
                let request = SessionRequest::settle_without_report(action);
                view = self.directory.send(view.id(), request).await.unwrap_or(view);
                match worktree_state(&view) {
                    Some(WorktreeState::Removed) => freed.worktrees.push(view.id()),
                    _ => freed.unapplied.push(view.id()),
                }
            }
            if is_old
                && worktree_state(&view) != Some(WorktreeState::Ready)
                && !self.store.kept_folder(view.id()).exists()
            {
                expired.insert(view.id());
            }
        }
        for id in self.store.kept() {
            let kept = self.store.kept_folder(id);
            let since = kept
                .metadata()
                .and_then(|folder| folder.modified())
                .ok()
                .and_then(|time| Timestamp::try_from(time).ok());
            // `--older-than` says how old a checkpoint must be, and leaves what a person may still want back.
            let is_due = since.zip(kept_for).is_some_and(|(since, age)| now.duration_since(since) >= age);
            if is_due && blocking(move || reasonix_workspace::worktree::purge(&kept)).await.is_ok() {
                freed.purged.push(id);
            }
        }
        // A session that is at work may have stored a blob that its log does not name yet.
        let working = self.index.views().into_iter().filter(|view| !view.is_settled());
        let unused_since =
            working.map(|view| view.overview().updated).fold(now, Timestamp::min) - SignedDuration::from_millis(20);
        let this = self.clone();
        (freed.blobs, freed.bytes) = blocking(move || this.sweep(&expired, unused_since)).await?;
        Ok(freed)
    }

    /// Removes the blobs that nothing needs, and returns how many they were and their size.
    fn sweep(&self, expired: &HashSet<SessionId>, unused_since: Timestamp) -> Result<(u64, u64), Problem> {
        let mut wanted = HashSet::new();
        for id in self.store.sessions() {
            let is_expired = expired.contains(&id);
            self.store.each_line(id, |nth, line| {
                if !is_expired || outlives_retention(nth, line) {
                    wanted.extend(blob_ids_in(line));
                }
            })?;
            if is_expired {
                let _ = trees::remove(&self.store.temp_folder(id));
                let _ = trees::remove(&self.store.home_folder(id));
            }
        }
        for log in self.store.kept().into_iter().flat_map(|id| fs::read(self.store.kept_log(id))) {
            wanted.extend(blob_ids_in(&log));
        }
        self.peers.servers.sweep();
        self.shared_copies.sweep();
        for index in self.workspaces.prune_baselines(&self.store) {
            wanted.extend(blob_ids_in(&fs::read(&index).map_err(|error| storage_problem(&index, error))?));
        }
        Ok(self.store.blobs.sweep(&wanted, unused_since.into()))
    }
}

/// A session that a later version has written to is never over, since this version cannot tell.
fn is_over(view: &SessionView) -> bool {
    let overview = view.overview();
    match view.goal() {
        Some(goal) => goal.standing.has_ended(),
        None => view.is_settled() && overview.request.is_none() && overview.attention != Some(AttentionReason::Upgrade),
    }
}

fn worktree_state(view: &SessionView) -> Option<WorktreeState> {
    Some(view.goal()?.checkout.as_ref()?.state)
}

/// Whether the blobs on this line of a log stay for good. The second line names the environment, without which the
/// session cannot go on, and an image is part of the conversation.
fn outlives_retention(nth: usize, line: &[u8]) -> bool {
    const IMAGE_KEY: &[u8] = br#""media_type":"#;
    nth <= 1 || line.windows(IMAGE_KEY.len()).any(|part| part == IMAGE_KEY)
}

/// Whatever could be a blob's id. That needs no knowledge of events, so it holds for later types and damaged lines too.
fn blob_ids_in(text: &[u8]) -> impl Iterator<Item = BlobId> {
    text.split(|byte| *byte == b'"')
        .filter(|word| word.len() == 32)
        .filter_map(|word| String::from_utf8_lossy(word).into_owned().try_into().ok())
}
