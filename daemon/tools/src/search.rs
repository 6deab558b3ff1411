//! `grep`, on ripgrep's crates.

use std::{fmt::Write, io};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use reasonix_base::files;
use reasonix_workspace::SourceText;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    CallContext, Refusal, ToolOutput,
    list::{Pattern, start, unless_interrupted, walk},
    page::excerpt,
};

const MAX_BYTES: usize = 16_000;
const MAX_LINE_BYTES: usize = 300;
/// Once the lines have used up their room, this many more files are named.
const MAX_NAMES: usize = 40;

/// Search file contents with a regular expression; (?i) ignores case. Skips what git ignores.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Grep {
    pattern: String,
    /// File or folder to search.
    pub path: Option<String>,
    /// Only files that match, such as *.rs.
    glob: Option<String>,
    /// Lines to show around each match.
    context: Option<usize>,
}

impl Grep {
    pub fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let root = start(context)?;
        let only = self
            .glob
            .as_ref()
            .filter(|glob| !glob.is_empty())
            .map(|glob| Pattern::new(glob, &root.real))
            .transpose()?;
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&self.pattern)
            .map_err(|error| {
                Refusal::mistake(format!(
                    "{error}\nPut a backslash before characters such as ( [ {{ to match them as they are."
                ))
            })?;
        let around = self.context.unwrap_or(0).min(20);
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(files::MAX_BYTES as usize))
            .before_context(around)
            .after_context(around)
            .build();
        let mut found = Found {
            matcher: &matcher,
            room: MAX_BYTES.min(context.output_cap),
            name: String::new(),
            text: String::new(),
            unshown: Vec::new(),
        };
        for entry in walk(context, "grep").filter(|entry| only.as_ref().is_none_or(|only| only.matches(entry.path()))) {
            let Ok(file) = files::open(entry.path()) else { continue };
            // ASCII reads the same in every legacy encoding. Anything else needs the file decoded.
            let decoded =
                (!self.pattern.is_ascii()).then(|| SourceText::decode(&files::read(entry.path()).ok()??)).flatten();
            found.name = context.gate.workspace.place(entry.into_path()).name;
            // A file that cannot be read has no matches.
            let _ = match decoded {
                Some(text) => searcher.search_slice(&matcher, text.with_newlines().as_bytes(), &mut found),
                None => searcher.search_file(&matcher, &file, &mut found),
            };
            if found.unshown.len() == MAX_NAMES {
                break;
            }
        }
        let output = match (found.text.trim_end(), found.unshown.join(", ")) {
            ("", _) => "No matches.".into(),
            (text, more) if more.is_empty() => text.into(),
            (text, more) => {
                format!("{text}\n[Shortened: narrow the pattern or the path. More matches are in at least {more}]")
            }
        };
        Ok(unless_interrupted(context, output))
    }
}

struct Found<'a> {
    matcher: &'a RegexMatcher,
    room: usize,
    name: String,
    text: String,
    unshown: Vec<String>,
}

impl Found<'_> {
    /// Says whether to go on with this file.
    fn add(&mut self, number: Option<u64>, mark: char, line: &[u8]) -> bool {
        if self.text.len() > self.room {
            self.unshown.push(self.name.clone());
            return false;
        }
        let at = self.matcher.find(line).ok().flatten().map_or(0, |found| found.start());
        let line = excerpt(String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']), at, MAX_LINE_BYTES);
        let _ = writeln!(self.text, "{}{mark}{}{mark}{line}", self.name, number.unwrap_or(0));
        true
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        Ok(self.add(found.line_number(), ':', found.bytes()))
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> io::Result<bool> {
        Ok(self.add(near.line_number(), '-', near.bytes()))
    }
}
