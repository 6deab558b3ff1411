//! What each key does in a chat.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use reasonix_proto::{authority::RequestKind, input::Choice, method::SessionInterrupt};

use super::{
    app::{App, Errand},
    chat::family_of,
    composer::Typing,
    pages::{self, Page, picker::Picker, rewind::Rewind, viewer::Viewer},
    request::Focus,
    row::DIM,
    status::branch,
};

const DOUBLE_PRESS: Duration = Duration::from_millis(600);

impl App {
    pub fn paste(&mut self, text: &str) {
        match self.pages.last_mut() {
            Some(page) => page.paste(text),
            None => {
                self.composer.paste(text);
                self.focus
                    .iter_mut()
                    .filter(|(_, focus)| matches!(focus, Focus::Request | Focus::Always))
                    .for_each(|(_, focus)| *focus = Focus::Composer);
            }
        }
    }

    pub fn key(&mut self, key: KeyEvent, width: usize) {
        let (is_empty, control) =
            (self.composer.editor.text().is_empty(), key.modifiers.contains(KeyModifiers::CONTROL));
        match (key.code, control) {
            (KeyCode::Char('z'), true) => self.errand = Some(Errand::Suspend),
            _ if !self.pages.is_empty() => pages::key(self, key),
            _ if self.request_key(key) => {}
            (KeyCode::Char('c'), true) if !is_empty => drop(self.composer.clear()),
            (KeyCode::Char('c'), true)
                if self.is_busy() && self.chat.view.as_ref().is_some_and(|view| view.goal().is_none()) =>
            {
                self.interrupt()
            }
            (KeyCode::Char('c' | 'd'), true) if is_empty => self.errand = Some(Errand::Leave),
            (KeyCode::Left, _) if is_empty => {
                match self.chat.view.as_ref().and_then(|view| view.overview().parent.as_ref()) {
                    Some(parent) => self.open_id(parent.session),
                    None => self.open_board(),
                }
            }
            _ => match self.composer.key(key, width) {
                Typing::Sent(text) => self.submit(text),
                Typing::Taken => {}
                Typing::Passed => self.other_key(key.code, control),
            },
        }
        self.find_files();
    }

    fn other_key(&mut self, code: KeyCode, control: bool) {
        match (code, control) {
            (KeyCode::Esc, _) if self.is_busy() || self.request().is_some() => self.interrupt(),
            (KeyCode::Esc, _) => match self
                .last_escape
                .replace(Instant::now())
                .filter(|last| last.elapsed() < DOUBLE_PRESS)
                .and(self.id())
            {
                Some(id) if self.composer.editor.text().is_empty() => Rewind::open(&self.daemon, id),
                _ => {}
            },
            (KeyCode::Char('o'), true) => Viewer::open(self),
            (KeyCode::Char('t'), true) => self.choose_subagent(),
            (KeyCode::Char('g'), true) => self.errand = Some(Errand::Edit),
            (KeyCode::BackTab, _) => self.send("/plan".into()),
            (KeyCode::Enter, _) if self.lost.is_some() => self.daemon.start(),
            _ => {}
        }
    }

    fn interrupt(&mut self) {
        self.id().into_iter().for_each(|id| self.daemon.call(SessionInterrupt { id }, |_, _| {}));
    }

    fn choose_subagent(&mut self) {
        let Some(view) = self.chat.view.clone().filter(|view| !view.overview().children.is_empty()) else {
            return self.chat.transcript.note(DIM, "This session has no subagents.");
        };
        let top = view.overview().parent.as_ref().map_or(0, |parent| parent.depth);
        self.daemon.work(
            |client| family_of(client, view, true),
            move |app, family| {
                let option = |view| {
                    let (label, detail) = branch(view, top);
                    Choice { label, detail, current: false, input: format!("/resume {}", view.id()) }
                };
                app.pages.push(Page::Picker(Picker::new(
                    "Subagents".into(),
                    family.unwrap_or_default().iter().map(option).collect(),
                )));
            },
        );
    }

    fn submit(&mut self, text: String) {
        let is_reply = self.focus.is_some_and(|(_, focus)| focus == Focus::Reply);
        match self.request().cloned() {
            Some(request) if request.kind == RequestKind::Approval && is_reply => self.deny(request.id, Some(text)),
            Some(request) if request.kind != RequestKind::Approval && (is_reply || !text.starts_with(['/', '!'])) => {
                self.answer(&request, text, None)
            }
            _ => self.send(text),
        }
    }
}
