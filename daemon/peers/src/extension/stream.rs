//! A reply from a side-car's model: its chunks, put back in order.

use std::{collections::BTreeMap, time::Duration};

use reasonix_extension::{
    link::LinkError,
    wire::{Acceptance, Chunk, StreamEnd},
};
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout, timeout_at},
};

use super::{sidecar::Sidecar, stream_router::StreamMessage};
use crate::error::PeerError;

/// How long a missing chunk is waited for, once the stream has ended.
const GAP_WAIT: Duration = Duration::from_secs(1);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);
/// When more chunks than this wait behind a missing one, that one is given up.
const MAX_EARLY_CHUNKS: usize = 4096;

/// Why a side-car's model gave no whole reply.
#[derive(Debug, thiserror::Error)]
pub enum SidecarStreamError {
    /// The side-car is gone, or would not take the request.
    #[error(transparent)]
    Lost(PeerError),
    /// Its model failed, in these words.
    #[error("{0}")]
    Failed(String),
    /// Nothing came before the deadline.
    #[error("its stream stalled")]
    Stalled,
}

/// A reply that is on its way. Dropping it before its end cancels it.
pub struct SidecarStream<'a> {
    sidecar: &'a Sidecar,
    id: String,
    messages: mpsc::UnboundedReceiver<StreamMessage>,
    next_seq: u64,
    /// The chunks that have come and have not been taken, by their `seq`.
    early_chunks: BTreeMap<u64, Box<Chunk>>,
    /// The stream's end, and when that came. Chunks may still follow it.
    end: Option<(StreamEnd, Instant)>,
}

impl Drop for SidecarStream<'_> {
    fn drop(&mut self) {
        self.sidecar.connection.streams.close(&self.id);
        if self.end.is_none() {
            let link = self.sidecar.connection.link.clone();
            let params = json!({"streamId": self.id});
            tokio::spawn(timeout(CANCEL_TIMEOUT, async move {
                link.request::<Value>("extension/provider/stream/cancel", params).await
            }));
        }
    }
}

impl Sidecar {
    /// Asks one of its models for a reply. `params` are those of `extension/provider/stream/open`, without the fields
    /// that tell this stream from others. The side-car must accept the request within `limit`.
    pub async fn open_stream(
        &self,
        mut params: Value,
        limit: Duration,
    ) -> Result<SidecarStream<'_>, SidecarStreamError> {
        let id = format!("{:x}", fastrand::u64(..));
        params["streamId"] = id.clone().into();
        params["seqBase"] = 1.into();
        params["generation"] = self.serial().into();
        let messages = self.connection.streams.open(&id);
        let stream =
            SidecarStream { sidecar: self, id, messages, next_seq: 1, early_chunks: BTreeMap::new(), end: None };
        let answer = timeout(limit, self.connection.link.request("extension/provider/stream/open", params)).await;
        match answer.or(Err(SidecarStreamError::Stalled))? {
            Ok(Acceptance { accepted: true, .. }) => Ok(stream),
            Ok(_) => Err(SidecarStreamError::Lost(PeerError::failed("did not accept the request"))),
            Err(LinkError::Refused { reason, message }) if reason.is_provider_failure() => {
                Err(SidecarStreamError::Failed(message))
            }
            Err(error) => Err(SidecarStreamError::Lost(self.peer_error(error).await)),
        }
    }
}

impl SidecarStream<'_> {
    /// The next chunk, or `None` when the whole reply has come.
    pub async fn next(&mut self, deadline: Instant) -> Result<Option<Chunk>, SidecarStreamError> {
        let connection = &self.sidecar.connection;
        loop {
            if let Some(chunk) = self.early_chunks.remove(&self.next_seq) {
                self.next_seq += 1;
                return Ok(Some(*chunk));
            }
            let gap = || SidecarStreamError::Failed(format!("chunk {} never came (stream_gap)", self.next_seq));
            let deadline = match &self.end {
                Some((end, _)) if !end.error.is_empty() => return Err(SidecarStreamError::Failed(end.error.clone())),
                Some((end, _)) if end.interrupted => {
                    return Err(SidecarStreamError::Failed("its stream was interrupted".into()));
                }
                Some((end, _)) if self.next_seq > end.last_seq => return Ok(None),
                Some((_, ended_at)) => *ended_at + GAP_WAIT,
                None if self.early_chunks.len() > MAX_EARLY_CHUNKS => return Err(gap()),
                None => deadline,
            };
            let message = tokio::select! {
                biased;
                message = timeout_at(deadline, self.messages.recv()) => message.ok().flatten(),
                () = connection.ended.cancelled() => {
                    return Err(SidecarStreamError::Lost(self.sidecar.peer_error(connection.link.closed_error()).await));
                }
            };
            match message {
                Some(StreamMessage::Chunk { seq, chunk }) => {
                    // A chunk that comes twice counts once.
                    if seq >= self.next_seq {
                        self.early_chunks.entry(seq).or_insert(chunk);
                    }
                }
                Some(StreamMessage::End(end)) => self.end = Some((end, Instant::now())),
                None if self.end.is_some() => return Err(gap()),
                None => return Err(SidecarStreamError::Stalled),
            }
        }
    }
}
