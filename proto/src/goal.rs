//! A goal as clients see it.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    SessionId,
    review::{Worktree, WorktreeState},
    session::Overview,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Goal {
    #[serde(flatten)]
    pub overview: Overview,
    pub objective: String,
    #[serde(flatten)]
    pub standing: Standing,
    /// Why it stands there, in words.
    pub detail: Option<String>,
    /// What a person can do about it.
    pub hint: Option<String>,
    /// When it goes on by itself.
    pub until: Option<Timestamp>,

    /// The model's claim.
    pub summary: Option<String>,
    /// What the host saw of the goal's check; null when nothing was checked.
    pub verified: Option<bool>,

    /// How long it has been active.
    pub active_seconds: u64,
    /// Its worktree, once that is made.
    pub checkout: Option<Worktree>,
    /// The goal that is the next run of this repeating one.
    pub next_run: Option<SessionId>,
    /// Whether other goals that work in its workspace must queue behind it.
    pub holds_lease: bool,
    #[serde(flatten)]
    pub terms: Terms,
}

impl Goal {
    /// Whether it has ended with changes in its worktree that are neither applied nor discarded.
    pub fn awaits_review(&self) -> bool {
        let unapplied =
            |worktree: &Worktree| worktree.applied != worktree.tip && worktree.state != WorktreeState::Discarded;
        self.standing.has_ended() && self.checkout.as_ref().is_some_and(unapplied)
    }

    pub fn is_pending(&self) -> bool {
        !self.standing.has_ended() || self.awaits_review()
    }
}

/// The bounds that a goal works within.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Terms {
    pub max_steps: u32,
    /// In the currency of the model's price.
    pub budget: Option<f64>,
    /// Of active time.
    pub max_seconds: Option<u64>,
    /// The command that checks a claim of completion.
    pub verify: Option<String>,
    /// Higher goes first.
    pub priority: i32,
    pub after: Option<SessionId>,
    pub at: Option<Timestamp>,
    pub every: Option<String>,
    /// For a repeating goal: when its first run was due, and the run before this one.
    pub first_at: Option<Timestamp>,
    pub follows: Option<SessionId>,
    pub off_peak: bool,
    pub worktree: bool,
    /// The command that prepares its worktree.
    pub setup: Option<String>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            max_steps: 1000,
            budget: None,
            max_seconds: None,
            verify: None,
            priority: 0,
            after: None,
            at: None,
            every: None,
            first_at: None,
            follows: None,
            off_peak: false,
            worktree: false,
            setup: None,
        }
    }
}

/// A goal's state with its reason. On the wire it is the two keys `state` and `reason`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "StateAndReason", try_from = "StateAndReason")]
pub enum Standing {
    Queued(QueueReason),
    Active,
    Waiting(WaitReason),
    Completed,
    Abandoned,
}

impl Standing {
    /// Whether the goal has come to the point that `rx goal wait` waits for.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Queued(_) | Self::Active)
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Abandoned)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum QueueReason {
    Slot,
    Workspace,
    After,
    Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitReason {
    Input,
    Approval,
    Paused,
    Budget,
    Stalled,
    Provider,
    Storage,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct StateAndReason {
    state: State,
    reason: Option<Reason>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Queued,
    Active,
    Waiting,
    Completed,
    Abandoned,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Reason {
    Queued(QueueReason),
    Waiting(WaitReason),
}

impl From<Standing> for StateAndReason {
    fn from(standing: Standing) -> Self {
        let (state, reason) = match standing {
            Standing::Queued(reason) => (State::Queued, Some(Reason::Queued(reason))),
            Standing::Active => (State::Active, None),
            Standing::Waiting(reason) => (State::Waiting, Some(Reason::Waiting(reason))),
            Standing::Completed => (State::Completed, None),
            Standing::Abandoned => (State::Abandoned, None),
        };
        Self { state, reason }
    }
}

impl TryFrom<StateAndReason> for Standing {
    type Error = &'static str;

    fn try_from(wire: StateAndReason) -> Result<Self, Self::Error> {
        match (wire.state, wire.reason) {
            (State::Queued, Some(Reason::Queued(reason))) => Ok(Self::Queued(reason)),
            (State::Active, None) => Ok(Self::Active),
            (State::Waiting, Some(Reason::Waiting(reason))) => Ok(Self::Waiting(reason)),
            (State::Completed, None) => Ok(Self::Completed),
            (State::Abandoned, None) => Ok(Self::Abandoned),
            _ => Err("the reason does not belong to the state"),
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let StateAndReason { state, reason } = (*self).into();
        state.serialize(&mut *f)?;
        let Some(reason) = reason else { return Ok(()) };
        f.write_str(" (")?;
        reason.serialize(&mut *f)?;
        f.write_str(")")
    }
}
