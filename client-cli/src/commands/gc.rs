//! `rx gc`.

use clap::Args;
use reasonix_proto::{SessionId, method::StoreGc};

use crate::{
    commands::arguments::JsonFlag,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::text::count,
};

/// Free old checkpoints and the worktrees of applied goals
///
/// Conversations and work that you have not applied always stay. A session whose checkpoints are
/// freed can no longer have its files rewound.
#[derive(Args)]
pub struct GcCommand {
    /// Of sessions at rest for this long, such as 7d, or 0 for all [default: retention_days, or 30d]
    #[arg(long, value_name = "AGE")]
    older_than: Option<String>,
    #[command(flatten)]
    format: JsonFlag,
}

impl GcCommand {
    pub async fn run(self) -> CommandResult {
        let freed = DaemonLink::open().await?.call(StoreGc { older_than: self.older_than }).await?;
        if self.format.json {
            view::json(&freed);
            return Ok(Exit::Done);
        }
        out!(
            "Freed {} ({:.1} MB) and {}.",
            count(freed.blobs, "blob"),
            freed.bytes as f64 / 1e6,
            count(freed.worktrees.len(), "worktree")
        );
        if !freed.purged.is_empty() {
            out!("Purged {} that had been discarded or removed for retention_days.", count(freed.purged.len(), "goal"));
        }
        if !freed.unapplied.is_empty() {
            let ids: Vec<String> = freed.unapplied.iter().map(SessionId::to_string).collect();
            let advice = view::text::hint("`rx goal discard ID` drops one.");
            out!("Kept the worktrees of goals that are not applied: {}. {advice}", ids.join(", "));
        }
        Ok(Exit::Done)
    }
}
