//! Everything that outlives the process. The logs are the truth; the catalogue can be rebuilt from them.

mod blobs;
mod catalogue;
mod feed;
mod inherit;
mod ledger;
mod log;
mod search;

use std::{
    fs,
    fs::File,
    io,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

pub use blobs::Blobs;
pub use catalogue::{Catalogue, CatalogueEntry};
pub use feed::{FeedNotice, LogCursor, SessionFeed, SessionFeeds};
pub use ledger::Ledger;
pub use log::Log;
use reasonix_base::{
    content_id,
    durable::{sync_parent, write_whole},
    errors::{is_disk_full, storage_problem},
    files::sync_folder,
};
use reasonix_proto::{Event, Problem, SessionId};

/// Space set aside so that a session can still record a call's result when the disk fills.
const RESERVE_BYTES: usize = 1 << 20;

pub struct Store {
    root: PathBuf,
    pub ledger: Ledger,
    pub blobs: Blobs,
    pub catalogue: Catalogue,
    pub feeds: SessionFeeds,
    /// Whether the last daemon ended without stopping cleanly.
    pub crashed: bool,
    reserve_spent: AtomicBool,
}

impl Store {
    /// Refuses a store from a later version, before anything in it is touched.
    pub fn check_format(root: &Path) -> Result<(), Problem> {
        let ledger = root.join(ledger::FILE);
        if ledger.exists() { log::header(&ledger).map(drop) } else { Ok(()) }
    }

    pub fn open(root: &Path) -> Result<Self, Problem> {
        let failed = |error| storage_problem(root, error);
        for folder in ["sessions", "live", "blobs"] {
            fs::create_dir_all(root.join(folder)).map_err(failed)?;
        }
        let running = root.join("running");
        let crashed = running.exists();
        File::create(&running).and_then(|_| sync_folder(root)).map_err(failed)?;
        let has_reserve = fs::metadata(root.join("reserve")).is_ok_and(|file| file.len() == RESERVE_BYTES as u64);
        let catalogue = Catalogue::open(root.join("catalogue"))?;
        let store = Self {
            ledger: Ledger::open(root.join(ledger::FILE), catalogue.balance())?,
            blobs: Blobs::new(root.join("blobs")),
            catalogue,
            feeds: SessionFeeds::default(),
            crashed,
            reserve_spent: AtomicBool::new(!has_reserve),
            root: root.into(),
        };
        if let Err(problem) = store.restore_reserve() {
            tracing::warn!("{problem}");
        }
        Ok(store)
    }

    /// Notes a clean stop, so that the next start can trust the catalogue.
    pub fn close(&self) -> io::Result<()> {
        self.keep_balance();
        self.catalogue.sync()?;
        fs::remove_file(self.root.join("running"))
    }

    /// Spares the next start-up the ledger so far.
    pub fn keep_balance(&self) {
        if let Some(balance) = self.ledger.strike_balance() {
            self.catalogue.set_balance(&balance);
        }
    }

    /// An id that no session has had.
    pub fn next_id(&self) -> Result<SessionId, Problem> {
        self.ledger.next_id(|id| self.log_len(id).is_some())
    }

    pub fn log_path(&self, id: SessionId) -> PathBuf {
        self.root.join(format!("sessions/{id}.jsonl"))
    }

    /// The size of a session's log, or `None` if there is no such session.
    pub fn log_len(&self, id: SessionId) -> Option<u64> {
        fs::metadata(self.log_path(id)).ok().map(|file| file.len())
    }

    /// The events in the first `len` bytes of a session's log.
    pub fn events(&self, id: SessionId, len: u64) -> Result<Vec<Event>, Problem> {
        let path = self.log_path(id);
        let (mut cursor, mut events) = (LogCursor::open(&path, 0)?, Vec::new());
        loop {
            let page = cursor.page(len).map_err(|error| storage_problem(&path, error))?;
            if page.is_empty() {
                return Ok(events);
            }
            events.extend(page.iter().filter_map(|event| serde_json::from_str::<Event>(event.get()).ok()));
        }
    }

    /// Gives `each` every line of a session's log, shared ones first, and its number from 0.
    pub fn each_line(&self, id: SessionId, mut each: impl FnMut(usize, &[u8])) -> Result<(), Problem> {
        let path = self.log_path(id);
        let shares = log::header(&path)?.shares;
        let mut read = || {
            let lines = inherit::open(&path, &shares)?.chain(BufReader::new(File::open(&path)?)).split(b'\n');
            lines.enumerate().try_for_each(|(nth, line)| line.map(|line| each(nth, &line)))
        };
        read().map_err(|error| storage_problem(&path, error))
    }

    /// What cannot be read in the logs, a line for each log.
    pub fn damage(&self) -> Vec<String> {
        let of_session = |id| {
            let (mut bad, mut unended) = (0, false);
            let read = self.each_line(id, |_, line| {
                // The last line may be one that is being written.
                bad += usize::from(unended);
                unended = !line.starts_with(b"{\"format\"") && serde_json::from_slice::<Event>(line).is_err();
            });
            bad += usize::from(unended && !self.marker(id).exists());
            let lines = (bad > 0).then(|| format!("{} has {bad} damaged lines", self.log_path(id).display()));
            read.err().map(|problem| problem.message).or(lines)
        };
        self.ledger.damage().into_iter().chain(self.sessions().into_iter().filter_map(of_session)).collect()
    }

    pub fn worktree_folder(&self, id: SessionId) -> PathBuf {
        self.root.join(format!("worktrees/{id}"))
    }

    pub fn baselines(&self) -> PathBuf {
        self.root.join("baselines")
    }

    /// Makes the log of `id`, which shares the events of `from` up to `last` and goes on with `lines`.
    pub fn fork_log(&self, from: SessionId, last: u64, id: SessionId, lines: &[u8]) -> Result<Log, Problem> {
        let (from, to) = (self.log_path(from), self.log_path(id));
        let shares = inherit::share(&from, &log::header(&from)?.shares, last, &to)
            .map_err(|error| storage_problem(&to, error))?;
        Log::create(to, shares, lines)
    }

    /// What a session's commands have as `/tmp`.
    pub fn temp_folder(&self, id: SessionId) -> PathBuf {
        self.root.join(format!("tmp/{id}"))
    }

    pub fn baseline_folder(&self, workspace: &Path) -> PathBuf {
        self.baselines().join(content_id(workspace.as_os_str().as_encoded_bytes()).to_string())
    }

    pub fn sessions(&self) -> Vec<SessionId> {
        ids_in(&self.root.join("sessions"), ".jsonl")
    }

    /// Sessions that the catalogue may be behind on, or that have work to go on with.
    pub fn marked(&self) -> Vec<SessionId> {
        ids_in(&self.root.join("live"), "")
    }

    /// Must be on disk before a session's log grows.
    pub fn mark(&self, id: SessionId) -> Result<(), Problem> {
        let marker = self.marker(id);
        File::create(&marker).and_then(|_| sync_parent(&marker)).map_err(|error| storage_problem(&marker, error))
    }

    /// A marker that stays costs only a re-read at the next start.
    pub fn unmark(&self, id: SessionId) {
        let _ = fs::remove_file(self.marker(id));
    }

    fn marker(&self, id: SessionId) -> PathBuf {
        self.root.join(format!("live/{id}"))
    }

    pub fn remove(&self, id: SessionId) -> Result<(), Problem> {
        let path = self.log_path(id);
        fs::remove_file(&path).and_then(|()| sync_parent(&path)).map_err(|error| storage_problem(&path, error))?;
        let _ = fs::remove_file(log::torn_path(&path));
        let _ = (0..).try_for_each(|nth| fs::remove_file(inherit::link_path(&path, nth)));
        let _ = fs::remove_dir_all(self.temp_folder(id));
        self.catalogue.remove(id);
        self.unmark(id);
        Ok(())
    }

    /// Appends, spending the reserve if the disk is full.
    pub fn append(&self, log: &mut Log, lines: &[u8]) -> Result<(), Problem> {
        let result = log.append(lines).or_else(|error| {
            if !is_disk_full(&error) || self.reserve_spent.swap(true, Ordering::Relaxed) {
                return Err(error);
            }
            let _ = fs::remove_file(self.root.join("reserve"));
            log.append(lines)
        });
        result.map_err(|error| storage_problem(log.path(), error))
    }

    /// For failures of other programs, which do not say why in a way that can be relied on.
    pub fn is_nearly_full(&self) -> bool {
        tempfile::tempfile_in(&self.root)
            .and_then(|mut probe| probe.write_all(&vec![1; RESERVE_BYTES]))
            .is_err_and(|error| is_disk_full(&error))
    }

    /// While this is false, no new work may start.
    pub fn has_reserve(&self) -> bool {
        !self.reserve_spent.load(Ordering::Relaxed)
    }

    pub fn restore_reserve(&self) -> Result<(), Problem> {
        if !self.has_reserve() {
            // Random, or a compressing file system would set nothing aside.
            let mut filler = vec![0; RESERVE_BYTES];
            fastrand::fill(&mut filler);
            write_whole(&self.root.join("reserve"), &filler).map_err(|error| storage_problem(&self.root, error))?;
            self.reserve_spent.store(false, Ordering::Relaxed);
        }
        Ok(())
    }
}

fn ids_in(folder: &Path, suffix: &str) -> Vec<SessionId> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut ids: Vec<SessionId> =
        entries.filter_map(|entry| entry.file_name().to_str()?.strip_suffix(suffix)?.parse().ok()).collect();
    ids.sort();
    ids
}
