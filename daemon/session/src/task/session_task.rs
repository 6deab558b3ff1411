//! The loop: decide, do the step, and decide again.

use std::ops::ControlFlow;

use reasonix_base::blocking;
use reasonix_core::{
    NextStep, decide,
    goal::{Explanation, GoalTrigger},
    host_text::abridge,
    verification::USER_COMMAND_SECONDS,
};
use reasonix_proto::{EventKind, WaitReason, event::Purpose, method::GoalDiff};
use tracing::{Instrument, info_span};

use super::wiring::SessionTask;
use crate::{
    control::{Interrupted, POLL_INTERVAL},
    loaded::hook_runs,
    parts::hooks,
    shared::diff_of,
    steps::{CallStep, Idle, StepResult, escalate::escalate, inputs, queueing},
};

/// How much of a call's subject the diagnostic log has.
const MAX_LOGGED_SUBJECT_BYTES: usize = 80;

impl SessionTask {
    /// Returns when the session has gone to rest or been removed, or the daemon is stopping.
    pub async fn run(mut self) {
        while !self.control.stopping().is_cancelled() {
            if Box::pin(self.decide_and_do()).await.is_break() {
                break;
            }
        }
        // The session's mark stays, so the next start goes on from here.
        if self.control.stopping().is_cancelled() {
            self.writes.end_jobs(&mut self.control.session).await;
            let _ = self.control.commit().await;
        }
        self.writes.shell.end_jobs().await;
    }

    async fn decide_and_do(&mut self) -> ControlFlow<()> {
        let inputs = inputs::gather(&self.control.session, &self.services.store);
        let step = decide(self.control.session.state(), &inputs);
        if step.is_work() {
            self.control.notifier.note_work();
        }
        let span = info_span!("step", kind = %<&str>::from(&step), replies = self.control.session.state().steps);
        let work = async {
            if step == NextStep::Rest {
                return self.rest().await;
            }
            // The state of a step is large, and a session at rest should not hold room for it.
            match Box::pin(self.do_step(step)).await {
                Ok(Some(idle)) if idle.is_at_rest => Box::pin(self.rest()).await,
                Ok(Some(idle)) => self.idle(idle).await,
                // A step that was interrupted has staged its reason, which the next decision acts on.
                Ok(None) | Err(_) => ControlFlow::Continue(()),
            }
        };
        work.instrument(span).await
    }

    async fn do_step(&mut self, step: NextStep) -> StepResult {
        let services = self.services.clone();
        match step {
            NextStep::Record(event) => self.control.session.stage(event),
            NextStep::AskModel => self.model_request().ask(&services.budget_locks).await?,
            NextStep::Summarise => self.model_request().summarise_on_request().await?,
            NextStep::AskWhetherToPlan => self.model_request().ask_whether_to_plan().await?,
            NextStep::RunCall(call) => {
                let span =
                    info_span!("call", tool = call.name, id = call.id.0, subject = self.loggable(call.subject()));
                self.call().run(call).instrument(span).await?
            }
            NextStep::RunUserCommand(Purpose::Setup, command) => return self.set_worktree_up(command).await,
            NextStep::RunUserCommand(purpose, command) => self.run_user_command(purpose, command).await?,
            NextStep::SurveyChanges => return self.check(&services).survey().await,
            NextStep::RunCheck(due) => {
                let span = info_span!("check", purpose = %due.purpose);
                return Box::pin(self.check(&services).run(due).instrument(span)).await;
            }
            NextStep::StartReview => Box::pin(self.start_review()).await,
            NextStep::Escalate(why) => {
                let models = self.models.clone();
                Box::pin(escalate(self.rewinding(), &models, why)).await;
                self.forget_briefing();
            }
            NextStep::AskPlanner(question) => {
                let CallStep { gate, subagents, .. } = self.call();
                subagents.ask_planner(&mut gate.control.session, gate.peer_tools, &question).await
            }
            NextStep::SuperviseSubagents => return self.supervision().run().await,
            NextStep::RunStopHooks(stop) => {
                let due_hooks = hook_runs::on_stop(&self.control.session, &stop);
                hooks::run_in_order(&mut self.control, due_hooks).await?;
                self.control.session.stage(EventKind::StopHooksFinished);
            }
            NextStep::PrepareWorktree => return self.worktree().prepare().await,
            NextStep::MendWorktree => return self.worktree().mend().await,
            NextStep::RefitWorktree => return self.worktree().refit().await,
            NextStep::CommitWorktree => return self.worktree().commit_before_end().await,
            // A failure is recorded in the log, and nobody waits to hear of it.
            NextStep::RemoveWorktree(state) => drop(self.worktree().finish_removal(state).await),
            NextStep::FinishApply(trees) => self.settling().finish_apply(trees).await?,
            NextStep::MergeBranch => return self.worktree().merge_branch().await,
            NextStep::FinishBranchMerge(notice) => return self.worktree().finish_branch_merge(notice).await,
            NextStep::FreeLandedWorktree => self.settling().free_after_landing().await,
            NextStep::FinishRewind(rewind) => self.rewinding().finish(rewind).await?,
            NextStep::ReportMissingFolder => {
                let (worktree_removed, why) = self.control.session.state().missing_folder_report();
                self.control.session.stage_all(worktree_removed);
                self.control.block(WaitReason::Stalled, why);
            }
            NextStep::AskQueue => {
                return queueing::ask_queue(
                    &mut self.control,
                    &services.store,
                    &services.index,
                    &services.directory,
                    &self.writes.shell,
                )
                .await;
            }
            NextStep::QueueNextRun(terms) => {
                return queueing::queue_next_run(&mut self.control, terms, &services.directory, &services.factory)
                    .await;
            }
            NextStep::WaitForDisk => return Ok(self.restore_disk_reserve().await),
            NextStep::LookForProvider => return self.look_for_provider().await,
            NextStep::Sleep(time) => {
                self.control.commit().await?;
                return Ok(Some(Idle::until(Some(time), self.control.session.journal.now())));
            }
            NextStep::Rest => unreachable!("resting may end the task, so the loop does it"),
        }
        Ok(None)
    }

    async fn run_user_command(&mut self, purpose: Purpose, command: String) -> Result<(), Interrupted> {
        let span = info_span!("call", ?purpose, subject = self.loggable(command.clone()));
        let result =
            self.call().gate.run_user_command(purpose, command, USER_COMMAND_SECONDS, None).instrument(span).await?;
        self.control.session.stage(EventKind::CheckFinished(result));
        Ok(())
    }

    async fn start_review(&mut self) {
        let session = &self.control.session;
        let (state, access, blobs) =
            (session.state().clone(), session.env.repository(), self.services.store.blobs.clone());
        let diff = blocking(move || diff_of(&state, access, &blobs, &GoalDiff::default())).await;
        let CallStep { gate, subagents, .. } = self.call();
        subagents.start_review(&mut gate.control.session, gate.peer_tools, diff).await
    }

    /// The command runs only if no goal with the same inputs has run it lately.
    async fn set_worktree_up(&mut self, command: String) -> StepResult {
        let turn = match self.worktree().look_for_setup_result(&command).await? {
            ControlFlow::Break(idle) => return Ok(idle),
            ControlFlow::Continue(turn) => turn,
        };
        self.run_user_command(Purpose::Setup, command).await?;
        self.worktree().keep_setup_result(turn).await
    }

    /// A call's subject as the diagnostic log may have it: short, and with no provider key.
    fn loggable(&self, mut subject: String) -> String {
        self.control.session.env.redactor().redact(&mut subject);
        abridge(&subject, MAX_LOGGED_SUBJECT_BYTES)
    }

    /// Gives a wait if the disk is still full.
    async fn restore_disk_reserve(&mut self) -> Option<Idle> {
        let store = self.services.store.clone();
        let problem = blocking(move || store.reserve.restore()).await.err()?;
        if self.control.session.journal.flush().await.is_ok() {
            self.services.index.publish_quietly(self.control.session.state().view());
        }
        self.control.show_storage_wait(&problem);
        Some(Idle::for_duration(POLL_INTERVAL))
    }

    async fn look_for_provider(&mut self) -> StepResult {
        let session = &mut self.control.session;
        session.env.refresh();
        let is_unconfigured =
            session.state().awaited_account_fault() == Some(reasonix_proto::event::Fault::Unconfigured);
        let own_model = session.configured_model(Some(&session.state().model_choice.lasting().model));
        if own_model.is_ok_and(|model| is_unconfigured || self.services.providers.take_turn_to_try_account(&model)) {
            session.move_goal(GoalTrigger::Resume, Explanation::default());
            return Ok(None);
        }
        self.control.commit().await?;
        Ok(Some(Idle::for_duration(POLL_INTERVAL)))
    }
}
