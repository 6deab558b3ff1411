//! Reads a session's log for a client, as events or as a transcript: a page after a cursor, or all that follows one.

use std::{io, path::Path, sync::Arc};

use jsonrpsee::{
    PendingSubscriptionSink, SubscriptionSink,
    core::{SubscriptionError, SubscriptionResult},
    types::Params,
};
use reasonix_base::blocking;
use reasonix_proto::{
    Event, Problem, SessionId,
    live::Delta,
    method::{SessionEvents, SessionSubscribe, TranscriptGet, TranscriptSubscribe},
    transcript::{TranscriptChange, TranscriptPage, TranscriptUpdate},
};
use reasonix_session::SessionDirectory;
use reasonix_store::{FeedNotice, LogCursor, SessionFeed, Store};
use reasonix_transcript::TranscriptReducer;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::broadcast::error::RecvError;

use super::table::parse;

/// How many events before its cursor a transcript's reader first looks for the start of the step.
const FIRST_LOOK_BACK: u64 = 64;

#[derive(Clone)]
pub struct EventMethods {
    pub directory: Arc<SessionDirectory>,
    pub store: Arc<Store>,
}

impl EventMethods {
    async fn open_events(&self, id: SessionId, after: u64) -> Result<(Arc<SessionFeed>, LogCursor), Problem> {
        // A log that has changed while the session was at rest is upgraded, and its damage reported, first.
        self.directory.view(id).await?;
        Ok((self.store.feed(id)?, LogCursor::open(&self.store.log_path(id), after)?))
    }

    async fn open_transcript(
        &self,
        id: SessionId,
        after: u64,
    ) -> Result<(Arc<SessionFeed>, TranscriptReader), Problem> {
        let last_seq = self.directory.view(id).await?.overview().seq;
        let (feed, path) = (self.store.feed(id)?, self.store.log_path(id));
        let len = feed.stored();
        Ok((feed, blocking(move || TranscriptReader::open(&path, after, last_seq, len)).await?))
    }

    pub async fn page(self, SessionEvents { id, after }: SessionEvents) -> Result<Vec<Event>, Problem> {
        let (feed, mut cursor) = self.open_events(id, after).await?;
        let page = blocking(move || cursor.page(feed.stored())).await.map_err(Problem::internal)?;
        Ok(page.iter().filter_map(|event| serde_json::from_str(event.get()).ok()).collect())
    }

    pub async fn transcript_page(self, TranscriptGet { id, after }: TranscriptGet) -> Result<TranscriptPage, Problem> {
        let (feed, mut reader) = self.open_transcript(id, after).await?;
        let changes = blocking(move || reader.next_changes(feed.stored())).await.map_err(Problem::internal)?;
        Ok(TranscriptPage { changes })
    }

    pub async fn subscribe(self, params: Params<'static>, pending: PendingSubscriptionSink) -> SubscriptionResult {
        let opened = async {
            let SessionSubscribe { id, after } = parse(&params)?;
            self.open_events(id, after).await
        };
        serve(opened.await, pending).await
    }

    pub async fn subscribe_to_transcript(
        self,
        params: Params<'static>,
        pending: PendingSubscriptionSink,
    ) -> SubscriptionResult {
        let opened = async {
            let TranscriptSubscribe { id, after } = parse(&params)?;
            self.open_transcript(id, after).await
        };
        serve(opened.await, pending).await
    }
}

/// A subscriber's place in a log, which makes that subscriber's notifications.
trait NotificationSource: Send + 'static {
    /// The notifications for the next events within the log's first `len` bytes. Empty when there are no more.
    fn next_notifications(&mut self, len: u64) -> io::Result<Vec<Box<RawValue>>>;

    /// How many bytes of the log have been given as notifications. `None` while some that were read have yet to be.
    fn sent_len(&self) -> Option<u64>;

    /// The notification for a live delta, if it has one.
    fn live_notification(&self, delta: &Delta) -> serde_json::Result<Option<Box<RawValue>>>;
}

impl NotificationSource for LogCursor {
    fn next_notifications(&mut self, len: u64) -> io::Result<Vec<Box<RawValue>>> {
        self.page(len)
    }

    fn sent_len(&self) -> Option<u64> {
        Some(self.offset())
    }

    fn live_notification(&self, delta: &Delta) -> serde_json::Result<Option<Box<RawValue>>> {
        to_raw_value(delta).map(Some)
    }
}

/// A place in a log, with the reducer as it is at that place.
struct TranscriptReader {
    cursor: LogCursor,
    reducer: TranscriptReducer,
    /// The client's cursor. The events up to it only bring the reducer up to date.
    after: u64,
    /// Whether the reducer has had the whole of the step that `after` is in.
    has_whole_step: bool,
    /// The changes that have been read and not yet given: at most those of one page of the log.
    unsent: Vec<TranscriptChange>,
}

impl TranscriptReader {
    /// Starts only as far back as the step that `after` is in, so that the end of a long session opens quickly.
    fn open(path: &Path, after: u64, last_seq: u64, len: u64) -> Result<Self, Problem> {
        let mut look_back = FIRST_LOOK_BACK;
        loop {
            let start = after.min(last_seq).saturating_sub(look_back);
            let (cursor, reducer) = (LogCursor::open(path, start)?, TranscriptReducer::default());
            let mut reader = Self { cursor, reducer, after, has_whole_step: start == 0, unsent: Vec::new() };
            reader.read_ahead(len).map_err(Problem::internal)?;
            if reader.has_whole_step {
                return Ok(reader);
            }
            look_back = look_back.saturating_mul(8);
        }
    }

    /// Reads until it has a change to give, or has read the log's first `len` bytes.
    fn read_ahead(&mut self, len: u64) -> io::Result<()> {
        while self.unsent.is_empty() {
            let page = self.cursor.page(len)?;
            if page.is_empty() {
                break;
            }
            for line in &page {
                match self.reducer.apply_json(line.get()) {
                    Some(change) if change.seq > self.after => self.unsent.push(change),
                    _ => self.has_whole_step = self.has_whole_step || TranscriptReducer::forgets_at(line.get()),
                }
            }
        }
        Ok(())
    }

    /// The next changes within the log's first `len` bytes. Empty when there are no more.
    fn next_changes(&mut self, len: u64) -> io::Result<Vec<TranscriptChange>> {
        self.read_ahead(len)?;
        Ok(std::mem::take(&mut self.unsent))
    }
}

impl NotificationSource for TranscriptReader {
    fn next_notifications(&mut self, len: u64) -> io::Result<Vec<Box<RawValue>>> {
        self.next_changes(len)?.into_iter().map(|change| Ok(to_raw_value(&TranscriptUpdate::Change(change))?)).collect()
    }

    fn sent_len(&self) -> Option<u64> {
        self.unsent.is_empty().then(|| self.cursor.offset())
    }

    fn live_notification(&self, delta: &Delta) -> serde_json::Result<Option<Box<RawValue>>> {
        self.reducer.preview(delta).as_ref().map(to_raw_value).transpose()
    }
}

/// Sends what is stored, and then what comes, until the subscriber leaves or the session is removed.
async fn serve(
    opened: Result<(Arc<SessionFeed>, impl NotificationSource), Problem>,
    pending: PendingSubscriptionSink,
) -> SubscriptionResult {
    let (feed, mut source) = match opened {
        Ok(opened) => opened,
        Err(problem) => {
            pending.reject(problem).await;
            return Ok(());
        }
    };
    // Listen before reading the size, so that nothing falls between the two.
    let mut notices = feed.listen();
    let sink = pending.accept().await?;
    source = catch_up(&sink, source, feed.stored()).await?;
    loop {
        let notice = tokio::select! {
            notice = notices.recv() => notice,
            () = sink.closed() => return Ok(()),
        };
        match notice {
            Ok(FeedNotice::Stored(len)) => source = catch_up(&sink, source, len).await?,
            Ok(FeedNotice::Live { delta, after }) if source.sent_len() == Some(after) => {
                if let Some(notification) = source.live_notification(&delta)? {
                    sink.send(notification).await?;
                }
            }
            // It previews an event that this reader already has.
            Ok(FeedNotice::Live { .. }) => {}
            Err(RecvError::Lagged(_)) => source = catch_up(&sink, source, feed.stored()).await?,
            Ok(FeedNotice::Removed) | Err(RecvError::Closed) => return Err("the session was removed".into()),
        }
    }
}

/// Sends the notifications for the log's first `len` bytes, a page at a time, so a slow subscriber holds only one.
async fn catch_up<Source: NotificationSource>(
    sink: &SubscriptionSink,
    mut source: Source,
    len: u64,
) -> Result<Source, SubscriptionError> {
    while source.sent_len().is_none_or(|sent| sent < len) {
        let page;
        (source, page) = blocking(move || source.next_notifications(len).map(|page| (source, page))).await?;
        if page.is_empty() {
            break;
        }
        for notification in page {
            sink.send(notification).await?;
        }
    }
    Ok(source)
}
