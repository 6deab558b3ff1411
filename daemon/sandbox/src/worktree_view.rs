//! How a goal's commands see its worktree: where it is, and what else belongs to it.

use std::path::{Path, PathBuf};

use reasonix_base::paths::moved;
use serde::{Deserialize, Serialize};

use crate::path_rule::PathAccess;

/// A worktree as its commands see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorktreeView {
    /// Where the worktree really is.
    pub worktree: PathBuf,
    /// The user's checkout, which commands must not see.
    pub checkout: PathBuf,
    /// Whether the worktree is mounted in the checkout's place. Only bubblewrap can do that.
    pub is_mounted: bool,
    /// The other folders that the worktree needs.
    pub linked_folders: Vec<LinkedFolder>,
    /// The folders that are shared copy-on-write. There are some only if the worktree is mounted.
    pub overlays: Vec<Overlay>,
    /// Where overlays get their work folders. With none, what a command writes to an overlay is thrown away.
    pub overlay_work: Option<PathBuf>,
}

/// A folder that commands reach by another path. Outside of bubblewrap, that path is a symbolic link.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkedFolder {
    /// Where it really is.
    pub real: PathBuf,
    /// The path that commands use.
    pub seen_at: PathBuf,
    /// What they may do with it.
    pub access: PathAccess,
}

/// A folder that shows shared layers, and keeps what is written to it apart from them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overlay {
    /// The folder that it is mounted on. In the worktree, that is an empty one.
    pub mount_point: PathBuf,
    /// The layers that never change, the lowest first.
    pub shared_layers: Vec<PathBuf>,
    /// The layer that takes the goal's own changes.
    pub own_layer: PathBuf,
}

impl WorktreeView {
    /// The path at which commands see the worktree.
    pub fn seen_root(&self) -> &Path {
        if self.is_mounted { &self.checkout } else { &self.worktree }
    }

    /// The path at which commands see what is really at `real`.
    pub fn seen_path(&self, real: &Path) -> PathBuf {
        moved(real, &self.worktree, self.seen_root()).unwrap_or_else(|| real.into())
    }

    /// The worktree's own file for a path in the user's checkout. Any other path stays as it is.
    pub fn own_path(&self, path: &Path) -> PathBuf {
        if path.starts_with(&self.worktree) {
            return path.into();
        }
        moved(path, &self.checkout, &self.worktree).unwrap_or_else(|| path.into())
    }
}
