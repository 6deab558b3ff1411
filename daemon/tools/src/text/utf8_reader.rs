//! Streams a file for as long as its bytes are already its text.

use std::io::{self, ErrorKind, Read};

/// Passes on a file that is plain UTF-8, and fails as soon as it turns out to be anything that must be decoded.
pub(super) struct PlainUtf8Reader<R> {
    inner: R,
    /// The start of a character that the last read cut in two.
    unfinished: Vec<u8>,
    has_newline: bool,
    /// Whether a `\r` came before the first `\n`. If no `\n` ever comes, that is how the file ends its lines.
    has_carriage_return: bool,
    needs_decoding: bool,
}

impl<R: Read> PlainUtf8Reader<R> {
    pub(super) fn new(inner: R) -> Self {
        Self { inner, unfinished: Vec::new(), has_newline: false, has_carriage_return: false, needs_decoding: false }
    }

    /// Whether it has failed because the file is not plain UTF-8.
    pub(super) fn needs_decoding(&self) -> bool {
        self.needs_decoding
    }

    /// Checks the next bytes, which are empty at the end of the file.
    fn is_still_plain(&mut self, mut bytes: &[u8]) -> bool {
        if bytes.is_empty() {
            return self.unfinished.is_empty() && (self.has_newline || !self.has_carriage_return);
        }
        // UTF-16 that is all ASCII is valid UTF-8 too, but it has NUL bytes.
        if bytes.contains(&0) {
            return false;
        }
        if !self.has_newline {
            self.has_newline = bytes.contains(&b'\n');
            self.has_carriage_return |= !self.has_newline && bytes.contains(&b'\r');
        }
        while !self.unfinished.is_empty() {
            let Some(byte) = bytes.split_off_first() else { return true };
            self.unfinished.push(*byte);
            match str::from_utf8(&self.unfinished) {
                Ok(_) => self.unfinished.clear(),
                Err(error) if error.error_len().is_none() => {}
                Err(_) => return false,
            }
        }
        match str::from_utf8(bytes) {
            Ok(_) => true,
            Err(error) if error.error_len().is_none() => {
                self.unfinished.extend(&bytes[error.valid_up_to()..]);
                true
            }
            Err(_) => false,
        }
    }
}

impl<R: Read> Read for PlainUtf8Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        if !buffer.is_empty() && !self.is_still_plain(&buffer[..count]) {
            self.needs_decoding = true;
            return Err(ErrorKind::InvalidData.into());
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(bytes: &[u8], needs_decoding: bool) {
        for size in 1..=bytes.len() + 1 {
            let mut reader = PlainUtf8Reader::new(bytes);
            let mut buffer = vec![0; size];
            while let Ok(1..) = reader.read(&mut buffer) {}
            assert_eq!(reader.needs_decoding(), needs_decoding, "in reads of {size}");
        }
    }

    #[test]
    fn only_plain_utf8_passes_wherever_the_reads_cut_it() {
        check(b"", false);
        check("\u{feff}é中🌍\r\nb".as_bytes(), false);
        check(b"caf\xE9 au lait\n", true);
        check(b"a\n\xE4\xB8", true);
        check(b"h\0i\0", true);
        check(b"a\rb\r", true);
    }
}
