//! What a session sends to have a plan made, and how it puts a plan to a person.

use reasonix_proto::{
    CallId, EventKind,
    authority::{Answer, Authority, RequestKind},
    event::{NoticeKind, Stop, TurnEnd, TurnEndReason},
};

use super::state::Session;
use crate::{host_text, planning::REPORT_BYTES, prompt::Prompt};

const MAX_NAMED_FILES: usize = 30;

impl Session {
    /// A message for the planner: the person's messages that it has not had, the files that have changed, and then
    /// `question`. A new planner has had no message.
    pub fn message_for_planner(&self, question: &str, is_new_planner: bool) -> String {
        let heard = if is_new_planner { 0 } else { self.planning.planner_has_heard };
        let files: Vec<String> = self.changed.paths().into_iter().collect();
        let mut parts: Vec<String> = self.prompt.user_messages_after(heard).map(String::from).collect();
        parts.extend(host_text::changed_files(&files, MAX_NAMED_FILES));
        parts.push(host_text::abridge(question, REPORT_BYTES * 3));
        parts.join("\n\n")
    }

    /// The prompt that asks a model whether the person's latest message needs a plan.
    pub fn prompt_on_whether_to_plan(&self) -> Prompt {
        let task = self.prompt.user_messages_after(0).last().unwrap_or_default();
        Prompt::single_question(host_text::TRIAGE, host_text::abridge(task, REPORT_BYTES * 2))
    }

    /// In plan mode, the event that puts the model's last words and its `claim` to a person, if it said anything.
    pub(crate) fn plan_request(&self, claim: Option<&str>) -> Option<EventKind> {
        if !self.authority.plan {
            return None;
        }
        let plan = [self.prompt.last_reply_text().as_str(), claim.unwrap_or_default()].join("\n\n").trim().to_owned();
        (!plan.is_empty())
            .then(|| EventKind::RequestOpened(self.new_request(RequestKind::Plan, CallId::default(), plan)))
    }

    /// The events that follow from a person's answer to a plan.
    pub(crate) fn events_after_plan_answer(&self, answer: &Answer) -> Vec<EventKind> {
        match answer {
            Answer::Approved | Answer::Filled { .. } => vec![
                EventKind::AuthorityChanged(Authority { plan: false, ..self.authority }),
                EventKind::notice(NoticeKind::Ruling, host_text::PLAN_APPROVED),
            ],
            Answer::Text { text } => vec![EventKind::UserMessage { text: text.clone(), images: Vec::new() }],
            Answer::Denied { .. } if self.goal.is_some() => vec![EventKind::StopRequested { how: Stop::Cancel }],
            Answer::Denied { reason } => vec![
                EventKind::notice(NoticeKind::Ruling, host_text::plan_refused(reason.as_deref())),
                EventKind::TurnEnded(TurnEnd { reason: TurnEndReason::Done, detail: None, hint: None, until: None }),
            ],
        }
    }
}
