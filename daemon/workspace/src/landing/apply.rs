//! Merges a goal's commits with the user's files as they are now, uncommitted work included, and commits nothing.

use reasonix_proto::{change::Left, landing::AppliedTrees};

use super::file_update::{self, Attempt};
use crate::{
    git::{self, GitError, Merged, Repository, TreeChange, run_for_text},
    worktree::WorkingFiles,
};

/// What an apply would do. Working it out writes no file of the user's.
pub struct ApplyPlan {
    /// The user's files before and after. They are on disk, so the log may name them.
    pub trees: AppliedTrees,
    changes: Vec<TreeChange>,
}

/// The user's files as a tree, and that tree with each `(from, to)` range of commits merged in turn. It stops at the
/// first range that conflicts.
pub(super) fn merge_with_files(
    repository: &Repository,
    ranges: &[(String, String)],
) -> Result<(String, Merged), GitError> {
    merge_and_compare(repository, ranges).map(|(files, merged, _)| (files, merged))
}

/// Like [`merge_with_files`]. If the files are just those that the only range starts from, it also gives the changes.
fn merge_and_compare(
    repository: &Repository,
    ranges: &[(String, String)],
) -> Result<(String, Merged, Option<Vec<TreeChange>>), GitError> {
    let working = WorkingFiles::open(repository, &repository.git_folder, repository.checkout())?;
    let mut changes =
        ranges.iter().map(|(from, to)| git::changes(repository, from, to)).collect::<Result<Vec<_>, _>>()?;
    file_update::take_in(&working, changes.iter().flatten().map(|change| &*change.path), false)?;
    let files = run_for_text(working.git()?.args(["write-tree", "--missing-ok"]))?;
    working.filtered.keep_large_files()?;
    if let [(from, to)] = ranges
        && repository.tree_of(from)? == files
    {
        return Ok((files, Merged { tree: repository.tree_of(to)?, conflicts: Vec::new() }, changes.pop()));
    }
    let mut merged = Merged { tree: files.clone(), conflicts: Vec::new() };
    for (from, to) in ranges {
        if merged.conflicts.is_empty() {
            merged = repository.merge(&merged.tree, from, to)?;
        }
    }
    Ok((files, merged, None))
}

impl ApplyPlan {
    /// The inner error has the files that conflict.
    pub fn make(repository: &Repository, ranges: &[(String, String)]) -> Result<Result<Self, Vec<String>>, GitError> {
        let (from, Merged { tree: to, mut conflicts }, changes) = merge_and_compare(repository, ranges)?;
        let changes = changes.map_or_else(|| git::changes(repository, &from, &to), Ok)?;
        conflicts.extend(file_update::blocked_files(repository.checkout(), &changes));
        conflicts.sort();
        conflicts.dedup();
        Ok(if conflicts.is_empty() { Ok(Self { trees: AppliedTrees { from, to }, changes }) } else { Err(conflicts) })
    }

    /// The rest of an apply that a crash has cut short, and the files that someone else has changed since.
    pub fn resume(repository: &Repository, trees: AppliedTrees) -> Result<(Self, Vec<Left>), GitError> {
        let working = WorkingFiles::open(repository, &repository.git_folder, repository.checkout())?;
        let mut changes = git::changes(repository, &trees.from, &trees.to)?;
        let in_the_way = file_update::files_in_the_way(&working, &changes, Attempt::AfterCrash)?;
        changes.retain(|change| !in_the_way.contains(&change.path));
        let left =
            in_the_way.into_iter().map(|path| Left { path, why: "someone else changed it during the apply".into() });
        Ok((Self { trees, changes }, left.collect()))
    }

    /// The files that it writes or removes.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.changes.iter().map(|change| &change.path)
    }

    /// Writes the files. The user's index stays as it is.
    pub fn write(&self, repository: &Repository) -> Result<(), GitError> {
        if self.changes.is_empty() {
            return Ok(());
        }
        let working = WorkingFiles::open(repository, &repository.git_folder, repository.checkout())?;
        run_for_text(working.git()?.args(["-c", "core.sparseCheckout=false", "read-tree", &self.trees.to]))?;
        file_update::write(&working, &self.changes, file_update::IndexCopy::Dropped)
    }
}
