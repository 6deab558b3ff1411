//! Works out how a goal's commits go into the user's checkout as it is now, uncommitted work included.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs,
    path::Path,
};

use reasonix_base::Redactor;
use reasonix_proto::{
    Code, Problem,
    change::{Cause, FileChange, Version},
};
use reasonix_store::Blobs;

use crate::{git, git::GitError, restore};

const REGULAR_FILE: u32 = 0o100_644;

/// A file's bytes and mode, or `None` where there is none.
type FileContent = Option<(Vec<u8>, u32)>;

/// The changes to the checkout at `root` that merge each `(from, to)` range of commits in turn.
///
/// Both versions of each file are stored as blobs, and no working file is written. A conflict is an error.
pub fn plan(
    root: &Path,
    ranges: &[(String, String)],
    blobs: &Blobs,
    redactor: &Redactor,
) -> Result<Vec<FileChange>, Problem> {
    let failed = |error: GitError| Problem::new(Code::Storage, format!("git failed: {error}"), "Nothing was changed.");
    // Each file's content as it is now, and as it is to be.
    let mut files = BTreeMap::<String, (FileContent, FileContent)>::new();
    let mut conflicts = Vec::new();
    for (from, to) in ranges {
        for change in git::changes(root, from, to).map_err(failed)? {
            let content_at = |commit: &str, mode: Option<u32>| {
                mode.map(|mode| git::checked_out(root, commit, &change.path).map(|bytes| (bytes, mode))).transpose()
            };
            let base = content_at(from, change.old_mode).map_err(failed)?;
            let theirs = content_at(to, change.new_mode).map_err(failed)?;
            let ours = match (files.entry(change.path.clone()), restore::read_current(root, &change.path)) {
                (Entry::Occupied(known), _) => &mut known.into_mut().1,
                (Entry::Vacant(new), Ok(found)) => {
                    let found = found.map(|(version, bytes)| (bytes, version.mode));
                    &mut new.insert((found.clone(), found)).1
                }
                // A file that cannot be read gets a content that no commit has, so that it conflicts.
                (_, Err(_)) => &mut Some((Vec::new(), 0)),
            };
            match merge(root, base, ours, theirs) {
                Some(merged) => *ours = merged,
                None => conflicts.push(change.path),
            }
        }
    }
    let is_removed = |path: &Path| {
        path.strip_prefix(root)
            .ok()
            .and_then(|name| files.get(&reasonix_base::paths::with_forward_slashes(name)))
            .is_some_and(|(_, after)| after.is_none())
    };
    // A file is blocked by another file where it needs a folder, or by a folder with files where it is to be.
    let is_blocked = |name: &&String| {
        let path = root.join(name);
        let mut above = path.ancestors().skip(1).take_while(|folder| *folder != root);
        let mut within = ignore::WalkBuilder::new(&path)
            .standard_filters(false)
            .build()
            .flatten()
            .filter(|entry| entry.depth() > 0 && !entry.path().is_dir());
        above.any(|folder| folder.symlink_metadata().is_ok_and(|entry| !entry.is_dir()) && !is_removed(folder))
            || (!path.is_symlink() && within.any(|entry| !is_removed(entry.path())))
    };
    conflicts.extend(
        files.iter().filter(|(_, (_, after))| after.is_some()).map(|(name, _)| name).filter(is_blocked).cloned(),
    );
    if !conflicts.is_empty() {
        conflicts.sort();
        conflicts.dedup();
        return Err(Problem::new(
            Code::Conflict,
            format!("nothing was applied, because these files conflict: {}", conflicts.join(", ")),
            "",
        ));
    }

    let mut batch = blobs.batch();
    let mut changes = Vec::new();
    for (path, (before, after)) in files.into_iter().filter(|(_, (before, after))| before != after) {
        if before.iter().chain(&after).any(|(bytes, _)| redactor.finds_key_in_bytes(bytes)) {
            return Err(Problem::new(
                Code::Conflict,
                format!("nothing was applied, because {path} holds a provider key, which is never stored"),
                "",
            ));
        }
        let mut keep = |side: FileContent| {
            side.map(|(bytes, mode)| batch.put(&bytes).map(|content| Version { content, mode })).transpose()
        };
        // Git has no empty folders, so one that a removal empties is_removed too.
        let new_folders = if after.is_none() { path.matches('/').count() } else { 0 };
        changes.push(FileChange { before: keep(before)?, after: keep(after)?, path, by: Cause::Tool, new_folders });
    }
    batch.finish().map(|()| changes)
}

/// Merges three versions of a file. `None` is a conflict.
fn merge(root: &Path, base: FileContent, ours: &FileContent, theirs: FileContent) -> Option<FileContent> {
    // Of a file's mode, git knows only whether it is a link and whether it is executable.
    let as_git = |side: &FileContent| side.clone().map(|(bytes, mode)| (bytes, mode & 0o170_100));
    let is_untouched = as_git(ours) == as_git(&base);
    let is_done = as_git(ours) == as_git(&theirs);
    match (base, ours, theirs) {
        _ if is_done => Some(ours.clone()),
        (Some((base, base_mode)), Some((mine, mode)), Some((theirs, their_mode)))
            if [base_mode, *mode, their_mode].iter().all(|mode| mode & 0o170_000 == REGULAR_FILE & 0o170_000) =>
        {
            let bytes = if base == *mine || theirs == *mine {
                theirs
            } else if base == theirs {
                mine.clone()
            } else {
                merge_lines(root, [mine, &base, &theirs]).ok()?
            };
            let executable = if their_mode & 0o100 == 0 { 0 } else { (mode & 0o444) >> 2 };
            Some(Some((bytes, if base_mode == their_mode { *mode } else { mode & !0o111 | executable })))
        }
        (_, _, theirs) => is_untouched.then_some(theirs),
    }
}

fn merge_lines(root: &Path, sides: [&[u8]; 3]) -> Result<Vec<u8>, GitError> {
    let scratch = tempfile::tempdir()?;
    let paths = ["ours", "base", "theirs"].map(|name| scratch.path().join(name));
    paths.iter().zip(sides).try_for_each(|(path, bytes)| fs::write(path, bytes))?;
    git::run(git::command(root).args(["merge-file", "--stdout", "--quiet"]).args(paths), b"")
}
