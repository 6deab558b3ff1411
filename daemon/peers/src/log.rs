//! The end of what a peer has printed to stderr, with the host's own notes in between.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use reasonix_base::{Redactor, lock, terminal_output::plain_output};

use crate::error::PeerError;

const MAX_BYTES: usize = 64 << 10;
/// A shorter secret is not hidden, because hiding it would garble ordinary words.
const MIN_SECRET_BYTES: usize = 8;

/// What `rx mcp logs` and `rx ext logs` show. It also knows which secrets the peer could repeat. Its clones share it.
#[derive(Clone, Default)]
pub struct PeerLog(Arc<Mutex<PeerLogState>>);

#[derive(Default)]
struct PeerLogState {
    tail: VecDeque<u8>,
    /// The secrets that the peer was given, and so may print.
    secrets: Vec<String>,
    provider_keys: Redactor,
}

impl PeerLog {
    /// Hides these from now on. The secrets add to earlier ones.
    pub(crate) fn hide(&self, provider_keys: Redactor, secrets: impl IntoIterator<Item = String>) {
        let mut state = lock(&self.0);
        state.provider_keys = provider_keys;
        for secret in secrets {
            if secret.len() >= MIN_SECRET_BYTES && !state.secrets.contains(&secret) {
                state.secrets.push(secret);
            }
        }
    }

    /// Takes the secrets out of a peer's words, on their way to a person or a model.
    pub(crate) fn redact(&self, mut text: String) -> String {
        let state = lock(&self.0);
        state.provider_keys.redact(&mut text);
        state.secrets.iter().fold(text, |text, secret| text.replace(secret, "[secret]"))
    }

    pub(crate) fn redact_error(&self, error: PeerError) -> PeerError {
        PeerError { why: self.redact(error.why), ..error }
    }

    /// Appends what the peer printed.
    pub(crate) fn write(&self, bytes: &[u8]) {
        let bytes = &bytes[bytes.len().saturating_sub(MAX_BYTES)..];
        let tail = &mut lock(&self.0).tail;
        tail.drain(..(tail.len() + bytes.len()).saturating_sub(MAX_BYTES));
        tail.extend(bytes);
    }

    /// Appends a line of the host's own, with the time.
    pub(crate) fn note(&self, words: &str) {
        let line_end = if lock(&self.0).tail.back().is_some_and(|last| *last != b'\n') { "\n" } else { "" };
        self.write(format!("{line_end}[{:.0}] {words}\n", jiff::Timestamp::now()).as_bytes());
    }

    /// The log as plain text, without secrets.
    pub(crate) fn read(&self) -> String {
        let text = plain_output(lock(&self.0).tail.make_contiguous());
        self.redact(text)
    }
}
