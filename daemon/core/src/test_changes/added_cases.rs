//! Tells whether a change to a text of tests only adds whole cases.
//!
//! That a change only inserts lines is not enough: `@skip`, an early `return` and a second test of the same name are
//! all insertions. So the new cases are taken out again, and what is left must be the old text.

use std::collections::HashSet;

/// What the first line of a case, or of a group of cases, begins with.
const CASE_STARTS: [&str; 13] = [
    "def test",
    "async def test",
    "class Test",
    "func Test",
    "func Benchmark",
    "func Example",
    "func Fuzz",
    "test(",
    "it(",
    "describe(",
    "test.each",
    "it.each",
    "t.Run(",
];
const IMPORT_STARTS: [&str; 3] = ["import ", "from ", "use "];
const IMPORT_KEYWORDS: [&str; 5] = ["import", "from", "use", "as", "type"];
/// With one of these, a new test can keep the others from running or from failing.
const RUNNER_TAKEOVERS: [&str; 7] =
    ["func TestMain(", "func init(", "os.Exit(", "os._exit(", "process.exit(", "process::exit(", "pytest.exit("];

/// Whether new test code could decide the outcome of tests other than its own.
pub(super) fn takes_over_runner(text: &str) -> bool {
    RUNNER_TAKEOVERS.iter().any(|sign| text.contains(sign))
}

pub(super) fn only_adds_cases(old: &str, new: &str) -> bool {
    let (old_lines, new_lines) = (filled_lines(old), filled_lines(new));
    let old_cases: HashSet<&str> = old_lines.iter().map(|line| case_name(line)).collect();
    let old_words: HashSet<&str> = words(old).collect();
    let mut expected = old_lines.iter().copied().peekable();
    let mut rest = &new_lines[..];
    while let Some(&line) = rest.first() {
        let length = match new_case_at_start(rest, &old_cases) {
            Some(length) if !rest[..length].iter().any(|line| takes_over_runner(line) || line.contains(".only")) => {
                length
            }
            _ if expected.next_if(|old| *old == line || widens_import(old, line, &old_words)).is_some() => 1,
            _ if imports_only_new_names(line, "", &old_words) => 1,
            _ => return false,
        };
        rest = &rest[length..];
    }
    expected.next().is_none()
}

fn filled_lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// What a second case must not share with the first, since it would then take that one's place.
fn case_name(line: &str) -> &str {
    let line = line.trim_start().trim_start_matches("async ");
    if ["def ", "class ", "func ", "fn "].iter().any(|start| line.starts_with(start)) {
        line.split(['(', ':']).next().unwrap_or(line).trim_end()
    } else {
        line
    }
}

/// How many of `lines` are a case that the old text lacks, with its comments, decorators and attributes.
fn new_case_at_start(lines: &[&str], old_cases: &HashSet<&str>) -> Option<usize> {
    let depth = indentation(lines.first()?);
    let is_inside = |line: &str| {
        indentation(line) > depth || indentation(line) == depth && line.trim_start().starts_with([')', '}', ']'])
    };
    let is_preamble = |line: &str| ["@", "#", "//"].iter().any(|start| line.trim_start().starts_with(start));
    if is_inside(lines[0]) {
        return None;
    }
    let header = lines.iter().position(|line| !is_preamble(line) && !is_inside(line))?;
    let (preamble, first) = (&lines[..header], lines[header].trim_start());
    let is_rust_test = preamble.iter().any(|line| line.contains("test]") || line.contains("test("));
    let is_case = CASE_STARTS.iter().any(|start| first.starts_with(start)) || is_rust_test && first.contains("fn ");
    if !is_case || indentation(lines[header]) != depth || old_cases.contains(case_name(first)) {
        return None;
    }
    Some(header + 1 + lines[header + 1..].iter().take_while(|line| is_inside(line)).count())
}

/// The module that an import of one line names, and the part of the line with the names that it brings in.
fn split_import(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    if !IMPORT_STARTS.iter().any(|start| line.starts_with(start)) || line.contains('*') {
        return None;
    }
    Some(match (line.split_once(" import "), line.rsplit_once(" from "), line.rsplit_once("::")) {
        (Some((module, names)), ..) | (_, Some((names, module)), _) | (.., Some((module, names))) => (module, names),
        _ => ("", line),
    })
}

/// Whether `line` is an import whose names are all either in `kept` or unknown to the old text.
fn imports_only_new_names(line: &str, kept: &str, old_words: &HashSet<&str>) -> bool {
    split_import(line).is_some_and(|(_, names)| {
        words(names).all(|name| {
            IMPORT_KEYWORDS.contains(&name) || !old_words.contains(name) || words(kept).any(|old| old == name)
        })
    })
}

fn widens_import(old: &str, new: &str, old_words: &HashSet<&str>) -> bool {
    let (Some((old_module, old_names)), Some((module, names))) = (split_import(old), split_import(new)) else {
        return false;
    };
    old_module == module
        && !words(names).any(|name| name == "as")
        && words(old_names).all(|old| words(names).any(|name| name == old))
        && imports_only_new_names(new, old_names, old_words)
}
