//! The access that a session has to one file or folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_base::files;
use serde::{Deserialize, Serialize};

/// What may be done with a path. The variants are in order, from the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PathAccess {
    /// Commands and file tools may write. This is the workspace, and the config's `allow_write`.
    Work,
    /// Only commands may write.
    Cache,
    /// Commands may write, and what they write is the session's own.
    CopyOnWrite,
    /// It may be read, and not written.
    Read,
    /// It may be neither read nor written.
    Hidden,
}

/// The access to one file, or to a folder and all below it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PathRule {
    /// The file or folder, with its links resolved.
    pub path: PathBuf,
    /// What may be done there, unless a rule for a longer path says otherwise.
    pub access: PathAccess,
    pub(crate) is_folder: bool,
    /// Makes two policies differ when the file has been replaced. A mount stays on the old file, so the new one needs
    /// a new sandbox.
    identity: u64,
}

impl PathRule {
    /// The rule for what is at `path` now, or `None` if nothing is there.
    pub(crate) fn at(path: &Path, access: PathAccess) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let path = files::resolve(path).ok()?;
        Some(Self { path, access, is_folder: metadata.is_dir(), identity: files::identity(&metadata) })
    }
}
