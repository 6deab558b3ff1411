//! The walk through a folder that `glob` and `grep` share.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder};
use reasonix_proto::event::Outcome;
use reasonix_workspace::Workspace;

use crate::{
    context::CallContext,
    output::{Refusal, ToolOutput, cannot},
};

/// A glob below the call's path, as people mean it: one with no `/` matches a file's name at any depth.
pub(super) struct FilePattern<'a> {
    matcher: GlobMatcher,
    workspace: &'a Workspace,
    base: PathBuf,
}

impl<'a> FilePattern<'a> {
    pub(crate) fn new(pattern: &str, context: &'a CallContext) -> Result<Self, Refusal> {
        let workspace = &context.gate.workspace;
        let base = workspace.nominal(&context.path().real);
        let whole = match workspace.nominal(Path::new(pattern)).strip_prefix(&base) {
            Ok(inside) => inside.to_string_lossy().into(),
            Err(_) if pattern.contains('/') => pattern.trim_start_matches("./").into(),
            Err(_) => format!("**/{pattern}"),
        };
        let glob = GlobBuilder::new(&whole).literal_separator(true).build().map_err(cannot("use", "the glob"))?;
        Ok(Self { matcher: glob.compile_matcher(), workspace, base })
    }

    pub(crate) fn matches(&self, path: &Path) -> bool {
        let path = self.workspace.nominal(path);
        path == self.base || self.matcher.is_match(path.strip_prefix(&self.base).unwrap_or(&path))
    }
}

/// Everything but folders below the call's path that `tool` may show, in a fixed order, until the call is interrupted.
pub(super) fn walk_files(context: &CallContext, tool: &str) -> impl Iterator<Item = DirEntry> {
    let root = &context.path().real;
    let workspace = &context.gate.workspace;
    let mut builder = WalkBuilder::new(root);
    for lower_layer in workspace.layers_of(root).iter().skip(1) {
        builder.add(lower_layer);
    }
    let is_layered = workspace.is_in_overlay(root);
    builder
        .hidden(false)
        .require_git(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git");
    let entries = builder.build().take_while(|_| !context.cancel.is_cancelled()).flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter(move |entry| {
        entry.path() == root
            || (!is_layered || workspace.is_uppermost(entry.path())) && context.gate.shows(tool, entry.path())
    })
}

/// The output of a walk, which says nothing of what was found if the walk was cut short.
pub(super) fn unless_interrupted(context: &CallContext, output: String) -> ToolOutput {
    if context.cancel.is_cancelled() {
        ToolOutput::new(Outcome::Interrupted, "Interrupted before the search was done.")
    } else {
        ToolOutput::ok(output)
    }
}
