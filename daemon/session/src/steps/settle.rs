//! What a person does with a goal's changes: applying them, discarding them, restoring them, or freeing their worktree.

use std::path::PathBuf;

use reasonix_base::{blocking, errors::storage_problem};
use reasonix_core::{DecisionInputs, NextStep, UserCommand, decide, host_text::first_names, rewind};
use reasonix_proto::{
    Code, EventKind, Problem, SessionId, Standing,
    change::{FileChange, RewindReport, Scope, Target},
    event::Stop,
    review::{Settlement, WorktreeState},
    verdict::Verdict,
};
use reasonix_workspace::{WorkspaceState, WriteLock, changed_files, merge, worktree, worktree::WorktreeManifest};
use tokio::time::timeout;

use super::{idle::LONGEST_SLEEP, inputs, rewind::RewindStep, worktree::WorktreeStep};
use crate::{
    control::{Interrupted, refusal_while_at_work},
    shared::{SessionRequest, SettleAction, git_problem},
};

/// How many of the files that have changed since a check are named.
const MAX_NAMED_EDITS: usize = 5;

pub struct SettleStep<'a> {
    pub worktree: WorktreeStep<'a>,
    /// The user's own checkout, which is another folder than the one that a worktree goal works in.
    pub checkout: std::sync::Arc<WorkspaceState>,
}

impl SettleStep<'_> {
    pub async fn run(&mut self, action: SettleAction) -> Result<Settlement, Problem> {
        let state = self.worktree.control.session.state();
        let goal = state.goal.as_ref().ok_or_else(|| Problem::not_a_goal(state.id))?;
        let is_discard_before_start = action == SettleAction::Discard && goal.began.is_none();
        if !goal.standing().is_settled() && !is_discard_before_start {
            return Err(refusal_while_at_work(state, "pause"));
        }
        match action {
            SettleAction::Apply if goal.terms.worktree => self.apply().await,
            SettleAction::Apply => {
                let note = format!("goal {} worked in place, so its changes are in your files already", state.id);
                Ok(Settlement { warnings: vec![note], ..Settlement::default() })
            }
            SettleAction::Discard if goal.terms.worktree => {
                self.cancel_unless_ended().await?;
                self.worktree.begin_removal(WorktreeState::Discarded).await.map(|()| Settlement::default())
            }
            SettleAction::Discard => self.discard_in_place().await,
            SettleAction::Refresh => self.notice_edits().await.map(|()| Settlement::default()),
            SettleAction::Mend => self.worktree.mend_if_suspect().await.map(|()| Settlement::default()),
            SettleAction::Restore if goal.terms.worktree => self.restore().await.map(|()| Settlement::default()),
            SettleAction::Restore => self.restore_in_place().await,
            SettleAction::Free | SettleAction::Expire => self.free(action).await.map(|()| Settlement::default()),
        }
    }

    /// Records it if someone has changed the goal's files since they were checked, or has changed them back.
    async fn notice_edits(&mut self) -> Result<(), Problem> {
        self.worktree.mend_if_suspect().await?;
        let session = &mut self.worktree.control.session;
        let (state, access) = (session.state(), session.env.repository());
        let checked = state.goal.as_ref().and_then(|goal| goal.verification.checked_commit()).map(String::from);
        let mut edited = match (state.worktree().cloned(), checked) {
            (Some(record), Some(commit)) => {
                let find =
                    move || access.open().and_then(|repository| worktree::edited_since(&repository, &record, &commit));
                blocking(find).await.map_err(|error| git_problem(error, state.root()))?
            }
            (Some(_), None) => return Ok(()),
            (None, _) => {
                let changed = state.changed.without_those_of_check();
                let now = blocking(move || changed_files::unlike_checkpoints(&changed, &access.checkout)).await;
                state.goal.as_ref().map(|goal| goal.verification.edited_in_place(&now)).unwrap_or_default()
            }
        };
        edited.truncate(MAX_NAMED_EDITS);
        session.stage_all(state.goal.as_ref().and_then(|goal| goal.verification.edits_event(edited)));
        Ok(())
    }

    async fn restore(&mut self) -> Result<(), Problem> {
        let session = &mut self.worktree.control.session;
        let (id, kept) = (session.id, self.worktree.writes.store.kept_folder(session.id));
        let Some(record) =
            session.state().worktree().filter(|record| record.state == WorktreeState::Discarded).cloned()
        else {
            return Err(not_discarded(id));
        };
        if !worktree::is_kept_in(&kept) {
            let hint = "Discarded work is kept for `retention_days`, or until `rx goal purge`.";
            return Err(Problem::new(Code::NotFound, format!("the work of goal {id} is no longer kept"), hint));
        }
        let (access, from) = (session.env.repository(), kept.clone());
        let restored =
            blocking(move || access.open().and_then(|repository| worktree::bring_back(&repository, &record, &from)));
        let restored = restored.await.map_err(|error| git_problem(error, &kept))?;
        session.journal.append(vec![EventKind::WorktreeChanged(restored)]).await?;
        let _ = blocking(move || reasonix_base::trees::remove(&kept)).await;
        self.worktree.writes.workspace.forget_watches();
        Ok(())
    }

    /// A discard in place is a rewind of all the goal's files, so this is the undo of that.
    async fn restore_in_place(&mut self) -> Result<Settlement, Problem> {
        let WorktreeStep { control, writes, .. } = &mut self.worktree;
        let (id, kept) = (control.session.id, writes.store.kept_folder(control.session.id));
        let was_removed = std::fs::remove_dir(kept).is_ok();
        let store = writes.store.clone();
        if !blocking(move || store.events(id).map(|events| rewind::has_rewind_in_force(&events))).await? {
            return if was_removed { Ok(Settlement::default()) } else { Err(not_discarded(id)) };
        }
        RewindStep { control, writes }.run(Target::Undo, Scope::Files, false).await.map(settlement_of)
    }

    async fn free(&mut self, action: SettleAction) -> Result<(), Problem> {
        let state = self.worktree.control.session.state();
        if state.ready_worktree().is_none() || !state.standing().is_some_and(Standing::has_ended) {
            return Ok(());
        }
        self.worktree.commit_files().await?;
        let can_commit_all = self.submodules_with_changes().await?.is_empty();
        let is_all_applied = self.worktree.control.session.state().worktree().is_some_and(|now| {
            !now.has_unapplied_changes() && (now.ignored.is_empty() || action == SettleAction::Expire)
        });
        if can_commit_all && is_all_applied {
            self.worktree.begin_removal(WorktreeState::Removed).await
        } else {
            Ok(())
        }
    }

    async fn submodules_with_changes(&self) -> Result<Vec<PathBuf>, Problem> {
        let session = &self.worktree.control.session;
        let Some(own) = session.state().ready_worktree().cloned() else { return Ok(Vec::new()) };
        let access = session.env.repository();
        let find = move || {
            access
                .open()
                .and_then(|repository| worktree::changed_submodules(&repository, &own))
                .map_err(|error| git_problem(error, &own.path))
        };
        blocking(find).await
    }

    async fn cancel_unless_ended(&mut self) -> Result<(), Problem> {
        let session = &mut self.worktree.control.session;
        if session.state().standing().is_some_and(Standing::has_ended) {
            return Ok(());
        }
        let events = session.state().events_for(UserCommand::Stop(Stop::Cancel))?;
        session.journal.append(events).await
    }

    /// Abandons the goal, and takes its files back to before its first turn.
    async fn discard_in_place(&mut self) -> Result<Settlement, Problem> {
        self.cancel_unless_ended().await?;
        let WorktreeStep { control, writes, .. } = &mut self.worktree;
        // While this folder exists, the goal's checkpoints do not expire, whatever `rx gc --older-than` says.
        let kept = writes.store.kept_folder(control.session.id);
        std::fs::create_dir_all(&kept).map_err(|error| storage_problem(&kept, error))?;
        // The goal must have ended before it can be rewound, and the person who waits does not wait for hooks.
        let inputs = DecisionInputs { has_stop_hooks: false, ..inputs::gather(&control.session, &writes.store) };
        while let NextStep::Record(event) = decide(control.session.state(), &inputs) {
            control.session.stage(event);
        }
        RewindStep { control, writes }.run(Target::Turn(1), Scope::Files, false).await.map(settlement_of)
    }

    async fn apply(&mut self) -> Result<Settlement, Problem> {
        self.worktree.commit_files().await?;
        let session = &self.worktree.control.session;
        let id = session.id;
        let own = session.state().worktree().filter(|own| own.state != WorktreeState::Discarded).cloned().ok_or_else(
            || {
                Problem::new(
                    Code::WrongState,
                    format!("goal {id} has no worktree to apply"),
                    format!("It has not started, or it was discarded, which `rx goal restore {id}` takes back."),
                )
            },
        )?;
        let predecessors = self.unapplied_predecessors().await;
        let lock = self.lock_checkout().await?;

        let all = predecessors.iter().map(|(_, worktree)| worktree).chain([&own]);
        let commit_ranges: Vec<(String, String)> =
            all.map(|worktree| (worktree.applied.clone(), worktree.tip.clone())).collect();
        let (access, files) = (session.env.repository(), own.path.clone());
        let (blobs, redactor) = (self.worktree.writes.store.blobs.clone(), session.env.redactor());
        let changes = blocking(move || {
            merge::plan(&access.open().map_err(|error| git_problem(error, &files))?, &commit_ranges, &blobs, &redactor)
        })
        .await
        .map_err(|mut problem| {
            if problem.code == Code::Conflict {
                problem.hint = format!("Change them and apply again, or merge by hand: `git merge {}`.", own.branch);
            }
            problem
        })?;
        let started = EventKind::ApplyStarted { commit: own.tip.clone(), changes: changes.clone() };
        self.worktree.control.session.journal.append(vec![started]).await?;
        let mut settlement = self.write_changes(lock, changes).await;
        self.worktree.control.session.journal.flush().await?;

        if !own.ignored.is_empty() {
            let (names, folder) = (first_names(&own.ignored), own.path.display());
            settlement
                .warnings
                .push(format!("git ignores these files that the goal made, so they stay in {folder}: {names}"));
        }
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
    pub async fn finish_apply(&mut self, changes: Vec<FileChange>) -> Result<(), Interrupted> {
        let control = &self.worktree.control;
        let lock =
            control.stopping().run_until_cancelled(self.checkout.clone().lock_for_writing(control.session.id)).await;
        self.write_changes(lock.ok_or(Interrupted)?, changes).await;
        Ok(())
    }

    async fn unapplied_predecessors(&self) -> Vec<(SessionId, reasonix_proto::review::Worktree)> {
        self.worktree
            .predecessors()
            .await
            .into_iter()
            .filter(|(_, worktree)| worktree.has_unapplied_changes())
            .collect()
    }

    /// The goals that this one built on are told before the apply ends, so that a crash in between has it done again.
    async fn write_changes(&mut self, lock: WriteLock, changes: Vec<FileChange>) -> Settlement {
        let predecessors = self.unapplied_predecessors().await;
        let WorktreeStep { control, writes, directory, .. } = &mut self.worktree;
        let root = control.session.state().origin.workspace.clone();
        let mut warnings = Vec::from_iter(writes.lease_warning(&control.session, &root));
        let written = writes.write_versions(&control.session, lock, root, changes).await;
        let mut with = Vec::new();
        for (predecessor, worktree) in predecessors {
            if let Err(problem) = directory.send(predecessor, SessionRequest::AppliedUpTo(worktree.tip)).await {
                warnings.push(format!("goal {predecessor} was applied too, and could not be told so: {problem}"));
            }
            with.push(predecessor);
        }
        control.session.stage(EventKind::ApplyFinished { left: written.left.clone() });
        let files = written.changes.into_iter().map(|change| change.path).collect();
        Settlement { files, with, left: written.left, warnings }
    }
}

fn settlement_of(report: RewindReport) -> Settlement {
    let files = report.restored.into_iter().map(|change| change.path).collect();
    Settlement { files, with: Vec::new(), left: report.left, warnings: report.warnings }
}

fn not_discarded(id: SessionId) -> Problem {
    Problem::new(
        Code::WrongState,
        format!("goal {id} is not discarded"),
        format!("See its work with `rx goal diff {id}`."),
    )
}
