//! A goal's own checkout and branch. Commands cannot write to `.git`, so the host commits for them.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

use reasonix_base::lock;
use reasonix_proto::{
    Code, Problem, SessionId,
    review::{Worktree, WorktreeState},
};

use crate::{
    git,
    git::{GitError, run, run_for_text},
};

/// Held while a worktree is added or removed. Git then reads every worktree's folder, and fails on one that is half
/// made.
static WORKTREE_LIST: Mutex<()> = Mutex::new(());

/// The commit that the user's checkout is at.
pub fn head(repository: &Path) -> Result<String, Problem> {
    let refuse = |what: &str, hint: &str| {
        Problem::new(Code::WrongState, format!("a worktree needs {what}"), format!("{hint}, or leave out --worktree."))
    };
    if !repository.join(".git").exists() {
        return Err(refuse(
            &format!("a git repository, and {} is not one", repository.display()),
            "Run `git init` and commit",
        ));
    }
    run_for_text(git::command(repository).args(["rev-parse", "--verify", "--quiet", "HEAD^{commit}"])).map_err(
        |error| {
            match error {
                GitError::Io(error) if error.kind() == io::ErrorKind::NotFound => {
                    refuse("git, which is not installed", "Install it")
                }
                // With `--quiet`, git fails without a word only when there is no such commit.
                GitError::Failed { stderr } if stderr.is_empty() => {
                    refuse("a commit to start from, and this repository has none yet", "Commit first")
                }
                error => refuse(&format!("git to work here: {error}"), "Fix that"),
            }
        },
    )
}

/// Checks `start` out at `path`, on `branch` or on a new one. What an earlier try left there is replaced.
pub fn create(
    repository: &Path,
    path: &Path,
    id: SessionId,
    start: &str,
    branch: Option<String>,
) -> io::Result<Worktree> {
    let git = || git::filtered(repository);
    let branch = {
        let _guard = lock(&WORKTREE_LIST);
        remove_folder(repository, path)?;
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        // A goal with the same id in another home may have taken the branch's name.
        let is_free = |name: &String| {
            run_for_text(git().args(["rev-parse", "--verify", "--quiet", &format!("refs/heads/{name}")])).is_err()
        };
        let names = [format!("rx/{id}")].into_iter().chain((2..100).map(|nth| format!("rx/{id}-{nth}")));
        let branch =
            branch.or_else(|| { names }.find(is_free)).ok_or_else(|| io::Error::other("no branch name is free"))?;
        run_for_text(
            git()
                .args(["worktree", "add", "--quiet", "--no-checkout", "--no-track", "-B", &branch])
                .arg(path)
                .arg(start),
        )?;
        branch
    };
    let git_dir = PathBuf::from(run_for_text(git::command(path).args(["rev-parse", "--absolute-git-dir"]))?);
    let [base, tip, applied] = [(); 3].map(|()| start.to_owned());
    let worktree = Worktree { path: path.into(), branch, git_dir, base, tip, applied, state: WorktreeState::Fresh };
    run_for_text(git_in_worktree(repository, &worktree).args(["read-tree", "--reset", "-u", "HEAD"]))?;
    Ok(worktree)
}

fn git_in_worktree(repository: &Path, worktree: &Worktree) -> Command {
    let mut command = git::filtered(repository);
    command.current_dir(&worktree.path).env("GIT_DIR", &worktree.git_dir).env("GIT_WORK_TREE", &worktree.path);
    command
}

/// Writes the worktree's files as they are now to a git tree, and returns its id. It works on a copy of the index, so
/// it can run at any time.
pub(crate) fn snapshot(repository: &Path, worktree: &Worktree) -> io::Result<String> {
    if !worktree.path.is_dir() {
        return Ok(run_for_text(git::command(repository).args(["rev-parse", &format!("{}^{{tree}}", worktree.tip)]))?);
    }
    let scratch = tempfile::tempdir()?;
    let original = worktree.git_dir.join("index");
    let index = scratch.path().join("index");
    fs::copy(&original, &index)?;
    // Git compares the content of a file that is as new as the index, so the copy must not seem newer.
    fs::File::options().write(true).open(&index)?.set_modified(original.metadata()?.modified()?)?;
    let git = |arguments: &[&str], input: &[u8]| {
        run(git_in_worktree(repository, worktree).env("GIT_INDEX_FILE", &index).args(arguments), input)
    };
    // `git add` would run git inside any repository that a command has made, under that repository's config.
    let listed = git(&["ls-files", "-z", "--modified", "--others", "--exclude-standard"], b"")?;
    let mut paths = Vec::new();
    for path in listed.split_inclusive(|byte| *byte == 0) {
        match path.strip_suffix(b"/\0") {
            Some(nested) => paths.extend(files_in_nested_repository(&worktree.path, &String::from_utf8_lossy(nested))),
            None => paths.extend(path),
        }
    }
    git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &paths)?;
    Ok(String::from_utf8_lossy(&git(&["write-tree"], b"")?).trim().into())
}

/// The files of a repository inside the worktree, which git would pass over, each ended by a zero.
fn files_in_nested_repository(root: &Path, nested: &str) -> Vec<u8> {
    let mut walk = ignore::WalkBuilder::new(root.join(nested));
    walk.hidden(false).ignore(false).parents(false).filter_entry(|entry| entry.file_name() != ".git");
    let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let name = |entry: ignore::DirEntry| {
        let bytes = entry.path().strip_prefix(root).ok()?.as_os_str().as_encoded_bytes().iter();
        Some(
            bytes
                .map(|byte| if std::path::is_separator(char::from(*byte)) { b'/' } else { *byte })
                .chain([0])
                .collect::<Vec<_>>(),
        )
    };
    files.filter_map(name).flatten().collect()
}

/// The folders of submodules that have files in them, which no commit of this repository can hold.
pub fn submodules_with_files(repository: &Path, worktree: &Worktree) -> Vec<PathBuf> {
    let listed =
        run(git_in_worktree(repository, worktree).args(["ls-files", "--stage", "-z"]), b"").unwrap_or_default();
    let folder = |line: &str| Some(worktree.path.join(line.strip_prefix("160000 ")?.split_once('\t')?.1));
    let has_files = |folder: &PathBuf| folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    String::from_utf8_lossy(&listed).split('\0').filter_map(folder).filter(has_files).collect()
}

/// Commits all that has changed, and returns the branch's tip.
pub fn commit(repository: &Path, worktree: &Worktree, message: &str) -> io::Result<String> {
    if !worktree.path.is_dir() {
        return Ok(worktree.tip.clone());
    }
    let git = |arguments: &[&str]| run_for_text(git_in_worktree(repository, worktree).args(arguments));
    let tree = snapshot(repository, worktree)?;
    let parent = git(&["rev-parse", "HEAD"])?;
    if tree == git(&["rev-parse", "HEAD^{tree}"])? {
        return Ok(parent);
    }
    let commit = |identity: &[&str]| {
        git(&[identity, &["commit-tree", "--no-gpg-sign", "-p", &parent, "-m", message, &tree]].concat())
    };
    let tip = commit(&["-c", "user.useConfigOnly=true"])
        .or_else(|_| commit(&["-c", "user.name=reasonixd", "-c", "user.email=reasonixd@localhost"]))?;
    git(&["update-ref", "HEAD", &tip])?;
    git(&["read-tree", "--reset", &tip])?;
    Ok(tip)
}

/// Removes the worktree's folder, and if `with_branch` its branch too. It works even if the repository is gone.
pub fn remove(repository: &Path, worktree: &Worktree, with_branch: bool) -> io::Result<()> {
    let _guard = lock(&WORKTREE_LIST);
    remove_folder(repository, &worktree.path)?;
    if with_branch {
        // Git refuses to delete a branch that the user has checked out, and the user then keeps it.
        let _ = run_for_text(git::command(repository).args(["branch", "-D", &worktree.branch]));
    }
    Ok(())
}

fn remove_folder(repository: &Path, path: &Path) -> io::Result<()> {
    if path.exists() {
        fs::remove_dir_all(path)?;
    }
    let _ = run_for_text(git::command(repository).args(["worktree", "remove", "--force", "--force"]).arg(path));
    Ok(())
}
