//! The way from a claim of completion to its verdict, and from a failed attempt to a second one.

use reasonix_proto::EventKind;

use super::bounds::hold_back_request;
use crate::{
    goal::{Attempt, GoalState},
    inputs::DecisionInputs,
    next_step::NextStep,
    session::Session,
};

/// The next step that the verdict on a claim needs. `None` once the goal may complete.
pub(super) fn step_towards_verdict(session: &Session, goal: &GoalState, inputs: &DecisionInputs) -> Option<NextStep> {
    if goal.terms.verify.is_none() && !goal.terms.review || matches!(goal.last_commit, Some(Attempt::Failed(_))) {
        return None;
    }
    let verification = &goal.verification;
    step_of_checks(goal).or_else(|| verification.objection_notice().map(NextStep::Record)).or_else(|| {
        verification.awaits_review().then(|| hold_back_request(session, inputs).unwrap_or(NextStep::StartReview))
    })
}

/// The next step of a round of checks on the goal's files as they are now. `None` once it is over.
pub(super) fn step_of_checks(goal: &GoalState) -> Option<NextStep> {
    match &goal.last_commit {
        None if goal.terms.worktree => Some(NextStep::CommitWorktree),
        Some(Attempt::Failed(_)) => None,
        _ if goal.verification.needs_round() => Some(NextStep::SurveyChanges),
        _ if goal.terms.verify.is_some() => goal.verification.due_check().map(NextStep::RunCheck),
        _ => None,
    }
}

/// Before its first request, a worktree goal learns whether its check passes without it.
pub(super) fn step_of_baseline(session: &Session, goal: &GoalState) -> Option<NextStep> {
    if !goal.terms.worktree || goal.terms.verify.is_none() || session.prompt.has_reply() {
        return None;
    }
    let verification = &goal.verification;
    verification.due_baseline().map(NextStep::RunCheck).or_else(|| verification.baseline_notice().map(NextStep::Record))
}

/// The step that gives a goal its second attempt, if it is to have one now that the first has ended for this reason.
pub(super) fn step_towards_second_attempt(session: &Session, why: &str) -> Option<NextStep> {
    let goal = session.goal.as_ref().filter(|goal| goal.terms.escalate.is_some() && goal.first_attempt.is_none())?;
    match &goal.last_commit {
        None if goal.terms.worktree => Some(NextStep::CommitWorktree),
        // Work that no commit holds must not be thrown away.
        Some(Attempt::Failed(_)) => None,
        _ => Some(NextStep::Escalate(why.into())),
    }
}

/// A person's recheck moves no goal, so whatever would stop a goal at work only ends the recheck.
pub(super) fn as_step_of_recheck(step: Option<NextStep>) -> NextStep {
    match step {
        None | Some(NextStep::Rest | NextStep::Record(EventKind::GoalChanged(_))) => {
            NextStep::Record(EventKind::RecheckFinished)
        }
        Some(step) => step,
    }
}
