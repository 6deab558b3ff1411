//! The steps that take a goal's worktree to ready: making it, setting it up, and refitting an old one.

use std::{ops::ControlFlow, sync::Arc};

use reasonix_base::blocking;
use reasonix_core::host_text;
use reasonix_proto::{
    EventKind, Problem,
    authority::Mode,
    event::NoticeKind,
    review::{Worktree, WorktreeState},
};
use reasonix_workspace::{
    git::{GitError, Repository},
    worktree,
    worktree::{ExistingFiles, MakeOptions, SetupResult},
};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    idle::{Idle, StepResult},
    worktree::WorktreeStep,
};
use crate::{control::Interrupted, shared::git_problem};

/// A goal's turn to run its set-up command, while goals with the same inputs wait for the result.
pub struct SetupTurn {
    repository: Repository,
    result: SetupResult,
    _permit: OwnedSemaphorePermit,
}

/// Why a worktree is no nearer to ready.
enum NotMade {
    Interrupted,
    Failed(Problem),
}

impl From<Interrupted> for NotMade {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

impl From<Problem> for NotMade {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

impl WorktreeStep<'_> {
    /// Logs the worktree's branch and its first commit, and then makes it.
    pub async fn prepare(&mut self) -> StepResult {
        let made = self.make(ExistingFiles::Replace).await;
        self.step_result(made)
    }

    /// Makes all that is around the worktree's files anew.
    pub async fn refit(&mut self) -> StepResult {
        self.writes.end_jobs(&mut self.control.session).await;
        let made = self.make(ExistingFiles::Keep).await;
        if made.is_ok() {
            self.control.session.stage(EventKind::notice(NoticeKind::Mended, host_text::REFITTED));
        }
        self.step_result(made)
    }

    fn step_result(&mut self, made: Result<(), NotMade>) -> StepResult {
        match made {
            Ok(()) => Ok(None),
            Err(NotMade::Interrupted) => Err(Interrupted),
            Err(NotMade::Failed(problem)) => Ok(self.stall(problem)),
        }
    }

    async fn make(&mut self, files: ExistingFiles) -> Result<(), NotMade> {
        self.control.commit().await?;
        self.writes.shell.sandbox.release().await;
        self.control.session.refresh_config();
        let access = self.control.session.env.repository();
        let at_once = std::thread::available_parallelism().map_or(2, usize::from);
        let _turn = self
            .control
            .wait_unless_stopped("its turn to make a worktree", self.shared.turn_at(&access.checkout, at_once))
            .await?;
        let repository = Arc::new(self.run_git(move || access.open()).await?);
        let mut record = match self.control.session.state().worktree().cloned() {
            Some(known) => known,
            None => self.first_record(repository.clone()).await?,
        };
        if files == ExistingFiles::Replace {
            record.state = WorktreeState::Making;
            self.stage_if_new(record.clone());
            self.control.commit().await?;
        }

        let session = &self.control.session;
        let config = session.config();
        let options = MakeOptions {
            files,
            sandbox: session.confinement(),
            hook_commands: config.hooks.commands().map(String::from).collect(),
        };
        let needs_setup = files == ExistingFiles::Replace
            && session.state().goal.as_ref().is_some_and(|goal| goal.terms.setup.is_some());
        let shared = self.shared.clone();
        let git_dir = self.run_git(move || worktree::make(&repository, &record, &shared, &options)).await?;
        self.writes.workspace.forget_watches();
        self.move_to(if needs_setup { WorktreeState::Fresh } else { WorktreeState::Ready }, Some(git_dir));
        Ok(())
    }

    async fn first_record(&mut self, repository: Arc<Repository>) -> Result<Worktree, Problem> {
        let earlier = self.predecessors().await;
        let session = &self.control.session;
        let direct = session.state().goal.iter().flat_map(|goal| goal.terms.predecessors());
        let direct_count = direct.filter(|id| earlier.iter().any(|(other, _)| other == id)).count();
        let mut worktrees: Vec<Worktree> = earlier.into_iter().map(|(_, worktree)| worktree).collect();
        // The result of a single predecessor has all that it builds on in it.
        if direct_count == 1 {
            worktrees.drain(..worktrees.len() - 1);
        }
        let (id, path, access) = (session.id, session.state().root().to_owned(), session.env.repository());
        let start = session.state().goal.as_ref().and_then(|goal| goal.terms.starts_from.clone());
        let blobs = self.writes.store.blobs.clone();
        blocking(move || {
            // A goal of store format 1 has no starting point, and starts from what is checked out now.
            let start = start.map_or_else(|| worktree::starting_point(&access, None), Ok)?;
            let patch = start.uncommitted.map(|patch| blobs.get(patch)).transpose()?;
            worktree::first_record(&repository, id, &path, &start, &worktrees, patch)
                .map_err(|error| git_problem(error, &path))
        })
        .await
    }

    /// Gives the worktree the result of an earlier run of its set-up command, if there is one. It breaks with the end
    /// of the step unless the goal must run the command itself.
    pub async fn look_for_setup_result(
        &mut self,
        command: &str,
    ) -> Result<ControlFlow<Option<Idle>, SetupTurn>, Interrupted> {
        match self.adopt_or_take_turn(command).await {
            Ok(Some(turn)) => Ok(ControlFlow::Continue(turn)),
            other => self.step_result(other.map(drop)).map(ControlFlow::Break),
        }
    }

    async fn adopt_or_take_turn(&mut self, command: &str) -> Result<Option<SetupTurn>, NotMade> {
        self.control.commit().await?;
        let session = &self.control.session;
        let (Some(goal), Some(record)) = (&session.state().goal, session.state().worktree().cloned()) else {
            return Ok(None);
        };
        let how_it_runs = (command.to_owned(), goal.terms.setup_in.clone(), session.rights().mode == Mode::ReadOnly);
        let (access, shared) = (session.env.repository(), self.shared.clone());
        let (repository, result) = self
            .run_git(move || {
                let repository = access.open()?;
                SetupResult::for_inputs(&repository, &record, &shared, &how_it_runs).map(|result| (repository, result))
            })
            .await?;
        let waiting = self.shared.turn_at(result.subject(), 1);
        let permit = self.control.wait_unless_stopped("another goal's run of the same set-up command", waiting).await?;
        self.writes.shell.sandbox.release().await;
        let shared = self.shared.clone();
        let turn = self
            .run_git(move || match result.existing(&shared)? {
                Some(found) => {
                    drop(permit);
                    Ok(result.adopt(found, &shared).map(|()| None)?)
                }
                None => Ok(Some(SetupTurn { repository, result, _permit: permit })),
            })
            .await?;
        if turn.is_none() {
            tracing::info!("took the result of an earlier run of its set-up command");
            self.move_to(WorktreeState::Ready, None);
        }
        Ok(turn)
    }

    /// Shares what the set-up command has made, if it has passed.
    pub async fn keep_setup_result(&mut self, turn: SetupTurn) -> StepResult {
        if !self.control.session.state().goal.as_ref().is_some_and(|goal| goal.has_passed_setup()) {
            return Ok(None);
        }
        self.writes.shell.end_jobs().await;
        self.writes.workspace.forget_jobs(self.control.session.id);
        self.writes.shell.sandbox.release().await;
        let shared = self.shared.clone();
        let kept = self.run_git(move || turn.keep(&shared)).await;
        self.writes.workspace.forget_watches();
        if kept.is_ok() {
            self.move_to(WorktreeState::Ready, None);
        }
        self.step_result(kept.map_err(NotMade::Failed))
    }

    /// Runs slow work on files to its end, and takes people's commands meanwhile.
    async fn run_git<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> Result<T, GitError> + Send + 'static,
    ) -> Result<T, Problem> {
        let cancel = self.control.new_cancellation();
        let result = self.control.wait_for("its worktree to be made", &cancel, blocking(work)).await;
        result.map_err(|error| git_problem(error, self.control.session.state().root()))
    }

    fn move_to(&mut self, state: WorktreeState, git_dir: Option<std::path::PathBuf>) {
        if let Some(old) = self.control.session.state().worktree().cloned() {
            self.stage_if_new(Worktree { state, git_dir: git_dir.unwrap_or(old.git_dir.clone()), ..old });
        }
    }

    fn stage_if_new(&mut self, record: Worktree) {
        if self.control.session.state().worktree() != Some(&record) {
            self.control.session.stage(EventKind::WorktreeChanged(record));
        }
    }
}

impl SetupTurn {
    /// The turn ends only once the result is there for those who wait.
    fn keep(self, shared: &worktree::SharedCopies) -> Result<(), GitError> {
        self.result.keep(&self.repository, shared)
    }
}
