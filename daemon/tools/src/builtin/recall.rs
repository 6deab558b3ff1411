//! `recall`.

use reasonix_context::memory;
use reasonix_core::history::SearchQuery;
use reasonix_proto::event::Image;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    context::CallContext,
    output::{Refusal, ToolOutput, cannot, refuse},
    shorten::output_reference,
    text::page::page_of_bytes,
};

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
    pub(crate) fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let reference =
            self.r#ref.as_deref().map(|text| text.trim().trim_start_matches('#')).filter(|text| !text.is_empty());
        match (reference, self.query.as_deref().and_then(SearchQuery::new)) {
            (Some(reference), _) => {
                let (text, images) = fetch(context, reference)?;
                let mut result = ToolOutput::ok(page_of_bytes(&text, self.offset.unwrap_or(0), context.output_cap)?);
                result.facts.images = images;
                Ok(result)
            }
            (None, Some(query)) => search(context, &query),
            (None, None) => refuse("give a ref or a query."),
        }
    }
}

/// The text and the images that a ref stands for. It names a shortened output, an event or a fact.
fn fetch(context: &CallContext, wanted: &str) -> Result<(String, Vec<Image>), Refusal> {
    if let Some(id) = context.seen.outputs.iter().find(|id| output_reference(**id) == wanted) {
        let bytes = context.store.blobs.get(*id).map_err(cannot("fetch", "that output"))?;
        return Ok((String::from_utf8_lossy(&bytes).into(), Vec::new()));
    }
    let unknown = |_| Refusal::mistake("nothing has that ref. Copy it from a note or a stub, or search with a query.");
    if let Ok(seq) = wanted.parse() {
        return context.store.passage(context.session, seq).map_err(unknown);
    }
    let fact = context.memory.find(wanted).map_err(unknown)?;
    let caution = "It may be stale or wrong, so check it before you rely on it.";
    Ok((format!("Saved on {}. {caution}\n{}", fact.saved, fact.body), Vec::new()))
}

fn search(context: &CallContext, query: &SearchQuery) -> Result<ToolOutput, Refusal> {
    let max_hits = MAX_HITS.min(context.output_cap / 200);
    let facts = context.memory.facts().into_iter().filter_map(|fact| {
        let excerpt = query.excerpt(&format!("{}\n{}\n{}", fact.body, fact.description, fact.name))?;
        Some(format!("ref {} (saved {}, may be stale): {excerpt}", memory::reference(&fact), fact.saved))
    });
    let mut found =
        context.store.search(context.session, query, max_hits + 1).map_err(cannot("search", "the history"))?;
    let more =
        (found.len() > max_hits).then(|| "[Older matches are not shown. Add words to narrow the search.]".to_owned());
    found.truncate(max_hits);
    let hits = found.into_iter().map(|(hit, whole)| {
        format!("ref {} ({}): {}", whole.map_or(hit.seq.to_string(), output_reference), hit.source, hit.excerpt)
    });
    let lines: Vec<String> = facts.take(max_hits / 2).chain(hits).chain(more).collect();
    Ok(ToolOutput::ok(if lines.is_empty() { "Nothing has all of those words.".into() } else { lines.join("\n") }))
}
