//! Puts what git does not track into a worktree: as an overlay where that is possible, and else as a copy.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use reasonix_base::{files, trees};
use reasonix_sandbox::PathAccess;

use super::{
    copy::{TreeCopy, is_free},
    git_folders::submodules_in,
    manifest::{CarriedEntry, WorktreeManifest},
    shared_copies::SharedCopies,
    toolchains::outside_environment,
    untracked::UntrackedFiles,
};
use crate::git::{GitError, Repository, RepositoryAccess};

/// A folder is left behind if it would take more than this share of the free space.
const SHARE_OF_FREE_SPACE: u64 = 4;

/// What is to be carried from the user's checkout into one worktree.
pub(super) struct CarryPlan {
    entries: Vec<CarriedEntry>,
    absent: Vec<String>,
    /// Paths that the sandbox hides, which no copy may show.
    pub hidden: Vec<PathBuf>,
    /// A time just before the worktree's files were checked out.
    made_at: SystemTime,
}

impl CarryPlan {
    /// Finds what to carry, and freezes the folders that will be overlays.
    ///
    /// Call this before the files are checked out. They are then newer than anything that was built from the user's own
    /// versions of them, so that build tools build them again.
    pub fn make(
        repository: &Repository,
        shared: &SharedCopies,
        use_overlays: bool,
        hook_commands: &[String],
    ) -> Result<Self, GitError> {
        Self::of(&repository.access, untracked_with_submodules(repository, hook_commands)?, shared, use_overlays)
    }

    /// Like [`Self::make`], for files that have been sorted already.
    pub fn of(
        access: &RepositoryAccess,
        UntrackedFiles { mut dependencies, copied, mut absent }: UntrackedFiles,
        shared: &SharedCopies,
        use_overlays: bool,
    ) -> Result<Self, GitError> {
        let checkout = &access.checkout;
        let policy = access.read_only_policy(PathBuf::new(), None);
        let hidden: Vec<PathBuf> = policy
            .rules
            .iter()
            .filter(|rule| rule.access == PathAccess::Hidden)
            .map(|rule| rule.path.clone())
            .collect();
        dependencies.extend(outside_environment(checkout, &access.env));

        let copy = TreeCopy { hidden: &hidden, ..TreeCopy::default() };
        let max_bytes = files::free_bytes(&shared.folder()?)? / SHARE_OF_FREE_SPACE;
        let mut entries = Vec::new();
        for (place, is_dependency) in
            dependencies.into_iter().map(|path| (path, true)).chain(copied.into_iter().map(|path| (path, false)))
        {
            // A link to a folder of dependencies would have every goal write to that one folder.
            let source = if is_dependency { files::resolve(&checkout.join(&place))? } else { checkout.join(&place) };
            if policy.access(&source) == PathAccess::Hidden {
                continue;
            }
            let survey = copy.survey(&source);
            if survey.bytes > max_bytes {
                absent.push(format!("{place} (too large to copy)"));
                continue;
            }
            let is_overlay = is_dependency && use_overlays;
            let source = if is_overlay { shared.frozen(&source, survey.fingerprint, &copy)? } else { source };
            entries.push(CarriedEntry { place, sources: vec![source], is_overlay, fingerprint: survey.fingerprint });
        }
        Ok(Self { entries, absent, hidden, made_at: just_before_now() })
    }

    /// Puts each entry in the worktree and in its manifest, unless the worktree has something in that place.
    pub fn carry_out(self, manifest: &mut WorktreeManifest) -> io::Result<()> {
        let first_new = manifest.carried.len();
        manifest.carried.extend(
            self.entries
                .into_iter()
                .filter(|entry| Path::new(&entry.place).is_absolute() || is_free(&manifest.root.join(&entry.place))),
        );
        manifest.absent = self.absent;
        let relocations = manifest.relocations();
        let copy = TreeCopy {
            hidden: &self.hidden,
            relocations: &relocations,
            no_later_than: Some(self.made_at),
            no_earlier_than: None,
        };
        (first_new..manifest.carried.len()).try_for_each(|nth| place(manifest, nth, &copy))
    }
}

/// A time before that of any file which is written from now on. The clock that stamps files may be a tick behind.
pub(super) fn just_before_now() -> SystemTime {
    SystemTime::now() - Duration::from_millis(20)
}

/// Makes the copy, or the mount point and the own layer, of the manifest's `nth` carried entry.
pub(super) fn place(manifest: &WorktreeManifest, nth: usize, copy: &TreeCopy) -> io::Result<()> {
    let entry = &manifest.carried[nth];
    let location = manifest.location_of(entry);
    if entry.is_overlay {
        fs::create_dir_all(manifest.folders().own_layer(nth))?;
        return fs::create_dir_all(location);
    }
    trees::remove(&location)?;
    fs::create_dir_all(location.parent().unwrap_or(&location))?;
    entry.sources.iter().try_for_each(|source| copy.run(source, &location, None))
}

fn untracked_with_submodules(repository: &Repository, hook_commands: &[String]) -> Result<UntrackedFiles, GitError> {
    let mut found = UntrackedFiles::find(repository.checkout(), || Ok(repository.git()), hook_commands)?;
    for (path, _) in submodules_in(repository.checkout(), repository.git())? {
        let Some(submodule) = repository.submodule(&path) else { continue };
        let inner = untracked_with_submodules(&submodule, &[])?;
        let from_top =
            |paths: Vec<String>| paths.into_iter().map(|inner| format!("{path}/{inner}")).collect::<Vec<_>>();
        found.dependencies.extend(from_top(inner.dependencies));
        found.copied.extend(from_top(inner.copied));
        found.absent.extend(from_top(inner.absent));
    }
    Ok(found)
}
