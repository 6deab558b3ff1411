//! The view of each session at rest, in sled, so that lists need not read logs.
//!
//! Every entry is derived. A failure here is logged and costs a re-read, never data.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use reasonix_proto::{Problem, SessionId, SessionView};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub view: SessionView,
    /// The size of the log that the view was made from. Any other size means that it is stale.
    pub log_len: u64,
}

pub struct Catalogue {
    db: sled::Db,
    folder: PathBuf,
    goals: sled::Tree,
    chats: sled::Tree,
    /// Ids of the goals that have not ended, or have a worktree to apply.
    open: sled::Tree,
}

impl Catalogue {
    pub fn open(folder: PathBuf) -> Result<Self, Problem> {
        let on_disk = || Self::with(sled::Config::new().path(&folder), &folder);
        on_disk()
            .or_else(|error| {
                tracing::warn!(%error, "rebuilding the catalogue");
                let _ = fs::remove_dir_all(&folder);
                on_disk()
            })
            // sled cannot open on a full disk, and people need `rx session rm` most just then.
            .or_else(|_| {
                let _ = fs::remove_dir_all(&folder);
                Self::with(sled::Config::new().temporary(true), &folder)
            })
            .map_err(|error| super::problem(&folder, error.into()))
    }

    fn with(config: sled::Config, folder: &Path) -> sled::Result<Self> {
        let db = config.cache_capacity(1 << 20).segment_size(1 << 18).flush_every_ms(None).open()?;
        let (goals, chats, open) = (db.open_tree("goals")?, db.open_tree("chats")?, db.open_tree("open")?);
        Ok(Self { db, folder: folder.into(), goals, chats, open })
    }

    /// Whether it has ever been filled from all the logs.
    pub fn is_complete(&self) -> bool {
        self.db.contains_key("complete").unwrap_or(false)
    }

    pub fn set_complete(&self) {
        self.write(|| self.db.insert("complete", &[]));
    }

    /// Says whether the entry was stored.
    pub fn put(&self, entry: &Entry) -> bool {
        let key = key(entry.view.id());
        self.write(|| {
            let value = serde_json::to_vec(entry).map_err(io::Error::from)?;
            let Some(goal) = entry.view.goal() else { return self.chats.insert(key, value) };
            self.goals.insert(key, value)?;
            if goal.is_pending() { self.open.insert(key, &[]) } else { self.open.remove(key) }
        })
    }

    pub fn remove(&self, id: SessionId) {
        self.write(|| {
            [&self.goals, &self.chats, &self.open].iter().try_for_each(|tree| tree.remove(key(id)).map(drop))
        });
    }

    fn write<T>(&self, change: impl FnOnce() -> sled::Result<T>) -> bool {
        let result = change().and_then(|_| self.db.flush());
        result.inspect_err(|error| tracing::warn!(%error, "cannot update the catalogue")).is_ok()
    }

    pub fn get(&self, id: SessionId) -> Option<Entry> {
        [&self.goals, &self.chats].iter().find_map(|tree| serde_json::from_slice(&tree.get(key(id)).ok()??).ok())
    }

    /// The latest comes first.
    pub fn goals(&self) -> impl Iterator<Item = SessionView> {
        views(self.goals.iter().values().rev())
    }

    pub fn chats(&self) -> impl Iterator<Item = SessionView> {
        views(self.chats.iter().values())
    }

    pub fn pending_goals(&self) -> impl Iterator<Item = SessionView> {
        let ids = self.open.iter().keys().map_while(Result::ok);
        ids.filter_map(|id| Some(self.get(SessionId(u64::from_be_bytes(id.as_ref().try_into().ok()?)))?.view))
    }

    /// sled's own flush does not reach the drive.
    pub fn sync(&self) -> io::Result<()> {
        self.db.flush()?;
        File::options().write(true).open(self.folder.join("db"))?.sync_all()
    }
}

fn key(id: SessionId) -> [u8; 8] {
    id.0.to_be_bytes()
}

fn views(values: impl Iterator<Item = sled::Result<sled::IVec>>) -> impl Iterator<Item = SessionView> {
    values
        .map_while(Result::ok)
        .filter_map(|value| serde_json::from_slice::<Entry>(&value).ok())
        .map(|entry| entry.view)
}
