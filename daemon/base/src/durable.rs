//! Writes of our own files that survive a power cut.

use std::{
    io::{self, Write},
    path::Path,
};

use crate::files::sync_folder;

/// Makes a file that is either whole and on disk, or not there.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    sync_parent(path)
}

pub fn sync_parent(path: &Path) -> io::Result<()> {
    sync_folder(path.parent().unwrap_or(path))
}
