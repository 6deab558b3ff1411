//! Works out how a goal's commits go into the user's checkout as it is now, uncommitted work included.

use std::{
    collections::{BTreeMap, HashMap, btree_map::Entry},
    fs,
    path::Path,
};

use reasonix_base::{Redactor, Umask, paths::has_exact_name};
use reasonix_proto::{
    Code, Problem,
    change::{Cause, FileChange, Version},
};
use reasonix_store::Blobs;

use crate::{
    git,
    git::{CheckedOutFiles, GitError, Repository, TreeChange},
    restore,
};

const REGULAR_FILE: u32 = 0o100_644;
const EXECUTABLE_FILE: u32 = 0o100_755;

/// A file's bytes and mode, or `None` where there is none.
type FileContent = Option<(Vec<u8>, u32)>;

/// The changes to the user's checkout that merge each `(from, to)` range of commits in turn.
///
/// Both versions of each file are stored as blobs, and no working file is written. A conflict is an error.
pub fn plan(
    repository: &Repository,
    ranges: &[(String, String)],
    blobs: &Blobs,
    redactor: &Redactor,
) -> Result<Vec<FileChange>, Problem> {
    let (root, umask) = (repository.checkout(), Umask::of(&repository.access.env));
    let failed = |error: GitError| Problem::new(Code::Storage, format!("git failed: {error}"), "Nothing was changed.");
    // Of a file's mode, git knows only whether it is a link and, if the disk keeps that, whether it is executable.
    let known_mode_bits = if repository.setting("core.filemode") == Some("false") { 0o170_000 } else { 0o170_100 };
    // Each file's content as it is now, and as it is to be.
    let mut files = BTreeMap::<String, (FileContent, FileContent)>::new();
    let mut conflicts = Vec::new();
    for (from, to) in ranges {
        let changes = git::changes(repository, from, to).map_err(failed)?;
        let check_out = |commit: &str, mode_of: fn(&TreeChange) -> Option<u32>| {
            let existing = changes.iter().filter(|change| mode_of(change).is_some());
            CheckedOutFiles::of(repository, commit, existing.map(|change| &*change.path)).map_err(failed)
        };
        let (old_files, new_files) =
            (check_out(from, |change| change.old_mode)?, check_out(to, |change| change.new_mode)?);
        let removed: HashMap<String, &str> = changes
            .iter()
            .filter(|change| change.new_mode.is_none())
            .map(|change| (change.path.to_lowercase(), &*change.path))
            .collect();
        for change in &changes {
            let content_in = |files: &CheckedOutFiles, mode: Option<u32>| {
                let bytes =
                    if mode.is_some() { files.read(&change.path).map_err(|error| failed(error.into()))? } else { None };
                Ok::<_, Problem>(bytes.zip(mode).map(|((bytes, _), mode)| (bytes, mode_on_disk(mode, umask))))
            };
            let (base, theirs) = (content_in(&old_files, change.old_mode)?, content_in(&new_files, change.new_mode)?);
            // On a case-insensitive disk, the new name of a file that is renamed by case leads to the old file.
            let is_old_spelling = change.old_mode.is_none()
                && removed
                    .get(&change.path.to_lowercase())
                    .is_some_and(|old| !has_exact_name(root, &change.path) && root.join(old).exists());
            let current = if is_old_spelling { Ok(None) } else { restore::read_current(root, &change.path) };
            let ours = match (files.entry(change.path.clone()), current) {
                (Entry::Occupied(known), _) => &mut known.into_mut().1,
                (Entry::Vacant(new), Ok(found)) => {
                    let found = found.map(|(version, bytes)| (bytes, version.mode));
                    &mut new.insert((found.clone(), found)).1
                }
                // A file that cannot be read gets a content that no commit has, so that it conflicts.
                (_, Err(_)) => &mut Some((Vec::new(), 0)),
            };
            match merge(root, known_mode_bits, base, ours, theirs) {
                Some(merged) => *ours = merged,
                None => conflicts.push(change.path.clone()),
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
        // Git has no empty folders, so one that a removal empties goes too.
        let new_folders = if after.is_none() { path.matches('/').count() } else { 0 };
        changes.push(FileChange { before: keep(before)?, after: keep(after)?, path, by: Cause::Tool, new_folders });
    }
    batch.finish().map(|()| changes)
}

/// The mode that git would give a new file.
fn mode_on_disk(git_mode: u32, umask: Umask) -> u32 {
    match git_mode {
        REGULAR_FILE => umask.applied_to(0o100_666),
        EXECUTABLE_FILE => umask.applied_to(0o100_777),
        link => link,
    }
}

/// Merges three versions of a file. `None` is a conflict.
fn merge(
    root: &Path,
    known_mode_bits: u32,
    base: FileContent,
    ours: &FileContent,
    theirs: FileContent,
) -> Option<FileContent> {
    let as_git = |side: &FileContent| side.clone().map(|(bytes, mode)| (bytes, mode & known_mode_bits));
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
