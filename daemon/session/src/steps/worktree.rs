//! The steps on a goal's worktree: making it, committing it and removing it.

use std::io;

use reasonix_base::blocking;
use reasonix_core::goal::{Explanation, GoalTrigger};
use reasonix_proto::{
    Code, EventKind, Problem, SessionId, Standing, WaitReason,
    review::{Worktree, WorktreeState},
};
use reasonix_workspace::worktree;

use super::idle::{Idle, StepResult};
use crate::{
    control::{POLL_INTERVAL, SessionControl},
    parts::WorkspaceWrites,
    shared::SessionDirectory,
};

const MAX_SUBJECT_CHARS: usize = 72;

pub struct WorktreeStep<'a> {
    pub control: &'a mut SessionControl,
    pub writes: &'a WorkspaceWrites,
    pub directory: &'a SessionDirectory,
}

fn git_failed(error: io::Error) -> Problem {
    Problem::new(Code::Storage, format!("git failed on the goal's worktree: {error}"), "Fix that, and try again.")
}

impl WorktreeStep<'_> {
    /// Takes the worktree one state nearer to ready.
    pub async fn prepare(&mut self) -> StepResult {
        self.control.commit().await?;
        let predecessors_tip = self.predecessors().await.pop().map(|(_, worktree)| worktree.tip);
        let state = self.control.session.state();
        let (id, repository, path) = (state.id, state.origin.workspace.clone(), state.root().to_owned());
        let known = state.worktree().cloned();
        let prepared = blocking(move || match known {
            None => {
                let start = predecessors_tip.map_or_else(|| worktree::head(&repository), Ok)?;
                worktree::create(&repository, &path, id, &start, None).map_err(git_failed)
            }
            Some(old) if old.state == WorktreeState::Removed => {
                let new =
                    worktree::create(&repository, &path, id, &old.tip, Some(old.branch.clone())).map_err(git_failed)?;
                Ok(Worktree { git_dir: new.git_dir, state: new.state, ..old })
            }
            // What the set-up command made gets a commit of its own, so that it is never applied.
            Some(fresh) => {
                let tip = worktree::commit(&repository, &fresh, "Set the worktree up").map_err(git_failed)?;
                let past_setup = |commit: &String| if *commit == fresh.tip { tip.clone() } else { commit.clone() };
                Ok(Worktree {
                    base: past_setup(&fresh.base),
                    applied: past_setup(&fresh.applied),
                    tip,
                    state: WorktreeState::Ready,
                    ..fresh
                })
            }
        });
        match prepared.await {
            Ok(worktree) => self.control.session.stage(EventKind::WorktreeChanged(worktree)),
            Err(problem) if self.writes.store.reserve.is_disk_nearly_full() => {
                return Ok(Some(self.wait_for_room(&problem)));
            }
            Err(problem) => {
                let why = Explanation::new(problem.message, format!("Fix that, then run `rx goal resume {id}`."));
                self.control.session.move_goal(GoalTrigger::Block(WaitReason::Stalled), why);
            }
        }
        Ok(None)
    }

    /// Commits the worktree of a goal that is about to end, and records how that went.
    pub async fn commit_before_end(&mut self) -> StepResult {
        let is_cancelled = self.control.session.state().is_stopping();
        let failure = match self.commit_files().await {
            Ok(()) => None,
            Err(problem) if !is_cancelled && self.writes.store.reserve.is_disk_nearly_full() => {
                return Ok(Some(self.wait_for_room(&problem)));
            }
            Err(problem) => Some(problem.message),
        };
        self.control.session.stage(EventKind::WorktreeCommitFinished { failure });
        Ok(None)
    }

    /// Ends the background jobs, and commits the files as they then are. It does nothing unless the worktree is ready.
    pub async fn commit_files(&mut self) -> Result<(), Problem> {
        let session = &mut self.control.session;
        let Some(old) = session.state().worktree().filter(|worktree| worktree.state == WorktreeState::Ready).cloned()
        else {
            return Ok(());
        };
        self.writes.end_jobs(session).await;
        let first_line = session.state().first_message().trim().lines().next().unwrap_or_default();
        let subject: String = first_line.chars().filter(|c| !c.is_control()).take(MAX_SUBJECT_CHARS).collect();
        let (repository, committing) = (session.state().origin.workspace.clone(), old.clone());
        let tip = blocking(move || worktree::commit(&repository, &committing, &subject)).await.map_err(git_failed)?;
        if tip != old.tip {
            session.stage(EventKind::WorktreeChanged(Worktree { tip, ..old }));
        }
        Ok(())
    }

    /// Logs that the worktree is to be taken to `state` by removing its folder, and then does that.
    pub async fn begin_removal(&mut self, state: WorktreeState) -> Result<(), Problem> {
        let session = &mut self.control.session;
        if session.state().worktree().is_none_or(|worktree| worktree.state == WorktreeState::Discarded) {
            return Ok(());
        }
        session.stage(EventKind::WorktreeRemovalStarted { state });
        // A disk that is too full for this event must not keep a person from freeing space.
        let _ = session.journal.flush().await;
        self.finish_removal(state).await
    }

    /// Removes the folder, and for a discard the branch too. It is safe to repeat after a crash.
    pub async fn finish_removal(&mut self, state: WorktreeState) -> Result<(), Problem> {
        let session = &mut self.control.session;
        let Some(old) = session.state().worktree().cloned() else { return Ok(()) };
        self.writes.end_jobs(session).await;
        let (repository, removing) = (session.state().origin.workspace.clone(), old.clone());
        let removed = blocking(move || worktree::remove(&repository, &removing, state == WorktreeState::Discarded))
            .await
            .map_err(git_failed);
        session.stage(match &removed {
            Ok(()) => EventKind::WorktreeChanged(Worktree { state, ..old }),
            Err(problem) => EventKind::WorktreeRemovalFailed { why: problem.message.clone() },
        });
        removed
    }

    /// The worktrees that this goal's builds on, oldest first.
    pub async fn predecessors(&self) -> Vec<(SessionId, Worktree)> {
        let state = self.control.session.state();
        let mut chain = Vec::new();
        let mut next = state.goal.as_ref().filter(|goal| !goal.skips_predecessor).and_then(|goal| goal.terms.after);
        while let Some(id) = next.take()
            && let Ok(goal) = self.directory.goal(id).await
            && goal.overview.workspace == state.origin.workspace
            && goal.standing != Standing::Abandoned
            && let Some(worktree) = goal.checkout.filter(|worktree| worktree.state != WorktreeState::Discarded)
        {
            chain.insert(0, (id, worktree));
            next = goal.terms.after;
        }
        chain
    }

    fn wait_for_room(&mut self, cause: &Problem) -> Idle {
        self.control.show_storage_wait(&Problem::new(
            Code::Storage,
            format!("the disk is full: {cause}"),
            "Free some space.",
        ));
        // Each new attempt runs git, so they are further apart than other looks at the disk.
        Idle::for_duration(POLL_INTERVAL * 5)
    }
}
