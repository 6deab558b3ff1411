//! Turns what has come back from a model or a subagent into the events that record it.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{
    CallId, Chat, EventKind,
    context::Remedy,
    cost::Charge,
    event::{CallResult, Facts, Failure, Fault, NoticeKind, Outcome, Reply, TurnEndReason},
    family::{Account, SubagentRole},
};

use super::state::Session;
use crate::{host_text, repair::repair, retry::delay_before_retry, subagents::Assignment};

impl Session {
    /// Mends the syntax of a reply's calls, and gives each an id of its own, since servers omit ids and repeat them.
    pub fn mend_calls(&self, reply: &mut Reply) {
        let mut taken = HashSet::new();
        for (index, call) in reply.calls.iter_mut().enumerate() {
            let mut suffix = index;
            while call.id.0.trim().is_empty() || self.call_ids.contains(&call.id) || !taken.insert(call.id.clone()) {
                call.id = CallId(format!("call_{}_{suffix}", self.steps + 1));
                suffix += 1;
            }
            call.repaired = repair(call, &self.prompt.tools);
        }
    }

    /// The events for a request that failed: the failure, with the time of the next attempt if there is to be one, and
    /// any change to the prompt for that attempt.
    pub fn failure_events(
        &self,
        mut failure: Failure,
        retry_after: Option<SignedDuration>,
        charge: Option<Charge>,
        now: Timestamp,
    ) -> Vec<EventKind> {
        let remedy = self.remedies_for(failure.fault).iter().copied().find(|remedy| self.prompt.can_mend(*remedy));
        if failure.fault == Fault::TooLarge && remedy.is_none() {
            failure.fault = Fault::Overflow;
        }
        let attempt = self.retry.as_ref().map_or(1, |retry| retry.attempt + 1);
        let retry_at = match remedy {
            Some(remedy) => (remedy != Remedy::Undo).then_some(now),
            None => delay_before_retry(self.id, failure.fault, attempt, retry_after).map(|delay| now + delay),
        };
        // A refusal that names no cause may not come again, and then nothing need be withheld.
        let is_first_sign = failure.fault == Fault::Refused && attempt == 1;
        let remedy = remedy.filter(|_| !is_first_sign);
        let mending = remedy.map(|remedy| EventKind::PromptMended { remedy });
        [EventKind::ModelFailed { failure, attempt, retry_at, charge }].into_iter().chain(mending).collect()
    }

    /// What to try for a refusal, the least harmful first. A remedy that has been tried has nothing more to change.
    fn remedies_for(&self, fault: Fault) -> &'static [Remedy] {
        use Remedy::{NewestImages, NewestResults, OldImages, RecentSteps, Undo};
        match fault {
            Fault::TooLarge => &[OldImages, NewestImages],
            Fault::Image => &[NewestImages, OldImages, Undo],
            Fault::Content => &[NewestResults, NewestImages, RecentSteps, Undo],
            // A model that has never answered is more likely set up wrongly than put off by the history.
            Fault::Refused if self.sent.by_model.contains_key(&self.model_choice.current().model) => {
                &[NewestImages, NewestResults, OldImages, RecentSteps, Undo]
            }
            _ => &[],
        }
    }

    /// The events for a subagent that has stopped, with its view and its state unless it was removed.
    pub fn subagent_report(
        &self,
        assignment: &Assignment,
        subagent: Option<&Chat>,
        state: Option<&Self>,
    ) -> Vec<EventKind> {
        let answer = state.map(|state| state.prompt.last_reply_text()).unwrap_or_default();
        let end = subagent.filter(|chat| chat.overview.turns >= assignment.turn).and_then(|chat| chat.ended.as_ref());
        let is_done = end.is_some_and(|end| end.reason == TurnEndReason::Done);
        // A goal can wait for more budget or for the end of an outage, which a chat cannot. It does not wait out an
        // outage of its planner, since it can do without one.
        let is_worth_waiting = self.goal.is_some()
            && end.is_some_and(|end| {
                end.reason == TurnEndReason::Budget || end.until.is_some() && assignment.role != SubagentRole::Planner
            });
        let suspended = !is_done && (self.is_stopping() || is_worth_waiting);
        let account = match subagent.map(|chat| &chat.overview) {
            Some(view) => {
                Account { seq: view.seq, steps: view.steps, spend: view.spend.clone(), tally: view.tally.clone() }
            }
            None => self.subagents.reported_by(assignment.subagent),
        };
        let report = EventKind::ChildReported { child: assignment.subagent, account, suspended };
        if suspended {
            return vec![report];
        }
        if assignment.role == SubagentRole::Reviewer {
            let findings = state.and_then(|state| state.reported_findings.clone());
            let why =
                || end.and_then(|end| end.detail.clone()).unwrap_or("the reviewer stopped without a report".into());
            let failure = findings.is_none().then(why);
            return vec![report, EventKind::ReviewFinished { findings: findings.unwrap_or_default(), failure }];
        }
        let (outcome, output) = match end {
            Some(_) if is_done && answer.trim().is_empty() => (Outcome::Ok, host_text::NO_ANSWER.into()),
            Some(_) if is_done => (Outcome::Ok, host_text::abridge(answer.trim(), self.output_cap())),
            Some(end) => (
                Outcome::Error,
                host_text::subagent_stopped(end.detail.as_deref().unwrap_or("a person interrupted it")),
            ),
            None => (Outcome::Error, host_text::subagent_stopped("its session was removed")),
        };
        let result = match assignment.call.clone() {
            Some(call) => EventKind::CallFinished(CallResult { call, outcome, output, facts: Facts::default() }),
            None if is_done => EventKind::notice(NoticeKind::Plan, host_text::plan_from_planner(&output)),
            None => EventKind::notice(NoticeKind::Plan, host_text::no_plan_from_planner(&output)),
        };
        vec![report, result]
    }
}
