//! `rx session search`.

use clap::Args;
use reasonix_proto::method::SessionSearch;

use crate::{
    commands::arguments::JsonFlag,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{table, table::plain, text::ago},
};

/// Find words in the exact history, pruned and summarised parts included
///
/// A match has every word, in any case and in any script.
#[derive(Args)]
pub struct SessionSearchCommand {
    #[arg(required = true)]
    words: Vec<String>,
    /// Only in this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// The most matches to show, latest first [default: 30]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    format: JsonFlag,
}

impl SessionSearchCommand {
    pub async fn run(self) -> CommandResult {
        let request = SessionSearch {
            per_session: None,
            query: self.words.join(" "),
            id: self.session.map(|id| id.parse()).transpose()?,
            limit: self.limit,
        };
        let hits = DaemonLink::open().await?.call(request).await?;
        match hits.first() {
            _ if self.format.json => view::json(&hits),
            None => out!("Nothing has all of those words."),
            Some(first) => {
                let rows = hits.iter().map(|hit| {
                    [plain(hit.session), plain(hit.seq), plain(ago(hit.time)), plain(&hit.source), plain(&hit.excerpt)]
                });
                table::print(&["SESSION", "EVENT", "WHEN", "FROM", "TEXT"], rows);
                view::print_hint(&format!(
                    "`rx session show {} --event {}` prints one in full.",
                    first.session, first.seq
                ));
            }
        }
        Ok(Exit::Done)
    }
}
