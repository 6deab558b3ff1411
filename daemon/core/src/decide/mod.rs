//! The next step, as a function of stored state. Recovery after a crash is this same function.

mod between_steps;
mod bounds;
mod stopping;
mod verifying;

use between_steps::{step_between_replies, wait_for_answer};
use bounds::{exhausted_day, hold_back_request};
use reasonix_proto::{
    EventKind, Standing, WaitReason,
    authority::Answer,
    event::{Call, CallResult, CheckResult, Facts, Outcome, Purpose, Stop},
    goal::Terms,
    review::WorktreeState,
};
use stopping::{block, hint_to_write, move_goal, record_when_ready, stop_as_asked};
use verifying::{as_step_of_recheck, step_of_checks};

use crate::{
    goal::{Attempt, Explanation, GoalState, GoalTrigger},
    host_text,
    inputs::{DecisionInputs, WorktreeCondition},
    next_step::NextStep,
    prompt::parse_arguments,
    retry::is_still_ahead,
    schedule,
    session::Session,
};

/// How many crashes in a row, with no step finished, make a session the suspect.
const MAX_CRASHES: u32 = 5;
/// How much of a failed set-up command's output is shown, from its end.
const SHOWN_SETUP_LINES: usize = 5;

/// What the session does next.
///
/// Call it only when nothing is in flight: a call that has started and has no result is taken to be lost.
pub fn decide(session: &Session, inputs: &DecisionInputs) -> NextStep {
    match finish_what_was_cut_short(session).unwrap_or_else(|| wanted_step(session, inputs)) {
        NextStep::Record(event) => record_when_ready(session, inputs, event),
        NextStep::SurveyChanges | NextStep::RunCheck(_) if inputs.is_folder_missing && session.is_rechecking() => {
            NextStep::Record(EventKind::RecheckFinished)
        }
        NextStep::AskModel
        | NextStep::SurveyChanges
        | NextStep::RunCheck(_)
        | NextStep::RunUserCommand(Purpose::Setup, _)
            if inputs.is_folder_missing =>
        {
            NextStep::ReportMissingFolder
        }
        NextStep::AskModel | NextStep::Summarise | NextStep::RunCall(_) if inputs.is_disk_full => NextStep::WaitForDisk,
        NextStep::Rest if session.awaited_account_fault().is_some() => NextStep::LookForProvider,
        step => step,
    }
}

/// Deals with an effect whose start is in the log and whose end is not. The host's own writes are finished. A command
/// or a call is never run again, and its outcome is recorded as unknown.
fn finish_what_was_cut_short(session: &Session) -> Option<NextStep> {
    if let Some(goal) = &session.goal {
        if let Some(apply) = &goal.unfinished_apply {
            return Some(NextStep::FinishApply(apply.trees.clone()));
        } else if let Some(state) = goal.unfinished_removal {
            return Some(NextStep::RemoveWorktree(state));
        }
    }
    if let Some(rewind) = &session.unfinished_rewind {
        return Some(NextStep::FinishRewind(rewind.clone()));
    }
    let (outcome, output) = (Outcome::Unknown, || host_text::UNKNOWN_OUTCOME.into());
    if let (Some(call), Some(started)) = (session.prompt.unanswered().front(), &session.started_call)
        && call.id == started.call
    {
        // What the call meant to write may have been written, so a rewind must know of it.
        let facts = Facts { changes: started.planned.clone().into(), ..Facts::default() };
        let result = CallResult { call: call.id.clone(), outcome, output: output(), facts };
        return Some(NextStep::Record(EventKind::CallFinished(result)));
    }
    if session.running_typed_command.is_some() {
        return Some(NextStep::Record(EventKind::CheckFinished(CheckResult::plain(Purpose::Typed, outcome, output()))));
    }
    None
}

/// What a person has asked for comes first, and then the session's own work.
fn wanted_step(session: &Session, inputs: &DecisionInputs) -> NextStep {
    let next_call = session.prompt.unanswered().front();
    if let Some(goal) = session.goal.as_ref().filter(|goal| goal.verification.is_rechecking) {
        let step = step_towards_worktree(session, goal, inputs).or_else(|| match goal.verification.merged_commit() {
            Some(_) => goal.verification.due_merged_check().map(NextStep::RunCheck),
            None => step_of_checks(goal),
        });
        return as_step_of_recheck(step.filter(|_| !session.is_stopping()));
    }
    if let Some(stop) = session.requested_stop {
        return step_towards_stop(session, stop, next_call);
    }
    let is_between_calls = next_call.is_none() || !session.is_working() || session.open_request().is_some();
    if is_between_calls && let Some(command) = session.typed_commands.front() {
        return NextStep::RunUserCommand(Purpose::Typed, command.clone());
    }
    if session.context_usage.wanted_summary.is_some() && next_call.is_none() {
        return step_towards_summary(session, inputs);
    }
    if !session.is_working() {
        return session.goal.as_ref().map_or(NextStep::Rest, |goal| step_of_inactive_goal(session, goal, inputs));
    }
    if session.crashes >= MAX_CRASHES {
        let detail = format!("the daemon went down {MAX_CRASHES} times in a row before a step could finish");
        let why = Explanation::new(detail, hint_to_write(session, "See `rx daemon logs`, then"));
        return block(session, WaitReason::Stalled, why);
    }
    if let Some(goal) = &session.goal {
        if let Some(step) = step_towards_worktree(session, goal, inputs) {
            return step;
        } else if goal.landing.due_merge.is_some() {
            return if inputs.is_folder_missing { NextStep::ReportMissingFolder } else { NextStep::MergeBranch };
        } else if let Some(request) = &session.subagents.request {
            return wait_for_answer(session, request);
        }
    }
    step_of_work(session, inputs)
}

fn step_of_work(session: &Session, inputs: &DecisionInputs) -> NextStep {
    let has_assignments = session.subagents.assignments().next().is_some();
    let next_call = session.prompt.unanswered().iter().find(|call| !session.subagents.has_assignment_for(&call.id));
    // Subagents that are asked for in a row all start before any is waited for.
    match next_call.filter(|call| !has_assignments || call.name == "task") {
        Some(call) if parse_arguments(&call.arguments).is_none() => {
            answer_call(call, Outcome::NotRun, host_text::INCOMPLETE_CALL)
        }
        Some(call) => match &session.request {
            None | Some((_, Some(Answer::Approved | Answer::Filled { .. }))) => NextStep::RunCall(call.clone()),
            Some((_, Some(Answer::Denied { reason }))) => {
                answer_call(call, Outcome::Refused, &host_text::denied(reason.as_deref()))
            }
            Some((_, Some(Answer::Text { text }))) => answer_call(call, Outcome::Ok, text),
            Some((request, None)) => wait_for_answer(session, request),
        },
        None if session.subagents.is_at_work() => NextStep::SuperviseSubagents,
        None if has_assignments => hold_back_request(session, inputs).unwrap_or(NextStep::SuperviseSubagents),
        None => match session.open_request() {
            Some(plan) => wait_for_answer(session, plan),
            None => step_between_replies(session, inputs),
        },
    }
}

/// Stops the subagents, gives each open call a result, and then stops the session itself.
fn step_towards_stop(session: &Session, stop: Stop, next_call: Option<&Call>) -> NextStep {
    if session.subagents.is_at_work() {
        return NextStep::SuperviseSubagents;
    }
    // A paused goal keeps its subagents' calls open, and they go on when it does.
    let keeps_calls_open =
        stop == Stop::Interrupt && session.goal.is_some() && session.subagents.assignments().next().is_some();
    match next_call {
        Some(_) if keeps_calls_open => stop_as_asked(session, stop),
        Some(call) if session.subagents.has_assignment_for(&call.id) => {
            answer_call(call, Outcome::Interrupted, &host_text::subagent_stopped("a person interrupted the work"))
        }
        Some(call) => answer_call(call, Outcome::NotRun, host_text::NOT_RUN),
        None => stop_as_asked(session, stop),
    }
}

/// For a summary that a person has asked for.
fn step_towards_summary(session: &Session, inputs: &DecisionInputs) -> NextStep {
    let fail = |why: String| NextStep::Record(EventKind::SummaryFailed { why, charge: None });
    let exhausted_goal = session.goal.as_ref().and_then(|goal| session.allowance(&goal.terms).exhausted_money());
    if let Some(why) = exhausted_goal.or_else(|| exhausted_day(session, inputs)) {
        return fail(why.detail.unwrap_or_default());
    }
    match session.retry.as_ref().map(|retry| (retry.retry_at, &retry.failure)) {
        Some((None, failure)) => fail(failure.message.clone()),
        Some((Some(time), _)) if is_still_ahead(time, inputs.now.timestamp()) => NextStep::Sleep(time),
        _ => NextStep::Summarise,
    }
}

/// `None` once the worktree is ready, and for a goal that works in place.
fn step_towards_worktree(session: &Session, goal: &GoalState, inputs: &DecisionInputs) -> Option<NextStep> {
    if !goal.terms.worktree {
        return None;
    } else if inputs.worktree == WorktreeCondition::RepositoryMissing {
        let detail = format!("its repository, {}, is gone or has been moved", session.origin.workspace.display());
        let hint = format!(
            "Put it back, then run `rx goal resume {}`. The goal's files are in {}.",
            session.id,
            session.root().display()
        );
        return Some(block(session, WaitReason::Stalled, Explanation::new(detail, hint)));
    }
    if let Some(notice) = goal
        .landing
        .unfinished_merge
        .clone()
        .filter(|_| !inputs.is_folder_missing && session.ready_worktree().is_some())
    {
        return Some(NextStep::FinishBranchMerge(notice));
    }
    Some(match (goal.checkout.as_ref().map(|worktree| worktree.state), &goal.terms.setup, &goal.setup) {
        (Some(WorktreeState::Ready), ..) => match inputs.worktree {
            WorktreeCondition::Suspect => NextStep::MendWorktree,
            WorktreeCondition::Unfit if !inputs.is_folder_missing => NextStep::RefitWorktree,
            _ => return None,
        },
        // No work of the goal's is in it yet, so nothing is lost by starting again.
        _ if inputs.worktree != WorktreeCondition::Sound => NextStep::PrepareWorktree,
        (Some(WorktreeState::Fresh), Some(command), None) => NextStep::RunUserCommand(Purpose::Setup, command.clone()),
        (Some(WorktreeState::Fresh), Some(command), Some(Attempt::Failed(output))) => {
            let lines: Vec<&str> = output.lines().collect();
            let last_lines = lines[lines.len().saturating_sub(SHOWN_SETUP_LINES)..].join("\n");
            let detail = format!("its set-up command, `{command}`, failed:\n{last_lines}");
            let hint = format!(
                "Fix the cause, then run `rx goal resume {0}`. If the command is wrong, run `rx goal retry {0} --setup CMD`.",
                session.id
            );
            block(session, WaitReason::Stalled, Explanation::new(detail, hint))
        }
        _ => NextStep::PrepareWorktree,
    })
}

fn step_of_inactive_goal(session: &Session, goal: &GoalState, inputs: &DecisionInputs) -> NextStep {
    let now = inputs.now.timestamp();
    match (goal.standing(), goal.position.until) {
        (Standing::Queued(_), _) => NextStep::AskQueue,
        (Standing::Waiting(_), _) if session.subagents.request.is_some() => NextStep::SuperviseSubagents,
        (Standing::Waiting(WaitReason::Budget), Some(time)) if time > now => NextStep::Sleep(time),
        (Standing::Waiting(_), Some(time)) if is_still_ahead(time, now) => NextStep::Sleep(time),
        (Standing::Waiting(_), Some(_)) => move_goal(goal, GoalTrigger::Resume, Explanation::default()),
        (Standing::Completed | Standing::Abandoned, _) if goal.landing.is_to_be_freed => NextStep::FreeLandedWorktree,
        (Standing::Completed | Standing::Abandoned, _) => {
            terms_of_next_run(session, goal, inputs).map_or(NextStep::Rest, NextStep::QueueNextRun)
        }
        _ => NextStep::Rest,
    }
}

/// The next run is due at the first scheduled time after this run began, so runs that were missed are made up for once.
fn terms_of_next_run(session: &Session, goal: &GoalState, inputs: &DecisionInputs) -> Option<Terms> {
    if goal.next_run.is_some() || goal.cancelled {
        return None;
    }
    let terms = session.origin.goal.as_ref()?;
    let first_run = terms.first_at.or(terms.at)?;
    let period = schedule::parse_period(terms.every.as_ref()?).ok()?;
    let at = schedule::next_run(first_run, period, goal.began?, inputs.now.time_zone())?;
    Some(Terms {
        at: Some(at),
        first_at: Some(first_run),
        follows: Some(session.id),
        after: None,
        also_after: Vec::new(),
        ..terms.clone()
    })
}

/// Gives a call its result without running it.
fn answer_call(call: &Call, outcome: Outcome, output: &str) -> NextStep {
    let result = CallResult { call: call.id.clone(), outcome, output: output.into(), facts: Facts::default() };
    NextStep::Record(EventKind::CallFinished(result))
}
