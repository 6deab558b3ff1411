//! Finds out what a command changed, by comparing the workspace with a baseline taken before it.

mod baseline;
mod tree;
mod watch;

use std::{
    collections::{BTreeSet, HashMap},
    fs, io,
    path::{Path, PathBuf},
};

use baseline::{Baseline, Entry};
use reasonix_base::{Redactor, content_id, files};
use reasonix_proto::{
    Problem,
    change::{Cause, Changes, FileChange, Version},
};
use reasonix_store::Blobs;
use tree::{Found, MAX_FILES, Tree, parent, under};
use watch::Watch;

use crate::git;

/// A larger file's changes are noticed, but its content is not kept.
pub const MAX_FILE_BYTES: u64 = 8 << 20;
/// The most that is copied for one baseline, or stored for one command.
const MAX_COPIED_BYTES: usize = 1 << 30;
const MAX_IGNORED_NAMES: usize = 20;
/// Files whose old content is in memory at once.
const BATCH: usize = 64;

pub struct Tracker {
    tree: Tree,
    baseline: Baseline,
    blobs: Blobs,
    /// Paths that may differ from the baseline. `None` stands for all.
    touched: Option<BTreeSet<String>>,
    /// Folders made since the baseline.
    new_folders: BTreeSet<String>,
    /// Whether the baseline has been brought up to date by this process.
    is_current: bool,
}

/// A file as it is now.
enum Now {
    Absent,
    Unkept,
    Kept(Version, Vec<u8>),
}

impl Tracker {
    /// `folder` is where the baseline is kept, and may hold one from before.
    pub fn open(root: &Path, folder: PathBuf, blobs: Blobs, skipped: Vec<PathBuf>) -> io::Result<Self> {
        let mut tree = Tree::new(root.into(), skipped, Watch::start(folder.join("bell")));
        tree.forget_rules();
        Ok(Self {
            tree,
            baseline: Baseline::open(folder)?,
            blobs,
            touched: None,
            new_folders: BTreeSet::new(),
            is_current: false,
        })
    }

    pub fn nested_git(&self) -> Vec<PathBuf> {
        self.tree.nested_git.iter().take(200).cloned().collect()
    }

    /// Makes the workspace as it is now the baseline.
    pub fn absorb(&mut self, keys: &Redactor) -> io::Result<()> {
        self.listen();
        self.absorb_what_was_heard(keys)
    }

    /// [`Self::changes`], which then join the baseline. What is touched meanwhile is left for the next look.
    pub fn take_changes(&mut self, keys: &Redactor) -> Changes {
        let found = self.changes(keys).unwrap_or_default();
        let _ = self.absorb_what_was_heard(keys);
        found
    }

    fn absorb_what_was_heard(&mut self, keys: &Redactor) -> io::Result<()> {
        if self.touched.as_ref().is_none_or(|touched| touched.iter().any(|path| path.ends_with(".gitignore"))) {
            self.touched = None;
            self.tree.forget_rules();
        }
        let (mut suspects, _) = self.suspects();
        if suspects.len() > MAX_FILES {
            return Err(io::Error::other(format!("it has over {MAX_FILES} files that git does not ignore")));
        }
        let wants_index = !self.is_current || suspects.len() > 100;
        let index: HashMap<String, String> =
            wants_index.then(|| git::index(&self.tree.root)).into_iter().flatten().collect();
        // What git tracks counts even where a rule would ignore it.
        suspects.extend(index.keys().filter(|path| !self.baseline.entries.contains_key(*path)).cloned());
        let ignored: BTreeSet<&str> =
            index.keys().map(|path| parent(path)).filter(|folder| !self.tree.is_tracked_folder(folder)).collect();
        ignored.into_iter().for_each(|folder| self.tree.watch_folder(&self.tree.root.join(folder)));

        let mut room = MAX_COPIED_BYTES;
        for path in suspects {
            let stamp = self.stamp(&path, true);
            let (entry, copy) = match self.look(&path, keys) {
                Now::Absent => (None, None),
                Now::Unkept => (Some(Entry { stamp: self.stamp(&path, false), version: None, git_object: None }), None),
                Now::Kept(version, bytes) => {
                    match self.baseline.entries.get(&path).filter(|old| old.version == Some(version)) {
                        Some(old) => (Some(Entry { stamp, ..old.clone() }), None),
                        None => {
                            let git_object = index.get(&path).filter(|id| **id == git::object_id(&bytes)).cloned();
                            let copy = Some(bytes).filter(|bytes| {
                                git_object.is_none() && bytes.len() < room && !self.blobs.has(version.content)
                            });
                            room -= copy.as_ref().map_or(0, Vec::len);
                            (Some(Entry { stamp, version: Some(version), git_object }), copy)
                        }
                    }
                }
            };
            self.baseline.set(&path, entry, copy.as_deref())?;
        }
        self.baseline.flush()?;
        (self.touched, self.is_current) = (Some(BTreeSet::new()), true);
        self.new_folders.clear();
        Ok(())
    }

    /// What differs from the baseline, with both sides stored as blobs. The baseline stays as it is, so a
    /// crash before the changes are logged loses nothing. So do the ignore rules: a file that a command
    /// stops ignoring is not one that it made.
    pub fn changes(&mut self, keys: &Redactor) -> Result<Changes, Problem> {
        self.listen();
        let (suspects, ignored) = self.suspects();
        let (mut changes, mut room) = (Changes { ignored, ..Changes::default() }, MAX_COPIED_BYTES);
        let mut batch = self.blobs.batch();
        for path in suspects {
            let old = self.baseline.entries.get(&path);
            let after = match self.look(&path, keys) {
                Now::Absent => Ok(None),
                Now::Kept(version, _) if old.is_some_and(|old| old.version == Some(version)) => continue,
                Now::Kept(version, bytes) if bytes.len() < room => {
                    room -= bytes.len();
                    batch.put(&bytes).map(|_| Ok(Some(version)))?
                }
                Now::Unkept if old.is_some_and(|old| old.stamp == self.stamp(&path, false)) => continue,
                _ => Err(()),
            };
            match (old.map(|old| old.version.ok_or(())).transpose(), after) {
                (Ok(None), Ok(None)) => {}
                (Ok(before), Ok(after)) => {
                    let above = std::iter::successors(Some(parent(&path)), |folder| Some(parent(folder)));
                    let new_folders = above
                        .take_while(|folder| {
                            self.is_current && !folder.is_empty() && self.new_folders.contains(*folder)
                        })
                        .count();
                    changes.changes.push(FileChange { path, before, after, by: Cause::DuringCommand, new_folders });
                }
                _ => changes.unkept.push(path),
            }
        }
        let is_missing = |change: &&FileChange| change.before.is_some_and(|before| !self.blobs.has(before.content));
        let missing: Vec<&str> = changes.changes.iter().filter(is_missing).map(|change| change.path.as_str()).collect();
        let mut lost = BTreeSet::new();
        for paths in missing.chunks(BATCH) {
            for (path, content) in paths.iter().zip(self.baseline.contents(&self.tree.root, &self.blobs, paths)) {
                match content {
                    Some(bytes) => drop(batch.put(&bytes)?),
                    None => drop(lost.insert(path.to_string())),
                }
            }
        }
        batch.finish()?;
        changes.changes.retain(|change| !lost.contains(&change.path));
        changes.unkept.extend(lost);
        Ok(changes)
    }

    fn listen(&mut self) {
        let news = self.tree.watch.as_mut().and_then(Watch::drain);
        let relative = |path: &PathBuf| Some(path.strip_prefix(&self.tree.root).ok()?.to_str()?.to_owned());
        self.touched = self.touched.take().zip(news).map(|(mut touched, news)| {
            touched.extend(news.iter().filter_map(relative));
            touched
        });
    }

    /// The files that may have changed, and some of the ignored paths that did.
    fn suspects(&mut self) -> (BTreeSet<String>, Vec<String>) {
        let (mut suspects, mut ignored, mut found) = (BTreeSet::new(), Vec::new(), Found::default());
        for path in self.touched.clone().unwrap_or([String::new()].into()) {
            let is_tracked =
                found.new_folders.contains(parent(&path)) && !path.is_empty() || self.tree.visit(&path, &mut found);
            let is_folder = self.tree.is_tracked_folder(&path);
            let may_differ = |(known, entry): &(&String, &Entry)| !is_folder || entry.stamp != self.stamp(known, false);
            let known: Vec<String> =
                under(&self.baseline.entries, &path).filter(may_differ).map(|(known, _)| known.clone()).collect();
            if !is_tracked && known.is_empty() && ignored.len() < MAX_IGNORED_NAMES {
                ignored.push(path);
            }
            suspects.extend(known);
        }
        suspects.extend(found.files.into_iter().filter(|path| !self.baseline.entries.contains_key(path)));
        self.new_folders.extend(found.new_folders);
        (suspects, ignored)
    }

    /// With `wary`, a file so fresh that a second write could leave its times the same gets 0.
    fn stamp(&self, path: &str, wary: bool) -> u64 {
        let stamp = |entry: fs::Metadata| if wary && files::is_fresh(&entry) { 0 } else { files::stamp(&entry) };
        fs::symlink_metadata(self.tree.root.join(path)).map_or(1, stamp)
    }

    fn look(&self, path: &str, keys: &Redactor) -> Now {
        match files::snapshot(&self.tree.root.join(path), MAX_FILE_BYTES) {
            Ok(None) => Now::Absent,
            Ok(Some((bytes, mode))) if !keys.finds_in_bytes(&bytes) => {
                Now::Kept(Version { content: content_id(&bytes), mode }, bytes)
            }
            _ => Now::Unkept,
        }
    }
}
