//! Where the parts of a goal's worktree are on disk.
//!
//! ```text
//! ID/                  the files. Its `.git` is a file that points to one of the two git folders.
//! ID.state/
//!     manifest.json    what was put in the worktree, and how
//!     git/             the host's git folder, which shares the user's refs, objects and config
//!     goal-git/        the git folder of the goal's commands, which only borrows the user's objects
//!     borrowed/N       links to the user's git folders, for when the worktree covers their own paths
//!     layers/N         what the goal has written to a folder that is shared copy-on-write
//!     work/            the work folders of those overlays
//!     environment/     a copy of a Python environment that the user keeps outside the checkout
//!     cargo/           where Cargo builds, if the user has it build outside the checkout
//!     pnpm/            pnpm's store, where the user's cannot be shown copy-on-write
//!     suspect          there from an unclean stop until the files have been held against the log
//! ```

use std::path::{Path, PathBuf};

/// What the name of a worktree's state folder ends in.
pub(crate) const STATE_EXTENSION: &str = "state";

/// The paths of one worktree's parts.
#[derive(Debug, Clone)]
pub(crate) struct WorktreeFolders {
    pub files: PathBuf,
    pub state: PathBuf,
}

impl WorktreeFolders {
    pub fn of(files: &Path) -> Self {
        Self { files: files.into(), state: files.with_extension(STATE_EXTENSION) }
    }

    /// The host's git folder, if `root` is a goal's worktree.
    pub fn existing_host_git(root: &Path) -> Option<PathBuf> {
        let folders = Self::of(root);
        folders.manifest().exists().then(|| folders.host_git())
    }

    pub fn manifest(&self) -> PathBuf {
        self.state.join("manifest.json")
    }

    pub fn host_git(&self) -> PathBuf {
        self.state.join("git")
    }

    pub fn goal_git(&self) -> PathBuf {
        self.state.join("goal-git")
    }

    pub fn borrowed_git(&self, nth: usize) -> PathBuf {
        self.state.join(format!("borrowed/{nth}"))
    }

    pub fn own_layer(&self, nth: usize) -> PathBuf {
        self.own_layers().join(nth.to_string())
    }

    /// The folder that holds each [`Self::own_layer`].
    pub fn own_layers(&self) -> PathBuf {
        self.state.join("layers")
    }

    pub fn overlay_work(&self) -> PathBuf {
        self.state.join("work")
    }

    pub fn outside_environment(&self) -> PathBuf {
        self.state.join("environment")
    }

    pub fn cargo_target(&self) -> PathBuf {
        self.state.join("cargo")
    }

    pub fn pnpm_store(&self) -> PathBuf {
        self.state.join("pnpm")
    }

    pub fn suspect_marker(&self) -> PathBuf {
        self.state.join("suspect")
    }
}
