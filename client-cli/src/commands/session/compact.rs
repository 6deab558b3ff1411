//! `rx session compact`.

use clap::Args;
use reasonix_proto::method::{SessionCompact, SessionGet};

use crate::{
    commands::{Format, Outcome, Target},
    exit::Exit,
    link::{Link, aim::environment},
    view::{self, text::tokens},
};

/// Replace the older part of a conversation with a summary
///
/// Your messages and the list of changed files stay word for word, and the exact history stays in
/// the store. Running work is summarised after its present step.
#[derive(Args)]
pub struct Compact {
    #[command(flatten)]
    target: Target,
    /// What the summary should dwell on
    focus: Vec<String>,
    #[command(flatten)]
    format: Format,
}

impl Compact {
    pub async fn run(self) -> Outcome {
        let (id, link) = (self.target.id()?, Link::open().await?);
        let before = link.call(SessionGet { id }).await?;
        let focus = Some(crate::commands::text(self.focus).await?);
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
