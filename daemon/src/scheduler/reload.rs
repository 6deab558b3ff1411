//! Watches the user's config, for work that waits on it. Work in progress reads it anew at each step.

use std::{sync::Arc, time::Duration};

use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use reasonix_base::blocking;
use reasonix_config::Config;
use tokio::sync::Notify;

use crate::scheduler::Scheduler;

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(100);

impl Scheduler {
    pub(super) async fn follow_config(self: Arc<Self>) {
        let edited = Arc::new(Notify::new());
        let bell = edited.clone();
        let handler = move |event: notify::Result<Event>| {
            let is_ours = |path: &std::path::PathBuf| {
                ["config.toml", ".env", "settings.json"].iter().any(|name| path.ends_with(name))
            };
            if event.is_ok_and(|event| event.paths.iter().any(is_ours)) {
                bell.notify_one();
            }
        };
        let options = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let Ok(mut watcher) = RecommendedWatcher::new(handler, options) else { return };
        let _ = std::fs::create_dir_all(&self.places.config);
        self.places.config_folders().for_each(|folder| drop(watcher.watch(folder, RecursiveMode::NonRecursive)));
        loop {
            edited.notified().await;
            tokio::time::sleep(SETTLE).await;
            let places = self.places.clone();
            match blocking(move || Config::of_user(&places)).await {
                Ok(_) => tracing::info!("the config has changed"),
                Err(problem) => tracing::warn!("{problem}; running work keeps the last good config"),
            }
            self.board.nudge();
        }
    }
}
