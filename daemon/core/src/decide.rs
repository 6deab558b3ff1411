//! The next step, as a function of stored state. Recovery after a crash is this same function.

use jiff::Timestamp;
use reasonix_proto::{
    EventKind, QueueReason, Standing, WaitReason,
    authority::{Answer, Request, RequestKind},
    change::{FileChange, Rewind},
    event::{
        Call, CallResult, CheckResult, ClaimedStatus, Facts, Failure, Fault, Finish, NoticeKind, Outcome, Purpose,
        Stop, TurnEnd, TurnEndReason,
    },
    goal::Terms,
    review::WorktreeState,
};

use crate::{
    DecisionInputs, Session,
    goal::{Explanation, GoalState, GoalTrigger},
    host_text,
    prompt::parse_arguments,
    retry::LONGEST_DELAY,
    schedule,
    stall::StallVerdict,
};

/// Crashes in a row, with no step finished, before a session is suspected of causing them.
const MAX_CRASHES: u32 = 5;
const MAX_FAILED_CHECKS: u32 = 5;

#[derive(Debug, Clone, PartialEq)]
pub enum NextStep {
    /// Append this event and decide again.
    Record(EventKind),
    /// Ask the queue whether the goal may start.
    Queue,
    /// Send the prompt to the model.
    Ask,
    /// Ask the model for the summary that a person wants.
    Compact,
    /// Put the call to the gate, and run it if it passes.
    Run(Call),
    /// Ask a model whether the task needs a plan.
    Triage,
    /// Put this to the planner.
    Consult(String),
    /// Look after the subagents: start, stop or wait for them, and take their answers.
    Attend,
    /// Write the files of a rewind.
    Restore(Rewind),
    /// Write the files of an apply.
    Apply(Vec<FileChange>),
    /// Make the goal's worktree, or finish making it.
    Prepare,
    /// Run a command of the user's own.
    Check(Purpose, String),
    /// Queue the goal's next run.
    Repeat(Terms),
    /// Do nothing before this time, unless a person steps in.
    Sleep(Timestamp),
    /// Do nothing until a person steps in.
    Rest,
}

/// Call it only when nothing is in flight: a call that has started and has no result is taken as lost.
pub fn decide(session: &Session, outlook: &DecisionInputs) -> NextStep {
    if let Some((_, changes)) = session.goal.as_ref().and_then(|goal| goal.applying.as_ref()) {
        return NextStep::Apply(changes.clone());
    }
    if let Some(rewind) = &session.rewinding {
        return NextStep::Restore(rewind.clone());
    }
    let call = session.prompt.unanswered().front();
    if let Some((call, started)) = call.zip(session.started.as_ref()).filter(|(call, started)| call.id == started.call)
    {
        // What it meant to write may have been written, so a rewind must know of it.
        let facts = Facts { changes: started.planned.clone().into(), ..Facts::default() };
        let (call, output) = (call.id.clone(), host_text::UNKNOWN_OUTCOME.into());
        return NextStep::Record(EventKind::CallFinished(CallResult {
            call,
            outcome: Outcome::Unknown,
            output,
            facts,
        }));
    }
    if session.running_typed.is_some() {
        let (purpose, output) = (Purpose::Typed, host_text::UNKNOWN_OUTCOME.into());
        return NextStep::Record(EventKind::CheckFinished(CheckResult {
            purpose,
            outcome: Outcome::Unknown,
            output,
            facts: Facts::default(),
        }));
    }
    if let Some(stop) = session.stop {
        // A paused goal keeps its subagents' calls open, and they go on when it does.
        let keeps_calls =
            stop == Stop::Interrupt && session.goal.is_some() && session.subagents.errands().next().is_some();
        return match call.filter(|_| !keeps_calls) {
            _ if session.subagents.is_at_work() => NextStep::Attend,
            Some(call) if session.subagents.has_errand_for(&call.id) => {
                answer(call, Outcome::Interrupted, &host_text::subagent_stopped("a person interrupted the work"))
            }
            Some(call) => answer(call, Outcome::NotRun, host_text::NOT_RUN),
            None => stopped(session, stop),
        };
    }
    if let Some(command) =
        session.typed.front().filter(|_| call.is_none() || !session.is_working() || session.open_request().is_some())
    {
        return NextStep::Check(Purpose::Typed, command.clone());
    }
    if session.context_usage.wanted.is_some() && call.is_none() {
        return compact(session, outlook);
    }
    if !session.is_working() {
        return session.goal.as_ref().map_or(NextStep::Rest, |goal| idle(session, goal, outlook));
    }
    if session.crashes >= MAX_CRASHES {
        let detail = format!("the daemon went down {MAX_CRASHES} times in a row before a step could finish");
        return halt(
            session,
            WaitReason::Stalled,
            Explanation::new(detail, again(session, "See `rx daemon logs`, then")),
        );
    }
    if let Some(next) = session.goal.as_ref().filter(|goal| goal.terms.worktree).and_then(|goal| prepare(session, goal))
    {
        return next;
    }
    if let Some(request) = session.subagents.request.as_ref().filter(|_| session.goal.is_some()) {
        return await_person(session, request);
    }
    // Subagents that are asked for in a row all start before any is waited for.
    let mut calls = session.prompt.unanswered().iter().filter(|call| !session.subagents.has_errand_for(&call.id));
    let has_errands = session.subagents.errands().next().is_some();
    match calls.next().filter(|call| !has_errands || call.name == "task") {
        Some(call) if parse_arguments(&call.arguments).is_none() => {
            answer(call, Outcome::NotRun, host_text::INCOMPLETE_CALL)
        }
        Some(call) => match &session.request {
            None | Some((_, Some(Answer::Approved | Answer::Filled { .. }))) => NextStep::Run(call.clone()),
            Some((_, Some(Answer::Denied { reason }))) => {
                answer(call, Outcome::Refused, &host_text::denied(reason.as_deref()))
            }
            Some((_, Some(Answer::Text { text }))) => answer(call, Outcome::Ok, text),
            Some((request, None)) => await_person(session, request),
        },
        None if session.subagents.is_at_work() => NextStep::Attend,
        None if has_errands => held_back(session, outlook).unwrap_or(NextStep::Attend),
        None => {
            session.open_request().map_or_else(|| between_steps(session, outlook), |plan| await_person(session, plan))
        }
    }
}

fn compact(session: &Session, outlook: &DecisionInputs) -> NextStep {
    let fail = |why: &str| NextStep::Record(EventKind::SummaryFailed { why: why.into(), charge: None });
    let spent = session
        .goal
        .as_ref()
        .and_then(|goal| session.allowance(&goal.terms).spent_money())
        .or_else(|| session.spent_day(outlook));
    match (session.retry.as_ref().map(|setback| (setback.retry_at, &setback.failure)), spent) {
        (_, Some(why)) => fail(&why.detail.unwrap_or_default()),
        (Some((None, failure)), _) => fail(&failure.message),
        (Some((Some(time), _)), _) if is_ahead(time, outlook.now.timestamp()) => NextStep::Sleep(time),
        _ => NextStep::Compact,
    }
}

/// `None` once the worktree is ready.
fn prepare(session: &Session, goal: &GoalState) -> Option<NextStep> {
    Some(match (goal.checkout.as_ref().map(|worktree| worktree.state), &goal.terms.setup, &goal.set_up) {
        (Some(WorktreeState::Ready), ..) => return None,
        (Some(WorktreeState::Fresh), Some(command), None) => NextStep::Check(Purpose::Setup, command.clone()),
        (Some(WorktreeState::Fresh), Some(command), Some(Err(output))) => {
            let end: Vec<&str> = output.lines().skip(output.lines().count().saturating_sub(5)).collect();
            let hint = format!("Fix the cause, then run `rx goal resume {}`.", session.id);
            halt(
                session,
                WaitReason::Stalled,
                Explanation::new(format!("its set-up command, `{command}`, failed:\n{}", end.join("\n")), hint),
            )
        }
        _ => NextStep::Prepare,
    })
}

fn await_person(session: &Session, request: &Request) -> NextStep {
    let reason = if request.kind == RequestKind::Question { WaitReason::Input } else { WaitReason::Approval };
    let detail =
        if request.kind == RequestKind::Plan { &format!("its plan:\n{}", request.detail) } else { &request.detail };
    let why = Explanation::new(detail, request.hint());
    session.goal.as_ref().map_or(NextStep::Rest, |goal| shift(goal, GoalTrigger::Block(reason), why))
}

fn between_steps(session: &Session, outlook: &DecisionInputs) -> NextStep {
    let now = outlook.now.timestamp();
    // A claim made without a person's latest words is put to the model again.
    if let Some(goal) = &session.goal
        && let Some(claim) = goal.claim.filter(|_| !session.unheard)
    {
        return act_on_claim(session, goal, claim);
    }
    if let Some(setback) = session.retry.as_ref().filter(|setback| !setback.reported) {
        match setback.retry_at {
            Some(time) if is_ahead(time, now) => return NextStep::Sleep(time),
            Some(_) => {}
            None => {
                let (until, Failure { message, hint, fault }) = (setback.next_probe(now), &setback.failure);
                let then = match (&session.goal, until) {
                    (Some(_), Some(_)) => " It keeps trying by itself.".into(),
                    (Some(_), None) if *fault != Fault::Overflow => {
                        format!(" Then run `rx goal resume {}`.", session.id)
                    }
                    _ => String::new(),
                };
                return halt(
                    session,
                    WaitReason::Provider,
                    Explanation { until, ..Explanation::new(message, format!("{hint}{then}")) },
                );
            }
        }
    }
    let last_word = session.last_word.filter(|_| !session.prompt.has_held());
    if last_word == Some(Finish::Stop)
        && let Some(plan) = session.propose(None)
    {
        return NextStep::Record(plan);
    }
    match (last_word, &session.goal) {
        (Some(Finish::Stop), None) => return end_turn(TurnEndReason::Done, Explanation::default()),
        (Some(Finish::Filtered), _) => {
            let why =
                Explanation::new("the provider's content filter cut the reply off", again(session, "Reword it with"));
            return halt(session, WaitReason::Provider, why);
        }
        _ => {}
    }
    if let Some(next) = held_back(session, outlook).or_else(|| session.plan_first(outlook)) {
        return next;
    }
    match (session.stall.verdict(), last_word) {
        (StallVerdict::Stop, _) => {
            let detail = match session.last_word {
                Some(_) => "the model keeps answering with words alone",
                None => "the model keeps making the same calls and getting the same results",
            };
            halt(session, WaitReason::Stalled, Explanation::new(detail, again(session, "Point it another way with")))
        }
        (StallVerdict::Warn, _) => notice(NoticeKind::Stall, host_text::STALL),
        (StallVerdict::Going, Some(Finish::Length)) => notice(NoticeKind::CutOff, host_text::CUT_OFF),
        (StallVerdict::Going, Some(_)) => notice(NoticeKind::Reminder, host_text::REMINDER),
        (StallVerdict::Going, None) => NextStep::Ask,
    }
}

/// Checked before each request, so a budget is overshot by one at most.
fn held_back(session: &Session, outlook: &DecisionInputs) -> Option<NextStep> {
    let Some(goal) = &session.goal else {
        let asleep = session.not_before(outlook).and_then(|why| why.until).map(NextStep::Sleep);
        return asleep.or_else(|| {
            Some(end_turn(
                TurnEndReason::Budget,
                session.spent_allowance(outlook).or_else(|| session.spent_day(outlook))?,
            ))
        });
    };
    if goal.failed_checks >= MAX_FAILED_CHECKS {
        let detail = format!("its check failed {MAX_FAILED_CHECKS} times in a row with no file changed");
        return Some(halt(
            session,
            WaitReason::Stalled,
            Explanation::new(detail, again(session, "Point it another way with")),
        ));
    }
    let unmetered = (session.unmetered && goal.terms.budget.is_some()).then(|| {
        let hint = format!(
            "`rx goal resume {}` allows one more step. Without --budget, a goal need not stop for this.",
            session.id
        );
        Explanation::new("the provider reported no usage, so the budget cannot be kept", hint)
    });
    match session.spent_budget(&goal.terms).or(unmetered).or_else(|| session.spent_day(outlook)) {
        Some(why) => Some(halt(session, WaitReason::Budget, why)),
        None => session.not_before(outlook).map(|why| shift(goal, GoalTrigger::Hold(QueueReason::Time), why)),
    }
}

/// A retry is never further off than the longest delay, unless the clock was set back.
fn is_ahead(time: Timestamp, now: Timestamp) -> bool {
    time > now && time.duration_since(now) <= LONGEST_DELAY * 2
}

fn idle(session: &Session, goal: &GoalState, outlook: &DecisionInputs) -> NextStep {
    let now = outlook.now.timestamp();
    match (goal.standing(), goal.position.until) {
        (Standing::Queued(_), _) => NextStep::Queue,
        (Standing::Waiting(_), _) if session.subagents.request.is_some() => NextStep::Attend,
        (Standing::Waiting(WaitReason::Budget), Some(time)) if time > now => NextStep::Sleep(time),
        (Standing::Waiting(_), Some(time)) if is_ahead(time, now) => NextStep::Sleep(time),
        (Standing::Waiting(_), Some(_)) => shift(goal, GoalTrigger::Resume, Explanation::default()),
        (Standing::Completed | Standing::Abandoned, _) => {
            next_run(session, goal, outlook).map_or(NextStep::Rest, NextStep::Repeat)
        }
        _ => NextStep::Rest,
    }
}

/// It is due at the first time after this run began, so runs that were missed are made up for once.
fn next_run(session: &Session, goal: &GoalState, outlook: &DecisionInputs) -> Option<Terms> {
    let terms = session.origin.goal.as_ref().filter(|_| goal.next_run.is_none() && !goal.cancelled)?;
    let (first, every) = (terms.first_at.or(terms.at)?, schedule::period(terms.every.as_ref()?).ok()?);
    let at = schedule::next_run(first, every, goal.began?, outlook.now.time_zone())?;
    Some(Terms { at: Some(at), first_at: Some(first), follows: Some(session.id), after: None, ..terms.clone() })
}

fn act_on_claim(session: &Session, goal: &GoalState, claim: ClaimedStatus) -> NextStep {
    let summary = goal.summary.clone().unwrap_or_default();
    match claim {
        ClaimedStatus::Completed if session.authority.plan => session
            .propose(Some(&summary))
            .or_else(|| session.propose(Some("(The model gave no plan.)")))
            .map_or(NextStep::Rest, NextStep::Record),
        ClaimedStatus::Completed => match &goal.terms.verify {
            Some(command) if goal.verified != Some(true) => NextStep::Check(Purpose::Verify, command.clone()),
            _ => shift(goal, GoalTrigger::Complete, Explanation::default()),
        },
        ClaimedStatus::Abandoned => shift(goal, GoalTrigger::GiveUp, Explanation::detail("the model gave up")),
        ClaimedStatus::Waiting | ClaimedStatus::Active | ClaimedStatus::Unrecognised => {
            shift(goal, GoalTrigger::Block(WaitReason::Input), Explanation::new(summary, again(session, "Answer with")))
        }
    }
}

fn stopped(session: &Session, stop: Stop) -> NextStep {
    match (&session.goal, stop) {
        (None, _) => end_turn(TurnEndReason::Interrupted, Explanation::default()),
        (Some(goal), Stop::Cancel) if session.authority.plan && session.requests > 0 => {
            shift(goal, GoalTrigger::Cancel, Explanation::detail("its plan was not approved"))
        }
        (Some(goal), Stop::Cancel) => shift(goal, GoalTrigger::Cancel, Explanation::detail("cancelled by a person")),
        (Some(goal), Stop::Interrupt) => shift(
            goal,
            GoalTrigger::Pause,
            Explanation::new("paused by a person", format!("Run `rx goal resume {}`.", session.id)),
        ),
    }
}

impl Session {
    /// The event that stops work which the host finds cannot go on.
    pub fn halt(&self, reason: WaitReason, why: Explanation) -> Option<EventKind> {
        if let NextStep::Record(event) = halt(self, reason, why) { Some(event) } else { None }
    }
}

/// Stops work that cannot go on: a goal waits, and a chat's turn ends.
fn halt(session: &Session, reason: WaitReason, why: Explanation) -> NextStep {
    match (&session.goal, reason) {
        (Some(goal), _) => shift(goal, GoalTrigger::Block(reason), why),
        (None, WaitReason::Provider) => end_turn(TurnEndReason::Provider, why),
        (None, _) => end_turn(
            TurnEndReason::Stalled,
            Explanation { detail: why.detail.map(|detail| format!("stalled: {detail}")), ..why },
        ),
    }
}

/// A hint that ends in the command for writing to this session.
fn again(session: &Session, lead: &str) -> String {
    let command = if session.goal.is_some() { "rx say" } else { "rx run --session" };
    format!("{lead} `{command} {} \"…\"`.", session.id)
}

fn shift(goal: &GoalState, trigger: GoalTrigger, why: Explanation) -> NextStep {
    goal.shift(trigger, why).map_or(NextStep::Rest, NextStep::Record)
}

fn end_turn(reason: TurnEndReason, Explanation { detail, hint, until }: Explanation) -> NextStep {
    NextStep::Record(EventKind::TurnEnded(TurnEnd { reason, detail, hint, until }))
}

fn notice(kind: NoticeKind, text: &str) -> NextStep {
    NextStep::Record(EventKind::notice(kind, text))
}

fn answer(call: &Call, outcome: Outcome, output: &str) -> NextStep {
    let result = CallResult { call: call.id.clone(), outcome, output: output.into(), facts: Facts::default() };
    NextStep::Record(EventKind::CallFinished(result))
}
