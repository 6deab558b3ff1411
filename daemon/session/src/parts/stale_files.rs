//! Notices when a file that the model has read changes under it.

use std::{collections::HashMap, fs, path::Path};

use reasonix_base::{content_id, files};
use reasonix_core::SeenByModel;
use reasonix_proto::BlobId;

/// Remembers each file's stamp from when it last held what the model saw, which saves reading them all at each step.
#[derive(Default)]
pub struct StaleFileFinder(HashMap<String, (BlobId, u64)>);

impl StaleFileFinder {
    /// The files that differ from what the model saw, and that it has not been told of.
    pub fn find(&mut self, root: &Path, seen: &SeenByModel) -> Vec<String> {
        let mut stale = Vec::new();
        for (name, content) in seen.files.iter().filter(|(name, _)| !seen.stale.contains(*name)) {
            let path = root.join(name);
            let metadata = fs::symlink_metadata(&path).ok();
            if metadata.as_ref().is_some_and(|file| self.0.get(name) == Some(&(*content, files::stamp(file)))) {
                continue;
            }
            if files::read(&path).is_ok_and(|bytes| bytes.as_deref().map(content_id) != Some(*content)) {
                stale.push(name.clone());
            } else if let Some(file) = metadata.filter(|file| !files::is_fresh(file)) {
                self.0.insert(name.clone(), (*content, files::stamp(&file)));
            }
        }
        stale.sort();
        stale
    }
}
