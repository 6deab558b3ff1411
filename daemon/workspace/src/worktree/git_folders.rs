//! Makes a worktree's two git folders, checks its files out, and does the same for each submodule.

use std::{
    fmt::Write,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use reasonix_base::{files, paths::with_forward_slashes, trees};
use reasonix_proto::review::Worktree;

use super::{
    copy::{TreeCopy, is_free},
    manifest::{BorrowedRepository, WorktreeManifest},
};
use crate::git::{ConfigScope, FilteredGit, GitError, Repository, run, run_for_names, run_for_text};

/// The user's settings that a goal's git folder does not take over, by how their keys begin.
const UNSHARED_SETTINGS: [&str; 7] = [
    "core.repositoryformatversion",
    "core.bare",
    "core.worktree",
    "extensions.",
    "include.",
    "includeif.",
    "lfs.storage",
];
/// What a goal's git needs in a sandbox that hides keys and agents, and lets nothing outlive a command.
const GOAL_SETTINGS: [(&str, &str); 10] = [
    ("core.longpaths", "true"),
    ("core.ignorestat", "false"),
    ("core.fsmonitor", "false"),
    ("core.splitindex", "false"),
    ("core.logallrefupdates", "true"),
    ("core.fsync", "committed,index,reference"),
    ("commit.gpgsign", "false"),
    ("tag.gpgsign", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
];
/// The files without which git cannot use a goal's folder. None of them is ever empty.
const ESSENTIAL_FILES: [&str; 5] = ["HEAD", "config", "index", "packed-refs", "objects/info/alternates"];

/// What to do about the files that a worktree has already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExistingFiles {
    /// Remove them, and check the commit out.
    Replace,
    /// Leave them as they are, and only make what is around them.
    Keep,
}

/// What a worktree's git folders have checked out.
#[derive(Clone, Copy)]
pub(super) struct WorktreeHead<'a> {
    pub commit: &'a str,
    pub branch: Option<&'a str>,
}

impl<'a> WorktreeHead<'a> {
    pub fn of(record: &'a Worktree) -> Self {
        Self { commit: &record.tip, branch: Some(&record.branch) }
    }
}

/// One repository's part of a worktree.
struct RepositoryCheckout<'a> {
    repository: &'a Repository,
    /// The position of its entry in the manifest's list.
    nth: usize,
    commit: &'a str,
    /// `None` for a submodule, which is on no branch.
    branch: Option<&'a str>,
    files: ExistingFiles,
}

/// Makes both git folders afresh, and notes in the manifest which repositories they borrow from.
pub(super) fn make_git_folders(
    repository: &Repository,
    WorktreeHead { commit, branch }: WorktreeHead,
    manifest: &mut WorktreeManifest,
    files: ExistingFiles,
) -> Result<(), GitError> {
    let folders = manifest.folders();
    for old in [folders.host_git(), folders.goal_git(), folders.state.join("borrowed")] {
        trees::remove(&old)?;
    }
    manifest.repositories = vec![BorrowedRepository {
        path: String::new(),
        git_path: PathBuf::new(),
        common_folder: repository.common_folder.clone(),
    }];
    RepositoryCheckout { repository, nth: 0, commit, branch, files }.make(manifest)
}

/// Whether a power cut has taken a file that the goal's git cannot do without.
pub(super) fn are_git_folders_damaged(manifest: &WorktreeManifest) -> bool {
    let folders = manifest.folders();
    let is_empty = |file: PathBuf| file.symlink_metadata().map_or(true, |metadata| metadata.len() == 0);
    manifest.repositories.iter().any(|repository| {
        let (goal, host) =
            (folders.goal_git().join(&repository.git_path), folders.host_git().join(&repository.git_path));
        ESSENTIAL_FILES.iter().any(|name| is_empty(goal.join(name)))
            || ["HEAD", "commondir"].iter().any(|name| is_empty(host.join(name)))
    })
}

impl RepositoryCheckout<'_> {
    fn make(&self, manifest: &mut WorktreeManifest) -> Result<(), GitError> {
        let BorrowedRepository { path, git_path, .. } = manifest.repositories[self.nth].clone();
        let folders = manifest.folders();
        let (work_tree, host_git) = (folders.files.join(&path), folders.host_git().join(&git_path));
        let mut borrowed = self.repository.common_folder.clone();
        if manifest.is_mounted {
            fs::create_dir_all(folders.state.join("borrowed"))?;
            files::make_link(&borrowed, &folders.borrowed_git(self.nth))?;
            borrowed = folders.borrowed_git(self.nth);
        }
        self.make_host_folder(&host_git, &borrowed)?;
        let goal_git = folders.goal_git().join(&git_path);
        std::thread::scope(|scope| {
            let making = scope.spawn(|| self.make_goal_folder(&goal_git, &borrowed, manifest));
            self.fill_index(&host_git, &work_tree)?;
            making.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        copy_index(&host_git.join("index"), &goal_git.join("index"))?;

        let mut listing = self.repository.git();
        listing.env("GIT_DIR", &host_git);
        for (inner, commit) in submodules_in(&work_tree, listing)? {
            let folder = work_tree.join(&inner);
            let files = if is_free(&folder) { ExistingFiles::Replace } else { ExistingFiles::Keep };
            let submodule =
                self.repository.submodule(&inner).filter(|submodule| submodule.commit_named(&commit).is_some());
            let Some(submodule) = submodule.filter(|_| dunce::canonicalize(&folder).is_ok_and(|real| real == folder))
            else {
                continue;
            };
            manifest.repositories.push(BorrowedRepository {
                path: with_forward_slashes(&Path::new(&path).join(&inner)),
                git_path: git_path.join("modules").join(&inner),
                common_folder: submodule.common_folder.clone(),
            });
            let nth = manifest.repositories.len() - 1;
            RepositoryCheckout { repository: &submodule, nth, commit: &commit, branch: None, files }.make(manifest)?;
        }
        Ok(())
    }

    fn head(&self) -> String {
        self.branch.map_or_else(|| format!("{}\n", self.commit), |branch| format!("ref: refs/heads/{branch}\n"))
    }

    /// The host's folder is what git makes for a linked worktree, but the user's repository has no record of it.
    fn make_host_folder(&self, folder: &Path, borrowed: &Path) -> Result<(), GitError> {
        fs::create_dir_all(folder.join("refs"))?;
        fs::write(folder.join("HEAD"), self.head())?;
        fs::write(folder.join("commondir"), format!("{}\n", borrowed.display()))?;
        let of_checkout =
            self.repository.config.iter().filter(|entry| entry.scope == ConfigScope::Checkout && is_shared(&entry.key));
        fs::write(
            folder.join("config.worktree"),
            config_text(of_checkout.map(|entry| (&*entry.key, entry.value.clone()))),
        )?;
        self.copy_checkout_files(folder)?;
        if self.repository.setting("extensions.refstorage") == Some("reftable") {
            fs::create_dir(folder.join("reftable"))?;
            let mut git = self.repository.git();
            match self.branch {
                Some(branch) => git.args(["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")]),
                None => git.args(["update-ref", "--no-deref", "HEAD", self.commit]),
            };
            run_for_text(git.env("GIT_DIR", folder))?;
        }
        Ok(())
    }

    /// Copies the user's patterns for a sparse checkout, and their keys for git-crypt.
    fn copy_checkout_files(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder.join("info"))?;
        ["info/sparse-checkout", "git-crypt"].iter().try_for_each(|name| {
            TreeCopy::default().run(&self.repository.git_folder.join(name), &folder.join(name), None)
        })
    }

    fn fill_index(&self, host_git: &Path, work_tree: &Path) -> Result<(), GitError> {
        if self.files == ExistingFiles::Keep {
            return rebuild_index(self.repository, host_git, work_tree, self.commit);
        }
        let filtered = FilteredGit::new(self.repository, self.repository.checkout())?.keeping_pointers();
        let mut git = filtered.command(host_git, work_tree)?;
        self.repository.allow_fetching(&mut git);
        run_for_text(git.args(["-c", "checkout.workers=0", "read-tree", "--reset", "-u", self.commit]))?;
        Ok(fs::rename(filtered.index(), host_git.join("index"))?)
    }

    /// The goal's folder is a repository of its own, with the user's branches, tags and settings as they are now.
    fn make_goal_folder(&self, folder: &Path, borrowed: &Path, manifest: &WorktreeManifest) -> Result<(), GitError> {
        for inner in ["objects/info", "objects/pack", "refs/heads", "refs/tags", "hooks"] {
            fs::create_dir_all(folder.join(inner))?;
        }
        fs::write(
            folder.join("objects/info/alternates"),
            format!("{}\n", with_forward_slashes(&borrowed.join("objects"))),
        )?;
        fs::write(folder.join("HEAD"), self.head())?;
        fs::write(folder.join("config"), self.goal_config(manifest))?;
        self.copy_checkout_files(folder)?;
        for name in ["shallow", "info/exclude", "info/attributes"] {
            TreeCopy::default().run(&self.repository.common_folder.join(name), &folder.join(name), None)?;
        }
        let listing = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
        let users_refs = run(self.repository.git().args(listing), b"")?;
        let own_ref = self.branch.map(|branch| format!(" refs/heads/{branch}\n"));
        let others = users_refs
            .split_inclusive(|byte| *byte == b'\n')
            .filter(|line| own_ref.as_ref().is_none_or(|own| !line.ends_with(own.as_bytes())));
        let mut refs = b"# pack-refs with: \n".to_vec();
        refs.extend(others.flatten());
        refs.extend(own_ref.iter().flat_map(|own| [self.commit, own]).flat_map(str::bytes));
        Ok(fs::write(folder.join("packed-refs"), refs)?)
    }

    fn goal_config(&self, manifest: &WorktreeManifest) -> String {
        let relocations = manifest.relocations();
        let copy = TreeCopy { relocations: &relocations, ..TreeCopy::default() };
        let mut settings = vec![("core.repositoryformatversion", "1".to_owned())];
        for key in ["extensions.objectformat", "extensions.partialclone"] {
            settings.extend(self.repository.setting(key).map(|value| (key, value.to_owned())));
        }
        for (key, fallback) in [("user.name", "reasonixd"), ("user.email", "reasonixd@localhost")] {
            settings.push((key, self.repository.setting(key).unwrap_or(fallback).to_owned()));
        }
        // The user's global config is in force anyway, but a filter there may name a program in the checkout.
        let shared = self.repository.config.iter().filter(|entry| {
            (entry.scope != ConfigScope::Outside || entry.key.starts_with("filter.")) && is_shared(&entry.key)
        });
        settings.extend(shared.map(|entry| (&*entry.key, copy.repointed(entry.value.clone()))));
        settings.extend(GOAL_SETTINGS.map(|(key, value)| (key, value.to_owned())));
        settings.push(("core.ignorecase", is_case_insensitive(&manifest.folders().state).to_string()));
        config_text(settings)
    }
}

/// Has the goal's git ignore what the host has put in the worktree, so that `git stash -u` and `git clean` leave it.
pub(super) fn hide_from_goals_git(manifest: &WorktreeManifest) -> io::Result<()> {
    let carried = manifest.carried.iter().map(|entry| &entry.place).filter(|place| Path::new(place).is_relative());
    let pattern = |path: &String| {
        format!(
            "\n/{}",
            path.chars().flat_map(|c| [" *?[\\".contains(c).then_some('\\'), Some(c)]).flatten().collect::<String>()
        )
    };
    let patterns: String =
        carried.chain(manifest.made_by_setup()).filter(|path| !path.contains('\n')).map(pattern).collect();
    // A set-up command may have put a link in this file's place.
    let file = manifest.folders().goal_git().join("info/exclude");
    let mut rules = files::read(&file)?.unwrap_or_default();
    rules.extend(patterns.bytes().chain([b'\n']));
    files::write_unsynced(&file, &rules)
}

fn is_shared(key: &str) -> bool {
    !UNSHARED_SETTINGS.iter().any(|start| key.starts_with(start))
}

/// Settings in the syntax of git's config files.
fn config_text<'a>(settings: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    let mut text = String::new();
    for (key, value) in settings {
        let Some((sections, name)) = key.rsplit_once('.') else { continue };
        let header = sections
            .split_once('.')
            .map_or(sections.into(), |(section, subsection)| format!("{section} {}", quoted(subsection)));
        let _ = writeln!(text, "[{header}]\n\t{name} = {}", quoted(&value));
    }
    text
}

/// Whether the disk that holds a worktree's state folder takes `A` and `a` for one name.
pub(super) fn is_case_insensitive(state_folder: &Path) -> bool {
    state_folder.join("GIT").exists()
}

/// Copies an index with its time. Git reads the content of any file that is as new as the index, so a copy that seemed
/// newer would hide changes.
pub(super) fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    TreeCopy::default().run(from, to, None)
}

/// Gives the host's git folder an index of `commit` that trusts nothing that was known of the files.
pub(super) fn rebuild_index(
    repository: &Repository,
    host_git: &Path,
    work_tree: &Path,
    commit: &str,
) -> Result<(), GitError> {
    let filtered = FilteredGit::new(repository, work_tree)?;
    let git = || filtered.command(host_git, work_tree);
    run_for_text(git()?.args(["read-tree", commit]))?;
    if repository.setting("core.sparsecheckout") == Some("true") {
        run_for_text(git()?.args(["sparse-checkout", "reapply"]))?;
    }
    run_for_text(git()?.args(["update-index", "-q", "--ignore-submodules", "--refresh"]))?;
    Ok(files::read(&filtered.index())?.map_or(Ok(()), |index| files::write(&host_git.join("index"), &index))?)
}

/// The path and the commit of each submodule in the index that `git` reads, which is that of `work_tree`.
pub(super) fn submodules_in(work_tree: &Path, mut git: Command) -> Result<Vec<(String, String)>, GitError> {
    if !work_tree.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    Ok(gitlinks(&run_for_names(git.args(["ls-files", "--stage", "-z"]))?))
}

/// Each line of `listing` reads `MODE ID STAGE\tPATH`.
pub(super) fn gitlinks(listing: &[String]) -> Vec<(String, String)> {
    let parse = |line: &String| {
        let (fields, path) = line.strip_prefix("160000 ")?.split_once('\t')?;
        Some((path.to_owned(), fields.split(' ').next()?.to_owned()))
    };
    listing.iter().filter_map(parse).collect()
}

/// The folders of submodules in which the goal has changed files. No commit of the top repository can hold those.
pub fn changed_submodules(repository: &Repository, record: &Worktree) -> Result<Vec<PathBuf>, GitError> {
    let manifest = WorktreeManifest::of(&record.path).unwrap_or_default();
    let filled = manifest.repositories.get(1..).unwrap_or_default();
    let listing = run_for_names(repository.git().env("GIT_DIR", &record.git_dir).args(["ls-files", "--stage", "-z"]))?;
    let unfilled = gitlinks(&listing).into_iter().filter(|(path, _)| filled.iter().all(|inner| inner.path != *path));
    let mut changed: Vec<PathBuf> =
        unfilled.map(|(path, _)| record.path.join(path)).filter(|folder| !is_free(folder)).collect();
    for inner in filled {
        let (folder, git_folder) = (record.path.join(&inner.path), record.git_dir.join(&inner.git_path));
        let Some(submodule) = repository.submodule(&inner.path).filter(|_| folder.is_dir()) else { continue };
        let filtered = FilteredGit::new(&submodule, &folder)?;
        copy_index(&git_folder.join("index"), &filtered.index())?;
        let listed = run_for_names(filtered.command(&git_folder, &folder)?.args([
            "ls-files",
            "-z",
            "--modified",
            "--others",
            "--exclude-standard",
        ]))?;
        if !listed.is_empty() {
            changed.push(folder);
        }
    }
    Ok(changed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_text_stays_a_value_in_a_config_file() {
        let text = super::config_text([
            ("filter.a.b\"c.clean", "x\\y \"z\"\n[core]".to_owned()),
            ("user.name", "n".to_owned()),
        ]);
        assert_eq!(text, "[filter \"a.b\\\"c\"]\n\tclean = \"x\\\\y \\\"z\\\"\\n[core]\"\n[user]\n\tname = \"n\"\n");
    }
}
