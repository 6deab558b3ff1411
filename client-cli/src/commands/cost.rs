//! `rx cost`.

use clap::Args;
use reasonix_proto::{
    cost::{Bill, Line, MissCause, Saved, Spend},
    method::CostGet,
    money::Money,
};

use crate::{
    commands::arguments::JsonFlag,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{
        BOLD, DIM, report, table,
        table::plain,
        text::{ago, count, one_line, tokens},
    },
};

/// A table has only its latest lines.
const MAX_ROWS: usize = 12;

/// Show tokens, cache hits, money, and the cause of each large cache miss
#[derive(Args)]
pub struct CostCommand {
    /// A goal or chat. The default is all there have been
    id: Option<String>,
    #[command(flatten)]
    format: JsonFlag,
}

impl CostCommand {
    pub async fn run(self) -> CommandResult {
        let id = self.id.map(|id| id.parse()).transpose()?;
        let bill = DaemonLink::open().await?.call(CostGet { id, days: None }).await?;
        match bill.total.requests {
            _ if self.format.json => view::json(&bill),
            0 => out!("No model has been asked anything yet."),
            _ => print(&bill),
        }
        Ok(Exit::Done)
    }
}

fn print(bill: &Bill) {
    let total = &bill.total;
    out!("{BOLD}{}{BOLD:#} for {}{}", report::cost(total), count(total.requests, "request"), report::tokens(total));
    if total.estimated > 0 {
        out!("That has an estimate for {} that did not finish.", count(total.estimated, "request"));
    }
    if total.unpriced > 0 && total.cost.is_some() {
        out!("That leaves out {}, of unknown cost or in another currency.", count(total.unpriced, "request"));
    }
    for (title, lines) in [("SESSION", &bill.sessions), ("DAY", &bill.days), ("MODEL", &bill.models)] {
        out!("");
        let header = [title, "REQUESTS", "IN", "CACHED", "OUT", "COST", "CACHE SAVED", "PRUNING SAVED"];
        table::print(&header, latest(lines).iter().map(row));
        note_left_out(lines.len());
    }
    if !bill.misses.is_empty() {
        out!("");
        let rows = latest(&bill.misses).iter().map(|missed| {
            [
                plain(ago(missed.time)),
                plain(missed.session),
                plain(tokens(missed.miss.tokens)),
                plain(
                    format!("{} {}", cause(missed.miss.cause), missed.miss.extension.as_deref().unwrap_or_default())
                        .trim_end(),
                ),
            ]
        });
        table::print(&["CACHE MISS", "SESSION", "TOKENS", "CAUSE"], rows);
        note_left_out(bill.misses.len());
    }
}

fn latest<T>(all: &[T]) -> &[T] {
    &all[all.len().saturating_sub(MAX_ROWS)..]
}

fn note_left_out(all: usize) {
    if all > MAX_ROWS {
        out!("{DIM}… and {} earlier, which --json has{DIM:#}", all - MAX_ROWS);
    }
}

fn row(Line { name, spend }: &Line) -> [table::TableCell; 8] {
    let Spend { requests, usage, cost, saved, .. } = spend;
    let known = |text: Option<String>| text.map_or((DIM, "unknown".into()), plain);
    let saving = |part: fn(Saved) -> f64| {
        known(saved.zip(cost.clone()).map(|(saved, cost)| Money { amount: part(saved), ..cost }.to_string()))
    };
    [
        plain(one_line(name, 40)),
        plain(requests),
        known(usage.map(|usage| tokens(usage.input))),
        known(usage.and_then(report::hit_rate)),
        known(usage.map(|usage| tokens(usage.output))),
        known(cost.as_ref().map(|_| report::cost(spend))),
        saving(|saved| saved.cache),
        saving(|saved| saved.pruning),
    ]
}

fn cause(cause: MissCause) -> &'static str {
    match cause {
        MissCause::FirstRequest => "first request",
        MissCause::Prune => "prune",
        MissCause::Summary => "summary",
        MissCause::Rewind => "rewind",
        MissCause::ModelChange => "model change",
        MissCause::Interceptor => "rewritten by the extension",
        MissCause::ProviderEviction => "provider eviction",
        MissCause::Unrecognised => "unknown",
    }
}
