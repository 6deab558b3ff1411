//! Applies a worktree goal: its changes go into the user's files, and are not committed.

use reasonix_base::blocking;
use reasonix_core::host_text::first_names;
use reasonix_proto::{
    Code, EventKind, Problem, SessionId, Standing,
    change::Left,
    landing::{AppliedFile, AppliedTrees},
    review::{Settlement, Worktree, WorktreeState},
    verdict::Verdict,
};
use reasonix_workspace::{WriteLock, git::Repository, landing::apply::ApplyPlan, worktree::WorktreeManifest};
use tokio::time::timeout;

use super::{
    idle::LONGEST_SLEEP,
    settle::{SettleStep, ignored_files_warning},
    worktree::WorktreeStep,
};
use crate::{
    control::Interrupted,
    shared::{SessionRequest, SettleAction, git_problem},
};

impl SettleStep<'_> {
    pub(super) async fn apply(&mut self) -> Result<Settlement, Problem> {
        self.worktree.commit_files().await?;
        if self.worktree.control.session.state().worktree().is_some_and(|own| own.applied != own.base) {
            self.notice_outcome().await?;
        }
        // The user may have taken the changes of an earlier goal out again, or in by hand.
        for (predecessor, _) in self.worktree.predecessors().await {
            let _ = self
                .worktree
                .directory
                .send(predecessor, SessionRequest::settle_without_report(SettleAction::Refresh))
                .await;
        }
        let own = self.own_worktree()?;
        let lock = self.lock_checkout().await?;
        let (repository, plan) = self.plan_apply(&own).await?;
        let changes = plan.paths().map(|path| AppliedFile { path: path.clone() }).collect();
        let started = EventKind::ApplyStarted { commit: own.tip.clone(), changes, trees: Some(plan.trees.clone()) };
        self.worktree.control.session.journal.append(vec![started]).await?;
        let mut settlement = self.write_files(lock, repository, plan, Vec::new()).await;
        self.worktree.control.session.journal.flush().await?;

        settlement.warnings.extend((!own.ignored.is_empty()).then(|| ignored_files_warning(&own)));
        settlement.warnings.extend(self.warning_of_edited_setup_files());
        for folder in self.submodules_with_changes().await.unwrap_or_default() {
            settlement
                .warnings
                .push(format!("files in a submodule cannot be applied, and stay in {}", folder.display()));
        }
        if !settlement.files.is_empty() {
            settlement.warnings.extend(self.warning_of_unfinished_work());
        }
        Ok(settlement)
    }

    fn own_worktree(&self) -> Result<Worktree, Problem> {
        let state = self.worktree.control.session.state();
        state.worktree().filter(|own| own.state != WorktreeState::Discarded).cloned().ok_or_else(|| {
            let hint =
                format!("It has not started, or it was discarded, which `rx goal restore {}` takes back.", state.id);
            Problem::new(Code::WrongState, format!("goal {} has no worktree to apply", state.id), hint)
        })
    }

    /// Merges the goal's changes, after those of the goals that it built on.
    async fn plan_apply(&self, own: &Worktree) -> Result<(Repository, ApplyPlan), Problem> {
        let predecessors = self.unapplied_predecessors().await;
        let all = predecessors
            .iter()
            .map(|(_, worktree)| worktree)
            .chain([own])
            .filter(|worktree| worktree.has_unapplied_changes());
        let ranges: Vec<(String, String)> =
            all.map(|worktree| (worktree.applied.clone(), worktree.tip.clone())).collect();
        let (id, access) = (self.worktree.control.session.id, self.worktree.control.session.env.repository());
        let planned = blocking(move || {
            access.open().and_then(|repository| Ok((ApplyPlan::make(&repository, &ranges)?, repository)))
        });
        match planned.await.map_err(|error| git_problem(error, &own.path))? {
            (Ok(plan), repository) => Ok((repository, plan)),
            (Err(files), _) => Err(Problem::new(
                Code::Conflict,
                format!("nothing was applied, because these files conflict: {}", first_names(&files)),
                format!(
                    "Change them and apply again. Or commit your work and run `rx goal land {id}`, which has the goal resolve the conflict."
                ),
            )),
        }
    }

    async fn lock_checkout(&self) -> Result<WriteLock, Problem> {
        let state = self.worktree.control.session.state();
        let holder = match self.checkout.try_lock_for_writing(state.id) {
            Ok(lock) => return Ok(lock),
            Err(holder) => holder,
        };
        timeout(LONGEST_SLEEP, self.checkout.clone().lock_for_writing(state.id)).await.map_err(|_| {
            let message = format!("session {holder} holds the write lock of {}", state.origin.workspace.display());
            Problem::new(Code::WrongState, message, "Try again when its command ends.")
        })
    }

    fn warning_of_edited_setup_files(&self) -> Option<String> {
        let state = self.worktree.control.session.state();
        let (manifest, changed) = (WorktreeManifest::of(state.root())?, state.changed.paths());
        let edited: Vec<String> =
            manifest.made_by_setup().iter().filter(|path| changed.contains(*path)).cloned().collect();
        (!edited.is_empty()).then(|| {
            format!(
                "the set-up command made these files, so the goal's changes to them stay in {}: {}",
                state.root().display(),
                first_names(&edited)
            )
        })
    }

    fn warning_of_unfinished_work(&self) -> Option<String> {
        let state = self.worktree.control.session.state();
        let (id, goal) = (state.id, state.goal.as_ref()?);
        if goal.standing() != Standing::Completed {
            Some(format!("goal {id} is {}, so this may be unfinished work", goal.standing()))
        } else {
            match goal.verification.verdict() {
                (Verdict::Verified, _) => None,
                (Verdict::TestsChanged | Verdict::ReviewFailed, Some(why)) => {
                    Some(format!("goal {id} is not verified: {why}"))
                }
                _ => goal
                    .terms
                    .verify
                    .as_ref()
                    .map(|_| format!("goal {id} has not passed its check since its files last changed")),
            }
        }
    }

    /// Finishes an apply that a crash has cut short.
    pub async fn finish_apply(&mut self, trees: Option<AppliedTrees>) -> Result<(), Interrupted> {
        let control = &self.worktree.control;
        let locking = self.checkout.clone().lock_for_writing(control.session.id);
        let lock = control.stopping().run_until_cancelled(locking).await.ok_or(Interrupted)?;
        let (access, root) = (control.session.env.repository(), control.session.state().root().to_owned());
        let resumed = match (trees, self.own_worktree()) {
            (Some(trees), _) => {
                let resume = move || {
                    access.open().and_then(|repository| Ok((ApplyPlan::resume(&repository, trees)?, repository)))
                };
                blocking(resume).await.map_err(|error| git_problem(error, &root))
            }
            (None, Ok(own)) => self.plan_apply(&own).await.map(|(repository, plan)| ((plan, Vec::new()), repository)),
            (None, Err(problem)) => Err(problem),
        };
        match resumed {
            Ok(((plan, left), repository)) => drop(self.write_files(lock, repository, plan, left).await),
            Err(problem) => {
                self.worktree.control.session.stage(EventKind::ApplyFinished { left: vec![all_files_left(problem)] })
            }
        }
        Ok(())
    }

    async fn unapplied_predecessors(&self) -> Vec<(SessionId, Worktree)> {
        self.worktree
            .predecessors()
            .await
            .into_iter()
            .filter(|(_, worktree)| worktree.has_unapplied_changes())
            .collect()
    }

    /// The goals that this one built on are told before the apply ends, so that a crash in between has it done again.
    async fn write_files(
        &mut self,
        lock: WriteLock,
        repository: Repository,
        plan: ApplyPlan,
        mut left: Vec<Left>,
    ) -> Settlement {
        let predecessors = self.unapplied_predecessors().await;
        let WorktreeStep { control, writes, directory, .. } = &mut self.worktree;
        let mut warnings = Vec::from_iter(writes.lease_warning(&control.session, repository.checkout()));
        let (files, redactor) = (plan.paths().cloned().collect(), control.session.env.redactor());
        let written = blocking(move || {
            lock.job_changes(&redactor);
            let written = plan.write(&repository);
            lock.after_write(false, &redactor);
            written
        });
        left.extend(written.await.err().map(all_files_left));
        let mut with = Vec::new();
        for (predecessor, worktree) in predecessors.into_iter().filter(|_| left.is_empty()) {
            if let Err(problem) = directory.send(predecessor, SessionRequest::AppliedUpTo(worktree.tip)).await {
                warnings.push(format!("goal {predecessor} was applied too, and could not be told so: {problem}"));
            }
            with.push(predecessor);
        }
        control.session.stage(EventKind::ApplyFinished { left: left.clone() });
        Settlement { files, with, left, warnings }
    }
}

/// Git does not say which files it has written before it fails.
fn all_files_left(why: impl ToString) -> Left {
    Left { path: "some of the work".into(), why: why.to_string() }
}
