//! Frees old blobs and spent worktrees. Conversations and work that is not applied always stay.

use std::{collections::HashSet, fs, sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use reasonix_base::{blocking, errors::storage_problem};
use reasonix_config::Config;
use reasonix_proto::{
    BlobId, Problem, SessionView,
    review::{Freed, WorktreeState},
};

use crate::{
    scheduler::Scheduler,
    session::{SessionRequest, Settle},
};

impl Scheduler {
    /// Once a day, beginning a while after the start so as not to slow it.
    pub(super) async fn collect_daily(self: Arc<Self>) {
        for pause in [600].into_iter().chain(std::iter::repeat(86_400)) {
            tokio::time::sleep(Duration::from_secs(pause)).await;
            if let Err(problem) = self.collect(None, false).await {
                tracing::warn!("cannot free old data: {problem}");
            }
            self.untidy.notify_one();
        }
    }

    /// A person who asks gets spent worktrees freed at any age.
    pub async fn collect(self: &Arc<Self>, older_than: Option<SignedDuration>, asked: bool) -> Result<Freed, Problem> {
        let (now, mut freed) = (Timestamp::now(), Freed::default());
        let retention = older_than
            .map_or_else(|| Config::of_user(&self.places).map(|config| config.retention), |age| Ok(Some(age)))?;
        let is_old =
            move |view: &SessionView| retention.is_some_and(|age| now.duration_since(view.overview().updated) >= age);
        let mut expired = HashSet::new();
        for mut view in self.list(true).await {
            let state_of = |view: &SessionView| Some(view.goal()?.checkout.as_ref()?.state);
            let is_over = view
                .goal()
                .map_or(view.is_settled() && view.overview().request.is_none(), |goal| goal.standing.has_ended());
            let was_old = is_old(&view);
            if is_over && (asked || was_old) && state_of(&view) == Some(WorktreeState::Ready) {
                view = self.send(view.id(), SessionRequest::Settle(Settle::Free, None)).await.unwrap_or(view);
                if state_of(&view) == Some(WorktreeState::Removed) {
                    &mut freed.worktrees
                } else {
                    &mut freed.unapplied
                }
                .push(view.id());
            }
            if is_over && was_old && state_of(&view) != Some(WorktreeState::Ready) {
                expired.insert(view.id());
            }
        }

        // A live session may have stored a blob that its log does not name yet.
        let busy_since =
            self.board.views().iter().filter(|view| !view.is_settled()).map(|view| view.overview().updated).min();
        let untouched_since = busy_since.unwrap_or(now).min(now) - SignedDuration::from_millis(20);
        let this = self.clone();
        (freed.blobs, freed.bytes) = blocking(move || {
            let (store, mut wanted) = (&this.store, HashSet::new());
            for id in store.sessions() {
                let is_expired = expired.contains(&id);
                // The second line of a log names the environment, without which the session cannot go on.
                // An image is part of the conversation.
                let stays = |nth, line: &[u8]| {
                    !is_expired || nth <= 1 || line.windows(13).any(|part| part == br#""media_type":"#)
                };
                store.each_line(id, |nth, line| wanted.extend(ids_in(if stays(nth, line) { line } else { &[] })))?;
                if is_expired {
                    let _ = fs::remove_dir_all(store.temp_folder(id));
                }
            }
            this.peers.servers.sweep();
            for index in this.sites.prune_baselines(store) {
                wanted.extend(ids_in(&fs::read(&index).map_err(|error| storage_problem(&index, error))?));
            }
            Ok::<_, Problem>(store.blobs.sweep(&wanted, untouched_since.into()))
        })
        .await?;
        Ok(freed)
    }
}

/// Whatever could be a blob's id. That needs no knowledge of events, so it holds for later types and damaged lines too.
fn ids_in(text: &[u8]) -> impl Iterator<Item = BlobId> {
    text.split(|byte| *byte == b'"')
        .filter(|word| word.len() == 32)
        .filter_map(|word| String::from_utf8_lossy(word).into_owned().try_into().ok())
}
