//! `rx session show` and `export`.

use clap::Args;
use reasonix_proto::{
    Problem, SessionView,
    method::{SessionGet, SessionRecall},
};

use crate::{
    commands::{Outcome, Target, attach},
    exit::Exit,
    follow::{history, raw_history},
    link::Link,
    view::{self, Stream, markdown, transcript::Transcript},
};

/// Print a session's history so far, in short
#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    target: Target,
    /// Print only the text of this event, in full
    #[arg(long, value_name = "N", conflicts_with = "json")]
    event: Option<u64>,
    /// Print the session as one JSON object, with its events
    #[arg(long)]
    json: bool,
}

/// Print a session's whole history as Markdown
#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    target: Target,
    /// Print its events instead, one a line
    #[arg(long)]
    json: bool,
}

impl Show {
    pub async fn run(self) -> Outcome {
        let (link, view) = open(&self.target).await?;
        if let Some(seq) = self.event {
            out!("{}", view::text::safe(&link.call(SessionRecall { id: view.id(), seq }).await?));
        } else if self.json {
            let mut events = Vec::new();
            raw_history(&link.client(), &view, |event| events.push(event)).await?;
            let mut whole = serde_json::json!(view);
            whole["events"] = serde_json::json!(events);
            view::json(&whole);
        } else {
            let mut transcript = Transcript::new(Stream::Out);
            history(&link.client(), &view, |event| transcript.event(&event)).await?;
            attach::print_ending(&view);
        }
        Ok(Exit::Done)
    }
}

impl Export {
    pub async fn run(self) -> Outcome {
        let (link, view) = open(&self.target).await?;
        if self.json {
            raw_history(&link.client(), &view, |event| view::json(&event)).await?;
        } else {
            Stream::Out.put(&markdown::export(&link.client(), view.id()).await?);
        }
        Ok(Exit::Done)
    }
}

async fn open(target: &Target) -> Result<(Link, SessionView), Problem> {
    let (id, link) = (target.id()?, Link::open().await?);
    let view = link.call(SessionGet { id }).await?;
    Ok((link, view))
}
