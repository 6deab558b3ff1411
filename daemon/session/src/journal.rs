//! A session's one writer: its state, its log, and the events that are in the state but not yet in the log.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use jiff::Timestamp;
use reasonix_base::{blocking, clock::now, lock};
use reasonix_core::Session;
use reasonix_proto::{Code, Event, EventKind, Problem, SessionId, event::TurnEndReason};
use reasonix_store::{CatalogueEntry, FeedNotice, Log, LogDamage, SessionFeed, Store};

/// How many damaged lines of one log people are warned of.
const MAX_REPORTED_LINES: usize = 20;

/// A session's state together with its open log. Whoever holds it is the only one who may add events.
pub struct Journal {
    state: Session,
    /// The lines of events that `state` has and the disk does not. Nothing may be shown or done on their strength.
    staged: Vec<u8>,
    writer: Arc<LogWriter>,
    /// When the session was loaded, or last had an event.
    last_change: Instant,
}

/// The part of a journal that goes to a blocking thread.
struct LogWriter {
    id: SessionId,
    store: Arc<Store>,
    feed: Arc<SessionFeed>,
    file: Mutex<MarkedLog>,
}

struct MarkedLog {
    log: Log,
    /// Whether the session's mark, which has start-up read this log, is known to be on disk.
    is_marked: bool,
}

impl Journal {
    fn new(store: &Arc<Store>, state: Session, feed: Arc<SessionFeed>, file: MarkedLog) -> Self {
        let writer = Arc::new(LogWriter { id: state.id, store: store.clone(), feed, file: Mutex::new(file) });
        Self { state, staged: Vec::new(), writer, last_change: Instant::now() }
    }

    /// Writes the log of a new session. `events` begins with `session_created`.
    pub(crate) fn create(store: &Arc<Store>, id: SessionId, events: Vec<EventKind>) -> Result<Self, Problem> {
        let (events, lines) = number_events(0, events);
        let state = Session::replay(id, &events).expect("the first event creates the session");
        store.mark(id)?;
        let log = store.create_log(id, &lines).inspect_err(|_| store.unmark(id))?;
        Ok(Self::new(store, state, store.feed(id)?, MarkedLog { log, is_marked: true }))
    }

    /// Writes the log of a new session that shares the events of `from` up to `last_seq`.
    pub(crate) fn fork(store: &Arc<Store>, id: SessionId, from: SessionId, last_seq: u64) -> Result<Self, Problem> {
        let (_, lines) = number_events(last_seq, vec![EventKind::Forked { from }]);
        store.mark(id)?;
        store.create_fork_log(id, from, last_seq, &lines)?;
        Self::open(store, id)
    }

    /// Reads a session's log, and stages a warning for any damage in it.
    pub fn open(store: &Arc<Store>, id: SessionId) -> Result<Self, Problem> {
        let feed = store.feed(id)?;
        let (log, events, damage) = store.open_log(id)?;
        let state = Session::replay(id, &events).ok_or_else(|| {
            let message = format!("the first event of {} is damaged", log.path().display());
            Problem::new(Code::Storage, message, "The rest is JSON lines that you can still read. Start a new session.")
        })?;
        feed.announce(FeedNotice::Stored(log.size()));
        let mut journal = Self::new(store, state, feed, MarkedLog { log, is_marked: false });
        for text in damage_warnings(&damage, &events, journal.state.seq) {
            tracing::warn!(session = %id, "{text}");
            journal.stage(EventKind::Warning { text });
        }
        Ok(journal)
    }

    /// Rebuilds the state from the log, as a rewind of the conversation requires.
    pub(crate) async fn reload(&mut self) -> Result<(), Problem> {
        let (store, id) = (self.writer.store.clone(), self.writer.id);
        let replayed = blocking(move || store.events(id).map(|events| Session::replay(id, &events))).await?;
        self.state = replayed.ok_or_else(|| Problem::internal("the log lost its first event"))?;
        Ok(())
    }

    /// The state after every event, staged ones included.
    pub fn state(&self) -> &Session {
        &self.state
    }

    /// The time, which never goes back for this session. If it did when the clock was set back by an hour, a wait of a
    /// second would last that hour.
    pub(crate) fn now(&self) -> Timestamp {
        now().max(self.state.updated.checked_add(self.last_change.elapsed()).unwrap_or(self.state.updated))
    }

    pub(crate) fn feed(&self) -> &Arc<SessionFeed> {
        &self.writer.feed
    }

    /// Applies an event now. It reaches the disk with the next flush, and shares that flush's sync.
    pub fn stage(&mut self, event: EventKind) {
        let (events, lines) = number_events(self.state.seq, vec![event]);
        self.staged.extend(lines);
        self.apply(&events);
    }

    /// Puts the staged events on disk. If that fails they stay staged, to be flushed when there is room.
    pub(crate) async fn flush(&mut self) -> Result<(), Problem> {
        if !self.staged.is_empty() {
            let (writer, lines) = (self.writer.clone(), self.staged.clone());
            blocking(move || writer.append(&lines)).await?;
            self.staged = Vec::new();
        }
        Ok(())
    }

    /// Stores events and only then applies them, so that nothing has happened if it fails.
    pub(crate) async fn append(&mut self, events: Vec<EventKind>) -> Result<(), Problem> {
        self.flush().await?;
        if !events.is_empty() {
            let (events, lines) = number_events(self.state.seq, events);
            let writer = self.writer.clone();
            blocking(move || writer.append(&lines)).await?;
            self.apply(&events);
        }
        Ok(())
    }

    fn apply(&mut self, events: &[Event]) {
        for event in events {
            trace_event(&event.kind);
            self.state.apply(event);
        }
        self.last_change = Instant::now();
    }

    /// Brings the catalogue up to date, after which start-up need not read this log. Returns whether it could.
    pub(crate) async fn save_to_catalogue(&self) -> bool {
        let (writer, view) = (self.writer.clone(), self.state.view());
        blocking(move || {
            let mut file = lock(&writer.file);
            let is_saved = writer.store.catalogue.put(&CatalogueEntry { view, log_len: file.log.size() });
            if is_saved {
                writer.store.ledger.sync();
                writer.store.unmark(writer.id);
                file.is_marked = false;
            }
            is_saved
        })
        .await
    }
}

impl LogWriter {
    fn append(&self, lines: &[u8]) -> Result<(), Problem> {
        let mut file = lock(&self.file);
        if !file.is_marked {
            self.store.mark(self.id)?;
            file.is_marked = true;
        }
        self.store.append(&mut file.log, lines)?;
        self.feed.announce(FeedNotice::Stored(file.log.size()));
        Ok(())
    }
}

/// Numbers and dates events that follow event `last_seq`, and gives them also as the lines of a log.
pub(crate) fn number_events(last_seq: u64, kinds: Vec<EventKind>) -> (Vec<Event>, Vec<u8>) {
    let time = now();
    let events: Vec<Event> = (last_seq + 1..).zip(kinds).map(|(seq, kind)| Event { seq, time, kind }).collect();
    let mut lines = Vec::new();
    for event in &events {
        serde_json::to_writer(&mut lines, event).expect("events are plain data with UTF-8 paths");
        lines.push(b'\n');
    }
    (events, lines)
}

/// A damaged line stays in the log, so it is warned of only if no earlier warning has named it.
fn damage_warnings(damage: &LogDamage, events: &[Event], last_seq: u64) -> Vec<String> {
    let mut warnings = Vec::new();
    if damage.torn_bytes > 0 {
        let bytes = damage.torn_bytes;
        warnings
            .push(format!("the log ended in a torn record after event {last_seq}; its {bytes} bytes were set aside"));
    }
    for line in damage.unreadable_lines.iter().take(MAX_REPORTED_LINES) {
        let warning = format!("line {line} of the log is damaged and was skipped");
        if !events.iter().any(|event| matches!(&event.kind, EventKind::Warning { text } if *text == warning)) {
            warnings.push(warning);
        }
    }
    warnings
}

/// Writes to the diagnostic log the few events that explain why work is not going on.
fn trace_event(event: &EventKind) {
    let brief = |text: &Option<String>| text.as_deref().map(|text| reasonix_core::host_text::abridge(text, 300));
    match event {
        EventKind::GoalChanged(change) => {
            let until = change.until.map(tracing::field::display);
            tracing::info!(why = brief(&change.detail), until, "the goal is {}", change.standing);
        }
        EventKind::TurnEnded(end) if end.reason != TurnEndReason::Done => {
            tracing::info!(reason = %end.reason, why = brief(&end.detail), "the turn has ended early");
        }
        EventKind::RequestOpened(request) => tracing::info!("{} {} waits for a person", request.kind, request.id),
        _ => {}
    }
}
