//! The files that a goal has changed, with both versions of those that may hold tests.

use std::{collections::BTreeMap, path::Path};

use reasonix_core::{
    ChangedFiles,
    test_changes::{ChangedFile, CheckLine, FileContent},
};
use reasonix_proto::{BlobId, Problem, change::Version};
use reasonix_store::Blobs;

use crate::{
    git::{self, CheckedOutFiles, GitError, Repository, TreeChange},
    restore,
};

/// Those that differ between two commits.
pub fn between_commits(
    repository: &Repository,
    from: &str,
    to: &str,
    check: &CheckLine,
) -> Result<Vec<ChangedFile>, GitError> {
    let changes = git::changes(repository, from, to)?;
    let check_out = |commit: &str, mode_of: fn(&TreeChange) -> Option<u32>| {
        let wanted = changes.iter().filter(|change| mode_of(change).is_some() && check.may_hold_tests(&change.path));
        CheckedOutFiles::of(repository, commit, wanted.map(|change| &*change.path))
    };
    let (before, after) = (check_out(from, |change| change.old_mode)?, check_out(to, |change| change.new_mode)?);
    let read = |TreeChange { path, .. }: &TreeChange| {
        Ok(ChangedFile { path: path.clone(), before: before.read(path)?, after: after.read(path)? })
    };
    changes.iter().map(read).collect()
}

fn content_of(version: Option<Version>, blobs: &Blobs) -> Result<FileContent, Problem> {
    version.map(|version| Ok((blobs.get(version.content)?, version.mode))).transpose()
}

/// Those that a goal's checkpoints name. One whose content was not kept is taken to be new.
pub fn in_checkpoints(
    changed: &ChangedFiles,
    root: &Path,
    blobs: &Blobs,
    check: &CheckLine,
) -> Result<Vec<ChangedFile>, Problem> {
    let read = |path: String| {
        if !check.may_hold_tests(&path) {
            return Ok(ChangedFile { path, before: None, after: None });
        }
        let before = content_of(changed.kept.get(&path).and_then(|(before, _)| *before), blobs)?;
        let after = restore::read_current(root, &path).ok().flatten().map(|(version, bytes)| (bytes, version.mode));
        Ok(ChangedFile { path, before, after })
    };
    changed.paths().into_iter().map(read).collect()
}

/// The writes that take a copy of the workspace back to before a goal's changes.
pub fn writes_back_to_start(changed: &ChangedFiles, blobs: &Blobs) -> Result<Vec<(String, FileContent)>, Problem> {
    changed.kept.iter().map(|(path, (before, _))| Ok((path.clone(), content_of(*before, blobs)?))).collect()
}

/// The files that a goal has changed in place and that are no longer as it left them, each with what it now holds.
pub fn unlike_checkpoints(changed: &ChangedFiles, root: &Path) -> BTreeMap<String, Option<BlobId>> {
    let edited = |(path, (_, left)): (&String, &(Option<Version>, Option<Version>))| {
        let now = restore::read_current(root, path).ok()?.map(|(version, _)| version.content);
        (now != left.map(|version| version.content)).then(|| (path.clone(), now))
    };
    changed.kept.iter().filter(|(path, _)| !changed.ignored.contains(*path)).filter_map(edited).collect()
}
