//! Finds the tests inside a Rust source file, and puts those of one version into another.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use super::added_cases::{only_adds_cases, takes_over_runner};

/// A source file, with where its tests are.
pub(super) struct RustSource<'a> {
    text: &'a str,
    /// The outermost items that are marked `#[test]`, `#[cfg(test)]` or the like, in order.
    items: Vec<TestItem>,
    /// Where each block ends, by what its header and those around it say.
    block_ends: HashMap<String, usize>,
    /// The examples in its doc comments, which Cargo runs too.
    examples: Vec<String>,
}

struct TestItem {
    /// From its first attribute to its end.
    span: Range<usize>,
    /// The key of the block that it is in, which is empty at the top.
    block: String,
}

/// Tells tests apart by their text, however it is laid out.
fn fingerprint(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The fingerprint of every test in these files.
pub(super) fn fingerprints<'a>(sources: impl Iterator<Item = &'a RustSource<'a>>) -> HashSet<String> {
    sources.flat_map(RustSource::tests).map(fingerprint).collect()
}

impl<'a> RustSource<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut source = Self { text, items: Vec::new(), block_ends: HashMap::new(), examples: examples_in(text) };
        let marks = punctuation(text);
        let (mut blocks, mut item_start, mut nth) = (vec![String::new()], 0, 0);
        while let Some(&(offset, mark)) = marks.get(nth) {
            let block = blocks.last().cloned().unwrap_or_default();
            match mark {
                b'#' if text[offset..].starts_with("#[") => {
                    nth = closing_mark(&marks, nth + 1);
                    if marks.get(nth).is_some_and(|(end, _)| marks_test(&text[offset + 2..*end])) {
                        nth = end_of_item(&marks, nth + 1);
                        let end = marks.get(nth).map_or(text.len(), |(end, _)| end + 1);
                        source.items.push(TestItem { span: item_start..end, block });
                        item_start = end;
                    }
                }
                b'#' if text[offset..].starts_with("#![") => {
                    nth = closing_mark(&marks, nth + 1);
                    item_start = marks.get(nth).map_or(text.len(), |(end, _)| end + 1);
                }
                b'{' => {
                    blocks.push(block + "/" + &fingerprint(text[item_start..offset].lines().last().unwrap_or_default()))
                }
                b'}' if blocks.len() > 1 => source.block_ends.extend(blocks.pop().map(|block| (block, offset))),
                _ => {}
            }
            if b"{};".contains(&mark) {
                item_start = offset + 1;
            }
            nth += 1;
        }
        // A module's own doc comment is no part of the item that follows it.
        for item in &mut source.items {
            let lines = text[item.span.clone()].split_inclusive('\n');
            item.span.start += lines
                .take_while(|line| line.trim().is_empty() || line.trim_start().starts_with("//!"))
                .map(str::len)
                .sum::<usize>();
        }
        source
    }

    fn item_texts(&self) -> impl Iterator<Item = &str> {
        self.items.iter().map(|item| &self.text[item.span.clone()])
    }

    fn tests(&self) -> impl Iterator<Item = &str> {
        self.item_texts().chain(self.examples.iter().map(String::as_str))
    }

    pub fn has_same_tests_as(&self, other: &Self) -> bool {
        self.tests().map(fingerprint).eq(other.tests().map(fingerprint))
    }

    pub fn has_same_code_as(&self, other: &Self) -> bool {
        let code = |source: &Self| fingerprint(&source.edited(|_| false, Vec::new()));
        code(self) == code(other)
    }

    /// Whether `after` has done more to this file's tests than add to them, or move them to the files of `all_after`.
    pub fn has_tests_changed_in(&self, after: &Self, all_after: &HashSet<String>) -> bool {
        let is_kept = |test: &str| all_after.contains(&fingerprint(test));
        let takeovers = |source: &Self| source.item_texts().filter(|test| takes_over_runner(test)).count();
        !self.examples.iter().all(|example| is_kept(example))
            || !self.item_texts().all(|old| is_kept(old) || after.item_texts().any(|new| only_adds_cases(old, new)))
            || takeovers(after) > takeovers(self)
    }

    /// This file with the tests of `other` in place of its own. A test that is among both `wanted` and `present` stays
    /// where it is, in this file or another.
    pub fn with_tests_of(&self, other: &Self, wanted: &HashSet<String>, present: &HashSet<String>) -> String {
        let is_missing = |test: &str| !present.contains(&fingerprint(test));
        let mut insertions = Vec::new();
        for (item, test) in other.items.iter().zip(other.item_texts()).filter(|(_, test)| is_missing(test)) {
            insertions
                .push((self.block_ends.get(&item.block).copied().unwrap_or(self.text.len()), format!("\n{test}\n")));
        }
        for (nth, example) in other.examples.iter().filter(|example| is_missing(example)).enumerate() {
            let comment: String = example.lines().map(|line| format!("///{line}\n")).collect();
            insertions
                .push((self.text.len(), format!("\n{comment}#[cfg(doctest)]\nstruct ExampleOfAnotherVersion{nth};\n")));
        }
        self.edited(|test| wanted.contains(&fingerprint(test)), insertions)
    }

    /// The text with only the test items that `is_kept`, and with each insertion at its offset.
    fn edited(&self, is_kept: impl Fn(&str) -> bool, insertions: Vec<(usize, String)>) -> String {
        let removed = self.items.iter().filter(|item| !is_kept(&self.text[item.span.clone()]));
        let mut edits: Vec<(Range<usize>, String)> = removed.map(|item| (item.span.clone(), String::new())).collect();
        edits.extend(insertions.into_iter().map(|(offset, text)| (offset..offset, text)));
        edits.sort_by_key(|(span, _)| span.start);
        let (mut text, mut copied_up_to) = (String::new(), 0);
        for (span, replacement) in edits {
            text.extend([&self.text[copied_up_to..span.start.max(copied_up_to)], &replacement]);
            copied_up_to = span.end.max(copied_up_to);
        }
        text + &self.text[copied_up_to..]
    }
}

/// Whether an attribute, given without its brackets, is that of a test or of code that only tests have.
fn marks_test(attribute: &str) -> bool {
    let attribute = fingerprint(attribute);
    let name = attribute.split('(').next().unwrap_or_default();
    let is_required = |conditions: &str| conditions.split([',', ')']).any(|condition| condition == "test");
    ["test", "rstest", "test_case"].contains(&name.rsplit("::").next().unwrap_or_default())
        || attribute == "cfg(test)"
        || attribute.strip_prefix("cfg(all(").is_some_and(is_required)
}

/// The position in `marks` of the bracket that closes the one at `opening`.
fn closing_mark(marks: &[(usize, u8)], opening: usize) -> usize {
    let mut depth = 0;
    let closes = |(_, mark): &(usize, u8)| {
        depth += i32::from(b"{[(".contains(mark)) - i32::from(b"}])".contains(mark));
        depth <= 0
    };
    marks.iter().skip(opening).position(closes).map_or(marks.len(), |length| opening + length)
}

/// The position in `marks` of the last mark of the item, field or statement that goes on at `nth`.
fn end_of_item(marks: &[(usize, u8)], mut nth: usize) -> usize {
    while let Some((_, mark)) = marks.get(nth) {
        match mark {
            b';' => break,
            b'}' | b']' | b')' => return nth - 1,
            b'{' => {
                let end = closing_mark(marks, nth);
                return end + usize::from(marks.get(end + 1).is_some_and(|next| *next == (marks[end].0 + 1, b';')));
            }
            b'[' | b'(' => nth = closing_mark(marks, nth) + 1,
            _ => nth += 1,
        }
    }
    nth
}

/// The offset of each bracket, `#` and `;` that is outside of comments and literals.
fn punctuation(text: &str) -> Vec<(usize, u8)> {
    let bytes = text.as_bytes();
    let (mut marks, mut offset) = (Vec::new(), 0);
    while offset < bytes.len() {
        offset += match &bytes[offset..] {
            rest @ [b'/', b'/', ..] => length_up_to(rest, b"\n"),
            rest @ [b'/', b'*', ..] => length_of_block_comment(rest),
            rest @ [b'"', ..] => length_of_string(rest),
            [b'\'', b'\\', _, rest @ ..] => 3 + length_up_to(rest, b"'"),
            [b'\'', _, b'\'', ..] => 3,
            [b'r', rest @ ..] => {
                let hashes = rest.iter().take_while(|byte| **byte == b'#').count();
                match rest[hashes..].strip_prefix(b"\"") {
                    Some(content) => 2 + hashes + length_up_to(content, &[b"\"", &rest[..hashes]].concat()),
                    None => 1 + hashes,
                }
            }
            [mark, ..] if b"#{}[]();".contains(mark) => {
                marks.push((offset, *mark));
                1
            }
            _ => 1,
        };
    }
    marks
}

/// How many bytes there are up to and with the first `end`, or else in all.
fn length_up_to(bytes: &[u8], end: &[u8]) -> usize {
    bytes.windows(end.len()).position(|part| part == end).map_or(bytes.len(), |start| start + end.len())
}

fn length_of_string(bytes: &[u8]) -> usize {
    let mut length = 1;
    while let Some(byte) = bytes.get(length).filter(|byte| **byte != b'"') {
        length += if *byte == b'\\' { 2 } else { 1 };
    }
    length + 1
}

fn length_of_block_comment(bytes: &[u8]) -> usize {
    let (mut length, mut depth) = (2, 1);
    while depth > 0 && length < bytes.len() {
        match bytes[length..] {
            [b'/', b'*', ..] => (length, depth) = (length + 2, depth + 1),
            [b'*', b'/', ..] => (length, depth) = (length + 2, depth - 1),
            _ => length += 1,
        }
    }
    length
}

/// Each fenced block of the doc comments that is run as a test, with its fences and without the comment marks.
fn examples_in(text: &str) -> Vec<String> {
    let (mut examples, mut open) = (Vec::new(), None::<String>);
    for line in
        text.lines().map(str::trim_start).filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!")))
    {
        let is_fence = line.trim_start().starts_with("```");
        match open.take() {
            Some(example) if is_fence => examples.push(example + line),
            Some(example) => open = Some(format!("{example}{line}\n")),
            None => open = is_fence.then(|| format!("{line}\n")),
        }
    }
    let is_run = |example: &String| {
        let tags = example.lines().next().unwrap_or_default().trim().trim_start_matches('`');
        tags.split(',').all(|tag| ["", "rust", "should_panic", "compile_fail", "no_run"].contains(&tag.trim()))
    };
    examples.into_iter().filter(is_run).collect()
}
