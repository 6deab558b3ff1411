//! A person's changes to a goal that they have added: its objective, its check and its limits.

use reasonix_proto::{Code, EventKind, Problem, Standing, WaitReason, event::NoticeKind, goal::Terms};

use crate::{
    goal::{GoalState, GoalTrigger},
    host_text,
    session::Session,
    user_command::Adjustment,
};

/// What is to change. Each that is `None` stays as it is.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct GoalChanges {
    /// What is to be done.
    pub objective: Option<String>,
    /// The command that checks it.
    pub verify: Option<String>,
    /// Its place in the queue.
    pub priority: Option<i32>,
    /// Its budgets.
    pub budgets: Adjustment,
}

impl GoalState {
    /// `terms` with this check. A goal's first check runs where the goal was added.
    pub(crate) fn with_check(&self, terms: Terms, command: String) -> Terms {
        let verify_in = if self.terms.verify.is_some() { &self.terms.verify_in } else { &self.terms.subfolder };
        Terms { verify: Some(command), verify_in: verify_in.clone(), suggested_check: None, ..terms }
    }
}

impl Session {
    /// A goal that has completed goes back to work for a new objective, and is checked again for a new check. One that
    /// waits for more budget goes on if it gets that.
    pub(crate) fn edit(&self, changes: GoalChanges) -> Result<Vec<EventKind>, Problem> {
        let (id, goal) = (self.id, self.goal.as_ref().ok_or_else(|| Problem::not_a_goal(self.id))?);
        if goal.standing() == Standing::Abandoned {
            let hint = format!("`rx goal retry {id}` starts it afresh, and you can edit that goal.");
            return Err(Problem::new(Code::WrongState, format!("goal {id} was abandoned"), hint));
        }
        let model = self.model_choice.lasting();
        if changes.budgets.budget.is_some() && !self.can_price(model) {
            return Err(Problem::unpriced(&model.model));
        }
        let mut terms = changes.budgets.applied_to(&goal.terms);
        terms.priority = changes.priority.unwrap_or(terms.priority);
        let mut events = Vec::new();
        let new_check = changes.verify.filter(|command| goal.terms.verify.as_ref() != Some(command));
        if let Some(command) = new_check.clone() {
            terms = goal.with_check(terms, command);
            events.push(EventKind::notice(NoticeKind::Briefing, host_text::briefing(&terms)));
        }
        let was_short = self.allowance(&goal.terms).exhausted().is_some();
        let has_enough_now = was_short && self.allowance(&terms).exhausted().is_none();
        events.extend((terms != goal.terms).then_some(EventKind::TermsChanged(terms)));
        let objective = changes.objective.filter(|text| text != self.first_message());
        if let Some(text) = objective.clone() {
            let message = self.prompt.has_been_sent().then(|| host_text::new_objective(&text));
            events.push(EventKind::ObjectiveChanged { text });
            events.extend(message.map(|text| EventKind::UserMessage { text, images: Vec::new() }));
        }
        match goal.standing() {
            Standing::Completed if objective.is_some() => events.extend(self.wake_goal(GoalTrigger::Message)?),
            Standing::Completed if new_check.is_some() && self.events_for_check(None).is_ok() => {
                events.extend((!self.is_rechecking()).then_some(EventKind::RecheckRequested { merged: None }))
            }
            Standing::Waiting(WaitReason::Budget) if has_enough_now => {
                events.extend(self.wake_goal(GoalTrigger::Resume)?)
            }
            _ => {}
        }
        Ok(events)
    }
}
