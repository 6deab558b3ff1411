//! Watches a set of files and folders, some of which may not exist yet.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// Notifies `edited` of whatever happens in, at or on the way to these paths. `None` if the system has no watcher to spare.
pub fn watch_paths(paths: Vec<PathBuf>, edited: Arc<Notify>) -> Option<RecommendedWatcher> {
    let wanted = paths.clone();
    let handler = move |event: notify::Result<Event>| {
        let matters =
            |touched: &PathBuf| wanted.iter().any(|path| touched.starts_with(path) || path.starts_with(touched));
        if event.is_ok_and(|event| event.need_rescan() || event.paths.iter().any(matters)) {
            edited.notify_one();
        }
    };
    let mut watcher = RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE)).ok()?;
    let (folders, others): (Vec<&Path>, Vec<&Path>) =
        paths.iter().map(PathBuf::as_path).partition(|path| path.is_dir());
    // A file, or a folder that is not there yet, is watched through the nearest folder above it.
    for folder in others.into_iter().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir())) {
        let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
    }
    for folder in folders {
        let _ = watcher.watch(folder, RecursiveMode::Recursive);
    }
    Some(watcher)
}
