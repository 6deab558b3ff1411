//! `ls` and `glob`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::walk::{FilePattern, unless_interrupted, walk_files};
use crate::{
    context::CallContext,
    output::{Refusal, ToolOutput, cannot, refuse},
};

const MAX_ENTRIES: usize = 400;
const MAX_BYTES: usize = 20_000;

/// List a folder.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Ls {
    pub(crate) path: Option<String>,
}

/// Find files by a pattern such as *.rs or src/**/*.{ts,tsx}. Skips what git ignores.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Glob {
    pattern: String,
    /// Folder to search.
    pub(crate) path: Option<String>,
}

impl Ls {
    pub(crate) fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let folder = context.existing_path()?;
        if !folder.real.is_dir() {
            return refuse(format!("{} is a file. Use read_file to read it.", folder.name));
        }
        let describe = |entry: std::fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            match (entry.file_type(), std::fs::read_link(entry.path())) {
                (_, Ok(target)) => format!("{name} -> {}", target.display()),
                (Ok(kind), _) if kind.is_dir() => name + "/",
                _ => name,
            }
        };
        let workspace = &context.gate.workspace;
        let mut names = Vec::new();
        for layer in workspace.layers_of(&folder.real) {
            let entries = layer.read_dir().map_err(cannot("list", &folder.name))?.flatten();
            let is_shown =
                |entry: &std::fs::DirEntry| !workspace.is_in_overlay(&layer) || workspace.is_uppermost(&entry.path());
            names.extend(entries.filter(is_shown).map(describe));
        }
        names.sort();
        Ok(ToolOutput::ok(bounded_list(context, names.into_iter(), "(empty)", "Use glob to pick some.")))
    }
}

impl Glob {
    pub(crate) fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        context.existing_path()?;
        let pattern = FilePattern::new(&self.pattern, context)?;
        let found = walk_files(context, "glob").filter(|entry| pattern.matches(entry.path()));
        let names = found.map(|entry| context.gate.workspace.name_path(entry.into_path()).name);
        let if_empty = "No files match. Files that git ignores are skipped; ls shows them.";
        Ok(unless_interrupted(context, bounded_list(context, names, if_empty, "Narrow the pattern or the path.")))
    }
}

/// As many names as fit, one on each line. If some do not, it says how many, with `advice`.
fn bounded_list(
    context: &CallContext,
    mut names: impl Iterator<Item = String>,
    if_empty: &str,
    advice: &str,
) -> String {
    let mut shown = Vec::new();
    let mut bytes = 0;
    while shown.len() < MAX_ENTRIES
        && bytes < MAX_BYTES.min(context.output_cap)
        && let Some(name) = names.next()
    {
        bytes += name.len();
        shown.push(name);
    }
    match names.count() {
        0 if shown.is_empty() => if_empty.into(),
        0 => shown.join("\n"),
        more => format!("{}\n[{more} more not shown. {advice}]", shown.join("\n")),
    }
}
