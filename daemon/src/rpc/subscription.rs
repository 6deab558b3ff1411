//! Sends a session's stored events from a cursor, and then its live ones.

use std::sync::Arc;

use jsonrpsee::{PendingSubscriptionSink, SubscriptionSink, core::SubscriptionResult, types::Params};
use reasonix_base::blocking;
use reasonix_proto::{
    Event, Problem, SessionId,
    method::{SessionEvents, SessionSubscribe},
};
use reasonix_session::SessionDirectory;
use reasonix_store::{FeedNotice, LogCursor, SessionFeed, Store};
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::broadcast::error::RecvError;

use super::table::parse;

#[derive(Clone)]
pub struct EventMethods {
    pub directory: Arc<SessionDirectory>,
    pub store: Arc<Store>,
}

impl EventMethods {
    async fn open(&self, id: SessionId, after: u64) -> Result<(Arc<SessionFeed>, LogCursor), Problem> {
        // A log that has changed while the session was at rest is upgraded, and its damage reported, first.
        self.directory.view(id).await?;
        Ok((self.store.feed(id)?, LogCursor::open(&self.store.log_path(id), after)?))
    }

    pub async fn page(self, SessionEvents { id, after }: SessionEvents) -> Result<Vec<Event>, Problem> {
        let (feed, cursor) = self.open(id, after).await?;
        let (_, page) = next_page(cursor, feed.stored()).await?;
        Ok(page.iter().filter_map(|event| serde_json::from_str(event.get()).ok()).collect())
    }

    pub async fn subscribe(self, params: Params<'static>, pending: PendingSubscriptionSink) -> SubscriptionResult {
        let opened = async {
            let SessionSubscribe { id, after } = parse(&params)?;
            self.open(id, after).await
        };
        let (feed, mut cursor) = match opened.await {
            Ok(opened) => opened,
            Err(problem) => {
                pending.reject(problem).await;
                return Ok(());
            }
        };
        // Listen before reading the size, so that nothing falls between the two.
        let mut notices = feed.listen();
        let sink = pending.accept().await?;
        cursor = catch_up(&sink, cursor, feed.stored()).await?;
        loop {
            let notice = tokio::select! {
                notice = notices.recv() => notice,
                () = sink.closed() => return Ok(()),
            };
            match notice {
                Ok(FeedNotice::Stored(len)) => cursor = catch_up(&sink, cursor, len).await?,
                Ok(FeedNotice::Live { delta, after }) if cursor.offset() == after => {
                    sink.send(to_raw_value(&*delta)?).await?
                }
                // It previews an event that this reader already has.
                Ok(FeedNotice::Live { .. }) => {}
                Err(RecvError::Lagged(_)) => cursor = catch_up(&sink, cursor, feed.stored()).await?,
                Ok(FeedNotice::Removed) | Err(RecvError::Closed) => return Err("the session was removed".into()),
            }
        }
    }
}

async fn next_page(mut cursor: LogCursor, len: u64) -> Result<(LogCursor, Vec<Box<RawValue>>), Problem> {
    blocking(move || cursor.page(len).map(|page| (cursor, page))).await.map_err(Problem::internal)
}

async fn catch_up(
    sink: &SubscriptionSink,
    mut cursor: LogCursor,
    len: u64,
) -> Result<LogCursor, jsonrpsee::core::SubscriptionError> {
    while cursor.offset() < len {
        let page;
        (cursor, page) = next_page(cursor, len).await?;
        if page.is_empty() {
            break;
        }
        for event in page {
            sink.send(event).await?;
        }
    }
    Ok(cursor)
}
