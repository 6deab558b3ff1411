//! The view of each session at rest, in sled, so that lists need not read logs.
//!
//! Every entry is derived from a log. A failure here is logged and costs a re-read, never data.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use reasonix_base::errors::storage_problem;
use reasonix_proto::{Problem, SessionId, SessionView};
use serde::{Deserialize, Serialize};

use crate::ledger::SavedTotals;

/// A catalogue that was written with any other version, earlier or later, is emptied and made again from the logs.
///
/// Raise it whenever a view gains, loses or changes anything, or is worked out differently from the same log.
const SCHEMA_VERSION: u32 = 5;

const SCHEMA_KEY: &str = "schema";
const COMPLETE_KEY: &str = "complete";
const LEDGER_TOTALS_KEY: &str = "ledger_totals";

/// What the catalogue has of one session.
#[derive(Debug, Serialize, Deserialize)]
pub struct CatalogueEntry {
    /// The session's view when it was last unloaded.
    pub view: SessionView,
    /// The size of the log that the view was made from. A log of any other size makes the entry stale.
    pub log_len: u64,
}

/// The views of the sessions at rest, by id.
pub struct Catalogue {
    folder: PathBuf,
    db: sled::Db,
    goals: sled::Tree,
    chats: sled::Tree,
    /// The ids of the goals that have not ended, or that still need a person.
    pending: sled::Tree,
}

impl Catalogue {
    /// A catalogue that cannot be opened is begun anew.
    pub(crate) fn open(folder: PathBuf) -> Result<Self, Problem> {
        let on_disk = || Self::with(&folder, sled::Config::new().path(&folder));
        let opened = on_disk()
            .or_else(|error| {
                tracing::warn!(%error, "rebuilding the catalogue");
                let _ = fs::remove_dir_all(&folder);
                on_disk()
            })
            // sled cannot open on a full disk, and people need `rx session rm` most just then.
            .or_else(|_| {
                let _ = fs::remove_dir_all(&folder);
                Self::with(&folder, sled::Config::new().temporary(true))
            });
        opened.map_err(|error| storage_problem(&folder, error.into()))
    }

    fn with(folder: &Path, config: sled::Config) -> sled::Result<Self> {
        let db = config.cache_capacity(1 << 20).segment_size(1 << 18).flush_every_ms(None).open()?;
        let version = SCHEMA_VERSION.to_be_bytes();
        if db.get(SCHEMA_KEY)?.is_none_or(|found| found != version) {
            // The version goes in last, so that a crash in between has the next start empty it again.
            for name in db.tree_names() {
                db.open_tree(name)?.clear()?;
            }
            db.insert(SCHEMA_KEY, &version)?;
        }
        let (goals, chats, pending) = (db.open_tree("goals")?, db.open_tree("chats")?, db.open_tree("open")?);
        Ok(Self { folder: folder.into(), db, goals, chats, pending })
    }

    /// Flushes a change, and returns whether both went well.
    fn finish_write<T>(&self, change: sled::Result<T>) -> bool {
        let result = change.and_then(|_| self.db.flush());
        result.inspect_err(|error| tracing::warn!(%error, "cannot update the catalogue")).is_ok()
    }

    /// Whether it has ever been filled from all the logs.
    pub fn is_complete(&self) -> bool {
        self.db.contains_key(COMPLETE_KEY).unwrap_or(false)
    }

    /// Notes that it has been filled from all the logs.
    pub fn set_complete(&self) {
        self.finish_write(self.db.insert(COMPLETE_KEY, &[]));
    }

    pub(crate) fn ledger_totals(&self) -> Option<SavedTotals> {
        serde_json::from_slice(&self.db.get(LEDGER_TOTALS_KEY).ok()??).ok()
    }

    pub(crate) fn set_ledger_totals(&self, totals: &SavedTotals) {
        self.finish_write(to_json(totals).and_then(|totals| self.db.insert(LEDGER_TOTALS_KEY, totals)));
    }

    /// Stores a session's entry, and returns whether it could.
    pub fn put(&self, entry: &CatalogueEntry) -> bool {
        self.finish_write(self.insert(entry))
    }

    /// Like [`Self::put`] for one of many entries, after the last of which [`Self::flush`] must be called.
    pub fn put_unflushed(&self, entry: &CatalogueEntry) -> bool {
        self.insert(entry).is_ok()
    }

    /// Writes out the entries that have been put.
    pub fn flush(&self) {
        self.finish_write(Ok(()));
    }

    fn insert(&self, entry: &CatalogueEntry) -> sled::Result<Option<sled::IVec>> {
        let (key, value) = (key_of(entry.view.id()), to_json(entry)?);
        let Some(goal) = entry.view.goal() else { return self.chats.insert(key, value) };
        self.goals.insert(key, value)?;
        if goal.is_pending() { self.pending.insert(key, &[]) } else { self.pending.remove(key) }
    }

    /// Forgets a session.
    pub fn remove(&self, id: SessionId) {
        let trees = [&self.goals, &self.chats, &self.pending];
        self.finish_write(trees.iter().try_for_each(|tree| tree.remove(key_of(id)).map(drop)));
    }

    /// One session's entry, which may be stale.
    pub fn get(&self, id: SessionId) -> Option<CatalogueEntry> {
        [&self.goals, &self.chats].iter().find_map(|tree| serde_json::from_slice(&tree.get(key_of(id)).ok()??).ok())
    }

    /// The latest `count` of the goals whose id is `first` or later, newest first.
    pub fn latest_goals(&self, first: SessionId, count: usize) -> Vec<SessionView> {
        views_in(self.goals.range(key_of(first)..).values().rev().take(count)).collect()
    }

    /// Every goal, in order of id.
    pub fn all_goals(&self) -> Vec<SessionView> {
        views_in(self.goals.iter().values()).collect()
    }

    /// Every goal, and then every chat and subagent.
    pub fn all_sessions(&self) -> Vec<SessionView> {
        views_in(self.goals.iter().values().chain(self.chats.iter().values())).collect()
    }

    /// The goals that have not ended, or that still need a person.
    pub fn pending_goals(&self) -> impl Iterator<Item = SessionView> {
        let ids = self.pending.iter().keys().map_while(Result::ok);
        views_in(ids.filter_map(|id| self.goals.get(id).transpose()))
    }

    /// Puts all of it on the drive, which sled's own flush does not.
    pub(crate) fn sync(&self) -> io::Result<()> {
        self.db.flush()?;
        File::options().write(true).open(self.folder.join("db"))?.sync_all()
    }
}

/// Big-endian, so that sled keeps the ids in order.
fn key_of(id: SessionId) -> [u8; 8] {
    id.0.to_be_bytes()
}

fn to_json(value: &impl Serialize) -> sled::Result<Vec<u8>> {
    Ok(serde_json::to_vec(value).map_err(io::Error::from)?)
}

fn views_in(values: impl Iterator<Item = sled::Result<sled::IVec>>) -> impl Iterator<Item = SessionView> {
    let entries =
        values.map_while(Result::ok).filter_map(|value| serde_json::from_slice::<CatalogueEntry>(&value).ok());
    entries.map(|entry| entry.view)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use reasonix_base::content_id;
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_catalogue_of_any_other_version_is_emptied() {
        for (version, is_kept) in [(None, false), (Some(SCHEMA_VERSION + 1), false), (Some(SCHEMA_VERSION), true)] {
            let folder = tempfile::tempdir().unwrap();
            let written = Catalogue::open(folder.path().join("written")).unwrap();
            written.goals.insert(key_of(SessionId(1)), "a view").unwrap();
            written.db.remove(SCHEMA_KEY).unwrap();
            if let Some(version) = version {
                written.db.insert(SCHEMA_KEY, &version.to_be_bytes()).unwrap();
            }
            written.set_complete();
            // sled lets go of its lock only some time after it is dropped, so a copy is opened.
            let copy = folder.path().join("copy");
            fs::create_dir(&copy).unwrap();
            for name in ["conf", "db"] {
                fs::copy(written.folder.join(name), copy.join(name)).unwrap();
            }
            let opened = Catalogue::open(copy).unwrap();
            assert_eq!((opened.is_complete(), !opened.goals.is_empty()), (is_kept, is_kept), "{version:?}");
        }
    }

    /// Gathers the keys and the enums' values in a schema, which its descriptions do not change.
    fn gather_names(schema: &Value, names: &mut BTreeSet<String>) {
        match schema {
            Value::Object(keywords) => {
                names.extend(
                    schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys().cloned()),
                );
                let values = schema["enum"].as_array().into_iter().flatten().chain(keywords.get("const"));
                names.extend(values.map(Value::to_string));
                keywords.values().for_each(|inner| gather_names(inner, names));
            }
            Value::Array(items) => items.iter().for_each(|inner| gather_names(inner, names)),
            _ => {}
        }
    }

    #[test]
    fn the_schema_version_follows_the_shape_of_a_view() {
        let mut names = BTreeSet::new();
        gather_names(schemars::schema_for!(SessionView).as_value(), &mut names);
        let shape = content_id(Vec::from_iter(names).join(" ").as_bytes()).to_string();
        let hint = "A view has changed. Raise SCHEMA_VERSION, and put both new values here.";
        assert_eq!((SCHEMA_VERSION, shape.as_str()), (5, "efe68ac9950f75f0e021f060b09c23f2"), "{hint}");
    }
}
