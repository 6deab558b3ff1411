//! The ways in which work stops, and the steps that must come before a stop is recorded.

use reasonix_proto::{
    EventKind, Standing, WaitReason,
    event::{Stop, TurnEnd, TurnEndReason},
    review::{Worktree, WorktreeState},
};

use crate::{
    goal::{Attempt, Explanation, GoalState, GoalTrigger},
    inputs::DecisionInputs,
    next_step::{NextStep, WorkStop},
    session::Session,
};

/// Records `event`, once whatever must precede it has been done.
///
/// The user's hooks hear of a stop first, since they may change files. Then a goal that is ending has its worktree
/// committed, since its diff, its apply and the goals that follow it all start from that commit.
pub(super) fn record_when_ready(session: &Session, inputs: &DecisionInputs, event: EventKind) -> NextStep {
    let new_standing = if let EventKind::GoalChanged(change) = &event { Some(change.standing) } else { None };
    let last_commit = session.goal.as_ref().and_then(|goal| goal.last_commit.as_ref());
    if let (Some(Standing::Completed), Some(Attempt::Failed(cause))) = (new_standing, last_commit) {
        let hint = format!("Fix that, then run `rx goal resume {}`.", session.id);
        let why = Explanation::new(format!("its work could not be committed: {cause}"), hint);
        return match block(session, WaitReason::Stalled, why) {
            NextStep::Record(wait) => record_when_ready(session, inputs, wait),
            step => step,
        };
    }
    if inputs.has_stop_hooks
        && !session.have_stop_hooks_run
        && let Some(stop) = session.work_stop(&event)
    {
        return NextStep::RunStopHooks(stop);
    }
    if new_standing.is_some_and(Standing::has_ended) && session.ready_worktree().is_some() && last_commit.is_none() {
        return NextStep::CommitWorktree;
    }
    NextStep::Record(event)
}

/// Stops the work because a person has asked for that.
pub(super) fn stop_as_asked(session: &Session, stop: Stop) -> NextStep {
    match (&session.goal, stop) {
        (None, _) => end_turn(TurnEndReason::Interrupted, Explanation::default()),
        (Some(goal), Stop::Cancel) if session.authority.plan && session.request_count > 0 => {
            move_goal(goal, GoalTrigger::Cancel, Explanation::detail("its plan was not approved"))
        }
        (Some(goal), Stop::Cancel) => {
            move_goal(goal, GoalTrigger::Cancel, Explanation::detail("cancelled by a person"))
        }
        (Some(goal), Stop::Interrupt) => {
            let why = Explanation::new("paused by a person", format!("Run `rx goal resume {}`.", session.id));
            move_goal(goal, GoalTrigger::Pause, why)
        }
    }
}

/// Stops work that cannot go on: a goal waits, and a chat's turn ends.
pub(super) fn block(session: &Session, reason: WaitReason, why: Explanation) -> NextStep {
    match (&session.goal, reason) {
        (Some(goal), _) => move_goal(goal, GoalTrigger::Block(reason), why),
        (None, WaitReason::Provider) => end_turn(TurnEndReason::Provider, why),
        (None, _) => {
            let detail = why.detail.map(|detail| format!("stalled: {detail}"));
            end_turn(TurnEndReason::Stalled, Explanation { detail, ..why })
        }
    }
}

/// A goal that is where the trigger would take it has nothing left to do.
pub(super) fn move_goal(goal: &GoalState, trigger: GoalTrigger, why: Explanation) -> NextStep {
    goal.event_for(trigger, why).map_or(NextStep::Rest, NextStep::Record)
}

pub(super) fn end_turn(reason: TurnEndReason, Explanation { detail, hint, until }: Explanation) -> NextStep {
    NextStep::Record(EventKind::TurnEnded(TurnEnd { reason, detail, hint, until }))
}

/// A hint that begins with `lead`, and ends in the command for writing to this session.
pub(super) fn hint_to_write(session: &Session, lead: &str) -> String {
    let command = if session.goal.is_some() { "rx say" } else { "rx run --session" };
    format!("{lead} `{command} {} \"…\"`.", session.id)
}

impl Session {
    /// The event that stops the work, for when a step finds that it cannot go on.
    pub fn blocking_event(&self, reason: WaitReason, why: Explanation) -> Option<EventKind> {
        if let NextStep::Record(event) = block(self, reason, why) { Some(event) } else { None }
    }

    /// How `event` stops the work, if it does. A goal that will go on by itself, or that waits for the answer to a
    /// request, has not stopped.
    pub fn work_stop(&self, event: &EventKind) -> Option<WorkStop> {
        match event {
            EventKind::TurnEnded(end) => Some(WorkStop {
                standing: None,
                has_failed: end.reason != TurnEndReason::Done,
                detail: end.detail.clone(),
            }),
            EventKind::GoalChanged(change)
                if change.standing.is_settled() && change.until.is_none() && self.awaited_request().is_none() =>
            {
                let has_failed = !matches!(change.standing, Standing::Completed | Standing::Waiting(WaitReason::Input));
                Some(WorkStop { standing: Some(change.standing), has_failed, detail: change.detail.clone() })
            }
            _ => None,
        }
    }

    /// For [`NextStep::ReportMissingFolder`]: the event that notes a lost worktree, and what to tell a person.
    pub fn missing_folder_report(&self) -> (Option<EventKind>, Explanation) {
        let Some(worktree) = self.worktree() else {
            let detail = format!("its folder, {}, is gone", self.root().display());
            return (None, Explanation::new(detail, "Put the folder back, and write to it or resume it."));
        };
        let removed = EventKind::WorktreeChanged(Worktree { state: WorktreeState::Removed, ..worktree.clone() });
        let hint = format!("`rx goal resume {}` checks its branch out again.", self.id);
        (Some(removed), Explanation::new("its worktree is gone, with whatever was not committed", hint))
    }
}
