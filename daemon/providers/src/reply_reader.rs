//! Reads a reply's body in any format: its framing, its limits, and whether it was whole.

use reasonix_core::cost::RequestProgress;
use reasonix_proto::{
    event::{Finish, Reply},
    live::Delta,
};
use serde_json::Value;

use crate::{
    draft::{MAX_REPLY_BYTES, ReplyDecoder, ReplyDraft, ReplyStage, StreamError},
    sse::{EventSplitter, StreamRest},
};

/// Turns the bytes or the events of one response into a reply.
pub(crate) struct ReplyReader {
    events: EventSplitter,
    decoder: Box<dyn ReplyDecoder>,
    draft: ReplyDraft,
    /// Whether `[DONE]` has come.
    has_done_marker: bool,
}

impl ReplyReader {
    pub(crate) fn new(decoder: Box<dyn ReplyDecoder>) -> Self {
        Self { events: EventSplitter::default(), decoder, draft: ReplyDraft::default(), has_done_marker: false }
    }

    pub(crate) fn output_bytes(&self) -> usize {
        self.draft.output_bytes
    }

    pub(crate) fn progress(&self) -> RequestProgress {
        let (usage, output_bytes) = (self.draft.reply.charge.usage, self.output_bytes());
        RequestProgress {
            is_sent: true,
            has_begun: self.draft.stage() > ReplyStage::Unknown || output_bytes > 0,
            usage,
            output_bytes,
        }
    }

    /// Whether the reply is whole. Its usage may still be to come.
    pub(crate) fn has_finished(&self) -> bool {
        self.draft.stage() >= ReplyStage::Finished
    }

    /// Whether nothing more is to be read.
    pub(crate) fn is_over(&self) -> bool {
        self.has_done_marker || self.draft.stage() == ReplyStage::Over
    }

    /// Takes the next bytes of the body, and gives `preview` the new pieces of the reply.
    pub(crate) fn feed(&mut self, bytes: &[u8], preview: &mut impl FnMut(Delta)) -> Result<(), StreamError> {
        self.events.feed(bytes).iter().try_for_each(|payload| self.read_payload(payload))?;
        self.flush_previews(preview)
    }

    /// Like [`Self::feed`], for an event that does not come as a server-sent one.
    pub(crate) fn feed_event(&mut self, event: &Value, preview: &mut impl FnMut(Delta)) -> Result<(), StreamError> {
        self.read_event(event).and_then(|()| self.flush_previews(preview))
    }

    fn flush_previews(&mut self, preview: &mut impl FnMut(Delta)) -> Result<(), StreamError> {
        self.draft.previews.drain(..).for_each(preview);
        let too_long = self.output_bytes() > MAX_REPLY_BYTES || self.events.pending_bytes() > 2 * MAX_REPLY_BYTES;
        if too_long { Err(StreamError::TooLong) } else { Ok(()) }
    }

    /// Takes the end of the body, and gives the reply if that is whole.
    pub(crate) fn finish(mut self, preview: &mut impl FnMut(Delta)) -> Result<Reply, StreamError> {
        let StreamRest { payloads, stray } = std::mem::take(&mut self.events).finish();
        payloads.iter().try_for_each(|payload| self.read_payload(payload))?;
        match serde_json::from_slice::<Value>(&stray) {
            Ok(whole) if self.draft.stage() == ReplyStage::Unknown => self.read_event(&whole)?,
            Ok(error) if !self.has_finished() => return Err(StreamError::Reported(error)),
            _ => {}
        }
        if self.draft.stage() == ReplyStage::Unknown && !stray.is_empty() {
            return Err(StreamError::NotAReply(String::from_utf8_lossy(&stray).into()));
        }
        if !(self.has_finished() || self.has_done_marker && self.output_bytes() > 0) {
            return Err(StreamError::Cut("it ended before the reply did".into()));
        }
        let ReplyDraft { mut reply, previews, .. } = self.draft;
        previews.into_iter().for_each(preview);
        for call in &mut reply.calls {
            if call.arguments.trim().is_empty() && reply.finish == Finish::Stop {
                call.arguments = "{}".into();
            }
            if call.name.is_empty() {
                call.name = "unnamed".into();
            }
        }
        Ok(reply)
    }

    fn read_payload(&mut self, payload: &[u8]) -> Result<(), StreamError> {
        self.has_done_marker |= payload.trim_ascii() == b"[DONE]";
        if self.is_over() {
            return Ok(());
        }
        match serde_json::from_slice(payload) {
            Ok(event) => self.read_event(&event),
            // Skipping a mangled event would drop part of the reply, perhaps of a file's content.
            Err(_) if payload.starts_with(b"{") && !self.has_finished() => {
                Err(StreamError::Cut("a chunk was not JSON".into()))
            }
            Err(_) => Ok(()),
        }
    }

    fn read_event(&mut self, event: &Value) -> Result<(), StreamError> {
        match [event, &event[0], &event["response"]]
            .into_iter()
            .find(|part| !part["error"].is_null() || part["type"] == "error")
        {
            Some(failed) => {
                let charge = &mut self.draft.reply.charge;
                charge.usage = crate::responses::usage(&failed["usage"]).or(charge.usage);
                Err(StreamError::Reported(failed.clone()))
            }
            None => self.decoder.read(event, &mut self.draft),
        }
    }
}
