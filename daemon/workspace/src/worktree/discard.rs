//! Sets a discarded worktree and its branch aside, brings them back, and in the end deletes them.
//!
//! Each of these can be done again after a crash.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use reasonix_base::{durable::write_whole, files::sync_folder, paths::is_reached_directly, trees};
use reasonix_proto::review::{Worktree, WorktreeState};
use serde::{Deserialize, Serialize};

use super::{branch, make::forget_registration, manifest::WorktreeManifest};
use crate::{
    git::{self, GitError, Repository, RepositoryAccess, run_for_text},
    regenerable::{IgnoreState, is_dependency_folder},
    worktree_folders::WorktreeFolders,
};

const REFS_FILE: &str = "refs.json";

/// The refs in the user's repository that keep a discarded goal's commits.
#[derive(Serialize, Deserialize)]
struct KeptRefs {
    checkout: PathBuf,
    names: Vec<String>,
}

fn kept_ref(record: &Worktree) -> String {
    format!("refs/reasonixd/discarded/{}-{}", record.branch, &record.tip[..record.tip.len().min(12)])
}

fn folders_in(kept: &Path) -> WorktreeFolders {
    WorktreeFolders::of(&kept.join("worktree"))
}

/// Moves a worktree into the folder `kept`, without its dependencies, and its branch out of the user's sight. That
/// works even if the repository is gone.
pub fn set_aside(access: &RepositoryAccess, record: &Worktree, kept: &Path) -> io::Result<()> {
    fs::create_dir_all(kept)?;
    let refs = KeptRefs {
        checkout: access.checkout.clone(),
        names: vec![kept_ref(record), branch::private_ref(record), branch::first_attempt_ref(record)],
    };
    write_whole(&kept.join(REFS_FILE), &serde_json::to_vec(&refs)?)?;
    let folders = WorktreeFolders::of(&record.path);
    if let Some(mut manifest) = WorktreeManifest::of(&record.path) {
        let (carried, mut dependencies) = (std::mem::take(&mut manifest.carried), Vec::new());
        for entry in carried {
            let location = manifest.location_of(&entry);
            let is_dependency = entry.is_overlay || is_dependency_folder(&location, IgnoreState::Ignored);
            if !is_dependency {
                manifest.carried.push(entry);
            } else if is_reached_directly(&location) && Path::new(&entry.place).is_relative() {
                dependencies.push(location);
            }
        }
        manifest.is_stripped = true;
        manifest.save()?;
        dependencies.extend([
            folders.own_layers(),
            folders.overlay_work(),
            folders.outside_environment(),
            folders.cargo_target(),
            folders.pnpm_store(),
        ]);
        dependencies.iter().try_for_each(|folder| trees::remove(folder))?;
    }
    move_folders(&folders, &folders_in(kept))?;
    forget_registration(record);
    let branch = format!("refs/heads/{}", record.branch);
    let keep = |commit: &str| run_for_text(access.git().args(["update-ref", &kept_ref(record), commit]));
    if keep(&branch).is_ok() {
        // Git refuses to delete a branch that the user has checked out, and the user then keeps it.
        let _ = run_for_text(access.git().args(["branch", "-D", &record.branch]));
    }
    Ok(())
}

/// Takes back [`set_aside`], and gives the worktree's record as it then is.
pub fn bring_back(repository: &Repository, record: &Worktree, kept: &Path) -> Result<Worktree, GitError> {
    let folders = WorktreeFolders::of(&record.path);
    if repository.commit_named(&format!("refs/heads/{}", record.branch)).is_none() {
        let commit = repository.commit_named(&kept_ref(record)).unwrap_or(record.tip.clone());
        repository.ask(&["branch", "--no-track", &record.branch, &commit])?;
    }
    move_folders(&folders_in(kept), &folders)?;
    // A worktree that was never finished has none of the goal's work, and one of store format 1 has lost its git folder.
    let is_whole = WorktreeManifest::of(&record.path).is_some() && record.path.is_dir();
    if is_whole {
        fs::write(folders.suspect_marker(), "")?;
    }
    let _ = repository.ask(&["update-ref", "-d", &kept_ref(record)]);
    Ok(Worktree { state: if is_whole { WorktreeState::Ready } else { WorktreeState::Removed }, ..record.clone() })
}

/// Whether the folder `kept` has a worktree that was set aside.
pub fn is_kept_in(kept: &Path) -> bool {
    kept.join(REFS_FILE).exists()
}

/// Deletes the folder `kept`, and the refs that it names.
pub fn purge(kept: &Path) -> io::Result<()> {
    if let Some(KeptRefs { checkout, names }) =
        fs::read(kept.join(REFS_FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
    {
        for name in names {
            let _ = run_for_text(git::command(&checkout).args(["update-ref", "-d", &name]));
        }
    }
    trees::remove(kept)
}

fn move_folders(from: &WorktreeFolders, to: &WorktreeFolders) -> io::Result<()> {
    for (from, to) in [(&from.files, &to.files), (&from.state, &to.state)] {
        if from.exists() {
            let folder = to.parent().unwrap_or(to);
            fs::create_dir_all(folder)?;
            trees::remove(to)?;
            fs::rename(from, to)?;
            sync_folder(folder)?;
        }
    }
    Ok(())
}
