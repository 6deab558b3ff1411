//! The steps that hand a goal back: merging the branch that it could not land on into its worktree.

use reasonix_base::blocking;
use reasonix_core::{host_text, landing::message::subject};
use reasonix_proto::{
    EventKind, Problem,
    event::NoticeKind,
    review::{Worktree, WorktreeState},
};
use reasonix_workspace::{
    git::GitError,
    landing::branch::{Branch, unresolved_files},
    worktree,
};

use super::{idle::StepResult, worktree::WorktreeStep};
use crate::shared::git_problem;

impl WorktreeStep<'_> {
    /// Merges with the branch as it is now, and logs that before any file is changed.
    pub async fn merge_branch(&mut self) -> StepResult {
        match self.merge_events().await {
            Ok(events) => self.control.session.stage_all(events),
            Err(problem) => return Ok(self.stall(problem)),
        }
        self.control.commit().await.map(|()| None)
    }

    async fn merge_events(&mut self) -> Result<Vec<EventKind>, Problem> {
        self.commit_files().await?;
        let session = &self.control.session;
        let state = session.state();
        let (Some(goal), Some(old)) = (&state.goal, state.worktree().cloned()) else { return Ok(Vec::new()) };
        let (branch, failure) =
            (goal.landing_branch().cloned().unwrap_or_default(), goal.failure_before_merge().map(String::from));
        let earlier_conflicts = goal.landing_view().map(|landing| landing.conflicts).unwrap_or_default();
        let (access, subject) = (session.env.repository(), subject(state.first_message()));
        let merge = move || -> Result<_, GitError> {
            let repository = access.open()?;
            let target = Branch::named(&repository, &branch);
            let onto = target.tip().unwrap_or(old.base.clone());
            let (merged, mut conflicts) = worktree::merge_branch(&repository, &old, &onto, &subject)?;
            // Markers that the model has left in from the last merge are plain lines to this one.
            conflicts.extend(unresolved_files(&repository, &merged.tip, &earlier_conflicts));
            conflicts.sort();
            conflicts.dedup();
            let notice =
                host_text::branch_merged(&branch, &target.subjects_since(&old.base), &conflicts, failure.as_deref());
            Ok((merged, conflicts, notice))
        };
        let (merged, conflicts, notice) = blocking(merge).await.map_err(|error| git_problem(error, state.root()))?;
        // What a set-up command has made is of the old files, so it must run again in a new worktree.
        let merged =
            if goal.terms.setup.is_some() { Worktree { state: WorktreeState::Making, ..merged } } else { merged };
        Ok(vec![EventKind::WorktreeChanged(merged), EventKind::BranchMergeStarted { conflicts, notice }])
    }

    pub async fn finish_branch_merge(&mut self, notice: String) -> StepResult {
        let session = &self.control.session;
        let has_new_files = session.state().goal.as_ref().is_some_and(|goal| goal.terms.setup.is_some());
        if let Some(record) = session.state().worktree().filter(|_| !has_new_files).cloned() {
            let access = session.env.repository();
            let check_out = move || {
                access
                    .open()
                    .and_then(|repository| worktree::check_tip_out(&repository, &record))
                    .map_err(|error| git_problem(error, &record.path))
            };
            if let Err(problem) = blocking(check_out).await {
                return Ok(self.stall(problem));
            }
        }
        self.writes.workspace.forget_watches();
        self.control
            .session
            .stage_all([EventKind::BranchMergeFinished, EventKind::notice(NoticeKind::BranchMerged, notice)]);
        Ok(None)
    }
}
