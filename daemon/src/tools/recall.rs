//! `recall`, and the shortening that makes it needed.

use reasonix_proto::BlobId;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Context, Refusal, cannot, page::page, refuse};

/// A command's result keeps this much of its start, and of its end, where failures are.
const HEAD_BYTES: usize = 6_000;
const TAIL_BYTES: usize = 14_000;

/// Read an output that was shortened, by the ref that its note gives.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Recall {
    r#ref: String,
    /// First line, counting from 1.
    offset: Option<usize>,
    limit: Option<usize>,
}

impl Recall {
    pub fn run(&self, context: &Context) -> Result<Answer, Refusal> {
        let Some(id) = context.known.outputs.iter().find(|id| reference(**id) == self.r#ref.trim()) else {
            return refuse("no output has that ref. Copy it from the note in a shortened result.");
        };
        let bytes = context.blobs.get(*id).map_err(cannot("fetch", "that output"))?;
        Ok(Answer::ok(page(&String::from_utf8_lossy(&bytes), self.offset, self.limit)?))
    }
}

fn reference(id: BlobId) -> String {
    id.to_string()[..8].into()
}

/// A long output with its middle taken out, and the blob that has all of it.
pub async fn shorten(context: &Context, text: String) -> (String, Option<BlobId>) {
    if text.len() <= HEAD_BYTES + TAIL_BYTES {
        return (text, None);
    }
    let head = &text[..text.floor_char_boundary(HEAD_BYTES)];
    let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines).to_owned();
    let tail = &text[text.ceil_char_boundary(text.len() - TAIL_BYTES)..];
    let tail = tail.split_once('\n').map_or(tail, |(_, lines)| lines).to_owned();
    let dropped = text.len() - head.len() - tail.len();
    let blobs = context.blobs.clone();
    let stored = crate::blocking(move || blobs.put(text.as_bytes())).await;
    let rest = match &stored {
        Ok(id) => format!(
            "To read them, call recall with ref \"{}\" and offset {}.",
            reference(*id),
            head.lines().count() + 1
        ),
        Err(problem) => format!("They could not be kept: {problem}."),
    };
    (format!("{head}\n[Shortened: {dropped} bytes dropped here. {rest}]\n{tail}"), stored.ok())
}
