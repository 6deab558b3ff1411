//! How readers follow a session's log.
//!
//! Stored events are always read from the file, each reader at its own pace. The writer only
//! announces how far the file is on disk, so a slow reader costs it nothing and misses nothing.

use std::{
    collections::HashMap,
    fs::File,
    io,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
    path::Path,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use reasonix_base::lock;
use reasonix_proto::{Problem, SessionId, live::Delta};
use serde_json::value::RawValue;
use tokio::sync::broadcast;

use crate::{
    fork,
    format::{LogHeader, seq_of},
};

/// A reader that falls further behind than this loses deltas, never events.
const BACKLOG: usize = 256;
const PAGE_BYTES: usize = 256 << 10;

/// What a session's writer tells the readers of its log.
#[derive(Clone)]
pub enum FeedNotice {
    /// The log is on disk up to this size.
    Stored(u64),
    /// A preview of the next event, which is never stored.
    Live {
        /// The text or output that has just arrived.
        delta: Arc<Delta>,
        /// How many bytes of the log come before it.
        after: u64,
    },
    /// The session has been deleted.
    Removed,
}

/// The link from one session's writer to its readers.
pub struct SessionFeed {
    stored: AtomicU64,
    notices: broadcast::Sender<FeedNotice>,
}

impl SessionFeed {
    /// How many bytes of the log are on disk. No reader may read further.
    pub fn stored(&self) -> u64 {
        self.stored.load(Ordering::Acquire)
    }

    /// The notices from now on.
    pub fn listen(&self) -> broadcast::Receiver<FeedNotice> {
        self.notices.subscribe()
    }

    /// Tells every reader.
    pub fn announce(&self, notice: FeedNotice) {
        if let FeedNotice::Stored(len) = notice {
            self.stored.store(len, Ordering::Release);
        }
        // Nobody may be listening.
        let _ = self.notices.send(notice);
    }

    /// Shows readers a piece of a reply or of an output as it arrives.
    pub fn preview(&self, delta: Delta) {
        self.announce(FeedNotice::Live { delta: Arc::new(delta), after: self.stored() });
    }
}

/// The feeds of sessions that have a writer or a reader.
#[derive(Default)]
pub struct SessionFeeds(Mutex<HashMap<SessionId, Weak<SessionFeed>>>);

impl SessionFeeds {
    /// A session's feed, which is made if nobody holds one.
    ///
    /// A writer holds the feed while it writes, so `log_len` is asked only when the file is not growing.
    pub fn of(&self, id: SessionId, log_len: impl FnOnce() -> Option<u64>) -> Result<Arc<SessionFeed>, Problem> {
        let mut feeds = lock(&self.0);
        if let Some(feed) = feeds.get(&id).and_then(Weak::upgrade) {
            return Ok(feed);
        }
        let stored = AtomicU64::new(log_len().ok_or_else(|| Problem::no_session(id))?);
        let feed = Arc::new(SessionFeed { stored, notices: broadcast::Sender::new(BACKLOG) });
        feeds.retain(|_, feed| feed.strong_count() > 0);
        feeds.insert(id, Arc::downgrade(&feed));
        Ok(feed)
    }
}

/// A reader's place in a log.
pub struct LogCursor {
    /// What a fork shares with its ancestors, which comes first.
    shared: Box<dyn BufRead + Send>,
    file: File,
    offset: u64,
    after: u64,
}

impl LogCursor {
    /// A place just after the event numbered `after`, in the log at `path`.
    pub fn open(path: &Path, after: u64) -> Result<Self, Problem> {
        let shares = LogHeader::read(path)?.shares;
        let open =
            || Ok(Self { shared: fork::open_shared_parts(path, &shares)?, file: File::open(path)?, offset: 0, after });
        open().map_err(|error| reasonix_base::errors::storage_problem(path, error))
    }

    /// The next events within the first `len` bytes, as they were written. Empty when there are no more.
    pub fn page(&mut self, len: u64) -> io::Result<Vec<Box<RawValue>>> {
        self.file.seek(SeekFrom::Start(self.offset))?;
        let mut own = BufReader::new((&self.file).take(len.saturating_sub(self.offset)));
        let (mut page, mut bytes, mut line) = (Vec::new(), 0, Vec::new());
        while bytes < PAGE_BYTES {
            line.clear();
            if self.shared.read_until(b'\n', &mut line)? == 0 {
                own.read_until(b'\n', &mut line)?;
                if !line.ends_with(b"\n") {
                    break;
                }
                self.offset += line.len() as u64;
            }
            if seq_of(&line).is_some_and(|seq| seq > self.after)
                && let Ok(event) = serde_json::from_slice(&line)
            {
                bytes += line.len();
                page.push(event);
            }
        }
        Ok(page)
    }

    /// How many bytes of the log's own file have been read.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}
