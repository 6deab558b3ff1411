//! Holds a command's output within a fixed size, and turns it into plain text.

use std::collections::VecDeque;

const HEAD_BYTES: usize = 256 << 10;
const TAIL_BYTES: usize = 768 << 10;

/// The start and the end of a stream.
#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.drain(..(self.tail.len() + tail.len()).saturating_sub(TAIL_BYTES).min(self.tail.len()));
        self.tail.extend(tail);
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// The last `count` bytes, or as many of them as are held in one piece.
    pub fn last(&self, count: usize) -> Vec<u8> {
        let from_tail = count.min(self.tail.len());
        let from_head = if self.dropped() == 0 { (count - from_tail).min(self.head.len()) } else { 0 };
        let tail = self.tail.range(self.tail.len() - from_tail..);
        self.head[self.head.len() - from_head..].iter().chain(tail).copied().collect()
    }

    fn dropped(&self) -> u64 {
        self.total - (self.head.len() + self.tail.len()) as u64
    }

    pub fn into_text(mut self) -> String {
        if self.dropped() > 0 {
            let note = format!("\n[{} bytes of output were dropped here and not kept]\n", self.dropped());
            self.head.extend(note.bytes());
        }
        self.head.extend(self.tail);
        plain(&self.head)
    }
}

/// What a terminal would be left showing: no colours, and only the last state of a progress bar.
pub fn plain(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let lines = text.lines().map(|line| line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default());
    // Line by line, so that an escape sequence with no end hides no more than its line.
    let lines: Vec<String> =
        lines.map(|line| anstream::adapter::strip_str(&line.replace('\0', "␀")).to_string()).collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_tricks_become_plain_text() {
        assert_eq!(
            plain(b"\x1b[31mred\x1b[0m\r\n10%\r99%\r\n\x1b]0;open\na\tb\0c\xff\n"),
            "red\n99%\n\na\tb␀c\u{fffd}"
        );
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end() {
        let mut capture = Capture::default();
        capture.push(b"first\n");
        (0..100).for_each(|_| capture.push(&[b'y'; 64 << 10]));
        capture.push(b"\nlast");
        assert_eq!(capture.last(4), b"last");
        let text = capture.into_text();
        assert!(text.starts_with("first\n") && text.ends_with("\nlast") && text.contains("dropped here"));
        assert!(text.len() < HEAD_BYTES + TAIL_BYTES + 100);
    }
}
