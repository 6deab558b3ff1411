//! The view of each session at rest, in sled, so that lists need not read logs.
//!
//! Every entry is derived. A failure here is logged and costs a re-read, never data.

use std::{
    fs,
    fs::File,
    io,
    path::{Path, PathBuf},
};

use reasonix_proto::{Problem, SessionId, SessionView};
use serde::{Deserialize, Serialize};

use crate::ledger::SavedTotals;

#[derive(Debug, Serialize, Deserialize)]
pub struct CatalogueEntry {
    pub view: SessionView,
    /// The size of the log that the view was made from. Any other size means that it is stale.
    pub log_len: u64,
}

pub struct Catalogue {
    folder: PathBuf,
    trees: CatalogueTrees,
}

struct CatalogueTrees {
    db: sled::Db,
    goals: sled::Tree,
    chats: sled::Tree,
    /// Ids of the goals that have not ended, or have a worktree to apply.
    open: sled::Tree,
}

impl CatalogueTrees {
    /// What cannot be opened is begun anew.
    fn open(folder: &Path) -> sled::Result<Self> {
        let on_disk = || Self::with(sled::Config::new().path(folder));
        on_disk()
            .or_else(|error| {
                tracing::warn!(%error, "rebuilding the catalogue");
                let _ = fs::remove_dir_all(folder);
                on_disk()
            })
            // sled cannot open on a full disk, and people need `rx session rm` most just then.
            .or_else(|_| {
                let _ = fs::remove_dir_all(folder);
                Self::with(sled::Config::new().temporary(true))
            })
    }

    fn with(config: sled::Config) -> sled::Result<Self> {
        let db = config.cache_capacity(1 << 20).segment_size(1 << 18).flush_every_ms(None).open()?;
        Ok(Self { goals: db.open_tree("goals")?, chats: db.open_tree("chats")?, open: db.open_tree("open")?, db })
    }
}

impl Catalogue {
    pub fn open(folder: PathBuf) -> Result<Self, Problem> {
        let trees = CatalogueTrees::open(&folder)
            .map_err(|error| reasonix_base::errors::storage_problem(&folder, error.into()))?;
        Ok(Self { folder, trees })
    }

    fn read<T: Default>(&self, look: impl FnOnce(&CatalogueTrees) -> T) -> T {
        look(&self.trees)
    }

    fn write<T>(&self, change: impl FnOnce(&CatalogueTrees) -> sled::Result<T>) -> bool {
        self.read(|trees| {
            let result = change(trees).and_then(|_| trees.db.flush());
            result.inspect_err(|error| tracing::warn!(%error, "cannot update the catalogue")).is_ok()
        })
    }

    /// Whether it has ever been filled from all the logs.
    pub fn is_complete(&self) -> bool {
        self.read(|trees| trees.db.contains_key("complete").unwrap_or(false))
    }

    pub fn set_complete(&self) {
        self.write(|trees| trees.db.insert("complete", &[]));
    }

    pub(super) fn balance(&self) -> Option<SavedTotals> {
        self.read(|trees| serde_json::from_slice(&trees.db.get("balance").ok()??).ok())
    }

    pub(super) fn set_balance(&self, balance: &SavedTotals) {
        self.write(|trees| trees.db.insert("balance", serde_json::to_vec(balance).map_err(io::Error::from)?));
    }

    /// Says whether the entry was stored.
    pub fn put(&self, entry: &CatalogueEntry) -> bool {
        let key = key(entry.view.id());
        self.write(|CatalogueTrees { goals, chats, open, .. }| {
            let value = serde_json::to_vec(entry).map_err(io::Error::from)?;
            let Some(goal) = entry.view.goal() else { return chats.insert(key, value) };
            goals.insert(key, value)?;
            if goal.is_pending() { open.insert(key, &[]) } else { open.remove(key) }
        })
    }

    pub fn remove(&self, id: SessionId) {
        self.write(|CatalogueTrees { goals, chats, open, .. }| {
            [goals, chats, open].iter().try_for_each(|tree| tree.remove(key(id)).map(drop))
        });
    }

    pub fn get(&self, id: SessionId) -> Option<CatalogueEntry> {
        self.read(|trees| [&trees.goals, &trees.chats].iter().find_map(|tree| self.parse(&tree.get(key(id)).ok()??)))
    }

    /// The latest `count`, of those from `first` on.
    pub fn goals(&self, first: SessionId, count: usize) -> Vec<SessionView> {
        self.read(|trees| self.views(trees.goals.range(key(first)..).values().rev().take(count)))
    }

    /// Every goal, and with `chats` every session.
    pub fn all(&self, chats: bool) -> Vec<SessionView> {
        self.read(|trees| {
            let chosen = [&trees.goals].into_iter().chain(chats.then_some(&trees.chats));
            self.views(chosen.flat_map(|tree| tree.iter().values()))
        })
    }

    pub fn pending_goals(&self) -> Vec<SessionView> {
        self.read(|trees| {
            let ids = trees.open.iter().keys().map_while(Result::ok);
            self.views(ids.filter_map(|id| trees.goals.get(id).transpose()))
        })
    }

    fn views(&self, values: impl Iterator<Item = sled::Result<sled::IVec>>) -> Vec<SessionView> {
        values.map_while(Result::ok).filter_map(|value| Some(self.parse(&value)?.view)).collect()
    }

    fn parse(&self, value: &[u8]) -> Option<CatalogueEntry> {
        serde_json::from_slice(value).ok()
    }

    /// sled's own flush does not reach the drive.
    pub fn sync(&self) -> io::Result<()> {
        self.read(|trees| Some(trees.db.flush())).transpose()?;
        File::options().write(true).open(self.folder.join("db"))?.sync_all()
    }
}

fn key(id: SessionId) -> [u8; 8] {
    id.0.to_be_bytes()
}
