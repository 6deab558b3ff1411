//! What a person can tell a session, and the events that each order becomes.

use reasonix_proto::{
    Code, EventKind, Problem, Standing, WaitReason,
    event::{NoticeKind, Stop},
    goal::Terms,
};

use crate::{
    Session,
    goal::{GoalState, Trigger, Why, transition},
    words,
};

#[derive(Debug, Clone, PartialEq)]
pub enum Order {
    Say(String),
    Stop(Stop),
    Resume(NewTotals),
}

/// Bounds to replace when a goal resumes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NewTotals {
    pub max_steps: Option<u32>,
}

impl Session {
    /// The events that carry out `order`. There are none if it is so already.
    pub fn obey(&self, order: Order) -> Result<Vec<EventKind>, Problem> {
        let Some(goal) = &self.goal else {
            return match order {
                Order::Say(text) => Ok(vec![EventKind::UserMessage { text }]),
                Order::Stop(how) => Ok(self.in_turn.then_some(EventKind::StopRequested { how }).into_iter().collect()),
                Order::Resume(_) => Err(Problem::not_a_goal(self.id)),
            };
        };
        match order {
            Order::Say(text) => {
                let moved = self.wake(goal, Trigger::Message)?;
                Ok([EventKind::UserMessage { text }].into_iter().chain(moved).collect())
            }
            Order::Stop(how) => {
                let trigger = if how == Stop::Cancel { Trigger::Cancel } else { Trigger::Pause };
                let done_already = how == Stop::Cancel && goal.standing() == Standing::Abandoned;
                let moves = !done_already && self.destination(goal, trigger)? != goal.standing();
                Ok(moves.then_some(EventKind::StopRequested { how }).into_iter().collect())
            }
            Order::Resume(totals) => self.resume(goal, totals),
        }
    }

    fn resume(&self, goal: &GoalState, totals: NewTotals) -> Result<Vec<EventKind>, Problem> {
        let moved = self.wake(goal, Trigger::Resume)?;
        let terms = Terms { max_steps: totals.max_steps.unwrap_or(goal.terms.max_steps) };
        if goal.standing() == Standing::Waiting(WaitReason::Budget) && self.steps >= terms.max_steps {
            let message = format!("goal {} has used {} of its {} steps", self.id, self.steps, terms.max_steps);
            let hint = format!("Give a higher total, such as `--max-steps {}`.", self.steps.saturating_mul(2));
            return Err(Problem::new(Code::WrongState, message, hint));
        }
        let unanswered = goal.standing() == Standing::Waiting(WaitReason::Input) || self.last_word.is_some();
        let notice = EventKind::HostNotice { kind: NoticeKind::Resumed, text: words::RESUMED.into() };
        let notice = (unanswered && moved.is_some()).then_some(notice);
        let changed = (terms != goal.terms).then_some(EventKind::TermsChanged(terms));
        Ok([changed, notice, moved].into_iter().flatten().collect())
    }

    fn wake(&self, goal: &GoalState, trigger: Trigger) -> Result<Option<EventKind>, Problem> {
        let moves = self.destination(goal, trigger)? != goal.standing();
        Ok(goal.shift(trigger, Why::default()).filter(|_| moves))
    }

    fn destination(&self, goal: &GoalState, trigger: Trigger) -> Result<Standing, Problem> {
        transition(goal.standing(), trigger).ok_or_else(|| {
            let hint = match goal.standing() {
                Standing::Completed => format!("To reopen it, run `rx say {} \"…\"`.", self.id),
                _ => "Start a new one with `rx goal add`.".into(),
            };
            Problem::new(Code::WrongState, format!("goal {} is {}", self.id, goal.standing()), hint)
        })
    }
}
