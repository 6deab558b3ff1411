//! The daemon's own log, for what outlives a session: the ids that were given out, the charges, groups' budgets and trust.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use jiff::{Timestamp, Zoned, civil::Date, tz::TimeZone};
use reasonix_base::{content_id, errors::storage_problem, lock};
use reasonix_proto::{BlobId, Problem, SessionId, cost::Charge, money::Money};
use serde::{Deserialize, Serialize};

use crate::{
    log::{Log, LogDamage},
    upgrade::upgrade,
};

/// How much of the ledger's end is hashed, to tell that saved totals still belong to it.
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
        /// The group of the goal that the request was for.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        group: Option<String>,
        #[serde(flatten)]
        charge: Charge,
    },
    /// The most that a group may spend in all, until a later record says otherwise.
    GroupBudget { group: String, amount: f64 },
    /// A null fingerprint takes trust back.
    Trust { workspace: PathBuf, fingerprint: Option<String> },
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct LedgerTotals {
    last_id: u64,
    /// For each currency, the last day with spending, and how much.
    spent: HashMap<String, (Date, f64)>,
    trusted: HashMap<PathBuf, Option<String>>,
    groups: HashMap<String, GroupAccount>,
}

/// The money of a group of goals, with that of goals which have been removed.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct GroupAccount {
    /// The most that it may spend, if it has a budget.
    pub budget: Option<f64>,
    /// What it has spent.
    pub spent: f64,
}

impl LedgerTotals {
    fn apply(&mut self, record: LedgerRecord) {
        match record {
            LedgerRecord::IdGiven { id } => self.last_id = self.last_id.max(id.0),
            LedgerRecord::GroupBudget { group, amount } => self.groups.entry(group).or_default().budget = Some(amount),
            LedgerRecord::Spent { time, group, charge, .. } => {
                let (Some(cost), day) = (charge.cost, TimeZone::system().to_datetime(time).date()) else { return };
                if let Some(group) = group {
                    self.groups.entry(group).or_default().spent += cost.amount;
                }
                let (last, total) = self.spent.entry(cost.currency).or_insert((day, 0.0));
                if day >= *last || day == Zoned::now().date() {
                    (*last, *total) = (day, cost.amount + if *last == day { *total } else { 0.0 });
                }
            }
            LedgerRecord::Trust { workspace, fingerprint } => drop(self.trusted.insert(workspace, fingerprint)),
        }
    }
}

/// What the start of the ledger adds up to. The catalogue keeps it, so that start-up reads only what follows.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SavedTotals {
    /// How many bytes of the ledger the totals cover.
    size: u64,
    /// The hash of the last of those bytes, which shows if the ledger has since been cut short, edited or replaced.
    tail: Option<BlobId>,
    totals: LedgerTotals,
}

fn hash_of_tail(path: &Path, size: u64) -> Option<BlobId> {
    let mut file = File::open(path).ok()?;
    let mut tail = vec![0; size.min(TAIL_BYTES) as usize];
    file.seek(SeekFrom::Start(size.saturating_sub(TAIL_BYTES))).and_then(|_| file.read_exact(&mut tail)).ok()?;
    Some(content_id(&tail))
}

/// The ledger, with its totals in memory.
pub struct Ledger {
    path: PathBuf,
    state: Mutex<LedgerState>,
    /// A second handle, for a sync that must not hold the lock, since every step of every session takes that.
    file_for_syncs: File,
    has_unsynced_charges: AtomicBool,
    was_torn: bool,
}

struct LedgerState {
    log: Log,
    totals: LedgerTotals,
    /// The size of the ledger when its totals were last saved.
    saved_size: u64,
}

fn line_of(record: &LedgerRecord) -> Vec<u8> {
    format!("{}\n", serde_json::json!(record)).into_bytes()
}

impl Ledger {
    pub(crate) fn open(path: PathBuf, saved: Option<SavedTotals>) -> Result<Self, Problem> {
        if path.exists() {
            upgrade::<LedgerRecord>(&path)?;
        }
        let still_holds = |saved: &SavedTotals| saved.tail.is_some() && saved.tail == hash_of_tail(&path, saved.size);
        let SavedTotals { size: saved_size, mut totals, .. } = saved.filter(still_holds).unwrap_or_default();
        let (log, LogDamage { torn_bytes, unreadable_lines }) = if path.exists() {
            Log::open_after(path.clone(), saved_size, |record| totals.apply(record))?
        } else {
            (Log::create(path.clone(), Vec::new(), b"")?, LogDamage::default())
        };
        if torn_bytes > 0 || !unreadable_lines.is_empty() {
            tracing::warn!(torn_bytes, lines = unreadable_lines.len(), "the ledger has damaged records");
        }
        let file_for_syncs = File::options().write(true).open(&path).map_err(|error| storage_problem(&path, error))?;
        Ok(Self {
            state: Mutex::new(LedgerState { log, totals, saved_size }),
            path,
            file_for_syncs,
            has_unsynced_charges: AtomicBool::new(false),
            was_torn: torn_bytes > 0,
        })
    }

    /// The totals, if the ledger has grown since they were last asked for.
    pub(crate) fn unsaved_totals(&self) -> Option<SavedTotals> {
        let LedgerState { log, totals, saved_size } = &mut *lock(&self.state);
        let size = log.size();
        if std::mem::replace(saved_size, size) == size {
            return None;
        }
        Some(SavedTotals { size, tail: hash_of_tail(&self.path, size), totals: totals.clone() })
    }

    /// Adds the whole ledger up again, in place of any saved totals.
    pub fn recount(&self) -> Result<(), Problem> {
        let (mut state, mut totals) = (lock(&self.state), LedgerTotals::default());
        self.records(state.log.size())?.flatten().for_each(|record| totals.apply(record));
        (state.totals, state.saved_size) = (totals, 0);
        Ok(())
    }

    /// Says how much of the ledger cannot be read, if any cannot.
    pub(crate) fn damage(&self) -> Option<String> {
        let len = lock(&self.state).log.size();
        match self.records(len).map(|records| records.filter(Option::is_none).count() + usize::from(self.was_torn)) {
            Ok(0) => None,
            Ok(count) => Some(format!("{} has {count} damaged lines", self.path.display())),
            Err(problem) => Some(problem.message),
        }
    }

    /// The records in the first `len` bytes, with `None` for each damaged line.
    fn records(&self, len: u64) -> Result<impl Iterator<Item = Option<LedgerRecord>> + use<>, Problem> {
        let file = File::open(&self.path).map_err(|error| storage_problem(&self.path, error))?;
        let lines = BufReader::new(file.take(len)).split(b'\n').skip(1);
        Ok(lines.map_while(Result::ok).map(|line| serde_json::from_slice(&line).ok()))
    }

    /// The fingerprint of the workspace's settings when the user trusted them.
    pub fn trusted(&self, workspace: &Path) -> Option<String> {
        lock(&self.state).totals.trusted.get(workspace).cloned().flatten()
    }

    /// Records that the user trusts the settings with this fingerprint, or with `None` that they no longer do.
    pub fn set_trust(&self, workspace: PathBuf, fingerprint: Option<String>) -> Result<(), Problem> {
        self.append(LedgerRecord::Trust { workspace, fingerprint })
    }

    /// Records what a request cost. The money counts towards the day's total even if it cannot be written.
    ///
    /// The record is not synced, which would cost every step a third sync. The session's log has the charge too, and a
    /// start after a power cut takes it from there.
    pub fn spend(&self, session: SessionId, group: Option<String>, charge: Charge) {
        self.spend_at(reasonix_base::clock::now(), session, group, charge);
    }

    /// Puts on disk the charges that are not there yet.
    pub fn sync(&self) {
        if self.has_unsynced_charges.swap(false, Ordering::AcqRel) {
            let _ = self.file_for_syncs.sync_data();
        }
    }

    /// The ledger's size in bytes.
    pub fn size(&self) -> u64 {
        lock(&self.state).log.size()
    }

    /// Like [`Self::spend`], for a request of an earlier time.
    pub fn spend_at(&self, time: Timestamp, session: SessionId, group: Option<String>, charge: Charge) {
        let mut state = lock(&self.state);
        let record = LedgerRecord::Spent { session, time, group, charge };
        if let Err(error) = state.log.append_unsynced(&line_of(&record)) {
            tracing::warn!(%error, "cannot record what was spent");
        }
        self.has_unsynced_charges.store(true, Ordering::Release);
        state.totals.apply(record);
    }

    /// The charge of every request that there has been, oldest first.
    pub fn charges(&self) -> Result<impl Iterator<Item = (SessionId, Timestamp, Charge)>, Problem> {
        self.charges_up_to(self.size())
    }

    /// The charges in the ledger's first `len` bytes.
    pub fn charges_up_to(&self, len: u64) -> Result<impl Iterator<Item = (SessionId, Timestamp, Charge)>, Problem> {
        Ok(self.records(len)?.filter_map(|record| match record? {
            LedgerRecord::Spent { session, time, charge, .. } => Some((session, time, charge)),
            _ => None,
        }))
    }

    /// What all sessions have spent today in one currency, by the daemon's time zone.
    pub fn spent_today(&self, currency: &str) -> Money {
        let today =
            lock(&self.state).totals.spent.get(currency).copied().filter(|(day, _)| *day == Zoned::now().date());
        Money { amount: today.map_or(0.0, |(_, total)| total), currency: currency.into() }
    }

    /// What a group may spend, and has spent.
    pub fn group(&self, name: &str) -> GroupAccount {
        lock(&self.state).totals.groups.get(name).copied().unwrap_or_default()
    }

    /// Records the most that a group may spend in all.
    pub fn set_group_budget(&self, group: String, amount: f64) -> Result<(), Problem> {
        self.append(LedgerRecord::GroupBudget { group, amount })
    }

    fn append(&self, record: LedgerRecord) -> Result<(), Problem> {
        let mut state = lock(&self.state);
        state.log.append(&line_of(&record)).map_err(|error| storage_problem(&self.path, error))?;
        state.totals.apply(record);
        Ok(())
    }

    /// Gives out new ids. Those that are `taken` are passed over, in case the ledger has lost records.
    pub(crate) fn next_ids(&self, count: usize, taken: impl Fn(SessionId) -> bool) -> Result<Vec<SessionId>, Problem> {
        let mut state = lock(&self.state);
        let ids: Vec<SessionId> =
            (state.totals.last_id + 1..).map(SessionId).filter(|id| !taken(*id)).take(count).collect();
        let Some(&id) = ids.last() else { return Ok(ids) };
        state
            .log
            .append_unsynced(&line_of(&LedgerRecord::IdGiven { id }))
            .map_err(|error| storage_problem(&self.path, error))?;
        state.totals.last_id = id.0;
        drop(state);
        self.file_for_syncs.sync_data().map(|()| ids).map_err(|error| storage_problem(&self.path, error))
    }
}
