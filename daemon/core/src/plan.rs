//! When a plan is called for, who makes it, and how it is put to a person.

use reasonix_proto::{
    CallId, EventKind,
    authority::{Answer, Authority, Request, RequestKind},
    event::{NoticeKind, Outcome, Purpose, Stop, TurnEnd, TurnEndReason},
};

use crate::{DecisionInputs, NextStep, Session, host_text, prompt::Prompt};

/// Failed checks in a row, whatever changed in between, before the planner is asked again.
const FAILURES_PER_PLAN: u32 = 3;
/// Only plans and short reports cross between planner and executor.
const REPORT_BYTES: usize = 2000;
const MAX_NAMED_FILES: usize = 30;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Planning {
    due: PlanNeed,
    failures: u32,
    last_failure: String,
    /// The planner has had a person's words up to this event.
    heard: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum PlanNeed {
    #[default]
    Nothing,
    /// A person has set a task, and nothing has been done about it.
    Task,
    /// It was judged to need a plan.
    Plan,
}

impl Planning {
    /// `is_at_rest` says whether a message now would be a new task, and not a word on one in hand.
    pub fn apply(&mut self, seq: u64, event: &EventKind, is_at_rest: bool) {
        match event {
            EventKind::UserMessage { .. } if is_at_rest => self.due = PlanNeed::Task,
            EventKind::Triaged { needs_plan, .. } => {
                self.due = if *needs_plan { PlanNeed::Plan } else { PlanNeed::Nothing }
            }
            EventKind::ModelAsked { .. } => self.due = PlanNeed::Nothing,
            EventKind::HostNotice { kind: NoticeKind::Plan, .. } => (self.due, self.failures) = (PlanNeed::Nothing, 0),
            EventKind::ChildStarted { role: reasonix_proto::family::SubagentRole::Planner, .. } => {
                (self.heard, self.failures) = (seq, 0)
            }
            EventKind::CheckFinished(check)
                if check.purpose == Purpose::Verify && check.outcome != Outcome::Interrupted =>
            {
                self.failures = if check.outcome == Outcome::Ok { 0 } else { self.failures + 1 };
                self.last_failure = host_text::abridge(&check.output, REPORT_BYTES);
            }
            _ => {}
        }
    }
}

impl Session {
    /// What planning must come before the next request.
    pub(crate) fn plan_first(&self, outlook: &DecisionInputs) -> Option<NextStep> {
        let Planning { due, failures, last_failure, .. } = &self.planning;
        match due {
            _ if self.origin.parent.is_some() => None,
            PlanNeed::Task
                if outlook.auto_plan && !self.authority.plan && (outlook.has_planner || !self.authority.unattended) =>
            {
                Some(NextStep::Triage)
            }
            PlanNeed::Task if outlook.has_planner && (self.steps == 0 || self.authority.plan) => {
                Some(NextStep::Consult(host_text::PLAN_THIS.into()))
            }
            PlanNeed::Plan if outlook.has_planner => Some(NextStep::Consult(host_text::PLAN_THIS.into())),
            PlanNeed::Plan if !self.authority.plan && !self.authority.unattended => {
                Some(NextStep::Record(EventKind::AuthorityChanged(Authority { plan: true, ..self.authority })))
            }
            _ if outlook.has_planner && *failures >= FAILURES_PER_PLAN => {
                let goal = self.goal.as_ref()?;
                let claim = host_text::abridge(goal.summary.as_deref().unwrap_or_default(), REPORT_BYTES);
                Some(NextStep::Consult(host_text::check_keeps_failing(
                    goal.terms.verify.as_deref()?,
                    &claim,
                    last_failure,
                )))
            }
            _ => None,
        }
    }

    /// A message for the planner: what a person has said that it has not heard, what has changed, then `question`.
    pub fn for_planner(&self, question: &str, is_new: bool) -> String {
        let said = self.prompt.words_after(if is_new { 0 } else { self.planning.heard }).map(String::from);
        let files: Vec<String> = self.changed.paths().into_iter().collect();
        let parts = said
            .chain(host_text::changed_files(&files, MAX_NAMED_FILES))
            .chain([host_text::abridge(question, REPORT_BYTES * 3)]);
        parts.collect::<Vec<_>>().join("\n\n")
    }

    pub fn triage_request(&self) -> Prompt {
        Prompt::lone(
            host_text::TRIAGE,
            host_text::abridge(self.prompt.words_after(0).last().unwrap_or_default(), REPORT_BYTES * 2),
        )
    }

    /// In plan mode, the request that the model's last words make, if it had any.
    pub(crate) fn propose(&self, claim: Option<&str>) -> Option<EventKind> {
        let plan = [self.prompt.last_words().as_str(), claim.unwrap_or_default()].join("\n\n").trim().to_owned();
        (self.authority.plan && !plan.is_empty()).then(|| {
            EventKind::RequestOpened(Request {
                id: self.next_request_id(),
                session: self.id,
                call: CallId::default(),
                kind: RequestKind::Plan,
                detail: plan,
                why: None,
                diff: None,
                choices: Vec::new(),
                always: Vec::new(),
                form: None,
            })
        })
    }

    /// What follows from a person's answer to a plan.
    pub(crate) fn rule_on_plan(&self, answer: &Answer) -> Vec<EventKind> {
        let leave = EventKind::AuthorityChanged(Authority { plan: false, ..self.authority });
        match answer {
            Answer::Approved | Answer::Filled { .. } => {
                vec![leave, EventKind::notice(NoticeKind::Ruling, host_text::PLAN_APPROVED)]
            }
            Answer::Text { text } => vec![EventKind::UserMessage { text: text.clone(), images: Vec::new() }],
            Answer::Denied { .. } if self.goal.is_some() => vec![EventKind::StopRequested { how: Stop::Cancel }],
            Answer::Denied { reason } => vec![
                EventKind::notice(NoticeKind::Ruling, host_text::plan_refused(reason.as_deref())),
                EventKind::TurnEnded(TurnEnd { reason: TurnEndReason::Done, detail: None, hint: None, until: None }),
            ],
        }
    }
}

/// Reads the reply to [`Session::triage_request`].
pub fn needs_plan(reply: &str) -> bool {
    let first = reply.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    ["yes", "plan", "true"].iter().any(|word| first.eq_ignore_ascii_case(word))
}
