//! Keeps track of whether a session's task calls for a plan.

use reasonix_proto::{
    EventKind,
    event::{NoticeKind, Outcome, Purpose},
    family::SubagentRole,
};

use crate::host_text;

/// How many checks may fail in a row, whatever changed in between, before the planner is asked again.
pub(crate) const FAILED_CHECKS_PER_PLAN: u32 = 3;
/// The size of a report to the planner. Only plans and short reports cross between it and the executor.
pub(crate) const REPORT_BYTES: usize = 2000;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Planning {
    pub need: PlanNeed,
    pub failed_checks: u32,
    pub last_check_output: String,
    /// The planner has been given the person's messages up to this event.
    pub planner_has_heard: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum PlanNeed {
    /// The task has its plan, needs none, or is under way.
    #[default]
    Nothing,
    /// A person has set a task, and nothing has been done about it.
    Undecided,
    /// A model has judged that the task needs a plan.
    Needed,
}

impl Planning {
    pub fn note_failed_check(&mut self, output: &str) {
        self.failed_checks += 1;
        self.last_check_output = host_text::abridge(output, REPORT_BYTES);
    }

    /// `is_between_tasks` says whether a message now would be a new task, and not a remark on the one in hand.
    pub fn apply(&mut self, seq: u64, event: &EventKind, is_between_tasks: bool) {
        match event {
            EventKind::UserMessage { .. } if is_between_tasks => self.need = PlanNeed::Undecided,
            EventKind::Triaged { needs_plan: true, .. } => self.need = PlanNeed::Needed,
            EventKind::Triaged { needs_plan: false, .. } | EventKind::ModelAsked { .. } => {
                self.need = PlanNeed::Nothing
            }
            EventKind::HostNotice { kind: NoticeKind::Plan, .. } => {
                self.need = PlanNeed::Nothing;
                self.failed_checks = 0;
            }
            EventKind::ChildStarted { role: SubagentRole::Planner, .. } => {
                self.planner_has_heard = seq;
                self.failed_checks = 0;
            }
            EventKind::CheckFinished(check) if check.purpose == Purpose::Verify && check.outcome == Outcome::Ok => {
                self.failed_checks = 0;
                self.last_check_output.clear();
            }
            _ => {}
        }
    }
}

/// Reads a model's answer to the question whether a task needs a plan.
pub fn says_plan_is_needed(reply: &str) -> bool {
    let first_word = reply.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    ["yes", "plan", "true"].iter().any(|word| first_word.eq_ignore_ascii_case(word))
}
