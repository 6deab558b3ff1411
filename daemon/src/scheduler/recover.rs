//! Start-up: puts unfinished sessions back to work, and mends the catalogue.

use std::sync::Arc;

use reasonix_base::{blocking, files, lock};
use reasonix_proto::{Code, Environment, EventKind, SessionView, authority::Mode};

use crate::{
    scheduler::Scheduler,
    session::{Journal, SessionEnv, SessionRequest, events_for},
};

impl Scheduler {
    pub(super) async fn recover(self: &Arc<Self>) {
        let this = self.clone();
        blocking(move || this.resume_marked()).await;
        if !self.store.catalogue.is_complete() {
            self.clone().check_catalogue(false).await;
        } else if self.store.crashed {
            self.tasks.spawn(self.clone().check_catalogue(false));
        }
    }

    fn resume_marked(self: &Arc<Self>) {
        self.store.catalogue.pending_goals().iter().for_each(|view| self.board.enrol(view));
        let mut journals = Vec::new();
        for id in self.store.marked() {
            match Journal::open(&self.store, id) {
                Ok(mut journal) => {
                    self.board.publish(journal.state().view());
                    if journal.state().is_working() {
                        journal.stage(EventKind::DaemonRestarted { crashed: self.store.crashed });
                    }
                    self.account_for_lost_call(&mut journal);
                    journals.push((id, journal));
                }
                // The crash came between its marker and its log, or in the middle of its removal.
                Err(problem) if problem.code == Code::NotFound => {
                    self.board.remove(id);
                    self.store.catalogue.remove(id);
                    self.store.unmark(id);
                }
                Err(problem) => {
                    self.board.remove(id);
                    tracing::warn!(session = %id, "{problem}");
                }
            }
        }
        // Only now does the queue know of them all.
        let mut live = lock(&self.live);
        live.extend(journals.into_iter().map(|(id, journal)| (id, self.spawn(id, Some(journal)))));
    }

    /// Clears up after a call that the daemon died in, and records what it had changed, before anything else can run in its workspace.
    fn account_for_lost_call(&self, journal: &mut Journal) {
        let state = journal.state();
        state.lost_writes().iter().for_each(|write| files::discard_draft(&state.root().join(&write.path)));
        if state.lost_a_command() && state.authority.permission_mode != Mode::ReadOnly {
            let keys = SessionEnv::load(self, state.id, &state.origin, Environment::new()).redactor();
            let events = self.site(state.root()).changes_since_crash(&keys).map_or_else(
                |problem| {
                    vec![EventKind::Warning {
                        text: format!("what a command changed could not be recorded: {problem}"),
                    }]
                },
                events_for,
            );
            events.into_iter().for_each(|event| journal.stage(event));
        }
    }

    /// Re-reads each log that the catalogue lacks or is behind on, or with `all` every one.
    pub async fn check_catalogue(self: Arc<Self>, all: bool) {
        let this = self.clone();
        let stale = blocking(move || {
            let catalogue = &this.store.catalogue;
            for id in catalogue.all(true).iter().map(SessionView::id).filter(|id| this.store.log_len(*id).is_none()) {
                catalogue.remove(id);
                this.board.remove(id);
            }
            let mut ids = this.store.sessions();
            ids.retain(|id| all || this.catalogued(*id).is_none());
            ids
        })
        .await;
        for id in stale {
            match self.send(id, SessionRequest::Look(None)).await {
                Err(problem) if problem.code == Code::Stopping => return,
                Err(problem) => tracing::warn!(session = %id, "{problem}"),
                Ok(_) => {}
            }
        }
        self.store.catalogue.set_complete();
    }
}
