//! A goal's branch in the user's repository. The host alone moves it, and it holds the goal's own work.

use std::fs;

use reasonix_base::durable::sync_parent;
use reasonix_core::landing::message::GOAL_TRAILER;
use reasonix_proto::{SessionId, review::Worktree};

use super::{
    snapshot::{ignored_work, snapshot_with_index},
    untracked::is_within,
};
use crate::git::{GitError, Merged, Repository, run_for_text};

/// What committing a worktree came to.
pub struct WorktreeCommit {
    /// The commit that has the files as they are now.
    pub tip: String,
    /// The ignored files and folders that the goal has made, which the commit lacks.
    pub ignored: Vec<String>,
    /// What a person should know of it.
    pub warnings: Vec<String>,
}

fn full_name(record: &Worktree) -> String {
    format!("refs/heads/{}", record.branch)
}

/// The ref that keeps the tip of a goal that started with uncommitted work, since its branch leaves that work out.
pub(super) fn private_ref(record: &Worktree) -> String {
    format!("refs/reasonixd/{}", record.branch)
}

/// `rx/ID`, unless a branch of the user's, or of a goal with this id in another home, is in the way.
pub(super) fn free_name(repository: &Repository, id: SessionId) -> Result<String, GitError> {
    let patterns =
        ["[rR][xX]".into(), format!("rx/{id}*"), format!("rx/{id}*/**"), format!("rx-{id}*"), format!("rx-{id}*/**")];
    let mut listing = repository.git();
    listing
        .args(["for-each-ref", "--format=%(refname:lstrip=2)"])
        .args(patterns.map(|pattern| format!("refs/heads/{pattern}")));
    let listed = run_for_text(&mut listing)?;
    let taken: Vec<String> = listed.lines().map(str::to_lowercase).collect();
    let first = if taken.iter().any(|name| name == "rx") { format!("rx-{id}") } else { format!("rx/{id}") };
    let mut names = std::iter::once(first.clone()).chain((2..).map(|nth| format!("{first}-{nth}")));
    Ok(names.find(|name| !taken.iter().any(|other| is_within(other, name))).unwrap_or(first))
}

/// The ref that keeps the first attempt of a goal that has been escalated.
pub(super) fn first_attempt_ref(record: &Worktree) -> String {
    format!("refs/reasonixd/first-attempts/{}", record.branch)
}

/// Makes the branch, unless it is there already. For a second attempt, it takes the branch back to the start.
pub fn ensure_exists(repository: &Repository, record: &Worktree) -> Result<(), GitError> {
    clear_stale_locks(repository, record);
    let first_attempt = record.first_attempt.as_ref().filter(|_| record.tip == record.base);
    if let Some(commit) = first_attempt {
        move_ref(repository, &first_attempt_ref(record), commit)?;
    }
    if first_attempt.is_some() || repository.commit_named(&full_name(record)).is_none() {
        publish(repository, record, &record.tip)?;
    }
    Ok(())
}

/// Removes the locks on the goal's own refs that a git which was cut short has left.
pub(super) fn clear_stale_locks(repository: &Repository, record: &Worktree) {
    for name in [full_name(record), private_ref(record), first_attempt_ref(record)] {
        let _ = fs::remove_file(repository.common_folder.join(name + ".lock"));
    }
}

/// Moves the branch back to the record's tip, from a commit that is lost.
pub(super) fn reset(repository: &Repository, record: &Worktree) -> Result<(), GitError> {
    // Git moves no ref that is broken, and its collector fails on a log that names a lost commit.
    for name in [full_name(record), private_ref(record)] {
        let _ = fs::remove_file(repository.common_folder.join("logs").join(&name));
        let _ = fs::remove_file(repository.common_folder.join(&name));
    }
    publish(repository, record, &record.tip).map(drop)
}

/// Moves the branch to the record's tip, which does not follow its last one.
pub(super) fn replace(repository: &Repository, record: &Worktree) -> Result<(), GitError> {
    clear_stale_locks(repository, record);
    move_ref(repository, &full_name(record), &record.tip)
}

/// Deletes the goal's refs, once its work has landed. Git keeps a branch that the user has checked out.
pub fn delete_branch(repository: &Repository, record: &Worktree) {
    clear_stale_locks(repository, record);
    // A commit that the user has made on the branch is theirs to keep.
    let own =
        repository.commit_named(&full_name(record)).filter(|tip| *tip == record.tip || record.uncommitted.is_some());
    if own.is_some() {
        let _ = repository.ask(&["branch", "-D", &record.branch]);
    }
    for name in
        [private_ref(record), first_attempt_ref(record)].iter().filter(|name| repository.commit_named(name).is_some())
    {
        let _ = repository.ask(&["update-ref", "-d", name]);
    }
}

/// Makes the branch one commit of the user's with this message, unless it is that already, and gives that commit.
/// `None` if the branch has uncommitted work of the user's.
pub fn squash_branch(repository: &Repository, record: &Worktree, message: &str) -> Result<Option<String>, GitError> {
    ensure_exists(repository, record)?;
    let head = repository.ask(&["rev-parse", "--verify", &full_name(record)])?;
    let parent = match &record.uncommitted {
        Some(uncommitted) if repository.is_ancestor(uncommitted, &head) => return Ok(None),
        Some(uncommitted) => format!("{uncommitted}^"),
        None => record.base.clone(),
    };
    if repository.ask(&["log", "-1", "--no-show-signature", "--format=%B", &head])?.contains(GOAL_TRAILER) {
        return Ok(Some(head));
    }
    let commit = repository.commit_as_user(&repository.tree_of(&head)?, &parent, message)?;
    move_ref(repository, &full_name(record), &commit).map(|()| Some(commit))
}

/// Commits the worktree's files as they are now.
pub fn commit(repository: &Repository, record: &Worktree, message: &str) -> Result<WorktreeCommit, GitError> {
    if !record.path.is_dir() {
        return Ok(WorktreeCommit { tip: record.tip.clone(), ignored: Vec::new(), warnings: Vec::new() });
    }
    let (tree, mut warnings, working) = snapshot_with_index(repository, record)?;
    let has_tree =
        |commit: &str| repository.ask(&["rev-parse", &format!("{commit}^{{tree}}")]).is_ok_and(|other| other == tree);
    let mut tip = record.tip.clone();
    if !has_tree(&tip) {
        // The branch is ahead of the log after a crash, and after a commit that a person made in the worktree.
        let branch_tip = repository.commit_named(&full_name(record)).filter(|_| record.uncommitted.is_none());
        let parent = branch_tip.unwrap_or(tip);
        let is_committed = parent != record.tip && has_tree(&parent);
        working.filtered.keep_large_files()?;
        tip = if is_committed { parent } else { repository.commit_tree(&tree, &parent, message)? };
        warnings.extend(publish(repository, record, &tip)?);
    }
    let ignored = ignored_work(&working)?;
    working.keep_index()?;
    Ok(WorktreeCommit { tip, ignored, warnings })
}

/// Moves the branch to the goal's work as of `tip`. Gives a warning if that cannot be told from the user's own.
fn publish(repository: &Repository, record: &Worktree, tip: &str) -> Result<Option<String>, GitError> {
    let Some(uncommitted) = &record.uncommitted else {
        return move_ref(repository, &full_name(record), tip).map(|()| None);
    };
    move_ref(repository, &private_ref(record), tip)?;
    let alone = without_uncommitted_work(repository, uncommitted, tip)?;
    move_ref(repository, &full_name(record), alone.as_deref().unwrap_or(tip))?;
    Ok(alone.is_none().then(|| {
        format!("the goal changed lines of your uncommitted work, so the branch {} has that work too, as a commit of its own. `rx goal apply` takes only the goal's changes", record.branch)
    }))
}

/// A commit of what has changed from `uncommitted` to `tip`, on top of the user's last real commit. `None` if those
/// changes cannot be made without the uncommitted work.
fn without_uncommitted_work(repository: &Repository, uncommitted: &str, tip: &str) -> Result<Option<String>, GitError> {
    let start = repository.ask(&["rev-parse", &format!("{uncommitted}^")])?;
    if tip == uncommitted {
        return Ok(Some(start));
    }
    let Merged { tree, conflicts } = repository.merge(&format!("{start}^{{tree}}"), uncommitted, tip)?;
    if !conflicts.is_empty() {
        return Ok(None);
    }
    let message = repository.ask(&["log", "-1", "--no-show-signature", "--format=%B", tip])?;
    repository.commit_tree(&tree, &start, &message).map(Some)
}

fn move_ref(repository: &Repository, name: &str, commit: &str) -> Result<(), GitError> {
    repository.ask(&["update-ref", name, commit])?;
    // Git syncs the ref's content, and not the folder that names it. With other ref stores there is no such folder.
    let _ = sync_parent(&repository.common_folder.join(name));
    Ok(())
}
