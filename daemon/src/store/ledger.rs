//! The daemon's own log, for what outlives a session.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    sync::Mutex,
};

use jiff::{Timestamp, Zoned, civil::Date, tz::TimeZone};
use reasonix_proto::{Problem, SessionId, cost::Charge, money::Money};
use serde::{Deserialize, Serialize};

use super::{Log, problem};
use crate::lock;

pub const FILE: &str = "ledger.jsonl";

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Record {
    /// An id is never given twice, even after its session is removed.
    IdGiven { id: SessionId },
    /// One request, so that the bill outlives its session.
    Spent {
        session: SessionId,
        time: Timestamp,
        #[serde(flatten)]
        charge: Charge,
    },
    /// A null fingerprint takes trust back.
    Trust { workspace: PathBuf, fingerprint: Option<String> },
}

#[derive(Default)]
struct Totals {
    last_id: u64,
    /// For each currency, the last day with spending, and how much.
    spent: HashMap<String, (Date, f64)>,
    trusted: HashMap<PathBuf, Option<String>>,
}

impl Totals {
    fn apply(&mut self, record: Record) {
        match record {
            Record::IdGiven { id } => self.last_id = self.last_id.max(id.0),
            Record::Spent { time, charge, .. } => {
                let (Some(cost), day) = (charge.cost, TimeZone::system().to_datetime(time).date()) else { return };
                let (last, total) = self.spent.entry(cost.currency).or_insert((day, 0.0));
                (*last, *total) = (day, cost.amount + if *last == day { *total } else { 0.0 });
            }
            Record::Trust { workspace, fingerprint } => drop(self.trusted.insert(workspace, fingerprint)),
        }
    }
}

pub struct Ledger {
    book: Mutex<Book>,
    /// What could not be read of it.
    pub damage: Option<String>,
}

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
        let (mut totals, mut lost) = (Totals::default(), None);
        let log = if path.exists() {
            let (log, damage) = Log::open(path, |record| totals.apply(record))?;
            if damage.torn > 0 || !damage.unreadable.is_empty() {
                tracing::warn!(?damage, "the ledger has damaged records");
                lost = Some(format!("{} has {} damaged lines", log.path().display(), damage.unreadable.len().max(1)));
            }
            log
        } else {
            Log::create(path, Vec::new(), b"")?
        };
        Ok(Self { book: Mutex::new(Book { log, totals }), damage: lost })
    }

    /// The fingerprint of the workspace's settings when the user trusted them.
    pub fn trusted(&self, workspace: &Path) -> Option<String> {
        lock(&self.book).totals.trusted.get(workspace).cloned().flatten()
    }

    pub fn set_trust(&self, workspace: PathBuf, fingerprint: Option<String>) -> Result<(), Problem> {
        lock(&self.book).record(Record::Trust { workspace, fingerprint })
    }

    /// It is not synced, which would cost every step a third sync: a power cut may lose the last few
    /// seconds of the day's total. The money counts even if it cannot be written.
    pub fn spend(&self, session: SessionId, charge: Charge) {
        let mut book = lock(&self.book);
        let record = Record::Spent { session, time: crate::session::now(), charge };
        if let Err(error) = book.log.append_unsynced(format!("{}\n", serde_json::json!(record)).as_bytes()) {
            tracing::warn!(%error, "cannot record what was spent");
        }
        book.totals.apply(record);
    }

    /// Every request there has been, oldest first.
    pub fn charges(&self) -> Result<impl Iterator<Item = (SessionId, Timestamp, Charge)>, Problem> {
        let path = lock(&self.book).log.path().to_owned();
        let lines = BufReader::new(File::open(&path).map_err(|error| problem(&path, error))?).split(b'\n');
        Ok(lines.map_while(Result::ok).filter_map(|line| match serde_json::from_slice(&line).ok()? {
            Record::Spent { session, time, charge } => Some((session, time, charge)),
            _ => None,
        }))
    }

    pub fn spent_today(&self, currency: &str) -> Money {
        let today = lock(&self.book).totals.spent.get(currency).copied().filter(|(day, _)| *day == Zoned::now().date());
        Money { amount: today.map_or(0.0, |(_, total)| total), currency: currency.into() }
    }

    /// `taken` guards against a ledger that has lost records.
    pub fn next_id(&self, taken: impl Fn(SessionId) -> bool) -> Result<SessionId, Problem> {
        let mut book = lock(&self.book);
        let mut id = SessionId(book.totals.last_id + 1);
        while taken(id) {
            id.0 += 1;
        }
        book.record(Record::IdGiven { id })?;
        Ok(id)
    }
}
