//! A branch of the user's that goals land on: moving it together with its checkout.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Stdio},
};

use reasonix_base::durable::sync_parent;

pub use super::file_update::Attempt;
use super::file_update::{self, files_in_the_way, index_entries, is_either_side};
use crate::{
    git::{self, GitError, Repository, RepositoryAccess, TreeChange, run_for_names, run_for_text},
    worktree::WorkingFiles,
};

/// What our lock on an index holds, so that one which a crash has left can be told from a lock of the user's own git.
const LOCK_CONTENT: &[u8] = b"reasonixd is landing goals here\n";
/// The files of a git folder that show an operation which would lose its footing if the branch moved.
const OPERATIONS: [(&str, &str); 3] =
    [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")];

/// One of the user's branches, which need not exist yet.
pub struct Branch<'a> {
    repository: &'a Repository,
    full_name: String,
}

/// Why a branch was not moved. Nothing has been changed then.
#[derive(Debug, thiserror::Error)]
pub enum MoveRefusal {
    /// It is no longer where the move was to start.
    #[error("the branch has moved")]
    HasMoved,
    /// Uncommitted work in these files is in the way.
    #[error("your uncommitted work in {} is in the way. Commit or stash it", reasonix_core::host_text::first_names(.0))]
    WorkInTheWay(Vec<String>),
    /// The user is in the middle of something on it.
    #[error("you are in the middle of a {0} on that branch. Finish it")]
    Busy(&'static str),
    /// Git failed.
    #[error("git failed: {0}")]
    Git(#[from] GitError),
}

impl From<io::Error> for MoveRefusal {
    fn from(error: io::Error) -> Self {
        Self::Git(error.into())
    }
}

/// The branch that the user has checked out, unless they are on none.
pub fn checked_out(access: &RepositoryAccess) -> Option<String> {
    let full_name = run_for_text(access.git().args(["symbolic-ref", "--quiet", "HEAD"])).ok()?;
    full_name.strip_prefix("refs/heads/").map(String::from)
}

/// The names of all of the user's branches.
pub fn all_names(access: &RepositoryAccess) -> Vec<String> {
    let listed = run_for_text(access.git().args(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]));
    listed.unwrap_or_default().lines().map(String::from).collect()
}

/// Whether git takes this for the name of a branch, and for nothing else.
pub fn is_valid_name(access: &RepositoryAccess, name: &str) -> bool {
    !name.starts_with("refs/")
        && run_for_text(access.git().args(["check-ref-format", "--branch", name])).is_ok_and(|read| read == name)
}

/// Those of these files that still have the marks of a conflict in `commit`.
pub fn unresolved_files(repository: &Repository, commit: &str, files: &[String]) -> Vec<String> {
    if files.is_empty() {
        return Vec::new();
    }
    let options =
        ["--literal-pathspecs", "grep", "-z", "--files-with-matches", "-E", "^(<{7}|>{7}) [0-9a-f]{40}", commit, "--"];
    let found = run_for_names(repository.git().args(options).args(files)).unwrap_or_default();
    found.iter().filter_map(|name| Some(name.split_once(':')?.1.to_owned())).collect()
}

impl<'a> Branch<'a> {
    /// `name` is without `refs/heads/`.
    pub fn named(repository: &'a Repository, name: &str) -> Self {
        Self { repository, full_name: format!("refs/heads/{name}") }
    }

    /// Its latest commit, if it exists.
    pub fn tip(&self) -> Option<String> {
        self.repository.commit_named(&self.full_name)
    }

    /// The subjects of its latest commits that `since` lacks, the newest first.
    pub fn subjects_since(&self, since: &str) -> Vec<String> {
        let log = [
            "log",
            "-z",
            "--no-show-signature",
            "--no-merges",
            "--max-count=100",
            "--format=%s",
            &self.full_name,
            "--not",
            since,
        ];
        run_for_names(self.repository.git().args(log)).unwrap_or_default()
    }

    /// The folder in which the user has it checked out, which may be a linked worktree of theirs.
    pub fn checkout(&self) -> Result<Option<PathBuf>, GitError> {
        let lines = run_for_names(self.repository.git().args(["worktree", "list", "--porcelain", "-z"]))?;
        let ours = lines.iter().position(|line| line.strip_prefix("branch ") == Some(&self.full_name));
        let folder = lines[..ours.unwrap_or(0)].iter().rev().find_map(|line| line.strip_prefix("worktree "));
        Ok(folder.and_then(|folder| dunce::canonicalize(folder).ok()))
    }

    fn open_checkout(&self) -> Result<Option<Repository>, GitError> {
        self.checkout()?
            .map(|checkout| RepositoryAccess { checkout, ..self.repository.access.clone() }.open())
            .transpose()
    }

    /// The files in which uncommitted work would keep the branch from moving between these commits or trees.
    pub fn work_in_the_way(&self, from: &str, to: &str) -> Result<Vec<String>, GitError> {
        let Some(checkout) = self.open_checkout()? else { return Ok(Vec::new()) };
        uncommitted_work_in(&checkout, &git::changes(&checkout, from, to)?, Attempt::First)
    }

    /// Moves the branch if it is still at `from`, or with `None` makes it. A checkout of it moves too, and keeps its
    /// uncommitted work. The branch is locked meanwhile, so the user cannot commit half of the move.
    pub fn move_forward(&self, from: Option<&str>, to: &str, attempt: Attempt) -> Result<(), MoveRefusal> {
        let checkout = self.open_checkout()?;
        self.refuse_if_busy(checkout.as_ref())?;
        let ref_file = self.repository.common_folder.join(&self.full_name);
        let ref_lock = PathBuf::from(format!("{}.lock", ref_file.display()));
        if attempt == Attempt::AfterCrash && fs::read_to_string(&ref_lock).is_ok_and(|text| to.starts_with(text.trim()))
        {
            fs::remove_file(ref_lock)?;
        }
        let transaction = match RefTransaction::prepare(self.repository, &self.full_name, from, to) {
            Err(_) if self.tip().as_deref() != from => return Err(MoveRefusal::HasMoved),
            prepared => prepared?,
        };
        if let Some((checkout, from)) = checkout.as_ref().zip(from) {
            move_checkout(checkout, from, to, attempt)?;
        }
        transaction.commit()?;
        // Git syncs the ref's content, and not the folder that names it. With other ref stores there is no such folder.
        let _ = sync_parent(&ref_file);
        Ok(())
    }

    fn refuse_if_busy(&self, checkout: Option<&Repository>) -> Result<(), MoveRefusal> {
        let common = &self.repository.common_folder;
        let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
        // During a rebase the branch is not checked out, and is about to be overwritten.
        let is_rebased_in = |folder: PathBuf| {
            let names =
                ["rebase-merge/head-name", "rebase-apply/head-name"].map(|name| fs::read_to_string(folder.join(name)));
            names.iter().flatten().any(|name| name.trim() == self.full_name)
        };
        if linked.chain([common.clone()]).any(is_rebased_in) {
            return Err(MoveRefusal::Busy("rebase"));
        }
        let begun = OPERATIONS
            .iter()
            .find(|(file, _)| checkout.is_some_and(|checkout| checkout.git_folder.join(file).exists()));
        begun.map_or(Ok(()), |(_, operation)| Err(MoveRefusal::Busy(operation)))
    }
}

/// The changed files that have work of the user's, staged or not. A file that is already as it is to be has none.
fn uncommitted_work_in(
    checkout: &Repository,
    changes: &[TreeChange],
    attempt: Attempt,
) -> Result<Vec<String>, GitError> {
    let working = WorkingFiles::open(checkout, &checkout.git_folder, checkout.checkout())?;
    let staged = index_entries(&working)?;
    let mut files = files_in_the_way(&working, changes, attempt)?;
    files.extend(
        changes
            .iter()
            .filter(|change| !is_either_side(staged.get(&change.path), change))
            .map(|change| change.path.clone()),
    );
    files.sort();
    files.dedup();
    Ok(files)
}

/// Takes a checkout's index and files from one commit to another.
fn move_checkout(checkout: &Repository, from: &str, to: &str, attempt: Attempt) -> Result<(), MoveRefusal> {
    let _lock = IndexLock::take(&checkout.git_folder)?;
    let changes = git::changes(checkout, from, to)?;
    let in_the_way = uncommitted_work_in(checkout, &changes, attempt)?;
    if !in_the_way.is_empty() {
        return Err(MoveRefusal::WorkInTheWay(in_the_way));
    }
    let working = WorkingFiles::open(checkout, &checkout.git_folder, checkout.checkout())?;
    run_for_text(working.git()?.args(["read-tree", "-m", "-i", from, to]))?;
    file_update::write(&working, &changes, file_update::IndexCopy::Kept)?;
    if checkout.is_enabled("core.sparsecheckout") {
        run_for_text(working.git()?.args(["sparse-checkout", "reapply"]))?;
    }
    Ok(working.keep_index_synced()?)
}

/// Keeps the user's git from changing the index, as git's own lock does.
struct IndexLock(PathBuf);

impl IndexLock {
    fn take(git_folder: &Path) -> io::Result<Self> {
        let (path, draft) = (git_folder.join("index.lock"), git_folder.join("index.lock-draft"));
        if fs::read(&path).is_ok_and(|content| content == LOCK_CONTENT) {
            return Ok(Self(path));
        }
        // A link makes the lock with its content in one step, so that no crash can leave an empty one.
        reasonix_base::durable::write_whole(&draft, LOCK_CONTENT)?;
        let take = || match fs::hard_link(&draft, &path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                File::create_new(&path)?.write_all(LOCK_CONTENT)
            }
            linked => linked,
        };
        // An editor's `git status` holds the lock for a moment.
        let mut taken = take();
        for _ in 0..50 {
            if taken.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists) {
                std::thread::sleep(std::time::Duration::from_millis(40));
                taken = take();
            }
        }
        let _ = fs::remove_file(draft);
        taken
            .map_err(|error| io::Error::new(error.kind(), format!("cannot make {}: {error}", path.display())))
            .map(|()| Self(path))
    }
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// A git that holds the lock on a ref. If it is dropped, or the daemon dies, git gives the lock up and moves nothing.
struct RefTransaction(Child);

impl RefTransaction {
    fn prepare(repository: &Repository, name: &str, from: Option<&str>, to: &str) -> Result<Self, GitError> {
        let mut git = repository.git();
        git.args(["update-ref", "-m", "reasonixd: land goals", "--stdin"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut transaction = Self(git.spawn()?);
        let change = from.map_or_else(|| format!("create {name} {to}"), |from| format!("update {name} {to} {from}"));
        transaction.ask(&format!("start\n{change}\nprepare\n"), "prepare: ok")?;
        Ok(transaction)
    }

    fn commit(mut self) -> Result<(), GitError> {
        self.ask("commit\n", "commit: ok")
    }

    fn ask(&mut self, lines: &str, answer: &str) -> Result<(), GitError> {
        let (Some(stdin), Some(stdout), Some(stderr)) = (&mut self.0.stdin, &mut self.0.stdout, &mut self.0.stderr)
        else {
            unreachable!("all three are piped")
        };
        // If git has failed already, what it says is of more use than a broken pipe.
        let _ = stdin.write_all(lines.as_bytes());
        if BufReader::new(stdout).lines().map_while(Result::ok).any(|line| line == answer) {
            return Ok(());
        }
        Err(GitError::Failed { stderr: io::read_to_string(stderr)?.trim().into() })
    }
}

impl Drop for RefTransaction {
    fn drop(&mut self) {
        // Waiting closes git's input first.
        let _ = self.0.wait();
    }
}
