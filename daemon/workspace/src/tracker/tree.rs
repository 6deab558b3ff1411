//! Walks the parts of a workspace that are tracked: what git would not ignore, whether or not there is a repository.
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
use crate::worktree_folders::WorktreeFolders;

/// Folders that are left out even where no `.gitignore` says so, as is any folder with a `CACHEDIR.TAG`.
const CACHE_FOLDERS: &[&str] = &["node_modules", "__pycache__", ".venv"];
/// A walk stops once it has found more files than this.
pub(super) const MAX_FILES: usize = 200_000;

pub(super) struct TrackedTree {
    pub(super) root: PathBuf,
    /// Folders that are never entered.
    skipped: Vec<PathBuf>,
    /// Each tracked folder, with the rules that its `.gitignore` had when a walk first came to it.
    folders: BTreeMap<String, Option<Gitignore>>,
    /// The rules in the repository's `info/exclude`, then the user's global ones.
    outer_rules: Vec<Gitignore>,
    /// The `.git` entries that were met below the top one.
    pub(super) nested_repositories: BTreeSet<PathBuf>,
    /// Watches each folder that a walk comes to. `None` if the workspace must be scanned instead.
    pub(super) watcher: Option<FolderWatcher>,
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
        Self { root, skipped, folders: BTreeMap::new(), outer_rules, nested_repositories: BTreeSet::new(), watcher }
    }

    /// Forgets all folders, so that the next walk reads their ignore rules again.
    pub(super) fn reload_ignore_rules(&mut self) {
        self.folders.clear();
        self.outer_rules = read_outer_rules(&self.root);
    }

    /// Adds the tracked files at or below `path` to `result`. Returns false if `path` exists and is ignored.
    pub(super) fn walk(&mut self, path: &str, result: &mut WalkResult) -> bool {
        let file_type = fs::symlink_metadata(self.root.join(path)).map(|metadata| metadata.file_type()).ok();
        if !file_type.is_some_and(|file_type| file_type.is_dir()) {
            let gone: Vec<String> = entries_under(&self.folders, path).map(|(folder, _)| folder.clone()).collect();
            for folder in gone {
                self.folders.remove(&folder);
            }
        }
        let Some(file_type) = file_type else { return true };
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
        if !file_type.is_dir() {
            let is_tracked = !self.is_ignored(&path, &absolute, file_type);
            if is_tracked && (file_type.is_file() || file_type.is_symlink()) {
                result.files.push(path);
            }
            return is_tracked;
        }
        // An ignored folder is watched too, one level deep, so that people can be told that something in it changed.
        self.watch_folder(&absolute);
        if !self.is_tracked_folder(&path) {
            if !path.is_empty() && (self.is_ignored(&path, &absolute, file_type) || is_cache(&absolute)) {
                return false;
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
    fn is_ignored(&self, path: &str, absolute: &Path, file_type: FileType) -> bool {
        let above = std::iter::successors(Some(parent(path)), |folder| (!folder.is_empty()).then(|| parent(folder)));
        let rules = above.filter_map(|folder| self.folders.get(folder)?.as_ref()).chain(&self.outer_rules);
        rules
            .map(|rules| rules.matched(absolute, file_type.is_dir()))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

fn is_cache(folder: &Path) -> bool {
    CACHE_FOLDERS.iter().any(|name| folder.ends_with(name)) || folder.join("CACHEDIR.TAG").exists()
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
