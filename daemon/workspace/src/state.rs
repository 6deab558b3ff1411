//! What the sessions in one workspace share: its write lock and its change tracker.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use reasonix_base::{Redactor, errors::storage_problem, lock};
use reasonix_proto::{Problem, SessionId, change::Changes, socket::Places};
use reasonix_store::Store;
use tokio::sync::OwnedMutexGuard;

use crate::{
    guarded_files::GuardedFiles,
    tracker::{BaselineError, ChangeTracker, PathsToProtect},
    worktree::{GitFolder, WorktreeManifest},
};

/// One workspace's write lock, and its record of what commands and background jobs change.
pub struct WorkspaceState {
    root: PathBuf,
    store: Arc<Store>,
    /// The daemon's own folders, which are not tracked even if they are inside the workspace.
    daemon_folders: Vec<PathBuf>,
    /// It is granted in the order of asking. It lives in memory, so a crash cannot leave it held.
    write_lock: Arc<tokio::sync::Mutex<()>>,
    /// The session that took the write lock last.
    holder: Mutex<Option<SessionId>>,
    /// Who ran the last command: a session in its sandbox, or with `None` a program outside of any.
    last_mounted_by: Mutex<Option<SessionId>>,
    /// How many commands are using the goal's own git folder, if this is a worktree.
    git_loans: Mutex<usize>,
    tracking: Mutex<Tracking>,
    /// What the sandbox cannot protect here.
    pub guarded: GuardedFiles,
}

/// Keeps a worktree's `.git` pointing to the goal's own git folder. When the last loan is dropped it points to the
/// host's again, so that an editor or a hook that runs git there meets nothing that a command has written.
pub struct GitLoan {
    workspace: Arc<WorkspaceState>,
    manifest: Arc<WorktreeManifest>,
}

impl Drop for GitLoan {
    fn drop(&mut self) {
        let mut loans = lock(&self.workspace.git_loans);
        *loans -= 1;
        if *loans == 0
            && let Err(error) = self.manifest.point_at(GitFolder::Host)
        {
            tracing::warn!(%error, "cannot restore .git in {}", self.workspace.root.display());
        }
    }
}

#[derive(Default)]
struct Tracking {
    tracker: TrackerState,
    /// The sessions that have background jobs. Each has the changes that may be its jobs', and are not yet logged.
    job_changes: HashMap<SessionId, Vec<Changes>>,
}

#[derive(Default)]
enum TrackerState {
    /// The next command opens the tracker. File tools need none, as they record their own changes.
    #[default]
    Closed,
    Open(Box<ChangeTracker>),
    /// The workspace is too large to track. This is remembered, because it is slow to find out.
    TooManyFiles,
}

/// A session's hold on a workspace's write lock. Dropping it lets the next session write.
///
/// For a command, the order is [`Self::job_changes`], [`Self::before_command`], the command itself,
/// [`Self::command_changes`] and [`Self::after_write`]. In each, a file in which `redactor` finds a key is not stored.
pub struct WriteLock {
    workspace: Arc<WorkspaceState>,
    session: SessionId,
    _guard: OwnedMutexGuard<()>,
}

impl WorkspaceState {
    pub(crate) fn new(root: &Path, store: Arc<Store>, places: &Places) -> Self {
        let daemon_folders = places.config_folders().chain([places.data.as_path()]).filter(|folder| *folder != root);
        Self {
            root: root.into(),
            guarded: GuardedFiles::new(
                store.baseline_folder(root).join("guarded"),
                store.temp_folders().join("taken-back"),
            ),
            store,
            daemon_folders: daemon_folders.map(PathBuf::from).collect(),
            write_lock: Arc::default(),
            holder: Mutex::default(),
            last_mounted_by: Mutex::default(),
            git_loans: Mutex::default(),
            tracking: Mutex::default(),
        }
    }

    /// Takes the write lock if it is free. The error is the session that has it.
    pub fn try_lock_for_writing(self: &Arc<Self>, session: SessionId) -> Result<WriteLock, SessionId> {
        let guard = self.write_lock.clone().try_lock_owned().map_err(|_| lock(&self.holder).unwrap_or(session))?;
        Ok(self.grant(session, guard))
    }

    /// Waits for the write lock.
    pub async fn lock_for_writing(self: Arc<Self>, session: SessionId) -> WriteLock {
        self.grant(session, self.write_lock.clone().lock_owned().await)
    }

    fn grant(self: &Arc<Self>, session: SessionId, guard: OwnedMutexGuard<()>) -> WriteLock {
        *lock(&self.holder) = Some(session);
        WriteLock { workspace: self.clone(), session, _guard: guard }
    }

    /// Notes who is about to run a command, and returns whether someone else has run one since they last did. A mounted
    /// overlay does not show what another mount of it has changed, so they must then mount theirs again.
    pub fn note_command_by(&self, session: Option<SessionId>) -> bool {
        std::mem::replace(&mut *lock(&self.last_mounted_by), session) != session
    }

    /// Lets a command use the goal's own git folder in the worktree that has this manifest.
    pub fn lend_git(self: &Arc<Self>, manifest: Arc<WorktreeManifest>) -> io::Result<GitLoan> {
        let mut loans = lock(&self.git_loans);
        manifest.point_at(GitFolder::Goal)?;
        *loans += 1;
        Ok(GitLoan { workspace: self.clone(), manifest })
    }

    /// Has the next command look at every file, because the folder has been made anew and is no longer watched.
    pub fn forget_watches(&self) {
        lock(&self.tracking).tracker = TrackerState::Closed;
    }

    /// What was changed by a command that a crash cut short. Call this before anything else runs in the workspace.
    pub fn changes_since_crash(&self, redactor: &Redactor) -> Result<Changes, Problem> {
        if !self.complete_marker().exists() {
            return Ok(Changes::default());
        }
        self.open_tracker().map_err(|error| storage_problem(&self.root, error))?.changes(redactor)
    }

    /// Stops attributing changes to this session's background jobs, and returns those that were found so far.
    pub fn forget_jobs(&self, session: SessionId) -> Vec<Changes> {
        lock(&self.tracking).job_changes.remove(&session).unwrap_or_default()
    }

    fn open_tracker(&self) -> io::Result<ChangeTracker> {
        let baseline_folder = self.store.baseline_folder(&self.root);
        ChangeTracker::open(&self.root, baseline_folder, self.store.blobs.clone(), self.daemon_folders.clone())
    }

    /// A file that exists only while the baseline covers the whole workspace.
    fn complete_marker(&self) -> PathBuf {
        self.store.baseline_folder(&self.root).join("complete")
    }

    fn complete_baseline(&self, tracker: &mut ChangeTracker, redactor: &Redactor) -> Result<(), BaselineError> {
        tracker.update_baseline(redactor)?;
        let marker = self.complete_marker();
        if !marker.exists() {
            fs::write(marker, "")?;
        }
        Ok(())
    }
}

impl WriteLock {
    /// What this session's background jobs have changed since it last asked. Call this before any write.
    pub fn job_changes(&self, redactor: &Redactor) -> Vec<Changes> {
        self.attribute_to_jobs(redactor, &Changes::default());
        lock(&self.workspace.tracking).job_changes.get_mut(&self.session).map(std::mem::take).unwrap_or_default()
    }

    /// Attributes all that has changed to the background jobs that are running, except the files of the lock holder's
    /// `own_changes`.
    pub fn attribute_to_jobs(&self, redactor: &Redactor, own_changes: &Changes) {
        let Tracking { tracker: TrackerState::Open(tracker), job_changes } = &mut *lock(&self.workspace.tracking)
        else {
            return;
        };
        if job_changes.is_empty() {
            return;
        }
        let own_paths: HashSet<&String> =
            own_changes.changes.iter().map(|change| &change.path).chain(&own_changes.unkept).collect();
        let mut found = tracker.take_changes(redactor);
        found.changes.retain(|change| !own_paths.contains(&change.path));
        found.unkept.retain(|path| !own_paths.contains(path));
        found.ignored.retain(|path| !own_paths.contains(path));
        found.ignored_files.retain(|path| !own_paths.contains(path));
        if found != Changes::default() {
            for unlogged in job_changes.values_mut() {
                unlogged.push(found.clone());
            }
        }
    }

    /// Takes the baseline for a command. Returns what the command must not change.
    pub fn before_command(&self, redactor: &Redactor) -> io::Result<PathsToProtect> {
        let state = &mut lock(&self.workspace.tracking).tracker;
        let mut tracker = match std::mem::take(state) {
            TrackerState::Open(tracker) => tracker,
            TrackerState::Closed => Box::new(self.workspace.open_tracker()?),
            TrackerState::TooManyFiles => {
                *state = TrackerState::TooManyFiles;
                return Err(BaselineError::TooManyFiles.into());
            }
        };
        if let Err(error) = self.workspace.complete_baseline(&mut tracker, redactor) {
            let _ = fs::remove_file(self.workspace.complete_marker());
            *state = match error {
                BaselineError::TooManyFiles => TrackerState::TooManyFiles,
                // A fault such as a full disk may pass, so the next command tries again.
                BaselineError::Io(_) => TrackerState::Closed,
            };
            return Err(error.into());
        }
        let to_protect = tracker.paths_to_protect();
        *state = TrackerState::Open(tracker);
        Ok(to_protect)
    }

    /// What has changed since [`Self::before_command`], with both versions of each file stored as blobs.
    pub fn command_changes(&self, redactor: &Redactor) -> Result<Changes, Problem> {
        match &mut lock(&self.workspace.tracking).tracker {
            TrackerState::Open(tracker) => tracker.changes(redactor),
            TrackerState::Closed | TrackerState::TooManyFiles => Ok(Changes::default()),
        }
    }

    /// Call this after a command or a rewind, so that what it changed is not attributed to any session's jobs.
    /// `has_jobs` is whether this session now has background jobs.
    pub fn after_write(&self, has_jobs: bool, redactor: &Redactor) {
        let Tracking { tracker, job_changes } = &mut *lock(&self.workspace.tracking);
        if has_jobs {
            job_changes.entry(self.session).or_default();
        } else {
            job_changes.remove(&self.session);
        }
        if let TrackerState::Open(tracker) = tracker
            && !job_changes.is_empty()
        {
            let _ = tracker.update_baseline(redactor);
        }
    }
}
