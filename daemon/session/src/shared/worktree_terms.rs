//! Notes what the user saw when they added a goal, says what the goal has changed since, and words git's failures.

use std::path::Path;

use reasonix_base::Redactor;
use reasonix_core::Session;
use reasonix_proto::{Code, Problem, goal::StartingPoint, method::GoalDiff, review::Diff};
use reasonix_store::Blobs;
use reasonix_workspace::{
    diff,
    git::{GitError, RepositoryAccess},
    landing::branch,
    worktree,
};

/// The most uncommitted work that a goal can start with, as a patch.
const MAX_PATCH_BYTES: usize = 64 << 20;

/// What a person has asked a new worktree to start from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct WantedStart {
    /// A branch, a tag or a commit. With none, it is what they have checked out.
    pub base: Option<String>,
    /// Whether it is to have their uncommitted work too.
    pub with_changes: bool,
}

impl WantedStart {
    /// Gives the starting point, and a warning if uncommitted work is left out. A goal that is to `land` on a branch
    /// starts from that, once it exists.
    pub(super) fn note(
        &self,
        access: RepositoryAccess,
        land: Option<&str>,
        blobs: &Blobs,
        redactor: &Redactor,
    ) -> Result<(StartingPoint, Option<String>), Problem> {
        let (mut start, warning) = self.note_checkout(access.clone(), blobs, redactor)?;
        if let Some(name) = land {
            check_branch_name(&access, name)?;
            start.branch = start.uncommitted.is_none().then(|| format!("refs/heads/{name}"));
        }
        Ok((start, warning))
    }

    fn note_checkout(
        &self,
        access: RepositoryAccess,
        blobs: &Blobs,
        redactor: &Redactor,
    ) -> Result<(StartingPoint, Option<String>), Problem> {
        if !self.with_changes {
            let (start, count) = std::thread::scope(|scope| {
                let counting = scope.spawn(|| worktree::count_uncommitted(&access).unwrap_or(0));
                (worktree::starting_point(&access, self.base.as_deref()), counting.join().unwrap_or(0))
            });
            let files = if count == 1 { "1 file".to_owned() } else { format!("{count} files") };
            let warning = format!(
                "the goal starts without your uncommitted work on {files}. To include it, add the goal with --with-changes"
            );
            return Ok((start?, (count > 0).then_some(warning)));
        }
        let start = worktree::starting_point(&access, self.base.as_deref())?;
        let refuse = |why: String| {
            Problem::new(
                Code::WrongState,
                why,
                "Commit or ignore what the goal does not need, or leave out --with-changes.",
            )
        };
        let patch = access.open().and_then(|repository| worktree::uncommitted_patch(&repository));
        let patch = patch.map_err(|error| refuse(format!("git cannot read your uncommitted work: {error}")))?;
        if patch.len() > MAX_PATCH_BYTES {
            return Err(refuse(format!("your uncommitted work is over {} MiB", MAX_PATCH_BYTES >> 20)));
        } else if redactor.finds_key_in_bytes(&patch) {
            return Err(refuse("your uncommitted work holds a provider key, which is never stored".into()));
        } else if patch.is_empty() {
            return Ok((start, None));
        }
        // The work may not fit a later commit of the branch, so the goal keeps to this one.
        Ok((StartingPoint { branch: None, uncommitted: Some(blobs.put(&patch)?), ..start }, None))
    }
}

/// Refuses a name for the branch that goals land on, unless git takes it and it is not a goal's own.
pub fn check_branch_name(access: &RepositoryAccess, name: &str) -> Result<(), Problem> {
    if branch::is_valid_name(access, name) && name != "rx" && !name.starts_with("rx/") {
        return Ok(());
    }
    Err(Problem::new(
        Code::InvalidParams,
        format!("goals cannot land on a branch named {name:?}"),
        "Give a name such as main or night.",
    ))
}

/// What a session has changed: from git if it has a worktree, and else from its checkpoints.
pub fn diff_of(
    session: &Session,
    access: RepositoryAccess,
    blobs: &Blobs,
    request: &GoalDiff,
) -> Result<Diff, Problem> {
    let Some(record) = session.worktree() else { return Ok(diff::of_checkpoints(&session.changed, blobs, request)) };
    access
        .open()
        .and_then(|repository| diff::of_worktree(&repository, record, request))
        .map_err(|error| git_problem(error, &record.path))
}

/// A failure of git's on the worktree whose files are in `files`.
pub fn git_problem(error: GitError, files: &Path) -> Problem {
    match error {
        GitError::RepositoryGone(_) => Problem::new(
            Code::NotFound,
            error.to_string(),
            format!("The goal's files are in {}. Put the repository back.", files.display()),
        ),
        GitError::PredecessorsConflict(_) => Problem::new(
            Code::WrongState,
            error.to_string(),
            "Land them with `rx goal land ID… --wait`, which has them resolve that.",
        ),
        _ => Problem::new(
            Code::Storage,
            format!("git failed on the goal's worktree: {error}"),
            "Fix what git has reported.",
        ),
    }
}
