//! `recall`, and the shortening that makes it needed.

use reasonix_context::memory;
use reasonix_core::history::SearchQuery;
use reasonix_proto::{BlobId, event::Image};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{CallContext, Refusal, ToolOutput, cannot, refuse};

/// The most of a command's output that is shown at once.
const MAX_SHOWN_BYTES: usize = 20_000;
const MAX_HITS: usize = 20;

/// Fetch a pruned or shortened output, or a memory, by its ref. Or search this session's whole history and the memory for words.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Recall {
    r#ref: Option<String>,
    query: Option<String>,
    /// Bytes to skip.
    offset: Option<usize>,
}

impl Recall {
    pub fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let reference =
            self.r#ref.as_deref().map(|text| text.trim().trim_start_matches('#')).filter(|text| !text.is_empty());
        match (reference, self.query.as_deref().and_then(SearchQuery::new)) {
            (Some(reference), _) => {
                let (text, images) = fetch(context, reference)?;
                let mut answer = page(&text, self.offset.unwrap_or(0), context.output_cap)?;
                answer.facts.images = images;
                Ok(answer)
            }
            (None, Some(query)) => search(context, &query),
            (None, None) => refuse("give a ref or a query."),
        }
    }
}

fn fetch(context: &CallContext, wanted: &str) -> Result<(String, Vec<Image>), Refusal> {
    if let Some(id) = context.known.outputs.iter().find(|id| reference(**id) == wanted) {
        let bytes = context.store.blobs.get(*id).map_err(cannot("fetch", "that output"))?;
        return Ok((String::from_utf8_lossy(&bytes).into(), Vec::new()));
    }
    let unknown = |_| Refusal::mistake("nothing has that ref. Copy it from a note or a stub, or search with a query.");
    match wanted.parse() {
        Ok(seq) => context.store.passage(context.session, seq).map_err(unknown),
        Err(_) => context.memory.find(wanted).map_err(unknown).map(|fact| {
            (
                format!(
                    "Saved on {}. It may be stale or wrong, so check it before you rely on it.\n{}",
                    fact.saved, fact.body
                ),
                Vec::new(),
            )
        }),
    }
}

/// Exactly as it was. Whatever was once shown whole fits one page.
fn page(text: &str, offset: usize, cap: usize) -> Result<ToolOutput, Refusal> {
    if offset > text.len() {
        return refuse(format!("offset {offset} is past the end: there are {} bytes.", text.len()));
    }
    let start = text.floor_char_boundary(offset);
    if text.len() - start <= cap + cap / 4 {
        return Ok(ToolOutput::ok(&text[start..]));
    }
    let end = text.floor_char_boundary(start + cap);
    Ok(ToolOutput::ok(format!(
        "{}\n[Bytes {start}-{end} of {}. For more, use offset {end}.]",
        &text[start..end],
        text.len()
    )))
}

fn search(context: &CallContext, query: &SearchQuery) -> Result<ToolOutput, Refusal> {
    let most = MAX_HITS.min(context.output_cap / 200);
    let facts = context.memory.facts().into_iter().filter_map(|fact| {
        let excerpt = query.excerpt(&format!("{}\n{}\n{}", fact.body, fact.description, fact.name))?;
        Some(format!("ref {} (saved {}, may be stale): {excerpt}", memory::reference(&fact), fact.saved))
    });
    let mut found = context.store.search(context.session, query, most + 1).map_err(cannot("search", "the history"))?;
    let more =
        (found.len() > most).then(|| "[Older matches are not shown. Add words to narrow the search.]".to_owned());
    found.truncate(most);
    let hits = found.into_iter().map(|(hit, whole)| {
        format!("ref {} ({}): {}", whole.map_or(hit.seq.to_string(), reference), hit.source, hit.excerpt)
    });
    let lines: Vec<String> = facts.take(most / 2).chain(hits).chain(more).collect();
    Ok(ToolOutput::ok(if lines.is_empty() { "Nothing has all of those words.".into() } else { lines.join("\n") }))
}

fn reference(id: BlobId) -> String {
    id.to_string()[..8].into()
}

/// A long output with its middle taken out, and the blob that has all of it. `lead` is the share of the room that its start gets.
pub async fn shorten(context: &CallContext, text: String, lead: f64) -> (String, Option<BlobId>) {
    let room = context.output_cap.min(MAX_SHOWN_BYTES);
    if text.len() <= room {
        return (text, None);
    }
    let lead = (room as f64 * lead) as usize;
    let head = &text[..text.floor_char_boundary(lead)];
    let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines).to_owned();
    let tail = &text[text.ceil_char_boundary(text.len() - (room - lead))..];
    let tail = tail.split_once('\n').map_or(tail, |(_, lines)| lines).to_owned();
    let dropped = text.len() - head.len() - tail.len();
    let blobs = context.store.blobs.clone();
    let stored = reasonix_base::blocking(move || blobs.put(text.as_bytes())).await;
    let rest = match &stored {
        Ok(id) => format!("To read them, call recall with ref \"{}\" and offset {}.", reference(*id), head.len()),
        Err(problem) => format!("They could not be kept: {problem}."),
    };
    (format!("{head}\n[Shortened: {dropped} bytes dropped here. {rest}]\n{tail}"), stored.ok())
}
