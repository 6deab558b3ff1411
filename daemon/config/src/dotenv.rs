//! Reads `.env`: `KEY=value` lines with optional `export`, quotes and comments.
//!
//! The dotenv crates expand `$NAME` from the daemon's environment, which would corrupt a key that holds a `$`.

use std::path::Path;

use reasonix_proto::{Environment, Problem};

use crate::text::TextMistake;

pub(crate) const DOTENV: &str = ".env";

/// What is wrong with a line. No message quotes the line, since it may hold a key.
#[derive(Debug, thiserror::Error)]
enum DotenvError {
    #[error("expected NAME=value")]
    NoAssignment,
    #[error("a name may have only letters, digits and `_`")]
    InvalidName,
    #[error("the quote is not closed")]
    UnclosedQuote,
    #[error("the value is in curly quotes; use straight ones")]
    CurlyQuotes,
}

struct ParsedAssignment<'a> {
    name: &'a str,
    value: &'a str,
    /// The lines that follow the assignment.
    rest: &'a str,
}

/// The variables in `text`. The first line that cannot be read is an error.
pub(crate) fn parse(path: &Path, text: &str) -> Result<Environment, Problem> {
    variables(text).collect::<Result<_, _>>().map_err(|mistake| mistake.in_file(path, text))
}

/// The variables in `text`, passing over the lines that cannot be read.
pub(crate) fn parse_leniently(text: &str) -> Environment {
    variables(text).flatten().collect()
}

/// Every value that `text` gives a variable, with those that a later line replaces and those in comments.
pub(crate) fn every_assignment(text: &str) -> impl Iterator<Item = (String, String)> {
    let comments = text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
    variables(text).chain(comments.flat_map(|comment| variables(comment.trim_start_matches('#')))).flatten()
}

fn variables(text: &str) -> impl Iterator<Item = Result<(String, String), TextMistake>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        while rest.starts_with('#') {
            rest = after_first_line(rest).trim_start();
        }
        if rest.is_empty() {
            return None;
        }
        Some(match parse_assignment(rest) {
            Ok(assignment) => {
                rest = assignment.rest;
                Ok((assignment.name.into(), assignment.value.into()))
            }
            Err(error) => {
                let offset = text.len() - rest.len();
                rest = after_first_line(rest);
                Err(TextMistake::new(offset, error))
            }
        })
    })
}

fn first_line(text: &str) -> &str {
    text.split_once('\n').map_or(text, |(line, _)| line)
}

fn after_first_line(text: &str) -> &str {
    text.split_once('\n').map_or("", |(_, rest)| rest)
}

/// Parses the assignment that `text` begins with.
fn parse_assignment(text: &str) -> Result<ParsedAssignment<'_>, DotenvError> {
    let text = text.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(text);
    let (name, _) = first_line(text).split_once('=').ok_or(DotenvError::NoAssignment)?;
    let from_value = text[name.len() + 1..].trim_start_matches(|c: char| c != '\n' && c.is_whitespace());
    let name = name.trim();
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return Err(DotenvError::InvalidName);
    }
    match from_value.chars().next() {
        Some(quote @ ('"' | '\'')) => {
            // A quote on a later line that has more words after it opens another value, and does not close this one.
            let is_closed = |(value, more): &(&str, &str)| {
                !value.contains('\n') || first_line(more).trim().chars().next().is_none_or(|c| c == '#')
            };
            let quoted = &from_value[1..];
            let is_escaped = |at: &usize| quote == '"' && quoted[..*at].ends_with('\\');
            // A Windows path may end in a backslash.
            let on_first_line = first_line(quoted).match_indices(quote).map(|(at, _)| at).find(|at| !is_escaped(at));
            let end = on_first_line.or_else(|| quoted.find(quote));
            let (value, more) =
                end.map(|at| (&quoted[..at], &quoted[at + 1..])).filter(is_closed).ok_or(DotenvError::UnclosedQuote)?;
            Ok(ParsedAssignment { name, value, rest: after_first_line(more) })
        }
        Some('“' | '‘' | '”' | '’') => Err(DotenvError::CurlyQuotes),
        _ => {
            let line = first_line(from_value);
            let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with([' ', '\t']));
            let value = comment.map_or(line, |(at, _)| &line[..at]).trim_end();
            Ok(ParsedAssignment { name, value, rest: after_first_line(from_value) })
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn check(text: &str, expected: Result<&str, &str>) {
        let parsed =
            parse(Path::new(".env"), text).map(|found| found["KEY"].clone()).map_err(|problem| problem.message);
        assert_eq!(parsed.as_deref().map_err(String::as_str), expected, "{text:?}");
    }

    #[test]
    fn lines_are_read_as_people_write_them() {
        check("KEY=a", Ok("a"));
        check("# note\n\n  export KEY = a  # mine\n", Ok("a"));
        check("KEY=\"a # b\" # c", Ok("a # b"));
        check(r#"KEY="a \"b\"" # c"#, Ok(r#"a \"b\""#));
        check(r#"KEY="C:\a\""#, Ok(r"C:\a\"));
        check("KEY='$HOME'", Ok("$HOME"));
        check("KEY=a$b#c==", Ok("a$b#c=="));
        check("KEY=a\nKEY=b", Ok("b"));
        check("A=1\nsk-secret", Err(".env, line 2: expected NAME=value"));
        check("KEY=\"a", Err(".env, line 1: the quote is not closed"));
        check("KEY=\"a\nB=c\n\" # pem\nD=", Ok("a\nB=c\n"));
        check("KEY=\nB=c", Ok(""));
        check("\nKEY=\"a\nB=\"c\"", Err(".env, line 2: the quote is not closed"));
        assert_eq!(Vec::from_iter(parse_leniently("A='open\nsource other\nB='b'").into_keys()), ["B"]);
        check("KEY=“a”", Err(".env, line 1: the value is in curly quotes; use straight ones"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_is_read_or_refused_and_a_quoted_value_is_kept(noise in "[A-Z =#'\"\\\\\n$é]{0,30}", value in "[a-z #\"$=é]{0,20}") {
            let _ = parse(Path::new(".env"), &noise);
            prop_assert_eq!(&parse(Path::new(".env"), &format!("export A='{value}' # remark")).unwrap()["A"], &value);
        }
    }
}
