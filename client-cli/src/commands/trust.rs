//! `rx trust`.

use clap::Args;
use reasonix_proto::method::{TrustGet, TrustSet};

use crate::{
    ask::TerminalPrompter,
    commands::arguments::JsonFlag,
    destination::working_folder,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{OutputStream, text},
};

/// Let this repository's own config loosen policy, start programs and choose providers
///
/// Until then it can only tighten policy. Trust lapses when those settings change.
#[derive(Args)]
pub struct TrustCommand {
    /// Only show the settings, and whether they are trusted
    #[arg(long)]
    show: bool,
    /// Take trust back
    #[arg(long, conflicts_with = "show")]
    revoke: bool,
    #[command(flatten)]
    format: JsonFlag,
}

impl TrustCommand {
    pub async fn run(self) -> CommandResult {
        let link = DaemonLink::open().await?;
        let mut trust = link.call(TrustGet { workspace: working_folder()? }).await?;
        let (workspace, name) = (trust.workspace.clone(), text::path(&trust.workspace));
        if !self.format.json && !self.revoke {
            trust.settings.iter().for_each(|setting| out!("{}", text::safe(setting)));
        }
        if self.revoke {
            trust = link.call(TrustSet { workspace, fingerprint: None }).await?;
        } else if !self.show && !trust.trusted && !trust.settings.is_empty() {
            if self.format.json && TerminalPrompter::find(false).is_some() {
                trust
                    .settings
                    .iter()
                    .for_each(|setting| OutputStream::Err.write(&format!("{}\n", text::safe(setting))));
            }
            if !TerminalPrompter::confirm(&format!("Trust these settings of {name}?")).await {
                return Ok(Exit::Failed);
            }
            trust = link.call(TrustSet { workspace, fingerprint: Some(trust.fingerprint) }).await?;
        }
        if self.format.json {
            view::json(&trust)
        } else if trust.settings.is_empty() {
            out!("{name} has no settings that need trust.")
        } else if trust.trusted {
            out!("{name} is trusted until these settings change.")
        } else {
            out!("{name} is not trusted.")
        }
        Ok(Exit::Done)
    }
}
