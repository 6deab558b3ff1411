//! A goal's changes as a patch: from its checkpoints, or from git if it has a worktree.

use std::{collections::HashMap, fs, io, path::Path, process::Command, time::Duration};

use reasonix_core::{ChangedFiles, tally::is_test};
use reasonix_proto::{
    change::Version,
    method::GoalDiff,
    review::{Diff, FileStat, FileStatus, Worktree},
};
use reasonix_store::Blobs;
use similar::{ChangeTag, TextDiff};

use crate::{git, worktree};

fn stat(path: &str, (existed, exists): (bool, bool), lines: Option<(usize, usize)>) -> FileStat {
    let status = match (existed, exists) {
        (false, _) => FileStatus::Added,
        (_, false) => FileStatus::Deleted,
        _ => FileStatus::Changed,
    };
    FileStat { path: path.into(), status, lines, test: is_test(path), shared: false }
}

fn has(wanted: &GoalDiff, path: &str) -> bool {
    wanted.path.as_ref().is_none_or(|only| only == path)
}

fn context(wanted: &GoalDiff) -> usize {
    wanted.context.unwrap_or(3).min(1 << 24) as usize
}

pub fn of_worktree(repository: &Path, checkout: &Worktree, wanted: &GoalDiff) -> io::Result<Diff> {
    let tree = worktree::snapshot(repository, checkout)?;
    let diff = |mut git: Command, form: &[&str]| {
        let plain = ["--literal-pathspecs", "diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"];
        git::run(git.args(plain).args(form).args([&checkout.base, &tree, "--"]).args(&wanted.path), b"")
    };
    let counts = diff(git::command(repository), &["--numstat", "-z"])?;
    let counts = String::from_utf8_lossy(&counts);
    // A binary file has dashes for numbers.
    let lines: HashMap<&str, (usize, usize)> = (counts.split('\0'))
        .filter_map(|line| {
            let mut fields = line.splitn(3, '\t');
            let numbers = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
            Some((fields.next()?, numbers))
        })
        .collect();
    let changes = git::changes(repository, &checkout.base, &tree)?;
    let files = changes
        .iter()
        .filter(|change| has(wanted, &change.path))
        .map(|change| {
            stat(&change.path, (change.old_mode != 0, change.new_mode != 0), lines.get(&*change.path).copied())
        })
        .collect();
    let patch = || {
        let form = ["--patch", "--binary", &format!("--unified={}", context(wanted))];
        let text = diff(git::command(repository), &form)?;
        if !wanted.exact || str::from_utf8(&text).is_ok() {
            return io::Result::Ok(String::from_utf8_lossy(&text).into_owned());
        }
        let binary = diff(seeing_no_text(repository), &form)?;
        let better = |(text, binary)| str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(binary), Into::into);
        Ok(sections(&text).into_iter().zip(sections(&binary)).map(better).collect())
    };
    Ok(Diff { files, patch: (!wanted.files_only).then(patch).transpose()? })
}

/// Git, taking every file for a binary one.
fn seeing_no_text(folder: &Path) -> Command {
    let mut git = git::command(folder);
    git.args(["-c", "diff.default.binary=true"]);
    git
}

/// The part of a patch for each file.
fn sections(mut patch: &[u8]) -> Vec<&[u8]> {
    const NEXT: &[u8] = b"\ndiff --git ";
    let mut all = Vec::new();
    while let Some(end) = patch.windows(NEXT.len()).position(|part| part == NEXT) {
        all.extend(patch.split_off(..=end));
    }
    all.push(patch);
    all
}

/// From its `index` line on. `None` if a side is no longer stored.
fn binary_patch(sides: [&Option<Version>; 2], blobs: &Blobs) -> Option<String> {
    let scratch = tempfile::tempdir().ok()?;
    let mut git = seeing_no_text(scratch.path());
    git.args(["diff", "--no-index", "--binary", "--no-color", "--no-ext-diff", "--no-textconv"]);
    for (side, name) in sides.into_iter().zip(["old", "new"]) {
        if let Some(version) = side {
            fs::write(scratch.path().join(name), blobs.get(version.content).ok()?).ok()?;
        }
        git.arg(side.map_or("/dev/null", |_| name));
    }
    // Its status says only that they differ.
    let patch = String::from_utf8(git.output().ok()?.stdout).ok()?;
    let Some((_, rest)) = patch.split_once("\nindex ") else { return Some(String::new()) };
    let (ids, hunks) = rest.split_once('\n')?;
    Some(format!("index {}\n{hunks}", ids.split(' ').next()?))
}

pub fn of_checkpoints(changed: &ChangedFiles, blobs: &Blobs, wanted: &GoalDiff) -> Diff {
    let (mut files, mut patch) = (Vec::new(), String::new());
    for (path, (before, after)) in changed.kept.iter().filter(|(path, _)| has(wanted, path)) {
        let text = |side: &Option<Version>| match side {
            Some(version) => {
                String::from_utf8(blobs.get(version.content).ok()?).ok().filter(|text| !text.contains('\0'))
            }
            None => Some(String::new()),
        };
        let [old, new] = ["a", "b"].map(|side| quoted(&format!("{side}/{path}")));
        patch += &format!("diff --git {old} {new}\n");
        patch += &match (before.map(git_mode), after.map(git_mode)) {
            (None, Some(mode)) => format!("new file mode {mode}\n"),
            (Some(mode), None) => format!("deleted file mode {mode}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
            _ => String::new(),
        };
        let (old, new) = (before.map_or("/dev/null", |_| &old), after.map_or("/dev/null", |_| &new));
        let lines = text(before).zip(text(after)).map(|(was, is)| {
            // Git ends a line only at a newline, where `similar` would at a lone carriage return too.
            let [was, is] = [&was, &is].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
            let diff =
                TextDiff::configure().timeout(Duration::from_secs(2)).newline_terminated(true).diff_slices(&was, &is);
            patch += &diff.unified_diff().context_radius(context(wanted)).header(old, new).to_string();
            let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count();
            (count(ChangeTag::Insert), count(ChangeTag::Delete))
        });
        if lines.is_none() {
            let exact = (wanted.exact && !wanted.files_only).then(|| binary_patch([before, after], blobs)).flatten();
            patch +=
                &exact.unwrap_or_else(|| match before.iter().chain(after).all(|version| blobs.has(version.content)) {
                    true => format!("Binary files {old} and {new} differ\n"),
                    false => format!("The contents of {old} and {new} are no longer stored\n"),
                });
        }
        files.push(FileStat {
            shared: changed.shared.contains(path),
            ..stat(path, (before.is_some(), after.is_some()), lines)
        });
    }
    files.extend(
        changed
            .unkept
            .iter()
            .filter(|path| !changed.kept.contains_key(*path) && has(wanted, path))
            .map(|path| stat(path, (true, true), None)),
    );
    Diff { files, patch: (!wanted.files_only).then_some(patch) }
}

fn git_mode(version: Version) -> &'static str {
    match version.mode & 0o100 {
        _ if version.is_link() => "120000",
        0 => "100644",
        _ => "100755",
    }
}

/// As git writes a name that could otherwise pass for more of the patch.
fn quoted(name: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", u32::from(c)),
        _ => c.into(),
    };
    let escaped: String = name.chars().map(escape).collect();
    if escaped == name { escaped } else { format!("\"{escaped}\"") }
}
