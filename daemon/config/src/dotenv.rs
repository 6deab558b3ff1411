//! Reads `.env`: `KEY=value` lines with optional `export`, quotes and comments.
//!
//! The dotenv crates expand `$NAME` from the daemon's environment, which would corrupt a key that holds a `$`.

use std::path::Path;

use reasonix_proto::{Environment, Problem};

use crate::file::mistake;

pub fn parse(path: &Path, text: &str) -> Result<Environment, Problem> {
    entries(text).map(|(offset, entry)| entry.map_err(|cause| mistake(path, text, offset, cause))).collect()
}

/// Passes over the lines that it cannot read.
pub fn skim(text: &str) -> Environment {
    entries(text).filter_map(|(_, entry)| entry.ok()).collect()
}

/// Each with where it begins.
fn entries(text: &str) -> impl Iterator<Item = (usize, Result<(String, String), &'static str>)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        while rest.starts_with('#') {
            rest = line_of(rest).1.trim_start();
        }
        let (offset, entry) = (text.len() - rest.len(), (!rest.is_empty()).then(|| assignment(rest))?);
        rest = entry.map_or(line_of(rest).1, |(.., after)| after);
        Some((offset, entry.map(|(name, value, _)| (name.into(), value.into()))))
    })
}

fn line_of(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// The name and the value that `text` begins with, and the lines that follow.
fn assignment(text: &str) -> Result<(&str, &str, &str), &'static str> {
    let text = text.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(text);
    let (name, _) = line_of(text).0.split_once('=').ok_or("expected NAME=value")?;
    let (name, value) =
        (name.trim(), text[name.len() + 1..].trim_start_matches(|c: char| c != '\n' && c.is_whitespace()));
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return Err("a name may have only letters, digits and `_`");
    }
    match value.chars().next() {
        Some(quote @ ('"' | '\'')) => {
            // With more words after it, a quote on a later line is that of another value.
            let ends_it = |(value, more): &(&str, &str)| {
                !value.contains('\n') || line_of(more).0.trim().chars().next().is_none_or(|c| c == '#')
            };
            let (value, more) = value[1..].split_once(quote).filter(ends_it).ok_or("the quote is not closed")?;
            Ok((name, value, line_of(more).1))
        }
        Some('“' | '‘' | '”' | '’') => Err("the value is in curly quotes; use straight ones"),
        _ => {
            let (value, after) = line_of(value);
            let comment = value.match_indices('#').find(|(at, _)| value[..*at].ends_with([' ', '\t']));
            Ok((name, comment.map_or(value, |(at, _)| &value[..at]).trim_end(), after))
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
        check("KEY='$HOME'", Ok("$HOME"));
        check("KEY=a$b#c==", Ok("a$b#c=="));
        check("KEY=a\nKEY=b", Ok("b"));
        check("A=1\nsk-secret", Err(".env, line 2: expected NAME=value"));
        check("KEY=\"a", Err(".env, line 1: the quote is not closed"));
        check("KEY=\"a\nB=c\n\" # pem\nD=", Ok("a\nB=c\n"));
        check("KEY=\nB=c", Ok(""));
        check("\nKEY=\"a\nB=\"c\"", Err(".env, line 2: the quote is not closed"));
        assert_eq!(Vec::from_iter(skim("A='open\nsource other\nB='b'").into_keys()), ["B"]);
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
