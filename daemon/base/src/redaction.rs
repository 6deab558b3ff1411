//! Keeps provider keys out of text.

use std::cmp::Reverse;

/// Replaces provider keys wherever they turn up.
#[derive(Clone, Default)]
pub struct Redactor {
    keys: Vec<String>,
}

impl Redactor {
    /// A redactor for these keys. The longest is replaced first, so that a key which contains another goes whole.
    pub fn new(keys: impl IntoIterator<Item = String>) -> Self {
        let mut keys: Vec<String> = keys.into_iter().collect();
        keys.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        keys.dedup();
        Self { keys }
    }

    /// Whether any key occurs in `text`.
    pub fn finds_key(&self, text: &str) -> bool {
        self.keys.iter().any(|key| text.contains(key))
    }

    /// Whether any key occurs in the parts of `bytes` that are UTF-8.
    pub fn finds_key_in_bytes(&self, bytes: &[u8]) -> bool {
        !self.keys.is_empty() && bytes.utf8_chunks().any(|chunk| self.finds_key(chunk.valid()))
    }

    /// Replaces each key in `text` with `[provider key]`.
    pub fn redact(&self, text: &mut String) {
        for key in &self.keys {
            if text.contains(key) {
                *text = text.replace(key, "[provider key]");
            }
        }
    }

    /// How many bytes of a text that is still arriving can be shown. The rest may be the start of a key.
    pub fn safe_len(&self, text: &str) -> usize {
        let started_len =
            |key: &String| (1..key.len()).rev().find(|len| text.as_bytes().ends_with(&key.as_bytes()[..*len]));
        text.floor_char_boundary(text.len() - self.keys.iter().filter_map(started_len).max().unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_start_of_a_key_is_held_back() {
        let redactor = Redactor { keys: vec!["sk-0123456789".into()] };
        assert_eq!(redactor.safe_len("key is sk-012"), "key is ".len());
        assert_eq!(redactor.safe_len("no key"), "no key".len());
    }
}
