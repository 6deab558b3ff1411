//! Asks the daemon for what no subscription covers: the board, and the views of subagents.

use std::{sync::Arc, time::Instant};

use reasonix_proto::{
    Problem, SessionView,
    method::{GoalList, SessionGet},
    socket::Client,
};

use crate::tui::{
    app::TuiApp,
    pages::{OverlayPage, board::BoardPage},
};

impl TuiApp {
    /// Asks again for whichever of them is on screen.
    pub fn poll(&mut self) {
        if matches!(self.pages.last(), Some(OverlayPage::Board(_))) {
            let asked_at = Instant::now();
            self.daemon.try_call(GoalList::default(), move |app, goals| {
                if let (Some(OverlayPage::Board(board)), Ok(goals)) = (app.pages.first_mut(), goals) {
                    board.set_goals(goals, asked_at);
                }
            });
        }
        let Some(view) =
            self.chat.view.clone().filter(|view| view.overview().children.iter().any(|child| child.awaited))
        else {
            return self.chat.subagents.clear();
        };
        self.daemon.spawn(
            |client| subagents_of(client, view, false),
            |app, family| app.chat.subagents = family.unwrap_or_default(),
        );
    }

    pub fn open_board(&mut self) {
        let current = self.session_id();
        self.daemon.call(GoalList::default(), move |app, goals| {
            app.pages = vec![OverlayPage::Board(BoardPage::of(goals).at(current))]
        });
    }
}

/// A session's subagents and theirs, each after its parent. Unless `all`, only those that are awaited.
pub async fn subagents_of(client: Arc<Client>, top: SessionView, all: bool) -> Result<Vec<SessionView>, Problem> {
    let below = |view: &SessionView| {
        view.overview()
            .children
            .iter()
            .rev()
            .filter(|child| all || child.awaited)
            .map(|child| child.id)
            .collect::<Vec<_>>()
    };
    let (mut family, mut unvisited) = (Vec::new(), below(&top));
    while let Some(id) = unvisited.pop() {
        if let Ok(view) = client.call(SessionGet { id }).await {
            unvisited.extend(below(&view));
            family.push(view);
        }
    }
    Ok(family)
}
