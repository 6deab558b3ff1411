//! `ls` and `glob`, and the walk that they share with `grep`.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder};
use reasonix_proto::event::Outcome;
use reasonix_workspace::ResolvedPath;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{CallContext, Refusal, ToolOutput, cannot, refuse};

const MAX_ENTRIES: usize = 400;
const MAX_BYTES: usize = 20_000;

/// List a folder.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Ls {
    pub path: Option<String>,
}

/// Find files by a pattern such as *.rs or src/**/*.{ts,tsx}. Skips what git ignores.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Glob {
    pattern: String,
    /// Folder to search.
    pub path: Option<String>,
}

impl Ls {
    pub fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let folder = start(context)?;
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
        let mut names: Vec<String> =
            folder.real.read_dir().map_err(cannot("list", &folder.name))?.flatten().map(describe).collect();
        names.sort();
        Ok(ToolOutput::ok(bounded(context, names.into_iter(), "(empty)", "Use glob to pick some.")))
    }
}

impl Glob {
    pub fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let folder = start(context)?;
        let pattern = Pattern::new(&self.pattern, &folder.real)?;
        let found = walk(context, "glob").filter(|entry| pattern.matches(entry.path()));
        let names = found.map(|entry| context.gate.workspace.place(entry.into_path()).name);
        let none = "No files match. Files that git ignores are skipped; ls shows them.";
        Ok(unless_interrupted(context, bounded(context, names, none, "Narrow the pattern or the path.")))
    }
}

/// A glob as people mean it: one with no `/` matches a file's name at any depth.
pub struct Pattern<'a> {
    matcher: GlobMatcher,
    base: &'a Path,
}

impl<'a> Pattern<'a> {
    pub fn new(pattern: &str, base: &'a Path) -> Result<Self, Refusal> {
        let whole = match Path::new(pattern).strip_prefix(base) {
            Ok(inside) => inside.to_string_lossy().into(),
            Err(_) if pattern.contains('/') => pattern.trim_start_matches("./").into(),
            Err(_) => format!("**/{pattern}"),
        };
        let glob = GlobBuilder::new(&whole).literal_separator(true).build().map_err(cannot("use", "the glob"))?;
        Ok(Self { matcher: glob.compile_matcher(), base })
    }

    pub fn matches(&self, path: &Path) -> bool {
        path == self.base || self.matcher.is_match(path.strip_prefix(self.base).unwrap_or(path))
    }
}

pub fn start(context: &CallContext) -> Result<ResolvedPath, Refusal> {
    let place = context.place().clone();
    if place.real.exists() { Ok(place) } else { context.missing(&place) }
}

/// Everything but folders below the call's place that `tool` may show, in a fixed order, until the call is interrupted.
pub fn walk(context: &CallContext, tool: &str) -> impl Iterator<Item = DirEntry> {
    let root = &context.place().real;
    let mut builder = WalkBuilder::new(root);
    builder
        .hidden(false)
        .require_git(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git");
    let entries = builder.build().take_while(|_| !context.cancel.is_cancelled()).flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter(move |entry| entry.path() == root || context.gate.shows(tool, entry.path()))
}

pub fn unless_interrupted(context: &CallContext, output: String) -> ToolOutput {
    match context.cancel.is_cancelled() {
        true => ToolOutput::new(Outcome::Interrupted, "Interrupted before the search was done."),
        false => ToolOutput::ok(output),
    }
}

fn bounded(context: &CallContext, mut names: impl Iterator<Item = String>, none: &str, advice: &str) -> String {
    let (mut shown, mut bytes) = (Vec::new(), 0);
    while shown.len() < MAX_ENTRIES
        && bytes < MAX_BYTES.min(context.output_cap)
        && let Some(name) = names.next()
    {
        bytes += name.len();
        shown.push(name);
    }
    match names.count() {
        0 if shown.is_empty() => none.into(),
        0 => shown.join("\n"),
        more => format!("{}\n[{more} more not shown. {advice}]", shown.join("\n")),
    }
}
