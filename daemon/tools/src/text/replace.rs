//! One exact replacement in a text.

use std::fmt;

use reasonix_base::files::MAX_BYTES;
use schemars::JsonSchema;
use serde::Deserialize;

use super::nearest::nearest_lines;

const MAX_LISTED_LINES: usize = 10;

// This is part of the arguments of `edit_file` and `multi_edit`, so a doc comment here would be sent to the model.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Edit {
    pub(crate) old_string: String,
    pub(crate) new_string: String,
    pub(crate) replace_all: Option<bool>,
}

/// Why a replacement was not made, in words for the model.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EditError {
    #[error("old_string is empty. To insert, replace a line with itself and the new text.")]
    Empty,
    #[error("old_string and new_string are the same.")]
    NoChange,
    #[error("old_string is not in the file, and nothing like it is. Read the file again.")]
    NotFound,
    #[error("old_string is not in the file. The nearest text is below; copy it exactly.\n{nearest}")]
    NotExact { nearest: String },
    #[error("old_string matches {} times, at {}. Add lines around it, or set replace_all.", .0.0.len(), .0)]
    Ambiguous(LineNumbers),
    #[error("it would grow past {} MiB.", MAX_BYTES >> 20)]
    TooLarge,
}

impl Edit {
    /// Makes the replacement in a text whose lines end in `\n`, and gives the line on which each match began.
    pub(crate) fn apply(&self, content: &mut String) -> Result<LineNumbers, EditError> {
        let old = self.old_string.replace("\r\n", "\n");
        let new = self.new_string.replace("\r\n", "\n");
        if old.is_empty() {
            return Err(EditError::Empty);
        }
        if old == new {
            return Err(EditError::NoChange);
        }
        let mut starts: Vec<usize> = content.match_indices(&old).map(|(start, _)| start).collect();
        let Some(&first) = starts.first() else {
            return Err(
                nearest_lines(content, &old).map_or(EditError::NotFound, |nearest| EditError::NotExact { nearest })
            );
        };
        let must_be_unique = self.replace_all != Some(true);
        if must_be_unique && starts.len() == 1 {
            // `match_indices` passes over a match that overlaps the first.
            starts.extend(content.rfind(&old).filter(|last| *last != first));
        }
        let lines = LineNumbers::at(content, &starts);
        if must_be_unique && starts.len() > 1 {
            return Err(EditError::Ambiguous(lines));
        }
        if (content.len() + starts.len() * new.len()) as u64 > MAX_BYTES {
            return Err(EditError::TooLarge);
        }
        *content = content.replace(&old, &new);
        Ok(lines)
    }
}

/// The line of each match. It is displayed as `line 3` or `lines 3, 8`.
#[derive(Debug, Default)]
pub(crate) struct LineNumbers(Vec<usize>);

impl LineNumbers {
    /// `offsets` are in ascending order.
    fn at(content: &str, offsets: &[usize]) -> Self {
        let mut line = 1;
        let mut counted_up_to = 0;
        let line_at = |offset: &usize| {
            line += content[counted_up_to..*offset].matches('\n').count();
            counted_up_to = *offset;
            line
        };
        Self(offsets.iter().map(line_at).collect())
    }

    pub(crate) fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}

impl fmt::Display for LineNumbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = self.0.clone();
        lines.dedup();
        let listed = lines.iter().take(MAX_LISTED_LINES).map(usize::to_string).collect::<Vec<_>>().join(", ");
        match lines.len() {
            1 => write!(f, "line {listed}"),
            ..=MAX_LISTED_LINES => write!(f, "lines {listed}"),
            count => write!(f, "lines {listed} and {} more", count - MAX_LISTED_LINES),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(old: &str, new: &str) -> Edit {
        Edit { old_string: old.into(), new_string: new.into(), replace_all: None }
    }

    /// `report` is the lines that were changed, or the start of the error.
    #[track_caller]
    fn check(before: &str, edit: Edit, after: &str, report: &str) {
        let mut content = before.to_owned();
        match edit.apply(&mut content) {
            Ok(lines) => assert_eq!(lines.to_string(), report),
            Err(error) => assert!(error.to_string().starts_with(report), "{error}"),
        }
        assert_eq!(content, after);
    }

    #[test]
    fn a_replacement_is_not_a_pattern() {
        check("x OLD y", edit("OLD", r"$& $$ $' $1 ${n} \1"), r"x $& $$ $' $1 ${n} \1 y", "line 1");
    }

    #[test]
    fn an_edit_must_be_unique_and_change_something() {
        check("a\nb\na\n", edit("a", "c"), "a\nb\na\n", "old_string matches 2 times, at lines 1, 3.");
        check("aaa", edit("aa", "c"), "aaa", "old_string matches 2 times, at line 1.");
        check("abc", edit("", "c"), "abc", "old_string is empty");
        check("a\nb", edit("a\r\nb", "a\nb"), "a\nb", "old_string and new_string are the same");
    }

    #[test]
    fn all_matches_are_replaced_on_request() {
        let all = Edit { replace_all: Some(true), ..edit("a", "b") };
        check(&"a a\n".repeat(12), all, &"b b\n".repeat(12), "lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 and 2 more");
    }

    #[test]
    fn a_miss_shows_the_nearest_lines_and_no_others() {
        let code = "use a;\n\nfn one() {}\n\nfn total(items: &[u32]) -> u32 {\n\titems.iter().sum()\n}\n";
        let shown = "old_string is not in the file. The nearest text is below; copy it exactly.\n\
                     4\t\n5\tfn total(items: &[u32]) -> u32 {\n6\t\titems.iter().sum()\n7\t}";
        check(code, edit("fn total(items: &[i32]) -> i32 {\n    items.iter().sum()", "x"), code, shown);
        check(code, edit("zzzz", "x"), code, "old_string is not in the file, and nothing like it is.");
    }
}
