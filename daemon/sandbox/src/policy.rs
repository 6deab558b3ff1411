//! What a session's commands and file tools may write, may only read, and may not see.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    path_rule::{PathAccess, PathRule},
    worktree_view::WorktreeView,
};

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
