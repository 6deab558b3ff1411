//! The end of what a peer has logged, with what the host saw of it in between.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use reasonix_base::{Redactor, lock, terminal_output::plain_output};

const MAX_BYTES: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct PeerLog(Arc<Mutex<Pages>>);

#[derive(Default)]
struct Pages {
    tail: VecDeque<u8>,
    /// What the peer was given, and so may print.
    secrets: Vec<String>,
    keys: Redactor,
}

impl PeerLog {
    pub fn keep_out(&self, keys: Redactor, secrets: impl IntoIterator<Item = String>) {
        let pages = &mut *lock(&self.0);
        // Hiding a short one would garble ordinary words.
        let new: Vec<_> =
            secrets.into_iter().filter(|secret| secret.len() >= 8 && !pages.secrets.contains(secret)).collect();
        pages.secrets.extend(new);
        pages.keys = keys;
    }

    /// For the peer's words on their way to a person or a model.
    pub fn clean(&self, mut text: String) -> String {
        let pages = lock(&self.0);
        pages.keys.clean(&mut text);
        pages.secrets.iter().fold(text, |text, secret| text.replace(secret, "[secret]"))
    }

    pub fn write(&self, bytes: &[u8]) {
        let (tail, bytes) = (&mut lock(&self.0).tail, &bytes[bytes.len().saturating_sub(MAX_BYTES)..]);
        tail.drain(..(tail.len() + bytes.len()).saturating_sub(MAX_BYTES));
        tail.extend(bytes);
    }

    pub fn note(&self, words: &str) {
        let gap = if lock(&self.0).tail.back().is_some_and(|last| *last != b'\n') { "\n" } else { "" };
        self.write(format!("{gap}[{:.0}] {words}\n", jiff::Timestamp::now()).as_bytes());
    }

    pub fn read(&self) -> String {
        let text = plain_output(lock(&self.0).tail.make_contiguous());
        self.clean(text)
    }
}
