//! Puts outside text into Markdown, so that no viewer takes it for markup.

use super::text::safe;

/// Text for a heading or a sentence: on one line, with each character that could be markup escaped.
pub fn inline(text: &str) -> String {
    let escape = |c: char| if "\\`*_[]<>&#!~|".contains(c) { format!("\\{c}") } else { c.to_string() };
    safe(text).replace('\n', " ").chars().map(escape).collect()
}

pub fn fenced(text: &str) -> String {
    fenced_as("text", text)
}

/// A code block whose fence is longer than any run of backticks in the text, so that the text cannot close it.
pub fn fenced_as(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", safe(text.trim_end()))
}
