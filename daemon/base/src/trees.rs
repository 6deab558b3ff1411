//! Work on a folder with all that is in it.

use std::{fs, io, io::ErrorKind, path::Path};

use crate::files;

/// Removes whatever is at `path`, without following a link. It is no error if nothing is there.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            // Go's modules and the kernel's overlays leave folders that even their owner may not write.
            unlock_folders(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) | Err(_) => files::remove(path),
    }
}

fn unlock_folders(folder: &Path) {
    files::give_owner_access(folder);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            unlock_folders(&entry.path());
        }
    }
}
