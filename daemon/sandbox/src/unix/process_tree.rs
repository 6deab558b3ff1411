//! Finds and ends all that this process has started, even a process that has left its group or session.
//!
//! On Linux, this process adopts its orphans, so they stay its descendants. Elsewhere they go to the system, and are
//! known by their Unix session or by a variable that they have inherited.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, test_kill_process, waitid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::process_table::ProcessTable;

const ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");
/// Where orphans cannot be adopted, each command has its supervisor's id in this variable.
const SUPERVISOR_VARIABLE: &str = "REASONIXD_SUPERVISOR";

/// The time between `SIGTERM` and `SIGKILL`, in which a process can remove its lock files and the like.
const GRACE_PERIOD: Duration = Duration::from_millis(200);

/// Makes this process the parent of any descendant whose own parent ends.
pub(super) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Makes sure that all which `command` starts can be found.
pub(super) fn mark(command: &mut Command) {
    if !ADOPTS_ORPHANS {
        command.env(SUPERVISOR_VARIABLE, std::process::id().to_string());
    }
}

/// Returns when the descendants that are not this process's children have ended too, such as a shell's `server &`.
pub(super) fn wait_for_orphans() {
    while !ADOPTS_ORPHANS && let Some(orphan) = descendants().pop() {
        while test_kill_process(orphan).is_ok() {
            thread::sleep(Duration::from_millis(50));
        }
    }
}

/// Asks every descendant to end, and after the [`GRACE_PERIOD`] kills those that are left.
pub(super) fn end_descendants() {
    let is_any_left = || {
        if ADOPTS_ORPHANS {
            waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok()
        } else {
            !descendants().is_empty()
        }
    };
    let signal_all = |signal| descendants().into_iter().filter(|pid| kill_process(*pid, signal).is_ok()).count();
    if !is_any_left() {
        return;
    }
    signal_all(Signal::TERM);
    let asked_at = Instant::now();
    // A process may fork while we look, so look again until nothing that we may signal is left.
    while is_any_left() && (asked_at.elapsed() < GRACE_PERIOD || signal_all(Signal::KILL) > 0) {
        thread::sleep(Duration::from_millis(5));
    }
}

fn descendants() -> Vec<Pid> {
    let own_id = std::process::id();
    let ids: BTreeSet<u32> = if ADOPTS_ORPHANS {
        ProcessTable::read().descendants_of(own_id).into_iter().map(|process| process.id).collect()
    } else {
        marked_processes(own_id)
    };
    ids.into_iter().filter_map(|id| Pid::from_raw(id.try_into().ok()?)).collect()
}

/// The live processes that are in the Unix session of `supervisor` or have its variable, with their descendants and its.
fn marked_processes(supervisor: u32) -> BTreeSet<u32> {
    let mut system = System::new();
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let (leader, variable) =
        (sysinfo::Pid::from_u32(supervisor), OsString::from(format!("{SUPERVISOR_VARIABLE}={supervisor}")));
    let is_marked = |process: &sysinfo::Process| {
        process.pid() == leader || process.session_id() == Some(leader) || process.environ().contains(&variable)
    };
    let is_or_descends_from_marked = |process| {
        // The list is not made in one moment, so an id that was used again could lead in a circle.
        std::iter::successors(Some(process), |child: &&sysinfo::Process| system.process(child.parent()?))
            .take(system.processes().len())
            .any(is_marked)
    };
    let others = system.processes().values().filter(|process| process.pid() != leader);
    others
        .filter(|process| process.status() != ProcessStatus::Zombie && is_or_descends_from_marked(*process))
        .map(|process| process.pid().as_u32())
        .collect()
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader},
        process::Stdio,
    };

    use super::*;

    /// Each process but the first prints its id, and ends when the shared input does.
    const SUPERVISOR: &str = r#"
        use POSIX "setsid";
        $| = 1;
        setsid;
        my $supervisor = $$;
        sub stay { exec $^X, "-e", '$| = 1; print "$$\n"; <STDIN>' }
        sub orphan { my $start = shift; if (my $child = fork) { waitpid $child, 0 } else { fork or $start->(); exit } }
        orphan sub { stay };
        orphan sub { setsid; $ENV{REASONIXD_SUPERVISOR} = $supervisor; stay };
        fork or do { setsid; stay };
        <STDIN>;
    "#;

    #[test]
    fn without_adoption_orphans_and_new_sessions_are_still_found() {
        let mut perl = Command::new("perl");
        let mut supervisor =
            perl.args(["-e", SUPERVISOR]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(supervisor.stdout.take().unwrap()).lines();
        let started: BTreeSet<u32> = lines.take(3).map(|line| line.unwrap().parse().unwrap()).collect();
        let found = marked_processes(supervisor.id());
        supervisor.wait().unwrap();
        assert_eq!((found.len(), found), (3, started));
    }
}
