//! Carries out a rewind: what it replaces is stored, then its intent is, and only then are files touched.

use reasonix_base::blocking;
use reasonix_core::rewind::{self, RewindPlan};
use reasonix_proto::{
    Code, EventKind, Problem,
    change::{FileChange, Left, Rewind, RewindReport, Scope, Target},
};
use reasonix_workspace::{WriteLock, restore};

use crate::{
    control::{Interrupted, SessionControl, refusal_while_at_work},
    parts::WorkspaceWrites,
};

pub struct RewindStep<'a> {
    pub control: &'a mut SessionControl,
    pub writes: &'a WorkspaceWrites,
}

/// Why a rewind leaves a file as it is.
#[derive(Debug, thiserror::Error)]
enum UnkeptFile {
    #[error(transparent)]
    Unreadable(#[from] restore::RestoreError),
    #[error("it holds a provider key, so it could not be kept")]
    HoldsKey,
    #[error(transparent)]
    NotStored(Problem),
}

impl RewindStep<'_> {
    /// With `dry_run`, it only reports what it would do, and the session need not have stopped.
    pub async fn run(&mut self, target: Target, scope: Scope, dry_run: bool) -> Result<RewindReport, Problem> {
        let lock = if dry_run { None } else { Some(self.lock_while_stopped().await?) };
        let RewindPlan { rewind, causes, mut left, cannot_undo } = self.plan(target, scope, dry_run).await?;
        let mut restored: Vec<FileChange> =
            rewind.changes.iter().zip(causes).map(|(change, by)| FileChange { by, ..change.clone() }).collect();
        let (to, conversation) = (rewind.to.clone(), rewind.conversation.is_some());
        if let Some(lock) = lock
            && (conversation || !rewind.changes.is_empty())
        {
            let journal = &mut self.control.session.journal;
            journal.append(vec![EventKind::RewindStarted(rewind.clone())]).await?;
            journal.reload().await?;
            let failed = self.write_files(lock, rewind).await;
            restored.retain(|change| failed.iter().all(|left| left.path != change.path));
            left.extend(failed);
            self.control.session.journal.flush().await?;
        }
        let session = &self.control.session;
        let mut warnings = Vec::from_iter(self.writes.lease_warning(session, session.state().root()));
        if session.state().worktree().is_some_and(|worktree| worktree.applied != worktree.base) {
            warnings.push("what you have applied or landed of this goal stays in your own files".into());
        }
        Ok(RewindReport { to, conversation, restored, left, cannot_undo, warnings })
    }

    /// The start of a rewind of all that the session has changed, if it has changed anything. `decide` then finishes it.
    pub async fn event_to_take_all_files_back(&self) -> Result<Option<EventKind>, Problem> {
        let RewindPlan { rewind, .. } = self.plan(Target::Turn(1), Scope::Files, false).await?;
        Ok((!rewind.changes.is_empty()).then_some(EventKind::RewindStarted(rewind)))
    }

    async fn lock_while_stopped(&mut self) -> Result<WriteLock, Problem> {
        self.require_stopped()?;
        self.writes.end_jobs(&mut self.control.session).await;
        self.control.session.journal.flush().await?;
        let cancel = self.control.new_cancellation();
        let (lock, _) = self.writes.take_lock(self.control, &cancel).await.map_err(|Interrupted| {
            Problem::new(Code::Stopping, "the rewind was stopped before it began", "Run it again.")
        })?;
        // A command may have set the session to work while it waited for the lock.
        self.require_stopped().map(|()| lock)
    }

    fn require_stopped(&self) -> Result<(), Problem> {
        let state = self.control.session.state();
        let is_stopped = state.standing().map_or(!state.is_working(), |standing| standing.is_settled());
        if is_stopped && state.open_request().is_none() { Ok(()) } else { Err(refusal_while_at_work(state, "pause")) }
    }

    /// Unless it is a `dry_run`, it also stores what each file holds now, so that the rewind can be undone.
    async fn plan(&self, target: Target, scope: Scope, dry_run: bool) -> Result<RewindPlan, Problem> {
        let session = &self.control.session;
        let (id, is_goal) = (session.id, session.state().goal.is_some());
        let (store, root, redactor) =
            (self.writes.store.clone(), session.state().root().to_owned(), session.env.redactor());
        blocking(move || {
            let mut kept = store.blobs.batch();
            let events = store.events(id)?;
            let respelled = rewind::paths_with_other_spellings(&events);
            let read_version = |path: &str| {
                if respelled.contains(path) && !reasonix_base::paths::has_exact_name(&root, path) {
                    return Ok(None);
                }
                let found = restore::read_current(&root, path)?;
                let Some((version, bytes)) = found else { return Ok(None) };
                if redactor.finds_key_in_bytes(&bytes) {
                    return Err(UnkeptFile::HoldsKey);
                } else if !dry_run {
                    kept.put(&bytes).map_err(UnkeptFile::NotStored)?;
                }
                Ok(Some(version))
            };
            let plan = rewind::plan(id, is_goal, &events, target, scope, read_version)?;
            kept.finish().map(|()| plan)
        })
        .await
    }

    /// Finishes a rewind that a crash has cut short.
    pub async fn finish(&mut self, rewind: Rewind) -> Result<(), Interrupted> {
        let locking = self.writes.workspace.clone().lock_for_writing(self.control.session.id);
        let lock = self.control.stopping().run_until_cancelled(locking).await.ok_or(Interrupted)?;
        self.write_files(lock, rewind).await;
        Ok(())
    }

    /// Returns the files that it could not restore after all.
    async fn write_files(&mut self, lock: WriteLock, rewind: Rewind) -> Vec<Left> {
        let session = &mut self.control.session;
        let rewound =
            self.writes.write_versions(session, lock, session.state().root().to_owned(), rewind.changes).await;
        let left = rewound.left.clone();
        session.stage(EventKind::RewindFinished(rewound));
        left
    }
}
