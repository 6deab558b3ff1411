//! Holds a command's output within a fixed size, and turns it into plain text.

use std::collections::VecDeque;

const HEAD_BYTES: usize = 256 << 10;
const TAIL_BYTES: usize = 768 << 10;

/// The start and the end of a stream.
#[derive(Default)]
pub(crate) struct CapturedOutput {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total_bytes: u64,
}

impl CapturedOutput {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.total_bytes += bytes.len() as u64;
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.drain(..(self.tail.len() + tail.len()).saturating_sub(TAIL_BYTES).min(self.tail.len()));
        self.tail.extend(tail);
    }

    pub(crate) fn total_bytes(&self) -> u64 {
        self.total_bytes
    }

    /// The last `count` bytes, or as many of them as are held in one piece.
    pub(crate) fn last(&self, count: usize) -> Vec<u8> {
        let from_tail = count.min(self.tail.len());
        let from_head = if self.dropped_bytes() == 0 { (count - from_tail).min(self.head.len()) } else { 0 };
        let tail = self.tail.range(self.tail.len() - from_tail..);
        self.head[self.head.len() - from_head..].iter().chain(tail).copied().collect()
    }

    fn dropped_bytes(&self) -> u64 {
        self.total_bytes - (self.head.len() + self.tail.len()) as u64
    }

    pub(crate) fn into_text(mut self) -> String {
        if self.dropped_bytes() > 0 {
            let note = format!("\n[{} bytes of output were dropped here and not kept]\n", self.dropped_bytes());
            self.head.extend(note.bytes());
        }
        self.head.extend(self.tail);
        reasonix_base::terminal_output::plain_output(&self.head)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_start_and_its_end() {
        let mut capture = CapturedOutput::default();
        capture.push(b"first\n");
        for _ in 0..100 {
            capture.push(&[b'y'; 64 << 10]);
        }
        capture.push(b"\nlast");
        assert_eq!(capture.last(4), b"last");
        let text = capture.into_text();
        assert!(text.starts_with("first\n") && text.ends_with("\nlast") && text.contains("dropped here"));
        assert!(text.len() < HEAD_BYTES + TAIL_BYTES + 100);
    }
}
