//! Payloads that are too long for a message. The side-car reads them back a page at a time.

use std::{collections::VecDeque, sync::Mutex};

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_base::lock;
use reasonix_extension::{
    link::Error,
    wire,
    wire::{ContentPage, ContentRead, Externalized, Occurrence},
};
use serde_json::Value;

/// An event's payload is read when the side-car gets to it, so the latest few are kept.
const KEPT: usize = 4;

#[derive(Default)]
pub struct Contents(Mutex<VecDeque<(Externalized, String)>>);

impl Contents {
    /// `None` if it is too long even so.
    pub fn occurrence(&self, point: &str, payload: &Value) -> Option<Occurrence> {
        let (text, event) = (payload.to_string(), point.to_owned());
        if text.len() <= wire::MAX_INLINE {
            return Some(Occurrence { event, payload: payload.clone(), ..Occurrence::default() });
        }
        let (total_bytes, sha256) =
            (Some(text.len()).filter(|bytes| *bytes <= wire::MAX_FRAME)?, wire::sha256(text.as_bytes()));
        let content =
            Externalized { json_pointer: "/payload".into(), content_ref: sha256[..32].into(), total_bytes, sha256 };
        let mut kept = lock(&self.0);
        kept.retain(|(old, _)| *old != content);
        kept.truncate(KEPT - 1);
        kept.push_front((content.clone(), text));
        Some(Occurrence { event, externalized: vec![content], ..Occurrence::default() })
    }

    pub fn read(&self, ContentRead { content_ref, offset }: ContentRead) -> Result<ContentPage, Error> {
        let kept = lock(&self.0);
        let found = kept.iter().find(|(content, _)| content.content_ref == content_ref);
        let (content, text) =
            found.ok_or_else(|| Error::new("content_ref_expired", "that content is no longer kept"))?;
        let rest =
            text.as_bytes().get(offset..).ok_or_else(|| Error::new("invalid_params", "the offset is past the end"))?;
        Ok(ContentPage {
            content_ref,
            offset,
            data_base64: BASE64_STANDARD.encode(&rest[..rest.len().min(wire::PAGE)]),
            next_offset: (rest.len() > wire::PAGE).then_some(offset + wire::PAGE),
            total_bytes: content.total_bytes,
            sha256: content.sha256.clone(),
            encoding: "utf8".into(),
        })
    }
}
