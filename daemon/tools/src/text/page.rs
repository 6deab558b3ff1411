//! Shows a part of a long text, within a fixed size.

use std::fmt::Write;

use crate::output::{Refusal, refuse};

const DEFAULT_LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 2000;

/// `limit` numbered lines of `text` from line `offset`, and a note on whatever was left out.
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
    let mut page = String::new();
    let mut last = first;
    let mut shortened = false;
    for (number, line) in (1..).zip(text.lines()).skip(first - 1).take(limit) {
        if !page.is_empty() && page.len() + line.len().min(MAX_LINE_BYTES) > max_bytes {
            break;
        }
        shortened |= line.len() > MAX_LINE_BYTES;
        let _ = writeln!(page, "{number}\t{}", excerpt(line, 0, MAX_LINE_BYTES));
        last = number;
    }
    if shortened {
        page.push_str("[Long lines were shortened. A command such as `cut -c 2001-4000` shows more of them.]\n");
    }
    if last < total {
        let _ = writeln!(page, "[Lines {first}-{last} of {total}. For more, use offset {}.]", last + 1);
    }
    page.pop();
    Ok(page)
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
        let first_lines: String = (1..=2000).map(|number| format!("{number}\tn{number}\n")).collect();
        check(page(None, None), &format!("{first_lines}[Lines 1-2000 of 2500. For more, use offset 2001.]"));
        check(page(Some(2499), Some(5)), "2499\tn2499\n2500\tn2500");
        check(page(Some(7), Some(1)), "7\tn7\n[Lines 7-7 of 2500. For more, use offset 8.]");
        check(page(Some(9000), Some(1)), "Error: offset 9000 is past the end: there are 2500 lines.");
        check(page_of_lines(&text, None, None, 1), "1\tn1\n[Lines 1-1 of 2500. For more, use offset 2.]");
        check(page_of_lines("", None, None, 100), "(empty)");
    }

    #[test]
    fn bytes_come_in_pages_of_whole_characters() {
        check(page_of_bytes("éééééé", 0, 5), "éé\n[Bytes 0-4 of 12. For more, use offset 4.]");
        check(page_of_bytes("éééééé", 7, 5), "ééé");
        check(page_of_bytes("éééééé", 13, 5), "Error: offset 13 is past the end: there are 12 bytes.");
    }
}
