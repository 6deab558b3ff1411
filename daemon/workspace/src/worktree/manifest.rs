//! The record of what was put in a worktree, and what follows from that for the programs that run in it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use reasonix_base::{durable::write_whole, files, paths::repoint, trees};
use reasonix_core::WorktreeCondition;
use reasonix_proto::{Environment, authority::Confinement};
use reasonix_sandbox::{LinkedFolder, Overlay, PathAccess, WorktreeView};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::worktree_folders::WorktreeFolders;

/// Variables that would send a goal's git to the user's own folders.
const GIT_LOCATIONS: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// What a worktree has besides the files of its commit. Only the host can write it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WorktreeManifest {
    /// Where the worktree's files are now, which is not stored.
    #[serde(skip)]
    pub(super) root: PathBuf,
    pub(super) checkout: PathBuf,
    /// Whether commands see the worktree at the checkout's path.
    pub(super) is_mounted: bool,
    /// The user's repository, and then each submodule that is checked out.
    pub(super) repositories: Vec<BorrowedRepository>,
    pub(super) carried: Vec<CarriedEntry>,
    /// The ignored files and folders of the user's checkout that were not carried along.
    pub(super) absent: Vec<String>,
    /// Tracked files that a case-insensitive disk spells otherwise than git does, from the start.
    pub(super) respelled: Vec<String>,
    pub(super) setup: Option<AdoptedSetup>,
    /// Variables that commands get in place of the user's.
    pub(super) env: Environment,
    /// The user's store of pnpm, if the checkout has packages from one.
    #[serde(default)]
    pub(super) pnpm_store: Option<PathBuf>,
    /// Whether its dependencies were removed, when it was discarded.
    #[serde(default)]
    pub(super) is_stripped: bool,
}

/// One of the user's repositories that the worktree has files of.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct BorrowedRepository {
    /// Its path in the worktree, which is empty for the top one.
    pub path: String,
    /// Its path in each of the worktree's two git folders.
    pub git_path: PathBuf,
    /// The user's folder with its objects.
    pub common_folder: PathBuf,
}

/// A file or folder that git does not track, and that the worktree has all the same.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct CarriedEntry {
    /// Its path in the worktree. For a Python environment outside the checkout, it is that one's absolute path.
    pub place: String,
    /// What it was copied from. For an overlay, the layers that it shows, the lowest first.
    pub sources: Vec<PathBuf>,
    pub is_overlay: bool,
    /// Changes when what it was made from does.
    pub fingerprint: u64,
}

/// What the set-up command has done to the files that a commit could hold.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct AdoptedSetup {
    /// The folder of the shared result.
    pub result: PathBuf,
    /// The worktree that the command ran in.
    pub made_in: PathBuf,
    /// The commit that it was given.
    pub commit: String,
    /// The files that it made, and that git does not ignore.
    pub made: Vec<String>,
    /// The tracked files that it changed or removed.
    pub edited: Vec<String>,
}

/// One of a worktree's two git folders.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GitFolder {
    /// The one that confined commands can write. No program outside the sandbox may use it.
    Goal,
    /// The one that they cannot.
    Host,
}

/// What must be done about the worktree at `root` before it is used.
pub fn condition(root: &Path, checkout: &Path) -> WorktreeCondition {
    let can_be_used = |manifest: WorktreeManifest| {
        let mut layers = manifest.carried.iter().filter(|entry| entry.is_overlay).flat_map(|entry| &entry.sources);
        !manifest.is_stripped
            && (!manifest.is_mounted || reasonix_sandbox::available() == Confinement::Bubblewrap)
            && layers.all(|layer| layer.exists())
    };
    if !checkout.join(".git").exists() {
        WorktreeCondition::RepositoryMissing
    } else if WorktreeFolders::of(root).suspect_marker().exists() {
        WorktreeCondition::Suspect
    } else if WorktreeManifest::of(root).is_some_and(can_be_used) {
        WorktreeCondition::Sound
    } else {
        WorktreeCondition::Unfit
    }
}

impl WorktreeManifest {
    /// The manifest of the worktree at `root`, if that has been made by this version.
    pub fn of(root: &Path) -> Option<Self> {
        let stored = serde_json::from_slice(&fs::read(WorktreeFolders::of(root).manifest()).ok()?).ok()?;
        Some(Self { root: root.into(), ..stored })
    }

    pub(super) fn save(&self) -> io::Result<()> {
        write_whole(&self.folders().manifest(), &serde_json::to_vec(self)?)
    }

    pub(super) fn folders(&self) -> WorktreeFolders {
        WorktreeFolders::of(&self.root)
    }

    /// Whether commands see the worktree at the checkout's path.
    pub fn is_mounted(&self) -> bool {
        self.is_mounted
    }

    /// The ignored files and folders of the user's checkout that the worktree lacks.
    pub fn absent(&self) -> &[String] {
        &self.absent
    }

    /// A text that is the same for two new worktrees of one commit if they were given the same.
    pub fn fingerprint(&self) -> String {
        let carried: Vec<_> = self.carried.iter().map(|entry| (&entry.place, entry.fingerprint)).collect();
        format!("{:?}", (carried, self.setup.as_ref().map(|setup| &setup.result), self.is_mounted))
    }

    /// The files that the set-up command made and git does not ignore. They are never committed.
    pub fn made_by_setup(&self) -> &[String] {
        self.setup.as_ref().map_or(&[], |setup| &setup.made)
    }

    /// Where the files of a carried entry are, or where its overlay is mounted.
    pub(super) fn location_of(&self, entry: &CarriedEntry) -> PathBuf {
        if Path::new(&entry.place).is_absolute() && !entry.is_overlay {
            self.folders().outside_environment()
        } else {
            self.root.join(&entry.place)
        }
    }

    /// Each folder of the user's that commands find at another path, with that path.
    pub(super) fn relocations(&self) -> Vec<(PathBuf, PathBuf)> {
        if self.is_mounted {
            return Vec::new();
        }
        let outside = self.carried.iter().filter(|entry| Path::new(&entry.place).is_absolute());
        let mut relocations: Vec<_> =
            outside.map(|entry| (PathBuf::from(&entry.place), self.location_of(entry))).collect();
        relocations.extend(self.pnpm_store.clone().map(|store| (store, self.folders().pnpm_store())));
        // A checkout that contains the home folder contains the user's toolchains too, which stay where they are.
        if !std::env::home_dir().is_some_and(|home| home.starts_with(&self.checkout)) {
            relocations.push((self.checkout.clone(), self.root.clone()));
        }
        relocations
    }

    /// Makes the user's environment lead to the worktree, and to no folder that other goals build in.
    pub fn adapt_env(&self, env: &mut Environment) {
        env.retain(|name, _| !GIT_LOCATIONS.contains(&name.as_str()));
        for (from, to) in self.relocations() {
            env.values_mut().for_each(|value| *value = repoint(value, &from, &to));
        }
        env.extend(self.env.clone());
    }

    /// Makes each path into the user's checkout in a JSON value lead to the worktree, for a program that does not see
    /// the worktree mounted.
    pub fn repoint_paths_in(&self, value: &mut Value) {
        match value {
            Value::String(text) if Path::new(text).starts_with(&self.checkout) => {
                *text = repoint(text, &self.checkout, &self.root)
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.repoint_paths_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.repoint_paths_in(field)),
            _ => {}
        }
    }

    /// How programs that use this git folder see the worktree.
    pub fn view(&self, git: GitFolder) -> WorktreeView {
        let folders = self.folders();
        let link = |real: PathBuf, seen_at: PathBuf, access| LinkedFolder {
            seen_at: if self.is_mounted { seen_at } else { real.clone() },
            real,
            access,
        };
        let own_git = if git == GitFolder::Goal { folders.goal_git() } else { folders.host_git() };
        let mut linked_folders = vec![link(own_git, folders.host_git(), PathAccess::Cache)];
        for (nth, repository) in self.repositories.iter().enumerate() {
            linked_folders.push(link(repository.common_folder.clone(), folders.borrowed_git(nth), PathAccess::Read));
        }
        for own in [folders.cargo_target(), folders.pnpm_store()].into_iter().filter(|folder| folder.exists()) {
            linked_folders.push(link(own.clone(), own, PathAccess::Cache));
        }
        let mut overlays = Vec::new();
        for (nth, entry) in self.carried.iter().enumerate() {
            let location = self.location_of(entry);
            if !entry.is_overlay && Path::new(&entry.place).is_absolute() {
                linked_folders.push(link(location, entry.place.clone().into(), PathAccess::Cache));
            // A command may have moved the folder above a mount point away, or put a link in its place.
            } else if entry.is_overlay
                && dunce::canonicalize(&location).is_ok_and(|real| real == location && real.is_dir())
            {
                overlays.push(Overlay {
                    mount_point: location,
                    shared_layers: entry.sources.clone(),
                    own_layer: folders.own_layer(nth),
                });
            }
        }
        WorktreeView {
            worktree: self.root.clone(),
            checkout: self.checkout.clone(),
            is_mounted: self.is_mounted,
            linked_folders,
            overlays,
            overlay_work: Some(folders.overlay_work()),
        }
    }

    /// Makes the `.git` of the worktree and of each submodule point to this git folder, whatever a command has put
    /// there. In a mounted worktree they always point to the host's, which the sandbox covers with the goal's.
    pub fn point_at(&self, git: GitFolder) -> io::Result<()> {
        let folders = self.folders();
        let top = if git == GitFolder::Goal && !self.is_mounted { folders.goal_git() } else { folders.host_git() };
        for repository in &self.repositories {
            let folder: PathBuf = self.root.iter().chain(Path::new(&repository.path)).collect();
            let git_folder: PathBuf = top.iter().chain(&repository.git_path).collect();
            let (pointer, wanted) = (folder.join(".git"), format!("gitdir: {}\n", git_folder.display()));
            let is_right = files::read(&pointer).is_ok_and(|found| found.as_deref() == Some(wanted.as_bytes()));
            if !is_right && dunce::canonicalize(&folder).is_ok_and(|real| real == folder) {
                trees::remove(&pointer)?;
                files::write_unsynced(&pointer, wanted.as_bytes())?;
            }
        }
        Ok(())
    }

    /// Removes the work folders of overlays, none of which may be mounted.
    pub fn clear_overlay_work(&self) {
        let _ = trees::remove(&self.folders().overlay_work());
    }
}
