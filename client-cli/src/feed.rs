//! Reads a session from the daemon: as a transcript to draw, or as the raw events that `--json` prints.

use reasonix_proto::{
    Problem, SessionId, SessionView,
    method::{Method, SessionEvents, SessionSubscribe, TranscriptGet, TranscriptSubscribe},
    socket::{Client, Notifications},
    transcript::{TranscriptChange, TranscriptUpdate},
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

/// A subscription to a session, on one connection.
pub trait Feed: Sized {
    type Update;

    /// Starts after the event with the seq `after`.
    async fn open(client: &Client, id: SessionId, after: u64) -> Result<Self, Problem>;

    /// Fails with `Code::Unreachable` when the subscription has been cut off. A call that is cancelled loses nothing.
    async fn next(&mut self) -> Result<Self::Update, Problem>;

    /// The cursor to resume from after this update. `None` for a live delta.
    fn seq_of(update: &Self::Update) -> Option<u64>;
}

/// Events and deltas as the daemon wrote them, even those of a later version.
pub struct EventFeed(Notifications);

impl Feed for EventFeed {
    type Update = Box<RawValue>;

    async fn open(client: &Client, id: SessionId, after: u64) -> Result<Self, Problem> {
        client.subscribe(SessionSubscribe { id, after }).await.map(Self)
    }

    async fn next(&mut self) -> Result<Self::Update, Problem> {
        self.0.next().await
    }

    fn seq_of(update: &Self::Update) -> Option<u64> {
        #[derive(Deserialize)]
        struct EventNumber {
            seq: u64,
        }
        serde_json::from_str::<EventNumber>(update.get()).ok().map(|event| event.seq)
    }
}

/// A transcript's changes and deltas.
pub struct TranscriptFeed(Notifications);

impl Feed for TranscriptFeed {
    type Update = TranscriptUpdate;

    async fn open(client: &Client, id: SessionId, after: u64) -> Result<Self, Problem> {
        client.subscribe(TranscriptSubscribe { id, after }).await.map(Self)
    }

    async fn next(&mut self) -> Result<TranscriptUpdate, Problem> {
        self.0.next().await
    }

    fn seq_of(update: &TranscriptUpdate) -> Option<u64> {
        if let TranscriptUpdate::Change(change) = update { Some(change.seq) } else { None }
    }
}

/// Gives `each` the transcript of the events that `view` was made from.
pub async fn read_transcript(
    client: &Client,
    view: &SessionView,
    mut each: impl FnMut(TranscriptChange),
) -> Result<(), Problem> {
    let (id, last, mut after) = (view.id(), view.overview().seq, 0);
    while after < last {
        let changes = client.call(TranscriptGet { id, after }).await?.changes;
        after = changes.last().map_or(last, |change| change.seq);
        changes.into_iter().filter(|change| change.seq <= last).for_each(&mut each);
    }
    Ok(())
}

/// Gives `each` the events that `view` was made from, as the daemon has them, even if it is of a later version.
pub async fn read_events(client: &Client, view: &SessionView, mut each: impl FnMut(Value)) -> Result<(), Problem> {
    let (id, last, mut after) = (view.id(), view.overview().seq, 0);
    let seq = |event: &Value| event["seq"].as_u64().unwrap_or(last);
    while after < last {
        let Value::Array(page) = client.call_named(SessionEvents::NAME, &json!(SessionEvents { id, after })).await?
        else {
            break;
        };
        after = page.last().map_or(last, seq);
        page.into_iter().filter(|event| seq(event) <= last).for_each(&mut each);
    }
    Ok(())
}
