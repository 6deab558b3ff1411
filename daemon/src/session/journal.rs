//! A session's one writer: its state, its log, and the events that are in the first but not yet the second.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use jiff::Timestamp;
use reasonix_base::{blocking, clock::now, lock};
use reasonix_core::Session;
use reasonix_proto::{Code, Event, EventKind, Problem, SessionId};
use reasonix_store::{CatalogueEntry, FeedNotice, Log, SessionFeed, Store};

pub struct Journal {
    state: Session,
    /// Lines applied to `state` that are not on disk. Nothing may be shown or done until they are.
    staged: Vec<u8>,
    disk: Arc<Disk>,
    /// When it was loaded, or last had an event.
    stirred: Instant,
}

struct Disk {
    id: SessionId,
    store: Arc<Store>,
    feed: Arc<SessionFeed>,
    /// The log, and whether the session's marker is known to be on disk.
    log: Mutex<(Log, bool)>,
}

impl Journal {
    /// `events` begins with `session_created`.
    pub fn create(store: &Arc<Store>, id: SessionId, events: Vec<EventKind>) -> Result<Self, Problem> {
        let (events, lines) = number(0, events);
        let mut state = Session::begin(id, &events[0]).expect("the first event creates the session");
        events[1..].iter().for_each(|event| state.apply(event));
        store.mark(id)?;
        let log = Log::create(store.log_path(id), Vec::new(), &lines).inspect_err(|_| store.unmark(id))?;
        let feed = store.feeds.of(id, || Some(log.size()))?;
        Ok(Self {
            state,
            staged: Vec::new(),
            stirred: Instant::now(),
            disk: Arc::new(Disk { id, store: store.clone(), feed, log: Mutex::new((log, true)) }),
        })
    }

    /// A new session that shares the events of `from` up to `last`.
    pub fn fork(store: &Arc<Store>, id: SessionId, from: SessionId, last: u64) -> Result<Self, Problem> {
        store.mark(id)?;
        store.fork_log(from, last, id, &number(last, vec![EventKind::Forked { from }]).1)?;
        Self::open(store, id)
    }

    /// Rebuilds the state from the log, as a rewind of the conversation requires.
    pub async fn reload(&mut self) -> Result<(), Problem> {
        let disk = self.disk.clone();
        let replayed = blocking(move || {
            disk.store.events(disk.id, disk.feed.stored()).map(|events| Session::replay(disk.id, &events))
        });
        self.state = replayed.await?.ok_or_else(|| Problem::internal("the log lost its first event"))?;
        Ok(())
    }

    pub fn open(store: &Arc<Store>, id: SessionId) -> Result<Self, Problem> {
        let feed = store.feeds.of(id, || store.log_len(id))?;
        let mut events = Vec::new();
        let (log, damage) = Log::open(store.log_path(id), |event: Event| events.push(event))?;
        let state = Session::replay(id, &events);
        let is_reported = |text: &String| {
            events.iter().any(|event| matches!(&event.kind, EventKind::Warning { text: said } if said == text))
        };
        let state = state.ok_or_else(|| {
            let message = format!("the first event of {} is damaged", log.path().display());
            Problem::new(Code::Storage, message, "The rest is JSON lines that you can still read. Start a new session.")
        })?;
        feed.announce(FeedNotice::Stored(log.size()));
        let disk = Arc::new(Disk { id, store: store.clone(), feed, log: Mutex::new((log, false)) });
        let mut journal = Self { state, staged: Vec::new(), disk, stirred: Instant::now() };
        let torn = (damage.torn > 0).then(|| {
            format!(
                "the log ended in a torn record after event {}; its {} bytes were set aside",
                journal.state.seq, damage.torn
            )
        });
        let unreadable =
            damage.unreadable.iter().map(|line| format!("line {line} of the log is damaged and was skipped"));
        for text in torn.into_iter().chain(unreadable.take(20).filter(|text| !is_reported(text))) {
            tracing::warn!(session = %id, "{text}");
            journal.stage(EventKind::Warning { text });
        }
        Ok(journal)
    }

    pub fn state(&self) -> &Session {
        &self.state
    }

    /// The time, which a clock that is set back does not take back: a wait of a second would otherwise last as long.
    pub fn now(&self) -> Timestamp {
        now().max(self.state.updated.checked_add(self.stirred.elapsed()).unwrap_or(self.state.updated))
    }

    pub fn feed(&self) -> &Arc<SessionFeed> {
        &self.disk.feed
    }

    /// Applies an event now. It reaches the disk with the next [`Self::flush`], sharing its sync.
    pub fn stage(&mut self, event: EventKind) {
        let (events, lines) = number(self.state.seq, vec![event]);
        self.staged.extend(lines);
        self.state.apply(&events[0]);
        self.stirred = Instant::now();
    }

    /// On failure the events stay staged, to be flushed when there is room.
    pub async fn flush(&mut self) -> Result<(), Problem> {
        if !self.staged.is_empty() {
            let (disk, lines) = (self.disk.clone(), self.staged.clone());
            blocking(move || disk.append(&lines)).await?;
            self.staged = Vec::new();
        }
        Ok(())
    }

    /// Stores events and only then applies them, so that on failure nothing has happened.
    pub async fn append(&mut self, events: Vec<EventKind>) -> Result<(), Problem> {
        self.flush().await?;
        if !events.is_empty() {
            let (disk, (events, lines)) = (self.disk.clone(), number(self.state.seq, events));
            blocking(move || disk.append(&lines)).await?;
            events.iter().for_each(|event| self.state.apply(event));
            self.stirred = Instant::now();
        }
        Ok(())
    }

    /// Brings the catalogue up to date, after which a start-up need not read this log. Says whether it could.
    pub async fn shelve(&self) -> bool {
        let (disk, view) = (self.disk.clone(), self.state.view());
        blocking(move || {
            let (log, marked) = &mut *lock(&disk.log);
            let shelved = disk.store.catalogue.put(&CatalogueEntry { view, log_len: log.size() });
            if shelved {
                disk.store.unmark(disk.id);
                *marked = false;
            }
            shelved
        })
        .await
    }
}

impl Disk {
    fn append(&self, lines: &[u8]) -> Result<(), Problem> {
        let (log, marked) = &mut *lock(&self.log);
        if !*marked {
            self.store.mark(self.id)?;
            *marked = true;
        }
        self.store.append(log, lines)?;
        self.feed.announce(FeedNotice::Stored(log.size()));
        Ok(())
    }
}

fn number(after: u64, kinds: Vec<EventKind>) -> (Vec<Event>, Vec<u8>) {
    let time = now();
    let events: Vec<Event> = (after + 1..).zip(kinds).map(|(seq, kind)| Event { seq, time, kind }).collect();
    let mut lines = Vec::new();
    for event in &events {
        serde_json::to_writer(&mut lines, event).expect("events are plain data with UTF-8 paths");
        lines.push(b'\n');
    }
    (events, lines)
}
