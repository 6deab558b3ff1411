//! Works out how a goal's commits go into the user's checkout as it is now, uncommitted work included.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs, io,
    path::Path,
};

use reasonix_base::Redactor;
use reasonix_proto::{
    Code, Problem,
    change::{Cause, FileChange, Version},
};
use reasonix_store::Blobs;

use crate::{git, restore};

const FILE: u32 = 0o100_644;

/// A file's bytes and mode, or `None` where there is none.
type Side = Option<(Vec<u8>, u32)>;

/// The changes that take in each `(from, to)` range in turn, with both sides stored. It writes no working file.
pub fn plan(
    root: &Path,
    ranges: &[(String, String)],
    blobs: &Blobs,
    keys: &Redactor,
) -> Result<Vec<FileChange>, Problem> {
    let failed = |error: io::Error| Problem::new(Code::Storage, format!("git failed: {error}"), "Nothing was changed.");
    // Each file as it is, and as it is to be.
    let (mut files, mut conflicts) = (BTreeMap::<String, (Side, Side)>::new(), Vec::new());
    for (from, to) in ranges {
        for change in git::changes(root, from, to).map_err(failed)? {
            let side = |commit: &str, mode: u32| {
                (mode != 0).then(|| git::checked_out(root, commit, &change.path).map(|bytes| (bytes, mode))).transpose()
            };
            let (base, theirs) =
                (side(from, change.old_mode).map_err(failed)?, side(to, change.new_mode).map_err(failed)?);
            let ours = match (files.entry(change.path.clone()), restore::current(root, &change.path)) {
                (Entry::Occupied(known), _) => &mut known.into_mut().1,
                (Entry::Vacant(new), Ok(found)) => {
                    let found = found.map(|(version, bytes)| (bytes, version.mode));
                    &mut new.insert((found.clone(), found)).1
                }
                (_, Err(_)) => &mut Some((Vec::new(), 0)),
            };
            match merge(root, base, ours, theirs) {
                Some(merged) => *ours = merged,
                None => conflicts.push(change.path),
            }
        }
    }
    let goes = |path: &Path| {
        path.strip_prefix(root)
            .ok()
            .and_then(|name| files.get(&reasonix_base::paths::slashed(name)))
            .is_some_and(|(_, after)| after.is_none())
    };
    let is_blocked = |name: &&String| {
        let path = root.join(name);
        let mut above = path.ancestors().skip(1).take_while(|folder| *folder != root);
        let mut within = ignore::WalkBuilder::new(&path)
            .standard_filters(false)
            .build()
            .flatten()
            .filter(|entry| entry.depth() > 0 && !entry.path().is_dir());
        above.any(|folder| folder.symlink_metadata().is_ok_and(|entry| !entry.is_dir()) && !goes(folder))
            || (!path.is_symlink() && within.any(|entry| !goes(entry.path())))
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

    let (mut batch, mut changes) = (blobs.batch(), Vec::new());
    for (path, (before, after)) in files.into_iter().filter(|(_, (before, after))| before != after) {
        if before.iter().chain(&after).any(|(bytes, _)| keys.finds_in_bytes(bytes)) {
            return Err(Problem::new(
                Code::Conflict,
                format!("nothing was applied, because {path} holds a provider key, which is never stored"),
                "",
            ));
        }
        let mut keep = |side: Side| {
            side.map(|(bytes, mode)| batch.put(&bytes).map(|content| Version { content, mode })).transpose()
        };
        // Git has no empty folders, so one that a removal empties goes too.
        let new_folders = if after.is_none() { path.matches('/').count() } else { 0 };
        changes.push(FileChange { before: keep(before)?, after: keep(after)?, path, by: Cause::Tool, new_folders });
    }
    batch.finish().map(|()| changes)
}

/// `None` is a conflict.
fn merge(root: &Path, base: Side, ours: &Side, theirs: Side) -> Option<Side> {
    // Git knows of a mode only whether it is a link, and whether it is executable.
    let as_git = |side: &Side| side.clone().map(|(bytes, mode)| (bytes, mode & 0o170_100));
    let (is_untouched, is_done) = (as_git(ours) == as_git(&base), as_git(ours) == as_git(&theirs));
    match (base, ours, theirs) {
        _ if is_done => Some(ours.clone()),
        (Some((base, base_mode)), Some((mine, mode)), Some((theirs, their_mode)))
            if [base_mode, *mode, their_mode].iter().all(|mode| mode & 0o170_000 == FILE & 0o170_000) =>
        {
            let bytes = match () {
                () if base == *mine || theirs == *mine => theirs,
                () if base == theirs => mine.clone(),
                () => merge_lines(root, [mine, &base, &theirs]).ok()?,
            };
            let executable = if their_mode & 0o100 == 0 { 0 } else { (mode & 0o444) >> 2 };
            Some(Some((bytes, if base_mode == their_mode { *mode } else { mode & !0o111 | executable })))
        }
        (_, _, theirs) => is_untouched.then_some(theirs),
    }
}

fn merge_lines(root: &Path, sides: [&[u8]; 3]) -> io::Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let paths = ["ours", "base", "theirs"].map(|name| scratch.path().join(name));
    paths.iter().zip(sides).try_for_each(|(path, bytes)| fs::write(path, bytes))?;
    git::run(git::command(root).args(["merge-file", "--stdout", "--quiet"]).args(paths), b"")
}
