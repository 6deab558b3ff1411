//! A session's use of its workspace's write lock, and the record of what changes while it or its jobs write.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use reasonix_base::{
    Umask, blocking,
    errors::{is_disk_full, storage_problem},
};
use reasonix_proto::{
    EventKind, Problem,
    authority::Confinement,
    change::{Changes, FileChange, Rewound},
};
use reasonix_store::Store;
use reasonix_tools::{CallContext, SessionShell};
use reasonix_workspace::{PathsToProtect, WorkspaceState, WriteLock, restore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    control::{Interrupted, POLL_INTERVAL, SessionControl},
    loaded::LoadedSession,
    shared::SessionIndex,
};

/// How many changes one event holds. More go into further events.
const CHANGES_PER_EVENT: usize = 500;
/// How long a peer's call keeps the write lock. A slow peer, or one that asks a person, must not hold others up.
const MAX_LOCK_TIME_OF_PEER: Duration = Duration::from_secs(2);

/// The folder that a session works in, and the commands that it has running there.
pub struct WorkspaceWrites {
    pub workspace: Arc<WorkspaceState>,
    pub shell: Arc<SessionShell>,
    pub index: Arc<SessionIndex>,
    pub store: Arc<Store>,
}

impl WorkspaceWrites {
    /// The write lock, and whether it had to be waited for.
    pub async fn take_lock(
        &self,
        control: &mut SessionControl,
        cancel: &CancellationToken,
    ) -> Result<(WriteLock, bool), Interrupted> {
        let id = control.session.id;
        let holder = match self.workspace.try_lock_for_writing(id) {
            Ok(lock) => return Ok((lock, false)),
            Err(holder) => holder,
        };
        control.session.stage(EventKind::LockAwaited { holder });
        control.commit().await?;
        let what = format!("the write lock, which session {holder} had");
        let lock = control
            .wait_for(&what, cancel, cancel.run_until_cancelled(self.workspace.clone().lock_for_writing(id)))
            .await;
        Ok((lock.ok_or(Interrupted)?, true))
    }

    /// Records what background jobs have changed so far. Before a command it also takes the baseline, and returns what
    /// the command must not change.
    pub async fn before_write(
        &self,
        control: &mut SessionControl,
        lock: &Arc<WriteLock>,
        context: &Arc<CallContext>,
    ) -> Result<PathsToProtect, Interrupted> {
        if let Some(warning) = self.lease_warning(&control.session, context.gate.workspace.root()) {
            control.session.warn_once(warning);
        }
        self.take_back_guarded(&mut control.session).await;
        let is_command = context.sandbox.is_some();
        let untracked = |why: &dyn std::fmt::Display| {
            format!("what commands change in this workspace is not recorded, and cannot be rewound: {why}")
        };
        if is_command && context.gate.holds_home {
            control.session.warn_once(untracked(&"it contains the home folder"));
        }
        let needs_baseline = is_command && !context.gate.holds_home;
        loop {
            let (lock, redactor) = (lock.clone(), context.redactor.clone());
            let (by_jobs, baseline) = blocking(move || {
                (
                    lock.job_changes(&redactor),
                    if needs_baseline { lock.before_command(&redactor) } else { Ok(PathsToProtect::default()) },
                )
            })
            .await;
            control.session.stage_all(by_jobs.into_iter().flat_map(change_events));
            match baseline {
                Ok(to_protect) => return Ok(to_protect),
                Err(error) if is_disk_full(&error) => {
                    wait_for_room(control, &storage_problem(&self.store.baselines(), error), &context.cancel).await?
                }
                Err(error) => {
                    control.session.warn_once(untracked(&error));
                    return Ok(PathsToProtect::default());
                }
            }
        }
    }

    /// Before a command in the sandbox, notes what that sandbox cannot protect.
    pub async fn guard(&self, context: &CallContext, nested_repositories: Vec<PathBuf>) -> std::io::Result<()> {
        let gate = &context.gate;
        let is_in_place = gate.worktree.is_none();
        let (mut roots, mut linked) = (gate.guarded.clone(), Vec::new());
        match context.sandbox {
            None | Some(Confinement::None) => return Ok(()),
            Some(Confinement::Landlock) if is_in_place => {
                roots.extend(
                    nested_repositories
                        .into_iter()
                        .chain(Some(gate.workspace.root().join(".git")).filter(|git| git.exists())),
                );
                linked.extend(
                    gate.irreplaceable
                        .iter()
                        .filter(|path| {
                            path.is_file() && gate.sandbox_policy.access(path) == reasonix_sandbox::PathAccess::Read
                        })
                        .cloned(),
                );
            }
            Some(Confinement::Landlock) => {}
            Some(_) if is_in_place => roots.retain(|file| !file.exists()),
            Some(_) => return Ok(()),
        }
        let workspace = self.workspace.clone();
        blocking(move || workspace.guarded.guard(roots, linked)).await
    }

    /// Puts back what has changed among the guarded files. Warns people of that, and gives the words for the model.
    pub async fn take_back_guarded(&self, session: &mut LoadedSession) -> Option<String> {
        let (workspace, repository) = (self.workspace.clone(), session.env.repository());
        let warning =
            blocking(move || workspace.guarded.take_back(&repository, reasonix_config::only_tightens)).await?;
        session.warn_once(warning);
        Some("\n[The command changed .git, the project's settings or a file that cannot be checkpointed, and the host took that back. It needs outside_sandbox.]".into())
    }

    /// After any write. A job could change the guarded files at any moment, where the sandbox lets it write them all.
    pub async fn guard_against_jobs(&self, context: &CallContext) {
        if self.shell.running() > 0 && context.gate.sandbox == Confinement::Landlock {
            let workspace = self.workspace.clone();
            let _ = blocking(move || workspace.guarded.guard_again()).await;
        }
    }

    /// After a file tool has made its `own` changes. A job may have changed other files meanwhile, as a file watcher
    /// that the edit sets off does.
    pub async fn after_edit(&self, session: &LoadedSession, lock: Arc<WriteLock>, own: Changes) {
        let redactor = session.env.redactor();
        blocking(move || lock.attribute_to_jobs(&redactor, &own)).await;
    }

    /// After a command. Gives the changes for its result, and records in events of their own any that are too many.
    pub async fn after_command(
        &self,
        control: &mut SessionControl,
        lock: Arc<WriteLock>,
        context: &CallContext,
    ) -> Changes {
        let redactor = control.session.env.redactor();
        let mut for_result = Changes::default();
        // A workspace that contains the home folder is not tracked.
        let mut is_accounted_for = context.gate.holds_home;
        while !is_accounted_for {
            let (lock, redactor) = (lock.clone(), redactor.clone());
            is_accounted_for = true;
            match blocking(move || lock.command_changes(&redactor)).await {
                Ok(changes) if changes.changes.len() <= CHANGES_PER_EVENT => for_result = changes,
                Ok(changes) => control.session.stage_all(change_events(changes)),
                // The baseline and the lock stay as they are, so nothing is lost by waiting.
                Err(problem) if wait_for_room(control, &problem, &context.cancel).await.is_ok() => {
                    is_accounted_for = false
                }
                Err(problem) => {
                    control.session.warn_once(format!("what a command changed could not be recorded: {problem}"))
                }
            }
        }
        let has_jobs = self.shell.running() > 0;
        blocking(move || lock.after_write(has_jobs, &redactor)).await;
        for_result
    }

    /// Runs a peer's call that holds the write lock. If the call takes long, the lock is taken out of `lock` and given
    /// up, and what the peer changes from then on is tracked as a background job's changes are.
    pub async fn run_peer_call<T>(
        &self,
        control: &mut SessionControl,
        lock: &mut Option<Arc<WriteLock>>,
        cancel: &CancellationToken,
        work: impl Future<Output = T>,
    ) -> T {
        let what = "the peer to answer";
        let mut work = std::pin::pin!(work);
        if let Ok(result) = control.wait_for(what, cancel, timeout(MAX_LOCK_TIME_OF_PEER, &mut work)).await {
            return result;
        }
        if let Some(lock) = lock.take() {
            let redactor = control.session.env.redactor();
            let so_far = blocking(move || {
                let changes = lock.command_changes(&redactor);
                lock.after_write(true, &redactor);
                changes
            });
            control.session.stage_all(change_events(so_far.await.unwrap_or_default()));
        }
        let result = control.wait_for(what, cancel, work).await;
        self.record_job_changes(&mut control.session, self.shell.running() == 0).await;
        result
    }

    /// Writes recorded versions of files under `root`, for a rewind.
    pub async fn write_versions(
        &self,
        session: &LoadedSession,
        lock: WriteLock,
        root: PathBuf,
        changes: Vec<FileChange>,
    ) -> Rewound {
        let (blobs, redactor) = (self.store.blobs.clone(), session.env.redactor());
        let umask = Umask::of(&session.env.for_commands());
        blocking(move || {
            lock.job_changes(&redactor);
            let written = restore::restore(&root, &blobs, changes, umask);
            lock.after_write(false, &redactor);
            written
        })
        .await
    }

    /// Says so if a goal that this session does not work for has the lease of `root`.
    pub fn lease_warning(&self, session: &LoadedSession, root: &Path) -> Option<String> {
        let own_goal = session.state().origin.parent.as_ref().map_or(session.id, |parent| parent.root);
        let holder = self.index.lease_holder(root).filter(|holder| *holder != own_goal)?;
        Some(format!("goal {holder} is working in this folder too, so your changes and its own may cross"))
    }

    /// Ends the background jobs, and records what they changed.
    pub async fn end_jobs(&self, session: &mut LoadedSession) {
        if self.shell.end_jobs().await {
            if let Ok(_lock) = self.workspace.try_lock_for_writing(session.id) {
                self.take_back_guarded(session).await;
            }
            self.record_job_changes(session, true).await;
        }
    }

    async fn record_job_changes(&self, session: &mut LoadedSession, have_jobs_ended: bool) {
        let (workspace, id, redactor) = (self.workspace.clone(), session.id, session.env.redactor());
        let found = blocking(move || {
            // If another session's command has the lock, the last changes are put down to that command.
            let mut found =
                workspace.try_lock_for_writing(id).map(|lock| lock.job_changes(&redactor)).unwrap_or_default();
            if have_jobs_ended {
                found.extend(workspace.forget_jobs(id));
            }
            found
        });
        session.stage_all(found.await.into_iter().flat_map(change_events));
    }
}

async fn wait_for_room(
    control: &mut SessionControl,
    problem: &Problem,
    cancel: &CancellationToken,
) -> Result<(), Interrupted> {
    control.show_storage_wait(problem);
    control
        .wait_for("room on the disk", cancel, cancel.run_until_cancelled(sleep(POLL_INTERVAL)))
        .await
        .ok_or(Interrupted)
}

/// Events of bounded size for changes that no result carries.
pub fn change_events(mut changes: Changes) -> Vec<EventKind> {
    let mut events = Vec::new();
    while changes != Changes::default() {
        let rest = changes.changes.split_off(changes.changes.len().min(CHANGES_PER_EVENT));
        events.push(EventKind::FilesChanged(std::mem::replace(&mut changes, rest.into())));
    }
    events
}
