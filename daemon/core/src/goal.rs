//! A goal's states, and the one function that moves between them.

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{
    Event, EventKind, QueueReason, SessionId, Standing, WaitReason,
    change::FileChange,
    event::{ClaimedStatus, GoalChange, Outcome, Purpose, Stop},
    goal::Terms,
    review::{Worktree, WorktreeState},
};

/// What asks a goal to move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GoalTrigger {
    /// The queue lets it run.
    Admit,
    /// The queue holds it back.
    Hold(QueueReason),
    /// Its work cannot go on.
    Block(WaitReason),
    Complete,
    /// The model gives up.
    GiveUp,
    Pause,
    /// A person, or the host, finds that what it waited for has come.
    Resume,
    /// A person writes to it.
    Message,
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
    pub terms: Terms,
    /// Where it stands, and why.
    pub position: GoalChange,
    pub summary: Option<String>,
    /// Whether it has the workspace to itself among goals.
    pub(crate) holds_lease: bool,
    /// A claim of the model's that the host has yet to act on.
    pub(crate) claim: Option<ClaimedStatus>,

    /// What the check found, unless a file has changed since.
    pub verified: Option<bool>,
    /// Failed checks in a row with no file changed in between.
    pub(crate) failed_checks: u32,
    /// When it was first active, and for how long in all.
    pub began: Option<Timestamp>,
    pub worked: SignedDuration,
    /// Whether a person has let it start without the goal that it was to follow.
    pub goes_alone: bool,
    pub cancelled: bool,
    pub next_run: Option<SessionId>,
    pub checkout: Option<Worktree>,
    /// How its set-up command ended since the worktree was made: its output, if it failed.
    pub(crate) set_up: Option<Result<(), String>>,
    pub(crate) applying: Option<(String, Vec<FileChange>)>,
}

/// The words that go with a change of state.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Explanation {
    pub detail: Option<String>,
    pub hint: Option<String>,
    pub until: Option<Timestamp>,
}

impl Explanation {
    pub fn new(detail: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..Self::detail(detail) }
    }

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
            holds_lease: false,
            claim: None,

            verified: None,
            failed_checks: 0,
            began: None,
            worked: SignedDuration::ZERO,
            goes_alone: false,
            cancelled: false,
            next_run: None,
            checkout: None,
            set_up: None,
            applying: None,
        }
    }

    /// `since` is the time from the event before, and `has_changes` whether any file differs by the goal's doing.
    pub(crate) fn apply(&mut self, event: &Event, since: SignedDuration, has_changes: bool) {
        if self.standing() == Standing::Active && !matches!(event.kind, EventKind::DaemonRestarted { .. }) {
            self.worked += since.max(SignedDuration::ZERO);
        }
        match &event.kind {
            EventKind::UserMessage { .. } => self.failed_checks = 0,
            EventKind::ModelAsked { .. } => self.claim = None,
            EventKind::GoalClaimed { status, summary } => {
                self.summary = Some(summary.clone());
                self.claim = Some(*status).filter(|status| *status != ClaimedStatus::Active);
                // Each claim gets a check of its own.
                self.verified = self.verified.filter(|passed| !passed);
            }

            EventKind::CheckFinished(result) if result.outcome != Outcome::Interrupted => {
                let passed = result.outcome == Outcome::Ok;
                match result.purpose {
                    Purpose::Typed => {}
                    Purpose::Setup => self.set_up = Some(if passed { Ok(()) } else { Err(result.output.clone()) }),
                    Purpose::Verify => {
                        (self.verified, self.claim) = (Some(passed), self.claim.filter(|_| passed));
                        self.failed_checks = if passed { 0 } else { self.failed_checks + 1 };
                    }
                }
            }
            EventKind::GoalChanged(change) => self.move_to(change, event.time, has_changes),
            EventKind::TermsChanged(terms) => self.terms.clone_from(terms),
            EventKind::StopRequested { how } => self.cancelled = *how == Stop::Cancel,
            EventKind::GoalRepeated { next } => self.next_run = Some(*next),
            EventKind::WorktreeChanged(worktree) => {
                self.set_up.take_if(|_| worktree.state == WorktreeState::Fresh);
                self.checkout = Some(worktree.clone());
            }
            EventKind::ApplyStarted { commit, changes } => self.applying = Some((commit.clone(), changes.clone())),
            EventKind::ApplyFinished { left } => {
                if let Some(((commit, _), worktree)) =
                    self.applying.take().zip(self.checkout.as_mut()).filter(|_| left.is_empty())
                {
                    worktree.applied = commit;
                }
            }
            _ => {}
        }
    }

    /// Files changed by any other hand than the check's own.
    pub(crate) fn files_changed(&mut self) {
        (self.verified, self.failed_checks) = (None, 0);
    }

    fn move_to(&mut self, change: &GoalChange, time: Timestamp, has_changes: bool) {
        let from = std::mem::replace(&mut self.position, change.clone()).standing;
        self.holds_lease = match change.standing {
            Standing::Active => true,
            Standing::Waiting(WaitReason::Paused) | Standing::Completed | Standing::Abandoned => false,
            Standing::Queued(_) | Standing::Waiting(_) | Standing::Unrecognised => self.holds_lease && has_changes,
        };
        match (from, change.standing) {
            (_, Standing::Active) => self.began = self.began.or(Some(time)),
            (Standing::Waiting(reason), Standing::Queued(_)) => {
                self.goes_alone |= reason == WaitReason::Input && self.began.is_none();
                self.failed_checks = 0;
                self.set_up.take_if(|outcome| outcome.is_err());
            }
            (_, to) => self.claim = self.claim.filter(|_| !to.is_settled()),
        }
    }

    pub fn standing(&self) -> Standing {
        self.position.standing
    }

    /// The event that moves this goal, or `None` if the move is illegal or changes nothing.
    pub fn shift(&self, trigger: GoalTrigger, Explanation { detail, hint, until }: Explanation) -> Option<EventKind> {
        let change = GoalChange { standing: transition(self.standing(), trigger)?, detail, hint, until };
        (change != self.position).then_some(EventKind::GoalChanged(change))
    }
}
