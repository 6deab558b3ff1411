//! Compares two versions of a text file, whatever their encodings.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::source_text::SourceText;

/// After this long, a comparison settles for a diff that may be larger than it need be.
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// One version of a text file. The default is that of a file which does not exist.
#[derive(Clone, Default)]
pub(super) struct VersionText {
    text: String,
    /// Whether the file is not UTF-8, so that `text` is not its bytes.
    is_converted: bool,
}

impl VersionText {
    /// `None` for a binary file.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        match str::from_utf8(bytes) {
            // A byte order mark stays, as a patch needs it.
            Ok(text) if !text.contains('\0') => Some(Self { text: text.into(), is_converted: false }),
            _ => Some(Self { text: SourceText::decode(bytes)?.into_text(), is_converted: true }),
        }
    }
}

/// A text file before and after a change.
pub(super) struct TextChange {
    pub(super) old: VersionText,
    pub(super) new: VersionText,
}

/// The lines of a patch that follow a file's `diff --git` header.
pub(super) struct Hunks {
    pub(super) text: String,
    /// How many lines were added, and how many removed.
    pub(super) line_counts: (usize, usize),
}

impl TextChange {
    /// Whether either version is not UTF-8, so that the hunks are for reading and cannot be applied.
    pub(super) fn is_converted(&self) -> bool {
        self.old.is_converted || self.new.is_converted
    }

    pub(super) fn hunks(&self, old_name: &str, new_name: &str, context_lines: usize) -> Hunks {
        // Git ends a line only at a newline, where `similar` would end one at a lone carriage return too.
        let [old, new] = [&self.old, &self.new].map(|version| version.text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = TextDiff::configure().timeout(TIME_LIMIT).newline_terminated(true).diff_slices(&old, &new);
        let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count();
        Hunks {
            text: diff.unified_diff().context_radius(context_lines).header(old_name, new_name).to_string(),
            line_counts: (count(ChangeTag::Insert), count(ChangeTag::Delete)),
        }
    }
}

impl Hunks {
    /// The hunks of a file whose bytes have changed. If its text has not, a line says so in their place.
    pub(super) fn or_encoding_note(self, old_name: &str, new_name: &str) -> String {
        if self.text.is_empty() {
            format!("Files {old_name} and {new_name} differ only in encoding\n")
        } else {
            self.text
        }
    }
}
