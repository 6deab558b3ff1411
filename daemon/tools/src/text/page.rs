//! Shows a part of a long text, within a fixed size.

use std::fmt::Write;

use crate::output::{Refusal, refuse};

const DEFAULT_LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 2000;
/// A page of up to this many lines has a number on each, since its reader is after a particular line.
const MAX_FULLY_NUMBERED_LINES: usize = 50;
/// A longer page has a number on its first line and on each tenth. A number on each would be a large part of its tokens.
const NUMBERING_INTERVAL: usize = 10;

/// `limit` lines of `text` from line `offset`, with line numbers, and a note on whatever was left out.
pub(crate) fn page_of_lines(
    text: &str,
    offset: Option<usize>,
    limit: Option<usize>,
    max_bytes: usize,
) -> Result<String, Refusal> {
    let first = offset.unwrap_or(1).max(1);
    let total = text.lines().count();
    if total == 0 {
        return Ok("(empty)".into());
    }
    if first > total {
        return refuse(format!("offset {first} is past the end: there are {total} lines."));
    }
    let limit = limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LINES);
    let (mut lines, mut size) = (Vec::new(), 0);
    for (number, line) in (1_usize..).zip(text.lines()).skip(first - 1).take(limit) {
        size += format!("{number}\t\n").len() + line.len().min(MAX_LINE_BYTES);
        if !lines.is_empty() && size > max_bytes {
            break;
        }
        lines.push((number, line));
    }
    // A line of its own that begins like a number, as in a table, could be taken for one.
    let numbers_each = lines.len() <= MAX_FULLY_NUMBERED_LINES || lines.iter().any(|(_, line)| looks_numbered(line));
    let mut page = String::new();
    for &(number, line) in &lines {
        if numbers_each || number == first || number.is_multiple_of(NUMBERING_INTERVAL) {
            let _ = write!(page, "{number}\t");
        }
        let _ = writeln!(page, "{}", excerpt(line, 0, MAX_LINE_BYTES));
    }
    let last = first + lines.len() - 1;
    if lines.iter().any(|(_, line)| line.len() > MAX_LINE_BYTES) {
        page.push_str("[Long lines were shortened. A command such as `cut -c 2001-4000` shows more of them.]\n");
    }
    if last < total {
        let _ = writeln!(page, "[Lines {first}-{last} of {total}. For more, use offset {}.]", last + 1);
    }
    page.pop();
    Ok(page)
}

fn looks_numbered(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < line.len() && rest.starts_with('\t')
}

/// About `max_bytes` of `text` from byte `offset`, exactly as it is. An output that was once shown whole fits one page.
pub(crate) fn page_of_bytes(text: &str, offset: usize, max_bytes: usize) -> Result<String, Refusal> {
    let total = text.len();
    if offset > total {
        return refuse(format!("offset {offset} is past the end: there are {total} bytes."));
    }
    let start = text.floor_char_boundary(offset);
    if total - start <= max_bytes + max_bytes / 4 {
        return Ok(text[start..].into());
    }
    let end = text.floor_char_boundary(start + max_bytes);
    Ok(format!("{}\n[Bytes {start}-{end} of {total}. For more, use offset {end}.]", &text[start..end]))
}

/// The part of a line near byte `around`, saying so if that is not all of it.
pub(super) fn excerpt(line: &str, around: usize, max_bytes: usize) -> String {
    if line.len() <= max_bytes {
        return line.into();
    }
    let start = line.floor_char_boundary(around.saturating_sub(max_bytes / 4));
    let end = line.floor_char_boundary(start + max_bytes);
    let lead = if start > 0 { "…" } else { "" };
    format!("{lead}{}… [line shortened from {} bytes]", &line[start..end], line.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(page: Result<String, Refusal>, expected: &str) {
        assert_eq!(page.unwrap_or_else(|refusal| refusal.to_string()), expected);
    }

    #[test]
    fn lines_come_in_pages() {
        let text: String = (1..=2500).map(|number| format!("n{number}\n")).collect();
        let page = |offset, limit| page_of_lines(&text, offset, limit, 40_000);
        assert!(page(None, None).unwrap().ends_with("n2000\n[Lines 1-2000 of 2500. For more, use offset 2001.]"));
        check(page(Some(2499), Some(5)), "2499\tn2499\n2500\tn2500");
        check(page(Some(7), Some(1)), "7\tn7\n[Lines 7-7 of 2500. For more, use offset 8.]");
        check(page(Some(9000), Some(1)), "Error: offset 9000 is past the end: there are 2500 lines.");
        check(page_of_lines(&text, None, None, 1), "1\tn1\n[Lines 1-1 of 2500. For more, use offset 2.]");
        check(page_of_lines("", None, None, 100), "(empty)");
    }

    #[test]
    fn a_long_page_numbers_its_first_line_and_each_tenth_unless_that_could_mislead() {
        let start = |line: &str, limit| {
            let page = page_of_lines(&format!("{line}\n").repeat(100), Some(8), Some(limit), 40_000).unwrap();
            page.lines().take(4).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(start("\tx", 51), "8\t\tx \tx 10\t\tx \tx");
        assert_eq!(start("x", 50), "8\tx 9\tx 10\tx 11\tx");
        assert_eq!(start("1\tx", 51), "8\t1\tx 9\t1\tx 10\t1\tx 11\t1\tx");
    }

    #[test]
    fn bytes_come_in_pages_of_whole_characters() {
        check(page_of_bytes("éééééé", 0, 5), "éé\n[Bytes 0-4 of 12. For more, use offset 4.]");
        check(page_of_bytes("éééééé", 7, 5), "ééé");
        check(page_of_bytes("éééééé", 13, 5), "Error: offset 13 is past the end: there are 12 bytes.");
    }
}
