//! Shows people what peers send them, puts their forms to a person one at a time, and takes the answers back.

use std::collections::VecDeque;

use reasonix_core::{host_text::abridge, tool_catalog::ToolSource};
use reasonix_peers::PeerMessage;
use reasonix_proto::{
    EventKind,
    authority::{Answer, Request, RequestKind},
    form::Form,
};
use tokio::sync::oneshot;

use crate::session::SessionTask;

const MAX_FORM_BYTES: usize = 256 << 10;

/// Who waits for an answer lives only as long as the daemon, so a form that is open after a restart is withdrawn.
#[derive(Default)]
pub struct Forms {
    open: Option<oneshot::Sender<Answer>>,
    queued: VecDeque<(ToolSource, Form, oneshot::Sender<Answer>)>,
}

impl SessionTask {
    pub(super) fn hear_appeal(&mut self, appeal: PeerMessage) {
        match appeal {
            PeerMessage::Ask { from, .. } if self.rights().unattended => {
                self.warn_once(format!("{from} asked a question, and nobody was there to answer it"));
            }
            PeerMessage::Ask { from, form, .. } if serde_json::json!(form).to_string().len() > MAX_FORM_BYTES => {
                self.warn_once(format!("{from} sent a form of over {} KiB, which was not shown", MAX_FORM_BYTES >> 10));
            }
            PeerMessage::Ask { from, form, answer } => self.forms.queued.push_back((from, form, answer)),
            PeerMessage::Withdraw => {}
            PeerMessage::Show(surface) if self.journal.state().peer_surfaces.surfaces.contains(&surface) => {}
            PeerMessage::Show(surface) => self.journal.stage(EventKind::SurfaceShown(surface)),
            PeerMessage::Close { extension, id } => self.journal.stage(EventKind::SurfaceClosed { extension, id }),
        }
        self.tend_forms();
    }

    /// Withdraws the open form if nobody waits for it, and opens the next if none is open.
    pub(super) fn tend_forms(&mut self) {
        self.forms.open.take_if(|answer| answer.is_closed());
        if let Some(request) = self.journal.state().peer_surfaces.form.as_ref().filter(|_| self.forms.open.is_none()) {
            self.journal.stage(EventKind::RequestWithdrawn { request: request.id });
        }
        self.forms.queued.retain(|(.., answer)| !answer.is_closed());
        let Some((from, form, answer)) = self.forms.queued.pop_front_if(|_| self.forms.open.is_none()) else { return };
        let state = self.journal.state();
        let words: Vec<&str> = form.title.iter().chain(&form.message).map(String::as_str).collect();
        let request = Request {
            id: state.next_request_id(),
            session: self.id,
            call: state.prompt.unanswered().front().map(|call| call.id.clone()).unwrap_or_default(),
            kind: RequestKind::Question,
            detail: abridge(&format!("From {from}: {}", words.join("\n")), 4000),
            why: None,
            diff: None,
            choices: Vec::new(),
            always: Vec::new(),
            form: Some(form.into()),
        };
        self.question_hooks(&request);
        self.forms.open = Some(answer);
        self.journal.stage(EventKind::RequestOpened(request));
    }

    /// The answer to the open form among the events of an order.
    pub(super) fn form_answer(&self, events: &[EventKind]) -> Option<Answer> {
        let open = self.journal.state().peer_surfaces.form.as_ref()?.id;
        events.iter().find_map(|event| match event {
            EventKind::RequestAnswered { request, answer } if *request == open => Some(answer.clone()),
            _ => None,
        })
    }

    /// Call it once the answer is stored.
    pub(super) fn pass_on(&mut self, answer: Answer) {
        self.forms.open.take().into_iter().for_each(|sender| drop(sender.send(answer.clone())));
        self.tend_forms();
    }
}
