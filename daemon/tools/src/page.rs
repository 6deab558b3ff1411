//! Shows a stretch of numbered lines, within a fixed size.

use std::fmt::Write;

use crate::{Refusal, refuse};

const DEFAULT_LINES: usize = 2000;

const MAX_LINE_BYTES: usize = 2000;

/// `limit` lines of `text` from line `offset`, and a note on whatever was left out.
pub fn page(text: &str, offset: Option<usize>, limit: Option<usize>, max_bytes: usize) -> Result<String, Refusal> {
    let (first, total) = (offset.unwrap_or(1).max(1), text.lines().count());
    if total == 0 {
        return Ok("(empty)".into());
    }
    if first > total {
        return refuse(format!("offset {first} is past the end: there are {total} lines."));
    }
    let limit = limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LINES);
    let (mut page, mut last, mut shortened) = (String::new(), first, false);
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

/// The part of a line near byte `around`, saying so if that is not all of it.
pub fn excerpt(line: &str, around: usize, max_bytes: usize) -> String {
    if line.len() <= max_bytes {
        return line.into();
    }
    let start = line.floor_char_boundary(around.saturating_sub(max_bytes / 4));
    let end = line.floor_char_boundary(start + max_bytes);
    let lead = if start > 0 { "…" } else { "" };
    format!("{lead}{}… [line shortened from {} bytes]", &line[start..end], line.len())
}
