//! What a session remembers of files and outputs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use reasonix_proto::{
    BlobId,
    change::{Changes, Version},
};

/// What earlier calls left for later ones.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Known {
    /// The content of each file when the model last saw it.
    pub files: HashMap<String, BlobId>,
    /// Those of them that it has been told have changed since.
    pub stale: HashSet<String>,
    /// Longer outputs that the model may ask for.
    pub outputs: Vec<BlobId>,
    /// The number of the last background job.
    pub last_job: u32,
}

/// The net effect of a session on files.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Changed {
    /// Each file as it was before the session first changed it, and as the session left it.
    pub kept: BTreeMap<String, (Option<Version>, Option<Version>)>,
    /// Files whose content was not recorded.
    pub unkept: BTreeSet<String>,
    /// Files that someone else changed between two of the session's changes.
    pub shared: BTreeSet<String>,
}

impl Changed {
    pub(super) fn add(&mut self, changes: &Changes) {
        for change in &changes.changes {
            let (first, last) = self.kept.entry(change.path.clone()).or_insert((change.before, change.before));
            if std::mem::replace(last, change.after) != change.before {
                self.shared.insert(change.path.clone());
            }
            if first == last {
                self.kept.remove(&change.path);
                self.shared.remove(&change.path);
            }
        }
        self.unkept.extend(changes.unkept.iter().cloned());
    }
}
