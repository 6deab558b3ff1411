//! A goal's states, and the one function that moves between them.

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{
    Event, EventKind, QueueReason, SessionId, Standing, WaitReason,
    event::{CheckResult, ClaimedStatus, GoalChange, NoticeKind, Outcome, Purpose, Stop},
    goal::Terms,
    landing::AppliedTrees,
    review::{Worktree, WorktreeState},
    verdict::FirstAttempt,
};

use crate::{landing::LandingProgress, verification::Verification};

/// What asks a goal to move to another state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GoalTrigger {
    /// The queue lets the goal run.
    Admit,
    /// The queue holds the goal back.
    Hold(QueueReason),
    /// The goal's work cannot go on.
    Block(WaitReason),
    /// The model has claimed completion, and the goal's check has passed.
    Complete,
    /// The model gives up.
    GiveUp,
    /// A person pauses the goal.
    Pause,
    /// A person, or the host, finds that what the goal waited for has come.
    Resume,
    /// A person writes to the goal.
    Message,
    /// A person cancels the goal.
    Cancel,
}

/// Where `trigger` takes a goal, or `None` if it cannot happen there.
///
/// Every way back to work leads through the queue, which may have given the goal's place away.
pub fn transition(from: Standing, trigger: GoalTrigger) -> Option<Standing> {
    use Standing::{Abandoned, Active, Completed, Queued, Waiting};
    Some(match (from, trigger) {
        (Queued(_), GoalTrigger::Admit) => Active,
        (Queued(_), GoalTrigger::Hold(reason)) | (Active, GoalTrigger::Hold(reason @ QueueReason::Time)) => {
            Queued(reason)
        }
        (Queued(_) | Active, GoalTrigger::Block(reason)) => Waiting(reason),
        (Active, GoalTrigger::Complete) => Completed,
        (Active, GoalTrigger::GiveUp) => Abandoned,
        (Queued(_) | Active | Waiting(_), GoalTrigger::Pause) => Waiting(WaitReason::Paused),
        (Queued(_) | Active | Waiting(_), GoalTrigger::Cancel) => Abandoned,
        (Queued(_) | Active, GoalTrigger::Resume | GoalTrigger::Message) => from,
        (Waiting(_), GoalTrigger::Resume | GoalTrigger::Message) | (Completed, GoalTrigger::Message) => {
            Queued(QueueReason::Slot)
        }
        _ => return None,
    })
}

/// The part of a session's state that only goals have.
#[derive(Debug, Clone, PartialEq)]
pub struct GoalState {
    /// The bounds that the goal works within.
    pub terms: Terms,
    /// Where the goal stands, and why.
    pub position: GoalChange,
    /// What the model last said of its work.
    pub summary: Option<String>,
    /// What the host has found of the goal's work.
    pub verification: Verification,
    /// The attempt that came before this one, if the goal has been escalated.
    pub first_attempt: Option<FirstAttempt>,
    /// How far the goal is on its way to a branch.
    pub landing: LandingProgress,
    /// Whether a rewind has taken files of the goal's back.
    pub(crate) was_rewound: bool,
    /// When the goal was first active.
    pub began: Option<Timestamp>,
    /// Whether a person has let the goal start without the one that it was to follow.
    pub skips_predecessor: bool,
    /// Whether the last stop that a person asked for was to cancel the goal.
    pub cancelled: bool,
    /// The goal's worktree, once that has been made.
    pub checkout: Option<Worktree>,
    /// How long the goal has been active in all.
    pub(crate) active_time: SignedDuration,
    /// Whether the goal has the workspace to itself among goals.
    pub(crate) holds_lease: bool,
    /// A claim of the model's that the host has yet to act on.
    pub(crate) claim: Option<ClaimedStatus>,
    pub(crate) has_claimed_completion: bool,
    /// How many checks have failed in a row, with no file changed in between.
    pub(crate) failed_checks: u32,
    pub(crate) next_run: Option<SessionId>,
    pub(crate) retried_as: Option<SessionId>,
    /// How the set-up command has ended since the worktree was made.
    pub(crate) setup: Option<Attempt>,
    /// How the commit that precedes the goal's check or its end went. It is `None` again as soon as any work follows.
    pub(crate) last_commit: Option<Attempt>,
    pub(crate) unfinished_apply: Option<UnfinishedApply>,
    /// The state that the worktree is being taken to by the removal of its folder.
    pub(crate) unfinished_removal: Option<WorktreeState>,
}

/// How something that the host did for a goal ended.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Attempt {
    Succeeded,
    /// With the output or the message that a person is shown.
    Failed(String),
}

/// An apply whose start is in the log, and whose end is not.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct UnfinishedApply {
    commit: String,
    pub trees: Option<AppliedTrees>,
}

/// The words that go with a change of state.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Explanation {
    /// Why the state changes.
    pub detail: Option<String>,
    /// What a person can do about it.
    pub hint: Option<String>,
    /// When the work goes on by itself.
    pub until: Option<Timestamp>,
}

impl Explanation {
    /// A cause, with what a person can do about it.
    pub fn new(detail: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..Self::detail(detail) }
    }

    /// A cause that a person need do nothing about.
    pub fn detail(detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..Self::default() }
    }
}

impl GoalState {
    pub(crate) fn new(terms: Terms) -> Self {
        let position =
            GoalChange { standing: Standing::Queued(QueueReason::Slot), detail: None, hint: None, until: None };
        Self {
            terms,
            position,
            summary: None,
            verification: Verification::default(),
            first_attempt: None,
            landing: LandingProgress::default(),
            was_rewound: false,
            began: None,
            skips_predecessor: false,
            cancelled: false,
            checkout: None,
            active_time: SignedDuration::ZERO,
            holds_lease: false,
            claim: None,
            has_claimed_completion: false,
            failed_checks: 0,
            next_run: None,
            retried_as: None,
            setup: None,
            last_commit: None,
            unfinished_apply: None,
            unfinished_removal: None,
        }
    }

    /// The goal's state, with its reason.
    pub fn standing(&self) -> Standing {
        self.position.standing
    }

    /// Whether the set-up command has passed since the worktree was made.
    pub fn has_passed_setup(&self) -> bool {
        self.setup == Some(Attempt::Succeeded)
    }

    pub(crate) fn claims_completion(&self) -> bool {
        self.claim == Some(ClaimedStatus::Completed)
    }

    /// The event that moves this goal, or `None` if the move is illegal or changes nothing.
    pub fn event_for(
        &self,
        trigger: GoalTrigger,
        Explanation { detail, hint, until }: Explanation,
    ) -> Option<EventKind> {
        let change = GoalChange { standing: transition(self.standing(), trigger)?, detail, hint, until };
        (change != self.position).then_some(EventKind::GoalChanged(change))
    }

    /// `elapsed` is the time since the event before.
    pub(crate) fn apply(&mut self, event: &Event, elapsed: SignedDuration, may_have_changed_files: bool) {
        let was_waiting = self.verification.is_waiting || matches!(event.kind, EventKind::DaemonRestarted { .. });
        if self.standing() == Standing::Active && !was_waiting {
            self.active_time += elapsed.max(SignedDuration::ZERO);
        }
        self.verification.apply(&event.kind, &self.terms);
        self.landing.apply(&event.kind, self.summary.as_ref());
        self.checkout.iter_mut().for_each(|worktree| apply_to_worktree(worktree, &event.kind));
        match &event.kind {
            EventKind::UserMessage { .. } => self.failed_checks = 0,
            EventKind::ModelAsked { .. } => (self.claim, self.last_commit) = (None, None),
            EventKind::GoalClaimed { status, summary } => {
                self.summary = Some(summary.clone());
                self.has_claimed_completion |= *status == ClaimedStatus::Completed;
                self.claim = (*status != ClaimedStatus::Active).then_some(*status);
                self.verification.supersede_round();
            }
            EventKind::HostNotice { kind: NoticeKind::TestsChanged | NoticeKind::Findings, .. } => self.claim = None,
            // A person's command and a hook may both change files.
            EventKind::CheckStarted { purpose: Purpose::Typed, .. }
            | EventKind::StopHooksFinished
            | EventKind::RecheckRequested { merged: None } => self.last_commit = None,
            EventKind::CheckFinished(result) if result.outcome != Outcome::Interrupted => self.on_check(result),
            EventKind::GoalChanged(change) => self.move_to(change, event.time, may_have_changed_files),
            EventKind::TermsChanged(terms) => self.terms.clone_from(terms),
            EventKind::StopRequested { how } => self.cancelled = *how == Stop::Cancel,
            EventKind::GoalRetried { next } => self.retried_as = Some(*next),
            EventKind::GoalRepeated { next } => self.next_run = Some(*next),
            EventKind::WorktreeChanged(worktree) => {
                if worktree.state == WorktreeState::Fresh {
                    self.setup = None;
                }
                // The record of a goal that the host has landed comes to name the commit that it landed as.
                if self.checkout.as_ref().is_some_and(Worktree::is_landed) && worktree.is_landed() {
                    self.verification.rename_commit(&worktree.tip);
                } else if self.checkout.as_ref().is_some_and(|old| old.base != worktree.base) {
                    self.verification.forget_baseline();
                }
                self.verification.note_tip(&worktree.tip);
                self.checkout = Some(worktree.clone());
                self.unfinished_removal = None;
            }
            EventKind::TipRewritten { tip } => self.verification.rename_commit(tip),
            EventKind::RewindFinished(rewound) => self.was_rewound |= !rewound.changes.is_empty(),
            EventKind::HandedBack { .. } => self.claim = None,
            EventKind::WorktreeCommitFinished { failure } => {
                self.last_commit = Some(failure.clone().map_or(Attempt::Succeeded, Attempt::Failed))
            }
            EventKind::WorktreeRemovalStarted { state } if self.checkout.is_some() => {
                self.unfinished_removal = Some(*state)
            }
            EventKind::WorktreeRemovalFailed { .. } => self.unfinished_removal = None,
            EventKind::ApplyStarted { commit, trees, .. } => {
                self.unfinished_apply = Some(UnfinishedApply { commit: commit.clone(), trees: trees.clone() })
            }
            EventKind::ApplyFinished { left } => {
                if let (Some(apply), Some(worktree)) = (self.unfinished_apply.take(), &mut self.checkout)
                    && left.is_empty()
                {
                    worktree.applied = apply.commit;
                }
            }
            _ => {}
        }
    }

    fn on_check(&mut self, result: &CheckResult) {
        match (result.purpose, result.outcome) {
            (Purpose::Setup, Outcome::Ok) => self.setup = Some(Attempt::Succeeded),
            (Purpose::Setup, _) => self.setup = Some(Attempt::Failed(result.output.clone())),
            (Purpose::Verify, Outcome::Ok) => self.failed_checks = 0,
            _ => {}
        }
    }

    /// Starts the goal again from its first files.
    pub(crate) fn start_second_attempt(&mut self, first_attempt: FirstAttempt) {
        self.first_attempt = Some(first_attempt);
        (self.summary, self.claim, self.last_commit, self.failed_checks) = (None, None, None, 0);
        if let Some(worktree) = &mut self.checkout {
            worktree.first_attempt = Some(std::mem::replace(&mut worktree.tip, worktree.base.clone()));
            (worktree.state, worktree.ignored) = (WorktreeState::Making, Vec::new());
        }
    }

    fn move_to(&mut self, change: &GoalChange, time: Timestamp, may_have_changed_files: bool) {
        let from = std::mem::replace(&mut self.position, change.clone()).standing;
        self.last_commit = None;
        // A goal that waits keeps its lease only if another goal would meet its half-done changes.
        self.holds_lease = match change.standing {
            Standing::Active => true,
            Standing::Waiting(WaitReason::Paused) | Standing::Completed | Standing::Abandoned => false,
            Standing::Queued(_) | Standing::Waiting(_) | Standing::Unrecognised => {
                self.holds_lease && may_have_changed_files
            }
        };
        match (from, change.standing) {
            (_, Standing::Active) => self.began = self.began.or(Some(time)),
            (Standing::Waiting(reason), Standing::Queued(_)) => {
                self.skips_predecessor |= reason == WaitReason::Input && self.began.is_none();
                self.failed_checks = 0;
                self.setup.take_if(|setup| matches!(setup, Attempt::Failed(_)));
            }
            // No commit would show what a person does to files in place during a pause.
            (_, Standing::Waiting(WaitReason::Paused)) if self.claims_completion() && !self.terms.worktree => {
                self.verification.supersede_round()
            }
            // The check and the review go on where they were when the goal does.
            (_, Standing::Waiting(WaitReason::Paused | WaitReason::Budget | WaitReason::Provider))
                if self.claims_completion() => {}
            (_, to) if to.is_settled() => self.claim = None,
            _ => {}
        }
    }
}

/// Notes in a worktree's record what an event says has become of its commits.
fn apply_to_worktree(worktree: &mut Worktree, event: &EventKind) {
    match event {
        EventKind::Landed(work) => (worktree.applied, worktree.landed) = (work.tip.clone(), Some(work.clone())),
        EventKind::LandingUndone => (worktree.applied, worktree.landed) = (worktree.base.clone(), None),
        EventKind::TipRewritten { tip } => {
            if worktree.applied == worktree.tip {
                worktree.applied.clone_from(tip);
            }
            worktree.tip.clone_from(tip);
        }
        _ => {}
    }
}
