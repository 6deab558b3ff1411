//! Searches files with ripgrep's crates, and sees the same text in them as `read_file` does.

use std::{
    fmt::Write,
    fs::File,
    io::{self, Read, Seek},
};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use reasonix_base::files::MAX_BYTES;
use reasonix_workspace::SourceText;

use super::{page::excerpt, utf8_reader::PlainUtf8Reader};

const MAX_LINE_BYTES: usize = 300;
/// Once the lines have used up their room, this many more files with matches are named.
const MAX_UNSHOWN_FILES: usize = 40;
/// This much of a file's start is looked at to tell whether it is binary, before the rest is read.
const HEAD_BYTES: u64 = 8 << 10;

/// One search through many files.
pub(crate) struct TextSearch {
    matcher: RegexMatcher,
    searcher: Searcher,
    found: FoundLines,
}

struct FoundLines {
    /// The lines so far, each after its file's name and its number.
    text: String,
    max_bytes: usize,
    /// The files with matches for which there was no more room.
    unshown_files: Vec<String>,
}

impl TextSearch {
    pub(crate) fn new(pattern: &str, context_lines: usize, max_bytes: usize) -> Result<Self, grep_regex::Error> {
        let matcher =
            RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(pattern)?;
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_BYTES as usize))
            .before_context(context_lines)
            .after_context(context_lines)
            .build();
        Ok(Self { matcher, searcher, found: FoundLines { text: String::new(), max_bytes, unshown_files: Vec::new() } })
    }

    /// Adds the matches in one file. An error in reading it only ends its part of the search.
    ///
    /// Nearly every file is plain UTF-8, and is streamed once through a small buffer. One that turns out to be anything
    /// else is searched again from its start, as the text that `read_file` would show.
    pub(crate) fn search_file(&mut self, name: String, mut file: &File) {
        let (text_before, unshown_before) = (self.found.text.len(), self.found.unshown_files.len());
        let mut sink = FileSink { name, matcher: &self.matcher, found: &mut self.found };
        let mut reader = PlainUtf8Reader::new(file);
        let _ = self.searcher.search_reader(&self.matcher, &mut reader, &mut sink);
        if !reader.needs_decoding() {
            return;
        }
        sink.found.text.truncate(text_before);
        sink.found.unshown_files.truncate(unshown_before);
        let _ = match decode(file) {
            Some(text) => self.searcher.search_slice(&self.matcher, text.with_newlines().as_bytes(), sink),
            // `read_file` shows nothing of this file. Its bytes are streamed as they are, up to the first NUL.
            None => file.rewind().and_then(|()| self.searcher.search_reader(&self.matcher, file, sink)),
        };
    }

    /// Whether there is no room even for the name of another file.
    pub(crate) fn is_full(&self) -> bool {
        self.found.unshown_files.len() >= MAX_UNSHOWN_FILES
    }

    /// What was found, in words for the model.
    pub(crate) fn into_report(self) -> String {
        let lines = self.found.text.trim_end();
        if lines.is_empty() {
            "No matches.".into()
        } else if self.found.unshown_files.is_empty() {
            lines.into()
        } else {
            let files = self.found.unshown_files.join(", ");
            format!("{lines}\n[Shortened: narrow the pattern or the path. More matches are in at least {files}]")
        }
    }
}

/// A file's text, unless the file is binary or larger than `read_file` takes.
fn decode(mut file: &File) -> Option<SourceText> {
    if file.metadata().ok()?.len() > MAX_BYTES {
        return None;
    }
    file.rewind().ok()?;
    let mut bytes = Vec::new();
    file.take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    if is_start_of_binary(&bytes) {
        return None;
    }
    file.take(MAX_BYTES - HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    SourceText::decode(&bytes)
}

/// Of the texts that `read_file` shows, only UTF-16 has NUL bytes.
fn is_start_of_binary(head: &[u8]) -> bool {
    // The head may end between the two halves of a surrogate pair.
    let shorter = &head[..head.len().saturating_sub(2)];
    head.contains(&0) && SourceText::decode(head).is_none() && SourceText::decode(shorter).is_none()
}

/// Takes the lines that are found in one file.
struct FileSink<'a> {
    name: String,
    matcher: &'a RegexMatcher,
    found: &'a mut FoundLines,
}

impl FileSink<'_> {
    /// Says whether to go on with this file. `separator` tells a match from a line around one.
    fn add_line(&mut self, number: Option<u64>, separator: char, line: &[u8]) -> bool {
        if self.found.text.len() > self.found.max_bytes {
            self.found.unshown_files.push(self.name.clone());
            return false;
        }
        let match_start = self.matcher.find(line).ok().flatten().map_or(0, |found| found.start());
        let line = excerpt(String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']), match_start, MAX_LINE_BYTES);
        let _ = writeln!(self.found.text, "{}{separator}{}{separator}{line}", self.name, number.unwrap_or(0));
        true
    }
}

impl Sink for FileSink<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        Ok(self.add_line(line.line_number(), ':', line.bytes()))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        Ok(self.add_line(line.line_number(), '-', line.bytes()))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn file_with(bytes: &[u8]) -> File {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        file.rewind().unwrap();
        file
    }

    #[track_caller]
    fn check(file: File, pattern: &str, expected: &str) {
        let mut search = TextSearch::new(pattern, 0, 1000).unwrap();
        search.search_file("f".into(), &file);
        assert_eq!(search.into_report(), expected);
    }

    fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> File {
        file_with(&text.encode_utf16().flat_map(to_bytes).collect::<Vec<u8>>())
    }

    #[test]
    fn every_encoding_is_searched_and_shown_as_its_text() {
        let gbk = encoding_rs::GBK.encode("int a;\nint b; // 这是一个中文注释，用来测试编码\n").0;
        for pattern in ["int b", "中文", r"\p{Han}"] {
            check(file_with(&gbk), pattern, "f:2:int b; // 这是一个中文注释，用来测试编码");
        }
        for pattern in ["caf", "café", "^caf. cr.me$"] {
            check(file_with(b"the\ncaf\xE9 cr\xE8me\n"), pattern, "f:2:café crème");
        }
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            check(utf16("\u{feff}one\r\ntwo é\r\n", to_bytes), "^two", "f:2:two é");
            check(utf16("with no\r\nbyte order mark\r\n", to_bytes), "mark$", "f:2:byte order mark");
        }
        check(file_with("\u{feff}é\r\n".as_bytes()), "^é$", "f:1:é");
        check(file_with(b"one\rtwo\r"), "^two", "f:2:two");
    }

    #[test]
    fn a_file_that_turns_out_late_not_to_be_utf8_is_reported_once() {
        let bytes = [b"cafe\n", "filler\n".repeat(20_000).as_bytes(), b"caf\xE9 cr\xE8me\n"].concat();
        check(file_with(&bytes), "caf", "f:1:cafe\nf:20002:café crème");
    }

    #[test]
    fn utf16_is_not_taken_for_binary_where_its_head_ends_inside_a_character() {
        let text = format!("\u{feff}{}🌍 needle", "\n".repeat(HEAD_BYTES as usize / 2 - 2));
        check(utf16(&text, u16::to_le_bytes), "🌍", "f:4095:🌍 needle");
    }

    #[test]
    fn a_binary_file_has_no_matches() {
        check(file_with(b"needle\n\0\x01\x02\xFF"), "needle", "No matches.");
    }

    #[test]
    fn a_file_too_large_for_read_file_is_searched_without_being_decoded() {
        let file = file_with(&[b"caf\xE9\n", "filler\n".repeat(20_000).as_bytes()].concat());
        file.set_len(MAX_BYTES + 1).unwrap();
        check(file, "caf", "f:1:caf\u{fffd}");
    }
}
