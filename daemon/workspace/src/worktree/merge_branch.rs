//! Moves a goal's work onto the latest commit of the branch that it is to land on.

use reasonix_base::files;
use reasonix_proto::review::Worktree;

use super::{
    branch,
    git_folders::{ExistingFiles, WorktreeHead, hide_from_goals_git, make_git_folders},
    manifest::{GitFolder, WorktreeManifest},
    working_files::WorkingFiles,
};
use crate::git::{GitError, Merged, Repository, run_for_text};

/// The worktree's record once its work is merged with the commit `onto`, and the files that then have conflicts in them.
/// Only the goal's branch is changed, and none of its files.
pub fn merge_branch(
    repository: &Repository,
    record: &Worktree,
    onto: &str,
    subject: &str,
) -> Result<(Worktree, Vec<String>), GitError> {
    let start = record.unlanded_since().unwrap_or(&record.tip);
    let files = repository.tree_of(onto)?;
    let Merged { tree, conflicts } = repository.merge(&files, start, &record.tip)?;
    let tip = if tree == files { onto.into() } else { repository.commit_tree(&tree, onto, subject)? };
    let merged =
        Worktree { base: onto.into(), applied: onto.into(), tip, uncommitted: None, landed: None, ..record.clone() };
    branch::replace(repository, &merged)?;
    Ok((merged, conflicts))
}

/// Makes the worktree's files, and both of its git folders, those of the record's tip. Its dependencies and the other
/// ignored files stay. It can be done again after a crash.
pub fn check_tip_out(repository: &Repository, record: &Worktree) -> Result<(), GitError> {
    let mut manifest =
        WorktreeManifest::of(&record.path).ok_or_else(|| std::io::Error::other("its manifest is gone"))?;
    // The index is missing only if a crash came while the git folders were being made, and so after this.
    if record.git_dir.join("index").exists() {
        let working = WorkingFiles::open(repository, &record.git_dir, &record.path)?;
        run_for_text(working.fetching_git()?.args(["read-tree", "--reset", "-u", &record.tip]))?;
        files::sync_file_system(&record.path)?;
    }
    make_git_folders(repository, WorktreeHead::of(record), &mut manifest, ExistingFiles::Keep)?;
    hide_from_goals_git(&manifest)?;
    manifest.point_at(GitFolder::Host)?;
    Ok(manifest.save()?)
}
