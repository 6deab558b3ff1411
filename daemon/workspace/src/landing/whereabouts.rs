//! Finds out where a goal's work is in the user's repository, whatever they have done with it by hand.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_base::paths::stamp_at;
use reasonix_proto::{landing::LandedWork, review::Worktree};

use super::{apply::merge_with_files, branch::Branch};
use crate::git::{GitError, Repository};

/// Where the goal's latest work is on `branch`, by a merge, a cherry-pick or a commit of the same changes.
pub fn find_on(repository: &Repository, record: &Worktree, branch: &str) -> Result<Option<LandedWork>, GitError> {
    let (start, tip) = (record.unlanded_since().filter(|_| !record.is_landed()).unwrap_or(&record.base), &record.tip);
    let Some(head) = Branch::named(repository, branch).tip().filter(|head| head != start) else { return Ok(None) };
    let commit = if repository.is_ancestor(tip, &head) {
        Some(tip.clone())
    } else if let Some(copy) = copy_on(repository, start, tip, &head)? {
        Some(copy)
    } else {
        let files = repository.tree_of(&head)?;
        let merged = repository.merge(&files, start, tip)?;
        let has_it_all = merged.conflicts.is_empty() && merged.tree == files;
        let paths = if has_it_all { repository.changed_paths(start, tip)? } else { Vec::new() };
        paths
            .first()
            .map(|path| repository.ask(&["--literal-pathspecs", "rev-list", "-1", &head, "--", path]))
            .transpose()?
    };
    let commit = commit.filter(|commit| !commit.is_empty() && !is_reverted(repository, commit, &head));
    Ok(commit.map(|commit| LandedWork { branch: branch.into(), commit, parent: None, tip: tip.clone() }))
}

/// A commit before `head` that has the same patch as all of the goal's work.
fn copy_on(repository: &Repository, start: &str, tip: &str, head: &str) -> Result<Option<String>, GitError> {
    let whole = repository.scratch_commit(&format!("{tip}^{{tree}}"), start)?;
    let marked =
        repository.ask(&["rev-list", "--cherry-mark", "--left-only", "--no-merges", &format!("{head}...{whole}")])?;
    Ok(marked.lines().find_map(|line| line.strip_prefix('=')).map(String::from))
}

fn is_reverted(repository: &Repository, commit: &str, head: &str) -> bool {
    let revert =
        repository.ask(&["rev-list", "-1", &format!("--grep=This reverts commit {commit}"), head, "--not", commit]);
    // A revert may have been reverted in its turn.
    revert.is_ok_and(|revert| !revert.is_empty() && !is_reverted(repository, &revert, head))
}

/// Whether the commit that work has landed as is still in force. A branch that is gone may have been merged elsewhere.
pub fn is_still_landed(repository: &Repository, LandedWork { branch, commit, .. }: &LandedWork) -> bool {
    Branch::named(repository, branch)
        .tip()
        .is_none_or(|head| repository.is_ancestor(commit, &head) && !is_reverted(repository, commit, &head))
}

/// Whether the user's files still have what was applied. Lines that they have changed further count as having it.
pub fn is_still_applied(repository: &Repository, record: &Worktree) -> Result<bool, GitError> {
    let start = record.unlanded_since().unwrap_or(&record.base);
    let (files, merged) = merge_with_files(repository, &[(start.clone(), record.applied.clone())])?;
    Ok(!merged.conflicts.is_empty() || merged.tree == files)
}

/// Whether the user has deleted the goal's branch. In a repository that was cloned anew, its commit is gone too.
pub fn is_branch_deleted(repository: &Repository, record: &Worktree) -> bool {
    repository.commit_named(&record.tip).is_some()
        && !repository.has_ref(&format!("refs/heads/{}", record.branch)).unwrap_or(true)
}

/// A number for each file that changes when one of these branches does, or the one that is checked out. It starts no
/// program.
pub fn stamps_of_branches<'a>(checkout: &Path, branches: impl IntoIterator<Item = &'a str>) -> Vec<Option<u64>> {
    let follow = |folder: &Path, file: &str, prefix: &str| -> Option<PathBuf> {
        Some(folder.join(fs::read_to_string(folder.join(file)).ok()?.strip_prefix(prefix)?.trim()))
    };
    let own = follow(checkout, ".git", "gitdir:").unwrap_or(checkout.join(".git"));
    let common = follow(&own, "commondir", "").unwrap_or(own.clone());
    let head = fs::read_to_string(own.join("HEAD")).unwrap_or_default();
    let files =
        ["packed-refs", "reftable/tables.list", head.trim_start_matches("ref:").trim()].map(|name| common.join(name));
    let named = branches.into_iter().map(|name| common.join("refs/heads").join(name));
    files.into_iter().chain(named).chain([own.join("HEAD")]).map(|file| stamp_at(&file)).collect()
}
