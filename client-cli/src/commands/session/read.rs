//! `rx session show` and `export`.

use clap::Args;
use reasonix_proto::{
    Problem, SessionView,
    method::{SessionGet, SessionRecall},
};

use crate::{
    commands::{arguments::SessionIdArgument, attach},
    exit::{CommandResult, Exit},
    export::export_markdown,
    feed::{read_events, read_transcript},
    link::DaemonLink,
    view,
    view::{OutputStream, transcript::TranscriptPrinter},
};

/// Print a session's history so far, in short
#[derive(Args)]
pub struct SessionShowCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    /// Print only the text of this event, in full
    #[arg(long, value_name = "N", conflicts_with = "json")]
    event: Option<u64>,
    /// Print the session as one JSON object, with its events
    #[arg(long)]
    json: bool,
}

/// Print a session's whole history as Markdown
#[derive(Args)]
pub struct SessionExportCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    /// Print its events instead, one a line
    #[arg(long)]
    json: bool,
}

impl SessionShowCommand {
    pub async fn run(self) -> CommandResult {
        let (link, view) = open(&self.target).await?;
        if let Some(seq) = self.event {
            out!("{}", view::text::safe(&link.call(SessionRecall { id: view.id(), seq }).await?));
        } else if self.json {
            let mut events = Vec::new();
            read_events(&link.client(), &view, |event| events.push(event)).await?;
            let mut whole = serde_json::json!(view);
            whole["events"] = serde_json::json!(events);
            view::json(&whole);
        } else {
            let mut transcript = TranscriptPrinter::new(OutputStream::Out);
            read_transcript(&link.client(), &view, |change| transcript.print_change(change)).await?;
            attach::print_ending(&view);
        }
        Ok(Exit::Done)
    }
}

impl SessionExportCommand {
    pub async fn run(self) -> CommandResult {
        let (link, view) = open(&self.target).await?;
        if self.json {
            read_events(&link.client(), &view, |event| view::json(&event)).await?;
        } else {
            OutputStream::Out.write(&export_markdown(&link.client(), view.id()).await?);
        }
        Ok(Exit::Done)
    }
}

async fn open(target: &SessionIdArgument) -> Result<(DaemonLink, SessionView), Problem> {
    let (id, link) = (target.id()?, DaemonLink::open().await?);
    let view = link.call(SessionGet { id }).await?;
    Ok((link, view))
}
