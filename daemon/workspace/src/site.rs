//! What the sessions in one workspace share: its write lock and its change tracker.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
};

use reasonix_base::{Redactor, errors::storage_problem, lock};
use reasonix_proto::{Problem, SessionId, change::Changes, socket::Places};
use reasonix_store::Store;
use tokio::sync::OwnedMutexGuard;

use crate::tracker::Tracker;

/// The workspaces that have a live session.
#[derive(Default)]
pub struct OpenWorkspaces(Mutex<HashMap<PathBuf, Weak<WorkspaceState>>>);

impl OpenWorkspaces {
    /// Removes the baselines that no live session uses, which the next command takes again. Returns the others' indexes.
    pub fn prune_baselines(&self, store: &Store) -> Vec<PathBuf> {
        let sites = lock(&self.0);
        let used: Vec<PathBuf> = sites
            .iter()
            .filter(|(_, site)| site.strong_count() > 0)
            .map(|(root, _)| store.baseline_folder(root))
            .collect();
        let all = std::fs::read_dir(store.baselines()).into_iter().flatten().flatten().map(|entry| entry.path());
        all.filter(|folder| !used.contains(folder)).for_each(|folder| drop(std::fs::remove_dir_all(folder)));
        used.into_iter().map(|folder| folder.join("index.jsonl")).filter(|index| index.exists()).collect()
    }

    pub fn of(&self, root: &Path, store: &Arc<Store>, places: &Places) -> Arc<WorkspaceState> {
        let mut sites = lock(&self.0);
        sites.retain(|_, site| site.strong_count() > 0);
        sites.get(root).and_then(Weak::upgrade).unwrap_or_else(|| {
            let ours = places
                .config_folders()
                .map(PathBuf::from)
                .chain([places.data.clone()])
                .filter(|folder| folder != root)
                .collect();
            let (write_lock, holder, tracking) = Default::default();
            let site = Arc::new(WorkspaceState {
                root: root.into(),
                store: store.clone(),
                ours,
                write_lock,
                holder,
                tracking,
            });
            sites.insert(root.into(), Arc::downgrade(&site));
            site
        })
    }
}

pub struct WorkspaceState {
    root: PathBuf,
    store: Arc<Store>,
    ours: Vec<PathBuf>,
    /// First come, first served. It lives in memory, so a crash cannot leave it held.
    write_lock: Arc<tokio::sync::Mutex<()>>,
    holder: Mutex<Option<SessionId>>,
    tracking: Mutex<Tracking>,
}

#[derive(Default)]
struct Tracking {
    /// Made for the first command, since file tools record their own changes. An error says why there can be none.
    tracker: Option<Result<Tracker, String>>,
    /// Sessions with background jobs, and the changes that may be theirs and are not yet logged.
    jobs: HashMap<SessionId, Vec<Changes>>,
}

/// Holding it is holding the write lock.
pub struct WriteLock {
    site: Arc<WorkspaceState>,
    session: SessionId,
    _guard: OwnedMutexGuard<()>,
}

impl WorkspaceState {
    /// The lock, or who has it.
    pub fn try_turn(self: &Arc<Self>, session: SessionId) -> Result<WriteLock, SessionId> {
        let guard = self.write_lock.clone().try_lock_owned().map_err(|_| lock(&self.holder).unwrap_or(session))?;
        Ok(self.held(session, guard))
    }

    pub async fn turn(self: Arc<Self>, session: SessionId) -> WriteLock {
        self.held(session, self.write_lock.clone().lock_owned().await)
    }

    fn held(self: &Arc<Self>, session: SessionId, guard: OwnedMutexGuard<()>) -> WriteLock {
        *lock(&self.holder) = Some(session);
        WriteLock { site: self.clone(), session, _guard: guard }
    }

    fn open_tracker(&self) -> io::Result<Tracker> {
        Tracker::open(&self.root, self.store.baseline_folder(&self.root), self.store.blobs.clone(), self.ours.clone())
    }

    /// What a command that a crash cut short had changed. Call it before anything else runs here.
    pub fn changes_since_crash(&self, keys: &Redactor) -> Result<Changes, Problem> {
        if !self.store.baseline_folder(&self.root).join("complete").exists() {
            return Ok(Changes::default());
        }
        self.open_tracker().map_err(|error| storage_problem(&self.root, error))?.changes(keys)
    }

    /// Stops putting changes down to this session's jobs, and returns those found so far.
    pub fn forget_jobs(&self, session: SessionId) -> Vec<Changes> {
        lock(&self.tracking).jobs.remove(&session).unwrap_or_default()
    }
}

impl WriteLock {
    /// Before any write: what this session's background jobs have changed since it last asked.
    pub fn job_changes(&self, keys: &Redactor) -> Vec<Changes> {
        self.credit_jobs(keys, &Changes::default());
        lock(&self.site.tracking).jobs.get_mut(&self.session).map(std::mem::take).unwrap_or_default()
    }

    /// Puts down to the jobs that are running all that has changed, but for the files of this turn's `own` write.
    pub fn credit_jobs(&self, keys: &Redactor, own: &Changes) {
        let Tracking { tracker: Some(Ok(tracker)), jobs } = &mut *lock(&self.site.tracking) else { return };
        if !jobs.is_empty() {
            let own: HashSet<&String> = own.changes.iter().map(|change| &change.path).chain(&own.unkept).collect();
            let mut found = tracker.take_changes(keys);
            found.changes.retain(|change| !own.contains(&change.path));
            found.unkept.retain(|path| !own.contains(path));
            found.ignored.retain(|path| !own.contains(path));
            jobs.values_mut().filter(|_| found != Changes::default()).for_each(|waiting| waiting.push(found.clone()));
        }
    }

    /// Takes the baseline for a command, and returns the repositories inside the workspace.
    pub fn before_command(&self, keys: &Redactor) -> io::Result<Vec<PathBuf>> {
        let mut tracking = lock(&self.site.tracking);
        if tracking.tracker.is_none() {
            tracking.tracker = Some(Ok(self.site.open_tracker()?));
        }
        let tracker = tracking
            .tracker
            .as_mut()
            .expect("it was just made")
            .as_mut()
            .map_err(|why| io::Error::other(why.clone()))?;
        let complete = self.site.store.baseline_folder(&self.site.root).join("complete");
        match tracker.absorb(keys).and_then(|()| if complete.exists() { Ok(()) } else { std::fs::write(&complete, "") })
        {
            Ok(()) => Ok(tracker.nested_git()),
            Err(error) => {
                let _ = std::fs::remove_file(complete);
                // A full disk passes. Too many files does not, and is slow to find out.
                tracking.tracker = (error.kind() == io::ErrorKind::Other).then(|| Err(error.to_string()));
                Err(error)
            }
        }
    }

    pub fn command_changes(&self, keys: &Redactor) -> Result<Changes, Problem> {
        match &mut lock(&self.site.tracking).tracker {
            Some(Ok(tracker)) => tracker.changes(keys),
            _ => Ok(Changes::default()),
        }
    }

    /// After a command or a rewind: keeps what it changed from being put down to anyone's jobs.
    pub fn end(&self, has_jobs: bool, keys: &Redactor) {
        let Tracking { tracker, jobs } = &mut *lock(&self.site.tracking);
        if has_jobs {
            jobs.entry(self.session).or_default();
        } else {
            jobs.remove(&self.session);
        }
        if let (Some(Ok(tracker)), false) = (tracker, jobs.is_empty()) {
            let _ = tracker.absorb(keys);
        }
    }
}
