//! Gives each session's commands a cgroup, where the daemon has been given one of its own to divide.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use crate::settings::ResourceLimits;

/// The kernel counts threads, so its limit is only a bound on what a fork bomb can do before it is noticed.
const THREADS_PER_PROCESS: u64 = 8;

static DELEGATED: OnceLock<PathBuf> = OnceLock::new();

/// Moves the daemon to a child of its cgroup, so that sessions can get others. Call it before any process is started.
///
/// It does nothing unless the daemon is alone in a cgroup that it may write, as `Delegate=yes` arranges under systemd.
pub fn use_delegated_cgroup() {
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let Some(name) = membership.lines().find_map(|line| line.strip_prefix("0::/")) else { return };
    let (folder, own_id) = (Path::new("/sys/fs/cgroup").join(name), std::process::id().to_string());
    let read = |file: &str| fs::read_to_string(folder.join(file)).unwrap_or_default();
    if read("cgroup.procs").trim() != own_id
        || !read("cgroup.controllers").split_whitespace().any(|name| name == "memory")
    {
        return;
    }
    let divide = || {
        fs::create_dir_all(folder.join("daemon"))?;
        fs::write(folder.join("daemon/cgroup.procs"), &own_id)?;
        let _ = fs::write(folder.join("cgroup.subtree_control"), "+pids");
        fs::write(folder.join("cgroup.subtree_control"), "+memory")
    };
    if divide().is_ok() {
        tracing::info!("each session's commands get a cgroup under {}", folder.display());
        let _ = DELEGATED.set(folder);
    }
}

/// The cgroup of one session's commands.
pub(super) struct SessionCgroup {
    folder: PathBuf,
    known_kills: u64,
}

impl SessionCgroup {
    pub fn new() -> Option<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let folder =
            DELEGATED.get()?.join(format!("commands-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)));
        fs::create_dir(&folder).ok().map(|()| Self { folder, known_kills: 0 })
    }

    pub fn set_limits(&self, limits: ResourceLimits) -> io::Result<()> {
        // Either file is missing where the kernel lacks that feature.
        let _ = fs::write(self.folder.join("memory.swap.max"), "0");
        let _ =
            fs::write(self.folder.join("pids.max"), (u64::from(limits.processes) * THREADS_PER_PROCESS).to_string());
        fs::write(self.folder.join("memory.max"), limits.memory_bytes.to_string())
    }

    pub fn add(&self, process_id: u32) -> io::Result<()> {
        fs::write(self.folder.join("cgroup.procs"), process_id.to_string())
    }

    /// Whether the kernel has killed a process for its memory since this was last asked.
    pub fn has_new_kill(&mut self) -> bool {
        let events = fs::read_to_string(self.folder.join("memory.events")).unwrap_or_default();
        let kills = events.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok()).unwrap_or(0);
        std::mem::replace(&mut self.known_kills, kills) < kills
    }
}

impl Drop for SessionCgroup {
    /// A cgroup can be removed only when its last process has ended, which the runner does in a moment.
    fn drop(&mut self) {
        let folder = std::mem::take(&mut self.folder);
        std::thread::spawn(move || {
            for _ in 0..20 {
                if fs::remove_dir(&folder).is_ok() {
                    break;
                }
                std::thread::sleep(Duration::from_millis(250));
            }
        });
    }
}
