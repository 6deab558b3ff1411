//! What holds work back: a goal's budgets, the day's budget, and the times and goals that it must wait for.

use reasonix_proto::{
    EventKind, Goal, QueueReason, SessionId, Standing, WaitReason, event::TurnEndReason, money::Money,
    review::WorktreeState,
};

use super::{
    stopping::{block, end_turn, hint_to_write, move_goal},
    verifying::step_towards_second_attempt,
};
use crate::{
    goal::{Explanation, GoalTrigger},
    host_text::first_names,
    inputs::DecisionInputs,
    next_step::NextStep,
    schedule::{format_local, next_midnight},
    session::Session,
};

const MAX_FAILED_CHECKS: u32 = 5;
const UNMETERED: &str = "the provider reported no usage, so the budget cannot be kept";

/// The step that keeps the next request from being sent, if one must.
///
/// It is asked before each request, so a budget is overshot by one request at most.
pub(super) fn hold_back_request(session: &Session, inputs: &DecisionInputs) -> Option<NextStep> {
    let Some(goal) = &session.goal else {
        if let Some(time) = not_before(session, inputs).and_then(|why| why.until) {
            return Some(NextStep::Sleep(time));
        }
        let why = exhausted_allowance(session, inputs).or_else(|| exhausted_day(session, inputs))?;
        return Some(end_turn(TurnEndReason::Budget, why));
    };
    if goal.failed_checks >= MAX_FAILED_CHECKS {
        let detail = format!("its check failed {MAX_FAILED_CHECKS} times in a row with no file changed");
        let why = Explanation::new(&detail, hint_to_write(session, "Point it another way with"));
        return step_towards_second_attempt(session, &detail)
            .or_else(|| Some(block(session, WaitReason::Stalled, why)));
    }
    let unmetered = (session.unmetered && (goal.terms.budget.is_some() || inputs.group_budget.is_some())).then(|| {
        let id = session.id;
        let hint =
            format!("`rx goal resume {id}` allows one more step. Without --budget, a goal need not stop for this.");
        Explanation::new(UNMETERED, hint)
    });
    match session
        .allowance(&goal.terms)
        .exhausted()
        .or_else(|| exhausted_group(inputs))
        .or(unmetered)
        .or_else(|| exhausted_day(session, inputs))
    {
        Some(why) => Some(block(session, WaitReason::Budget, why)),
        None => not_before(session, inputs).map(|why| move_goal(goal, GoalTrigger::Hold(QueueReason::Time), why)),
    }
}

/// Why the goal that a subagent works for allows it no further request.
fn exhausted_allowance(session: &Session, inputs: &DecisionInputs) -> Option<Explanation> {
    let allowance = inputs.allowance.as_ref()?;
    if let Some(why) = allowance.exhausted().or_else(|| exhausted_group(inputs)) {
        Some(why)
    } else if inputs.off_peak.as_ref().is_some_and(|hours| hours.is_peak(inputs.now.timestamp())) {
        Some(Explanation::detail("its goal runs only off-peak"))
    } else if session.unmetered && allowance.terms.budget.is_some() {
        Some(Explanation::detail(UNMETERED))
    } else {
        None
    }
}

fn exhausted_group(inputs: &DecisionInputs) -> Option<Explanation> {
    inputs.group_budget.as_ref()?.exhausted()
}

/// Why the day's budget allows no further request.
pub(super) fn exhausted_day(session: &Session, inputs: &DecisionInputs) -> Option<Explanation> {
    let day = inputs.daily_budget.as_ref().filter(|day| day.spent.amount >= day.limit)?;
    let limit = Money { amount: day.limit, currency: day.spent.currency.clone() };
    let detail = format!("the daemon has spent {} of today's {limit}", day.spent);
    let hint = if session.goal.is_some() {
        let id = session.id;
        format!("It goes on at midnight, or raise `daily_budget` under [daemon] and run `rx goal resume {id}`.")
    } else {
        "Wait for midnight, or raise `daily_budget` under [daemon] in the config.".into()
    };
    Some(Explanation { until: next_midnight(&inputs.now), ..Explanation::new(detail, hint) })
}

/// Why no request may be sent yet, with the time from which one may.
fn not_before(session: &Session, inputs: &DecisionInputs) -> Option<Explanation> {
    let now = inputs.now.timestamp();
    let goal = session.goal.as_ref();
    let first_run = goal.filter(|goal| goal.began.is_none()).and_then(|goal| goal.terms.at);
    let off_peak_start = match (goal, &inputs.off_peak) {
        (Some(goal), Some(hours)) if goal.terms.off_peak => hours.next_off_peak(now),
        _ => None,
    };
    let waits = [
        ("it starts at", first_run),
        ("the model is waiting until", session.asleep_until),
        ("off-peak hours start at", off_peak_start),
    ];
    let (words, time) = waits.into_iter().find_map(|(words, time)| Some((words, time.filter(|time| *time > now)?)))?;
    let detail = format!("{words} {}", format_local(time, inputs.now.time_zone()));
    Some(Explanation { until: Some(time), ..Explanation::detail(detail) })
}

fn wait_for_goals(ids: &[SessionId]) -> (GoalTrigger, Explanation) {
    let detail = match ids {
        [id] => format!("it starts when goal {id} completes"),
        _ => format!(
            "it starts when goals {} complete",
            first_names(&ids.iter().map(SessionId::to_string).collect::<Vec<_>>())
        ),
    };
    (GoalTrigger::Hold(QueueReason::After), Explanation::detail(detail))
}

impl Session {
    /// The goals that must complete before this one starts.
    pub fn awaited_predecessors(&self) -> Vec<SessionId> {
        let unstarted = self.goal.as_ref().filter(|goal| goal.began.is_none() && !goal.skips_predecessor);
        unstarted.into_iter().flat_map(|goal| goal.terms.predecessors()).collect()
    }

    /// The event that says what a new goal waits for, if that is known without a look at any other goal.
    pub fn first_hold(&self, inputs: &DecisionInputs) -> Option<EventKind> {
        let (trigger, why) = match &self.awaited_predecessors()[..] {
            [] => self.obstacle_to_start(inputs, &[])?,
            ids => wait_for_goals(ids),
        };
        self.goal.as_ref()?.event_for(trigger, why)
    }

    /// What keeps a queued goal from even asking the queue for a place.
    ///
    /// `predecessors` has the views of the [`Self::awaited_predecessors`] that have not been removed.
    pub fn obstacle_to_start(
        &self,
        inputs: &DecisionInputs,
        predecessors: &[Goal],
    ) -> Option<(GoalTrigger, Explanation)> {
        let awaited = self.awaited_predecessors();
        let is_discarded =
            |goal: &Goal| goal.checkout.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Discarded);
        for id in &awaited {
            let fate = match predecessors.iter().find(|goal| goal.overview.id == *id) {
                None => "was removed",
                Some(goal) if is_discarded(goal) => "was discarded",
                Some(goal) if goal.standing == Standing::Abandoned => "was abandoned",
                Some(_) => continue,
            };
            let hint = format!(
                "Run `rx goal resume {0}` to start without it. If you retry goal {id}, `rx goal retry {0}` follows the new goal.",
                self.id
            );
            let why = Explanation::new(format!("goal {id}, which it was to follow, {fate}"), hint);
            return Some((GoalTrigger::Block(WaitReason::Input), why));
        }
        // One that is about to land may yet be handed back, and change.
        let is_unfinished = |goal: &Goal| goal.standing != Standing::Completed || goal.is_in_landing_queue();
        if !awaited.is_empty() && predecessors.iter().any(is_unfinished) {
            return Some(wait_for_goals(&awaited));
        }
        let has_begun = self.goal.as_ref().is_some_and(|goal| goal.began.is_some());
        let wait_for_money =
            || exhausted_group(inputs).filter(|_| !has_begun).map(|why| (GoalTrigger::Block(WaitReason::Budget), why));
        not_before(self, inputs).map(|why| (GoalTrigger::Hold(QueueReason::Time), why)).or_else(wait_for_money)
    }
}
