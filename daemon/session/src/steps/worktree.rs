//! What the steps on a goal's worktree share, and those that end its life: committing it and removing it.

use std::sync::Arc;

use reasonix_base::blocking;
use reasonix_core::{
    WorktreeCondition,
    goal::{Explanation, GoalTrigger},
    landing::message::subject,
};
use reasonix_proto::{
    Code, EventKind, Problem, SessionId, WaitReason,
    landing::LandedWork,
    review::{Worktree, WorktreeState},
};
use reasonix_store::Store;
use reasonix_workspace::{
    git::GitError,
    worktree,
    worktree::{SharedCopies, WorktreeCommit, WorktreeManifest},
};

use super::{
    idle::{Idle, StepResult},
    recovery::mend_worktree,
};
use crate::{
    control::{POLL_INTERVAL, SessionControl},
    parts::WorkspaceWrites,
    shared::{SessionDirectory, git_problem},
};

pub struct WorktreeStep<'a> {
    pub control: &'a mut SessionControl,
    pub writes: &'a WorkspaceWrites,
    pub directory: &'a SessionDirectory,
    pub shared: &'a Arc<SharedCopies>,
}

impl WorktreeStep<'_> {
    /// Holds the worktree against the log, after an unclean stop.
    pub async fn mend(&mut self) -> StepResult {
        Ok(self.mend_if_suspect().await.err().and_then(|problem| self.stall(problem)))
    }

    pub async fn mend_if_suspect(&mut self) -> Result<(), Problem> {
        let session = &mut self.control.session;
        let state = session.state();
        let Some(record) = state.ready_worktree().filter(|_| !state.has_unfinished_merge()).cloned() else {
            return Ok(());
        };
        if worktree::condition(&record.path, &state.origin.workspace) != WorktreeCondition::Suspect {
            return Ok(());
        }
        let (access, store) = (session.env.repository(), self.writes.store.clone());
        let (id, subagents) = (state.id, state.subagents.ids());
        session.journal.flush().await?;
        let events = blocking(move || mend_worktree(access, &record, id, &subagents, &store)).await?;
        session.stage_all(events);
        Ok(())
    }

    pub(super) fn stall(&mut self, problem: Problem) -> Option<Idle> {
        stall(self.control, &self.writes.store, problem)
    }

    /// Commits the worktree of a goal that is about to be checked or to end, and records how that went.
    pub async fn commit_before_end(&mut self) -> StepResult {
        let is_cancelled = self.control.session.state().is_stopping();
        let failure = match self.commit_files().await {
            Ok(()) => None,
            Err(problem) if !is_cancelled && self.writes.store.reserve.is_disk_nearly_full() => {
                return Ok(Some(wait_for_room(self.control, &problem)));
            }
            Err(problem) => Some(problem.message),
        };
        self.control.session.stage(EventKind::WorktreeCommitFinished { failure });
        Ok(None)
    }

    /// Ends the background jobs, and commits the files as they then are. It does nothing unless the worktree is ready.
    pub async fn commit_files(&mut self) -> Result<(), Problem> {
        self.mend_if_suspect().await?;
        let session = &mut self.control.session;
        // Files that are behind their tip would seem to take the merge back.
        let Some(old) = session.state().ready_worktree().filter(|_| !session.state().has_unfinished_merge()).cloned()
        else {
            return Ok(());
        };
        self.writes.end_jobs(session).await;
        self.writes.shell.sandbox.release().await;
        let subject = subject(session.state().first_message());
        let (access, committing) = (session.env.repository(), old.clone());
        let committed = blocking(move || {
            WorktreeManifest::of(&committing.path).iter().for_each(WorktreeManifest::clear_overlay_work);
            worktree::commit(&access.open()?, &committing, &subject)
        });
        let WorktreeCommit { tip, ignored, warnings } =
            committed.await.map_err(|error| git_problem(error, &old.path))?;
        warnings.into_iter().for_each(|warning| session.warn_once(warning));
        if tip != old.tip || ignored != old.ignored {
            session.stage(EventKind::WorktreeChanged(Worktree { tip, ignored, ..old }));
        }
        Ok(())
    }

    /// Logs that the worktree is to be taken to `state` by removing its folder, and then does that.
    pub async fn begin_removal(&mut self, state: WorktreeState) -> Result<(), Problem> {
        let session = &mut self.control.session;
        if session.state().worktree().is_none_or(|worktree| worktree.state == WorktreeState::Discarded) {
            return Ok(());
        }
        if state == WorktreeState::Discarded {
            // The files are kept whether or not they can be committed.
            let _ = self.commit_files().await;
        }
        let session = &mut self.control.session;
        session.stage(EventKind::WorktreeRemovalStarted { state });
        // A disk that is too full for this event must not keep a person from freeing space.
        let _ = session.journal.flush().await;
        self.finish_removal(state).await
    }

    /// Removes the folder, or for a discard sets it aside with the branch. It is safe to repeat after a crash.
    pub async fn finish_removal(&mut self, state: WorktreeState) -> Result<(), Problem> {
        let session = &mut self.control.session;
        let Some(old) = session.state().worktree().cloned() else { return Ok(()) };
        self.writes.end_jobs(session).await;
        self.writes.shell.sandbox.release().await;
        let (access, removing, shared) = (session.env.repository(), old.clone(), self.shared.clone());
        let kept = self.writes.store.kept_folder(session.id);
        let removed = blocking(move || match state {
            WorktreeState::Discarded => worktree::set_aside(&access, &removing, &kept),
            _ => worktree::remove(&removing, &shared).map(|()| {
                if landed_record(&removing).is_some()
                    && let Ok(repository) = access.open()
                {
                    worktree::delete_branch(&repository, &removing);
                }
            }),
        })
        .await
        .map_err(|error| git_problem(GitError::Io(error), &old.path));
        session.stage(match &removed {
            Ok(()) if state == WorktreeState::Removed => {
                EventKind::WorktreeChanged(Worktree { state, ..landed_record(&old).unwrap_or(old) })
            }
            Ok(()) => EventKind::WorktreeChanged(Worktree { state, ..old }),
            Err(problem) => EventKind::WorktreeRemovalFailed { why: problem.message.clone() },
        });
        removed
    }

    /// The worktrees that this goal's builds on, oldest first.
    pub async fn predecessors(&self) -> Vec<(SessionId, Worktree)> {
        let state = self.control.session.state();
        let Some(goal) =
            state.goal.as_ref().filter(|goal| !goal.skips_predecessor || !goal.terms.also_after.is_empty())
        else {
            return Vec::new();
        };
        let earlier = self.directory.predecessors(&state.origin.workspace, &goal.terms).await;
        earlier.into_iter().filter_map(|goal| Some((goal.overview.id, goal.checkout?))).collect()
    }
}

/// For a goal that the host has landed, its record without its own commits, which go with its branch.
fn landed_record(record: &Worktree) -> Option<Worktree> {
    let landed = record.landed.clone().filter(|_| record.is_landed())?;
    let (base, tip) = (landed.parent.clone()?, landed.commit.clone());
    let landed = Some(LandedWork { tip: tip.clone(), ..landed });
    Some(Worktree { base, applied: tip.clone(), tip, landed, uncommitted: None, first_attempt: None, ..record.clone() })
}

/// Has the goal wait: for room if the disk is full, and else for a person. A person's recheck ends instead.
pub(super) fn stall(control: &mut SessionControl, store: &Store, problem: Problem) -> Option<Idle> {
    let session = &mut control.session;
    if session.state().is_rechecking() {
        session.warn_once(format!("the check could not be run: {}", problem.message));
        session.stage(EventKind::RecheckFinished);
    } else if store.reserve.is_disk_nearly_full() {
        return Some(wait_for_room(control, &problem));
    } else {
        let hint = format!("{} Then run `rx goal resume {}`.", problem.hint, session.id);
        let why = Explanation::new(problem.message, hint.trim_start());
        session.move_goal(GoalTrigger::Block(WaitReason::Stalled), why);
    }
    None
}

fn wait_for_room(control: &mut SessionControl, cause: &Problem) -> Idle {
    control.show_storage_wait(&Problem::new(Code::Storage, format!("the disk is full: {cause}"), "Free some space."));
    // Each new attempt runs git, so they are further apart than other looks at the disk.
    Idle::for_duration(POLL_INTERVAL * 5)
}
