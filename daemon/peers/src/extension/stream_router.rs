//! Takes a side-car's stream notifications to the streams that wait for them.

use std::{collections::HashMap, sync::Mutex};

use reasonix_base::lock;
use reasonix_extension::{
    link::{LinkError, RefusalReason, parse},
    wire::{Chunk, StreamChunk, StreamEnd},
};
use serde_json::Value;
use tokio::sync::mpsc;

pub(super) enum StreamMessage {
    Chunk { seq: u64, chunk: Box<Chunk> },
    End(StreamEnd),
}

/// The open streams of one side-car, by their ids.
#[derive(Default)]
pub(super) struct StreamRouter(Mutex<HashMap<String, mpsc::UnboundedSender<StreamMessage>>>);

impl StreamRouter {
    pub(super) fn open(&self, id: &str) -> mpsc::UnboundedReceiver<StreamMessage> {
        let (sender, messages) = mpsc::unbounded_channel();
        lock(&self.0).insert(id.into(), sender);
        messages
    }

    pub(super) fn close(&self, id: &str) {
        lock(&self.0).remove(id);
    }

    /// Passes a notification on, or drops it if its stream is closed. One that cannot be read ends its stream.
    pub(super) fn route(&self, method: &str, params: Value) -> Result<(), LinkError> {
        let id = params["streamId"].as_str().unwrap_or_default().to_owned();
        let message = match method {
            "extension/provider/stream/chunk" => {
                parse(params).map(|StreamChunk { seq, chunk, .. }| StreamMessage::Chunk { seq, chunk: chunk.into() })
            }
            "extension/provider/stream/end" => parse(params).map(StreamMessage::End),
            _ => return Err(LinkError::new(RefusalReason::UnknownMethod, "the host has no such notification")),
        };
        message.map(|message| self.send(&id, message)).inspect_err(|error| {
            let error = format!("it sent a message that is wrong: {error}");
            self.send(&id, StreamMessage::End(StreamEnd { error, ..StreamEnd::default() }));
        })
    }

    fn send(&self, id: &str, message: StreamMessage) {
        if let Some(stream) = lock(&self.0).get(id) {
            let _ = stream.send(message);
        }
    }
}
