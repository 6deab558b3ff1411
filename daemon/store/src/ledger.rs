//! The daemon's own log, for what outlives a session.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Mutex,
};

use jiff::{Timestamp, Zoned, civil::Date, tz::TimeZone};
use reasonix_base::{content_id, errors::storage_problem, lock};
use reasonix_proto::{BlobId, Problem, SessionId, cost::Charge, money::Money};
use serde::{Deserialize, Serialize};

use crate::Log;

pub const FILE: &str = "ledger.jsonl";
/// How much of the ledger's end a balance is checked against.
const TAIL_BYTES: u64 = 4096;

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum LedgerRecord {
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

#[derive(Clone, Default, Serialize, Deserialize)]
struct LedgerTotals {
    last_id: u64,
    /// For each currency, the last day with spending, and how much.
    spent: HashMap<String, (Date, f64)>,
    trusted: HashMap<PathBuf, Option<String>>,
}

impl LedgerTotals {
    fn apply(&mut self, record: LedgerRecord) {
        match record {
            LedgerRecord::IdGiven { id } => self.last_id = self.last_id.max(id.0),
            LedgerRecord::Spent { time, charge, .. } => {
                let (Some(cost), day) = (charge.cost, TimeZone::system().to_datetime(time).date()) else { return };
                let (last, total) = self.spent.entry(cost.currency).or_insert((day, 0.0));
                (*last, *total) = (day, cost.amount + if *last == day { *total } else { 0.0 });
            }
            LedgerRecord::Trust { workspace, fingerprint } => drop(self.trusted.insert(workspace, fingerprint)),
        }
    }
}

/// What the first `len` bytes add up to. The catalogue keeps one, so that a start-up reads only what follows.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedTotals {
    len: u64,
    /// Tells a ledger that has since been cut short, edited or replaced.
    tail: Option<BlobId>,
    totals: LedgerTotals,
}

fn tail_of(path: &Path, len: u64) -> Option<BlobId> {
    let (mut file, mut tail) = (File::open(path).ok()?, vec![0; len.min(TAIL_BYTES) as usize]);
    file.seek(SeekFrom::Start(len.saturating_sub(TAIL_BYTES))).and_then(|_| file.read_exact(&mut tail)).ok()?;
    Some(content_id(&tail))
}

pub struct Ledger {
    path: PathBuf,
    book: Mutex<LedgerState>,
    /// For syncs that must not hold the book, which every step of every session needs.
    file: File,
    was_torn: bool,
}

struct LedgerState {
    log: Log,
    totals: LedgerTotals,
    /// The length that the last balance was taken at.
    balanced: u64,
}

fn line_of(record: &LedgerRecord) -> Vec<u8> {
    format!("{}\n", serde_json::json!(record)).into_bytes()
}

impl Ledger {
    pub fn open(path: PathBuf, balance: Option<SavedTotals>) -> Result<Self, Problem> {
        let SavedTotals { len: balanced, mut totals, .. } = balance
            .filter(|balance| balance.tail.is_some() && balance.tail == tail_of(&path, balance.len))
            .unwrap_or_default();
        let (log, damage) = match path.exists() {
            true => Log::open_after(path.clone(), balanced, |record| totals.apply(record))?,
            false => (Log::create(path.clone(), Vec::new(), b"")?, Default::default()),
        };
        if damage.torn > 0 || !damage.unreadable.is_empty() {
            tracing::warn!(torn_bytes = damage.torn, lines = damage.unreadable.len(), "the ledger has damaged records");
        }
        let file = File::options().write(true).open(&path).map_err(|error| storage_problem(&path, error))?;
        Ok(Self { book: Mutex::new(LedgerState { log, totals, balanced }), path, file, was_torn: damage.torn > 0 })
    }

    /// A new balance, unless the last one still holds.
    pub(super) fn strike_balance(&self) -> Option<SavedTotals> {
        let LedgerState { log, totals, balanced } = &mut *lock(&self.book);
        let len = log.size();
        (std::mem::replace(balanced, len) != len).then(|| SavedTotals {
            len,
            tail: tail_of(&self.path, len),
            totals: totals.clone(),
        })
    }

    /// Adds it all up again.
    pub fn recount(&self) -> Result<(), Problem> {
        let (mut book, mut totals) = (lock(&self.book), LedgerTotals::default());
        self.records(book.log.size())?.flatten().for_each(|record| totals.apply(record));
        (book.totals, book.balanced) = (totals, 0);
        Ok(())
    }

    /// What cannot be read of it.
    pub fn damage(&self) -> Option<String> {
        let len = lock(&self.book).log.size();
        match self.records(len).map(|records| records.filter(Option::is_none).count() + usize::from(self.was_torn)) {
            Ok(0) => None,
            Ok(count) => Some(format!("{} has {count} damaged lines", self.path.display())),
            Err(problem) => Some(problem.message),
        }
    }

    /// `None` stands for a damaged line.
    fn records(&self, len: u64) -> Result<impl Iterator<Item = Option<LedgerRecord>> + use<>, Problem> {
        let file = File::open(&self.path).map_err(|error| storage_problem(&self.path, error))?;
        let lines = BufReader::new(file.take(len)).split(b'\n').skip(1);
        Ok(lines.map_while(Result::ok).map(|line| serde_json::from_slice(&line).ok()))
    }

    /// The fingerprint of the workspace's settings when the user trusted them.
    pub fn trusted(&self, workspace: &Path) -> Option<String> {
        lock(&self.book).totals.trusted.get(workspace).cloned().flatten()
    }

    pub fn set_trust(&self, workspace: PathBuf, fingerprint: Option<String>) -> Result<(), Problem> {
        let (record, mut book) = (LedgerRecord::Trust { workspace, fingerprint }, lock(&self.book));
        book.log.append(&line_of(&record)).map_err(|error| storage_problem(&self.path, error))?;
        book.totals.apply(record);
        Ok(())
    }

    /// It is not synced, which would cost every step a third sync: a power cut may lose the last few
    /// seconds of the day's total. The money counts even if it cannot be written.
    pub fn spend(&self, session: SessionId, charge: Charge) {
        let mut book = lock(&self.book);
        let record = LedgerRecord::Spent { session, time: reasonix_base::clock::now(), charge };
        if let Err(error) = book.log.append_unsynced(&line_of(&record)) {
            tracing::warn!(%error, "cannot record what was spent");
        }
        book.totals.apply(record);
    }

    /// Every request there has been, oldest first.
    pub fn charges(&self) -> Result<impl Iterator<Item = (SessionId, Timestamp, Charge)>, Problem> {
        let len = lock(&self.book).log.size();
        Ok(self.records(len)?.filter_map(|record| match record? {
            LedgerRecord::Spent { session, time, charge } => Some((session, time, charge)),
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
        book.log
            .append_unsynced(&line_of(&LedgerRecord::IdGiven { id }))
            .map_err(|error| storage_problem(&self.path, error))?;
        book.totals.last_id = id.0;
        drop(book);
        self.file.sync_data().map(|()| id).map_err(|error| storage_problem(&self.path, error))
    }
}
