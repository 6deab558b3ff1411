//! Puts files back to recorded versions. Running it again after a crash finishes the job.

use std::path::{Path, PathBuf};

use reasonix_base::{content_id, files, paths::missing_folders};
use reasonix_proto::change::{FileChange, Left, Rewound, Version};
use reasonix_store::Blobs;

/// A path's version now, with its content.
pub fn current(root: &Path, path: &str) -> Result<Option<(Version, Vec<u8>)>, String> {
    let found =
        files::snapshot(&root.join(path), files::MAX_BYTES).map_err(|error| format!("it cannot be read: {error}"))?;
    Ok(found.map(|(bytes, mode)| (Version { content: content_id(&bytes), mode }, bytes)))
}

/// Takes each file from `before` to `after`, unless it is at neither.
pub fn restore(root: &Path, blobs: &Blobs, changes: Vec<FileChange>) -> Rewound {
    // Removals go first, since a file may have to take the place of a folder, or the reverse.
    let (removals, writes): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| change.after.is_none());
    let mut rewound = Rewound::default();
    for changes in [removals, writes] {
        for mut change in changes {
            match one(root, blobs, &mut change) {
                Ok(()) => rewound.changes.push(change),
                Err(why) => rewound.left.push(Left { path: change.path, why }),
            }
        }
        let removed = rewound.changes.iter().filter(|change| change.after.is_none());
        removed.for_each(|change| files::remove_empty_folders(&root.join(&change.path), change.new_folders));
    }
    rewound
}

fn one(root: &Path, blobs: &Blobs, change: &mut FileChange) -> Result<(), String> {
    let (path, now): (PathBuf, _) = (root.join(&change.path), current(root, &change.path)?.map(|(version, _)| version));
    match change.after {
        _ if now != change.before && now != change.after => {
            return Err("someone else changed it during the rewind".into());
        }
        None => files::remove(&path),
        Some(_) if now == change.after => Ok(()),
        Some(version) => {
            let bytes = blobs.get(version.content).map_err(|_| "its old content is no longer stored")?;
            change.new_folders = missing_folders(&path);
            files::restore_snapshot(&path, &bytes, version)
        }
    }
    .map_err(|error| format!("it cannot be written: {error}"))
}
