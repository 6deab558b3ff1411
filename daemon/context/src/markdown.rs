//! Reads the Markdown files that people write.

use std::path::Path;

use reasonix_config::{read_small_file, unreadable_file};
use reasonix_proto::Problem;
use reasonix_workspace::SourceText;

/// A file's text as `read_file` shows it, whatever its encoding and line ends. It is empty if the file does not exist.
pub(crate) fn read_markdown(path: &Path) -> Result<String, Problem> {
    let text = SourceText::decode(&read_small_file(path)?).ok_or_else(|| unreadable_file(path, "it is not text"))?;
    Ok(text.with_newlines().into_owned())
}

/// `text` with one space for each run of white space.
pub(crate) fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
