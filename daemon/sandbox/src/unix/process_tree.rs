//! Finds and ends every descendant of this process, even one that has left its group or session.

use std::{
    collections::HashMap,
    fs, thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, getpid, kill_process, waitid};

/// Only Linux lets a process adopt and list its descendants.
pub(super) const CAN_LIST_DESCENDANTS: bool = cfg!(target_os = "linux");

/// The time between `SIGTERM` and `SIGKILL`, in which a process can remove its lock files and the like.
const GRACE_PERIOD: Duration = Duration::from_millis(200);

/// Makes this process the parent of any descendant whose own parent ends.
pub(super) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

/// Asks every descendant to end, and after the [`GRACE_PERIOD`] kills those that are left.
pub(super) fn end_descendants() {
    let has_children =
        || waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok();
    let signal_all = |signal| descendants().into_iter().filter(|pid| kill_process(*pid, signal).is_ok()).count();
    if !has_children() {
        return;
    }
    signal_all(Signal::TERM);
    let asked_at = Instant::now();
    // A process may fork while we look, so look again until nothing that we may signal is left.
    while has_children() && (asked_at.elapsed() < GRACE_PERIOD || signal_all(Signal::KILL) > 0) {
        thread::sleep(Duration::from_millis(5));
    }
}

fn descendants() -> Vec<Pid> {
    let mut children: HashMap<i32, Vec<i32>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
        // The file reads `pid (name) state parent …`, and the name may hold any character.
        let stat = fs::read(entry.path().join("stat")).unwrap_or_default();
        let fields = String::from_utf8_lossy(stat.rsplit(|byte| *byte == b')').next().unwrap_or_default());
        if let Some(parent) = fields.split_whitespace().nth(1).and_then(|parent| parent.parse().ok()) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut found = Vec::new();
    let mut parents = vec![getpid().as_raw_nonzero().get()];
    while let Some(parent) = parents.pop() {
        let own = children.remove(&parent).unwrap_or_default();
        found.extend(own.iter().copied().filter_map(Pid::from_raw));
        parents.extend(own);
    }
    found
}
