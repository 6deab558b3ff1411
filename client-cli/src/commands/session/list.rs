//! `rx session list`.

use clap::Args;
use reasonix_proto::{SessionView, method::SessionList};

use crate::{
    commands::{Format, Outcome},
    exit::Exit,
    link::Link,
    view::{
        self, CYAN, report, style_of,
        table::{self, plain},
        text,
    },
};

/// List every chat and goal
#[derive(Args)]
pub struct List {
    #[command(flatten)]
    format: Format,
}

impl List {
    pub async fn run(self) -> Outcome {
        let sessions = Link::open().await?.call(SessionList {}).await?;
        let row = |view: &SessionView| {
            let overview = view.overview();
            let kind = overview.parent.as_ref().map_or("chat".into(), |parent| {
                format!(
                    "{} for {}",
                    text::one_line(parent.profile.as_deref().unwrap_or("subagent"), 20),
                    parent.session
                )
            });
            let state = match view {
                SessionView::Goal(goal) => (style_of(goal.standing), format!("goal, {}", goal.standing)),
                SessionView::Chat(_) if overview.request.is_some() => (view::YELLOW, format!("{kind}, asking you")),
                SessionView::Chat(chat) if chat.working => (CYAN, format!("{kind}, working")),
                SessionView::Chat(_) => plain(kind),
            };
            [
                plain(overview.id),
                state,
                plain(overview.steps),
                plain(report::cost(&overview.spend)),
                plain(text::ago(overview.updated)),
                plain(text::folder_name(&overview.workspace)),
                plain(view.title()),
            ]
        };
        if self.format.json {
            view::json(&sessions);
        } else if sessions.is_empty() {
            out!("{}", text::hint("No sessions yet. Start one with `rx run \"…\"` or `rx goal add \"…\"`."));
        } else {
            table::print(&["ID", "KIND", "STEPS", "COST", "UPDATED", "WORKSPACE", "TITLE"], sessions.iter().map(row));
        }
        Ok(Exit::Done)
    }
}
