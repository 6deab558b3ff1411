//! Payloads that are too long for a message. The side-car reads them back a page at a time.

use std::{collections::VecDeque, sync::Mutex};

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_base::lock;
use reasonix_extension::{
    link::{LinkError, RefusalReason},
    wire,
    wire::{ContentPage, ContentRead, ContentReference, PointOccurrence},
};
use serde_json::Value;

/// A side-car reads an event's payload whenever it gets to that event, so the latest few are kept.
const KEPT_PAYLOADS: usize = 4;

/// The latest long payloads as JSON text, the newest first.
#[derive(Default)]
pub(super) struct LongPayloads(Mutex<VecDeque<(ContentReference, String)>>);

impl LongPayloads {
    /// The message for a payload, which holds it or refers to it. It is `None` if the payload is too long even for
    /// that.
    pub(super) fn occurrence(&self, point: &str, payload: &Value) -> Option<PointOccurrence> {
        let text = payload.to_string();
        let event = point.to_owned();
        if text.len() <= wire::MAX_INLINE {
            return Some(PointOccurrence { event, payload: payload.clone(), ..PointOccurrence::default() });
        }
        if text.len() > wire::MAX_FRAME {
            return None;
        }
        let sha256 = wire::sha256(text.as_bytes());
        let content = ContentReference {
            json_pointer: "/payload".into(),
            content_ref: sha256[..32].into(),
            total_bytes: text.len(),
            sha256,
        };
        let mut kept = lock(&self.0);
        kept.retain(|(old, _)| *old != content);
        kept.truncate(KEPT_PAYLOADS - 1);
        kept.push_front((content.clone(), text));
        Some(PointOccurrence { event, externalized: vec![content], ..PointOccurrence::default() })
    }

    /// Answers `host/content/read`.
    pub(super) fn read(&self, ContentRead { content_ref, offset }: ContentRead) -> Result<ContentPage, LinkError> {
        let kept = lock(&self.0);
        let found = kept.iter().find(|(content, _)| content.content_ref == content_ref);
        let (content, text) =
            found.ok_or_else(|| LinkError::new(RefusalReason::ContentRefExpired, "that content is no longer kept"))?;
        let rest = text
            .as_bytes()
            .get(offset..)
            .ok_or_else(|| LinkError::new(RefusalReason::InvalidParams, "the offset is past the end"))?;
        Ok(ContentPage {
            content_ref,
            offset,
            data_base64: BASE64_STANDARD.encode(&rest[..rest.len().min(wire::PAGE_BYTES)]),
            next_offset: (rest.len() > wire::PAGE_BYTES).then_some(offset + wire::PAGE_BYTES),
            total_bytes: content.total_bytes,
            sha256: content.sha256.clone(),
            encoding: "utf8".into(),
        })
    }
}
