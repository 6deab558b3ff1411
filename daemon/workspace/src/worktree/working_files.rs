//! Reads a checkout's files with git, through an index of its own.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use reasonix_base::{files, paths::with_forward_slashes};

use super::git_folders::{copy_index, gitlinks};
use crate::git::{FilteredGit, GitError, Repository, run, run_for_names, run_for_text, zero_ended};

/// A checkout's files, with a copy of its index. Work on them can therefore run at any time.
pub(crate) struct WorkingFiles<'a> {
    pub filtered: FilteredGit<'a>,
    git_folder: PathBuf,
    pub root: PathBuf,
    pub is_case_insensitive: bool,
}

impl<'a> WorkingFiles<'a> {
    pub fn open(repository: &'a Repository, git_folder: &Path, root: &Path) -> Result<Self, GitError> {
        let filtered = FilteredGit::new(repository, root)?;
        // With no index, every tracked file that is ignored or outside a sparse checkout would seem to be deleted.
        git_folder.join("index").metadata()?;
        copy_index(&git_folder.join("index"), &filtered.index())?;
        let is_case_insensitive =
            root.join(".GIT").exists() && fs::read_dir(root)?.flatten().all(|entry| entry.file_name() != ".GIT");
        Ok(Self { filtered, git_folder: git_folder.into(), root: root.into(), is_case_insensitive })
    }

    pub fn git(&self) -> Result<Command, GitError> {
        let mut git = self.filtered.command(&self.git_folder, &self.root)?;
        git.args(["-c", &format!("core.ignoreCase={}", self.is_case_insensitive)]);
        Ok(git)
    }

    /// Like [`Self::git`], for work that writes files whose content a partial clone may have to fetch.
    pub fn fetching_git(&self) -> Result<Command, GitError> {
        let mut git = self.git()?;
        self.filtered.repository.allow_fetching(&mut git);
        Ok(git)
    }

    /// Git trusts nothing that it noted of a file in the second in which it wrote the index, so after a checkout each of
    /// its commands would read those files again. This reads them once for all.
    pub fn refresh_index(&self) -> Result<(), GitError> {
        run_for_text(self.git()?.args(["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"]))
            .map(drop)
    }

    /// The paths that differ from the index, as bytes. A repository inside the checkout is a path that ends in `/`.
    pub fn changed_paths(&self) -> Result<Vec<Vec<u8>>, GitError> {
        // `git status` and `git add` would run git inside any repository that a command has made, under its config.
        let listed = run(self.git()?.args(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]), b"")?;
        Ok(listed.split(|byte| *byte == 0).filter(|path| !path.is_empty()).map(Vec::from).collect())
    }

    /// Brings the index up to date for all files but those that are kept out, and writes its tree.
    pub fn write_tree(&self, is_kept_out: &dyn Fn(&str) -> bool, respelled: &[String]) -> Result<String, GitError> {
        let mut paths = Vec::new();
        for path in self.changed_paths()? {
            let name = String::from_utf8_lossy(&path);
            match name.strip_suffix('/') {
                _ if is_kept_out(name.trim_end_matches('/')) => {}
                Some(nested) => paths.extend(files_in_nested_repository(&self.root, nested).map(String::into_bytes)),
                None if self.is_submodule(&name)? => {}
                None => paths.push(path.clone()),
            }
        }
        if self.is_case_insensitive {
            let (old_names, new_names): (Vec<_>, Vec<_>) = self.renamed_by_case(respelled)?.into_iter().unzip();
            run(self.git()?.args(["update-index", "--force-remove", "-z", "--stdin"]), &zero_ended(&old_names))?;
            paths.retain(|path| !old_names.iter().any(|old| old.as_bytes() == path));
            let add = ["-c", "core.ignoreCase=false", "update-index", "--add", "-z", "--stdin"];
            run(self.git()?.args(add), &zero_ended(new_names))?;
        }
        if !paths.is_empty() {
            run(
                self.git()?.args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]),
                &zero_ended(paths),
            )?;
        }
        run_for_text(self.git()?.args(["write-tree", "--missing-ok"]))
    }

    /// A submodule's own commits are in the goal's git folder, so the top repository must not come to name one.
    fn is_submodule(&self, path: &str) -> Result<bool, GitError> {
        if !self.root.join(path).join(".git").exists() {
            return Ok(false);
        }
        Ok(!gitlinks(&run_for_names(self.git()?.args([
            "--literal-pathspecs",
            "ls-files",
            "--stage",
            "-z",
            "--",
            path,
        ]))?)
        .is_empty())
    }

    /// Each tracked file that the disk now spells otherwise, with that spelling. Git itself sees no change in those.
    fn renamed_by_case(&self, respelled: &[String]) -> Result<Vec<(String, String)>, GitError> {
        let mut on_disk = run_for_names(self.git()?.args([
            "-c",
            "core.ignoreCase=false",
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
        ]))?;
        on_disk.retain(|path| !respelled.contains(path));
        let mut spellings: HashMap<String, String> =
            on_disk.into_iter().map(|path| (path.to_lowercase(), path)).collect();
        let tracked = run_for_names(self.git()?.args(["ls-files", "-z"]))?;
        Ok(tracked.into_iter().filter_map(|old| spellings.remove(&old.to_lowercase()).map(|new| (old, new))).collect())
    }

    /// Puts these bytes in the index as the file at `path`, whatever is on disk.
    pub fn stage_content(&self, path: &str, bytes: &[u8], mode: u32) -> Result<(), GitError> {
        let id = run(self.git()?.args(["hash-object", "-w", "--stdin", &format!("--path={path}")]), bytes)?;
        let mode = if mode & 0o100 == 0 { "100644" } else { "100755" };
        run_for_text(self.git()?.args([
            "update-index",
            "--add",
            "--cacheinfo",
            mode,
            String::from_utf8_lossy(&id).trim(),
            path,
        ]))
        .map(drop)
    }

    /// Makes the copy of the index the git folder's own.
    pub fn keep_index(self) -> io::Result<()> {
        fs::rename(self.draft_of_index()?, self.git_folder.join("index"))
    }

    /// The same, for an index of the user's, which could not be made again after a power cut.
    pub fn keep_index_synced(self) -> io::Result<()> {
        let (draft, index) = (self.draft_of_index()?, self.git_folder.join("index"));
        fs::File::options().write(true).open(&draft)?.sync_data()?;
        fs::rename(draft, &index).and_then(|()| reasonix_base::durable::sync_parent(&index))
    }

    fn draft_of_index(&self) -> io::Result<PathBuf> {
        let draft = self.git_folder.join("index.draft");
        files::remove(&draft)?;
        copy_index(&self.filtered.index(), &draft).map(|()| draft)
    }
}

/// The files of a repository inside the checkout, which git would pass over.
fn files_in_nested_repository(root: &Path, nested: &str) -> impl Iterator<Item = String> {
    let mut walk = ignore::WalkBuilder::new(root.join(nested));
    walk.hidden(false).ignore(false).parents(false).filter_entry(|entry| entry.file_name() != ".git");
    let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter_map(move |entry| Some(with_forward_slashes(entry.path().strip_prefix(root).ok()?)))
}
