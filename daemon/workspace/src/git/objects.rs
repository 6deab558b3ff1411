//! Reads git's index, objects and trees.

use std::{collections::HashMap, path::Path, process::Command};

use sha1::{Digest, Sha1};

use super::{
    process::{GitError, command, run},
    repository::Repository,
};
use crate::worktree_folders::WorktreeFolders;

/// Git for the workspace at `root`. In a goal's worktree, it never follows the `.git` that commands could have changed.
fn reader(root: &Path) -> Command {
    let mut git = command(root);
    git.envs(WorktreeFolders::existing_host_git(root).map(|folder| ("GIT_DIR", folder)));
    git
}

/// The id of each file's object in the index, by the file's path. Empty where there is no repository.
pub(crate) fn index(root: &Path) -> HashMap<String, String> {
    if !root.join(".git").exists() {
        return HashMap::new();
    }
    let listing = run(reader(root).args(["ls-files", "--stage", "-z"]), b"").unwrap_or_default();
    // Each line reads `MODE ID STAGE\tPATH`.
    let parse = |line: &[u8]| {
        let (fields, path) = str::from_utf8(line).ok()?.split_once('\t')?;
        Some((path.to_owned(), fields.split(' ').nth(1)?.to_owned()))
    };
    listing.split(|byte| *byte == 0).filter_map(parse).collect()
}

/// The content of each object, from one run of git. `None` for an object that is gone.
pub(crate) fn objects(root: &Path, ids: &[&str]) -> Vec<Option<Vec<u8>>> {
    let output = cat_file(root, "--batch", ids);
    let mut rest = output.as_slice();
    let mut next_object = || {
        let (header, after_header) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
        rest = after_header;
        let (content, after_content) = rest.split_at_checked(size_in_header(header)?.try_into().ok()?)?;
        rest = after_content.get(1..)?;
        Some(content.to_vec())
    };
    ids.iter().map(|_| next_object()).collect()
}

/// The size of each object, from one run of git. `None` for an object that is gone.
pub(crate) fn object_sizes(root: &Path, ids: &[&str]) -> Vec<Option<u64>> {
    let output = cat_file(root, "--batch-check", ids);
    let mut headers = output.split(|byte| *byte == b'\n');
    ids.iter().map(|_| size_in_header(headers.next()?)).collect()
}

/// The output is empty if git fails.
fn cat_file(root: &Path, mode: &str, ids: &[&str]) -> Vec<u8> {
    if ids.is_empty() {
        return Vec::new();
    }
    run(reader(root).args(["cat-file", mode]), (ids.join("\n") + "\n").as_bytes()).unwrap_or_default()
}

/// Reads `ID TYPE SIZE`. `None` for `ID missing`.
fn size_in_header(header: &[u8]) -> Option<u64> {
    str::from_utf8(header).ok()?.trim().rsplit(' ').next()?.parse().ok()
}

/// The id that git gives this content in a SHA-1 repository.
pub(crate) fn object_id(content: &[u8]) -> String {
    let digest = Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether this is the id of all zeros, which git gives the side of a change on which the file does not exist.
pub(crate) fn is_null_id(id: &str) -> bool {
    id.bytes().all(|digit| digit == b'0')
}

/// A file that differs between two trees. A mode is `None` where the file does not exist.
pub(crate) struct TreeChange {
    pub(crate) path: String,
    pub(crate) old_mode: Option<u32>,
    pub(crate) new_mode: Option<u32>,
    pub(crate) old_id: String,
    pub(crate) new_id: String,
}

/// The files that differ between two commits or trees. Submodules are left out.
pub(crate) fn changes(repository: &Repository, from: &str, to: &str) -> Result<Vec<TreeChange>, GitError> {
    let arguments = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules", from, to];
    let listing = run(repository.git().args(arguments), b"")?;
    let fields: Vec<&str> = str::from_utf8(&listing).map_err(|_| GitError::NameNotUtf8)?.split('\0').collect();
    // Each change has two fields: `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`, and the path.
    let parse = |[details, path]: &[&str; 2]| {
        let mut details = details.trim_start_matches(':').split(' ');
        let parse_mode = |octal| u32::from_str_radix(octal, 8).ok().filter(|mode| *mode != 0);
        Some(TreeChange {
            path: path.to_string(),
            old_mode: parse_mode(details.next()?),
            new_mode: parse_mode(details.next()?),
            old_id: details.next()?.into(),
            new_id: details.next()?.into(),
        })
    };
    Ok(fields.as_chunks().0.iter().filter_map(parse).collect())
}
