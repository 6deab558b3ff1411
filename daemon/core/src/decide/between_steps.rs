//! What comes next when every call of the last reply has its result.

use jiff::Timestamp;
use reasonix_proto::{
    CallId, EventKind, WaitReason,
    authority::{Authority, Request, RequestKind},
    event::{ClaimedStatus, Failure, Fault, Finish, NoticeKind, TurnEndReason},
};

use super::{
    bounds::hold_back_request,
    stopping::{block, end_turn, hint_to_write, move_goal},
    verifying::{step_of_baseline, step_towards_second_attempt, step_towards_verdict},
};
use crate::{
    goal::{Explanation, GoalState, GoalTrigger},
    host_text,
    inputs::DecisionInputs,
    next_step::NextStep,
    planning::{FAILED_CHECKS_PER_PLAN, PlanNeed, REPORT_BYTES},
    retry::{RetryState, is_still_ahead},
    session::Session,
    stall::StallVerdict,
};

const GAVE_UP: &str = "the model gave up";

pub(super) fn step_between_replies(session: &Session, inputs: &DecisionInputs) -> NextStep {
    // A claim that was made without a person's latest message is not acted on. The model is asked again.
    if let Some(goal) = &session.goal
        && let Some(claim) = goal.claim
        && !session.has_unsent_message
    {
        return act_on_claim(session, goal, claim, inputs);
    }
    if session.reported_findings.is_some() && session.is_reviewer() {
        return end_turn(TurnEndReason::Done, Explanation::default());
    }
    if let Some(retry) = &session.retry
        && let Some(step) = step_after_failure(session, retry, inputs.now.timestamp())
    {
        return step;
    }
    // A reply with no call is the model's last word, unless something is waiting to be sent to it.
    let last_word = if session.prompt.has_held() { None } else { session.finish_without_call };
    match last_word {
        Some(Finish::Stop) => {
            if let Some(plan) = session.plan_request(None) {
                return NextStep::Record(plan);
            } else if session.goal.is_none() && !session.is_reviewer() {
                return end_turn(TurnEndReason::Done, Explanation::default());
            }
        }
        Some(Finish::Filtered) => {
            let hint = hint_to_write(session, "Reword it with");
            let why = Explanation::new("the provider's content filter cut the reply off", hint);
            return block(session, WaitReason::Provider, why);
        }
        Some(Finish::Length) | None => {}
    }
    let baseline = || step_of_baseline(session, session.goal.as_ref()?);
    if let Some(step) =
        hold_back_request(session, inputs).or_else(baseline).or_else(|| step_of_planning(session, inputs))
    {
        return step;
    }
    let notice = |kind, text| NextStep::Record(EventKind::notice(kind, text));
    match (session.stall.verdict(), last_word) {
        (StallVerdict::Stop, _) => {
            let detail = match session.finish_without_call {
                Some(_) => "the model keeps answering with words alone",
                None => "the model keeps making the same calls and getting the same results",
            };
            let why = Explanation::new(detail, hint_to_write(session, "Point it another way with"));
            step_towards_second_attempt(session, detail).unwrap_or_else(|| block(session, WaitReason::Stalled, why))
        }
        (StallVerdict::Warn, _) => notice(NoticeKind::Stall, host_text::STALL),
        (StallVerdict::Progressing, Some(Finish::Length)) => notice(NoticeKind::CutOff, host_text::CUT_OFF),
        (StallVerdict::Progressing, Some(_)) if session.is_reviewer() => {
            notice(NoticeKind::Reminder, host_text::REPORT_REMINDER)
        }
        (StallVerdict::Progressing, Some(_)) => notice(NoticeKind::Reminder, host_text::REMINDER),
        (StallVerdict::Progressing, None) => NextStep::AskModel,
    }
}

/// A goal waits for a person to answer `request`. A chat simply rests.
pub(super) fn wait_for_answer(session: &Session, request: &Request) -> NextStep {
    let Some(goal) = &session.goal else { return NextStep::Rest };
    let (reason, detail) = match request.kind {
        RequestKind::Question => (WaitReason::Input, request.detail.clone()),
        RequestKind::Plan => (WaitReason::Approval, format!("its plan:\n{}", request.detail)),
        RequestKind::Approval | RequestKind::Unrecognised => (WaitReason::Approval, request.detail.clone()),
    };
    move_goal(goal, GoalTrigger::Block(reason), Explanation::new(detail, request.hint()))
}

/// `None` if it is time to send the failed request again.
fn step_after_failure(session: &Session, retry: &RetryState, now: Timestamp) -> Option<NextStep> {
    if retry.has_stopped_work {
        return None;
    } else if let Some(time) = retry.retry_at {
        return is_still_ahead(time, now).then_some(NextStep::Sleep(time));
    }
    let Failure { message, hint, fault } = &retry.failure;
    let until = retry.next_probe(now);
    let hint = match (&session.goal, until) {
        (Some(_), Some(_)) => format!("{hint} It keeps trying by itself."),
        (Some(_), None) if *fault != Fault::Overflow => format!("{hint} Then run `rx goal resume {}`.", session.id),
        _ => hint.clone(),
    };
    Some(block(session, WaitReason::Provider, Explanation { until, ..Explanation::new(message, hint) }))
}

fn act_on_claim(session: &Session, goal: &GoalState, claim: ClaimedStatus, inputs: &DecisionInputs) -> NextStep {
    let summary = goal.summary.clone().unwrap_or_default();
    match claim {
        ClaimedStatus::Completed if session.authority.plan => session
            .plan_request(Some(&summary))
            .or_else(|| session.plan_request(Some("(The model gave no plan.)")))
            .map_or(NextStep::Rest, NextStep::Record),
        ClaimedStatus::Completed => step_towards_verdict(session, goal, inputs).unwrap_or_else(|| {
            move_goal(
                goal,
                GoalTrigger::Complete,
                Explanation { detail: goal.verification.verdict().1, ..Explanation::default() },
            )
        }),
        ClaimedStatus::Abandoned => step_towards_second_attempt(session, GAVE_UP)
            .unwrap_or_else(|| move_goal(goal, GoalTrigger::GiveUp, Explanation::detail(GAVE_UP))),
        ClaimedStatus::Waiting | ClaimedStatus::Active | ClaimedStatus::Unrecognised => NextStep::Record(
            EventKind::RequestOpened(session.new_request(RequestKind::Question, CallId::default(), summary)),
        ),
    }
}

/// The planning that must come before the next request, if any must.
fn step_of_planning(session: &Session, inputs: &DecisionInputs) -> Option<NextStep> {
    if session.is_subagent() {
        return None;
    }
    let (planning, authority) = (&session.planning, session.authority);
    let ask_for_plan = || Some(NextStep::AskPlanner(host_text::PLAN_THIS.into()));
    match planning.need {
        PlanNeed::Undecided if inputs.auto_plan && !authority.plan && (inputs.has_planner || !authority.unattended) => {
            Some(NextStep::AskWhetherToPlan)
        }
        PlanNeed::Undecided if inputs.has_planner && (session.steps == 0 || authority.plan) => ask_for_plan(),
        PlanNeed::Needed if inputs.has_planner => ask_for_plan(),
        PlanNeed::Needed if !authority.plan && !authority.unattended => {
            Some(NextStep::Record(EventKind::AuthorityChanged(Authority { plan: true, ..authority })))
        }
        _ if inputs.has_planner && planning.failed_checks >= FAILED_CHECKS_PER_PLAN => {
            let goal = session.goal.as_ref()?;
            let claim = host_text::abridge(goal.summary.as_deref().unwrap_or_default(), REPORT_BYTES);
            let check = goal.terms.verify.as_deref()?;
            Some(NextStep::AskPlanner(host_text::check_keeps_failing(check, &claim, &planning.last_check_output)))
        }
        _ => None,
    }
}
