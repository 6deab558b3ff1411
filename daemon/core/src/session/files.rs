//! What a session remembers of files and outputs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use reasonix_proto::{
    BlobId,
    change::{Changes, Version},
};

/// What the model has seen of files, outputs and jobs, which later calls are held against.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SeenByModel {
    /// The content of each file when the model last saw it.
    pub files: HashMap<String, BlobId>,
    /// The files that have changed since the model saw them, and of which it has been told so.
    pub stale: HashSet<String>,
    /// The folders below the root that the model has read or written in, in the order that it entered them.
    pub folders: Vec<String>,
    /// Longer outputs that the model may ask for.
    pub outputs: Vec<BlobId>,
    /// The number of the last background job.
    pub last_job: u32,
}

impl SeenByModel {
    /// A goal that was added in a subfolder gets the instructions of that folder, and of those above it, from the start.
    pub(super) fn starting_in(subfolder: Option<&str>) -> Self {
        let mut seen = Self::default();
        if let Some(folder) = subfolder {
            seen.note_folders_of(&format!("{folder}/"));
        }
        seen
    }

    /// Notes the folders above a file that the model has read or written, since they may have instructions.
    pub(super) fn note_folders_of(&mut self, file: &str) {
        if !file.starts_with('/') && !self.files.contains_key(file) {
            for folder in file.match_indices('/').map(|(end, _)| &file[..end]) {
                if !self.folders.iter().any(|known| known == folder) {
                    self.folders.push(folder.into());
                }
            }
        }
    }
}

/// The net effect of a session on files.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ChangedFiles {
    /// Each file as it was before the session first changed it, and as the session left it.
    pub kept: BTreeMap<String, (Option<Version>, Option<Version>)>,
    /// Files whose content was not recorded.
    pub unkept: BTreeSet<String>,
    /// Files that someone else changed between two of the session's changes.
    pub shared: BTreeSet<String>,
    /// The files that git ignored when a command changed them, whether or not they still differ.
    pub ignored: BTreeSet<String>,
    /// The files that nothing but the goal's check has changed.
    pub(super) by_check: BTreeSet<String>,
}

impl ChangedFiles {
    /// Every file that differs by the session's doing.
    pub fn paths(&self) -> BTreeSet<String> {
        self.kept.keys().chain(&self.unkept).cloned().collect()
    }

    /// The same, less what the goal's check has written, which is no work of the goal's.
    pub fn without_those_of_check(&self) -> Self {
        let mut own = self.clone();
        own.kept.retain(|path, _| !self.by_check.contains(path));
        own.unkept.retain(|path| !self.by_check.contains(path));
        own
    }

    pub(super) fn add_from_check(&mut self, changes: &Changes) {
        let is_own = |path: &String| {
            (self.kept.contains_key(path) || self.unkept.contains(path)) && !self.by_check.contains(path)
        };
        let paths = changes.changes.iter().map(|change| &change.path).chain(&changes.unkept);
        let by_check: Vec<String> = paths.filter(|path| !is_own(path)).cloned().collect();
        self.add(changes);
        self.by_check.extend(by_check);
    }

    pub(super) fn add(&mut self, changes: &Changes) {
        for change in &changes.changes {
            self.by_check.remove(&change.path);
            let (first, last) = self.kept.entry(change.path.clone()).or_insert((change.before, change.before));
            if std::mem::replace(last, change.after) != change.before {
                self.shared.insert(change.path.clone());
            }
            if first == last {
                self.kept.remove(&change.path);
                self.shared.remove(&change.path);
            }
        }
        self.ignored.extend(changes.ignored_files.iter().cloned());
        self.unkept.extend(changes.unkept.iter().cloned());
    }
}
