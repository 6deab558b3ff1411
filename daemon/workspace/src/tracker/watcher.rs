//! Learns from the kernel which paths were touched, so that a command does not cost a scan of the workspace.
//!
//! Events arrive some time after what they report. To know that all have arrived, the watcher renames a marker file in
//! a folder of its own, and waits for that event. This needs events to stay in order, which only inotify promises.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use reasonix_base::lock;

/// With more touched paths than this, a scan is cheaper than keeping them.
const MAX_TOUCHED: usize = 10_000;
/// If the marker's event takes longer than this, the workspace is scanned.
const MARKER_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct FolderWatcher {
    watcher: RecommendedWatcher,
    inbox: Arc<EventInbox>,
    marker_folder: PathBuf,
    /// The marker file's name, which counts up with each rename.
    marker: u64,
}

/// The system allows no more watches, so the watcher can no longer be relied on.
pub(super) struct WatchLimitReached;

/// Where notify's thread leaves what it has seen.
#[derive(Default)]
struct EventInbox {
    seen: Mutex<SeenEvents>,
    has_changed: Condvar,
}

#[derive(Default)]
struct SeenEvents {
    touched: BTreeSet<PathBuf>,
    /// Whether events were lost, or were too many to keep.
    has_overflowed: bool,
    latest_marker: u64,
}

impl EventInbox {
    fn receive(&self, event: notify::Result<Event>, marker_folder: &Path) {
        let mut seen = lock(&self.seen);
        seen.has_overflowed |= event.as_ref().map_or(true, Event::need_rescan) || seen.touched.len() > MAX_TOUCHED;
        for path in event.map(|event| event.paths).unwrap_or_default() {
            if let Ok(marker) = path.strip_prefix(marker_folder) {
                seen.latest_marker = seen.latest_marker.max(marker.to_string_lossy().parse().unwrap_or(0));
            } else if !seen.has_overflowed {
                seen.touched.insert(path);
            }
        }
        self.has_changed.notify_all();
    }
}

impl FolderWatcher {
    /// Starts a watcher that watches nothing yet, and empties `marker_folder`. `None` where only scans will do.
    pub(super) fn start(marker_folder: PathBuf) -> Option<Self> {
        if !cfg!(target_os = "linux") {
            return None;
        }
        let inbox = Arc::new(EventInbox::default());
        let handler = {
            let inbox = inbox.clone();
            let marker_folder = marker_folder.clone();
            move |event| inbox.receive(event, &marker_folder)
        };
        let config = notify::Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let mut watcher = RecommendedWatcher::new(handler, config).ok()?;
        let _ = fs::remove_dir_all(&marker_folder);
        fs::create_dir_all(&marker_folder).ok()?;
        fs::write(marker_folder.join("0"), "").ok()?;
        watcher.watch(&marker_folder, RecursiveMode::NonRecursive).ok()?;
        Some(Self { watcher, inbox, marker_folder, marker: 0 })
    }

    /// Watches the entries of one folder. A folder that is gone, or cannot be read, is passed over.
    pub(super) fn watch(&mut self, folder: &Path) -> Result<(), WatchLimitReached> {
        match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
            Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => Err(WatchLimitReached),
            _ => Ok(()),
        }
    }

    /// Every path that was touched since the last call, or `None` if some may have been missed.
    pub(super) fn take_touched(&mut self) -> Option<BTreeSet<PathBuf>> {
        // The marker is renamed and not made anew, since making a file costs ext4 a search among those lately deleted.
        let marker_path = |marker: u64| self.marker_folder.join(marker.to_string());
        let is_marked = fs::rename(marker_path(self.marker), marker_path(self.marker + 1)).is_ok();
        if is_marked {
            self.marker += 1;
        }
        let is_behind = |seen: &mut SeenEvents| is_marked && !seen.has_overflowed && seen.latest_marker < self.marker;
        let (mut seen, _) =
            self.inbox.has_changed.wait_timeout_while(lock(&self.inbox.seen), MARKER_TIMEOUT, is_behind).ok()?;
        let touched = std::mem::take(&mut seen.touched);
        let has_overflowed = std::mem::take(&mut seen.has_overflowed);
        (is_marked && !has_overflowed && seen.latest_marker == self.marker).then_some(touched)
    }
}
