//! Start-up: puts unfinished sessions back to work, and mends the catalogue.

use std::sync::Arc;

use reasonix_base::{blocking, trees};
use reasonix_proto::{Code, EventKind, SessionView};
use reasonix_session::{
    Journal, SessionDirectory, SessionIndex, SessionRequest, SessionServices, account_for_lost_call,
};
use reasonix_store::Store;
use reasonix_workspace::worktree;

use super::ledger_repair::{InterruptedSession, restore_lost_charges};

const MAX_LEDGER_BYTES_BEFORE_START: u64 = 4 << 20;

pub(super) async fn recover(services: &Arc<SessionServices>) {
    let for_resuming = services.clone();
    blocking(move || resume_marked_sessions(&for_resuming)).await;
    // A goal that has stopped sends a notification that it still owes as soon as it is loaded.
    for mark in std::fs::read_dir(services.store.owed_notifications()).into_iter().flatten().flatten() {
        let id = mark.file_name().to_string_lossy().parse();
        if id.and_then(|id| services.directory.post(id, SessionRequest::View(None))).is_err() {
            let _ = std::fs::remove_file(mark.path());
        }
    }
    let repair = CatalogueRepair::new(services);
    if !services.store.catalogue.is_complete() {
        // Lists would be wrong until this is done, so clients wait for it.
        repair.run(LogsToRead::Stale).await;
    } else if services.store.crashed {
        services.tasks.spawn(async move { repair.run(LogsToRead::Stale).await });
    }
}

fn resume_marked_sessions(services: &SessionServices) {
    let SessionServices { store, index, directory, .. } = services;
    if store.crashed {
        let litter = services.shared_copies.litter();
        tokio::task::spawn_blocking(move || litter.iter().for_each(|folder| drop(trees::remove(folder))));
        if let Err(error) = worktree::mark_all_suspect(store) {
            tracing::warn!(%error, "cannot note that the worktrees must be checked");
        }
    }
    if let Ok(config) = reasonix_config::Config::of_user(&services.places) {
        index.note_max_active(config.max_active_goals);
    }
    for view in store.catalogue.pending_goals() {
        view.goal().into_iter().for_each(|goal| index.note_goal_at_rest(goal));
    }
    let mut journals = Vec::new();
    for id in store.marked() {
        match Journal::open(store, id) {
            Ok(mut journal) => {
                index.publish(journal.state().view());
                if journal.state().is_working() {
                    journal.stage(EventKind::DaemonRestarted { crashed: store.crashed });
                }
                account_for_lost_call(&mut journal, services);
                journals.push(journal);
            }
            // The crash came between the session's mark and its log, or in the middle of its removal.
            Err(problem) if problem.code == Code::NotFound => {
                index.remove(id);
                store.catalogue.remove(id);
                store.unmark(id);
            }
            Err(problem) => {
                tracing::warn!(session = %id, "{problem}");
                directory.note_unloadable(id, &problem);
            }
        }
    }
    if store.crashed && !journals.is_empty() {
        let interrupted = |journal: &Journal| {
            let state = journal.state();
            let goal = directory.peek(state.origin.parent.as_ref().map_or(state.id, |parent| parent.root));
            (
                state.id,
                InterruptedSession {
                    last_seq: state.seq,
                    group: goal.and_then(|view| view.goal()?.terms.group.clone()),
                },
            )
        };
        let (store, sessions, size) = (store.clone(), journals.iter().map(interrupted).collect(), store.ledger.size());
        let restore =
            move || restore_lost_charges(&store, sessions, size).inspect_err(|problem| tracing::warn!("{problem}"));
        // A ledger that takes long to read is read while the work goes on.
        if size < MAX_LEDGER_BYTES_BEFORE_START {
            drop(restore())
        } else {
            drop(services.tasks.spawn_blocking(restore))
        }
    }
    // No task starts before this, since only now does the queue know of every goal.
    directory.start_all(journals);
}

/// Brings the catalogue into line with the logs.
#[derive(Clone)]
pub struct CatalogueRepair {
    store: Arc<Store>,
    index: Arc<SessionIndex>,
    directory: Arc<SessionDirectory>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LogsToRead {
    /// Those that the catalogue lacks or is behind on.
    Stale,
    All,
}

impl CatalogueRepair {
    pub fn new(SessionServices { store, index, directory, .. }: &SessionServices) -> Self {
        Self { store: store.clone(), index: index.clone(), directory: directory.clone() }
    }

    /// Loads each of those sessions, which puts its view in the catalogue when it goes to rest.
    pub async fn run(&self, logs: LogsToRead) {
        let Self { store, index, directory } = self.clone();
        let to_load = blocking(move || {
            for id in store.catalogue.all_sessions().iter().map(SessionView::id).filter(|id| !directory.exists(*id)) {
                store.catalogue.remove(id);
                index.remove(id);
            }
            let mut ids = store.sessions();
            ids.retain(|id| logs == LogsToRead::All || directory.catalogued(*id).is_none());
            ids
        });
        for id in to_load.await {
            match self.directory.send(id, SessionRequest::View(None)).await {
                Err(problem) if problem.code == Code::Stopping => return,
                Err(problem) => tracing::warn!(session = %id, "{problem}"),
                Ok(_) => {}
            }
        }
        self.store.catalogue.set_complete();
    }
}
