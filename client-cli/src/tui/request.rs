//! The request on screen: how it is shown, and the keys that answer it.

use crossterm::event::{KeyCode, KeyEvent};
use reasonix_proto::{
    Problem, RequestId,
    authority::{Request, RequestKind},
    form::Values,
    method::{InboxAnswer, InboxApprove, InboxDeny},
};

use super::{
    app::TuiApp,
    markdown,
    pages::{OverlayPage, letter, pager::Pager},
    row,
    row::{ALERT, BOLD, DIM, PLAIN, Row, at_most, fit, paragraph, styled},
};

/// Where keys go while a request is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestFocus {
    Request,
    /// The request, after `a`: Enter saves its rule.
    Always,
    Composer,
    /// The composer, for the reason of a refusal or the changes to a plan.
    Reply,
}

/// The whole of a request, with the command or the diff exactly as it would be carried out.
pub fn request_rows(request: &Request, width: usize) -> Vec<Row> {
    let mut rows = match request.kind {
        RequestKind::Plan => markdown::render(&request.detail, width, true),
        _ => paragraph(&request.detail, BOLD, "  ", width),
    };
    rows.extend(
        request.diff.iter().flat_map(|patch| row::diff(patch.splitn(3, '\n').last().unwrap_or(patch), "  ", width)),
    );
    rows.extend(
        (1..).zip(&request.choices).flat_map(|(nth, choice)| paragraph(choice, PLAIN, &format!("  {nth}. "), width)),
    );
    let fields = request.form.iter().flat_map(|form| &form.fields);
    rows.extend(fields.flat_map(|field| paragraph(&field.describe(), PLAIN, "  ", width)));
    rows.extend(request.why.iter().flat_map(|why| paragraph(&format!("Asked because {why}"), DIM, "  ", width)));
    if !request.always.is_empty() {
        rows.extend(paragraph(&format!("Always would save {}", request.always.join(", ")), DIM, "  ", width));
    }
    rows
}

impl TuiApp {
    pub fn request_box(&self, request: &Request, focus: RequestFocus, width: usize, room: usize) -> Vec<Row> {
        let (title, mut keys) = match request.kind {
            RequestKind::Approval => (
                "Allow this?",
                vec![("y", "yes"), ("a", "always"), ("n", "no"), ("e", "no, and say why"), ("v", "view all")],
            ),
            RequestKind::Plan => {
                ("Carry this plan out?", vec![("y", "yes"), ("e", "change it"), ("n", "no"), ("v", "view")])
            }
            RequestKind::Question if request.choices.is_empty() => ("A question", Vec::new()),
            RequestKind::Question => ("A question", vec![("1-9", "choose, or type an answer")]),
            RequestKind::Unrecognised => ("A request of an unknown kind", vec![("v", "view")]),
        };
        keys.retain(|(key, _)| *key != "a" || !request.always.is_empty());
        let keys = row::keys(
            match focus {
                RequestFocus::Request => &keys,
                RequestFocus::Always => &[("enter", "allow it always"), ("esc", "back")],
                RequestFocus::Composer if request.kind == RequestKind::Question => &[],
                RequestFocus::Composer => &[("tab", "to answer")],
                RequestFocus::Reply => &[("enter", "send"), ("esc", "back")],
            },
            width,
        );
        let from = (Some(request.session) != self.session_id())
            .then(|| styled(format!(" · from subagent {}", request.session), DIM));
        let heading = fit([styled(format!("? {title}"), ALERT)].into_iter().chain(from), width);
        // A plan is not repeated, since it is the reply just above.
        let body = if request.kind == RequestKind::Plan { Vec::new() } else { request_rows(request, width) };
        [vec![Row::default(), heading], at_most(body, room.saturating_sub(keys.len() + 2).max(2), "  ", " (v)"), keys]
            .concat()
    }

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
            (RequestFocus::Always, KeyCode::Enter, _) => self.approve(id, true),
            // That `a` was the start of a message.
            (RequestFocus::Always, _, Some(_)) => {
                self.composer.editor.insert("a");
                self.focus = Some((id, RequestFocus::Composer));
                return false;
            }
            (RequestFocus::Reply, KeyCode::Esc, _) | (RequestFocus::Always, ..) => {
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
            (.., Some('y')) if can_approve => self.approve(id, false),
            (.., Some('a')) if can_approve && !request.always.is_empty() => {
                self.focus = Some((id, RequestFocus::Always))
            }
            (.., Some('n')) if can_approve => self.deny(id, None),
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

    pub fn approve(&mut self, request: RequestId, always: bool) {
        self.answered_request = Some(request);
        self.daemon.try_call(InboxApprove { request, always, prefix: None }, |app, approved| {
            let saved = approved.iter().flat_map(|approved| &approved.saved);
            saved.for_each(|rule| app.chat.transcript.note(DIM, format!("Saved to your config: {rule}")));
            app.after_answer(approved.err());
        });
    }

    pub fn deny(&mut self, request: RequestId, reason: Option<String>) {
        self.answered_request = Some(request);
        self.daemon.try_call(InboxDeny { request, reason }, |app, result| app.after_answer(result.err()));
    }

    pub(super) fn answer(&mut self, request: &Request, text: String, values: Option<Values>) {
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
