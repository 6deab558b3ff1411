//! `grep`.

use reasonix_base::files;
use schemars::JsonSchema;
use serde::Deserialize;

use super::walk::{FilePattern, unless_interrupted, walk_files};
use crate::{
    context::CallContext,
    output::{Refusal, ToolOutput},
    text::search::TextSearch,
};

const MAX_BYTES: usize = 16_000;
const MAX_CONTEXT_LINES: usize = 20;

/// Search file contents with a regular expression; (?i) ignores case. Skips what git ignores.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Grep {
    pattern: String,
    /// File or folder to search.
    pub(crate) path: Option<String>,
    /// Only files that match, such as *.rs.
    glob: Option<String>,
    /// Lines to show around each match.
    context: Option<usize>,
}

impl Grep {
    pub(crate) fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        context.existing_path()?;
        let only = match self.glob.as_deref() {
            None | Some("") => None,
            Some(glob) => Some(FilePattern::new(glob, context)?),
        };
        let context_lines = self.context.unwrap_or(0).min(MAX_CONTEXT_LINES);
        let mut search =
            TextSearch::new(&self.pattern, context_lines, MAX_BYTES.min(context.output_cap)).map_err(|error| {
                Refusal::mistake(format!(
                    "{error}\nPut a backslash before characters such as ( [ {{ to match them as they are."
                ))
            })?;
        for entry in
            walk_files(context, "grep").filter(|entry| only.as_ref().is_none_or(|only| only.matches(entry.path())))
        {
            // A file that cannot be read has no matches.
            let Ok(file) = files::open(entry.path()) else { continue };
            search.search_file(context.gate.workspace.name_path(entry.into_path()).name, &file);
            if search.is_full() {
                break;
            }
        }
        Ok(unless_interrupted(context, search.into_report()))
    }
}
