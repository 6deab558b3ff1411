//! Shows people what peers send them, puts peers' forms to a person one at a time, and takes the answers back.
//!
//! The approval of a host that a running command wants to reach goes the same way.

use std::collections::VecDeque;

use reasonix_core::{host_text::abridge, tool_catalog::ToolSource};
use reasonix_peers::PeerMessage;
use reasonix_proto::{
    EventKind,
    authority::{Answer, Request, RequestKind},
    form::Form,
};
use reasonix_tools::network::HostQuestion;
use tokio::sync::oneshot;

use crate::loaded::{
    LoadedSession,
    hook_runs::{self, BackgroundHooks},
};

const MAX_FORM_BYTES: usize = 256 << 10;

/// The peers that wait for a person to fill in a form.
#[derive(Default)]
pub struct PeerForms {
    /// The way back to the peer whose form is in the inbox.
    open: Option<oneshot::Sender<Answer>>,
    queued: VecDeque<QueuedForm>,
}

struct QueuedForm {
    subject: FormSubject,
    answer: oneshot::Sender<Answer>,
}

enum FormSubject {
    OfPeer(ToolSource, Form),
    /// A host, and the rules that would allow it from now on.
    Host(String, Vec<String>),
}

impl PeerForms {
    /// Dropping a form's sender tells its peer that nobody will answer.
    pub fn take_message(&mut self, session: &mut LoadedSession, message: PeerMessage) {
        match message {
            PeerMessage::Ask { from, .. } if session.rights().unattended => {
                session.warn_once(format!("{from} asked a question, and nobody was there to answer it"));
            }
            PeerMessage::Ask { from, form, .. } if serde_json::json!(form).to_string().len() > MAX_FORM_BYTES => {
                session
                    .warn_once(format!("{from} sent a form of over {} KiB, which was not shown", MAX_FORM_BYTES >> 10));
            }
            PeerMessage::Ask { from, form, answer } => {
                self.queued.push_back(QueuedForm { subject: FormSubject::OfPeer(from, form), answer })
            }
            // The form is found by its closed sender, in `open_next`.
            PeerMessage::Withdraw => {}
            PeerMessage::Show(surface) if session.state().peer_surfaces.surfaces.contains(&surface) => {}
            PeerMessage::Show(surface) => session.stage(EventKind::SurfaceShown(surface)),
            PeerMessage::Close { extension, id } => session.stage(EventKind::SurfaceClosed { extension, id }),
        }
    }

    pub fn take_host_question(&mut self, HostQuestion { host, always, answer }: HostQuestion) {
        self.queued.push_back(QueuedForm { subject: FormSubject::Host(host, always), answer });
    }

    /// Withdraws the open form if no peer waits for it any more, and opens the next if none is open.
    pub fn open_next(&mut self, session: &mut LoadedSession, hooks: &BackgroundHooks) {
        self.open.take_if(|answer| answer.is_closed());
        self.queued.retain(|queued| !queued.answer.is_closed());
        if self.open.is_some() {
            return;
        }
        if let Some(request) = &session.state().peer_surfaces.form {
            session.stage(EventKind::RequestWithdrawn { request: request.id });
        }
        let Some(QueuedForm { subject, answer }) = self.queued.pop_front() else { return };
        let state = session.state();
        let call = state.prompt.unanswered().front().map(|call| call.id.clone()).unwrap_or_default();
        let request = match subject {
            FormSubject::OfPeer(from, form) => {
                let words: Vec<&str> = form.title.iter().chain(&form.message).map(String::as_str).collect();
                let detail = abridge(&format!("From {from}: {}", words.join("\n")), 4000);
                Request { form: Some(form.into()), ..state.new_request(RequestKind::Question, call, detail) }
            }
            FormSubject::Host(host, always) => {
                let by = state
                    .last_action
                    .as_ref()
                    .map(|action| format!(". The latest call is: {action}"))
                    .unwrap_or_default();
                let request = state.new_request(RequestKind::Approval, call, format!("connect to {host}"));
                Request {
                    why: Some(format!("a command wants a host that is not on the list{by}")),
                    always,
                    host: Some(host),
                    ..request
                }
            }
        };
        hooks.start(hook_runs::on_request(session, &request, None));
        self.open = Some(answer);
        session.stage(EventKind::RequestOpened(request));
    }

    /// Gives the peer a person's answer to the open form. Call it once that answer is on disk.
    pub fn pass_to_peer(&mut self, answer: Answer) {
        if let Some(peer) = self.open.take() {
            let _ = peer.send(answer);
        }
    }
}
