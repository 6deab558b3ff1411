//! What a session's commands and file tools may write, may only read, and may not see.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_base::files;
use serde::{Deserialize, Serialize};

use crate::worktree_view::WorktreeView;

/// What may be done with a path. The variants are in order, from the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PathAccess {
    /// Commands and file tools may write. This is the workspace, and the config's `allow_write`.
    Work,
    /// Only commands may write.
    Cache,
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

/// All that confines one session. The sandbox enforces it on commands, and the gate on file tools.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxPolicy {
    /// The rules, sorted by path, so that the last one which covers a path decides.
    pub rules: Vec<PathRule>,
    /// The session's own temp folder, which may always be written.
    pub temp: PathBuf,
    /// Whether commands may reach the network.
    pub network: bool,
    /// How commands see the session's worktree, if it has one. The rules name real paths all the same.
    pub worktree: Option<WorktreeView>,
}

impl SandboxPolicy {
    /// The rule that decides for `path`, whose links must be resolved.
    pub fn rule_for(&self, path: &Path) -> Option<&PathRule> {
        self.rules.iter().rfind(|rule| path.starts_with(&rule.path))
    }

    /// Lets a folder be read, even if it is inside a hidden one.
    pub fn show(&mut self, folder: &Path) {
        if let Some(rule) = PathRule::at(folder, PathAccess::Read) {
            self.rules.retain(|other| other.path != rule.path);
            self.rules.push(rule);
            self.rules.sort();
        }
    }

    /// What may be done with `path`, whose links must be resolved. A path that no rule covers may be read.
    pub fn access(&self, path: &Path) -> PathAccess {
        self.rule_for(path).map_or(PathAccess::Read, |rule| rule.access)
    }
}
