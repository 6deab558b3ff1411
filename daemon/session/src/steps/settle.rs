//! What a person does with a goal's changes: discarding them, restoring them, or freeing their worktree.

use std::path::PathBuf;

use reasonix_base::{blocking, errors::storage_problem};
use reasonix_core::{DecisionInputs, NextStep, UserCommand, decide, host_text::first_names, rewind};
use reasonix_proto::{
    Code, EventKind, Problem, SessionId, Standing,
    change::{RewindReport, Scope, Target},
    event::Stop,
    landing::LandedWork,
    review::{Settlement, Worktree, WorktreeState},
};
use reasonix_workspace::{WorkspaceState, worktree};

use super::{inputs, rewind::RewindStep, worktree::WorktreeStep};
use crate::{
    control::refusal_while_at_work,
    shared::{SettleAction, git_problem},
};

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
            SettleAction::Discard if goal.terms.worktree => self.discard().await,
            SettleAction::Discard => self.discard_in_place().await,
            SettleAction::Refresh => self.refresh().await.map(|()| Settlement::default()),
            SettleAction::Commit => self.worktree.commit_files().await.map(|()| Settlement::default()),
            SettleAction::Mend => self.worktree.mend_if_suspect().await.map(|()| Settlement::default()),
            SettleAction::Restore if goal.terms.worktree => self.restore().await.map(|()| Settlement::default()),
            SettleAction::Restore => self.restore_in_place().await,
            SettleAction::Free | SettleAction::Expire => self.free(action).await.map(|()| Settlement::default()),
        }
    }

    /// Sets the worktree aside. What has been taken from it already stays where it is, and the person is told so.
    async fn discard(&mut self) -> Result<Settlement, Problem> {
        let _ = self.notice_outcome().await;
        let state = self.worktree.control.session.state();
        let (id, record) = (state.id, state.worktree());
        let mut warnings = Vec::new();
        match record.map(|record| (record, &record.landed)) {
            Some((record, Some(LandedWork { branch, commit, .. }))) => {
                let hint = format!("Take it back with `git revert {commit:.12}`.");
                if record.is_landed() && record.state == WorktreeState::Removed {
                    return Err(Problem::new(Code::WrongState, format!("goal {id} has landed on {branch}"), hint));
                }
                warnings.push(format!("what goal {id} has landed stays on {branch}. {hint}"));
            }
            Some((record, None)) if record.applied != record.base => {
                warnings.push(format!("goal {id} was applied, and those changes stay in your files. `rx goal diff {id} | git apply --reverse` takes them out"))
            }
            _ => {}
        }
        self.cancel_unless_ended().await?;
        self.worktree
            .begin_removal(WorktreeState::Discarded)
            .await
            .map(|()| Settlement { warnings, ..Settlement::default() })
    }

    /// Frees the worktree and the branch of a goal that the host has landed, or notes that they must stay.
    pub async fn free_after_landing(&mut self) {
        let _ = self.free(SettleAction::Free).await;
        let session = &mut self.worktree.control.session;
        let Some(record) = session.state().worktree().filter(|record| record.state != WorktreeState::Removed).cloned()
        else {
            // The folder was freed before it landed, and only the branch is left.
            return drop(self.worktree.begin_removal(WorktreeState::Removed).await);
        };
        if !record.ignored.is_empty() {
            session.warn_once(ignored_files_warning(&record));
        }
        session.stage(EventKind::LandedWorktreeKept);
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

    pub(super) async fn submodules_with_changes(&self) -> Result<Vec<PathBuf>, Problem> {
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
}

pub(super) fn ignored_files_warning(record: &Worktree) -> String {
    format!(
        "git ignores these files that the goal made, so they stay in {}: {}",
        record.path.display(),
        first_names(&record.ignored)
    )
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
