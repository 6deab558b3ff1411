//! The files that each run of a goal's check is to have, from its commits or from its checkpoints.

use std::sync::Arc;

use reasonix_base::errors::storage_problem;
use reasonix_core::{
    ChangedFiles,
    test_changes::{CheckLine, TestChanges},
};
use reasonix_proto::{Code, EventKind, Problem, authority::Confinement, event::Purpose, review::Worktree};
use reasonix_store::Blobs;
use reasonix_workspace::{
    changed_files,
    git::RepositoryAccess,
    worktree::{BuildOutput, CheckCopy, SharedCopies},
};

use crate::{
    loaded::LoadedSession,
    shared::{SessionServices, git_problem},
};

/// What is needed of a goal to do that on a blocking thread.
pub struct GoalFiles {
    /// The check's command line.
    pub command: String,
    /// `None` for a goal that works in place.
    pub worktree: Option<Worktree>,
    /// The commit that the landing queue wants checked.
    merged: Option<String>,
    line: CheckLine,
    checkpoints: ChangedFiles,
    access: RepositoryAccess,
    sandbox: Confinement,
    blobs: Blobs,
    shared: Arc<SharedCopies>,
}

impl GoalFiles {
    pub fn of(session: &LoadedSession, services: &SessionServices) -> Self {
        let state = session.state();
        let terms = state.goal.as_ref().map(|goal| &goal.terms);
        let command = terms.and_then(|terms| terms.verify.clone()).unwrap_or_default();
        Self {
            line: CheckLine::parse(&command, terms.and_then(|terms| terms.verify_in.as_deref())),
            command,
            merged: state.goal.as_ref().and_then(|goal| goal.verification.merged_commit().cloned()),
            worktree: state.worktree().cloned(),
            checkpoints: if state.worktree().is_some() {
                ChangedFiles::default()
            } else {
                state.changed.without_those_of_check()
            },
            access: session.env.repository(),
            sandbox: session.confinement(),
            blobs: services.store.blobs.clone(),
            shared: services.shared_copies.clone(),
        }
    }

    fn test_changes(&self) -> Result<TestChanges, Problem> {
        let files = match &self.worktree {
            Some(Worktree { base, tip, .. }) if base == tip => Vec::new(),
            Some(Worktree { base, tip, path, .. }) => (self.access.clone().open())
                .and_then(|repository| changed_files::between_commits(&repository, base, tip, &self.line))
                .map_err(|error| git_problem(error, path))?,
            None => changed_files::in_checkpoints(&self.checkpoints, &self.access.checkout, &self.blobs, &self.line)?,
        };
        Ok(TestChanges::of(&files, &self.line))
    }

    /// The event that starts a round of checks on the files as they are now.
    pub fn survey_event(&self) -> Result<EventKind, Problem> {
        Ok(EventKind::ChangesSurveyed {
            commit: self.commit_for(Purpose::Verify),
            survey: self.test_changes()?.survey,
            unlike_checkpoints: changed_files::unlike_checkpoints(&self.checkpoints, &self.access.checkout),
        })
    }

    /// The commit whose files a run starts from.
    pub fn commit_for(&self, purpose: Purpose) -> Option<String> {
        let Worktree { base, tip, .. } = self.worktree.as_ref()?;
        match purpose {
            Purpose::Merged => self.merged.clone(),
            _ if is_on_start(purpose) => Some(base.clone()),
            _ => Some(tip.clone()),
        }
    }

    pub fn copy_for(&self, purpose: Purpose) -> Result<CheckCopy, Problem> {
        let mut writes = Vec::new();
        let copy = match self.worktree.as_ref().zip(self.commit_for(purpose)) {
            Some((record, commit)) => {
                let builds = if is_on_start(purpose) { BuildOutput::OfStart } else { BuildOutput::OfGoal };
                (self.access.clone().open())
                    .and_then(|repository| CheckCopy::of_worktree(&repository, record, &commit, builds, &self.shared))
                    .map_err(|error| git_problem(error, &record.path))?
            }
            None => {
                if is_on_start(purpose) {
                    if let Some(path) = self.checkpoints.unkept.first() {
                        return Err(Problem::new(
                            Code::Storage,
                            format!("the earlier content of {path} was not kept"),
                            "",
                        ));
                    }
                    writes = changed_files::writes_back_to_start(&self.checkpoints, &self.blobs)?;
                }
                CheckCopy::of_checkout(self.access.clone(), self.sandbox, &self.shared)
                    .map_err(|error| storage_problem(&self.access.checkout, error.into()))?
            }
        };
        let tests = match purpose {
            Purpose::HeldTests => self.test_changes()?.to_hold_tests,
            Purpose::NewTests => self.test_changes()?.to_add_tests,
            _ => Vec::new(),
        };
        copy.write(&writes).and_then(|()| copy.write(&tests)).map_err(|error| storage_problem(copy.root(), error))?;
        Ok(copy)
    }
}

fn is_on_start(purpose: Purpose) -> bool {
    matches!(purpose, Purpose::Baseline | Purpose::NewTests)
}
