//! A goal's states, and the one function that moves between them.

use jiff::Timestamp;
use reasonix_proto::{
    EventKind, QueueReason, Standing, WaitReason,
    event::{ClaimedStatus, GoalChange},
    goal::Terms,
};

/// What asks a goal to move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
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
pub fn transition(from: Standing, trigger: Trigger) -> Option<Standing> {
    use Standing::{Abandoned, Active, Completed, Queued, Waiting};
    Some(match (from, trigger) {
        (Queued(_), Trigger::Admit) => Active,
        (Queued(_), Trigger::Hold(reason)) => Queued(reason),
        (Queued(_) | Active, Trigger::Block(reason)) => Waiting(reason),
        (Active, Trigger::Complete) => Completed,
        (Active, Trigger::GiveUp) => Abandoned,
        (Queued(_) | Active | Waiting(_), Trigger::Pause) => Waiting(WaitReason::Paused),
        (Queued(_) | Active | Waiting(_), Trigger::Cancel) => Abandoned,
        (Queued(_) | Active, Trigger::Resume | Trigger::Message) => from,
        (Waiting(_), Trigger::Resume | Trigger::Message) | (Completed, Trigger::Message) => Queued(QueueReason::Slot),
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
}

/// The words that go with a change of state.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Why {
    pub detail: Option<String>,
    pub hint: Option<String>,
    pub until: Option<Timestamp>,
}

impl Why {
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
        Self { terms, position, summary: None, holds_lease: false, claim: None }
    }

    pub fn standing(&self) -> Standing {
        self.position.standing
    }

    /// The event that moves this goal, or `None` if the move is illegal or changes nothing.
    pub fn shift(&self, trigger: Trigger, Why { detail, hint, until }: Why) -> Option<EventKind> {
        let change = GoalChange { standing: transition(self.standing(), trigger)?, detail, hint, until };
        (change != self.position).then_some(EventKind::GoalChanged(change))
    }
}
