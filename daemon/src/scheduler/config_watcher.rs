//! Watches the user's config, for the goals that wait on it. Work in progress reads it anew at each step.

use std::{path::PathBuf, sync::Arc, time::Duration};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use reasonix_base::blocking;
use reasonix_config::Config;
use reasonix_proto::socket::Places;
use reasonix_session::SessionIndex;
use tokio::sync::Notify;

const WATCHED_FILES: [&str; 3] = ["config.toml", ".env", "settings.json"];
/// An editor saves in several steps, so the files are read only after this pause.
const PAUSE_AFTER_EDIT: Duration = Duration::from_millis(100);

/// Has the waiting goals look again after each edit.
pub async fn watch(places: Arc<Places>, index: Arc<SessionIndex>) {
    let edited = Arc::new(Notify::new());
    let notifier = edited.clone();
    let handler = move |event: notify::Result<notify::Event>| {
        let is_watched = |path: &PathBuf| WATCHED_FILES.iter().any(|name| path.ends_with(name));
        if event.is_ok_and(|event| event.paths.iter().any(is_watched)) {
            notifier.notify_one();
        }
    };
    let options = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let Ok(mut watcher) = RecommendedWatcher::new(handler, options) else { return };
    let _ = std::fs::create_dir_all(&places.config);
    for folder in places.config_folders() {
        let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
    }
    loop {
        edited.notified().await;
        tokio::time::sleep(PAUSE_AFTER_EDIT).await;
        let places = places.clone();
        match blocking(move || Config::of_user(&places)).await {
            Ok(config) => {
                tracing::info!("the config has changed");
                index.note_max_active(config.max_active_goals);
            }
            Err(problem) => tracing::warn!("{problem}; running work keeps the last good config"),
        }
        index.announce_milestone();
    }
}
