//! Turns our own files into text and back, and says where in one a mistake is.
//!
//! A file is UTF-8, unless its byte order mark says UTF-16. Nothing is guessed.

use std::{
    collections::{HashMap, VecDeque},
    fmt::Display,
    fs,
    io::ErrorKind,
    path::Path,
};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use reasonix_proto::{Code, Problem};
use serde::de::DeserializeOwned;

const MAX_BYTES: u64 = 1 << 20;

/// The bytes of a regular file of at most 1 MiB. A file that does not exist is taken for an empty one.
pub fn read_small_file(path: &Path) -> Result<Vec<u8>, Problem> {
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Vec::new()),
        Ok(file) if !file.is_file() || file.len() > MAX_BYTES => {
            Err(unreadable_file(path, "not a file of at most 1 MiB"))
        }
        _ => fs::read(path).map_err(|error| unreadable_file(path, error)),
    }
}

/// The error for a file that the user wrote, and that cannot be read for this cause.
pub fn unreadable_file(path: &Path, cause: impl Display) -> Problem {
    Problem::new(Code::Config, format!("cannot read {}: {cause}", path.display()), "Fix or remove that file.")
}

/// A file's text, with `\n` for every line end. It is empty if the file does not exist.
pub(crate) fn read_text(path: &Path) -> Result<String, Problem> {
    decode_text(path, &read_small_file(path)?)
}

/// The text of a file that a person has saved, with `\n` for every line end. `path` is only for the error.
pub fn decode_text(path: &Path, bytes: &[u8]) -> Result<String, Problem> {
    Ok(DecodedFile::decode(path, bytes)?.text())
}

/// A file's text, with all that is needed to save a new version in the same form.
pub(crate) struct DecodedFile {
    /// The text with the file's own line ends, and without its byte order mark.
    content: String,
    encoding: &'static Encoding,
    has_byte_order_mark: bool,
}

impl DecodedFile {
    /// `path` is only for the error, which names the first line that is not valid.
    pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<Self, Problem> {
        let (content, encoding, has_invalid_bytes) = UTF_8.decode(bytes);
        // A NUL is valid UTF-8, but none of our formats has one. UTF-16 without its byte order mark is full of them.
        let is_invalid = |c: char| c == '\0' || has_invalid_bytes && c == char::REPLACEMENT_CHARACTER;
        if let Some(offset) = content.find(is_invalid) {
            let place = place_of(path, &content, offset);
            let message = format!("{place}: this is not valid {} text", encoding.name());
            return Err(Problem::new(Code::Config, message, "Save that file as UTF-8, and try again."));
        }
        Ok(Self { content: content.into_owned(), encoding, has_byte_order_mark: Encoding::for_bom(bytes).is_some() })
    }

    /// The text with `\n` for every line end.
    pub(crate) fn text(&self) -> String {
        self.content.replace("\r\n", "\n").replace(self.line_separator(), "\n")
    }

    /// The file's bytes for a new version of its [`Self::text`].
    pub(crate) fn encode(&self, new_text: &str) -> Vec<u8> {
        let byte_order_mark = if self.has_byte_order_mark { "\u{feff}" } else { "" };
        let content = format!("{byte_order_mark}{}", self.restore_line_ends(new_text));
        if self.encoding == UTF_16LE {
            content.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            content.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            content.into_bytes()
        }
    }

    /// A carriage return by itself ends a line only in a file that has no newline.
    fn line_separator(&self) -> char {
        if self.content.contains('\n') { '\n' } else { '\r' }
    }

    /// A line that the file had keeps its end. A new line ends as the one before it does.
    fn restore_line_ends(&self, new_text: &str) -> String {
        let old_lines = self.content.split_inclusive(self.line_separator());
        let old_lines = old_lines.map(|line| line.split_at(line.trim_end_matches(['\r', '\n']).len()));
        let old_lines: Vec<(&str, &str)> = old_lines.filter(|(_, end)| !end.is_empty()).collect();
        let mut old_ends: HashMap<&str, VecDeque<&str>> = HashMap::new();
        for (line, end) in &old_lines {
            old_ends.entry(line).or_default().push_back(end);
        }
        let mut end = old_lines.first().map_or("\n", |(_, end)| end);
        let mut restored = String::new();
        for line in new_text.split_inclusive('\n') {
            let Some(line) = line.strip_suffix('\n') else { return restored + line };
            end = old_ends.get_mut(line).and_then(VecDeque::pop_front).unwrap_or(end);
            restored.extend([line, end]);
        }
        restored
    }
}

/// A mistake in the text of a file.
#[derive(Debug)]
pub(crate) struct TextMistake {
    /// Where the mistake is, in bytes from the start.
    offset: usize,
    /// What is wrong, in words for people.
    pub(crate) cause: String,
}

impl TextMistake {
    pub(crate) fn new(offset: usize, cause: impl Display) -> Self {
        Self { offset, cause: in_plain_words(&cause.to_string()) }
    }

    /// The error for people, which names the line of `text` that has the mistake.
    pub(crate) fn in_file(self, path: &Path, text: &str) -> Problem {
        let message = format!("{}: {}", place_of(path, text, self.offset), self.cause);
        Problem::new(Code::Config, message, "Fix that line and try again.")
    }
}

fn place_of(path: &Path, text: &str, offset: usize) -> String {
    let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    format!("{}, line {line}", path.display())
}

/// Puts plain words in place of the Rust types that serde's messages name.
fn in_plain_words(cause: &str) -> String {
    const REPLACEMENTS: [(&str, &str); 12] = [
        ("a nonzero usize", "a number above 0"),
        ("a nonzero u32", "a number above 0"),
        ("expected u8", "expected a whole number from 0 to 255"),
        ("expected u16", "expected a whole number from 0 to 65535"),
        ("expected u32", "expected a whole number"),
        ("expected usize", "expected a whole number"),
        ("expected i64", "expected a whole number"),
        ("u64", "a whole number"),
        ("f64", "a number"),
        ("map, expected a sequence", "one table, expected a list; write [[name]] with two brackets"),
        ("a sequence", "a list"),
        ("\n", "; "),
    ];
    REPLACEMENTS.iter().fold(cause.trim().to_owned(), |cause, (rust, words)| cause.replace(rust, words))
}

/// Parses a JSON file that people write, in which nothing at all stands for an empty object.
pub(crate) fn parse_json_object<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(if text.trim().is_empty() { "{}" } else { text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(bytes: &[u8], expected: Result<&str, &str>) {
        let text = DecodedFile::decode(Path::new("f"), bytes).map(|file| file.text());
        assert_eq!(text.as_deref().map_err(|problem| problem.message.as_str()), expected);
    }

    #[test]
    fn a_byte_order_mark_and_line_ends_make_no_difference() {
        check(b"a\nb\n", Ok("a\nb\n"));
        check(b"\xEF\xBB\xBFa\r\nb\r\n", Ok("a\nb\n"));
        check(b"\xFF\xFEa\0\r\0\n\0\xE9\0", Ok("a\né"));
        check(b"\xFE\xFF\0a\0\n\0\xE9", Ok("a\né"));
        check(b"a\rb\r", Ok("a\nb\n"));
        check(b"a\rb\r\nc\n", Ok("a\rb\nc\n"));
        check("\u{fffd}".as_bytes(), Ok("\u{fffd}"));
    }

    #[test]
    fn what_is_not_valid_is_an_error_with_its_line() {
        check(b"a\r\nb\r\n# caf\xE9\r\n", Err("f, line 3: this is not valid UTF-8 text"));
        check(b"a\0=\0\n\0", Err("f, line 1: this is not valid UTF-8 text"));
        check(b"\xFF\xFEa\0\n\0\x00\xD8b\0", Err("f, line 2: this is not valid UTF-16LE text"));
    }

    #[test]
    fn a_new_version_keeps_the_encoding_and_the_line_ends() {
        let cases: [(&[u8], &str, &[u8]); 7] = [
            (b"", "a\n", b"a\n"),
            (b"a\r\nb", "new\na\nb\nc", b"new\r\na\r\nb\r\nc"),
            (b"a\r\n\r\nb\n\n", "a\nx\n\nb\ny\n\n", b"a\r\nx\r\n\r\nb\ny\n\n"),
            (b"a\r", "a\nb\n", b"a\rb\r"),
            (b"\xEF\xBB\xBFa\n", "b\n", b"\xEF\xBB\xBFb\n"),
            (b"\xFF\xFEa\0\r\0\n\0", "b\n", b"\xFF\xFEb\0\r\0\n\0"),
            (b"\xFE\xFF\0a", "b", b"\xFE\xFF\0b"),
        ];
        for (old, new_text, expected) in cases {
            assert_eq!(DecodedFile::decode(Path::new("f"), old).unwrap().encode(new_text), expected, "{new_text:?}");
        }
    }
}
