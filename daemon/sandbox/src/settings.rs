//! What the config says of the sandbox.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// How much of the network commands may reach. The variants are in order, from the least to the most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum NetworkAccess {
    /// None of it.
    Off,
    /// The listed hosts, through the daemon's proxy.
    #[default]
    Listed,
    /// All that the user can.
    Open,
}

/// The most that one session's commands may use together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ResourceLimits {
    /// Memory that is in use, and not only reserved.
    pub memory_bytes: u64,
    /// Processes at once.
    pub processes: u32,
}

impl Default for ResourceLimits {
    /// Half of the memory of the machine, or of the container that the daemon is in.
    fn default() -> Self {
        static MEMORY: LazyLock<u64> = LazyLock::new(|| {
            let mut system = sysinfo::System::new();
            system.refresh_memory();
            let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
            if total == 0 { u64::MAX } else { total }
        });
        Self { memory_bytes: *MEMORY / 2, processes: 2048 }
    }
}

/// The config's `[sandbox]` table. Paths are as the user wrote them.
#[derive(Debug, Clone)]
pub struct SandboxSettings {
    /// False when the user has turned the sandbox off.
    pub is_enabled: bool,
    /// How much of the network commands may reach.
    pub network: NetworkAccess,
    /// Paths beyond the workspace that may be written.
    pub allow_write: Vec<String>,
    /// Paths in the home folder that may be read.
    pub allow_read: Vec<String>,
    /// Paths that are hidden.
    pub forbid_read: Vec<String>,
    /// Paths that are read-only.
    pub forbid_write: Vec<String>,
    /// The secret-looking variables that commands get. A name that ends in `*` stands for all that begin so.
    pub pass_env: Vec<String>,
    /// The most that a session's commands may use.
    pub limits: ResourceLimits,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            is_enabled: true,
            network: NetworkAccess::default(),
            allow_write: Vec::new(),
            allow_read: Vec::new(),
            forbid_read: Vec::new(),
            forbid_write: Vec::new(),
            pass_env: Vec::new(),
            limits: ResourceLimits::default(),
        }
    }
}

impl SandboxSettings {
    /// Whether `pass_env` names a variable.
    pub fn passes(&self, name: &str) -> bool {
        self.pass_env
            .iter()
            .any(|passed| passed.strip_suffix('*').map_or(passed == name, |start| name.starts_with(start)))
    }
}
