//! The daemon's own log, for what outlives a session.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Mutex,
};

use reasonix_proto::{Problem, SessionId};
use serde::{Deserialize, Serialize};

use super::{Log, problem};
use crate::lock;

pub const FILE: &str = "ledger.jsonl";

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Record {
    /// An id is never given twice, even after its session is removed.
    IdGiven { id: SessionId },
    /// A null fingerprint takes trust back.
    Trust { workspace: PathBuf, fingerprint: Option<String> },
}

#[derive(Default)]
struct Totals {
    last_id: u64,
    trusted: HashMap<PathBuf, Option<String>>,
}

impl Totals {
    fn apply(&mut self, record: Record) {
        match record {
            Record::IdGiven { id } => self.last_id = self.last_id.max(id.0),
            Record::Trust { workspace, fingerprint } => drop(self.trusted.insert(workspace, fingerprint)),
        }
    }
}

pub struct Ledger(Mutex<Book>);

struct Book {
    log: Log,
    totals: Totals,
}

impl Book {
    fn record(&mut self, record: Record) -> Result<(), Problem> {
        let line = serde_json::to_string(&record).map_err(Problem::internal)? + "\n";
        self.log.append(line.as_bytes()).map_err(|error| problem(self.log.path(), error))?;
        self.totals.apply(record);
        Ok(())
    }
}

impl Ledger {
    pub fn open(path: PathBuf) -> Result<Self, Problem> {
        let mut totals = Totals::default();
        let log = if path.exists() {
            let (log, damage) = Log::open(path, |record| totals.apply(record))?;
            if damage.torn > 0 || !damage.unreadable.is_empty() {
                tracing::warn!(?damage, "the ledger has damaged records");
            }
            log
        } else {
            Log::create(path, Vec::new(), b"")?
        };
        Ok(Self(Mutex::new(Book { log, totals })))
    }

    /// The fingerprint of the workspace's settings when the user trusted them.
    pub fn trusted(&self, workspace: &Path) -> Option<String> {
        lock(&self.0).totals.trusted.get(workspace).cloned().flatten()
    }

    pub fn set_trust(&self, workspace: PathBuf, fingerprint: Option<String>) -> Result<(), Problem> {
        lock(&self.0).record(Record::Trust { workspace, fingerprint })
    }

    /// `taken` guards against a ledger that has lost records.
    pub fn next_id(&self, taken: impl Fn(SessionId) -> bool) -> Result<SessionId, Problem> {
        let mut book = lock(&self.0);
        let mut id = SessionId(book.totals.last_id + 1);
        while taken(id) {
            id.0 += 1;
        }
        book.record(Record::IdGiven { id })?;
        Ok(id)
    }
}
