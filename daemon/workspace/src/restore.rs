//! Puts files back to recorded versions. Running it again after a crash finishes the job.

use std::{io, path::Path, time::Duration};

use reasonix_base::{Umask, content_id, files, paths::count_missing_folders};
use reasonix_proto::change::{FileChange, Left, Rewound, Version};
use reasonix_store::Blobs;

/// On a case-insensitive FUSE disk, the kernel goes on finding a removed folder under its other spelling for a second.
const NAME_CACHE_LIFETIME: Duration = Duration::from_millis(1100);

/// Why a file was left as it is. Each message follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    /// The file's present content could not be read.
    #[error("it cannot be read: {0}")]
    Unreadable(io::Error),
    /// The file is at neither the version that was expected nor the one that is wanted.
    #[error("someone else changed it during the rewind")]
    ChangedMeanwhile,
    /// The blob with the wanted version has expired.
    #[error("its old content is no longer stored")]
    ContentGone,
    /// The wanted version could not be written.
    #[error("it cannot be written: {0}")]
    Unwritable(io::Error),
}

/// The version and the content that a file has now, or `None` if it does not exist.
pub fn read_current(root: &Path, path: &str) -> Result<Option<(Version, Vec<u8>)>, RestoreError> {
    let found = files::snapshot(&root.join(path), files::MAX_BYTES).map_err(RestoreError::Unreadable)?;
    Ok(found.map(|(bytes, mode)| (Version { content: content_id(&bytes), mode }, bytes)))
}

/// Takes each file from its `before` version to its `after` version. A file that is at neither is left as it is.
pub fn restore(root: &Path, blobs: &Blobs, changes: Vec<FileChange>, umask: Umask) -> Rewound {
    // Removals go first, since a file may have to take the place of a folder, or the reverse.
    let (removals, writes): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| change.after.is_none());
    let mut rewound = Rewound::default();
    for changes in [removals, writes] {
        for mut change in changes {
            let mut outcome = restore_file(root, blobs, &mut change, umask);
            if matches!(&outcome, Err(RestoreError::Unwritable(error)) if error.kind() == io::ErrorKind::NotFound)
                && rewound.changes.iter().any(|removal| removal.path.to_lowercase() == change.path.to_lowercase())
            {
                std::thread::sleep(NAME_CACHE_LIFETIME);
                outcome = restore_file(root, blobs, &mut change, umask);
            }
            match outcome {
                Ok(()) => rewound.changes.push(change),
                Err(error) => rewound.left.push(Left { path: change.path, why: error.to_string() }),
            }
        }
        for removal in rewound.changes.iter().filter(|change| change.after.is_none()) {
            files::remove_empty_folders(&root.join(&removal.path), removal.new_folders);
        }
    }
    rewound
}

/// Notes in `change` how many folders it had to make, so that an undo can remove them.
fn restore_file(root: &Path, blobs: &Blobs, change: &mut FileChange, umask: Umask) -> Result<(), RestoreError> {
    let path = root.join(&change.path);
    let current = read_current(root, &change.path)?.map(|(version, _)| version);
    if current != change.before && current != change.after {
        return Err(RestoreError::ChangedMeanwhile);
    }
    let Some(wanted) = change.after else { return files::remove(&path).map_err(RestoreError::Unwritable) };
    if current == Some(wanted) {
        return Ok(());
    }
    let bytes = blobs.get(wanted.content).map_err(|_| RestoreError::ContentGone)?;
    change.new_folders = count_missing_folders(&path);
    files::restore_snapshot(&path, &bytes, wanted)
        .and_then(|()| umask.correct_new_folders(&path, change.new_folders))
        .map_err(RestoreError::Unwritable)
}
