//! The diff of a session that works in place, made from its checkpoints.

use std::fs;

use reasonix_core::ChangedFiles;
use reasonix_proto::{
    change::Version,
    method::GoalDiff,
    review::{Diff, FileStat, FileStatus},
};
use reasonix_store::Blobs;

use super::{
    common::{NO_FILE, context_lines, file_stat, file_status, is_requested, seeing_only_binaries},
    text_change::{TextChange, VersionText},
};
use crate::git;

/// The net change to each file that a session has touched, in the form that `git diff` prints.
pub fn of_checkpoints(changed: &ChangedFiles, blobs: &Blobs, request: &GoalDiff) -> Diff {
    let mut files = Vec::new();
    let mut patch = String::new();
    let is_wanted = |path: &String| is_requested(request, path) && !changed.ignored.contains(path);
    for (path, &(before, after)) in changed.kept.iter().filter(|(path, _)| is_wanted(path)) {
        let file = CheckpointedFile { path, before, after, blobs };
        patch += &file.header();
        let lines = file.append_body(&mut patch, request);
        files.push(FileStat {
            shared: changed.shared.contains(path),
            ..file_stat(path, file_status(before, after), lines)
        });
    }
    let unkept = changed.unkept.iter().filter(|path| !changed.kept.contains_key(*path) && is_wanted(path));
    files.extend(unkept.map(|path| file_stat(path, FileStatus::Changed, None)));
    Diff { with: Vec::new(), files, patch: if request.files_only { None } else { Some(patch) } }
}

struct CheckpointedFile<'a> {
    path: &'a str,
    before: Option<Version>,
    after: Option<Version>,
    blobs: &'a Blobs,
}

impl CheckpointedFile<'_> {
    /// What the patch calls the file's old version and its new one.
    fn names(&self) -> [String; 2] {
        ["a", "b"].map(|side| quoted(&format!("{side}/{}", self.path)))
    }

    fn header(&self) -> String {
        let [old_name, new_name] = self.names();
        let modes = match (self.before.map(git_mode), self.after.map(git_mode)) {
            (None, Some(mode)) => format!("new file mode {mode}\n"),
            (Some(mode), None) => format!("deleted file mode {mode}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
            _ => String::new(),
        };
        format!("diff --git {old_name} {new_name}\n{modes}")
    }

    /// Appends all that follows the header. If the file is text, returns how many lines were added and removed.
    fn append_body(&self, patch: &mut String, request: &GoalDiff) -> Option<(usize, usize)> {
        let [old_name, new_name] = self.names();
        let old_name = if self.before.is_some() { &old_name } else { NO_FILE };
        let new_name = if self.after.is_some() { &new_name } else { NO_FILE };
        let Some(change) = self.text_change() else {
            *patch += &self.binary_body(old_name, new_name, request);
            return None;
        };
        let hunks = change.hunks(old_name, new_name, context_lines(request));
        let line_counts = hunks.line_counts;
        let has_same_bytes = self.before.map(|version| version.content) == self.after.map(|version| version.content);
        *patch += &if !change.is_converted() || has_same_bytes {
            hunks.text
        } else if request.exact {
            self.binary_body(old_name, new_name, request)
        } else {
            hunks.or_encoding_note(old_name, new_name)
        };
        Some(line_counts)
    }

    /// `None` if either version is binary, or is no longer stored.
    fn text_change(&self) -> Option<TextChange> {
        let text_of = |version: Option<Version>| match version {
            Some(version) => VersionText::decode(&self.blobs.get(version.content).ok()?),
            None => Some(VersionText::default()),
        };
        Some(TextChange { old: text_of(self.before)?, new: text_of(self.after)? })
    }

    fn binary_body(&self, old_name: &str, new_name: &str, request: &GoalDiff) -> String {
        if request.exact
            && !request.files_only
            && let Some(patch) = self.binary_patch()
        {
            patch
        } else if self.before.iter().chain(&self.after).all(|version| self.blobs.has(version.content)) {
            format!("Binary files {old_name} and {new_name} differ\n")
        } else {
            format!("The contents of {old_name} and {new_name} are no longer stored\n")
        }
    }

    /// Git's binary patch for the file, from its `index` line on. `None` if a version is no longer stored.
    fn binary_patch(&self) -> Option<String> {
        let scratch = tempfile::tempdir().ok()?;
        let mut git = seeing_only_binaries(git::command(scratch.path()));
        git.args(["diff", "--no-index", "--binary", "--no-color", "--no-ext-diff", "--no-textconv"]);
        for (version, name) in [(self.before, "old"), (self.after, "new")] {
            if let Some(version) = version {
                fs::write(scratch.path().join(name), self.blobs.get(version.content).ok()?).ok()?;
                git.arg(name);
            } else {
                git.arg(NO_FILE);
            }
        }
        // Git's exit status is passed over, because it says only that the files differ.
        let patch = String::from_utf8(git.output().ok()?.stdout).ok()?;
        let Some((_, rest)) = patch.split_once("\nindex ") else { return Some(String::new()) };
        let (ids_and_mode, hunks) = rest.split_once('\n')?;
        Some(format!("index {}\n{hunks}", ids_and_mode.split(' ').next()?))
    }
}

fn git_mode(version: Version) -> &'static str {
    if version.is_link() {
        "120000"
    } else if version.mode & 0o100 == 0 {
        "100644"
    } else {
        "100755"
    }
}

/// Quotes a file's name as git does, if it has characters that could pass for more of the patch.
fn quoted(name: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", u32::from(c)),
        _ => c.into(),
    };
    let escaped: String = name.chars().map(escape).collect();
    if escaped == name { escaped } else { format!("\"{escaped}\"") }
}
