//! Takes a checkout's files from one tree to another. It can be done again after a crash.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::Path,
    time::Duration,
};

use reasonix_base::{
    Umask, files,
    paths::{has_exact_name, is_reached_directly, with_forward_slashes},
};

use crate::{
    git::{GitError, TreeChange, run, run_for_names, zero_ended},
    worktree::WorkingFiles,
};

/// On a case-insensitive FUSE disk, the kernel goes on finding a removed folder under its other spelling for a second.
const NAME_CACHE_LIFETIME: Duration = Duration::from_millis(1100);

/// Whether an earlier try at the same update may have been cut short, and have left files missing or empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attempt {
    /// It has not been tried.
    First,
    /// It may have been.
    AfterCrash,
}

/// What an index has at a path.
#[derive(PartialEq)]
pub(super) struct IndexEntry {
    mode: u32,
    id: String,
    /// Whether git has been told not to look at the file.
    is_passed_over: bool,
    has_conflict: bool,
}

/// The entries of the index, by path.
pub(super) fn index_entries(working: &WorkingFiles) -> Result<HashMap<String, IndexEntry>, GitError> {
    // Each line reads `TAG MODE ID STAGE\tPATH`.
    let parse = |line: String| {
        let (fields, path) = line.split_once('\t')?;
        let [tag, mode, id, stage] = fields.split(' ').collect::<Vec<_>>()[..] else { return None };
        let mode = u32::from_str_radix(mode, 8).ok()?;
        Some((
            path.to_owned(),
            IndexEntry { mode, id: id.into(), is_passed_over: !["H", "M"].contains(&tag), has_conflict: stage != "0" },
        ))
    };
    Ok(run_for_names(working.git()?.args(["ls-files", "-v", "--stage", "-z"]))?.into_iter().filter_map(parse).collect())
}

/// Whether an entry is the file as it is before the change, or after it.
pub(super) fn is_either_side(entry: Option<&IndexEntry>, change: &TreeChange) -> bool {
    let sides = [(change.old_mode, &change.old_id), (change.new_mode, &change.new_id)];
    sides.into_iter().any(|(mode, id)| match entry {
        Some(entry) => Some(entry.mode) == mode && entry.id == *id && !entry.has_conflict,
        None => mode.is_none(),
    })
}

/// Brings the copy of the index up to date with every tracked file, and with whatever is at one of `paths`, even if git
/// ignores it or has been told not to look at it.
pub(super) fn take_in<'a>(
    working: &WorkingFiles,
    paths: impl Iterator<Item = &'a str>,
    only_these: bool,
) -> Result<(), GitError> {
    let entries = index_entries(working)?;
    let paths: HashSet<&str> = paths.collect();
    let is_file = |path: &str| {
        let file = working.root.join(path);
        file.symlink_metadata().is_ok_and(|found| !found.is_dir())
            && file.parent().is_some_and(is_reached_directly)
            && (!working.is_case_insensitive || has_exact_name(&working.root, path))
    };
    let is_unseen = |path: &&str| entries.get(*path).is_none_or(|entry| entry.is_passed_over) && is_file(path);
    let unseen: Vec<&str> = paths.iter().copied().filter(is_unseen).collect();
    let mut stale = run_for_names(working.git()?.args(["ls-files", "-z", "--modified"]))?;
    // Git would run itself inside a submodule, under that one's config.
    stale.retain(|path| {
        (!only_these || paths.contains(&**path)) && entries.get(path).is_some_and(|entry| entry.mode != 0o160_000)
    });
    let (gone, changed): (Vec<&str>, Vec<&str>) = stale.iter().map(String::as_str).partition(|path| !is_file(path));
    let update = |options: &[&str], paths: Vec<&str>| match paths[..] {
        [] => Ok(()),
        _ => {
            run(working.git()?.arg("update-index").args(options).args(["-z", "--stdin"]), &zero_ended(paths)).map(drop)
        }
    };
    update(
        &["--force-remove"],
        [gone, unseen.iter().copied().filter(|path| entries.contains_key(*path)).collect()].concat(),
    )?;
    update(&["--add", "--replace"], [changed, unseen].concat())
}

/// The changed files that are at neither of their two versions, or that something else keeps from being written.
pub(super) fn files_in_the_way(
    working: &WorkingFiles,
    changes: &[TreeChange],
    attempt: Attempt,
) -> Result<Vec<String>, GitError> {
    take_in(working, changes.iter().map(|change| &*change.path), true)?;
    let entries = index_entries(working)?;
    let is_torn = |path: &str| {
        attempt == Attempt::AfterCrash
            && working.root.join(path).symlink_metadata().map_or(true, |found| found.len() == 0)
    };
    let edited =
        changes.iter().filter(|change| !is_either_side(entries.get(&change.path), change) && !is_torn(&change.path));
    Ok(edited.map(|change| change.path.clone()).chain(blocked_files(&working.root, changes)).collect())
}

/// The new files that have a file where they need a folder, or a folder with files where they are to be.
pub(super) fn blocked_files(root: &Path, changes: &[TreeChange]) -> Vec<String> {
    let removed: HashSet<&str> =
        changes.iter().filter(|change| change.new_mode.is_none()).map(|change| &*change.path).collect();
    let is_removed =
        |path: &Path| path.strip_prefix(root).is_ok_and(|name| removed.contains(&*with_forward_slashes(name)));
    let is_blocked = |change: &&TreeChange| {
        let path = root.join(&change.path);
        let mut above = path.ancestors().skip(1).take_while(|folder| *folder != root);
        let has_other_files = || {
            let within = ignore::WalkBuilder::new(&path).standard_filters(false).build().flatten();
            within
                .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
                .any(|entry| !is_removed(entry.path()))
        };
        above.any(|folder| folder.symlink_metadata().is_ok_and(|entry| !entry.is_dir()) && !is_removed(folder))
            || path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) && has_other_files()
    };
    changes
        .iter()
        .filter(|change| change.old_mode.is_none())
        .filter(is_blocked)
        .map(|change| change.path.clone())
        .collect()
}

/// What becomes of the copy of the index once the files are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IndexCopy {
    /// It is used further, so git must note the new files' stamps in it.
    Kept,
    Dropped,
}

/// Writes the new side of each change, which the copy of the index must have. On return the files are on disk.
pub(super) fn write(working: &WorkingFiles, changes: &[TreeChange], index: IndexCopy) -> Result<(), GitError> {
    let root = &working.root;
    let (removed, written): (Vec<&TreeChange>, Vec<&TreeChange>) =
        changes.iter().partition(|change| change.new_mode.is_none());
    for change in &removed {
        let file = root.join(&change.path);
        if file.parent().is_some_and(is_reached_directly) && file.symlink_metadata().is_ok_and(|found| !found.is_dir())
        {
            fs::remove_file(&file)?;
        }
        files::remove_empty_folders(&file, change.path.matches('/').count());
    }
    // Git writes a file anew, so one that the user has made private would no longer be.
    let usual_mode = Umask::of(&working.filtered.repository.access.env).applied_to(0o666);
    let unusual_mode = |change: &&TreeChange| {
        let mode = files::mode(&root.join(&change.path))
            .filter(|mode| mode & 0o170_000 == 0o100_000 && mode & 0o666 != usual_mode & 0o666)?;
        let executable = if change.new_mode? & 0o100 == 0 { 0 } else { (mode & 0o444) >> 2 };
        Some((
            root.join(&change.path),
            if change.old_mode == change.new_mode { mode } else { mode & !0o111 | executable },
        ))
    };
    let own_modes: Vec<_> =
        written.iter().filter(|change| change.new_mode != Some(0o120_000)).filter_map(unusual_mode).collect();
    let check_out = || {
        let options = ["checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin"];
        run(
            working.fetching_git()?.args(options).args((index == IndexCopy::Kept).then_some("--index")),
            &zero_ended(written.iter().map(|change| &change.path)),
        )
    };
    match check_out() {
        Err(_) if working.is_case_insensitive && !removed.is_empty() => {
            std::thread::sleep(NAME_CACHE_LIFETIME);
            check_out()
        }
        result => result,
    }?;
    for (file, mode) in own_modes {
        let _ = files::change_mode(&file, mode);
    }
    Ok(files::sync_file_system(root)?)
}
