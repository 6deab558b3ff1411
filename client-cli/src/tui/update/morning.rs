//! Fetches what the morning's page shows, and carries out what only that page asks for.

use std::sync::Arc;

use reasonix_proto::{
    SessionId,
    method::{GoalDiff, GoalDiscard, GoalGet, ReportGet},
    socket::Client,
};

use crate::tui::{
    app::TuiApp,
    pages::{OverlayPage, morning::MorningPage},
};

impl TuiApp {
    pub fn open_morning(&mut self) {
        self.daemon.call(ReportGet::default(), |app, report| {
            app.pages.push(OverlayPage::Morning(MorningPage::of(report)));
            app.load_chosen_goal();
        });
    }

    /// Asks for the report again, if its page is on screen.
    pub fn reload_morning(&mut self) {
        if matches!(self.pages.last(), Some(OverlayPage::Morning(_))) {
            self.daemon.call(ReportGet::default(), |app, report| {
                if let Some(OverlayPage::Morning(page)) = app.pages.last_mut() {
                    page.set_report(report);
                    app.load_chosen_goal();
                }
            });
        }
    }

    pub fn load_chosen_goal(&mut self) {
        let Some(OverlayPage::Morning(page)) = self.pages.last() else { return };
        let Some(id) = page.chosen_id() else { return };
        let load = move |client: Arc<Client>| async move {
            Ok((client.call(GoalGet { id }).await?, client.call(GoalDiff { id, ..GoalDiff::default() }).await?))
        };
        self.daemon.spawn(load, |app, loaded| match (app.pages.last_mut(), loaded) {
            (Some(OverlayPage::Morning(page)), Ok((goal, diff))) => page.show_goal(goal, diff),
            (_, Err(problem)) => app.show_problem(&problem),
            _ => {}
        });
    }

    pub fn discard_goals(&mut self, ids: Vec<SessionId>) {
        for id in ids {
            self.daemon.call(GoalDiscard { id }, move |app, done| {
                let sentences = [format!("Discarded goal {id}; `rx goal restore {id}` brings it back")]
                    .into_iter()
                    .chain(done.warnings);
                app.page_message = Some(sentences.collect::<Vec<_>>().join(". ") + ".");
                app.reload_morning();
            });
        }
    }
}
