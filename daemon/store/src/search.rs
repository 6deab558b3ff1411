//! Finds things in a session's exact history.

use std::collections::{HashSet, VecDeque};

use reasonix_core::history::{SearchQuery, passage};
use reasonix_proto::{BlobId, Code, Event, EventKind, Problem, SessionId, context::Hit, event::Image};

use crate::{format::seq_of, store::Store};

impl Store {
    /// The whole text of an event, and its images.
    pub fn passage(&self, id: SessionId, seq: u64) -> Result<(String, Vec<Image>), Problem> {
        let mut found = None;
        self.each_line(id, |_, line| {
            if found.is_none() && seq_of(line) == Some(seq) {
                found = serde_json::from_slice::<Event>(line).ok();
            }
        })?;
        found
            .and_then(|event| passage(&event.kind).map(|found| (found.text.into_owned(), found.images.to_vec())))
            .ok_or_else(|| {
                Problem::new(
                    Code::NotFound,
                    format!("session {id} has no text at event {seq}"),
                    "`rx session search` gives the numbers.",
                )
            })
    }

    /// The latest `most` hits in a session, newest first. A hit that is only in the unshortened form of an output comes
    /// with the blob that holds that form.
    pub fn search(
        &self,
        id: SessionId,
        query: &SearchQuery,
        most: usize,
    ) -> Result<Vec<(Hit, Option<BlobId>)>, Problem> {
        let (mut hits, mut recalls) = (VecDeque::new(), HashSet::new());
        self.each_line(id, |_, line| {
            let Ok(mut event) = serde_json::from_slice::<Event>(line) else { return };
            // Calls of `recall` are left out, or a search would find itself and each earlier one.
            match &mut event.kind {
                EventKind::ModelReplied(reply) => {
                    recalls.extend(reply.calls.extract_if(.., |call| call.name == "recall").map(|call| call.id))
                }
                EventKind::CallFinished(result) if recalls.contains(&result.call) => return,
                _ => {}
            }
            let Some(passage) = passage(&event.kind) else { return };
            let in_whole = || {
                Some((query.excerpt(&String::from_utf8_lossy(&self.blobs.get(passage.whole?).ok()?))?, passage.whole))
            };
            if let Some((excerpt, whole)) =
                query.excerpt(&passage.text).map(|excerpt| (excerpt, None)).or_else(in_whole)
            {
                hits.push_front((
                    Hit { session: id, seq: event.seq, time: event.time, source: passage.source.to_string(), excerpt },
                    whole,
                ));
                hits.truncate(most);
            }
        })?;
        Ok(hits.into())
    }
}
