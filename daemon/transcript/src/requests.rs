//! Pairs each request with its answer, or with whatever else ended it.

use reasonix_proto::{
    CallId, RequestId,
    authority::{Answer, Request},
    transcript::{ItemContent, RequestEnding, RequestItem, RequestOutcome},
};

use crate::{
    change::{ChangeBuilder, ItemPlace},
    notes,
};

#[derive(Debug, Clone)]
struct OpenRequest {
    place: ItemPlace,
    item: RequestItem,
    is_subagents: bool,
}

/// The requests that wait for an answer.
#[derive(Debug, Clone, Default)]
pub struct OpenRequests(Vec<OpenRequest>);

impl OpenRequests {
    pub fn opened(&mut self, request: &Request, repeats_reply: bool, change: &mut ChangeBuilder) {
        self.add(RequestItem { request: request.clone(), repeats_reply, ending: None }, false, change);
    }

    /// A session shows one request of its subagents' at a time, so this closes the one that it showed before.
    pub fn subagent_asks(&mut self, request: Option<&Request>, change: &mut ChangeBuilder) {
        let is_same = |open: &OpenRequest| request.is_some_and(|request| request.id == open.item.request.id);
        self.close(|open| open.is_subagents && !is_same(open), &unremarked(RequestOutcome::Closed), change);
        if let Some(request) = request
            && !self.0.iter().any(is_same)
        {
            self.add(RequestItem { request: request.clone(), repeats_reply: false, ending: None }, true, change);
        }
    }

    pub fn answered(&mut self, id: RequestId, answer: &Answer, change: &mut ChangeBuilder) {
        let (outcome, text, remark) = match answer {
            Answer::Approved => (RequestOutcome::Approved, None, Some(format!("request {id} was approved"))),
            Answer::Denied { reason } => (RequestOutcome::Denied, reason.clone(), None),
            Answer::Text { text } => (RequestOutcome::Answered, Some(text.clone()), None),
            Answer::Filled { values } => {
                let values = serde_json::json!(values).to_string();
                let remark = format!("form {id} was answered: {values}");
                (RequestOutcome::Answered, Some(values), Some(remark))
            }
        };
        self.close_one(id, RequestEnding { outcome, text, remark }, change);
    }

    pub fn withdrawn(&mut self, id: RequestId, change: &mut ChangeBuilder) {
        let remark = Some(format!("request {id} was withdrawn"));
        self.close_one(id, RequestEnding { remark, ..unremarked(RequestOutcome::Withdrawn) }, change);
    }

    /// A call that has its result no longer waits for an answer.
    pub fn call_finished(&mut self, call: &CallId, change: &mut ChangeBuilder) {
        let is_its_own = |open: &OpenRequest| {
            !open.is_subagents && !open.item.request.is_from_running_program() && open.item.request.call == *call
        };
        self.close(is_its_own, &unremarked(RequestOutcome::Withdrawn), change);
    }

    /// Stopping the work withdraws its requests. A form is a peer's, and stays until an event of its own ends it.
    pub fn work_stopped(&mut self, change: &mut ChangeBuilder) {
        let is_withdrawn = |open: &OpenRequest| open.is_subagents || !open.item.request.is_from_running_program();
        self.close(is_withdrawn, &unremarked(RequestOutcome::Withdrawn), change);
    }

    fn add(&mut self, item: RequestItem, is_subagents: bool, change: &mut ChangeBuilder) {
        let place = change.add(ItemContent::Request(item.clone().into()));
        self.0.push(OpenRequest { place, item, is_subagents });
    }

    /// A peer's form can outlast the step that it was opened in. Its ending is then a note.
    fn close_one(&mut self, id: RequestId, ending: RequestEnding, change: &mut ChangeBuilder) {
        if self.0.iter().any(|open| open.item.request.id == id) {
            self.close(|open| open.item.request.id == id, &ending, change);
        } else {
            change.note(notes::request_closed(id, ending));
        }
    }

    fn close(&mut self, is_closed: impl Fn(&OpenRequest) -> bool, ending: &RequestEnding, change: &mut ChangeBuilder) {
        for OpenRequest { place, item, .. } in self.0.extract_if(.., |open| is_closed(open)) {
            change.replace(&place, ItemContent::Request(RequestItem { ending: Some(ending.clone()), ..item }.into()));
        }
    }
}

fn unremarked(outcome: RequestOutcome) -> RequestEnding {
    RequestEnding { outcome, text: None, remark: None }
}
