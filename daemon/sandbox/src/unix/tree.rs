//! Finds and ends every descendant of this process, even one that has left its group or session.

use std::{
    collections::HashMap,
    fs, thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, getpid, kill_process, waitid};

/// Only Linux lets a process adopt and list its descendants.
pub const IS_KNOWN: bool = cfg!(target_os = "linux");

/// Time to remove lock files and the like, between being asked to end and being made to.
const GRACE: Duration = Duration::from_millis(200);

pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

pub fn end_descendants() {
    let has_children =
        || waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok();
    let signal_all = |signal| descendants().into_iter().filter(|pid| kill_process(*pid, signal).is_ok()).count();
    if !has_children() {
        return;
    }
    signal_all(Signal::TERM);
    let asked = Instant::now();
    // A process may fork while we look, so look again until nothing that we may signal is left.
    while has_children() && (asked.elapsed() < GRACE || signal_all(Signal::KILL) > 0) {
        thread::sleep(Duration::from_millis(5));
    }
}

fn descendants() -> Vec<Pid> {
    let mut children: HashMap<i32, Vec<i32>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
        // `pid (name) state parent …`, where the name may hold anything.
        let stat = fs::read(entry.path().join("stat")).unwrap_or_default();
        let fields = String::from_utf8_lossy(stat.rsplit(|byte| *byte == b')').next().unwrap_or_default());
        if let Some(parent) = fields.split_whitespace().nth(1).and_then(|parent| parent.parse().ok()) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let (mut found, mut parents) = (Vec::new(), vec![getpid().as_raw_nonzero().get()]);
    while let Some(parent) = parents.pop() {
        let own = children.remove(&parent).unwrap_or_default();
        found.extend(own.iter().copied().filter_map(Pid::from_raw));
        parents.extend(own);
    }
    found
}
