//! Opens the rewind page, and carries out what is chosen on it.

use std::sync::Arc;

use reasonix_proto::{
    SessionId,
    method::{SessionPoints, SessionRewind},
    socket::Client,
    transcript::{ItemContent, TranscriptUpdate},
};

use crate::{
    feed::{Feed, TranscriptFeed},
    tui::{
        app::TuiApp,
        pages::{OverlayPage, rewind::RewindPage},
        row::ALERT,
    },
};

impl TuiApp {
    pub fn open_rewind(&self, id: SessionId) {
        self.daemon.call(SessionPoints { id }, move |app, points| {
            let page = RewindPage::new(id, points);
            app.preview_rewind(page.request(true));
            app.pages.push(OverlayPage::Rewind(page));
        });
    }

    pub fn preview_rewind(&self, request: SessionRewind) {
        self.daemon.try_call(request.clone(), move |app, preview| {
            if let Some(OverlayPage::Rewind(page)) = app.pages.last_mut() {
                page.set_preview(&request, preview);
            }
        });
    }

    pub fn rewind(&self, request: SessionRewind, message_after: Option<u64>) {
        let id = request.id;
        self.daemon.call(request, move |app, report| {
            app.pages.clear();
            if report.conversation
                && let Some(after) = message_after
            {
                app.restore_draft(id, after);
            }
            for left in report.left {
                app.chat.transcript.note(ALERT, format!("{} was left as it is: {}", left.path, left.why));
            }
        });
    }

    /// Makes the message that was taken back the draft, to be changed and sent again.
    fn restore_draft(&self, id: SessionId, after: u64) {
        let next_message = move |client: Arc<Client>| async move {
            let mut feed = TranscriptFeed::open(&client, id, after).await?;
            loop {
                let TranscriptUpdate::Change(change) = feed.next().await? else { continue };
                for item in change.items {
                    if let ItemContent::Message { text, .. } = item.content {
                        return Ok(text);
                    }
                }
            }
        };
        self.daemon.spawn(next_message, |app, message| match message {
            Ok(text) if app.composer.editor.text().is_empty() => app.composer.editor.set(&text),
            Ok(_) => {}
            Err(problem) => app.show_problem(&problem),
        });
    }
}
