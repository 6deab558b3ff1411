//! A session with nothing in flight: the requests that it takes only then, and its leaving memory.

use std::ops::ControlFlow;

use reasonix_base::blocking;
use reasonix_core::rewind::has_rewind_in_force;
use reasonix_proto::{Problem, Standing, WaitReason, review::WorktreeState};
use reasonix_store::FeedNotice;

use super::wiring::SessionTask;
use crate::{
    loaded::hook_runs,
    parts::Briefing,
    shared::{Envelope, ReplySender, SessionRequest},
    steps::{Idle, LONGEST_SLEEP},
};

impl SessionTask {
    /// Does nothing until the wait is over or a request comes. It breaks if the request removes the session.
    pub(super) async fn idle(&mut self, idle: Idle) -> ControlFlow<()> {
        let stopping = self.control.stopping().clone();
        tokio::select! {
            Some(envelope) = self.control.mailbox.0.recv() => self.take_request_at_rest(envelope).await,
            _ = stopping.run_until_cancelled(idle.wait()) => ControlFlow::Continue(()),
        }
    }

    /// Only now can the session be rewound, settled or removed, and only if its subagents have stopped too.
    async fn take_request_at_rest(&mut self, Envelope { request, reply }: Envelope) -> ControlFlow<()> {
        let state = self.control.session.state();
        let are_subagents_stopped = !state.subagents.is_at_work();
        match request {
            SessionRequest::Rewind { target, scope, dry_run, report } if are_subagents_stopped => {
                let result = self.rewinding().run(target, scope, dry_run).await;
                self.forget_briefing();
                self.control.reply_after_commit(reply, result.map(|done| drop(report.send(done))));
            }
            SessionRequest::Settle(action, report) if are_subagents_stopped => {
                let result = self.settling().run(action).await;
                self.control.reply_after_commit(reply, result.map(|done| drop(report.send(done))));
            }
            SessionRequest::Remove if are_subagents_stopped && !state.is_working() => return self.remove(reply).await,
            request => self.control.take_request(Envelope { request, reply }).await,
        }
        ControlFlow::Continue(())
    }

    /// A rewind may have taken back what the model was told, so everything must be looked at again.
    pub(super) fn forget_briefing(&mut self) {
        self.requests.briefing = Briefing::default();
    }

    async fn remove(&mut self, reply: ReplySender) -> ControlFlow<()> {
        if let Err(problem) = self.delete_files().await {
            let _ = reply.send(Err(problem));
            return ControlFlow::Continue(());
        }
        let session = &self.control.session;
        self.control.background_hooks.start(hook_runs::on_removal(session));
        self.services.peers.release(session.id);
        session.journal.feed().announce(FeedNotice::Removed);
        self.services.directory.forget(session.id, &mut self.control.mailbox, &Problem::no_session(session.id));
        let _ = reply.send(Ok(session.state().view()));
        ControlFlow::Break(())
    }

    async fn delete_files(&mut self) -> Result<(), Problem> {
        let is_committed = self.worktree().commit_files().await.is_ok();
        self.worktree().begin_removal(WorktreeState::Discarded).await?;
        for subagent in self.control.session.state().subagents.ids() {
            // One that a person has set to work of their own refuses, and stays.
            let _ = self.services.directory.send(subagent, SessionRequest::Remove).await;
        }
        let (store, state) = (self.services.store.clone(), self.control.session.state());
        // The work of a goal in place is in the user's files, unless it was discarded.
        let has_unlanded_work = match state.worktree() {
            Some(worktree) => worktree.applied != worktree.tip || !worktree.ignored.is_empty() || !is_committed,
            None => state.goal.is_some(),
        };
        let (id, is_in_place) = (state.id, state.worktree().is_none());
        blocking(move || {
            let is_kept = if is_in_place {
                has_rewind_in_force(&store.events(id).unwrap_or_default())
            } else {
                store.kept_folder(id).exists()
            };
            if has_unlanded_work && is_kept {
                return store.remove_keeping_log(id);
            }
            let _ = reasonix_workspace::worktree::purge(&store.kept_folder(id));
            store.remove(id)
        })
        .await
    }

    /// With nothing to do, a session leaves memory, unless it has a request open or jobs to keep. It breaks if it has.
    pub(super) async fn rest(&mut self) -> ControlFlow<()> {
        let state = self.control.session.state();
        let standing = state.standing();
        let has_open_request = state.open_request().is_some();
        // Work that only waits keeps its background jobs, such as a server that its next step needs.
        let will_go_on =
            has_open_request || matches!(standing, Some(Standing::Waiting(reason)) if reason != WaitReason::Paused);
        if !will_go_on {
            self.writes.end_jobs(&mut self.control.session).await;
        }
        self.writes.shell.sandbox.release().await;
        self.commit_or_break().await?;
        // The inbox is made of the views of loaded sessions.
        if has_open_request
            || self.writes.shell.running() > 0
            || self.control.session.state().peer_surfaces.form.is_some()
        {
            return self.idle(Idle::for_duration(LONGEST_SLEEP)).await;
        }
        self.writes.end_jobs(&mut self.control.session).await;
        let has_ended = standing.is_some_and(Standing::has_ended);
        let is_over = has_ended || self.control.session.state().is_subagent();
        if self.extensions.close(&mut self.control, &self.interceptors, is_over).await {
            // A command may have come while extensions were told.
            return ControlFlow::Continue(());
        }
        self.commit_or_break().await?;
        if let Ok(envelope) = self.control.mailbox.0.try_recv() {
            return self.take_request_at_rest(envelope).await;
        }
        // A chat may go on at any moment, so its peers stay until they are idle. So do those that a person has started
        // for a goal after its end.
        let session = &self.control.session;
        if is_over && self.requests.has_asked {
            self.services.peers.release(session.id);
        }
        let is_catalogued = session.journal.save_to_catalogue().await;
        let secrets = (standing.is_some() && (!has_ended || session.state().is_in_landing_queue()))
            .then(|| session.env.secrets());
        if self.services.directory.unload(session.id, &self.control.mailbox, is_catalogued, secrets) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// It breaks if the daemon stops while the disk is full.
    async fn commit_or_break(&mut self) -> ControlFlow<()> {
        if self.control.commit().await.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
