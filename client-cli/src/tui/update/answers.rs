//! The keys that answer the request on screen.

use crossterm::event::{KeyCode, KeyEvent};
use reasonix_proto::{
    Problem, RequestId,
    authority::{Request, RequestKind},
    form::Values,
    method::{InboxAnswer, InboxApprove, InboxDeny},
};

use crate::tui::{
    app::TuiApp,
    form::FormOutcome,
    pages::{OverlayPage, letter, pager::Pager},
    request::RequestFocus,
    row::DIM,
};

impl TuiApp {
    /// Says whether the key was for the request on screen.
    pub fn request_key(&mut self, key: KeyEvent) -> bool {
        let Some((request, (id, focus))) = self.request().cloned().zip(self.focus) else { return false };
        if request.form.is_some() {
            return self.form_key(&request, key);
        }
        let letter = letter(key);
        let is_question = request.kind == RequestKind::Question;
        let can_approve = matches!(request.kind, RequestKind::Approval | RequestKind::Plan);
        let choice = letter.and_then(|digit| request.choices.get(digit.to_digit(10)?.checked_sub(1)? as usize));
        match (focus, key.code, letter) {
            (RequestFocus::Request, KeyCode::Tab, _) => self.focus = Some((id, RequestFocus::Composer)),
            (RequestFocus::Composer, KeyCode::Tab, _) if self.composer.completion_rows(80, 24).is_empty() => {
                self.focus = Some((id, RequestFocus::Request))
            }
            (RequestFocus::Chosen('n'), KeyCode::Enter, _) => self.deny(id, None),
            (RequestFocus::Chosen(key), KeyCode::Enter, _) => self.approve(id, key == 'a'),
            // That letter was the start of a message.
            (RequestFocus::Chosen(first), _, Some(_)) => {
                self.composer.editor.insert(&first.to_string());
                self.focus = Some((id, RequestFocus::Composer));
                return false;
            }
            (RequestFocus::Reply, KeyCode::Esc, _) | (RequestFocus::Chosen(_), ..) => {
                self.focus = Some((id, RequestFocus::Request))
            }
            (RequestFocus::Composer | RequestFocus::Reply, ..) => return false,
            (.., Some(_)) if is_question => match choice {
                Some(text) => self.answer(&request, text.clone(), None),
                None => {
                    self.focus = Some((id, RequestFocus::Composer));
                    return false;
                }
            },
            (.., Some(key @ ('y' | 'n' | 'a'))) if can_approve && (key != 'a' || !request.always.is_empty()) => {
                self.focus = Some((id, RequestFocus::Chosen(key)))
            }
            (.., Some('e')) if can_approve => self.focus = Some((id, RequestFocus::Reply)),
            (.., Some('v')) => self.pages.push(OverlayPage::Pager(Pager::request(request))),
            // A message is being typed, whose later letters must not answer.
            (.., Some(_)) => {
                self.focus = Some((id, RequestFocus::Composer));
                return false;
            }
            (_, KeyCode::Enter, _) => {}
            _ => return false,
        }
        true
    }

    fn form_key(&mut self, request: &Request, key: KeyEvent) -> bool {
        match self.form_progress.key(request, key, &mut self.composer.editor) {
            FormOutcome::Ignored => return false,
            FormOutcome::Handled => {}
            FormOutcome::Declined => self.deny(request.id, None),
            FormOutcome::Answered(text) => {
                self.composer.clear();
                self.answer(request, text, None);
            }
            FormOutcome::Filled(values) => self.answer(request, String::new(), Some(values)),
        }
        true
    }

    pub fn approve(&mut self, request: RequestId, always: bool) {
        self.answered_request = Some(request);
        self.daemon.try_call(InboxApprove { request, always, prefix: None, everywhere: false }, |app, approved| {
            let saved = approved.iter().flat_map(|approved| &approved.saved);
            saved.for_each(|rule| app.chat.transcript.note(DIM, format!("Saved to your config: {rule}")));
            app.after_answer(approved.err());
        });
    }

    pub fn deny(&mut self, request: RequestId, reason: Option<String>) {
        self.answered_request = Some(request);
        self.daemon.try_call(InboxDeny { request, reason }, |app, result| app.after_answer(result.err()));
    }

    pub fn answer(&mut self, request: &Request, text: String, values: Option<Values>) {
        self.answered_request = Some(request.id);
        self.daemon
            .try_call(InboxAnswer { request: request.id, text, values }, |app, result| app.after_answer(result.err()));
    }

    fn after_answer(&mut self, problem: Option<Problem>) {
        if let Some(problem) = problem {
            self.answered_request = None;
            self.show_problem(&problem);
        }
        self.refresh();
        self.poll();
    }
}
