//! The exact history as text, and searching it.

use std::{borrow::Cow, cmp::Reverse};

use reasonix_proto::{
    BlobId, EventKind,
    event::{Image, Reply},
};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::prompt::parse_arguments;

const EXCERPT_CHARS: usize = 160;

/// What an event says, as text that can be searched and recalled.
pub struct Passage<'a> {
    /// Who said it.
    pub source: PassageSource,
    /// The words, exactly as the log has them.
    pub text: Cow<'a, str>,
    /// The longer output that `text` was shortened from.
    pub whole: Option<BlobId>,
    /// The images that came with the words.
    pub images: &'a [Image],
}

/// Who said a passage. Search results give it in lower case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PassageSource {
    /// A person.
    User,
    /// The model, in its text and its calls.
    Model,
    /// A call or a check, in its output.
    Output,
    /// The host, in a notice to the model.
    Host,
}

/// What an event says, if it is one that has words.
pub fn passage(event: &EventKind) -> Option<Passage<'_>> {
    let plain = |source, text| Passage { source, text, whole: None, images: &[] };
    Some(match event {
        EventKind::UserMessage { text, images, .. } => Passage { images, ..plain(PassageSource::User, text.into()) },
        EventKind::CallFinished(result) => Passage {
            whole: result.facts.full_output,
            images: &result.facts.images,
            ..plain(PassageSource::Output, (&result.output).into())
        },
        EventKind::CheckFinished(result) => {
            Passage { whole: result.facts.full_output, ..plain(PassageSource::Output, (&result.output).into()) }
        }
        EventKind::HostNotice { text, .. } | EventKind::HostNews { text, .. } => {
            plain(PassageSource::Host, text.into())
        }
        EventKind::ModelReplied(reply) => plain(PassageSource::Model, text_and_calls(reply).into()),
        _ => return None,
    })
}

fn text_and_calls(reply: &Reply) -> String {
    let mut text = reply.text.clone();
    for call in &reply.calls {
        text += &format!("\n{}", call.name);
        // Arguments are not written as JSON, whose escapes would hide line ends and other scripts from a search.
        for (name, value) in parse_arguments(&call.arguments).unwrap_or_default() {
            let value = if let Value::String(text) = value { text } else { value.to_string() };
            text += &format!(" {name}: {value}");
        }
    }
    text.trim_start().to_owned()
}

/// Words that must all occur, in any case. They may be parts of longer ones, since many scripts have no spaces.
pub struct SearchQuery {
    words: Vec<String>,
}

/// One spelling for all texts that differ only in case or in their Unicode form.
fn normalise(text: &str) -> String {
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfkc().flat_map(char::to_lowercase).map(|c| if c == 'ς' { 'σ' } else { c }).collect()
    }
}

impl SearchQuery {
    /// The query for the words of `text`, or `None` if it has no words.
    pub fn new(text: &str) -> Option<Self> {
        let words: Vec<String> = normalise(text).split_whitespace().map(String::from).collect();
        (!words.is_empty()).then_some(Self { words })
    }

    /// The part of `text` that shows best why it matches, if it does.
    pub fn excerpt(&self, text: &str) -> Option<String> {
        let normal = normalise(text);
        if !self.words.iter().all(|word| normal.contains(word)) {
            return None;
        }
        let words_in = |line: &str| self.words.iter().filter(|word| line.contains(*word)).count();
        let (line, normal_line) = text.lines().zip(normal.lines()).min_by_key(|(_, line)| Reverse(words_in(line)))?;
        let first_word_at = self.words.iter().filter_map(|word| normal_line.find(word)).min()?;
        let start = normal_line[..first_word_at].chars().count().saturating_sub(EXCERPT_CHARS / 4);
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
