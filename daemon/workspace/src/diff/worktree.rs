//! The diff of a goal that has a worktree. Git makes it, and the files that are not UTF-8 are then done again.

use std::{collections::HashMap, path::Path, process::Command};

use reasonix_proto::{
    method::GoalDiff,
    review::{Diff, FileStat, Worktree},
};

use super::{
    common::{NO_FILE, context_lines, file_stat, file_status, is_requested, seeing_only_binaries},
    text_change::{TextChange, VersionText},
};
use crate::{
    git,
    git::{GitError, Repository, TreeChange},
    tracker::MAX_FILE_BYTES,
    worktree,
};

/// How many objects are in memory at once while text files are told from binary ones.
const OBJECTS_PER_BATCH: usize = 32;

/// All that a worktree's files, committed or not, have changed since the commit that it started from.
pub fn of_worktree(repository: &Repository, worktree: &Worktree, request: &GoalDiff) -> Result<Diff, GitError> {
    let new_tree = match &worktree.first_attempt {
        Some(commit) if request.first_attempt => commit.clone(),
        _ => worktree::snapshot(repository, worktree)?,
    };
    let comparison = TreeComparison { repository, old_tree: &worktree.base, new_tree: &new_tree, request };
    let patch = if request.files_only {
        None
    } else if request.exact {
        Some(comparison.exact_patch()?)
    } else {
        Some(comparison.readable_patch()?)
    };
    Ok(Diff { files: comparison.file_stats()?, patch, with: Vec::new() })
}

struct TreeComparison<'a> {
    repository: &'a Repository,
    old_tree: &'a str,
    new_tree: &'a str,
    request: &'a GoalDiff,
}

impl TreeComparison<'_> {
    fn diff_tree(&self, mut git: Command, options: &[&str]) -> Result<Vec<u8>, GitError> {
        git.args(["--literal-pathspecs", "diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"]);
        git::run(git.args(options).args([self.old_tree, self.new_tree, "--"]).args(&self.request.path), b"")
    }

    fn patch(&self, git: Command) -> Result<Vec<u8>, GitError> {
        self.diff_tree(git, &["--patch", "--binary", &format!("--unified={}", context_lines(self.request))])
    }

    fn file_stats(&self) -> Result<Vec<FileStat>, GitError> {
        let numstat = self.diff_tree(self.repository.git(), &["--numstat", "-z"])?;
        let numstat = String::from_utf8_lossy(&numstat);
        let line_counts: HashMap<&str, (usize, usize)> = numstat.split('\0').filter_map(parse_numstat).collect();
        let mut changes = git::changes(self.repository, self.old_tree, self.new_tree)?;
        changes.retain(|change| is_requested(self.request, &change.path));

        // Git counts no lines in a UTF-16 file, which it takes for a binary one.
        let uncounted = changes.iter().filter(|change| !line_counts.contains_key(&*change.path));
        let texts = ObjectTexts::load(
            self.repository.checkout(),
            uncounted.flat_map(|change| [&*change.old_id, &change.new_id]),
        );
        let stat = |change: &TreeChange| {
            let lines = line_counts
                .get(&*change.path)
                .copied()
                .or_else(|| Some(texts.converted_change(&change.old_id, &change.new_id)?.hunks("", "", 0).line_counts));
            file_stat(&change.path, file_status(change.old_mode, change.new_mode), lines)
        };
        Ok(changes.iter().map(stat).collect())
    }

    /// A patch that `git apply` takes. Where a file's hunks are not UTF-8, it has a binary patch instead.
    fn exact_patch(&self) -> Result<String, GitError> {
        let patch = self.patch(self.repository.git())?;
        if let Ok(text) = str::from_utf8(&patch) {
            return Ok(text.into());
        }
        let binary_patch = self.patch(seeing_only_binaries(self.repository.git()))?;
        let choose = |(text, binary)| str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(binary), Into::into);
        Ok(split_by_file(&patch).into_iter().zip(split_by_file(&binary_patch)).map(choose).collect())
    }

    /// A patch for people, in which the text of every file is decoded.
    fn readable_patch(&self) -> Result<String, GitError> {
        let patch = self.patch(self.repository.git())?;
        let sections = split_by_file(&patch);
        let headers: Vec<_> = sections.iter().map(|section| SectionHeader::of_unreadable(section)).collect();
        let ids = headers.iter().flatten().flat_map(|header| [header.old_id, header.new_id]);
        let texts = ObjectTexts::load(self.repository.checkout(), ids);

        let mut readable = String::new();
        for (section, header) in sections.into_iter().zip(headers) {
            if let Some(SectionHeader { text, old_name, new_name, old_id, new_id }) = header
                && let Some(change) = texts.converted_change(old_id, new_id)
            {
                let hunks = change.hunks(old_name, new_name, context_lines(self.request));
                readable += text;
                readable += &hunks.or_encoding_note(old_name, new_name);
            } else {
                readable += &String::from_utf8_lossy(section);
            }
        }
        Ok(readable)
    }
}

/// Reads `ADDED\tREMOVED\tPATH`. `None` for a binary file, which has dashes for numbers.
fn parse_numstat(line: &str) -> Option<(&str, (usize, usize))> {
    let mut fields = line.splitn(3, '\t');
    let line_counts = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    Some((fields.next()?, line_counts))
}

/// Splits a patch into one section for each file.
fn split_by_file(mut patch: &[u8]) -> Vec<&[u8]> {
    const NEXT_SECTION: &[u8] = b"\ndiff --git ";
    let mut sections = Vec::new();
    while let Some(end) = patch.windows(NEXT_SECTION.len()).position(|part| part == NEXT_SECTION) {
        sections.extend(patch.split_off(..=end));
    }
    sections.push(patch);
    sections
}

/// The start of a file's section in a patch, from its `diff --git` line to its `index` line.
struct SectionHeader<'a> {
    text: &'a str,
    old_name: &'a str,
    new_name: &'a str,
    old_id: &'a str,
    new_id: &'a str,
}

impl<'a> SectionHeader<'a> {
    /// The header of a section that is a binary patch, or whose hunks are not UTF-8. `None` for any other.
    fn of_unreadable(section: &'a [u8]) -> Option<Self> {
        let utf8_start = section.utf8_chunks().next()?.valid();
        let (_, from_ids) = utf8_start.split_once("\nindex ")?;
        let (ids_and_mode, body) = from_ids.split_once('\n')?;
        if utf8_start.len() == section.len() && !body.starts_with("GIT binary patch") {
            return None;
        }
        let (old_id, new_id) = ids_and_mode.split(' ').next()?.split_once("..")?;
        // Renames are not looked for, so the line has one path twice, and a space in the middle.
        let names = utf8_start.lines().next()?.strip_prefix("diff --git ")?;
        let (old_name, new_name) = names.split_at_checked(names.len() / 2)?;
        Some(Self {
            text: utf8_start.strip_suffix(body)?,
            old_name: if git::is_null_id(old_id) { NO_FILE } else { old_name },
            new_name: if git::is_null_id(new_id) { NO_FILE } else { new_name.strip_prefix(' ')? },
            old_id,
            new_id,
        })
    }
}

/// The text of some of git's objects, by id. Those that are binary, or over [`MAX_FILE_BYTES`], are left out.
struct ObjectTexts<'a>(HashMap<&'a str, VersionText>);

impl<'a> ObjectTexts<'a> {
    fn load(repository: &Path, ids: impl Iterator<Item = &'a str>) -> Self {
        let (absent, stored): (Vec<&str>, Vec<&str>) = ids.partition(|id| git::is_null_id(id));
        let mut texts: HashMap<_, _> = absent.into_iter().map(|id| (id, VersionText::default())).collect();
        let sizes = git::object_sizes(repository, &stored);
        let small = stored.into_iter().zip(sizes).filter(|(_, size)| size.is_some_and(|size| size <= MAX_FILE_BYTES));
        for batch in small.map(|(id, _)| id).collect::<Vec<_>>().chunks(OBJECTS_PER_BATCH) {
            let contents = batch.iter().zip(git::objects(repository, batch));
            texts.extend(contents.filter_map(|(id, bytes)| Some((*id, VersionText::decode(&bytes?)?))));
        }
        Self(texts)
    }

    /// The change between two objects, if both are text and one is not UTF-8. Git's own diff is right for any other.
    fn converted_change(&self, old_id: &str, new_id: &str) -> Option<TextChange> {
        let change = TextChange { old: self.0.get(old_id)?.clone(), new: self.0.get(new_id)?.clone() };
        change.is_converted().then_some(change)
    }
}
