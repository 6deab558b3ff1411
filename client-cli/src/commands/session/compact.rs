//! `rx session compact`.

use clap::Args;
use reasonix_proto::method::{SessionCompact, SessionGet};

use crate::{
    commands::arguments::{JsonFlag, SessionIdArgument},
    destination::environment,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::text::tokens,
};

/// Replace the older part of a conversation with a summary
///
/// Your messages and the list of changed files stay word for word, and the exact history stays in
/// the store. Running work is summarised after its present step.
#[derive(Args)]
pub struct SessionCompactCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    /// What the summary should dwell on
    focus: Vec<String>,
    #[command(flatten)]
    format: JsonFlag,
}

impl SessionCompactCommand {
    pub async fn run(self) -> CommandResult {
        let (id, link) = (self.target.id()?, DaemonLink::open().await?);
        let before = link.call(SessionGet { id }).await?;
        let focus = Some(crate::commands::arguments::text_or_stdin(self.focus).await?);
        let after = link.call(SessionCompact { id, focus, env: environment() }).await?;
        if self.format.json {
            view::json(&after);
        } else {
            let [before, after] = [before, after].map(|view| tokens(view.overview().context.tokens));
            out!("Summarised session {id}: its prompt went from about {before} tokens to {after}.");
        }
        Ok(Exit::Done)
    }
}
