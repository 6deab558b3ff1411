//! Gives all the sessions in one folder the same [`WorkspaceState`].

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
};

use reasonix_base::lock;
use reasonix_proto::socket::Places;
use reasonix_store::Store;

use crate::{state::WorkspaceState, tracker::BASELINE_INDEX};

/// The workspaces that have a loaded session, by their root.
#[derive(Default)]
pub struct OpenWorkspaces(Mutex<HashMap<PathBuf, Weak<WorkspaceState>>>);

impl OpenWorkspaces {
    /// The state of the workspace at `root`. It lives for as long as a session holds it.
    pub fn of(&self, root: &Path, store: &Arc<Store>, places: &Places) -> Arc<WorkspaceState> {
        let mut open = lock(&self.0);
        open.retain(|_, state| state.strong_count() > 0);
        if let Some(state) = open.get(root).and_then(Weak::upgrade) {
            return state;
        }
        let state = Arc::new(WorkspaceState::new(root, store.clone(), places));
        open.insert(root.into(), Arc::downgrade(&state));
        state
    }

    /// Removes the baselines of the workspaces that are not open. The next command in one takes its baseline again.
    ///
    /// Returns the index files of the baselines that stay, since the blobs that those name must stay too.
    pub fn prune_baselines(&self, store: &Store) -> Vec<PathBuf> {
        let open = lock(&self.0);
        let open_roots = open.iter().filter(|(_, state)| state.strong_count() > 0).map(|(root, _)| root);
        let in_use: Vec<PathBuf> = open_roots.map(|root| store.baseline_folder(root)).collect();
        for entry in fs::read_dir(store.baselines()).into_iter().flatten().flatten() {
            if !in_use.contains(&entry.path()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        in_use.into_iter().map(|folder| folder.join(BASELINE_INDEX)).filter(|index| index.exists()).collect()
    }
}
