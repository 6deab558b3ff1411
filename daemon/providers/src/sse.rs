//! Cuts a server-sent event stream into its `data` payloads, wherever the network cut the bytes.

use serde::de::IgnoredAny;

#[derive(Default)]
pub(crate) struct EventSplitter {
    line: Vec<u8>,
    data: Vec<u8>,
    after_cr: bool,
    /// Lines that are no part of an event. A server that does not stream sends its whole answer so.
    stray: Vec<u8>,
}

/// What is left when the body has ended.
pub(crate) struct StreamRest {
    /// The payloads of events that no blank line followed.
    pub(crate) payloads: Vec<Vec<u8>>,
    /// All the text that was no part of an event.
    pub(crate) stray: Vec<u8>,
}

impl EventSplitter {
    /// Takes the next bytes, and gives the payloads that they complete.
    pub(crate) fn feed(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut payloads = Vec::new();
        for &byte in bytes {
            match byte {
                b'\n' if self.after_cr => {}
                b'\n' | b'\r' => self.end_line(&mut payloads),
                _ => self.line.push(byte),
            }
            self.after_cr = byte == b'\r';
        }
        payloads
    }

    pub(crate) fn finish(mut self) -> StreamRest {
        StreamRest { payloads: self.feed(b"\r\r"), stray: self.stray }
    }

    /// Bytes held that are not yet a payload.
    pub(crate) fn pending_bytes(&self) -> usize {
        self.line.len() + self.data.len() + self.stray.len()
    }

    fn end_line(&mut self, payloads: &mut Vec<Vec<u8>>) {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        let data = line.strip_prefix(b"data:");
        // Some servers leave out the blank line between events.
        let next_begins = || data.is_some() && serde_json::from_slice::<IgnoredAny>(&self.data).is_ok();
        if !self.data.is_empty() && (line.is_empty() || next_begins()) {
            payloads.push(std::mem::take(&mut self.data));
        }
        match data {
            Some(data) => self.data.extend_from_slice(data.trim_ascii_start()),
            None if [&b":"[..], b"event:", b"id:", b"retry:"].iter().any(|field| line.starts_with(field)) => {}
            None => self.stray.extend_from_slice(line.strip_prefix(b"error:").unwrap_or(line)),
        }
        self.line.clear();
    }
}
