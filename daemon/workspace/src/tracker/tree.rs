//! Walks the parts of a workspace that are tracked: what git would not ignore, with or without git.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    fs::FileType,
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::watch::Watch;

/// Left out even where no `.gitignore` says so, as is any folder with a `CACHEDIR.TAG`.
const NEVER: &[&str] = &["node_modules", "__pycache__", ".venv"];
pub const MAX_FILES: usize = 200_000;

pub struct Tree {
    pub root: PathBuf,
    /// Our own folders, should they be inside.
    skipped: Vec<PathBuf>,
    /// Each tracked folder's ignore rules, as they were when it was first met.
    folders: BTreeMap<String, Option<Gitignore>>,
    /// The repository's `info/exclude`, then the user's global rules.
    outer: Vec<Gitignore>,
    pub nested_git: BTreeSet<PathBuf>,
    pub watch: Option<Watch>,
}

#[derive(Default)]
pub struct Found {
    pub files: Vec<String>,
    pub new_folders: BTreeSet<String>,
}

/// The keys at and below `path`, where "" is the root.
pub fn under<'a, T>(
    map: &'a BTreeMap<String, T>,
    path: &str,
) -> impl Iterator<Item = (&'a String, &'a T)> + use<'a, T> {
    let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
    map.get_key_value(path)
        .into_iter()
        .chain(map.range(prefix.clone()..).take_while(move |(key, _)| key.starts_with(&prefix)))
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

impl Tree {
    pub fn new(root: PathBuf, skipped: Vec<PathBuf>, watch: Option<Watch>) -> Self {
        Self { root, skipped, folders: BTreeMap::new(), outer: Vec::new(), nested_git: BTreeSet::new(), watch }
    }

    /// The next walk reads the ignore rules afresh.
    pub fn forget_rules(&mut self) {
        self.folders.clear();
        let local = rules(&self.root, &self.root.join(".git/info/exclude"));
        self.outer = local.into_iter().chain([GitignoreBuilder::new(&self.root).build_global().0]).collect();
    }

    /// Adds the tracked files at or below `path` to `found`. False if `path` is there and is ignored.
    pub fn visit(&mut self, path: &str, found: &mut Found) -> bool {
        let kind = fs::symlink_metadata(self.root.join(path)).map(|entry| entry.file_type()).ok();
        if kind.is_none_or(|kind| !kind.is_dir()) {
            let gone: Vec<String> = under(&self.folders, path).map(|(folder, _)| folder.clone()).collect();
            gone.iter().for_each(|folder| drop(self.folders.remove(folder)));
        }
        let is_reachable = path.is_empty() || self.folders.contains_key(parent(path));
        kind.is_none_or(|kind| is_reachable && self.enter(path.into(), kind, found))
    }

    fn enter(&mut self, path: String, kind: FileType, found: &mut Found) -> bool {
        let full = self.root.join(&path);
        if full.ends_with(".git") || self.skipped.contains(&full) {
            self.nested_git.extend((path != ".git" && full.ends_with(".git")).then_some(full));
            return true;
        }
        if !kind.is_dir() {
            let is_tracked = !self.is_ignored(&path, &full, false);
            found.files.extend((is_tracked && (kind.is_file() || kind.is_symlink())).then_some(path));
            return is_tracked;
        }
        // An ignored folder is watched too, one level deep, to say that something in it changed.
        self.watch_folder(&full);
        if !self.folders.contains_key(&path) {
            let is_cache = || NEVER.iter().any(|name| full.ends_with(name)) || full.join("CACHEDIR.TAG").exists();
            if !path.is_empty() && (self.is_ignored(&path, &full, true) || is_cache()) {
                return false;
            }
            self.folders.insert(path.clone(), rules(&full, &full.join(".gitignore")));
            found.new_folders.insert(path.clone());
        }
        for entry in fs::read_dir(full).into_iter().flatten().flatten() {
            if let (Some(name), Ok(kind), true) =
                (entry.file_name().to_str(), entry.file_type(), found.files.len() <= MAX_FILES)
            {
                self.enter(if path.is_empty() { name.into() } else { format!("{path}/{name}") }, kind, found);
            }
        }
        true
    }

    pub fn is_tracked_folder(&self, path: &str) -> bool {
        self.folders.contains_key(path)
    }

    pub fn watch_folder(&mut self, folder: &Path) {
        if self.watch.take_if(|watch| !watch.add(folder)).is_some() {
            tracing::warn!("no more folders can be watched, so {} is scanned instead", self.root.display());
        }
    }

    fn is_ignored(&self, path: &str, full: &Path, is_folder: bool) -> bool {
        let above = std::iter::successors(Some(parent(path)), |folder| (!folder.is_empty()).then(|| parent(folder)));
        let rules = above.filter_map(|folder| self.folders.get(folder)?.as_ref()).chain(&self.outer);
        rules
            .map(|rules| rules.matched(full, is_folder))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

fn rules(folder: &Path, file: &Path) -> Option<Gitignore> {
    // A pipe by that name would block the walk.
    file.is_file().then(|| GitignoreBuilder::new(folder)).and_then(|mut builder| {
        builder.add(file);
        builder.build().ok()
    })
}
