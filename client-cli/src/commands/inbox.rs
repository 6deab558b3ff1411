//! `rx inbox`, `rx approve` and `rx deny`.

use clap::Args;
use reasonix_proto::{
    SessionView,
    authority::Request,
    growing::ListEntry,
    method::{EntryByEntry, InboxApprove, InboxDeny, InboxList, SessionList},
};

use crate::{
    commands::arguments::JsonFlag,
    destination,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{
        DIM, OutputStream, report, request,
        text::{self, one_line},
    },
};

/// Show what waits for you, across all sessions
#[derive(Args)]
pub struct InboxCommand {
    #[command(flatten)]
    format: JsonFlag,
}

/// Let a waiting call run
#[derive(Args)]
pub struct ApproveCommand {
    /// As `rx inbox` shows it, such as 7.1
    request: String,
    /// Also save a rule for this exact command or file in your config, for its workspace
    #[arg(long)]
    always: bool,
    /// Save the rule for every command that starts with these words
    #[arg(long, value_name = "WORDS", requires = "always")]
    prefix: Option<String>,
    /// Save the rule for every workspace
    #[arg(long, requires = "always")]
    everywhere: bool,
    #[command(flatten)]
    format: JsonFlag,
}

/// Refuse a waiting call. The work goes on, and the model is told your reason
#[derive(Args)]
pub struct DenyCommand {
    /// As `rx inbox` shows it, such as 7.1
    request: String,
    reason: Vec<String>,
    #[command(flatten)]
    format: JsonFlag,
}

impl InboxCommand {
    pub async fn run(self) -> CommandResult {
        let link = DaemonLink::open().await?;
        let requests = link.call(InboxList {}).await?;
        if self.format.json {
            view::json(&requests);
            return Ok(Exit::Done);
        }
        let describe =
            |each: &Request| format!("{}  {DIM}{}{DIM:#}", request::describe(each), text::hint(&each.hint()));
        let sessions = link.call(EntryByEntry(SessionList {})).await?;
        let shown: Vec<String> = requests.iter().map(describe).chain(sessions.iter().filter_map(other_need)).collect();
        if shown.is_empty() {
            out!("Nothing waits for you.");
        } else {
            out!("{}", shown.join("\n\n"));
        }
        Ok(Exit::Done)
    }
}

/// What a session needs a person for, unless that is a request, which the inbox has shown already.
fn other_need(session: &ListEntry<SessionView>) -> Option<String> {
    let line = |id: &str, reason: &str| format!("session {}: needs you ({})", one_line(id, 20), one_line(reason, 40));
    match session {
        ListEntry::Known(view) if view.overview().request.is_some() => None,
        ListEntry::Known(SessionView::Goal(goal)) => report::status_needing_attention(destination::host(), goal),
        ListEntry::Known(view) => Some(line(&view.id().to_string(), view.overview().attention?.into())),
        ListEntry::Unrecognised(view) => Some(line(view.text("id")?, view.text("attention")?)),
    }
}

impl ApproveCommand {
    pub async fn run(self) -> CommandResult {
        let request = self.request.try_into()?;
        let approved = DaemonLink::open()
            .await?
            .call(InboxApprove { request, always: self.always, prefix: self.prefix, everywhere: self.everywhere })
            .await?;
        if self.format.json {
            view::json(&approved)
        } else if self.always {
            OutputStream::Out.write(&format!("approved {request}\n{}", request::saved(&approved.saved)))
        } else {
            out!("approved {request}")
        }
        Ok(Exit::Done)
    }
}

impl DenyCommand {
    pub async fn run(self) -> CommandResult {
        let request = self.request.try_into()?;
        let reason = Some(crate::commands::arguments::text_or_stdin(self.reason).await?);
        let view = DaemonLink::open().await?.call(InboxDeny { request, reason }).await?;
        if self.format.json {
            view::json(&view)
        } else {
            out!("denied {request}")
        }
        Ok(Exit::Done)
    }
}
