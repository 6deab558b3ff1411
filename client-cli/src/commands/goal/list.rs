//! `rx goal list`.

use std::{io::Write, time::Duration};

use clap::Args;
use reasonix_proto::{Goal, method::GoalList, socket::Client};

use crate::{
    commands::{Format, Outcome},
    exit::Exit,
    link::Link,
    view::{
        self, Stream, report, style_of,
        table::{self, plain},
        text,
    },
};

/// List the goals of every workspace
#[derive(Args)]
pub struct List {
    /// Keep the list up to date until Ctrl-C
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    format: Format,
}

impl List {
    pub async fn run(self) -> Outcome {
        let (mut link, mut shown) = (Link::open().await?, None);
        // The ages on a screen move even when no goal does.
        let redraws = self.watch && !self.format.json && Stream::Out.is_terminal();
        loop {
            let goals = link.persist(async |client: &Client| client.call(GoalList {}).await).await?;
            if redraws {
                // Not through `Stream`, which would take it for a style.
                let _ = std::io::stdout().write_all(b"\x1b[H\x1b[J");
            }
            if redraws || shown.as_ref() != Some(&goals) {
                if self.format.json { view::json(&goals) } else { print(&goals) }
            }
            if !self.watch {
                return Ok(Exit::Done);
            }
            shown = Some(goals);
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

pub fn print(goals: &[Goal]) {
    if goals.is_empty() {
        return out!("No goals yet. Add one with `rx goal add \"…\"`.");
    }
    let row = |goal: &Goal| {
        let overview = &goal.overview;
        [
            plain(overview.id),
            (style_of(goal.standing), report::state(goal)),
            plain(overview.steps),
            plain(report::cost(&overview.spend)),
            plain(text::ago(overview.updated)),
            plain(text::folder_name(&overview.workspace)),
            plain(&goal.objective),
        ]
    };
    table::print(["ID", "STATE", "STEPS", "COST", "UPDATED", "WORKSPACE", "OBJECTIVE"], goals.iter().map(row));
    let needs: Vec<String> = goals.iter().filter_map(report::need).collect();
    if !needs.is_empty() {
        out!("\n{}", needs.join("\n"));
    }
}
