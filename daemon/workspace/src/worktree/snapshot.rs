//! Writes working files to a git tree, without what the host or a set-up command has put among them.

use std::{collections::HashSet, fs, path::Path};

use reasonix_base::files;
use reasonix_proto::review::{Worktree, WorktreeState};

use super::{copy::TreeCopy, manifest::WorktreeManifest, setup, untracked::is_within, working_files::WorkingFiles};
use crate::{
    git::{CheckedOutFiles, GitError, Repository, run, run_for_names, run_for_text},
    regenerable::{IgnoreState, can_be_made_again},
};

/// How many of the ignored files that a goal has made are named.
const MAX_IGNORED_NAMES: usize = 50;

/// The id of a tree with the worktree's files as they are now.
pub(crate) fn snapshot(repository: &Repository, record: &Worktree) -> Result<String, GitError> {
    if record.state != WorktreeState::Ready || !record.path.is_dir() {
        return repository.ask(&["rev-parse", &format!("{}^{{tree}}", record.tip)]);
    }
    Ok(snapshot_with_index(repository, record)?.0)
}

/// The files that the worktree now has otherwise than `commit`.
pub fn edited_since(repository: &Repository, record: &Worktree, commit: &str) -> Result<Vec<String>, GitError> {
    repository.changed_paths(commit, &snapshot(repository, record)?)
}

/// A number that changes when any file does that a commit of the worktree at `root` could hold. It starts no program.
pub fn stamp_of_files(root: &Path) -> u64 {
    let carried = WorktreeManifest::of(root).unwrap_or_default().carried;
    let skipped: Vec<_> = carried.iter().map(|entry| root.join(&entry.place)).chain([root.join(".git")]).collect();
    TreeCopy { hidden: &skipped, ..TreeCopy::default() }.survey(root).fingerprint
}

/// Like [`snapshot`], with warnings for a person, and with the index that the tree was written from.
pub(super) fn snapshot_with_index<'a>(
    repository: &'a Repository,
    record: &Worktree,
) -> Result<(String, Vec<String>, WorkingFiles<'a>), GitError> {
    let manifest = WorktreeManifest::of(&record.path).unwrap_or_default();
    let working = WorkingFiles::open(repository, &record.git_dir, &record.path)?;
    if record.tip == record.base {
        working.refresh_index()?;
    }
    let edited_by_setup = manifest.setup.as_ref().map_or(&[][..], |setup| &setup.edited);
    let mut warnings = Vec::new();
    let mut taken_as_they_are = HashSet::new();
    // The index may have what the goal did to such a file before its last commit, and has undone since.
    if !edited_by_setup.is_empty() {
        let start = manifest.setup.as_ref().map_or("", |setup| &setup.commit);
        let originals = CheckedOutFiles::of(repository, start, edited_by_setup.iter().map(String::as_str))?;
        for path in edited_by_setup {
            match without_setup(&working, path, originals.read(path)?, setup::version_of(&manifest, path)?)? {
                SeparatedEdit::Nothing => drop(run_for_text(working.git()?.args([
                    "--literal-pathspecs",
                    "reset",
                    "--quiet",
                    "--no-refresh",
                    start,
                    "--",
                    path,
                ]))?),
                SeparatedEdit::Clean(bytes, mode) => working.stage_content(path, &bytes, mode)?,
                SeparatedEdit::Mixed(bytes, mode) => {
                    working.stage_content(path, &bytes, mode)?;
                    warnings.push(format!("the goal changed lines of {path} that its set-up command had changed, so those lines have both changes"));
                }
                SeparatedEdit::Whole => drop(taken_as_they_are.insert(path.as_str())),
            }
        }
    }
    let single_files: HashSet<&str> =
        manifest.made_by_setup().iter().chain(edited_by_setup).map(String::as_str).collect();
    let is_kept_out = |path: &str| {
        single_files.contains(path) && !taken_as_they_are.contains(path)
            || manifest.carried.iter().any(|entry| is_within(path, &entry.place))
    };
    let tree = working.write_tree(&is_kept_out, &manifest.respelled)?;
    Ok((tree, warnings, working))
}

/// The ignored files in a worktree that the goal has made or changed, and that no build would make again.
pub(super) fn ignored_work(working: &WorkingFiles) -> Result<Vec<String>, GitError> {
    let manifest = WorktreeManifest::of(&working.root).unwrap_or_default();
    let listed = run_for_names(working.git()?.args([
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ]))?;
    let mut found = std::collections::BTreeSet::new();
    let carried: Vec<_> = manifest.carried.iter().map(|entry| working.root.join(&entry.place)).collect();
    let modified = |path: &Path| path.symlink_metadata().and_then(|facts| facts.modified()).ok();
    let carried_at = modified(&manifest.folders().manifest());
    let is_work = move |path: &Path| {
        let is_as_carried =
            carried.iter().any(|place| path.starts_with(place)) && !path.is_dir() && modified(path) <= carried_at;
        !is_as_carried && !can_be_made_again(path, path.is_dir(), IgnoreState::Ignored)
    };
    // Git lists a folder that holds nothing but ignored files, and then those files as well.
    let mut last_folder: Option<&String> = None;
    for name in &listed {
        if last_folder.is_some_and(|folder| name.starts_with(folder)) {
            continue;
        }
        last_folder = Some(name).filter(|name| name.ends_with('/'));
        let (top, is_work) = (working.root.join(name), is_work.clone());
        if is_work(&top) {
            let walk = ignore::WalkBuilder::new(top)
                .standard_filters(false)
                .filter_entry(move |entry| is_work(entry.path()))
                .build();
            let files = walk.flatten().filter(|entry| !entry.path().is_dir()).take(MAX_IGNORED_NAMES);
            found.extend(files.filter_map(|entry| {
                Some(reasonix_base::paths::with_forward_slashes(entry.path().strip_prefix(&working.root).ok()?))
            }));
        }
    }
    Ok(found.into_iter().take(MAX_IGNORED_NAMES).collect())
}

/// What the goal has done to a tracked file that its set-up command had changed before it.
enum SeparatedEdit {
    Nothing,
    /// The committed file with the goal's changes alone, and its mode.
    Clean(Vec<u8>, u32),
    /// The same, but both changed some lines, and those are as the goal left them.
    Mixed(Vec<u8>, u32),
    /// The goal has removed or replaced the file.
    Whole,
}

type FileContent = Option<(Vec<u8>, u32)>;

fn without_setup(
    working: &WorkingFiles,
    path: &str,
    original: FileContent,
    after_setup: FileContent,
) -> Result<SeparatedEdit, GitError> {
    let now = files::snapshot(&working.root.join(path), u64::MAX)?;
    if now.as_ref().map(|(bytes, _)| bytes) == after_setup.as_ref().map(|(bytes, _)| bytes) {
        return Ok(SeparatedEdit::Nothing);
    }
    let (Some((original, _)), Some((after_setup, _)), Some((now, mode))) = (original, after_setup, now) else {
        return Ok(SeparatedEdit::Whole);
    };
    let sides = ["original", "after-setup", "now"].map(|name| working.filtered.scratch_file(name));
    sides.iter().zip([original, after_setup, now]).try_for_each(|(file, bytes)| fs::write(file, bytes))?;
    let merge = |options: &[&str]| {
        run(working.git()?.args(["merge-file", "--stdout", "--quiet"]).args(options).args(&sides), b"")
    };
    Ok(
        match merge(&[])
            .map(|bytes| SeparatedEdit::Clean(bytes, mode))
            .or_else(|_| merge(&["--theirs"]).map(|bytes| SeparatedEdit::Mixed(bytes, mode)))
        {
            Ok(edit) => edit,
            // Git merges no binary files.
            Err(_) => SeparatedEdit::Whole,
        },
    )
}
