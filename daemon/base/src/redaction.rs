//! Keeps provider keys and other secrets out of text.
//!
//! A provider key is never stored anywhere. Another secret may be in a checkpoint, and is only masked in what is shown.

use std::{borrow::Cow, cmp::Reverse};

const KEY_MASK: &str = "[provider key]";

/// Replaces provider keys and secrets wherever they turn up.
#[derive(Clone, Default)]
pub struct Redactor {
    keys: Vec<String>,
    /// Each secret with its mask, the longest first. No two have the same mask.
    secrets: Vec<(String, String)>,
}

impl Redactor {
    /// A redactor for these keys. The longest is replaced first, so that a key which contains another goes whole.
    pub fn new(keys: impl IntoIterator<Item = String>) -> Self {
        let mut keys: Vec<String> = keys.into_iter().collect();
        keys.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        keys.dedup();
        Self { keys, secrets: Vec::new() }
    }

    /// This redactor, which also masks each of these values as `[secret NAME]`.
    pub fn with_secrets(mut self, named_values: impl IntoIterator<Item = (String, String)>) -> Self {
        for (name, value) in named_values {
            if !self.finds_key(&value) && self.secrets.iter().all(|(known, _)| *known != value) {
                let later_masks = (2..).map(|nth| format!("[secret {name} {nth}]"));
                let mut masks = std::iter::once(format!("[secret {name}]")).chain(later_masks);
                let mask = masks.find(|mask| self.secrets.iter().all(|(_, taken)| taken != mask));
                self.secrets.extend(mask.map(|mask| (value, mask)));
            }
        }
        self.secrets.sort_by_key(|(value, _)| Reverse(value.len()));
        self
    }

    /// Each value that is replaced, with its mask.
    fn replacements(&self) -> impl Iterator<Item = (&str, &str)> {
        let secrets = self.secrets.iter().map(|(value, mask)| (&**value, &**mask));
        self.keys.iter().map(|key| (&**key, KEY_MASK)).chain(secrets)
    }

    /// The mask of a secret, if `text` has one.
    pub fn mask_in(&self, text: &str) -> Option<&str> {
        self.secrets.iter().map(|(_, mask)| &**mask).find(|mask| text.contains(mask))
    }

    /// Puts the real values back in `text`, which is to be part of a file that now holds `old`.
    ///
    /// The error is a mask that stands for nothing in that file, or for more than one value.
    pub fn unmask<'a>(&self, text: &'a str, old: &str) -> Result<Cow<'a, str>, &str> {
        let mut unmasked = Cow::Borrowed(text);
        for (_, mask) in self.replacements() {
            // A file may have the very words of a mask, as documentation does.
            if !unmasked.contains(mask) || old.contains(mask) {
                continue;
            }
            let mut values = self.replacements().filter(|(value, other)| *other == mask && old.contains(value));
            match (values.next(), values.next()) {
                (Some((value, _)), None) => unmasked = unmasked.replace(mask, value).into(),
                _ => return Err(mask),
            }
        }
        Ok(unmasked)
    }

    /// Whether any key occurs in `text`.
    pub fn finds_key(&self, text: &str) -> bool {
        self.keys.iter().any(|key| text.contains(key))
    }

    /// Whether any key occurs in `bytes`, which need not be text.
    pub fn finds_key_in_bytes(&self, bytes: &[u8]) -> bool {
        self.keys.iter().any(|key| memchr::memmem::find(bytes, key.as_bytes()).is_some())
    }

    /// Replaces each key and each secret in `text` with its mask.
    pub fn redact(&self, text: &mut String) {
        for (value, mask) in self.replacements() {
            if text.contains(value) {
                *text = text.replace(value, mask);
            }
        }
    }

    /// How many bytes of a text that is still arriving can be shown. The rest may be the start of a secret.
    pub fn safe_len(&self, text: &str) -> usize {
        let started_len = |(key, _): (&str, &str)| {
            (1..key.len()).rev().find(|len| text.as_bytes().ends_with(&key.as_bytes()[..*len]))
        };
        text.floor_char_boundary(text.len() - self.replacements().filter_map(started_len).max().unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_start_of_a_key_is_held_back() {
        let redactor = Redactor::new(["sk-0123456789".into()]);
        assert_eq!(redactor.safe_len("key is sk-012"), "key is ".len());
        assert_eq!(redactor.safe_len("no key"), "no key".len());
    }

    #[test]
    fn a_mask_stands_only_for_a_value_that_the_file_has() {
        let secrets =
            [("A", "first-1"), ("A", "second-2"), ("B", "first-1")].map(|(name, value)| (name.into(), value.into()));
        let redactor = Redactor::default().with_secrets(secrets);
        let mut text = "first-1 second-2".to_owned();
        redactor.redact(&mut text);
        assert_eq!(text, "[secret A] [secret A 2]");
        assert_eq!(redactor.unmask(&text, "second-2 first-1").unwrap(), "first-1 second-2");
        assert_eq!(redactor.unmask(&text, "first-1"), Err("[secret A 2]"));
        assert_eq!(redactor.unmask("[secret A]!", "see [secret A]").unwrap(), "[secret A]!");
    }
}
