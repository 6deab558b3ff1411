//! Commits a session's events, and reads its mailbox while a step waits.

use std::{sync::Arc, time::Duration};

use reasonix_core::{UserCommand, goal::Explanation, landing::LandingCommand};
use reasonix_proto::{EventKind, Problem, WaitReason, review::Worktree};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{
    commands::{CommandHandler, refusal_while_at_work},
    forms::PeerForms,
    notifications::OwnerNotifier,
};
use crate::{
    loaded::{LoadedSession, ModelResolver, hook_runs, hook_runs::BackgroundHooks},
    shared::{Envelope, Mailbox, ReplySender, SessionIndex, SessionRequest, SessionServices},
};

/// How often a session looks for what it lacks, such as room on the disk or a key in the config.
pub const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A wait that lasts this long is noted in the diagnostic log, and again each time that its length has doubled.
const NOTEWORTHY_WAIT: Duration = Duration::from_secs(15);

/// A step cannot go on, and whatever explains that has been staged. The loop decides again.
///
/// A person has stopped the work, the daemon is stopping, an extension has objected, or a call waits for an answer.
pub struct Interrupted;

/// What each step of a session needs in order to wait: the session, its mailbox, and those who watch it.
pub struct SessionControl {
    pub session: LoadedSession,
    pub mailbox: Mailbox,
    pub background_hooks: BackgroundHooks,
    pub notifier: OwnerNotifier,
    index: Arc<SessionIndex>,
    stopping: CancellationToken,
    commands: CommandHandler,
    forms: PeerForms,
    /// Those whose requests have been taken, and who are answered once the effect is on disk.
    pending_replies: Vec<ReplySender>,
}

impl SessionControl {
    pub fn new(session: LoadedSession, mailbox: Mailbox, models: ModelResolver, services: &SessionServices) -> Self {
        let mut control = Self {
            notifier: OwnerNotifier::new(&session.state().view(), services),
            session,
            mailbox,
            background_hooks: BackgroundHooks { tasks: services.tasks.clone(), stopping: services.stopping.clone() },
            index: services.index.clone(),
            stopping: services.stopping.clone(),
            commands: CommandHandler { models },
            forms: PeerForms::default(),
            pending_replies: Vec::new(),
        };
        // Whoever waited for a form that the log has open was lost with the last daemon.
        control.forms.open_next(&mut control.session, &control.background_hooks);
        control
    }

    /// Cancelled when the daemon is to stop.
    pub fn stopping(&self) -> &CancellationToken {
        &self.stopping
    }

    /// A token for one piece of work, which [`Self::wait_for`] cancels if a person stops the session.
    pub fn new_cancellation(&self) -> CancellationToken {
        self.stopping.child_token()
    }

    /// Puts what is staged on disk, and then shows it. While the disk is full, the session waits here.
    pub async fn commit(&mut self) -> Result<(), Interrupted> {
        while let Err(problem) = self.session.journal.flush().await {
            self.show_storage_wait(&problem);
            tokio::select! {
                () = sleep(POLL_INTERVAL) => {}
                Some(envelope) = self.mailbox.0.recv() => drop(envelope.reply.send(Err(problem))),
                () = self.stopping.cancelled() => return Err(Interrupted),
            }
        }
        self.show();
        Ok(())
    }

    fn show(&mut self) {
        let view = self.session.state().view();
        self.index.publish(view.clone());
        self.notifier.notify(&self.session, &view);
        for reply in self.pending_replies.drain(..) {
            let _ = reply.send(Ok(view.clone()));
        }
    }

    /// Shows that the session waits for room on the disk, until its next commit.
    pub fn show_storage_wait(&mut self, problem: &Problem) {
        let view = self.index.publish_storage_wait(self.session.id, problem);
        if let Some(view) = &view {
            self.notifier.notify(&self.session, view);
        }
        for reply in self.pending_replies.drain(..) {
            let _ = reply.send(view.clone().ok_or_else(|| problem.clone()));
        }
    }

    /// Runs `work` to its end while taking requests, and cancels `cancel` if one of them is to stop.
    ///
    /// `what` completes "still waiting for", for the diagnostic log.
    pub async fn wait_for<T>(&mut self, what: &str, cancel: &CancellationToken, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        let began = Instant::now();
        let mut noteworthy = NOTEWORTHY_WAIT;
        loop {
            tokio::select! {
                biased;
                Some(envelope) = self.mailbox.0.recv(), if !cancel.is_cancelled() => {
                    // It is large and rare, and would otherwise be part of the future of every step that waits.
                    Box::pin(self.take_request(envelope)).await;
                    if self.session.state().is_stopping() {
                        cancel.cancel();
                    } else if self.session.journal.flush().await.is_ok() {
                        self.show();
                    }
                }
                result = &mut work => return result,
                () = sleep_until(began + noteworthy) => {
                    tracing::info!(seconds = noteworthy.as_secs(), "still waiting for {what}");
                    noteworthy *= 2;
                }
            }
        }
    }

    /// Like [`Self::wait_for`], for work that can simply be dropped when the session is stopped.
    pub async fn wait_unless_stopped<T>(
        &mut self,
        what: &str,
        work: impl Future<Output = T>,
    ) -> Result<T, Interrupted> {
        let cancel = self.new_cancellation();
        self.wait_for(what, &cancel, cancel.run_until_cancelled(work)).await.ok_or(Interrupted)
    }

    /// Takes a request that needs no step of its own. One that does is refused, since work is in flight.
    pub async fn take_request(&mut self, Envelope { request, reply }: Envelope) {
        // A goal that is handed back may have to wait at once, which is news to its owner.
        if let SessionRequest::Command(UserCommand::Landing(LandingCommand::HandBack(_)), _) = &request {
            self.notifier.note_work();
        }
        let Self { session, commands, forms, background_hooks, .. } = self;
        session.env.refresh();
        let result = match request {
            SessionRequest::Command(command, env) => commands.carry_out(session, command, env).await,
            SessionRequest::ApproveAlways { request, prefix, everywhere, saved_rules } => {
                let workspace = (!everywhere).then(|| session.state().origin.workspace.clone());
                commands.approve_always(session, request, prefix, workspace, saved_rules).await
            }
            SessionRequest::AboutHost(question) => {
                question.into_iter().for_each(|question| forms.take_host_question(question));
                forms.open_next(session, background_hooks);
                Ok(None)
            }
            SessionRequest::View(env) => {
                session.env.take_missing_keys(env.unwrap_or_default());
                Ok(None)
            }
            SessionRequest::FromPeer(message) => {
                forms.take_message(session, message);
                forms.open_next(session, background_hooks);
                Ok(None)
            }
            SessionRequest::AppliedUpTo(applied) => {
                let moved = session
                    .state()
                    .worktree()
                    .map(|old| EventKind::WorktreeChanged(Worktree { applied, ..old.clone() }));
                session.journal.append(Vec::from_iter(moved)).await.map(|()| None)
            }
            SessionRequest::Rewind { .. } | SessionRequest::Settle(..) => {
                Err(refusal_while_at_work(session.state(), "pause"))
            }
            SessionRequest::Remove => Err(refusal_while_at_work(session.state(), "cancel")),
        };
        let result = result.map(|form_answer| {
            if let Some(answer) = form_answer {
                forms.pass_to_peer(answer);
                forms.open_next(session, background_hooks);
            }
        });
        self.reply_after_commit(reply, result);
    }

    /// A refusal is sent at once. A success is answered with the view of the next commit.
    pub fn reply_after_commit(&mut self, reply: ReplySender, result: Result<(), Problem>) {
        match result {
            Ok(()) => self.pending_replies.push(reply),
            Err(problem) => drop(reply.send(Err(problem))),
        }
    }

    /// Stops the work, because a step has found that it cannot go on. The stop does not wait for the user's hooks.
    pub fn block(&mut self, reason: WaitReason, why: Explanation) {
        let Some(event) = self.session.state().blocking_event(reason, why) else { return };
        if let Some(stop) = self.session.state().work_stop(&event) {
            self.background_hooks.start(hook_runs::on_stop(&self.session, &stop));
        }
        self.session.stage(event);
    }
}
