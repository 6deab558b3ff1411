//! `rx say`.

use clap::Args;
use reasonix_proto::{SessionView, environment, method::SessionSay};

use super::{Format, Outcome, Target, text};
use crate::{
    exit::Exit,
    link::Link,
    view::{self, report},
};

/// Steer running work, answer a waiting goal, or reopen a completed one
///
/// The model gets the message at its next step.
#[derive(Args)]
pub struct Say {
    #[command(flatten)]
    target: Target,
    /// The message; - reads it from stdin
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    format: Format,
}

impl Say {
    pub async fn run(self) -> Outcome {
        let (id, text) = (self.target.id()?, text(self.text).await?);
        match Link::open()
            .await?
            .call(SessionSay { id, text, env: Some(environment()), permission_mode: None, unattended: None })
            .await?
        {
            view if self.format.json => view::json(&view),
            SessionView::Goal(goal) if goal.standing.is_settled() => {
                out!("Kept for when it goes on.\n{}", report::status(&goal))
            }
            SessionView::Goal(goal) => out!("{}", report::status(&goal)),
            SessionView::Chat(_) => out!("session {id} is at work; `rx attach {id}` shows it"),
        }
        Ok(Exit::Done)
    }
}
