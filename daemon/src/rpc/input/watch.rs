//! `workspace.watch`: tells a client when the files that slash commands come from have been edited.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use reasonix_base::blocking;
use reasonix_config::ConfigStamp;
use reasonix_context::shelves::ResourceDirs;
use reasonix_proto::{
    Code, Problem,
    input::Welcome,
    method::{WorkspaceGet, WorkspaceWatch},
};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout_at},
};

use super::{Host, welcome};

/// A client that has lost interest holds a watcher no longer than this.
const LONGEST: Duration = Duration::from_secs(600);
/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(50);
/// For when the system has no watcher to spare.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

pub async fn watch(host: Host, WorkspaceWatch { workspace, env, known }: WorkspaceWatch) -> Result<Welcome, Problem> {
    let (end, edited) = (Instant::now() + LONGEST, Arc::new(Notify::new()));
    loop {
        let caller = match host.caller(workspace.clone(), env.clone()).await {
            // A config is often broken in the middle of being edited.
            Err(problem) if problem.code == Code::Config && Instant::now() < end => {
                sleep(LOOK_AGAIN).await;
                continue;
            }
            caller => caller?,
        };
        let shelves = ResourceDirs::of(
            &host.places,
            &caller.workspace,
            caller.env.get("HOME").map(PathBuf::from),
            &caller.config,
        );
        let config = ConfigStamp::files(&host.places, &caller.workspace, Some(&caller.config));
        let (paths, bell) =
            (shelves.folders().chain(config).chain([host.peers.servers.folder().into()]).collect(), edited.clone());
        // It is made anew each time, since an edit may have made a folder that could not be watched before.
        let watcher = blocking(move || start(paths, bell)).await;
        let now = welcome(host.clone(), WorkspaceGet { workspace: workspace.clone(), env: env.clone() }).await?;
        if now.commands != known || Instant::now() >= end {
            return Ok(now);
        }
        let _ = timeout_at(if watcher.is_some() { end } else { Instant::now() + LOOK_AGAIN }, edited.notified()).await;
        sleep(SETTLE).await;
    }
}

/// Rings for whatever happens in, at or on the way to these paths, which need not be there.
fn start(paths: Vec<PathBuf>, bell: Arc<Notify>) -> Option<RecommendedWatcher> {
    let wanted = paths.clone();
    let handler = move |event: notify::Result<Event>| {
        let matters =
            |touched: &PathBuf| wanted.iter().any(|path| touched.starts_with(path) || path.starts_with(touched));
        if event.is_ok_and(|event| event.need_rescan() || event.paths.iter().any(matters)) {
            bell.notify_one();
        }
    };
    let mut watcher = RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE)).ok()?;
    let (whole, rest): (Vec<&Path>, Vec<&Path>) = paths.iter().map(PathBuf::as_path).partition(|path| path.is_dir());
    let nearest = rest.into_iter().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir()));
    let watches = nearest
        .map(|folder| (folder, RecursiveMode::NonRecursive))
        .chain(whole.into_iter().map(|folder| (folder, RecursiveMode::Recursive)));
    watches.for_each(|(folder, mode)| drop(watcher.watch(folder, mode)));
    Some(watcher)
}
