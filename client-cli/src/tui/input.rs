//! Sends what is typed to the daemon, and shows what came of it.

use reasonix_proto::{
    input::{Effect, Show},
    method::SessionInput,
};

use super::{
    app::{App, Errand},
    cell::Cell,
    pages::{Page, pager::Pager, picker::Picker, rewind::Rewind},
    row::ACCENT,
};
use crate::link::aim::environment;

const KEYS: &str = include_str!("keys.md");

#[derive(Default)]
pub struct Outbox {
    /// Inputs that are yet to be sent.
    waiting: Vec<String>,
    is_sending: bool,
}

impl App {
    /// Inputs go one at a time, so that two which are typed quickly do not each begin a session.
    pub fn send(&mut self, text: String) {
        self.outbox.waiting.push(text);
        if self.lost.is_some() {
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
            id: self.id(),
            workspace: self.folder.clone(),
            text: text.clone(),
            images: Vec::new(),
            excerpts: Vec::new(),
            env: environment(),
        };
        self.daemon.ask(input, move |app, effect| {
            app.outbox.is_sending = false;
            match effect {
                Ok(effect) => app.take_effect(&text, effect),
                Err(problem) => {
                    app.complain(&problem);
                    if app.composer.editor.text().is_empty() && !text.starts_with('/') {
                        app.composer.editor.set(&text);
                    }
                }
            }
            app.send_next();
        });
    }

    fn take_effect(&mut self, input: &str, Effect { session, text, show }: Effect) {
        session.into_iter().for_each(|view| self.open(view));
        self.chat
            .transcript
            .cells
            .extend(text.into_iter().flat_map(|text| [Cell::User(input.into()), Cell::Text(text)]));
        match (show, self.id()) {
            (Some(Show::Choice { title, options }), _) => self.pages.push(Page::Picker(Picker::new(title, options))),
            (Some(Show::Diff { patch }), _) => self.pages.push(Page::Pager(Pager::diff("Changes".into(), patch))),
            (Some(Show::Rewind), Some(id)) => Rewind::open(&self.daemon, id),
            (Some(Show::Board), _) => self.open_board(),
            (Some(Show::Help), _) => self.chat.transcript.cells.push(Cell::Text(KEYS.into())),
            (Some(Show::Export { path }), Some(id)) => self.export(id, path),
            (Some(Show::NewChat), _) => {
                self.leave_chat();
                self.chat.transcript.note(ACCENT, "── New chat ──");
                self.greet();
            }
            (Some(Show::Detach), _) => self.errand = Some(Errand::Leave),
            _ => {}
        }
    }
}
