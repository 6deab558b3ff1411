//! Writes of our own files that survive a power cut.

use std::{
    io::{self, Write},
    path::Path,
};

use crate::files::sync_folder;

/// Creates or replaces a file, so that after a power cut it has either all of `bytes` or what it had before.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    sync_parent(path)
}

/// Syncs the folder that holds `path`, so that the file's name survives a power cut.
pub fn sync_parent(path: &Path) -> io::Result<()> {
    sync_folder(path.parent().unwrap_or(path))
}
