//! `rx goal list`.

use clap::Args;
use reasonix_proto::{Goal, method::GoalList};

use crate::{
    commands::{Format, Outcome},
    exit::Exit,
    link::Link,
    view::{
        self, report, style_of,
        table::{self, plain},
        text,
    },
};

/// List the goals of every workspace
#[derive(Args)]
pub struct List {
    #[command(flatten)]
    format: Format,
}

impl List {
    pub async fn run(self) -> Outcome {
        let goals = Link::open().await?.call(GoalList {}).await?;
        if self.format.json {
            view::json(&goals)
        } else {
            print(&goals)
        }
        Ok(Exit::Done)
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
            (style_of(goal.standing), goal.standing.to_string()),
            plain(overview.steps),
            plain(report::cost(overview)),
            plain(text::ago(overview.updated)),
            plain(text::folder_name(&overview.workspace)),
            plain(&goal.objective),
        ]
    };
    table::print(["ID", "STATE", "STEPS", "COST", "UPDATED", "WORKSPACE", "OBJECTIVE"], goals.iter().map(row));
}
