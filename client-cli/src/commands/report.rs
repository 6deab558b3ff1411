//! `rx report`.

use clap::Args;
use reasonix_proto::method::ReportGet;

use super::arguments::JsonFlag;
use crate::{
    destination::environment,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view::{self, morning},
};

/// Show what the goals have come to, in the order of what to do about them
#[derive(Args)]
pub struct ReportCommand {
    /// Only the goals of this group
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// Only those that have moved since then: 8h, 22:00, yesterday, or an ISO date [default: 24h, and all that are open]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Print Markdown, with every goal, for pasting
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// List every goal, and not only as many as fit on a screen
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: JsonFlag,
}

impl ReportCommand {
    pub async fn run(self) -> CommandResult {
        let request = ReportGet { group: self.group, since: self.since, env: environment() };
        let report = DaemonLink::open().await?.call(request).await?;
        if self.format.json {
            view::json(&report);
        } else if self.markdown {
            out!("{}", morning::as_markdown(&report));
        } else {
            out!("{}", morning::as_text(&report, self.all));
        }
        Ok(Exit::Done)
    }
}
