//! Makes a worktree's folders, and removes them. Either can be done again after a crash.

use std::{fs, io, path::Path, time::SystemTime};

use reasonix_base::{files, trees};
use reasonix_proto::{authority::Confinement, review::Worktree};

use super::{
    branch,
    carry::CarryPlan,
    git_folders::{ExistingFiles, WorktreeHead, hide_from_goals_git, is_case_insensitive, make_git_folders},
    manifest::{GitFolder, WorktreeManifest},
    shared_copies::SharedCopies,
    toolchains,
};
use crate::{
    git::{GitError, Repository, RepositoryAccess, run_for_names},
    worktree_folders::WorktreeFolders,
};

/// How a worktree is to be made.
pub struct MakeOptions {
    /// What becomes of the files that are there.
    pub files: ExistingFiles,
    /// What confines the goal's commands.
    pub sandbox: Confinement,
    /// The command lines of the user's hooks, which may name ignored scripts.
    pub hook_commands: Vec<String>,
}

/// Makes the worktree that `record` describes, at its tip. Returns the host's git folder for it.
pub fn make(
    repository: &Repository,
    record: &Worktree,
    shared: &SharedCopies,
    options: &MakeOptions,
) -> Result<std::path::PathBuf, GitError> {
    let _held = shared.hold();
    let folders = WorktreeFolders::of(&record.path);
    let old = WorktreeManifest::of(&record.path).filter(|_| options.files == ExistingFiles::Keep).unwrap_or_default();
    if options.files == ExistingFiles::Replace {
        shared.discard(&folders.state)?;
        shared.discard(&folders.files)?;
    }
    trees::remove(&folders.own_layers())?;
    fs::create_dir_all(&folders.files)?;
    fs::create_dir_all(&folders.state)?;

    let is_mounted = options.sandbox == Confinement::Bubblewrap && can_be_covered(&repository.access);
    let use_overlays = is_mounted && reasonix_sandbox::can_overlay(&shared.folder()?);
    let plan = std::thread::scope(|scope| {
        let branching = scope.spawn(|| branch::ensure_exists(repository, record));
        let plan = CarryPlan::make(repository, shared, use_overlays, &options.hook_commands);
        branching.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(plan)
    })?;
    let mut manifest = WorktreeManifest {
        root: record.path.clone(),
        checkout: repository.checkout().into(),
        is_mounted,
        carried: old
            .carried
            .into_iter()
            .filter(|entry| !entry.is_overlay && Path::new(&entry.place).is_relative())
            .collect(),
        setup: old.setup,
        pnpm_store: toolchains::pnpm_store(repository.checkout()),
        ..WorktreeManifest::default()
    };
    make_git_folders(repository, WorktreeHead::of(record), &mut manifest, options.files)?;
    let mut listing = repository.git();
    listing.current_dir(&folders.files).env("GIT_DIR", folders.host_git()).env("GIT_WORK_TREE", &folders.files);
    if options.files == ExistingFiles::Keep {
        touch(&folders.files, &run_for_names(listing.args(["ls-files", "-z"]))?);
    } else if is_case_insensitive(&folders.state) {
        manifest.respelled =
            run_for_names(listing.args(["-c", "core.ignoreCase=false", "ls-files", "-z", "--others"]))?;
    }
    plan.carry_out(&mut manifest)?;
    toolchains::choose_variables(&mut manifest, &repository.access.env)?;
    hide_from_goals_git(&manifest)?;
    manifest.point_at(GitFolder::Host)?;
    manifest.save()?;
    forget_registration(record);
    Ok(folders.host_git())
}

/// Whether commands could do without the user's checkout if the worktree were mounted over it.
pub(super) fn can_be_covered(RepositoryAccess { checkout, env, places, .. }: &RepositoryAccess) -> bool {
    let needed = [env.get("HOME").map(Into::into), std::env::home_dir(), Some(places.data.clone())];
    !needed.iter().flatten().filter_map(|folder| files::resolve(folder).ok()).any(|folder| folder.starts_with(checkout))
}

/// Makes files newer than all that was built from the user's own versions of them.
fn touch(root: &Path, paths: &[String]) {
    let now = SystemTime::now();
    for file in paths.iter().filter_map(|path| files::open(&root.join(path)).ok()) {
        let _ = file.set_modified(now);
    }
}

/// Removes a worktree's folders. Its branch stays.
pub fn remove(record: &Worktree, shared: &SharedCopies) -> io::Result<()> {
    let folders = WorktreeFolders::of(&record.path);
    shared.discard(&folders.files)?;
    shared.discard(&folders.state)?;
    forget_registration(record);
    Ok(())
}

/// A worktree of store format 1 is one of git's own, with a folder in the user's repository. This removes that folder.
pub(super) fn forget_registration(record: &Worktree) {
    let registered_for = fs::read_to_string(record.git_dir.join("gitdir")).unwrap_or_default();
    if Path::new(registered_for.trim_end()) == record.path.join(".git") {
        let _ = trees::remove(&record.git_dir);
    }
}
