//! Lists the processes of the machine.

use std::collections::HashMap;

/// The processes of the machine, by their parents' ids.
pub(super) struct ProcessTable(HashMap<u32, Vec<ListedProcess>>);

#[derive(Clone, Copy)]
pub(super) struct ListedProcess {
    pub id: u32,
    pub resident_bytes: u64,
}

impl ProcessTable {
    #[cfg(target_os = "linux")]
    pub fn read() -> Self {
        let mut children: HashMap<u32, Vec<ListedProcess>> = HashMap::new();
        for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Some(id) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
            // The file reads `pid (name) state parent …`, and the name may hold any character.
            let stat = std::fs::read(entry.path().join("stat")).unwrap_or_default();
            let fields = String::from_utf8_lossy(stat.rsplit(|byte| *byte == b')').next().unwrap_or_default());
            let field = |nth: usize| fields.split_whitespace().nth(nth)?.parse::<u64>().ok();
            if let Some((parent, pages)) = field(1).zip(field(21)) {
                let resident_bytes = pages * rustix::param::page_size() as u64;
                children.entry(parent as u32).or_default().push(ListedProcess { id, resident_bytes });
            }
        }
        Self(children)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn read() -> Self {
        use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
        let mut system = System::new();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().with_memory());
        let mut children: HashMap<u32, Vec<ListedProcess>> = HashMap::new();
        for (id, process) in system.processes() {
            if let Some(parent) = process.parent().filter(|parent| parent != id) {
                children
                    .entry(parent.as_u32())
                    .or_default()
                    .push(ListedProcess { id: id.as_u32(), resident_bytes: process.memory() });
            }
        }
        Self(children)
    }

    pub fn descendants_of(&self, ancestor: u32) -> Vec<ListedProcess> {
        let mut found: Vec<ListedProcess> = self.0.get(&ancestor).cloned().unwrap_or_default();
        let mut next = 0;
        // The list is not made in one moment, so an id that was used again could lead in a circle.
        while let Some(parent) = found.get(next).map(|process| process.id) {
            found.extend(self.0.get(&parent).into_iter().flatten().filter(|child| child.id != ancestor));
            next += 1;
        }
        found
    }
}
