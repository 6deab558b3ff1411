//! Holds what one session's commands use against its limits.
//!
//! A cgroup keeps memory within the limit where the daemon may make one. Otherwise the processes are watched, and may be
//! past it for a moment.

use std::{
    fs,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use reasonix_base::lock;

use super::{cgroup::SessionCgroup, process_table::ProcessTable, start_runner::Runner};
use crate::{launch::ExceededLimit, settings::ResourceLimits};

/// One list of the machine's processes serves all sessions for this long.
const TABLE_LIFETIME: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct SessionUsage(Mutex<UsageState>);

#[derive(Default)]
struct UsageState {
    /// `None` for a program of the user's own, such as an MCP server.
    limits: Option<ResourceLimits>,
    runners: Vec<Weak<Runner>>,
    cgroup: Option<SessionCgroup>,
}

impl SessionUsage {
    pub fn set_limits(&self, limits: ResourceLimits) {
        let mut state = lock(&self.0);
        if state.limits.replace(limits) != Some(limits) {
            state.cgroup =
                state.cgroup.take().or_else(SessionCgroup::new).filter(|cgroup| cgroup.set_limits(limits).is_ok());
        }
    }

    /// Call this before the runner starts a command.
    pub fn add_runner(&self, runner: &Arc<Runner>) {
        let mut state = lock(&self.0);
        state.runners.retain(|known| known.strong_count() > 0);
        if state.runners.iter().any(|known| known.as_ptr() == Arc::as_ptr(runner)) {
            return;
        }
        state.runners.push(Arc::downgrade(runner));
        if let Some(cgroup) = &state.cgroup {
            let mut processes = ProcessTable::read()
                .descendants_of(runner.process_id)
                .into_iter()
                .map(|process| process.id)
                .chain([runner.process_id]);
            if let Err(error) = processes.try_for_each(|id| cgroup.add(id)) {
                tracing::warn!(%error, "commands cannot be put in a cgroup, so they are watched instead");
                state.cgroup = None;
            }
        }
    }

    pub fn limit_enforced_by_kernel(&self) -> Option<ExceededLimit> {
        let mut state = lock(&self.0);
        let limit = ExceededLimit::Memory(state.limits?.memory_bytes);
        state.cgroup.as_mut()?.has_new_kill().then_some(limit)
    }

    pub fn exceeded_limit(&self) -> Option<ExceededLimit> {
        let (limits, roots, has_cgroup) = {
            let state = lock(&self.0);
            let roots: Vec<u32> =
                state.runners.iter().filter_map(Weak::upgrade).map(|runner| runner.process_id).collect();
            (state.limits?, roots, state.cgroup.is_some())
        };
        let table = recent_table();
        let processes: Vec<_> = roots.iter().flat_map(|root| table.descendants_of(*root)).collect();
        if processes.len() > limits.processes as usize {
            return Some(ExceededLimit::Processes(limits.processes));
        }
        // The first sum is quick, and counts a page that processes share once for each.
        let is_over = !has_cgroup
            && processes.iter().map(|process| process.resident_bytes).sum::<u64>() > limits.memory_bytes
            && processes
                .iter()
                .map(|process| proportional_bytes(process.id).unwrap_or(process.resident_bytes))
                .sum::<u64>()
                > limits.memory_bytes;
        is_over.then_some(ExceededLimit::Memory(limits.memory_bytes))
    }
}

fn recent_table() -> Arc<ProcessTable> {
    static LATEST: Mutex<Option<(Instant, Arc<ProcessTable>)>> = Mutex::new(None);
    let mut latest = lock(&LATEST);
    latest.take_if(|(time, _)| time.elapsed() > TABLE_LIFETIME);
    latest.get_or_insert_with(|| (Instant::now(), Arc::new(ProcessTable::read()))).1.clone()
}

/// A process's memory, with its share of each page that it shares.
fn proportional_bytes(id: u32) -> Option<u64> {
    let totals = match fs::read_to_string(format!("/proc/{id}/smaps_rollup")) {
        // It has ended since the list was made.
        Err(error) if cfg!(target_os = "linux") && error.kind() != std::io::ErrorKind::PermissionDenied => {
            return Some(0);
        }
        totals => totals.ok()?,
    };
    let kibibytes: u64 =
        totals.lines().find_map(|line| line.strip_prefix("Pss:"))?.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}
