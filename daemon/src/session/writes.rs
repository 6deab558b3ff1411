//! A session's turn at the write lock, and the record of what changed in it.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use reasonix_base::{
    blocking,
    errors::{is_disk_full, storage_problem},
};
use reasonix_proto::{EventKind, Problem, change::Changes};
use reasonix_tools::CallContext;
use reasonix_workspace::WriteLock;
use tokio_util::sync::CancellationToken;

use crate::session::{LOOK_AGAIN, Leave, SessionTask};

/// Changes in one event. More go into further events.
const CHANGES_PER_EVENT: usize = 500;
/// How long a peer's call keeps the write lock. A slow peer, or one that asks a person, must not hold others up.
const PEER_TURN: Duration = Duration::from_secs(2);

impl SessionTask {
    /// The write lock, and whether it had to be waited for. `None` if the work was stopped first.
    pub(super) async fn take_turn(&mut self, cancel: &CancellationToken) -> Result<Option<(WriteLock, bool)>, Leave> {
        let holder = match self.site.try_turn(self.id) {
            Ok(turn) => return Ok(Some((turn, false))),
            Err(holder) => holder,
        };
        self.journal.stage(EventKind::LockAwaited { holder });
        self.commit().await?;
        let turn = cancel.run_until_cancelled(self.site.clone().turn(self.id));
        Ok(self.attend(cancel, turn).await.map(|turn| (turn, true)))
    }

    /// Returns the repositories inside the workspace, if the write is a command. `None` if the work was stopped first.
    pub(super) async fn begin_write(
        &mut self,
        turn: &Arc<WriteLock>,
        context: &Arc<CallContext>,
    ) -> Option<Vec<PathBuf>> {
        if let Some(warning) = self.lease_warning(context.gate.workspace.root()) {
            self.warn_once(warning);
        }
        loop {
            let (turn, shared) = (turn.clone(), context.clone());
            let (by_jobs, nested) = blocking(move || {
                let by_jobs = turn.job_changes(&shared.redactor);
                match shared.sandbox {
                    None => (by_jobs, Ok(Vec::new())),
                    Some(_) if shared.gate.holds_home => {
                        (by_jobs, Err(io::Error::other("it contains the home folder")))
                    }
                    Some(_) => (by_jobs, turn.before_command(&shared.redactor)),
                }
            })
            .await;
            by_jobs.into_iter().for_each(|changes| self.record_changes(changes));
            match nested {
                Ok(nested) => return Some(nested),
                Err(error) if is_disk_full(&error) => {
                    self.wait_for_room(&storage_problem(&self.host.store.baselines(), error), &context.cancel).await?
                }
                Err(why) => {
                    self.warn_once(format!(
                        "what commands change in this workspace is not recorded, and cannot be rewound: {why}"
                    ));
                    return Some(Vec::new());
                }
            }
        }
    }

    /// A job may have changed other files while a file tool wrote its `own`, as a watcher that it sets off does.
    pub(super) async fn end_edit(&mut self, turn: Arc<WriteLock>, own: &Changes) {
        let (keys, own) = (self.setting.redactor(), own.clone());
        blocking(move || turn.credit_jobs(&keys, &own)).await;
    }

    /// After a command. What it changed goes `into` this, if that is tracked.
    pub(super) async fn end_write(
        &mut self,
        turn: Arc<WriteLock>,
        into: Option<&mut Changes>,
        cancel: &CancellationToken,
    ) {
        let keys = self.setting.redactor();
        if let Some(into) = into {
            loop {
                let (turn, keys) = (turn.clone(), keys.clone());
                match blocking(move || turn.command_changes(&keys)).await {
                    Ok(changes) if changes.changes.len() <= CHANGES_PER_EVENT => *into = changes,
                    Ok(changes) => self.record_changes(changes),
                    // The baseline and the lock stay as they are, so nothing is lost by waiting.
                    Err(problem) if self.wait_for_room(&problem, cancel).await.is_some() => continue,
                    Err(problem) => self.warn_once(format!("what a command changed could not be recorded: {problem}")),
                }
                break;
            }
        }
        let has_jobs = self.shell.running() > 0;
        blocking(move || turn.end(has_jobs, &keys)).await;
    }

    /// Runs a peer's call. If that takes long, it gives `turn` up, and what it changes from then on is tracked as a
    /// background job's changes are.
    pub(super) async fn attend_briefly_locked<T>(
        &mut self,
        turn: &mut Option<Arc<WriteLock>>,
        cancel: &CancellationToken,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = std::pin::pin!(work);
        if let Ok(result) = self.attend(cancel, tokio::time::timeout(PEER_TURN, &mut work)).await {
            return result;
        }
        let (turn, keys) = (turn.take(), self.setting.redactor());
        let so_far = blocking(move || {
            let changes = turn.as_ref().and_then(|turn| turn.command_changes(&keys).ok());
            turn.iter().for_each(|turn| turn.end(true, &keys));
            changes
        });
        self.record_changes(so_far.await.unwrap_or_default());
        let result = self.attend(cancel, work).await;
        self.record_job_changes(self.shell.running() == 0).await;
        result
    }

    /// `None` if the work was stopped meanwhile.
    async fn wait_for_room(&mut self, problem: &Problem, cancel: &CancellationToken) -> Option<()> {
        self.show_storage_wait(problem);
        self.attend(cancel, cancel.run_until_cancelled(tokio::time::sleep(LOOK_AGAIN))).await
    }

    pub(super) fn lease_warning(&self, root: &Path) -> Option<String> {
        let top = self.journal.state().origin.parent.as_ref().map_or(self.id, |parent| parent.root);
        let holder = self.host.board.lease_holder(root).filter(|holder| *holder != top)?;
        Some(format!("goal {holder} is working in this folder too, so your changes and its own may cross"))
    }

    pub(super) fn record_changes(&mut self, changes: Changes) {
        events_for(changes).into_iter().for_each(|event| self.journal.stage(event));
    }

    /// Ends background jobs, and records what they changed.
    pub(super) async fn end_jobs(&mut self) {
        if self.shell.end_jobs().await {
            self.record_job_changes(true).await;
        }
    }

    async fn record_job_changes(&mut self, are_over: bool) {
        let (site, id, keys) = (self.site.clone(), self.id, self.setting.redactor());
        let found = blocking(move || {
            // If another session's command has the lock, the last changes are put down to that.
            let latest = site.try_turn(id).map(|turn| turn.job_changes(&keys)).unwrap_or_default();
            [latest, if are_over { site.forget_jobs(id) } else { Vec::new() }].concat()
        });
        found.await.into_iter().for_each(|changes| self.record_changes(changes));
    }
}

/// Events of bounded size for changes that no result carries.
pub fn events_for(mut changes: Changes) -> Vec<EventKind> {
    let mut events = Vec::new();
    while changes != Changes::default() {
        let rest = changes.changes.split_off(changes.changes.len().min(CHANGES_PER_EVENT));
        events.push(EventKind::FilesChanged(std::mem::replace(&mut changes, rest.into())));
    }
    events
}
