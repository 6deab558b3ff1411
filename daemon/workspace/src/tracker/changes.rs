//! Compares a workspace with its baseline, and brings the baseline up to date.

use std::{
    collections::{BTreeSet, HashMap},
    fs, io,
    path::{Path, PathBuf},
};

use reasonix_base::{Redactor, content_id, files, paths::has_exact_name};
use reasonix_proto::{
    BlobId, Problem,
    change::{Cause, Changes, FileChange, Version},
};
use reasonix_store::Blobs;

use super::{
    baseline::{Baseline, BaselineEntry},
    tree::{LeftOut, MAX_FILES, TrackedTree, WalkResult, entries_under, parent},
    watcher::FolderWatcher,
};
use crate::git;

/// The size of the largest file whose content is kept in a checkpoint. A larger file's changes are only noticed.
pub const MAX_FILE_BYTES: u64 = files::MAX_BYTES;
/// The most that is copied for one baseline, or stored for one command.
const MAX_COPIED_BYTES: usize = 1 << 30;
/// A file that is smaller than this is copied even past that limit.
const SMALL_FILE_BYTES: usize = 1 << 20;
/// Each path that is read-only takes a mount, so with more than this many their folders are read-only instead.
const MAX_IRREPLACEABLE: usize = 200;
/// How many of the left-out paths that a command touched are named.
const MAX_IGNORED_NAMES: usize = 20;
const MAX_NESTED_REPOSITORIES: usize = 200;
/// How many files have their old content in memory at once.
const FILES_PER_BATCH: usize = 16;
/// With more files to look at than this, it pays to ask git which contents it has, so that they need not be copied.
const MANY_FILES: usize = 100;
/// The stamp of a file that changed so lately that a second write could leave its times the same. No file has this
/// stamp, so the file is read again next time.
const UNKNOWN_STAMP: u64 = 0;
const ABSENT_STAMP: u64 = 1;

/// Why no baseline could be taken.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BaselineError {
    #[error("it has over {MAX_FILES} files besides its dependencies and builds")]
    TooManyFiles,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<BaselineError> for io::Error {
    fn from(error: BaselineError) -> Self {
        match error {
            BaselineError::Io(error) => error,
            BaselineError::TooManyFiles => Self::other(error),
        }
    }
}

/// What the sandbox must keep a command from changing, as far as the tracker knows.
#[derive(Default)]
pub struct PathsToProtect {
    /// The `.git` entries of the repositories inside the workspace.
    pub nested_repositories: Vec<PathBuf>,
    /// The files and folders that no checkpoint could bring back, and that no command has made.
    pub irreplaceable: Vec<PathBuf>,
}

pub(crate) struct ChangeTracker {
    tree: TrackedTree,
    baseline: Baseline,
    blobs: Blobs,
    /// The paths that may differ from the baseline. `None` if that is not known, so that all must be looked at.
    touched: Option<BTreeSet<String>>,
    /// The folders that were made since the baseline.
    new_folders: BTreeSet<String>,
    /// The baseline's paths that were renamed by case alone. On a case-insensitive disk, they still lead to their files.
    old_spellings: BTreeSet<String>,
    /// The files that are in the baseline without their content.
    unkept: BTreeSet<String>,
    /// The files and folders that were too big to keep when a command made them.
    made_by_commands: BTreeSet<String>,
    /// Whether this process has brought the baseline up to date, and did not only find it on disk.
    has_updated_baseline: bool,
}

/// What is at a path now.
enum FileState {
    Absent,
    /// A file whose content cannot be kept: it is too large or unreadable, or it holds a provider key.
    Unkept,
    Kept(Version, Vec<u8>),
}

/// The paths that are worth a look.
struct Candidates {
    /// Tracked files that may have changed.
    files: BTreeSet<String>,
    /// Some of the paths that were touched and are left out.
    ignored: Vec<String>,
}

impl ChangeTracker {
    /// `baseline_folder` may hold a baseline from before. The `skipped` folders are never tracked.
    pub(crate) fn open(root: &Path, baseline_folder: PathBuf, blobs: Blobs, skipped: Vec<PathBuf>) -> io::Result<Self> {
        let baseline = Baseline::open(baseline_folder.clone())?;
        Ok(Self {
            unkept: baseline
                .entries
                .iter()
                .filter(|(_, entry)| entry.version.is_none())
                .map(|(path, _)| path.clone())
                .collect(),
            made_by_commands: BTreeSet::new(),
            tree: TrackedTree::new(root.into(), skipped, FolderWatcher::start(baseline_folder.join("bell"))),
            baseline,
            blobs,
            touched: None,
            new_folders: BTreeSet::new(),
            old_spellings: BTreeSet::new(),
            has_updated_baseline: false,
        })
    }

    pub(crate) fn paths_to_protect(&self) -> PathsToProtect {
        let too_big = self.tree.left_out.iter().filter(|(_, why)| **why == LeftOut::TooBig).map(|(folder, _)| folder);
        // A log that could not be written would stop the programs that write it.
        let is_users = |path: &&String| !self.made_by_commands.contains(*path) && !path.ends_with(".log");
        let mut irreplaceable: BTreeSet<&str> =
            too_big.chain(&self.unkept).filter(is_users).map(String::as_str).collect();
        while irreplaceable.len() > MAX_IRREPLACEABLE && irreplaceable.iter().any(|path| path.contains('/')) {
            let deepest = irreplaceable.iter().map(|path| path.matches('/').count()).max();
            irreplaceable = irreplaceable
                .into_iter()
                .map(|path| if Some(path.matches('/').count()) == deepest { parent(path) } else { path })
                .collect();
        }
        PathsToProtect {
            nested_repositories: self.tree.nested_repositories.iter().take(MAX_NESTED_REPOSITORIES).cloned().collect(),
            irreplaceable: irreplaceable.into_iter().map(|path| self.tree.root.join(path)).collect(),
        }
    }

    /// Makes the workspace as it is now the baseline.
    pub(crate) fn update_baseline(&mut self, redactor: &Redactor) -> Result<(), BaselineError> {
        self.collect_touched();
        self.record_touched(redactor)
    }

    /// Returns the [`Self::changes`], and makes them part of the baseline. A path that is touched meanwhile is left for
    /// the next call.
    pub(crate) fn take_changes(&mut self, redactor: &Redactor) -> Changes {
        let changes = self.changes(redactor).unwrap_or_default();
        let _ = self.record_touched(redactor);
        changes
    }

    /// What differs from the baseline, with both versions of each file stored as blobs.
    ///
    /// The baseline stays as it is, so a crash before the changes are logged loses nothing. The ignore rules stay too,
    /// so that a file which a command stops ignoring is not taken for one that it made.
    pub(crate) fn changes(&mut self, redactor: &Redactor) -> Result<Changes, Problem> {
        self.collect_touched();
        let left_out_before = self.tree.left_out.clone();
        let Candidates { files, ignored } = self.candidates();
        let mut changes = Changes { ignored, ..Changes::default() };
        // A baseline that was found on disk does not say which folders were left out of it.
        let knows_folders = self.has_updated_baseline;
        let is_new = |folder: &&String| knows_folders && !left_out_before.contains_key(*folder);
        self.made_by_commands.extend(self.tree.left_out.keys().filter(is_new).cloned());
        let was_removed = |(folder, why): &(String, LeftOut)| {
            *why == LeftOut::TooBig
                && !self.tree.left_out.contains_key(folder)
                && !self.made_by_commands.contains(folder)
        };
        changes.unkept.extend(left_out_before.clone().into_iter().filter(was_removed).map(|(folder, _)| folder));
        let is_too_big = |folder: &str| {
            left_out_before.get(folder) == Some(&LeftOut::TooBig) && !self.made_by_commands.contains(folder)
        };
        changes.unkept.extend(changes.ignored.extract_if(.., |path| is_too_big(parent(path))));
        let mut bytes_left = MAX_COPIED_BYTES;
        let mut batch = self.blobs.batch();
        for path in files {
            let old = self.baseline.entries.get(&path);
            let before = old.and_then(|old| old.version);
            let after = match self.read(&path, redactor) {
                FileState::Absent if old.is_none() => continue,
                FileState::Kept(version, _) if before == Some(version) => continue,
                FileState::Unkept if old.is_some_and(|old| old.stamp == self.stamp(&path)) => continue,
                FileState::Absent => None,
                // It may be in a folder that was too big to keep before the command, and so be the user's own.
                FileState::Kept(..)
                    if old.is_none() && !knows_folders && path.contains('/') && self.tree.is_ignored(&path, false) =>
                {
                    changes.unkept.push(path);
                    continue;
                }
                FileState::Kept(version, bytes) if bytes.len() < bytes_left => {
                    bytes_left -= bytes.len();
                    batch.put(&bytes)?;
                    Some(version)
                }
                FileState::Kept(..) | FileState::Unkept => {
                    if old.is_none() {
                        self.made_by_commands.insert(path.clone());
                    }
                    changes.unkept.push(path);
                    continue;
                }
            };
            if old.is_some_and(|old| old.version.is_none()) {
                changes.unkept.push(path);
            } else {
                let new_folders = self.count_new_folders_above(&path);
                changes.changes.push(FileChange { path, before, after, by: Cause::DuringCommand, new_folders });
            }
        }
        let lost = self.store_old_contents(&changes.changes, |bytes| batch.put(bytes))?;
        batch.finish()?;
        changes.changes.retain(|change| !lost.contains(&change.path));
        changes.unkept.extend(lost);
        let is_ignored = |path: &&String| {
            let mut above = std::iter::successors(Some(parent(path)), |folder| Some(parent(folder)))
                .take_while(|folder| !folder.is_empty());
            // Git has a file that it tracks, whatever the rules say.
            self.baseline.entries.get(*path).is_none_or(|entry| !entry.is_in_git)
                && (self.tree.is_ignored(path, false) || above.any(|folder| self.tree.is_ignored(folder, true)))
        };
        changes.ignored_files = changes
            .changes
            .iter()
            .map(|change| &change.path)
            .chain(&changes.unkept)
            .filter(is_ignored)
            .cloned()
            .collect();
        Ok(changes)
    }

    /// Stores what each changed file held before. Returns the paths whose old content can no longer be had.
    fn store_old_contents(
        &self,
        changes: &[FileChange],
        mut store: impl FnMut(&[u8]) -> Result<BlobId, Problem>,
    ) -> Result<BTreeSet<String>, Problem> {
        let is_unstored = |change: &&FileChange| change.before.is_some_and(|before| !self.blobs.has(before.content));
        let unstored: Vec<&str> = changes.iter().filter(is_unstored).map(|change| change.path.as_str()).collect();
        let mut lost = BTreeSet::new();
        for paths in unstored.chunks(FILES_PER_BATCH) {
            for (path, content) in paths.iter().zip(self.baseline.contents(&self.tree.root, &self.blobs, paths)) {
                if let Some(bytes) = content {
                    store(&bytes)?;
                } else {
                    lost.insert(path.to_string());
                }
            }
        }
        Ok(lost)
    }

    fn count_new_folders_above(&self, path: &str) -> usize {
        // A baseline that was found on disk does not say which folders there were, so all would seem new.
        if !self.has_updated_baseline {
            return 0;
        }
        let above = std::iter::successors(Some(parent(path)), |folder| Some(parent(folder)));
        above.take_while(|folder| !folder.is_empty() && self.new_folders.contains(*folder)).count()
    }

    /// Brings the baseline up to date for the paths that are known to have been touched.
    fn record_touched(&mut self, redactor: &Redactor) -> Result<(), BaselineError> {
        if self.touched.as_ref().is_none_or(|touched| touched.iter().any(|path| path.ends_with(".gitignore"))) {
            self.touched = None;
            self.tree.reload_ignore_rules();
        }
        let mut files = self.candidates().files;
        if files.len() > MAX_FILES {
            return Err(BaselineError::TooManyFiles);
        }
        let needs_git_index = !self.has_updated_baseline || files.len() > MANY_FILES;
        let git_index = if needs_git_index { git::index(&self.tree.root) } else { HashMap::new() };
        // A file that git tracks counts even where a rule would ignore it.
        files.extend(git_index.keys().filter(|path| !self.baseline.entries.contains_key(*path)).cloned());
        let ignored_folders: BTreeSet<&str> =
            git_index.keys().map(|path| parent(path)).filter(|folder| !self.tree.is_tracked_folder(folder)).collect();
        for folder in ignored_folders {
            self.tree.watch_folder(&self.tree.root.join(folder));
        }

        let mut bytes_left = MAX_COPIED_BYTES;
        for path in files {
            self.record_file(&path, git_index.get(&path), &mut bytes_left, redactor)?;
        }
        self.baseline.flush()?;
        self.touched = Some(BTreeSet::new());
        self.new_folders.clear();
        self.has_updated_baseline = true;
        Ok(())
    }

    /// Puts one file in the baseline as it is now. `indexed_id` is the id of its object in git's index.
    fn record_file(
        &mut self,
        path: &str,
        indexed_id: Option<&String>,
        bytes_left: &mut usize,
        redactor: &Redactor,
    ) -> io::Result<()> {
        // The stamp is taken before the read, so that a write in between is noticed next time.
        let stamp = self.settled_stamp(path);
        let is_in_git = indexed_id.is_some() || self.baseline.entries.get(path).is_some_and(|old| old.is_in_git);
        let set_unkept = |tracker: &mut Self| {
            tracker.unkept.insert(path.into());
            let entry = BaselineEntry { stamp: tracker.stamp(path), version: None, git_object: None, is_in_git };
            tracker.baseline.set(path, Some(entry), None)
        };
        self.unkept.remove(path);
        let (version, bytes) = match self.read(path, redactor) {
            FileState::Kept(version, bytes) => (version, bytes),
            FileState::Absent => return self.baseline.set(path, None, None),
            FileState::Unkept => return set_unkept(self),
        };
        if let Some(old) = self.baseline.entries.get(path)
            && old.version == Some(version)
        {
            return self.baseline.set(path, Some(BaselineEntry { stamp, is_in_git, ..old.clone() }), None);
        }
        let git_object = indexed_id.filter(|id| **id == git::object_id(&bytes)).cloned();
        let mut copy = None;
        if git_object.is_none() && !self.blobs.has(version.content) {
            if bytes.len() > SMALL_FILE_BYTES.max(*bytes_left) {
                return set_unkept(self);
            }
            *bytes_left = bytes_left.saturating_sub(bytes.len());
            copy = Some(bytes.as_slice());
        }
        self.baseline.set(path, Some(BaselineEntry { stamp, version: Some(version), git_object, is_in_git }), copy)
    }

    /// Adds what the watcher has seen to the touched paths.
    fn collect_touched(&mut self) {
        let seen = self.tree.watcher.as_mut().and_then(FolderWatcher::take_touched);
        let relative = |path: &PathBuf| Some(path.strip_prefix(&self.tree.root).ok()?.to_str()?.to_owned());
        match (&mut self.touched, seen) {
            (Some(touched), Some(seen)) => touched.extend(seen.iter().filter_map(relative)),
            _ => self.touched = None,
        }
    }

    fn candidates(&mut self) -> Candidates {
        let mut candidates = Candidates { files: BTreeSet::new(), ignored: Vec::new() };
        let mut walked = WalkResult::default();
        let whole_workspace = || BTreeSet::from([String::new()]);
        for path in self.touched.clone().unwrap_or_else(whole_workspace) {
            let is_walked_already = !path.is_empty() && walked.new_folders.contains(parent(&path));
            let is_tracked = is_walked_already || self.tree.walk(&path, &mut walked);
            // A file that was touched itself is always read. One inside a folder that was touched goes by its stamp.
            let is_folder = self.tree.is_tracked_folder(&path);
            let known_files: Vec<String> = entries_under(&self.baseline.entries, &path)
                .filter(|(file, entry)| !is_folder || entry.stamp != self.stamp(file))
                .map(|(file, _)| file.clone())
                .collect();
            if !is_tracked && known_files.is_empty() && candidates.ignored.len() < MAX_IGNORED_NAMES {
                candidates.ignored.push(path);
            }
            candidates.files.extend(known_files);
        }
        walked.files.retain(|path| !self.baseline.entries.contains_key(path));
        self.old_spellings = self.old_spellings_of(&walked.files);
        candidates.files.extend(walked.files.into_iter().chain(self.old_spellings.iter().cloned()));
        self.new_folders.extend(walked.new_folders);
        candidates
    }

    /// The baseline's paths that differ from one of these new ones only in case, and are no longer spelled so on disk.
    fn old_spellings_of(&self, new_paths: &[String]) -> BTreeSet<String> {
        let root = &self.tree.root;
        let has_any_case =
            |path: &&String| root.join(path.to_uppercase()).exists() && root.join(path.to_lowercase()).exists();
        let folded: BTreeSet<String> = new_paths.iter().filter(has_any_case).map(|path| path.to_lowercase()).collect();
        if folded.is_empty() {
            return BTreeSet::new();
        }
        let twins = self.baseline.entries.keys().filter(|path| folded.contains(&path.to_lowercase()));
        twins.filter(|path| !has_exact_name(root, path)).cloned().collect()
    }

    fn stamp(&self, path: &str) -> u64 {
        fs::symlink_metadata(self.tree.root.join(path)).map_or(ABSENT_STAMP, |metadata| files::stamp(&metadata))
    }

    /// Like [`Self::stamp`], but [`UNKNOWN_STAMP`] for a file that has only just changed.
    fn settled_stamp(&self, path: &str) -> u64 {
        match fs::symlink_metadata(self.tree.root.join(path)) {
            Ok(metadata) if files::is_fresh(&metadata) => UNKNOWN_STAMP,
            Ok(metadata) => files::stamp(&metadata),
            Err(_) => ABSENT_STAMP,
        }
    }

    fn read(&self, path: &str, redactor: &Redactor) -> FileState {
        if self.old_spellings.contains(path) {
            return FileState::Absent;
        }
        match files::snapshot(&self.tree.root.join(path), MAX_FILE_BYTES) {
            Ok(None) => FileState::Absent,
            Ok(Some((bytes, mode))) if !redactor.finds_key_in_bytes(&bytes) => {
                FileState::Kept(Version { content: content_id(&bytes), mode }, bytes)
            }
            _ => FileState::Unkept,
        }
    }
}
