//! Learns from the kernel which paths were touched, so that a command does not cost a scan.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use reasonix_base::lock;

/// Past this many touched paths, a scan is cheaper than keeping them.
const MAX_TOUCHED: usize = 10_000;

pub struct Watch {
    watcher: RecommendedWatcher,
    news: Arc<(Mutex<News>, Condvar)>,
    /// A folder of our own, in which a file's event shows that all earlier ones have come.
    bell: PathBuf,
    rings: u64,
}

#[derive(Default)]
struct News {
    touched: BTreeSet<PathBuf>,
    overflowed: bool,
    heard: u64,
}

impl Watch {
    /// `None` where only scans will do: the trick with the bell rests on inotify keeping events in order.
    pub fn start(bell: PathBuf) -> Option<Self> {
        let news = Arc::new((Mutex::new(News::default()), Condvar::new()));
        let (shared, ours) = (news.clone(), bell.clone());
        let handler = move |event: notify::Result<Event>| {
            let mut news = lock(&shared.0);
            news.overflowed |= event.as_ref().map_or(true, Event::need_rescan) || news.touched.len() > MAX_TOUCHED;
            for path in event.map(|event| event.paths).unwrap_or_default() {
                match path.strip_prefix(&ours) {
                    Ok(name) => news.heard = news.heard.max(name.to_string_lossy().parse().unwrap_or(0)),
                    Err(_) if news.overflowed => {}
                    Err(_) => drop(news.touched.insert(path)),
                }
            }
            shared.1.notify_all();
        };
        let config = Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let mut watcher = cfg!(target_os = "linux").then(|| RecommendedWatcher::new(handler, config))?.ok()?;
        let _ = fs::remove_dir_all(&bell);
        fs::create_dir_all(&bell).and_then(|()| fs::write(bell.join("0"), "")).ok()?;
        watcher.watch(&bell, RecursiveMode::NonRecursive).ok()?;
        Some(Self { watcher, news, bell, rings: 0 })
    }

    /// False when the system's limit on watches is reached, and this watch can no longer be relied on.
    pub fn add(&mut self, folder: &Path) -> bool {
        let result = self.watcher.watch(folder, RecursiveMode::NonRecursive);
        !result.is_err_and(|error| matches!(error.kind, notify::ErrorKind::MaxFilesWatch))
    }

    /// Every path touched since the last call, or `None` if some were missed.
    pub fn drain(&mut self) -> Option<BTreeSet<PathBuf>> {
        // A rename, since making a file costs ext4 a search among those that were lately deleted.
        let name = |ring: u64| self.bell.join(ring.to_string());
        let rung = fs::rename(name(self.rings), name(self.rings + 1)).is_ok();
        self.rings += u64::from(rung);
        let unheard = |news: &mut News| rung && !news.overflowed && news.heard < self.rings;
        let (mut news, _) = self.news.1.wait_timeout_while(lock(&self.news.0), Duration::from_secs(1), unheard).ok()?;
        let (touched, overflowed) = (std::mem::take(&mut news.touched), std::mem::take(&mut news.overflowed));
        (rung && !overflowed && news.heard == self.rings).then_some(touched)
    }
}
