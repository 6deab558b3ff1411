//! A folder for tests to fill.

use std::{fs, path::PathBuf};

use tempfile::TempDir;

/// Makes a folder with these files, each given as its path and its content. It lasts as long as the `TempDir` does.
pub(crate) fn folder_with(files: &[(&str, impl AsRef<[u8]>)]) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let root = dunce::canonicalize(folder.path()).unwrap();
    for (name, content) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), content).unwrap();
    }
    (folder, root)
}
