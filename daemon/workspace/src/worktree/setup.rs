//! Keeps what a set-up command has made, so that goals with the same inputs need not run it again.
//!
//! The goal that runs the command hands all that it made over to the shared result, and then adopts that result as any
//! later goal does.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::RwLockReadGuard,
    time::Duration,
};

use reasonix_base::{content_id, files, paths::is_reached_directly, trees};
use reasonix_proto::review::Worktree;
use serde::{Deserialize, Serialize};

use super::{
    carry::place,
    copy::{TreeCopy, is_free},
    git_folders::hide_from_goals_git,
    manifest::{AdoptedSetup, CarriedEntry, GitFolder, WorktreeManifest},
    shared_copies::SharedCopies,
    untracked::is_within,
    working_files::WorkingFiles,
};
use crate::{
    git::{GitError, Repository, run_for_names},
    regenerable::{IgnoreState, is_dependency_folder},
    worktree_folders::WorktreeFolders,
};

/// A command may read more than we know of, such as a registry or a secret, so its result is shared for only so long.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
const RECORD_FILE: &str = "result.json";

/// The result of one set-up command for one set of inputs, which may not exist yet.
pub struct SetupResult {
    /// What the names of the results for these inputs begin with, as a path.
    stem: PathBuf,
    manifest: WorktreeManifest,
    commit: String,
}

/// A stored result, which is not swept while this lives.
pub struct FoundSetup<'a> {
    folder: PathBuf,
    _held: RwLockReadGuard<'a, ()>,
}

/// What a stored result holds. The files are beside it, under `files`, `layers/N` and `environment`.
#[derive(Default, Serialize, Deserialize)]
struct StoredSetup {
    made_in: PathBuf,
    /// The dependency folders that are new, or were copies before.
    dependencies: Vec<String>,
    /// The other ignored files and folders.
    ignored: Vec<String>,
    made: Vec<String>,
    edited: Vec<String>,
}

impl SetupResult {
    /// The inputs are `command` with all that says how it is run, the commit's files, what was carried along, and the `PATH`.
    pub fn for_inputs(
        repository: &Repository,
        record: &Worktree,
        shared: &SharedCopies,
        command: &impl Serialize,
    ) -> Result<Self, GitError> {
        let manifest = WorktreeManifest::of(&record.path).ok_or_else(|| io::Error::other("its manifest is gone"))?;
        let tree = repository.ask(&["rev-parse", &format!("{}^{{tree}}", record.tip)])?;
        let carried: Vec<_> =
            manifest.carried.iter().map(|entry| (&entry.place, entry.is_overlay, entry.fingerprint)).collect();
        let inputs =
            (command, tree, carried, &manifest.checkout, manifest.is_mounted, repository.access.env.get("PATH"));
        let stem = shared
            .folder()?
            .join(format!("setup-{}-", content_id(&serde_json::to_vec(&inputs).map_err(io::Error::from)?)));
        Ok(Self { stem, manifest, commit: record.tip.clone() })
    }

    /// What goals with the same inputs take turns at.
    pub fn subject(&self) -> &Path {
        &self.stem
    }

    /// A recent result for these inputs, if there is one.
    pub fn existing<'a>(&self, shared: &'a SharedCopies) -> io::Result<Option<FoundSetup<'a>>> {
        let held = shared.hold();
        let is_recent = |folder: &PathBuf| {
            let age = folder
                .join(RECORD_FILE)
                .metadata()
                .and_then(|facts| facts.modified())
                .map(|time| time.elapsed().unwrap_or_default());
            age.is_ok_and(|age| age < LIFETIME)
        };
        let stem = self.stem.to_string_lossy();
        let mut results = fs::read_dir(shared.folder()?)?
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.to_string_lossy().starts_with(&*stem));
        Ok(results.find(is_recent).map(|folder| FoundSetup { folder, _held: held }))
    }

    /// Stores what the command has just made in the worktree. None of the goal's processes may be running.
    pub fn keep(&self, repository: &Repository, shared: &SharedCopies) -> Result<(), GitError> {
        let held = shared.hold();
        let stored = self.find_changes(repository)?;
        let mut folder = self.stem.clone().into_os_string();
        folder.push(reasonix_base::clock::now().as_nanosecond().to_string());
        let folders = self.manifest.folders();
        shared.publish(Path::new(&folder), |draft| {
            let hand_over = |from: PathBuf, to: PathBuf| {
                fs::create_dir_all(to.parent().unwrap_or(draft))?;
                if from.symlink_metadata().is_ok() && from.parent().is_some_and(is_reached_directly) {
                    fs::rename(from, to)
                } else {
                    Ok(())
                }
            };
            for path in [&stored.dependencies, &stored.ignored, &stored.made, &stored.edited].into_iter().flatten() {
                hand_over(folders.files.join(path), draft.join("files").join(path))?;
            }
            hand_over(folders.own_layers(), draft.join("layers"))?;
            hand_over(folders.outside_environment(), draft.join("environment"))?;
            fs::write(draft.join(RECORD_FILE), serde_json::to_vec(&stored)?)
        })?;
        Ok(self.adopt(FoundSetup { folder: folder.into(), _held: held }, shared)?)
    }

    fn find_changes(&self, repository: &Repository) -> Result<StoredSetup, GitError> {
        let folders = self.manifest.folders();
        let working = WorkingFiles::open(repository, &folders.host_git(), &folders.files)?;
        let list = |options: &[&str]| {
            run_for_names(working.git()?.args(["ls-files", "-z", "--exclude-standard"]).args(options))
        };
        let mounted: Vec<&str> =
            self.manifest.carried.iter().filter(|entry| entry.is_overlay).map(|entry| &*entry.place).collect();
        let mut stored =
            StoredSetup { made_in: folders.files.clone(), edited: list(&["--modified"])?, ..StoredSetup::default() };
        stored.edited.retain(|path| !folders.files.join(path).is_dir());
        let is_taken = |stored: &StoredSetup, path: &str| {
            stored
                .dependencies
                .iter()
                .chain(&stored.ignored)
                .map(String::as_str)
                .chain(mounted.iter().copied())
                .any(|taken| is_within(path, taken))
        };

        let ignored = list(&["--others", "--ignored", "--directory"])?;
        for (nth, listed) in ignored.iter().enumerate() {
            let path = listed.trim_end_matches('/');
            let has_listed_content =
                listed.ends_with('/') && ignored.get(nth + 1).is_some_and(|next| next.starts_with(listed));
            if is_taken(&stored, path) {
            } else if is_dependency_folder(&folders.files.join(path), IgnoreState::Ignored)
                && !folders.files.join(path).is_symlink()
            {
                stored.dependencies.push(path.into());
            } else if !has_listed_content && !mounted.iter().any(|place| is_within(place, path)) {
                stored.ignored.push(path.into());
            }
        }
        for listed in list(&["--others"])? {
            let path = listed.trim_end_matches('/');
            if is_taken(&stored, path) {
                continue;
            }
            let mut above = path.match_indices('/').map(|(end, _)| &path[..end]);
            match above.find(|folder| is_dependency_folder(&folders.files.join(folder), IgnoreState::NotIgnored)) {
                Some(folder) => stored.dependencies.push(folder.into()),
                None => stored.made.push(path.into()),
            }
        }
        Ok(stored)
    }

    /// Gives the worktree all that a result holds.
    pub fn adopt(&self, found: FoundSetup, shared: &SharedCopies) -> io::Result<()> {
        let result = &found.folder;
        let stored: StoredSetup = serde_json::from_slice(&fs::read(result.join(RECORD_FILE))?)?;
        let mut manifest = self.manifest.clone();
        let relocations = relocations(&manifest, &stored.made_in);
        let copy = TreeCopy { relocations: &relocations, ..TreeCopy::default() };
        let use_overlays = manifest.is_mounted && reasonix_sandbox::can_overlay(&shared.folder()?);

        let mut to_place = Vec::new();
        for (nth, entry) in manifest.carried.iter_mut().enumerate() {
            if entry.is_overlay {
                entry.sources.push(result.join(format!("layers/{nth}")));
                to_place.push(nth);
            } else if Path::new(&entry.place).is_absolute() {
                entry.sources = vec![result.join("environment")];
                to_place.push(nth);
            }
        }
        for (path, is_overlay) in stored
            .dependencies
            .iter()
            .map(|path| (path, use_overlays))
            .chain(stored.ignored.iter().map(|path| (path, false)))
        {
            if !self.clear(path)? {
                continue;
            }
            let entry = CarriedEntry {
                place: path.clone(),
                sources: vec![result.join("files").join(path)],
                is_overlay,
                fingerprint: 0,
            };
            let nth = manifest.carried.iter().position(|old| old.place == *path).unwrap_or(manifest.carried.len());
            manifest.carried.splice(nth..manifest.carried.len().min(nth + 1), [entry]);
            to_place.push(nth);
        }
        to_place.into_iter().try_for_each(|nth| place(&manifest, nth, &copy))?;
        for path in stored.made.iter().chain(&stored.edited) {
            let file = manifest.root.join(path);
            if self.clear(path)? {
                fs::create_dir_all(file.parent().unwrap_or(&manifest.root))?;
                copy.run(&result.join("files").join(path), &file, None)?;
            }
        }
        manifest.absent.retain(|path| manifest.root.join(path).symlink_metadata().is_err());
        manifest.setup = Some(AdoptedSetup {
            result: result.into(),
            made_in: stored.made_in,
            commit: self.commit.clone(),
            made: stored.made,
            edited: stored.edited,
        });
        hide_from_goals_git(&manifest)?;
        manifest.point_at(GitFolder::Host)?;
        manifest.save()
    }

    /// Removes what the worktree has at `path`. Returns false if a link is on the way there.
    fn clear(&self, path: &str) -> io::Result<bool> {
        let location = self.manifest.root.join(path);
        if location.parent().is_some_and(is_reached_directly) {
            trees::remove(&location)?;
        }
        Ok(is_free(&location))
    }
}

/// The folders of the worktree that a result was made in, each with this worktree's own.
pub(super) fn relocations(manifest: &WorktreeManifest, made_in: &Path) -> Vec<(PathBuf, PathBuf)> {
    if manifest.is_mounted {
        return Vec::new();
    }
    let (theirs, ours) = (WorktreeFolders::of(made_in), manifest.folders());
    vec![(theirs.state, ours.state), (theirs.files, ours.files)]
}

/// What the set-up command left at `path`, as this worktree was given it.
pub(super) fn version_of(manifest: &WorktreeManifest, path: &str) -> io::Result<Option<(Vec<u8>, u32)>> {
    let Some(setup) = &manifest.setup else { return Ok(None) };
    let relocations = relocations(manifest, &setup.made_in);
    let scratch = tempfile::tempdir_in(manifest.folders().state)?;
    let file = scratch.path().join("file");
    TreeCopy { relocations: &relocations, ..TreeCopy::default() }.run(
        &setup.result.join("files").join(path),
        &file,
        None,
    )?;
    files::snapshot(&file, u64::MAX)
}
