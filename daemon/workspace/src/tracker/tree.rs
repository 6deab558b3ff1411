//! Walks the parts of a workspace that are tracked: all but what can be made again, and ignored folders that are too big.
//!
//! A path that is a string is relative to the workspace's root and written with `/`. The root itself is `""`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    fs::FileType,
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::watcher::FolderWatcher;
use crate::{
    regenerable::{IgnoreState, can_be_made_again},
    worktree_folders::WorktreeFolders,
};

/// An ignored folder with more files or bytes than this is too big to keep.
const MAX_FILES_IN_IGNORED_FOLDER: usize = 5000;
const MAX_BYTES_IN_IGNORED_FOLDER: u64 = 256 << 20;
/// A walk stops once it has found more files than this.
pub(super) const MAX_FILES: usize = 200_000;

pub(super) struct TrackedTree {
    pub(super) root: PathBuf,
    /// Folders that are never entered.
    skipped: Vec<PathBuf>,
    /// Each tracked folder, with the rules that its `.gitignore` had when a walk first came to it.
    folders: BTreeMap<String, Option<Gitignore>>,
    /// Those of them that git ignores.
    ignored_folders: BTreeSet<String>,
    /// The folders that are left out. One stays so until the rules are read again, or its files would be taken for new.
    pub(super) left_out: BTreeMap<String, LeftOut>,
    /// The rules in the repository's `info/exclude`, then the user's global ones.
    outer_rules: Vec<Gitignore>,
    /// The `.git` entries that were met below the top one.
    pub(super) nested_repositories: BTreeSet<PathBuf>,
    /// Watches each folder that a walk comes to. `None` if the workspace must be scanned instead.
    pub(super) watcher: Option<FolderWatcher>,
}

/// Why a folder is not tracked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LeftOut {
    CanBeMadeAgain,
    TooBig,
}

/// What one or more walks came upon.
#[derive(Default)]
pub(super) struct WalkResult {
    pub(super) files: Vec<String>,
    /// The tracked folders that no earlier walk had seen.
    pub(super) new_folders: BTreeSet<String>,
}

/// The entries of `map` for `path` and for all paths below it.
pub(super) fn entries_under<'a, T>(
    map: &'a BTreeMap<String, T>,
    path: &str,
) -> impl Iterator<Item = (&'a String, &'a T)> + use<'a, T> {
    let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
    let below = map.range(prefix.clone()..).take_while(move |(key, _)| key.starts_with(&prefix));
    map.get_key_value(path).into_iter().chain(below)
}

/// The folder that holds `path`. The root is its own parent.
pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

impl TrackedTree {
    pub(super) fn new(root: PathBuf, skipped: Vec<PathBuf>, watcher: Option<FolderWatcher>) -> Self {
        let outer_rules = read_outer_rules(&root);
        Self {
            root,
            skipped,
            folders: BTreeMap::new(),
            ignored_folders: BTreeSet::new(),
            left_out: BTreeMap::new(),
            outer_rules,
            nested_repositories: BTreeSet::new(),
            watcher,
        }
    }

    /// Forgets all folders, so that the next walk reads their ignore rules again.
    pub(super) fn reload_ignore_rules(&mut self) {
        self.folders.clear();
        self.ignored_folders.clear();
        self.left_out.clear();
        self.outer_rules = read_outer_rules(&self.root);
    }

    /// Adds the tracked files at or below `path` to `result`. Returns false if `path` is left out.
    pub(super) fn walk(&mut self, path: &str, result: &mut WalkResult) -> bool {
        let file_type = fs::symlink_metadata(self.root.join(path)).map(|metadata| metadata.file_type()).ok();
        if !file_type.is_some_and(|file_type| file_type.is_dir()) {
            let gone: Vec<String> = entries_under(&self.folders, path).map(|(folder, _)| folder.clone()).collect();
            for folder in gone {
                self.folders.remove(&folder);
                self.ignored_folders.remove(&folder);
            }
            self.left_out.remove(path);
        }
        let Some(file_type) = file_type else { return !self.left_out.contains_key(parent(path)) };
        let is_in_tracked_folder = path.is_empty() || self.is_tracked_folder(parent(path));
        is_in_tracked_folder && self.enter(path.into(), file_type, result)
    }

    /// Does the work of [`Self::walk`] for a path that exists in a tracked folder.
    fn enter(&mut self, path: String, file_type: FileType, result: &mut WalkResult) -> bool {
        let absolute = self.root.join(&path);
        if absolute.ends_with(".git") {
            if path != ".git" {
                self.nested_repositories.insert(absolute);
            }
            return true;
        }
        if self.skipped.contains(&absolute) {
            return true;
        }
        let state =
            if self.is_ignored(&path, file_type.is_dir()) { IgnoreState::Ignored } else { IgnoreState::NotIgnored };
        if !file_type.is_dir() {
            let is_tracked = state == IgnoreState::NotIgnored || !can_be_made_again(&absolute, false, state);
            if is_tracked && (file_type.is_file() || file_type.is_symlink()) {
                result.files.push(path);
            }
            return is_tracked;
        }
        // A folder that is left out is watched too, one level deep, so that people can be told that something in it changed.
        self.watch_folder(&absolute);
        if !self.is_tracked_folder(&path) {
            if let Some(why) = self.left_out.get(&path).copied().or_else(|| self.why_left_out(&path, &absolute, state))
            {
                self.left_out.insert(path, why);
                return false;
            } else if state == IgnoreState::Ignored {
                self.ignored_folders.insert(path.clone());
            }
            self.folders.insert(path.clone(), read_rules(&absolute, &absolute.join(".gitignore")));
            result.new_folders.insert(path.clone());
        }
        for entry in fs::read_dir(absolute).into_iter().flatten().flatten() {
            if result.files.len() > MAX_FILES {
                break;
            }
            if let Some(name) = entry.file_name().to_str()
                && let Ok(file_type) = entry.file_type()
            {
                self.enter(if path.is_empty() { name.into() } else { format!("{path}/{name}") }, file_type, result);
            }
        }
        true
    }

    fn why_left_out(&self, path: &str, absolute: &Path, state: IgnoreState) -> Option<LeftOut> {
        let is_outermost_ignored = state == IgnoreState::Ignored && !self.ignored_folders.contains(parent(path));
        if !path.is_empty() && can_be_made_again(absolute, true, state) {
            Some(LeftOut::CanBeMadeAgain)
        } else {
            (is_outermost_ignored && is_too_big(absolute)).then_some(LeftOut::TooBig)
        }
    }

    pub(super) fn is_tracked_folder(&self, path: &str) -> bool {
        self.folders.contains_key(path)
    }

    pub(super) fn watch_folder(&mut self, folder: &Path) {
        if let Some(watcher) = &mut self.watcher
            && watcher.watch(folder).is_err()
        {
            tracing::warn!("no more folders can be watched, so {} is scanned instead", self.root.display());
            self.watcher = None;
        }
    }

    /// As in git, the nearest rule that matches decides.
    pub(super) fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        if path.is_empty() || self.ignored_folders.contains(parent(path)) {
            return !path.is_empty();
        }
        let absolute = self.root.join(path);
        let above = std::iter::successors(Some(parent(path)), |folder| (!folder.is_empty()).then(|| parent(folder)));
        let rules = above.filter_map(|folder| self.folders.get(folder)?.as_ref()).chain(&self.outer_rules);
        rules
            .map(|rules| rules.matched(&absolute, is_folder))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

fn is_too_big(ignored_folder: &Path) -> bool {
    let mut walk = ignore::WalkBuilder::new(ignored_folder);
    walk.standard_filters(false).filter_entry(|entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        entry.file_name() != ".git" && !can_be_made_again(entry.path(), is_folder, IgnoreState::Ignored)
    });
    let (mut files, mut bytes) = (0, 0);
    walk.build().flatten().filter_map(|entry| entry.metadata().ok()).filter(|facts| !facts.is_dir()).any(|facts| {
        files += 1;
        // A file that is too big by itself is protected by itself.
        bytes += if facts.len() > reasonix_base::files::MAX_BYTES { 0 } else { facts.len() };
        files > MAX_FILES_IN_IGNORED_FOLDER || bytes > MAX_BYTES_IN_IGNORED_FOLDER
    })
}

fn read_outer_rules(root: &Path) -> Vec<Gitignore> {
    let (global_rules, _) = GitignoreBuilder::new(root).build_global();
    let worktree_git = WorktreeFolders::existing_host_git(root);
    let common_folder = worktree_git.and_then(|folder| fs::read_to_string(folder.join("commondir")).ok());
    let git_folder = common_folder.map_or_else(|| root.join(".git"), |folder| folder.trim_end().into());
    read_rules(root, &git_folder.join("info/exclude")).into_iter().chain([global_rules]).collect()
}

/// The rules in `file`, for the paths in `folder`.
fn read_rules(folder: &Path, file: &Path) -> Option<Gitignore> {
    // Reading a pipe of that name would block the walk.
    if !file.is_file() {
        return None;
    }
    let mut builder = GitignoreBuilder::new(folder);
    builder.add(file);
    builder.build().ok()
}
