//! Sends what is typed to the daemon, and shows what came of it.

use reasonix_proto::{
    input::{Effect, Show},
    method::SessionInput,
};

use crate::{
    destination::environment,
    tui::{
        app::{TerminalHandover, TuiApp},
        cell::TranscriptCell,
        pages::{OverlayPage, pager::Pager, picker::Picker},
        row::{ACCENT, DIM},
    },
};

const KEYS: &str = include_str!("../keys.md");

impl TuiApp {
    /// Queues an input. They are sent one at a time, so that two which are typed quickly do not each begin a session.
    pub fn send(&mut self, text: String) {
        self.outbox.waiting.push(text);
        if self.disconnection.is_some() {
            self.daemon.start();
        }
        self.send_next();
    }

    pub fn send_next(&mut self) {
        if self.outbox.waiting.is_empty()
            || self.daemon.connection.is_none()
            || std::mem::replace(&mut self.outbox.is_sending, true)
        {
            return;
        }
        let text = self.outbox.waiting.remove(0);
        let input = SessionInput {
            id: self.session_id(),
            workspace: self.folder.clone(),
            add_dirs: crate::destination::added_folders(),
            text: text.clone(),
            images: Vec::new(),
            excerpts: Vec::new(),
            env: environment(),
        };
        self.daemon.try_call(input, move |app, effect| {
            app.outbox.is_sending = false;
            match effect {
                Ok(effect) => app.show_effect(&text, effect),
                Err(problem) => {
                    app.show_problem(&problem);
                    if app.composer.editor.text().is_empty() && !text.starts_with('/') {
                        app.composer.editor.set(&text);
                    }
                }
            }
            app.send_next();
        });
    }

    fn show_effect(&mut self, input: &str, Effect { session, text, show, warnings, .. }: Effect) {
        if let Some(view) = session {
            self.open(view);
        }
        warnings.into_iter().for_each(|warning| self.chat.transcript.note(crate::tui::row::ALERT, warning));
        self.chat
            .transcript
            .cells
            .extend(text.into_iter().flat_map(|text| [TranscriptCell::User(input.into()), TranscriptCell::Text(text)]));
        match (show, self.session_id()) {
            (Some(Show::Choice { title, options }), _) => {
                self.pages.push(OverlayPage::Picker(Picker::new(title, options)))
            }
            (Some(Show::Diff { patch }), _) => {
                self.pages.push(OverlayPage::Pager(Pager::diff("Changes".into(), patch)))
            }
            (Some(Show::Rewind), Some(id)) => self.open_rewind(id),
            (Some(Show::Board), _) => self.open_board(),
            (Some(Show::Help), _) => self.chat.transcript.cells.push(TranscriptCell::Text(KEYS.into())),
            (Some(Show::Export { path }), Some(id)) => self.export(id, path),
            (Some(Show::NewChat), _) => {
                self.leave_chat();
                self.chat.transcript.note(ACCENT, "── New chat ──");
                self.load_workspace();
            }
            (Some(Show::Detach), _) => self.handover = Some(TerminalHandover::Leave),
            (Some(Show::Unrecognised(_)), _) => {
                self.chat.transcript.note(DIM, "The answer is of an unknown kind. A later version of rx can show it.")
            }
            (None, _) | (Some(Show::Rewind | Show::Export { .. }), None) => {}
        }
    }
}
