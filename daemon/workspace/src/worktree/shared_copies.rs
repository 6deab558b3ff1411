//! What worktrees share and never write: frozen copies of the user's dependency folders, and results of set-up commands.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard},
};

use reasonix_base::{content_id, durable::sync_parent, files, lock, trees};
use reasonix_store::Store;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{copy::TreeCopy, manifest::WorktreeManifest};
use crate::{git::SCRATCH_PREFIX, worktree_folders::STATE_EXTENSION};

/// What the name of a folder begins with while it is being filled or emptied.
const DRAFT_PREFIX: &str = "draft-";
/// What the names of the copies that checks run in begin with.
pub(super) const CHECK_PREFIX: &str = "check-";

/// The store's folder of shared copies, and the turns that worktrees take to fill it.
pub struct SharedCopies {
    store: Arc<Store>,
    /// It is read-locked from the moment that a copy is chosen until a manifest names it.
    choosing: RwLock<()>,
    /// One lock for each folder that has been frozen, so that goals which start together copy it once.
    freezing: Mutex<HashMap<PathBuf, Arc<Mutex<()>>>>,
    turns: Mutex<HashMap<PathBuf, Arc<Semaphore>>>,
}

impl SharedCopies {
    /// Reads nothing yet.
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, choosing: RwLock::default(), freezing: Mutex::default(), turns: Mutex::default() }
    }

    /// Waits until fewer than `at_once` others have their turn at `subject`.
    pub async fn turn_at(&self, subject: &Path, at_once: usize) -> OwnedSemaphorePermit {
        let semaphore = {
            let mut turns = lock(&self.turns);
            turns.retain(|_, semaphore| Arc::strong_count(semaphore) > 1);
            turns.entry(subject.into()).or_insert_with(|| Arc::new(Semaphore::new(at_once))).clone()
        };
        semaphore.acquire_owned().await.expect("no semaphore is ever closed")
    }

    pub(super) fn folder(&self) -> io::Result<PathBuf> {
        let folder = self.store.shared_copies();
        fs::create_dir_all(&folder)?;
        dunce::canonicalize(folder)
    }

    /// Keeps every copy from being swept for as long as the result lives.
    pub(super) fn hold(&self) -> RwLockReadGuard<'_, ()> {
        self.choosing.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets `fill` fill a new folder, and gives that its name once all of it is on disk.
    pub(super) fn publish(&self, name: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let draft = self.new_draft()?;
        let content = draft.join("content");
        let published =
            fill(&content).and_then(|()| files::sync_file_system(&draft)).and_then(|()| fs::rename(&content, name));
        let _ = trees::remove(&draft);
        published.and_then(|()| sync_parent(name))
    }

    /// A copy of `source` as it was when it had this fingerprint. An overlay's layer must not change, and the user's own
    /// folder may.
    pub(super) fn frozen(&self, source: &Path, fingerprint: u64, copy: &TreeCopy) -> io::Result<PathBuf> {
        let prefix = format!("frozen-{}-", content_id(source.as_os_str().as_encoded_bytes()));
        let frozen = self.folder()?.join(format!("{prefix}{fingerprint:016x}"));
        let mutex = lock(&self.freezing).entry(source.into()).or_default().clone();
        let _freezing = lock(&mutex);
        if !frozen.exists() {
            let versions = entries_in(&self.folder()?, &prefix);
            let latest =
                versions.into_iter().max_by_key(|version| version.metadata().and_then(|facts| facts.modified()).ok());
            self.publish(&frozen, |draft| copy.run(source, draft, latest.as_deref()))?;
        }
        Ok(frozen)
    }

    /// Takes a folder away at once, and then removes it. A git that a killed daemon left running may still write there.
    pub(super) fn discard(&self, folder: &Path) -> io::Result<()> {
        if folder.symlink_metadata().is_err() {
            return Ok(());
        }
        let draft = self.new_draft()?;
        let moved = fs::rename(folder, draft.join("content"));
        let _ = trees::remove(&draft);
        moved.or_else(|_| trees::remove(folder))
    }

    fn new_draft(&self) -> io::Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(self.folder()?)?.keep())
    }

    /// An empty folder for the files of a check's copy. It is among the worktrees, whose manifests keep what they use
    /// from being swept.
    pub(super) fn new_check_folder(&self) -> io::Result<PathBuf> {
        fs::create_dir_all(self.store.worktrees())?;
        let folder = tempfile::Builder::new().prefix(CHECK_PREFIX).tempdir_in(self.store.worktrees())?.keep();
        fs::create_dir_all(folder.with_extension(STATE_EXTENSION)).map(|()| folder)
    }

    /// The half-made folders that a crash has left. Call this before any session starts.
    pub fn litter(&self) -> Vec<PathBuf> {
        [
            entries_in(&self.store.shared_copies(), DRAFT_PREFIX),
            entries_in(&self.store.worktrees(), CHECK_PREFIX),
            entries_in(&self.store.temp_folders(), SCRATCH_PREFIX),
        ]
        .concat()
    }

    /// Removes the copies that no worktree uses. It does nothing while a worktree is being made.
    pub fn sweep(&self) {
        let (Ok(_alone), Ok(folder)) = (self.choosing.try_write(), self.folder()) else { return };
        let mut used = HashSet::new();
        for state in entries_in(&self.store.worktrees(), "")
            .into_iter()
            .filter(|path| path.extension().is_some_and(|end| end == STATE_EXTENSION))
        {
            let Some(manifest) = WorktreeManifest::of(&state.with_extension("")) else { continue };
            let sources = manifest
                .carried
                .into_iter()
                .flat_map(|entry| entry.sources)
                .chain(manifest.setup.map(|setup| setup.result));
            used.extend(
                sources.filter_map(|source| Some(folder.join(source.strip_prefix(&folder).ok()?.iter().next()?))),
            );
        }
        for unused in [entries_in(&folder, "frozen-"), entries_in(&folder, "setup-")]
            .concat()
            .into_iter()
            .filter(|copy| !used.contains(copy))
        {
            let _ = self.discard(&unused);
        }
    }
}

fn entries_in(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix)).map(|entry| entry.path()).collect()
}
