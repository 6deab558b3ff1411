//! The exact history as text, and searching it.

use std::borrow::Cow;

use reasonix_proto::{BlobId, EventKind, event::Image};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::prompt::parse_arguments;

const EXCERPT_CHARS: usize = 160;

/// What an event says.
pub struct Passage<'a> {
    pub source: &'static str,
    pub text: Cow<'a, str>,
    /// The longer output that `text` was shortened from.
    pub whole: Option<BlobId>,
    pub images: &'a [Image],
}

pub fn passage(event: &EventKind) -> Option<Passage<'_>> {
    let (source, text, whole): (_, Cow<str>, _) = match event {
        EventKind::UserMessage { text, .. } => ("user", text.into(), None),
        EventKind::CallFinished(result) => ("output", (&result.output).into(), result.facts.full_output),
        EventKind::CheckFinished(result) => ("output", (&result.output).into(), result.facts.full_output),
        EventKind::HostNotice { text, .. } | EventKind::HostNews { text, .. } => ("host", text.into(), None),
        EventKind::ModelReplied(reply) => {
            let mut text = reply.text.clone();
            for call in &reply.calls {
                text += &format!("\n{}", call.name);
                // Not as JSON, whose escapes would hide line ends and other scripts from a search.
                for (name, value) in parse_arguments(&call.arguments).unwrap_or_default() {
                    text +=
                        &format!(" {name}: {}", if let Value::String(text) = value { text } else { value.to_string() });
                }
            }
            ("model", text.trim_start().to_owned().into(), None)
        }
        _ => return None,
    };
    let images = match event {
        EventKind::UserMessage { images, .. } => &images[..],
        EventKind::CallFinished(result) => &result.facts.images,
        _ => &[],
    };
    Some(Passage { source, text, whole, images })
}

/// Words that must all occur, in any case. They may be parts of longer ones, since many scripts have no spaces.
pub struct SearchQuery(Vec<String>);

fn fold(text: &str) -> String {
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfkc().flat_map(char::to_lowercase).map(|c| if c == 'ς' { 'σ' } else { c }).collect()
    }
}

impl SearchQuery {
    /// `None` if it has no words.
    pub fn new(text: &str) -> Option<Self> {
        Some(Self(fold(text).split_whitespace().map(String::from).collect())).filter(|query| !query.0.is_empty())
    }

    /// The part of `text` that shows best why it matches, if it does.
    pub fn excerpt(&self, text: &str) -> Option<String> {
        let folded = fold(text);
        self.0.iter().all(|word| folded.contains(word)).then_some(())?;
        let found = |line: &str| self.0.iter().filter(|word| line.contains(*word)).count();
        let (line, folded) =
            text.lines().zip(folded.lines()).min_by_key(|(_, folded)| std::cmp::Reverse(found(folded)))?;
        let at = self.0.iter().filter_map(|word| folded.find(word)).min()?;
        let start = folded[..at].chars().count().saturating_sub(EXCERPT_CHARS / 4);
        let part: String = line.chars().skip(start).take(EXCERPT_CHARS).collect();
        Some(format!("{}{}", if start > 0 { "…" } else { "" }, part.trim()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_script_and_any_case_is_found() {
        let find = |query, text| SearchQuery::new(query).unwrap().excerpt(text);
        assert_eq!(find("缓存", "first\n修复了缓存失效的问题").as_deref(), Some("修复了缓存失效的问题"));
        assert_eq!(find("CAFÉ abc", "cafe\u{301} ＡＢＣ").as_deref(), Some("cafe\u{301} ＡＢＣ"));
        assert!(find("ΟΔΟΣ", "οδος").is_some() && find("ошибка", "ОШИБКА").is_some());
        assert_eq!(find("one three", "one two"), None);
        assert!(find("needle", &format!("{}needle", "é".repeat(500))).unwrap().ends_with("éneedle"));
    }
}
