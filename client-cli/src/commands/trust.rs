//! `rx trust`.

use clap::Args;
use reasonix_proto::method::{TrustGet, TrustSet};

use super::{Format, Outcome, folder};
use crate::{
    ask::Terminal,
    exit::Exit,
    link::Link,
    view::{self, Stream, text},
};

/// Let this repository's own config loosen policy, start programs and choose providers
///
/// Until then it can only tighten policy. Trust lapses when those settings change.
#[derive(Args)]
pub struct Trust {
    /// Only show the settings, and whether they are trusted
    #[arg(long)]
    show: bool,
    /// Take trust back
    #[arg(long, conflicts_with = "show")]
    revoke: bool,
    #[command(flatten)]
    format: Format,
}

impl Trust {
    pub async fn run(self) -> Outcome {
        let link = Link::open().await?;
        let mut trust = link.call(TrustGet { workspace: folder()? }).await?;
        let (workspace, name) = (trust.workspace.clone(), text::path(&trust.workspace));
        if !self.format.json && !self.revoke {
            trust.settings.iter().for_each(|setting| out!("{}", text::safe(setting)));
        }
        if self.revoke {
            trust = link.call(TrustSet { workspace, fingerprint: None }).await?;
        } else if !self.show && !trust.trusted && !trust.settings.is_empty() {
            if self.format.json && Terminal::find(false).is_some() {
                trust.settings.iter().for_each(|setting| Stream::Err.put(&format!("{}\n", text::safe(setting))));
            }
            if !Terminal::confirm(&format!("Trust these settings of {name}?")).await {
                return Ok(Exit::Failed);
            }
            trust = link.call(TrustSet { workspace, fingerprint: Some(trust.fingerprint) }).await?;
        }
        match trust.trusted {
            _ if self.format.json => view::json(&trust),
            _ if trust.settings.is_empty() => out!("{name} has no settings that need trust."),
            true => out!("{name} is trusted until these settings change."),
            false => out!("{name} is not trusted."),
        }
        Ok(Exit::Done)
    }
}
