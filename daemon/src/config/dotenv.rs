//! Reads `.env`: `KEY=value` lines with optional `export`, quotes and comments.
//!
//! The dotenv crates expand `$NAME` from the daemon's environment, which would corrupt a key that holds a `$`.

use std::path::Path;

use reasonix_proto::{Environment, Problem};

use super::file::mistake;

pub fn parse(path: &Path, text: &str) -> Result<Environment, Problem> {
    let (mut variables, mut offset) = (Environment::new(), 0);
    for line in text.split_inclusive('\n') {
        let content = line.trim();
        if !content.is_empty() && !content.starts_with('#') {
            let (name, value) = assignment(content).map_err(|cause| mistake(path, text, offset, cause))?;
            variables.insert(name.into(), value.into());
        }
        offset += line.len();
    }
    Ok(variables)
}

fn assignment(line: &str) -> Result<(&str, &str), &'static str> {
    let line = line.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(line);
    let (name, value) = line.split_once('=').ok_or("expected NAME=value")?;
    let (name, value) = (name.trim(), value.trim());
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return Err("a name may have only letters, digits and `_`");
    }
    match value.chars().next() {
        Some(quote @ ('"' | '\'')) => Ok((name, value[1..].split_once(quote).ok_or("the quote is not closed")?.0)),
        Some('“' | '‘' | '”' | '’') => Err("the value is in curly quotes; use straight ones"),
        _ => {
            let comment = value.match_indices('#').find(|(at, _)| value[..*at].ends_with([' ', '\t']));
            Ok((name, comment.map_or(value, |(at, _)| value[..at].trim_end())))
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
