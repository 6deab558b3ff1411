//! Carries out a rewind: what it replaces is stored, then its intent, and only then are files touched.

use std::path::PathBuf;

use reasonix_base::blocking;
use reasonix_core::rewind::{RewindPlan, plan};
use reasonix_proto::{
    Code, EventKind, Problem,
    change::{FileChange, Left, Rewind, RewindReport, Rewound, Scope, Target},
};
use reasonix_workspace::{WriteLock, restore};

use crate::session::{Leave, SessionTask};

impl SessionTask {
    pub(super) async fn rewind(
        &mut self,
        target: Target,
        scope: Scope,
        dry_run: bool,
    ) -> Result<RewindReport, Problem> {
        let state = self.journal.state();
        let is_stopped = state.goal.as_ref().map_or(!state.is_working(), |goal| goal.standing().is_settled());
        if !dry_run && (!is_stopped || state.open_request().is_some()) {
            return Err(self.at_work("pause"));
        }
        let turn = match dry_run {
            true => None,
            false => {
                self.end_jobs().await;
                self.journal.flush().await?;
                let stopped =
                    || Problem::new(Code::Stopping, "the rewind was stopped before it began", "Run it again.");
                Some(self.take_turn(&self.host.stopping.child_token()).await.ok().flatten().ok_or_else(stopped)?.0)
            }
        };
        let state = self.journal.state();
        // An order may have come while it waited for the lock.
        if !dry_run && state.goal.as_ref().map_or(state.is_working(), |goal| !goal.standing().is_settled()) {
            return Err(self.at_work("pause"));
        }
        let (id, store, root, is_goal) =
            (self.id, self.host.store.clone(), state.root().to_owned(), state.goal.is_some());
        let (len, keys) = (self.journal.feed().stored(), self.setting.redactor());
        let RewindPlan { rewind, causes, mut left, cannot_undo } = blocking(move || {
            let mut kept = store.blobs.batch();
            let current = |path: &str| {
                let found = restore::current(&root, path)?;
                match &found {
                    Some((_, bytes)) if keys.finds_in_bytes(bytes) => {
                        return Err("it holds a provider key, so it could not be kept".into());
                    }
                    Some((_, bytes)) if !dry_run => kept.put(bytes).map(drop).map_err(|problem| problem.message)?,
                    _ => {}
                }
                Ok(found.map(|(version, _)| version))
            };
            let plan = plan(id, &store.events(id, len)?, (target, scope, is_goal), current)?;
            kept.finish().map(|()| plan)
        })
        .await?;

        let mut restored: Vec<FileChange> =
            rewind.changes.iter().zip(causes).map(|(change, by)| FileChange { by, ..change.clone() }).collect();
        let (to, conversation) = (rewind.to.clone(), rewind.conversation.is_some());
        if let Some(turn) = turn.filter(|_| conversation || !rewind.changes.is_empty()) {
            self.journal.append(vec![EventKind::RewindStarted(rewind.clone())]).await?;
            self.journal.reload().await?;
            self.looked = Default::default();
            let failed = self.restore(turn, rewind).await;
            restored.retain(|change| failed.iter().all(|left| left.path != change.path));
            left.extend(failed);
            self.journal.flush().await?;
        }
        Ok(RewindReport {
            to,
            conversation,
            restored,
            left,
            cannot_undo,
            warnings: self.lease_warning(self.journal.state().root()).into_iter().collect(),
        })
    }

    /// Finishes a rewind that a crash cut short.
    pub(super) async fn resume_rewind(&mut self, rewind: Rewind) -> Result<(), Leave> {
        let turn = self.host.stopping.run_until_cancelled(self.site.clone().turn(self.id)).await.ok_or(Leave)?;
        self.restore(turn, rewind).await;
        Ok(())
    }

    /// Returns the files that it could not restore after all.
    async fn restore(&mut self, turn: WriteLock, rewind: Rewind) -> Vec<Left> {
        let rewound = self.write_versions(turn, self.journal.state().root().to_owned(), rewind.changes).await;
        let left = rewound.left.clone();
        self.journal.stage(EventKind::RewindFinished(rewound));
        left
    }

    pub(super) async fn write_versions(&mut self, turn: WriteLock, root: PathBuf, changes: Vec<FileChange>) -> Rewound {
        let (blobs, keys) = (self.host.store.blobs.clone(), self.setting.redactor());
        blocking(move || {
            turn.job_changes(&keys);
            let written = restore::restore(&root, &blobs, changes);
            turn.end(false, &keys);
            written
        })
        .await
    }
}
