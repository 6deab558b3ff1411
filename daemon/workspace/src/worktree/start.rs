//! What a worktree starts from: what the user saw when they added the goal.

use std::path::Path;

use reasonix_proto::{
    Code, Problem, SessionId,
    goal::StartingPoint,
    landing::LandedWork,
    review::{Worktree, WorktreeState},
};

use super::{
    branch,
    untracked::{UntrackedFiles, is_within},
    working_files::WorkingFiles,
};
use crate::{
    git::{
        FilteredGit, GitError, GitStatus, Repository, RepositoryAccess, checked_version, run, run_for_names,
        run_for_text,
    },
    worktree_folders::WorktreeFolders,
};

/// The subject of the commit that holds the user's uncommitted work.
const UNCOMMITTED_SUBJECT: &str = "Your uncommitted work, as it was when the goal was added";

/// Notes where `base` is, or with none what the user has checked out.
pub fn starting_point(access: &RepositoryAccess, base: Option<&str>) -> Result<StartingPoint, Problem> {
    let refuse = |what: &str, hint: &str| {
        Problem::new(Code::WrongState, format!("a worktree needs {what}"), format!("{hint}, or leave out --worktree."))
    };
    if !access.checkout.join(".git").exists() {
        return Err(refuse(
            &format!("a git repository, and {} is not one", access.checkout.display()),
            "Run `git init` and commit",
        ));
    }
    checked_version().map_err(|error| refuse(&format!("git, but {error}"), "Install a recent git"))?;
    let name = base.unwrap_or("HEAD");
    let look_up = |arguments: &[&str], name: &str| {
        run_for_text(
            access.git().args(["rev-parse", "--verify", "--quiet"]).args(arguments).args(["--end-of-options", name]),
        )
    };
    let commit = look_up(&[], &format!("{name}^{{commit}}")).map_err(|error| match (error, base) {
        // With `--quiet`, git fails without a word only when there is no such commit.
        (GitError::Failed { stderr }, None) if stderr.is_empty() => {
            refuse("a commit to start from, and this repository has none yet", "Commit first")
        }
        (GitError::Failed { stderr }, Some(base)) if stderr.is_empty() => Problem::new(
            Code::NotFound,
            format!("there is no branch, tag or commit {base:?} to start from"),
            "`git branch --all` lists the branches.",
        ),
        (error, _) => refuse(&format!("git to work here: {error}"), "Fix that"),
    })?;
    let is_branch = |full_name: &String| full_name.starts_with("refs/heads/") || full_name.starts_with("refs/remotes/");
    Ok(StartingPoint {
        branch: look_up(&["--symbolic-full-name"], name).ok().filter(is_branch),
        commit,
        uncommitted: None,
    })
}

/// How many files and new folders of the user's checkout have uncommitted work.
pub fn count_uncommitted(access: &RepositoryAccess) -> Result<usize, GitError> {
    let mut status = GitStatus::of(access.clone())?;
    let lines = run_for_names(status.git.args(["-z", "--no-renames", "--untracked-files=normal"]))?;
    let untracked: Vec<String> = lines.iter().filter_map(|line| line.strip_prefix("?? ")).map(String::from).collect();
    let carried = UntrackedFiles::sort(&access.checkout, &[], &untracked, &[]);
    let is_carried = |path: &str| {
        carried.dependencies.iter().chain(&carried.copied).any(|entry| is_within(entry, path.trim_end_matches('/')))
    };
    Ok(lines.len() - untracked.iter().filter(|path| is_carried(path)).count())
}

/// The user's uncommitted work, staged or not and with new files, as a patch against `HEAD`. It is empty if they have none.
pub fn uncommitted_patch(repository: &Repository) -> Result<Vec<u8>, GitError> {
    let root = repository.checkout();
    let carried = UntrackedFiles::find(root, || Ok(repository.git()), &[])?;
    let working = WorkingFiles::open(repository, &repository.git_folder, root)?;
    let tree = working.write_tree(
        &|path| carried.dependencies.iter().chain(&carried.copied).any(|entry| is_within(path, entry)),
        &[],
    )?;
    working.filtered.keep_large_files()?;
    let diff = [
        "diff-tree",
        "--patch",
        "--binary",
        "--full-index",
        "--no-renames",
        "--no-ext-diff",
        "--no-textconv",
        "HEAD",
        &tree,
    ];
    run(repository.git().args(diff), b"")
}

/// A commit on top of `commit` that has what these goals have changed and not landed.
fn with_work_of(repository: &Repository, commit: String, goals: &[Worktree]) -> Result<String, GitError> {
    let first_tree = repository.tree_of(&commit)?;
    let mut tree = first_tree.clone();
    for (goal, since) in goals.iter().filter_map(|goal| Some((goal, goal.unlanded_since()?))) {
        let merged = repository.merge(&tree, since, &goal.tip)?;
        if !merged.conflicts.is_empty() {
            return Err(GitError::PredecessorsConflict(reasonix_core::host_text::first_names(&merged.conflicts)));
        }
        tree = merged.tree;
    }
    if tree == first_tree {
        Ok(commit)
    } else {
        repository.commit_tree(&tree, &commit, "Merge the work of earlier goals")
    }
}

/// Chooses the branch and the first commit of a goal's worktree at `path`. Nothing is made yet but objects.
///
/// A goal starts from the results of its `predecessors`, which are oldest first. `patch` is the user's uncommitted work.
pub fn first_record(
    repository: &Repository,
    id: SessionId,
    path: &Path,
    start: &StartingPoint,
    predecessors: &[Worktree],
    patch: Option<Vec<u8>>,
) -> Result<Worktree, GitError> {
    let landing_place =
        predecessors.iter().rev().filter(|earlier| earlier.is_landed()).find_map(|earlier| earlier.landed.as_ref());
    let (mut commit, mut uncommitted) = match (predecessors, landing_place) {
        (_, Some(LandedWork { branch, commit, .. })) => {
            (repository.commit_named(&format!("refs/heads/{branch}")).unwrap_or(commit.clone()), None)
        }
        ([only], None) => (only.tip.clone(), only.uncommitted.clone()),
        _ => {
            let branch_tip = start.branch.as_ref().and_then(|branch| repository.commit_named(branch));
            (branch_tip.unwrap_or_else(|| start.commit.clone()), None)
        }
    };
    if let Some(patch) = patch.filter(|_| uncommitted.is_none()) {
        let filtered = FilteredGit::new(repository, repository.checkout())?;
        let git = || filtered.command(&repository.git_folder, repository.checkout());
        run_for_text(git()?.args(["read-tree", &commit]))?;
        run(git()?.args(["apply", "--cached", "--whitespace=nowarn"]), &patch)?;
        commit = repository.commit_tree(&run_for_text(git()?.arg("write-tree"))?, &commit, UNCOMMITTED_SUBJECT)?;
        uncommitted = Some(commit.clone());
    }
    if predecessors.len() > 1 {
        commit = with_work_of(repository, commit, predecessors)?;
    }
    Ok(Worktree {
        path: path.into(),
        branch: branch::free_name(repository, id)?,
        git_dir: WorktreeFolders::of(path).host_git(),
        base: commit.clone(),
        applied: commit.clone(),
        tip: commit,
        state: WorktreeState::Making,
        uncommitted,
        ignored: Vec::new(),
        first_attempt: None,
        landed: None,
    })
}
