//! What each key does in a chat.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use reasonix_proto::{authority::RequestKind, input::Choice, method::SessionInterrupt};

use super::polling::subagents_of;
use crate::tui::{
    app::{TerminalHandover, TuiApp},
    composer::ComposerOutcome,
    pages::{OverlayPage, picker::Picker},
    request::RequestFocus,
    row::DIM,
    status::subagent_labels,
};

const DOUBLE_PRESS: Duration = Duration::from_millis(600);

impl TuiApp {
    pub fn paste(&mut self, text: &str) {
        match self.pages.last_mut() {
            Some(page) => page.paste(text),
            None => {
                self.composer.paste(text);
                if let Some((_, focus @ (RequestFocus::Request | RequestFocus::Chosen(_)))) = &mut self.focus {
                    *focus = RequestFocus::Composer;
                }
            }
        }
    }

    pub fn key(&mut self, key: KeyEvent, width: usize) {
        let (is_empty, control) =
            (self.composer.editor.text().is_empty(), key.modifiers.contains(KeyModifiers::CONTROL));
        match (key.code, control) {
            (KeyCode::Char('z'), true) => self.handover = Some(TerminalHandover::Suspend),
            _ if !self.pages.is_empty() => self.page_key(key),
            _ if self.request_key(key) => {}
            (KeyCode::Char('c'), true) if !is_empty => drop(self.composer.clear()),
            (KeyCode::Char('c'), true)
                if self.is_busy() && self.chat.view.as_ref().is_some_and(|view| view.goal().is_none()) =>
            {
                self.interrupt()
            }
            (KeyCode::Char('c' | 'd'), true) if is_empty => self.handover = Some(TerminalHandover::Leave),
            (KeyCode::Left, _) if is_empty => {
                match self.chat.view.as_ref().and_then(|view| view.overview().parent.as_ref()) {
                    Some(parent) => self.open_id(parent.session),
                    None => self.open_board(),
                }
            }
            _ => match self.composer.key(key, width) {
                ComposerOutcome::Sent(text) => self.submit(text),
                ComposerOutcome::Handled => {}
                ComposerOutcome::Ignored => self.other_key(key.code, control),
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
                .and(self.session_id())
            {
                Some(id) if self.composer.editor.text().is_empty() => self.open_rewind(id),
                _ => {}
            },
            (KeyCode::Char('o'), true) => self.open_viewer(),
            (KeyCode::Char('t'), true) => self.choose_subagent(),
            (KeyCode::Char('g'), true) => self.handover = Some(TerminalHandover::Edit),
            (KeyCode::BackTab, _) => self.send("/plan".into()),
            (KeyCode::Enter, _) if self.disconnection.is_some() => self.daemon.start(),
            _ => {}
        }
    }

    fn interrupt(&mut self) {
        if let Some(id) = self.session_id() {
            self.daemon.call(SessionInterrupt { id }, |_, _| {});
        }
    }

    fn choose_subagent(&mut self) {
        let Some(view) = self.chat.view.clone().filter(|view| !view.overview().children.is_empty()) else {
            return self.chat.transcript.note(DIM, "This session has no subagents.");
        };
        let top = view.overview().parent.as_ref().map_or(0, |parent| parent.depth);
        self.daemon.spawn(
            |client| subagents_of(client, view, true),
            move |app, family| {
                let option = |view| {
                    let (label, detail) = subagent_labels(view, top);
                    Choice { label, detail, current: false, input: format!("/resume {}", view.id()) }
                };
                app.pages.push(OverlayPage::Picker(Picker::new(
                    "Subagents".into(),
                    family.unwrap_or_default().iter().map(option).collect(),
                )));
            },
        );
    }

    fn submit(&mut self, text: String) {
        let is_reply = self.focus.is_some_and(|(_, focus)| focus == RequestFocus::Reply);
        match self.request().cloned() {
            Some(request) if request.kind == RequestKind::Approval && is_reply => self.deny(request.id, Some(text)),
            Some(request) if request.kind != RequestKind::Approval && (is_reply || !text.starts_with(['/', '!'])) => {
                self.answer(&request, text, None)
            }
            _ => self.send(text),
        }
    }
}
