//! A reply from a side-car's model: its chunks, put back in order.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Mutex,
    time::Duration,
};

use reasonix_base::lock;
use reasonix_extension::{
    link::{Error, parse},
    wire::{Accepted, Chunk, StreamChunk, StreamEnd},
};
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use super::Sidecar;
use crate::PeerError;

/// How long a missing chunk is waited for, once the stream has ended.
const GAP_PATIENCE: Duration = Duration::from_secs(1);
const MAX_AHEAD: usize = 4096;

enum Piece {
    Chunk(u64, Box<Chunk>),
    End(StreamEnd),
}

/// The open ones, by id.
#[derive(Default)]
pub struct Streams(Mutex<HashMap<String, mpsc::UnboundedSender<Piece>>>);

impl Streams {
    /// What comes for a stream that is closed is dropped.
    pub fn take(&self, method: &str, params: Value) -> Result<(), Error> {
        let id = params["streamId"].as_str().unwrap_or_default().to_owned();
        let piece = match method {
            "extension/provider/stream/chunk" => {
                parse(params).map(|StreamChunk { seq, chunk, .. }| Piece::Chunk(seq, chunk.into()))
            }
            "extension/provider/stream/end" => parse(params).map(Piece::End),
            _ => return Err(Error::new("unknown_method", "the host has no such notification")),
        };
        let failure = |error: &Error| StreamEnd {
            error: format!("it sent a message that is wrong: {error}"),
            ..StreamEnd::default()
        };
        let (result, piece) = match piece {
            Ok(piece) => (Ok(()), piece),
            Err(error) => (Err(error.clone()), Piece::End(failure(&error))),
        };
        let _ = lock(&self.0).get(&id).map(|stream| stream.send(piece));
        result
    }
}

pub enum SidecarStreamError {
    /// The side-car is gone, or would not take the request.
    Lost(PeerError),
    /// Its model failed, in these words.
    Failed(String),
    Stalled,
}

/// Dropping it before its end cancels it.
pub struct SidecarStream<'a> {
    sidecar: &'a Sidecar,
    id: String,
    pieces: mpsc::UnboundedReceiver<Piece>,
    next: u64,
    ahead: BTreeMap<u64, Box<Chunk>>,
    end: Option<(StreamEnd, Instant)>,
}

impl Drop for SidecarStream<'_> {
    fn drop(&mut self) {
        lock(&self.sidecar.shared.streams.0).remove(&self.id);
        if self.end.is_none() {
            let (link, params) = (self.sidecar.shared.link.clone(), json!({"streamId": self.id}));
            tokio::spawn(tokio::time::timeout(GAP_PATIENCE, async move {
                link.request::<Value>("extension/provider/stream/cancel", params).await
            }));
        }
    }
}

impl Sidecar {
    /// `params` lacks only what tells this stream from others.
    pub async fn open_stream(
        &self,
        mut params: Value,
        limit: Duration,
    ) -> Result<SidecarStream<'_>, SidecarStreamError> {
        let (id, (sender, pieces)) = (format!("{:x}", fastrand::u64(..)), mpsc::unbounded_channel());
        (params["streamId"], params["seqBase"], params["generation"]) =
            (id.clone().into(), 1.into(), self.serial().into());
        lock(&self.shared.streams.0).insert(id.clone(), sender);
        let stream = SidecarStream { sidecar: self, id, pieces, next: 1, ahead: BTreeMap::new(), end: None };
        let answer =
            tokio::time::timeout(limit, self.shared.link.request("extension/provider/stream/open", params)).await;
        match answer.or(Err(SidecarStreamError::Stalled))? {
            Ok(Accepted { accepted: true, .. }) => Ok(stream),
            Ok(_) => Err(SidecarStreamError::Lost(PeerError::failed("did not accept the request"))),
            Err(Error::Refused { reason, message }) if reason.starts_with("provider_") => {
                Err(SidecarStreamError::Failed(message))
            }
            Err(error) => Err(SidecarStreamError::Lost(self.trouble_of(error).await)),
        }
    }
}

impl SidecarStream<'_> {
    /// `None` at a good end.
    pub async fn next(&mut self, deadline: Instant) -> Result<Option<Chunk>, SidecarStreamError> {
        loop {
            if let Some(chunk) = self.ahead.remove(&self.next) {
                self.next += 1;
                return Ok(Some(*chunk));
            }
            let gap = || SidecarStreamError::Failed(format!("chunk {} never came (stream_gap)", self.next));
            let deadline = match &self.end {
                Some((end, _)) if !end.error.is_empty() => return Err(SidecarStreamError::Failed(end.error.clone())),
                Some((end, _)) if end.interrupted => {
                    return Err(SidecarStreamError::Failed("its stream was interrupted".into()));
                }
                Some((end, _)) if self.next > end.last_seq => return Ok(None),
                Some((_, came)) => *came + GAP_PATIENCE,
                None if self.ahead.len() > MAX_AHEAD => return Err(gap()),
                None => deadline,
            };
            let piece = tokio::select! {
                biased;
                piece = timeout_at(deadline, self.pieces.recv()) => piece.ok().flatten(),
                () = self.sidecar.shared.ended.cancelled() => {
                    return Err(SidecarStreamError::Lost(self.sidecar.trouble_of(self.sidecar.shared.link.closed()).await));
                }
            };
            match piece {
                Some(Piece::Chunk(seq, chunk)) if seq >= self.next => drop(self.ahead.entry(seq).or_insert(chunk)),
                Some(Piece::Chunk(..)) => {}
                Some(Piece::End(end)) => self.end = Some((end, Instant::now())),
                None if self.end.is_some() => return Err(gap()),
                None => return Err(SidecarStreamError::Stalled),
            }
        }
    }
}
