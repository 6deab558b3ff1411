//! A fresh copy of a project for one run of its check, which has nothing of the goal's but its files and dependencies.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use reasonix_base::{
    files,
    paths::{is_reached_directly, repoint},
    trees,
};
use reasonix_core::test_changes::FileContent;
use reasonix_proto::{authority::Confinement, change::Version, review::Worktree};

use super::{
    carry::{CarryPlan, just_before_now, place},
    copy::{TreeCopy, is_free},
    git_folders::{ExistingFiles, WorktreeHead, hide_from_goals_git, make_git_folders},
    make::can_be_covered,
    manifest::{CarriedEntry, GitFolder, WorktreeManifest},
    shared_copies::SharedCopies,
    toolchains,
    untracked::{UntrackedFiles, is_built, is_within},
    working_files::WorkingFiles,
};
use crate::{
    git::{GitError, Repository, RepositoryAccess, run_for_names},
    regenerable::{IgnoreState, can_be_made_again, is_dependency_folder},
    worktree_folders::WorktreeFolders,
};

/// The most that an ignored file or folder of the user's may take, to be in a copy of their checkout.
const MAX_IGNORED_BYTES: u64 = 64 << 20;
const IGNORED_LISTING: [&str; 6] = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];

/// A copy on disk. Dropping it removes that, so drop it on a blocking thread.
pub struct CheckCopy {
    manifest: WorktreeManifest,
}

/// Whose ignored build output, such as `dist` or a compiled module, a copy gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuildOutput {
    /// As the goal has left it.
    OfGoal,
    /// As the goal was given it.
    OfStart,
}

impl CheckCopy {
    /// The files of `commit`, with the dependencies that the goal has in its worktree. None of its commands may be running.
    pub fn of_worktree(
        repository: &Repository,
        record: &Worktree,
        commit: &str,
        builds: BuildOutput,
        shared: &SharedCopies,
    ) -> Result<Self, GitError> {
        let goal = WorktreeManifest::of(&record.path).ok_or_else(|| io::Error::other("its manifest is gone"))?;
        let made_at = just_before_now();
        let root = shared.new_check_folder()?;
        let mut copy = Self { manifest: WorktreeManifest { root, carried: Vec::new(), ..goal.clone() } };
        let use_overlays = goal.is_mounted && reasonix_sandbox::can_overlay(&shared.folder()?);
        let installed = std::thread::scope(|scope| {
            let listing = scope.spawn(|| dependencies_installed_by_goal(repository, record, &goal));
            let head = WorktreeHead { commit, branch: None };
            make_git_folders(repository, head, &mut copy.manifest, ExistingFiles::Replace)?;
            listing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        let carried =
            goal.carried.iter().enumerate().filter_map(|(nth, entry)| entry_for_copy(&goal, nth, entry, builds));
        let installed = installed.into_iter().map(|place| CarriedEntry {
            sources: vec![goal.root.join(&place)],
            place,
            is_overlay: use_overlays,
            fingerprint: 0,
        });
        let has_room =
            |entry: &CarriedEntry| Path::new(&entry.place).is_absolute() || is_free(&copy.root().join(&entry.place));
        copy.manifest.carried = carried.chain(installed).filter(has_room).collect();

        let (from, to) = (goal.folders(), copy.manifest.folders());
        let mut relocations = vec![(from.state.clone(), to.state.clone())];
        if !goal.is_mounted {
            relocations.push((from.files.clone(), to.files.clone()));
            relocations
                .extend(goal.setup.iter().flat_map(|setup| super::setup::relocations(&copy.manifest, &setup.made_in)));
            relocations.extend(copy.manifest.relocations());
        }
        let copier = TreeCopy { relocations: &relocations, no_later_than: Some(made_at), ..TreeCopy::default() };
        (0..copy.manifest.carried.len()).try_for_each(|nth| place(&copy.manifest, nth, &copier))?;
        copier.run(&from.cargo_target(), &to.cargo_target(), None)?;
        if from.pnpm_store().exists() {
            fs::create_dir_all(to.pnpm_store())?;
        }
        copy.take_files_of_setup(repository, record, &goal, commit, builds, &copier)?;
        copy.manifest.env.values_mut().for_each(|value| *value = copier.repointed(std::mem::take(value)));
        copy.finish()
    }

    /// What the set-up command made or changed is in no commit, and the check may need it.
    fn take_files_of_setup(
        &self,
        repository: &Repository,
        record: &Worktree,
        goal: &WorktreeManifest,
        commit: &str,
        builds: BuildOutput,
        copier: &TreeCopy,
    ) -> Result<(), GitError> {
        let Some(setup) = &goal.setup else { return Ok(()) };
        let (source, source_commit) = match builds {
            BuildOutput::OfGoal => (goal.root.clone(), &record.tip),
            BuildOutput::OfStart => (setup.result.join("files"), &setup.commit),
        };
        let differing: HashSet<String> = repository.changed_paths(source_commit, commit)?.into_iter().collect();
        let paths = setup.made.iter().chain(&setup.edited).filter(|path| !differing.contains(*path));
        Ok(self.take_files(&source, paths, copier)?)
    }

    /// The user's checkout as it is now, for a goal that works in place.
    pub fn of_checkout(
        access: RepositoryAccess,
        sandbox: Confinement,
        shared: &SharedCopies,
    ) -> Result<Self, GitError> {
        let _held = shared.hold();
        let is_mounted = sandbox == Confinement::Bubblewrap && can_be_covered(&access);
        let use_overlays = is_mounted && reasonix_sandbox::can_overlay(&shared.folder()?);
        let mut copy = Self {
            manifest: WorktreeManifest {
                root: shared.new_check_folder()?,
                checkout: access.checkout.clone(),
                is_mounted,
                pnpm_store: toolchains::pnpm_store(&access.checkout),
                ..WorktreeManifest::default()
            },
        };
        let repository = access.clone().open().ok();
        match repository.as_ref().and_then(|repository| Some((repository, repository.commit_named("HEAD")?))) {
            Some((repository, head)) => {
                let plan = CarryPlan::make(repository, shared, use_overlays, &[])?;
                let hidden = plan.hidden.clone();
                let head = WorktreeHead { commit: &head, branch: None };
                make_git_folders(repository, head, &mut copy.manifest, ExistingFiles::Replace)?;
                plan.carry_out(&mut copy.manifest)?;
                copy.take_uncommitted_files(repository, &hidden)?;
            }
            None => {
                [copy.manifest.folders().goal_git(), copy.manifest.folders().host_git()]
                    .iter()
                    .try_for_each(fs::create_dir_all)?;
                let everything = UntrackedFiles::everything_in(&access.checkout)?;
                CarryPlan::of(&access, everything, shared, use_overlays)?.carry_out(&mut copy.manifest)?;
            }
        }
        toolchains::choose_variables(&mut copy.manifest, &access.env)?;
        copy.finish()
    }

    /// Brings over what the checkout has otherwise than its last commit, with the ignored files that are not large.
    fn take_uncommitted_files(&self, repository: &Repository, hidden: &[PathBuf]) -> Result<(), GitError> {
        let checkout = repository.checkout();
        let relocations = self.manifest.relocations();
        let copier = TreeCopy { hidden, relocations: &relocations, ..TreeCopy::default() };
        let working = WorkingFiles::open(repository, &repository.git_folder, checkout)?;
        let mut paths = run_for_names(working.git()?.args([
            "diff-index",
            "--cached",
            "--name-only",
            "--no-renames",
            "-z",
            "HEAD",
        ]))?;
        paths.extend(working.changed_paths()?.into_iter().filter_map(|path| String::from_utf8(path).ok()));
        paths.extend(run_for_names(working.git()?.args(IGNORED_LISTING))?.into_iter().filter(|path| {
            let file = checkout.join(path);
            is_free(&self.root().join(path))
                && !can_be_made_again(&file, file.is_dir(), IgnoreState::Ignored)
                && copier.survey(&file).bytes <= MAX_IGNORED_BYTES
        }));
        let is_there_already = |path: &str| {
            self.manifest.carried.iter().any(|entry| is_within(path, &entry.place))
                || self.manifest.repositories.iter().any(|submodule| submodule.path == path)
        };
        paths.retain(|path| !is_there_already(path.trim_end_matches('/')));
        let copier = TreeCopy { no_earlier_than: Some(SystemTime::now()), ..copier };
        Ok(self.take_files(checkout, paths.iter(), &copier)?)
    }

    /// Makes each path what it is in the folder `source`, unless a link is on the way to it in either place.
    fn take_files<'a>(
        &self,
        source: &Path,
        paths: impl Iterator<Item = &'a String>,
        copier: &TreeCopy,
    ) -> io::Result<()> {
        for path in paths.map(|path| path.trim_end_matches('/')) {
            let (from, to) = (source.join(path), self.root().join(path));
            if [&from, &to].iter().all(|file| file.parent().is_some_and(is_reached_directly)) {
                trees::remove(&to)?;
                if from.symlink_metadata().is_ok() {
                    fs::create_dir_all(to.parent().unwrap_or(&to))?;
                    copier.run(&from, &to, None)?;
                }
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Self, GitError> {
        hide_from_goals_git(&self.manifest)?;
        self.manifest.point_at(GitFolder::Host)?;
        files::write_unsynced(
            &self.manifest.folders().manifest(),
            &serde_json::to_vec(&self.manifest).map_err(io::Error::from)?,
        )?;
        Ok(self)
    }

    /// Gives each file this content, or removes it.
    pub fn write(&self, writes: &[(String, FileContent)]) -> io::Result<()> {
        // Files outside the workspace are not part of the copy.
        let writes = writes.iter().filter(|(path, _)| Path::new(path).is_relative() && !path.starts_with("../"));
        for (path, content) in writes
            .clone()
            .filter(|(_, content)| content.is_none())
            .chain(writes.filter(|(_, content)| content.is_some()))
        {
            let file = self.root().join(path);
            if file.parent().is_some_and(is_reached_directly) {
                trees::remove(&file)?;
            }
            match content {
                None => files::remove_empty_folders(&file, path.matches('/').count()),
                Some((bytes, mode)) => files::restore_snapshot(
                    &file,
                    bytes,
                    Version { content: reasonix_base::content_id(bytes), mode: *mode },
                )?,
            }
        }
        Ok(())
    }

    /// Where its files are.
    pub fn root(&self) -> &Path {
        &self.manifest.root
    }

    /// The check's temp folder. The goal's own could hold files that the goal has made.
    pub fn temp_folder(&self) -> PathBuf {
        self.manifest.folders().state.join("tmp")
    }

    /// Makes the paths in the check's output lead to `folder`, since the copy will be gone when they are read.
    pub fn with_paths_in(&self, folder: &Path, output: &str) -> String {
        repoint(output, self.root(), folder)
    }
}

impl Drop for CheckCopy {
    fn drop(&mut self) {
        let WorktreeFolders { files, state } = self.manifest.folders();
        let _ = trees::remove(&files).and(trees::remove(&state));
    }
}

/// What a copy has in the place of the goal's `nth` carried entry.
fn entry_for_copy(
    goal: &WorktreeManifest,
    nth: usize,
    entry: &CarriedEntry,
    builds: BuildOutput,
) -> Option<CarriedEntry> {
    let location = goal.location_of(entry);
    let is_from_setup =
        goal.setup.as_ref().is_some_and(|setup| entry.sources.iter().any(|source| source.starts_with(&setup.result)));
    let is_goals_wanted = is_dependency_folder(&location, IgnoreState::Ignored)
        || builds == BuildOutput::OfGoal && (is_built(&location) || is_from_setup);
    let sources = if entry.is_overlay {
        [&entry.sources[..], &[goal.folders().own_layer(nth)]].concat()
    } else if is_goals_wanted {
        // The goal may have put a link to anywhere on the way there.
        vec![Some(location).filter(|location| location.parent().is_some_and(is_reached_directly))?]
    } else {
        entry.sources.clone()
    };
    Some(CarriedEntry { sources, ..entry.clone() })
}

/// The ignored folders of dependencies that the worktree did not start with.
fn dependencies_installed_by_goal(
    repository: &Repository,
    record: &Worktree,
    goal: &WorktreeManifest,
) -> Result<Vec<String>, GitError> {
    let working = WorkingFiles::open(repository, &record.git_dir, &record.path)?;
    let mut found = UntrackedFiles::sort(&record.path, &run_for_names(working.git()?.args(IGNORED_LISTING))?, &[], &[])
        .dependencies;
    found.retain(|path| {
        is_reached_directly(&record.path.join(path)) && !goal.carried.iter().any(|entry| is_within(path, &entry.place))
    });
    Ok(found)
}
