//! `rx session list`.

use clap::Args;
use reasonix_proto::{
    SessionView,
    family::subagent_name,
    growing::{ListEntry, UnrecognisedValue},
    method::{EntryByEntry, SessionList},
};

use crate::{
    commands::{arguments::JsonFlag, session::list::table::TableCell},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{CYAN, report, style_of, table, table::plain, text},
};

/// List every chat and goal
#[derive(Args)]
pub struct SessionListCommand {
    #[command(flatten)]
    format: JsonFlag,
}

impl SessionListCommand {
    pub async fn run(self) -> CommandResult {
        let sessions = DaemonLink::open().await?.call(EntryByEntry(SessionList {})).await?;
        if self.format.json {
            view::json(&sessions);
        } else if sessions.is_empty() {
            out!("{}", text::hint("No sessions yet. Start one with `rx run \"…\"` or `rx goal add \"…\"`."));
        } else {
            let rows = sessions.iter().map(|session| match session {
                ListEntry::Known(view) => row(view),
                ListEntry::Unrecognised(view) => unrecognised_row(view),
            });
            table::print(&["ID", "KIND", "STEPS", "COST", "UPDATED", "WORKSPACE", "TITLE"], rows);
        }
        Ok(Exit::Done)
    }
}

fn row(view: &SessionView) -> [TableCell; 7] {
    let overview = view.overview();
    let kind = overview.parent.as_ref().map_or("chat".into(), |parent| {
        format!("{} for {}", text::one_line(subagent_name(parent.role, parent.profile.as_deref()), 20), parent.session)
    });
    let state = match view {
        SessionView::Goal(goal) => (style_of(goal), format!("goal, {}", goal.standing)),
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
}

fn unrecognised_row(view: &UnrecognisedValue) -> [TableCell; 7] {
    let id = text::one_line(view.text("id").unwrap_or("-"), 20);
    [&id, "unknown", "-", "-", "-", "-", "A later version of rx can show it."].map(plain)
}
