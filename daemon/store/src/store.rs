//! The store's folder: where each thing is kept, and the logs of sessions.

use std::{
    fs,
    fs::File,
    io,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use reasonix_base::{
    content_id,
    durable::sync_parent,
    errors::{is_disk_full, storage_problem},
    files::sync_folder,
};
use reasonix_proto::{Code, Event, Problem, SessionId, growing::tolerating_unknown_values};

use crate::{
    batch::{self, LogBatch},
    blobs::Blobs,
    catalogue::Catalogue,
    feed::{LogCursor, SessionFeed, SessionFeeds},
    fork,
    format::{LogHeader, LogLine, has_newer_line},
    ledger::Ledger,
    log::{Log, LogDamage, torn_path},
    reserve::DiskReserve,
};

const LEDGER_FILE: &str = "ledger.jsonl";
/// This file exists while a daemon has the store open, so one that is found at a start means a crash.
const RUNNING_FILE: &str = "running";

/// One home's data folder, opened by its one daemon.
pub struct Store {
    root: PathBuf,
    batch_turn: Mutex<()>,
    /// What outlives any one session.
    pub ledger: Ledger,
    /// Content that events name by its hash.
    pub blobs: Blobs,
    /// The views of the sessions at rest.
    pub catalogue: Catalogue,
    /// How readers follow the logs as they grow.
    pub feeds: SessionFeeds,
    /// Space for a last result when the disk fills.
    pub reserve: DiskReserve,
    /// Whether the last daemon ended without stopping cleanly.
    pub crashed: bool,
}

/// Something that keeps a part of a log from being read, with a sentence that names the log.
pub enum LogFault {
    /// Some lines are damaged, or the file cannot be read at all.
    Damaged(String),
    /// A later version has written to the log.
    Newer(String),
}

impl Store {
    /// Refuses a store from a later version, before anything in it is touched.
    pub fn check_format(root: &Path) -> Result<(), Problem> {
        let ledger = root.join(LEDGER_FILE);
        if ledger.exists() { LogHeader::read(&ledger).map(drop) } else { Ok(()) }
    }

    /// Opens the store in `root`, making what is missing. Call it only with the home's lock held.
    pub fn open(root: &Path) -> Result<Self, Problem> {
        let failed = |error| storage_problem(root, error);
        for folder in ["sessions", "live", "blobs"] {
            fs::create_dir_all(root.join(folder)).map_err(failed)?;
        }
        batch::finish(root).map_err(failed)?;
        let catalogue = Catalogue::open(root.join("catalogue"))?;
        let ledger = Ledger::open(root.join(LEDGER_FILE), catalogue.ledger_totals())?;
        let crashed = root.join(RUNNING_FILE).exists();
        File::create(root.join(RUNNING_FILE)).and_then(|_| sync_folder(root)).map_err(failed)?;
        let reserve = DiskReserve::in_folder(root);
        if let Err(problem) = reserve.restore() {
            tracing::warn!("{problem}");
        }
        let blobs = Blobs::new(root.join("blobs"));
        Ok(Self {
            root: reasonix_base::files::resolve(root).map_err(failed)?,
            batch_turn: Mutex::default(),
            ledger,
            blobs,
            catalogue,
            feeds: SessionFeeds::default(),
            reserve,
            crashed,
        })
    }

    /// Notes a clean stop, so that the next start can trust the catalogue.
    pub fn close(&self) -> io::Result<()> {
        self.ledger.sync();
        self.save_ledger_totals();
        self.catalogue.sync()?;
        // Worktrees are checked only after an unclean stop, so a power cut after a clean one must find them on disk.
        if fs::read_dir(self.worktrees()).is_ok_and(|mut entries| entries.next().is_some()) {
            reasonix_base::files::sync_file_system(&self.root)?;
        }
        fs::remove_file(self.root.join(RUNNING_FILE))
    }

    /// Saves the ledger's totals, so that start-up need not read the ledger so far again.
    pub fn save_ledger_totals(&self) {
        if let Some(totals) = self.ledger.unsaved_totals() {
            self.catalogue.set_ledger_totals(&totals);
        }
    }

    /// An id that no session has had.
    pub fn next_id(&self) -> Result<SessionId, Problem> {
        Ok(self.next_ids(1)?[0])
    }

    /// So many ids that no session has had, in order.
    pub fn next_ids(&self, count: usize) -> Result<Vec<SessionId>, Problem> {
        self.ledger.next_ids(count, |id| self.log_len(id).is_some())
    }

    /// Begins to write the logs of many new sessions, once any other batch is over.
    pub fn begin_batch(&self) -> Result<LogBatch<'_>, Problem> {
        LogBatch::begin(&self.root, reasonix_base::lock(&self.batch_turn))
    }

    /// The ids of all sessions, in order.
    pub fn sessions(&self) -> Vec<SessionId> {
        ids_in(&self.root.join("sessions"), ".jsonl")
    }

    /// Where a session's log is.
    pub fn log_path(&self, id: SessionId) -> PathBuf {
        self.root.join(format!("sessions/{id}.jsonl"))
    }

    /// The size of a session's log, or `None` if there is no such session.
    pub fn log_len(&self, id: SessionId) -> Option<u64> {
        fs::metadata(self.log_path(id)).ok().map(|file| file.len())
    }

    /// Writes the log of a new session, which begins with `lines`. The session must be marked first.
    pub fn create_log(&self, id: SessionId, lines: &[u8]) -> Result<Log, Problem> {
        Log::create(self.log_path(id), Vec::new(), lines)
    }

    /// Writes the log of session `id`, which shares the events of `from` up to `last_seq` and goes on with `lines`.
    pub fn create_fork_log(&self, id: SessionId, from: SessionId, last_seq: u64, lines: &[u8]) -> Result<Log, Problem> {
        let (from, to) = (self.log_path(from), self.log_path(id));
        let shares = fork::share(&from, &LogHeader::read(&from)?.shares, last_seq, &to);
        Log::create(to.clone(), shares.map_err(|error| storage_problem(&to, error))?, lines)
    }

    /// Opens a session's log for its one writer, and gives its events.
    ///
    /// A log in an earlier format is upgraded, and a torn last line is set aside. A log that a later version has
    /// written to is refused with `newer_format`, and left untouched.
    pub fn open_log(&self, id: SessionId) -> Result<(Log, Vec<Event>, LogDamage), Problem> {
        let mut events = Vec::new();
        let (log, damage) = Log::open(self.log_path(id), |event| events.push(event))?;
        Ok((log, events, damage))
    }

    /// Appends to a log and syncs it, spending the reserve if the disk is full.
    pub fn append(&self, log: &mut Log, lines: &[u8]) -> Result<(), Problem> {
        let result = match log.append(lines) {
            Err(error) if is_disk_full(&error) && self.reserve.spend() => log.append(lines),
            result => result,
        };
        result.map_err(|error| storage_problem(log.path(), error))
    }

    /// The feed that announces how far a session's log is on disk.
    pub fn feed(&self, id: SessionId) -> Result<Arc<SessionFeed>, Problem> {
        self.feeds.of(id, || self.log_len(id))
    }

    /// All of a session's events that are on disk. Damaged lines are skipped, and a later version's are an error.
    pub fn events(&self, id: SessionId) -> Result<Vec<Event>, Problem> {
        let path = self.log_path(id);
        let stored_bytes = self.feed(id)?.stored();
        let mut cursor = LogCursor::open(&path, 0)?;
        let mut events = Vec::new();
        loop {
            let page = cursor.page(stored_bytes).map_err(|error| storage_problem(&path, error))?;
            if page.is_empty() {
                return Ok(events);
            }
            for line in page.iter().map(|line| line.get().as_bytes()) {
                match LogLine::parse(line) {
                    LogLine::Record(event) => events.push(event),
                    LogLine::Newer => return Err(has_newer_line(&path, line)),
                    LogLine::Header | LogLine::Damaged => {}
                }
            }
        }
    }

    /// What this version can make out of a log that a later one has written to. It may be shown, and never acted on.
    pub fn recognisable_events(&self, id: SessionId) -> Result<Vec<Event>, Problem> {
        let mut events = Vec::new();
        let shares = LogHeader::read_any_version(&self.log_path(id))?.shares;
        tolerating_unknown_values(|| {
            self.read_lines(id, &shares, |_, line| events.extend(serde_json::from_slice(line).ok()))
        })?;
        Ok(events)
    }

    /// Gives `each` every line of a session's log with its number from 0. What a fork shares comes first.
    pub fn each_line(&self, id: SessionId, each: impl FnMut(usize, &[u8])) -> Result<(), Problem> {
        self.read_lines(id, &LogHeader::read(&self.log_path(id))?.shares, each)
    }

    fn read_lines(&self, id: SessionId, shares: &[u64], mut each: impl FnMut(usize, &[u8])) -> Result<(), Problem> {
        let path = self.log_path(id);
        let mut read = || {
            let lines = fork::open_shared_parts(&path, shares)?.chain(BufReader::new(File::open(&path)?)).split(b'\n');
            lines.enumerate().try_for_each(|(nth, line)| line.map(|line| each(nth, &line)))
        };
        read().map_err(|error| storage_problem(&path, error))
    }

    /// Reads the ledger and every session's log, and reports each that cannot be read whole.
    pub fn faults(&self) -> Vec<LogFault> {
        let of_sessions = self.sessions().into_iter().filter_map(|id| self.fault_of(id));
        self.ledger.damage().map(LogFault::Damaged).into_iter().chain(of_sessions).collect()
    }

    fn fault_of(&self, id: SessionId) -> Option<LogFault> {
        let path = self.log_path(id);
        let (mut damaged_lines, mut is_last_damaged, mut newer) = (0, false, None);
        let read = self.each_line(id, |_, line| {
            let parsed = LogLine::<Event>::parse(line);
            is_last_damaged = matches!(parsed, LogLine::Damaged);
            damaged_lines += usize::from(is_last_damaged);
            if matches!(parsed, LogLine::Newer) {
                newer.get_or_insert_with(|| has_newer_line(&path, line));
            }
        });
        // The last line of a session that is at work may be one that is being written.
        damaged_lines -= usize::from(is_last_damaged && self.marker(id).exists());
        match read.err().or(newer) {
            Some(problem) if problem.code == Code::NewerFormat => Some(LogFault::Newer(problem.message)),
            Some(problem) => Some(LogFault::Damaged(problem.message)),
            None if damaged_lines > 0 => {
                Some(LogFault::Damaged(format!("{} has {damaged_lines} damaged lines", path.display())))
            }
            None => None,
        }
    }

    /// Deletes a session's log and all that belongs to it alone, but for its worktree.
    pub fn remove(&self, id: SessionId) -> Result<(), Problem> {
        let path = self.log_path(id);
        fs::remove_file(&path).and_then(|()| sync_parent(&path)).map_err(|error| storage_problem(&path, error))?;
        let _ = fs::remove_file(torn_path(&path));
        fork::remove_links(&path);
        let _ = reasonix_base::trees::remove(&self.temp_folder(id));
        let _ = reasonix_base::trees::remove(&self.home_folder(id));
        self.catalogue.remove(id);
        self.unmark(id);
        Ok(())
    }

    /// Like [`Self::remove`], but the log is put in the goal's [`Self::kept_folder`].
    pub fn remove_keeping_log(&self, id: SessionId) -> Result<(), Problem> {
        let kept = self.kept_log(id);
        let keep = || {
            fs::create_dir_all(self.kept_folder(id))?;
            reasonix_base::files::remove(&kept)?;
            fs::hard_link(self.log_path(id), &kept).or_else(|_| fs::copy(self.log_path(id), &kept).map(drop))?;
            sync_parent(&kept)
        };
        keep().map_err(|error| storage_problem(&kept, error))?;
        self.remove(id)
    }

    /// Takes back [`Self::remove_keeping_log`]. It does nothing unless the session is gone and its log is kept.
    pub fn bring_log_back(&self, id: SessionId) -> Result<(), Problem> {
        let (kept, path) = (self.kept_log(id), self.log_path(id));
        if path.exists() || !kept.exists() {
            return Ok(());
        }
        self.mark(id)?;
        fs::rename(kept, &path).and_then(|()| sync_parent(&path)).map_err(|error| storage_problem(&path, error))
    }

    /// The goals that were discarded or removed, and can still be restored.
    pub fn kept(&self) -> Vec<SessionId> {
        ids_in(&self.root.join("kept"), "")
    }

    /// Where what is left of such a goal is.
    pub fn kept_folder(&self, id: SessionId) -> PathBuf {
        self.root.join(format!("kept/{id}"))
    }

    /// Where the log of a removed goal is.
    pub fn kept_log(&self, id: SessionId) -> PathBuf {
        self.kept_folder(id).join("session.jsonl")
    }

    /// The folder with a mark for each goal whose owner is yet to be told of its next stop.
    pub fn owed_notifications(&self) -> PathBuf {
        self.root.join("notify")
    }

    /// The sessions that start-up must read: those with work to go on with, and those that the catalogue may be
    /// behind on.
    pub fn marked(&self) -> Vec<SessionId> {
        ids_in(&self.root.join("live"), "")
    }

    /// Has start-up read this session. The mark must be on disk before the session's log grows.
    pub fn mark(&self, id: SessionId) -> Result<(), Problem> {
        let marker = self.marker(id);
        File::create(&marker).and_then(|_| sync_parent(&marker)).map_err(|error| storage_problem(&marker, error))
    }

    /// Takes a session's mark away. A mark that stays by mistake costs only one more read at the next start.
    pub fn unmark(&self, id: SessionId) {
        let _ = fs::remove_file(self.marker(id));
    }

    fn marker(&self, id: SessionId) -> PathBuf {
        self.root.join(format!("live/{id}"))
    }

    /// The folder that has the worktrees of all goals.
    pub fn worktrees(&self) -> PathBuf {
        self.root.join("worktrees")
    }

    /// Where a goal's worktree is checked out.
    pub fn worktree_folder(&self, id: SessionId) -> PathBuf {
        self.worktrees().join(id.to_string())
    }

    /// The folder of what worktrees share: copies of dependency folders, and the results of set-up commands.
    pub fn shared_copies(&self) -> PathBuf {
        self.root.join("shared")
    }

    /// The folder that has the temp folders of all sessions, and the host's own scratch folders.
    pub fn temp_folders(&self) -> PathBuf {
        self.root.join("tmp")
    }

    /// What a session's commands have as `/tmp`.
    pub fn temp_folder(&self, id: SessionId) -> PathBuf {
        self.temp_folders().join(id.to_string())
    }

    /// Where a session's own home folder is, with what it has written to the user's caches.
    pub fn home_folder(&self, id: SessionId) -> PathBuf {
        self.temp_folders().join(format!("{id}.home"))
    }

    /// The folder that has the baseline folders of all workspaces.
    pub fn baselines(&self) -> PathBuf {
        self.root.join("baselines")
    }

    /// Where one workspace's baseline is kept.
    pub fn baseline_folder(&self, workspace: &Path) -> PathBuf {
        self.baselines().join(content_id(workspace.as_os_str().as_encoded_bytes()).to_string())
    }
}

fn ids_in(folder: &Path, suffix: &str) -> Vec<SessionId> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut ids: Vec<SessionId> =
        entries.filter_map(|entry| entry.file_name().to_str()?.strip_suffix(suffix)?.parse().ok()).collect();
    ids.sort();
    ids
}
