//! A goal's bounds and states.

use std::{collections::BTreeSet, fmt};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::value::StringDeserializer};

use crate::{
    BlobId, SessionId,
    growing::{UnrecognisedValue, growing_enum},
};

/// The bounds that a goal works within.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Terms {
    /// The most replies of the model.
    pub max_steps: u32,
    /// The most to spend, in the currency of the model's price.
    pub budget: Option<f64>,
    /// The most active time.
    pub max_seconds: Option<u64>,
    /// The command that checks a claim of completion.
    pub verify: Option<String>,
    /// The project's evident test command, if the goal was given no check.
    pub suggested_check: Option<String>,
    /// Whether a second session reviews its result.
    pub review: bool,
    /// The model that gets one fresh attempt if the goal stalls or gives up.
    pub escalate: Option<String>,
    /// Higher goes first.
    pub priority: i32,
    /// The goal that must complete first.
    pub after: Option<SessionId>,
    /// The other goals that must, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_after: Vec<SessionId>,
    /// When it may start.
    pub at: Option<Timestamp>,
    /// How often it runs again, such as "1d".
    pub every: Option<String>,
    /// When the first run of a repeating goal was due.
    pub first_at: Option<Timestamp>,
    /// The run of a repeating goal that came before this one.
    pub follows: Option<SessionId>,
    /// Whether it works only in the provider's cheap hours.
    pub off_peak: bool,
    /// Whether it works in a worktree of its own.
    pub worktree: bool,
    /// The command that prepares its worktree.
    pub setup: Option<String>,
    /// The branch that it lands on by itself, once it is verified.
    pub land: Option<String>,
    /// The name of the goals that it was added with.
    pub group: Option<String>,
    /// What its worktree starts from.
    pub starts_from: Option<StartingPoint>,
    /// The folder that it was added in, from the workspace's root. Null for the root itself.
    pub subfolder: Option<String>,
    /// The folder that its check runs in, if that is not the root.
    pub verify_in: Option<String>,
    /// The folder that its set-up command runs in, if that is not the root.
    pub setup_in: Option<String>,
}

impl Terms {
    /// The goals that must complete before this one starts.
    pub fn predecessors(&self) -> impl Iterator<Item = SessionId> {
        self.after.iter().chain(&self.also_after).copied()
    }

    /// The branch that the goal's worktree starts from, without `refs/heads/`.
    pub fn starting_branch(&self) -> Option<&str> {
        self.starts_from.as_ref()?.branch.as_ref()?.strip_prefix("refs/heads/")
    }

    /// Has these goals complete first too.
    pub fn follow(&mut self, goals: impl IntoIterator<Item = SessionId>) {
        let all: BTreeSet<SessionId> = self.predecessors().chain(goals).collect();
        let mut all = all.into_iter();
        (self.after, self.also_after) = (all.next(), all.collect());
    }
}

/// One goal's id, or a list of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an id such as \"7\", or a list of ids")]
pub enum Predecessors {
    /// One goal.
    One(SessionId),
    /// Any number of goals.
    Several(Vec<SessionId>),
}

impl Predecessors {
    /// The goals' ids.
    pub fn ids(&self) -> Vec<SessionId> {
        match self {
            Self::One(id) => vec![*id],
            Self::Several(ids) => ids.clone(),
        }
    }
}

/// What the user's repository looked like when a worktree goal was added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StartingPoint {
    /// A branch's full name. The goal starts from where that branch is when the goal begins.
    pub branch: Option<String>,
    /// The commit to start from if there is no branch, or if the branch has been deleted since.
    pub commit: String,
    /// The user's uncommitted work as a patch, if the goal is to start with it.
    pub uncommitted: Option<BlobId>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            max_steps: 1000,
            budget: None,
            max_seconds: None,
            verify: None,
            suggested_check: None,
            review: false,
            escalate: None,
            priority: 0,
            after: None,
            also_after: Vec::new(),
            at: None,
            every: None,
            first_at: None,
            follows: None,
            off_peak: false,
            worktree: false,
            setup: None,
            land: None,
            group: None,
            starts_from: None,
            subfolder: None,
            verify_in: None,
            setup_in: None,
        }
    }
}

/// A goal's state with its reason. On the wire it is the two keys `state` and `reason`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "StateAndReason", try_from = "StateAndReason<String>")]
#[schemars(try_from = "StateAndReason")]
pub enum Standing {
    /// It has yet to be let in.
    Queued(QueueReason),
    /// It is at work.
    Active,
    /// It cannot go on just now.
    Waiting(WaitReason),
    /// It is done.
    Completed,
    /// A person cancelled it, or the model gave up.
    Abandoned,
    /// A state from a later version. Only code that shows things ever meets it.
    Unrecognised,
}

impl Standing {
    /// Whether the goal has come to the point that `rx goal wait` waits for.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Queued(_) | Self::Active)
    }

    /// Whether it is completed or abandoned.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Abandoned)
    }
}

growing_enum! {
    /// What a queued goal waits for.
    pub enum QueueReason as "snake_case" {
        /// One of the places for active goals.
        Slot,
        /// The lease of its workspace, which another goal holds.
        Workspace,
        /// The goal that it is to follow.
        After,
        /// Its time to start or to go on.
        Time,
    }
}

growing_enum! {
    /// Why a goal cannot go on.
    pub enum WaitReason as "snake_case" {
        /// It needs a person's words.
        Input,
        /// A call or a plan waits to be approved.
        Approval,
        /// A person paused it.
        Paused,
        /// It has used up its steps, money or time, or the day's money is spent.
        Budget,
        /// It makes no progress, or something that it works with is broken.
        Stalled,
        /// The model cannot be used.
        Provider,
        /// The disk is full.
        Storage,
        /// A later version of the daemon has written to it. This reason is never stored.
        Upgrade,
    }
}

/// A goal's state, and why it is queued or waiting.
// A reason is read as a string, since only the state says which enum it belongs to.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "StateAndReason")]
struct StateAndReason<R = Reason> {
    state: State,
    reason: Option<R>,
}

growing_enum! {
    /// A goal's state without its reason.
    pub enum State as "snake_case" {
        /// It has yet to be let in.
        Queued,
        /// It is at work.
        Active,
        /// It cannot go on just now.
        Waiting,
        /// The model has claimed that it is done, and its check, if it has one, has passed.
        Completed,
        /// A person cancelled it, or the model gave up.
        Abandoned,
    }
}

/// Why a goal is queued or waiting.
#[derive(Serialize, JsonSchema)]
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
            Standing::Unrecognised => (State::Unrecognised, None),
        };
        Self { state, reason }
    }
}

impl TryFrom<StateAndReason<String>> for Standing {
    type Error = serde::de::value::Error;

    fn try_from(StateAndReason { state, reason }: StateAndReason<String>) -> Result<Self, Self::Error> {
        let standing = match state {
            State::Queued => return reason.unwrap_or_default().parse().map(Self::Queued),
            State::Waiting => return reason.unwrap_or_default().parse().map(Self::Waiting),
            State::Active => Self::Active,
            State::Completed => Self::Completed,
            State::Abandoned => Self::Abandoned,
            State::Unrecognised => Self::Unrecognised,
        };
        // This version knows no reason for these states, so any that is given is a later version's.
        if let Some(reason) = reason {
            UnrecognisedValue::deserialize(StringDeserializer::<Self::Error>::new(reason))?;
        }
        Ok(standing)
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queued(reason) => write!(f, "queued ({reason})"),
            Self::Waiting(reason) => write!(f, "waiting ({reason})"),
            _ => StateAndReason::from(*self).state.fmt(f),
        }
    }
}
