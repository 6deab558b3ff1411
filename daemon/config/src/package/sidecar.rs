//! The `runtime` part of a manifest, which describes a package's side-car.

use std::{ops::RangeInclusive, path::Path, time::Duration};

use reasonix_core::tool_catalog::DeclaredTool;
use reasonix_extension::point;
use reasonix_proto::Environment;
use serde::{Deserialize, Serialize};

const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "fish", "ksh", "cmd", "powershell", "pwsh"];
const CAPABILITIES: &[&str] = &["interceptors", "strategies", "providers", "ui", "tools"];
const PRIORITIES: RangeInclusive<i32> = -1000..=1000;

/// How to start a side-car, and the most that it may claim to do once it runs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SidecarManifest {
    /// The absolute path of its program.
    pub command: String,
    /// The program's arguments.
    pub args: Vec<String>,
    /// The variables that the program gets besides the session's.
    pub env: Environment,
    /// Whether the work that it was asked about fails if it does.
    pub required: bool,
    /// Interceptors with a lower number are asked first.
    pub priority: i32,
    /// How long it may take to answer at a point. 0 stands for the default.
    timeout_millis: u64,
    /// The points of the work at which it is asked.
    pub intercepts: Vec<String>,
    /// The slots in which it takes the host's place. Only one package can have a slot.
    pub replaces: Vec<String>,
    /// The parts of the protocol that it uses.
    pub capabilities: Vec<String>,
    /// The tools that it adds.
    pub tools: Vec<DeclaredTool>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum InvalidSidecar {
    #[error("`runtime.command` must be absolute, or start with ${{REASONIX_PLUGIN_ROOT}}")]
    RelativeCommand,
    #[error("`runtime.command` must be the program itself, not a shell")]
    ShellCommand,
    #[error("`runtime.priority` must be from -1000 to 1000")]
    Priority,
    #[error("`runtime.tools` needs the capability \"tools\"")]
    ToolsWithoutCapability,
    #[error("there is no point {0:?}")]
    UnknownPoint(String),
    #[error("there is no slot {0:?}")]
    UnknownSlot(String),
    #[error("there is no capability {0:?}")]
    UnknownCapability(String),
}

impl SidecarManifest {
    /// Whether the manifest lists this among its [`Self::capabilities`].
    pub fn has_capability(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|listed| listed == capability)
    }

    /// How long the side-car may take to answer at a point. By default that is less at the points that come up often.
    pub fn timeout_at(&self, point: &str) -> Duration {
        let is_frequent = ["input.", "tool.", "permission."].iter().any(|prefix| point.starts_with(prefix));
        Duration::from_millis(match self.timeout_millis {
            0 if is_frequent => 5000,
            0 => 30_000,
            millis => millis.min(60_000),
        })
    }

    pub(super) fn validate(&self) -> Result<(), InvalidSidecar> {
        let program = Path::new(&self.command);
        if !program.is_absolute() {
            Err(InvalidSidecar::RelativeCommand)
        } else if program.file_stem().is_some_and(|name| SHELLS.iter().any(|shell| name == *shell)) {
            Err(InvalidSidecar::ShellCommand)
        } else if !PRIORITIES.contains(&self.priority) {
            Err(InvalidSidecar::Priority)
        } else if !self.tools.is_empty() && !self.has_capability("tools") {
            Err(InvalidSidecar::ToolsWithoutCapability)
        } else if let Some(name) = self.intercepts.iter().find(|name| !is_point(name)) {
            Err(InvalidSidecar::UnknownPoint(name.clone()))
        } else if let Some(name) = self.replaces.iter().find(|name| !is_slot(name)) {
            Err(InvalidSidecar::UnknownSlot(name.clone()))
        } else if let Some(name) = self.capabilities.iter().find(|name| !CAPABILITIES.contains(&name.as_str())) {
            Err(InvalidSidecar::UnknownCapability(name.clone()))
        } else {
            Ok(())
        }
    }
}

fn is_point(name: &str) -> bool {
    point::ALL.iter().any(|(point, _)| *point == name)
}

/// A slot is that of a point, or `tool:NAME`, or `provider:NAME`.
fn is_slot(name: &str) -> bool {
    match name.split_once(':') {
        Some((kind, name)) => matches!(kind, "tool" | "provider") && !name.is_empty(),
        None => !name.is_empty() && point::ALL.iter().any(|(_, slot)| *slot == name),
    }
}
