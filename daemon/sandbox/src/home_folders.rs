//! Where a session's own home folder is stored.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use reasonix_base::{content_id, files};
use serde::{Deserialize, Serialize};

/// Where the parts of a session's own home folder are.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HomeFolders {
    /// The user's home folder, with its links resolved.
    pub users: PathBuf,
    /// The folder in the store that has the rest.
    pub storage: PathBuf,
}

impl HomeFolders {
    /// What commands have as their home folder.
    pub fn own(&self) -> PathBuf {
        self.storage.join("files")
    }

    /// What commands have written to one of the user's caches.
    pub fn layer_of(&self, cache: &Path) -> PathBuf {
        self.storage.join("layers").join(content_id(cache.as_os_str().as_encoded_bytes()).to_string())
    }
}

/// Makes a link, unless something is in its place, or a link is on the way there.
pub(crate) fn link_once(target: &Path, link: &Path) -> io::Result<()> {
    let folder = link.parent().unwrap_or(link);
    if files::resolve(folder)? == folder {
        fs::create_dir_all(folder)?;
        files::make_link(target, link)?;
    }
    Ok(())
}
