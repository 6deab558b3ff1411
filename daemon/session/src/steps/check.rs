//! Runs a goal's check: in its turn, on the files that its purpose asks for, and in a copy wherever that can be had.

use std::{path::Path, sync::Arc};

use futures_util::FutureExt;
use reasonix_base::{blocking, content_id};
use reasonix_core::{host_text, test_changes::count_tests, verification::DueCheck};
use reasonix_proto::{
    BlobId, EventKind, Problem,
    event::{CheckCircumstances, CheckResult, Facts, Outcome, Purpose},
};
use reasonix_workspace::worktree::{SharedCopies, WorktreeManifest};

use super::{
    check_files::GoalFiles,
    gate_passage::{CopyForCheck, GatePassage},
    idle::StepResult,
    worktree::stall,
};
use crate::{
    control::Interrupted,
    shared::{CheckTurn, CheckTurns, SessionServices},
};

/// How much of a baseline's output is kept for other goals, from its end.
const SHARED_OUTPUT_BYTES: usize = 4000;

pub struct CheckStep<'a> {
    pub gate: GatePassage<'a>,
    pub services: &'a SessionServices,
}

impl<'a> CheckStep<'a> {
    /// Finds out what kinds of changes the goal has made. Its jobs end first, since they could change more.
    pub async fn survey(&mut self) -> StepResult {
        self.gate.writes.end_jobs(&mut self.gate.control.session).await;
        let files = self.goal_files();
        match blocking(move || files.survey_event()).await {
            Ok(event) => self.gate.control.session.stage(event),
            Err(problem) => return Ok(stall(self.gate.control, &self.services.store, problem)),
        }
        Ok(None)
    }

    pub async fn run(&mut self, due: DueCheck) -> StepResult {
        self.gate.control.session.refresh_config();
        if let Some(inputs) = self.inputs_of_shared_baseline().filter(|_| due.purpose == Purpose::Baseline) {
            return self.share_baseline(inputs).await.map(|()| None);
        }
        match self.run_once(due).await? {
            Ok(result) => self.gate.control.session.stage(EventKind::CheckFinished(result)),
            Err(problem) => return Ok(stall(self.gate.control, &self.services.store, problem)),
        }
        Ok(None)
    }

    fn goal_files(&self) -> GoalFiles {
        GoalFiles::of(&self.gate.control.session, self.services)
    }

    /// A hash of all that the check of this goal's start depends on. `None` once the model may have had a hand in that.
    fn inputs_of_shared_baseline(&self) -> Option<BlobId> {
        let session = &self.gate.control.session;
        let (state, config) = (session.state(), session.config());
        let (terms, worktree) = (&state.goal.as_ref()?.terms, state.worktree().filter(|_| state.account().steps == 0)?);
        let mut env = session.env.repository().env;
        // A shell changes these by itself, from one `rx goal add` to the next.
        env.retain(|name, _| !["_", "OLDPWD", "PWD", "SHLVL"].contains(&name.as_str()));
        let carried = WorktreeManifest::of(&worktree.path)?.fingerprint();
        let how = format!("{:?}", (&config.sandbox, session.rights().mode, &state.origin.added_folders));
        let inputs = (&state.origin.workspace, &worktree.base, &terms.verify, &terms.verify_in, carried, env, how);
        Some(content_id(&serde_json::to_vec(&inputs).ok()?))
    }

    /// The first goal with these inputs runs the check, alone too if need be, while the others wait for its result.
    async fn share_baseline(&mut self, inputs: BlobId) -> Result<(), Interrupted> {
        let (turns, shared): (&CheckTurns, &Arc<SharedCopies>) =
            (&self.services.check_turns, &self.services.shared_copies);
        let subject = inputs.to_string();
        let _first = self.wait_for_turn(shared.turn_at(Path::new(&subject), 1)).await?;
        if let Some(result) = turns.baseline(inputs) {
            self.gate.control.session.stage(EventKind::CheckFinished(result));
            return Ok(());
        }
        let mut latest = None;
        while let Some(due) =
            self.gate.control.session.state().goal.as_ref().and_then(|goal| goal.verification.due_baseline())
        {
            let result = self.run_once(due).await?.unwrap_or_else(|problem| not_run(due.purpose, &problem));
            self.gate.control.session.stage(EventKind::CheckFinished(result.clone()));
            if result.outcome == Outcome::Interrupted {
                return Err(Interrupted);
            }
            latest = Some(result);
        }
        if let Some(result) =
            latest.filter(|result| matches!(result.outcome, Outcome::Ok | Outcome::Error | Outcome::TimedOut))
        {
            let shared = CheckResult {
                output: host_text::ending(&result.output, SHARED_OUTPUT_BYTES).into(),
                circumstances: CheckCircumstances { shared: true, ..result.circumstances },
                facts: Facts { exit_code: result.facts.exit_code, ..Facts::default() },
                ..result
            };
            turns.share_baseline(inputs, shared);
        }
        Ok(())
    }

    async fn wait_for_turn<T>(&mut self, turn: impl Future<Output = T>) -> Result<T, Interrupted> {
        let mut turn = std::pin::pin!(turn);
        if let Some(turn) = turn.as_mut().now_or_never() {
            return Ok(turn);
        }
        self.gate.control.session.stage(EventKind::CheckAwaited);
        self.gate.control.commit().await?;
        self.gate.control.wait_unless_stopped("its check's turn", turn).await
    }

    /// The inner error is a fault of the host's or of the repository's, without which the goal has no verdict.
    async fn run_once(
        &mut self,
        DueCheck { purpose, is_alone, time_limit }: DueCheck,
    ) -> Result<Result<CheckResult, Problem>, Interrupted> {
        let at_once = if is_alone { 1 } else { self.gate.control.session.config().max_checks };
        let services = self.services;
        let turn: CheckTurn = self.wait_for_turn(services.check_turns.take(at_once)).await?;
        let files = self.goal_files();
        let (command, commit, is_in_place) =
            (files.command.clone(), files.commit_for(purpose), files.worktree.is_none());
        let mut result = if is_in_place && purpose == Purpose::Verify {
            let result = self.gate.run_user_command(purpose, command.clone(), time_limit, None).await;
            self.gate.writes.end_jobs(&mut self.gate.control.session).await;
            result?
        } else {
            match self.run_in_copy(purpose, time_limit, files).await? {
                Ok(result) => result,
                Err(problem) if !is_in_place && matches!(purpose, Purpose::Verify | Purpose::HeldTests) => {
                    return Ok(Err(problem));
                }
                Err(problem) => not_run(purpose, &problem),
            }
        };
        // A person may have given the goal another check meanwhile.
        if self.goal_files().command != command {
            result.outcome = Outcome::Interrupted;
        }
        let (blobs, whole, output) = (services.store.blobs.clone(), result.facts.full_output, result.output.clone());
        let tests = blocking(move || match whole.and_then(|id| blobs.get(id).ok()) {
            Some(bytes) => count_tests(&String::from_utf8_lossy(&bytes)),
            None => count_tests(&output),
        });
        result.circumstances =
            CheckCircumstances { commit, beside_others: turn.was_shared(), tests: tests.await, ..result.circumstances };
        Ok(Ok(result))
    }

    async fn run_in_copy(
        &mut self,
        purpose: Purpose,
        time_limit: u64,
        files: GoalFiles,
    ) -> Result<Result<CheckResult, Problem>, Interrupted> {
        let SessionServices { workspaces, store, places, .. } = self.services;
        let (command, shell) = (files.command.clone(), self.gate.writes.shell.clone());
        // A layer of the goal's must not be in use while the copy shows it.
        shell.sandbox.release().await;
        let cancel = self.gate.control.new_cancellation();
        let copy = match self
            .gate
            .control
            .wait_for("a copy to check", &cancel, blocking(move || files.copy_for(purpose)))
            .await
        {
            Ok(copy) => copy,
            Err(problem) => return Ok(Err(problem)),
        };
        let result = if cancel.is_cancelled() {
            Err(Interrupted)
        } else {
            let place = CopyForCheck {
                root: copy.root().into(),
                temp: copy.temp_folder(),
                state: workspaces.of(copy.root(), store, places),
            };
            self.gate.run_user_command(purpose, command, time_limit, Some(place)).await
        };
        shell.end_jobs().await;
        shell.sandbox.release().await;
        let root = self.gate.control.session.state().root();
        let result = result.map(|result| CheckResult { output: copy.with_paths_in(root, &result.output), ..result });
        blocking(move || drop(copy)).await;
        result.map(Ok)
    }
}

fn not_run(purpose: Purpose, problem: &Problem) -> CheckResult {
    CheckResult::plain(purpose, Outcome::NotRun, problem.message.clone())
}
