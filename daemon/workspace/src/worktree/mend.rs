//! Holds a worktree against its goal's log after an unclean stop, and puts back what a power cut has damaged.
//!
//! Only git's writes and the file tools' are synced. What a checkout or a command wrote may be lost with the power.

use std::{
    collections::{BTreeSet, HashSet},
    fs, io,
    path::Path,
};

use reasonix_base::{content_id, files};
use reasonix_core::worktree_damage::{LoggedContent, LoggedFiles, looks_damaged};
use reasonix_proto::{change::Version, review::Worktree};
use reasonix_store::{Blobs, Store};

use super::{
    branch,
    copy::TreeCopy,
    git_folders::{
        ExistingFiles, WorktreeHead, are_git_folders_damaged, hide_from_goals_git, make_git_folders, rebuild_index,
    },
    manifest::{GitFolder, WorktreeManifest},
    setup,
    shared_copies::CHECK_PREFIX,
    working_files::WorkingFiles,
};
use crate::{
    git::{CheckedOutFiles, GitError, Repository, run_for_names},
    worktree_folders::{STATE_EXTENSION, WorktreeFolders},
};

/// What was put right in a worktree.
#[derive(Debug, Default)]
pub struct MendReport {
    /// The files that were put back as the log has them.
    pub files: Vec<String>,
    /// Whether the goal's own git folder had to be made again, without the commits and stashes that it had.
    pub has_new_git: bool,
    /// The worktree's record, if its last commit was lost and it is back at its base.
    pub record: Option<Worktree>,
}

/// Notes on every worktree that it must be mended before it is used. Call this at start-up, after an unclean stop.
pub fn mark_all_suspect(store: &Store) -> io::Result<()> {
    let entries = fs::read_dir(store.worktrees()).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_copy_for_check =
        |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(CHECK_PREFIX));
    for root in
        entries.filter(|path| path.extension().is_none_or(|end| end != STATE_EXTENSION) && !is_copy_for_check(path))
    {
        let folders = WorktreeFolders::of(&root);
        fs::create_dir_all(&folders.state)?;
        fs::write(folders.suspect_marker(), "")?;
    }
    Ok(())
}

/// Puts back each file that looks damaged. One that has new content is someone's edit, and stays.
pub fn mend(
    repository: &Repository,
    record: &Worktree,
    logged: &LoggedFiles,
    blobs: &Blobs,
) -> Result<MendReport, GitError> {
    let mut report = MendReport::default();
    let marker = WorktreeFolders::of(&record.path).suspect_marker();
    if !record.path.is_dir() {
        return Ok(files::remove(&marker).map(|()| report)?);
    }
    branch::clear_stale_locks(repository, record);
    let is_tip_lost = !are_objects_whole(repository, record);
    if is_tip_lost {
        remove_empty_objects(&repository.common_folder);
        let applied =
            Some(&record.applied).filter(|commit| repository.commit_named(commit).is_some() && **commit != record.tip);
        let reset =
            Worktree { tip: record.base.clone(), applied: applied.unwrap_or(&record.base).clone(), ..record.clone() };
        branch::reset(repository, &reset)?;
        report.record = Some(reset);
    }
    let record = report.record.as_ref().unwrap_or(record);

    let mut manifest = WorktreeManifest::of(&record.path);
    if let Some(manifest) = &mut manifest {
        if is_tip_lost || are_git_folders_damaged(manifest) {
            make_git_folders(repository, WorktreeHead::of(record), manifest, ExistingFiles::Keep)?;
            hide_from_goals_git(manifest)?;
            manifest.save()?;
            report.has_new_git = true;
        }
        manifest.point_at(GitFolder::Host)?;
        let _ = files::remove(&manifest.folders().goal_git().join("index.lock"));
        let relocations = manifest.relocations();
        let copy = TreeCopy { relocations: &relocations, ..TreeCopy::default() };
        for entry in manifest.carried.iter().filter(|entry| !entry.is_overlay && !logged.0.contains_key(&entry.place)) {
            let location = manifest.location_of(entry);
            if files::resolve(&location)? == location {
                entry.sources.iter().try_for_each(|source| copy.refill_emptied(source, &location))?;
            }
        }
    }
    rebuild_index(repository, &record.git_dir, &record.path, &record.tip)?;
    report.files =
        restore_damaged_files(repository, record, &manifest.unwrap_or_default(), logged, is_tip_lost, blobs)?;
    files::remove(&marker)?;
    Ok(report)
}

fn restore_damaged_files(
    repository: &Repository,
    record: &Worktree,
    manifest: &WorktreeManifest,
    logged: &LoggedFiles,
    is_tip_lost: bool,
    blobs: &Blobs,
) -> Result<Vec<String>, GitError> {
    let working = WorkingFiles::open(repository, &record.git_dir, &record.path)?;
    let tracked: HashSet<String> = run_for_names(working.git()?.args(["ls-files", "-z"]))?.into_iter().collect();
    let mut candidates: BTreeSet<String> =
        working.changed_paths()?.into_iter().filter_map(|path| String::from_utf8(path).ok()).collect();
    candidates.extend(logged.0.keys().chain(manifest.made_by_setup()).cloned());
    candidates.retain(|path| !record.path.join(path).is_dir() || record.path.join(path).is_symlink());
    let committed = CheckedOutFiles::of(
        repository,
        &record.tip,
        candidates.iter().filter(|path| tracked.contains(*path)).map(String::as_str),
    )?;
    let is_from_setup = |path: &String| {
        manifest.setup.as_ref().is_some_and(|setup| setup.made.contains(path) || setup.edited.contains(path))
    };

    let mut restored = Vec::new();
    for path in candidates {
        let file = record.path.join(&path);
        let history = logged.0.get(&path);
        // A commit has the last word only on a file that it holds as it is.
        let is_log_newer = history.is_some_and(|history| history.is_uncommitted || is_tip_lost || is_from_setup(&path));
        let Ok(found) = files::snapshot(&file, u64::MAX).map(|found| found.map(|(bytes, _)| bytes)) else { continue };
        let expected = match history.map(|history| &history.latest).filter(|_| is_log_newer) {
            Some(LoggedContent::Absent) => None,
            Some(LoggedContent::Kept(version)) => match blobs.get(version.content) {
                Ok(bytes) => Some((bytes, version.mode)),
                Err(_) => continue,
            },
            // All that is known of such a file is that it was too large or too secret to keep, and so not empty.
            Some(LoggedContent::Unkept) if found.as_ref().is_none_or(|bytes| !bytes.is_empty()) => continue,
            None if is_from_setup(&path) => setup::version_of(manifest, &path)?,
            Some(LoggedContent::Unkept) | None => committed.read(&path)?,
        };
        let was_earlier = |bytes: &[u8]| history.is_some_and(|history| history.earlier.contains(&content_id(bytes)));
        let is_emptied_unkept = history.is_some_and(|history| is_log_newer && history.latest == LoggedContent::Unkept);
        if is_emptied_unkept
            || looks_damaged(found.as_deref(), expected.as_ref().map(|(bytes, _)| &**bytes), was_earlier)
        {
            match expected {
                Some((bytes, mode)) => {
                    files::restore_snapshot(&file, &bytes, Version { content: content_id(&bytes), mode })?
                }
                None => files::remove(&file)?,
            }
            restored.push(path);
        }
    }
    Ok(restored)
}

/// Whether all that the goal's commits have added can be read.
fn are_objects_whole(repository: &Repository, record: &Worktree) -> bool {
    let walk = ["rev-list", "--quiet", "--verify-objects", &record.tip, "--not", &record.base];
    record.tip == record.base || repository.ask(&walk).is_ok()
}

/// An empty loose object is of no use to anyone, and git would never write that object again while it is there.
fn remove_empty_objects(common_folder: &Path) {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    for folder in entries(&common_folder.join("objects")).filter(|folder| folder.file_name().len() == 2) {
        for object in entries(&folder.path()).filter(|object| object.metadata().is_ok_and(|facts| facts.len() == 0)) {
            let _ = fs::remove_file(object.path());
        }
    }
}
