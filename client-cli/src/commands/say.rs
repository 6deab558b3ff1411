//! `rx say`.

use clap::Args;
use reasonix_proto::{SessionView, method::SessionSay};

use crate::{
    commands::arguments::{JsonFlag, MessageOptions, SessionIdArgument, text_or_stdin},
    destination::environment,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::report,
};

/// Steer running work, answer a waiting goal, or reopen a completed one
///
/// The model gets the message at its next step.
#[derive(Args)]
pub struct SayCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    /// The message; - reads it from stdin
    #[arg(required = true)]
    text: Vec<String>,
    /// Use this model for this message; pro is the strong one
    #[arg(long, value_name = "REF")]
    model: Option<String>,
    /// Keep that model for the rest of the session
    #[arg(long, requires = "model")]
    keep: bool,
    #[command(flatten)]
    extras: MessageOptions,
    #[command(flatten)]
    format: JsonFlag,
}

impl SayCommand {
    pub async fn run(self) -> CommandResult {
        let (id, text) = (self.target.id()?, text_or_stdin(self.text).await?);
        let (images, MessageOptions { effort, plan, .. }) = (self.extras.images()?, self.extras);
        let say = SessionSay {
            id,
            text,
            env: environment(),
            model: self.model,
            keep_model: self.keep,
            effort,
            images,
            plan: plan.then_some(true),
            ..SessionSay::default()
        };
        match DaemonLink::open().await?.call(say).await? {
            view if self.format.json => view::json(&view),
            SessionView::Goal(goal) if goal.standing.is_settled() => {
                out!("Kept for when it goes on.\n{}", report::status(&goal))
            }
            SessionView::Goal(goal) => out!("{}", report::status(&goal)),
            SessionView::Chat(_) => {
                out!("{}", view::text::hint(&format!("session {id} is at work; `rx attach {id}` shows it")))
            }
        }
        Ok(Exit::Done)
    }
}
