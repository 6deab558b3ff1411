//! What a session's commands and file tools may write, may only read, and may not see.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    home_folders::HomeFolders,
    path_rule::{PathAccess, PathRule},
    settings::NetworkAccess,
    worktree_view::WorktreeView,
};

/// All that confines one session. The sandbox enforces it on commands, and the gate on file tools.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxPolicy {
    /// The rules, sorted by path, so that the last one which covers a path decides.
    pub rules: Vec<PathRule>,
    /// The session's own temp folder, which may always be written.
    pub temp: PathBuf,
    /// The session's own home folder, if the user's is hidden or any of their caches is copy-on-write.
    pub home: Option<HomeFolders>,
    /// How much of the network commands may reach.
    pub network: NetworkAccess,
    /// The ports of this machine that they may connect to, where the network is a list and they have no loopback of
    /// their own.
    pub local_ports: Vec<u16>,
    /// How commands see the session's worktree, if it has one. The rules name real paths all the same.
    pub worktree: Option<WorktreeView>,
}

impl SandboxPolicy {
    /// The rule that decides for `path`, whose links must be resolved.
    pub fn rule_for(&self, path: &Path) -> Option<&PathRule> {
        self.rules.iter().rfind(|rule| path.starts_with(&rule.path))
    }

    /// The session's own home folder and temp folder, which commands may write whatever the rules say.
    #[cfg(unix)]
    pub(crate) fn own_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.home.iter().map(HomeFolders::own).chain([self.temp.clone()])
    }

    /// Lets a folder be read, even if it is inside a hidden one.
    pub fn show(&mut self, folder: &Path) {
        if let Some(rule) = PathRule::at(folder, PathAccess::Read) {
            self.rules.retain(|other| other.path != rule.path);
            self.rules.push(rule);
            self.rules.sort();
        }
    }

    /// Whether a path is hidden for a reason of its own, and not only because it is in the user's home folder.
    pub fn is_secret(&self, path: &Path) -> bool {
        self.rule_for(path).is_some_and(|rule| rule.access == PathAccess::Hidden && !self.is_rule_of_home(rule))
    }

    pub(crate) fn is_rule_of_home(&self, rule: &PathRule) -> bool {
        rule.access == PathAccess::Hidden && self.home.as_ref().is_some_and(|home| home.users == rule.path)
    }

    /// The file that commands have made at `path`, if that is in their own home folder or in a copy-on-write cache.
    pub fn own_version_of(&self, path: &Path) -> Option<PathBuf> {
        let (home, rule) = (self.home.as_ref()?, self.rule_for(path)?);
        let folder = if rule.access == PathAccess::CopyOnWrite {
            home.layer_of(&rule.path)
        } else if path.starts_with(home.own()) {
            return Some(path.into());
        } else {
            Some(home.own()).filter(|_| self.is_rule_of_home(rule))?
        };
        let own = dunce::canonicalize(reasonix_base::paths::moved(path, &rule.path, &folder)?).ok()?;
        // A folder of the user's has most of its files in the user's version.
        (own.starts_with(folder) && (own.is_file() || !path.exists())).then_some(own)
    }

    /// What may be done with `path`, whose links must be resolved. A path that no rule covers may be read.
    pub fn access(&self, path: &Path) -> PathAccess {
        self.rule_for(path).map_or(PathAccess::Read, |rule| rule.access)
    }
}
