//! `rx inbox`, `rx approve` and `rx deny`.

use clap::Args;
use reasonix_proto::{
    Goal, Standing,
    method::{GoalList, InboxApprove, InboxDeny, InboxList},
};

use super::{Format, Outcome};
use crate::{
    exit::Exit,
    link::Link,
    view::{self, DIM, Stream, report, request},
};

/// Show what waits for you, across all sessions
#[derive(Args)]
pub struct Inbox {
    #[command(flatten)]
    format: Format,
}

/// Let a waiting call run
#[derive(Args)]
pub struct Approve {
    /// As `rx inbox` shows it, such as 7.1
    request: String,
    /// Also save a rule for this exact command or file in your config
    #[arg(long)]
    always: bool,
    /// Save the rule for every command that starts with these words
    #[arg(long, value_name = "WORDS", requires = "always")]
    prefix: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// Refuse a waiting call. The work goes on, and the model is told your reason
#[derive(Args)]
pub struct Deny {
    /// As `rx inbox` shows it, such as 7.1
    request: String,
    reason: Vec<String>,
    #[command(flatten)]
    format: Format,
}

impl Inbox {
    pub async fn run(self) -> Outcome {
        let link = Link::open().await?;
        let requests = link.call(InboxList {}).await?;
        let mut shown: Vec<String> = requests
            .iter()
            .map(|each| format!("{}  {DIM}{}{DIM:#}", request::describe(each), view::text::hint(&each.hint())))
            .collect();
        let is_stuck = |goal: &Goal| matches!(goal.standing, Standing::Waiting(_)) && goal.overview.request.is_none();
        shown.extend(
            link.call(GoalList { latest: Some(0) }).await?.iter().filter(|goal| is_stuck(goal)).map(report::status),
        );
        match shown.is_empty() {
            _ if self.format.json => view::json(&requests),
            true => out!("Nothing waits for you."),
            false => out!("{}", shown.join("\n\n")),
        }
        Ok(Exit::Done)
    }
}

impl Approve {
    pub async fn run(self) -> Outcome {
        let request = self.request.try_into()?;
        let approved =
            Link::open().await?.call(InboxApprove { request, always: self.always, prefix: self.prefix }).await?;
        match self.always {
            _ if self.format.json => view::json(&approved),
            true => Stream::Out.put(&format!("approved {request}\n{}", request::saved(&approved.saved))),
            false => out!("approved {request}"),
        }
        Ok(Exit::Done)
    }
}

impl Deny {
    pub async fn run(self) -> Outcome {
        let request = self.request.try_into()?;
        let reason = Some(super::text(self.reason).await?);
        let view = Link::open().await?.call(InboxDeny { request, reason }).await?;
        if self.format.json {
            view::json(&view)
        } else {
            out!("denied {request}")
        }
        Ok(Exit::Done)
    }
}
