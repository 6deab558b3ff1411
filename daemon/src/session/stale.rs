//! Notices when a file that the model has read changes under it.

use std::{collections::HashMap, fs, path::Path};

use reasonix_base::{content_id, files};
use reasonix_core::SeenByModel;
use reasonix_proto::BlobId;

/// For each file, the stamp that it had when it was last found to hold that content. It saves reading them all at each step.
#[derive(Default)]
pub struct Checked(HashMap<String, (BlobId, u64)>);

impl Checked {
    /// The files that differ from what the model saw, and that it has not been told of.
    pub fn stale(&mut self, root: &Path, known: &SeenByModel) -> Vec<String> {
        let mut stale = Vec::new();
        for (name, seen) in known.files.iter().filter(|(name, _)| !known.stale.contains(*name)) {
            let path = root.join(name);
            let found = fs::symlink_metadata(&path).ok();
            let stamp = found.as_ref().map(files::stamp);
            if stamp.is_some_and(|stamp| self.0.get(name) == Some(&(*seen, stamp))) {
                continue;
            }
            if files::read(&path).is_ok_and(|bytes| bytes.as_deref().map(content_id) != Some(*seen)) {
                stale.push(name.clone());
            } else if let Some(stamp) = stamp.filter(|_| !found.as_ref().is_some_and(files::is_fresh)) {
                self.0.insert(name.clone(), (*seen, stamp));
            }
        }
        stale.sort();
        stale
    }
}
