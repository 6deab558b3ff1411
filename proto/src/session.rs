//! A session as clients see it.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    SessionId,
    attention::{AttentionReason, SessionAction},
    authority::{Authority, Request},
    context::Fill,
    cost::Spend,
    event::TurnEnd,
    family::{Child, Parent},
    goal::{Standing, Terms},
    landing::{ChangesOutcome, Landing, LandingStage, PullRequest},
    review::{ReviewComment, Tally, Todo, Worktree},
    surface::Surface,
    verdict::{Evidence, Finding, FirstAttempt, Verdict},
};

/// A session's present state. On the wire, its `kind` names the variant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SessionView {
    /// A session with an objective.
    Goal(Box<Goal>),
    /// A chat or a subagent.
    Chat(Box<Chat>),
}

/// What the host saw of any session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    /// Its id.
    pub id: SessionId,
    /// The project that it belongs to.
    pub workspace: PathBuf,
    /// Its model, as `provider/model`.
    pub model: String,
    /// What it may do by itself.
    #[serde(flatten)]
    pub authority: Authority,
    /// When it was made.
    pub created: Timestamp,
    /// The time of its last event.
    pub updated: Timestamp,
    /// The last event that this view includes.
    pub seq: u64,
    /// How many messages a person has written to it.
    pub turns: u32,
    /// How many replies the model has given, those of its subagents included.
    pub steps: u32,
    /// The files that it has changed.
    pub changed_files: Vec<String>,
    /// The files that its commands changed and that git ignores. They are in no diff, and in `changed_files` only if it
    /// works in place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_files: Vec<String>,
    /// What it and its subagents have spent.
    #[serde(flatten)]
    pub spend: Spend,
    /// What the host saw of its calls and its subagents'.
    #[serde(flatten)]
    pub tally: Tally,
    /// How full its prompt is.
    pub context: Fill,
    /// The model's own list of what is to do.
    pub todos: Vec<Todo>,
    /// Its latest call, in a line.
    pub last_action: Option<String>,
    /// How hard the model thinks. Null is the provider's own setting.
    pub effort: Option<String>,
    /// Whose subagent it is, if it is one.
    pub parent: Option<Parent>,
    /// Its latest subagents.
    pub children: Vec<Child>,
    /// What it, or a subagent of its, waits for a person to answer.
    pub request: Option<Request>,
    /// Why it needs a person; null if it does not. A subagent needs one only through its parent.
    pub attention: Option<AttentionReason>,
    /// What a person can do to it now.
    #[serde(default)]
    pub actions: Vec<SessionAction>,
    /// The session whose write lock it waits for.
    pub blocked_by: Option<SessionId>,
    /// What the host has warned of since a person last wrote.
    pub warnings: Vec<String>,
    /// A person's comments on its diff that have yet to be sent, in order of file and line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<ReviewComment>,
    /// The statuses, cards and forms that its extensions have up, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub surfaces: Vec<Surface>,
}

/// A session with an objective, which works by itself until it ends or must wait.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Goal {
    /// What every session has.
    #[serde(flatten)]
    pub overview: Overview,
    /// What is to be done.
    pub objective: String,
    /// Its state and reason.
    #[serde(flatten)]
    pub standing: Standing,
    /// Why it stands there, in words.
    pub detail: Option<String>,
    /// What a person can do about it.
    pub hint: Option<String>,
    /// When it goes on by itself.
    pub until: Option<Timestamp>,
    /// How its model has failed, if it waits for that.
    pub fault: Option<crate::event::Fault>,

    /// What the model last said of the goal. It is a claim, not a fact.
    pub summary: Option<String>,
    /// What its reviewer says. These are a model's claims too.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// What the host has found of its files as they are.
    #[serde(default)]
    pub verdict: Verdict,
    /// True only with the verdict `verified`, and null with `unchecked`.
    pub verified: Option<bool>,
    /// Whether its check, with its tests, fails without its other changes. Null if that is not known.
    pub fails_before: Option<bool>,
    /// What the verdict rests on.
    #[serde(default)]
    pub evidence: Evidence,
    /// Whether it has stopped, and its check is being run again.
    #[serde(default)]
    pub rechecking: bool,
    /// Its first attempt, if it has been escalated.
    pub first_attempt: Option<FirstAttempt>,

    /// What has become of its changes. Null if it has none.
    pub outcome: Option<ChangesOutcome>,
    /// The commit that has them on a branch of the user's.
    pub landed_commit: Option<String>,
    /// Where it stands on its way to such a branch. Null if it is not on its way.
    pub landing: Option<Landing>,
    /// Its pull request, if it has one.
    pub pull_request: Option<PullRequest>,

    /// When it was first active.
    pub began: Option<Timestamp>,
    /// Whether it is abandoned because a person cancelled it, and not because the model gave up.
    #[serde(default)]
    pub was_cancelled: bool,
    /// How long it has been active.
    pub active_seconds: u64,
    /// Its worktree, once that is made.
    pub checkout: Option<Worktree>,
    /// The goal that is the next run of this repeating one.
    pub next_run: Option<SessionId>,
    /// The goal that a person has started afresh in its place.
    pub retried_as: Option<SessionId>,
    /// Whether other goals that work in its workspace must queue behind it.
    pub holds_lease: bool,
    /// Its bounds.
    #[serde(flatten)]
    pub terms: Terms,
}

impl Goal {
    /// Whether it is still open, or has ended and has yet to land or still needs a person.
    pub fn is_pending(&self) -> bool {
        !self.standing.has_ended() || self.overview.attention.is_some() || self.landing.is_some()
    }

    /// Whether it has a worktree with commits that could land.
    pub fn has_unlanded_changes(&self) -> bool {
        self.checkout.as_ref().is_some_and(Worktree::has_unlanded_changes)
    }

    /// Whether it waits in the landing queue.
    pub fn is_in_landing_queue(&self) -> bool {
        self.landing.as_ref().is_some_and(|landing| landing.stage == LandingStage::Queued)
    }

    /// Whether it has been handed back, and is on its way to the landing queue again with no need of a person.
    pub fn is_returning(&self) -> bool {
        let goes_on = !self.standing.is_settled() || self.until.is_some();
        goes_on && self.landing.as_ref().is_some_and(|landing| landing.stage == LandingStage::Returned)
    }
}

/// A session with no objective.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Chat {
    /// What every session has.
    #[serde(flatten)]
    pub overview: Overview,
    /// The start of its first message.
    pub title: String,
    /// Whether a turn is under way.
    pub working: bool,
    /// How its last turn ended; null while it works.
    pub ended: Option<TurnEnd>,
    /// Whether the model's last reply was cut off at its limit of tokens.
    #[serde(default)]
    pub is_cut_off: bool,
}

impl Overview {
    /// Whether the daemon says that a person can do this to the session now.
    pub fn allows(&self, action: SessionAction) -> bool {
        self.actions.contains(&action)
    }
}

impl SessionView {
    /// What every session has.
    pub fn overview(&self) -> &Overview {
        match self {
            Self::Goal(goal) => &goal.overview,
            Self::Chat(chat) => &chat.overview,
        }
    }

    /// Its id.
    pub fn id(&self) -> SessionId {
        self.overview().id
    }

    /// A goal's objective, or the start of a chat's first message.
    pub fn title(&self) -> &str {
        match self {
            Self::Goal(goal) => &goal.objective,
            Self::Chat(chat) => &chat.title,
        }
    }

    /// The goal, if it is one.
    pub fn goal(&self) -> Option<&Goal> {
        match self {
            Self::Goal(goal) => Some(goal),
            Self::Chat(_) => None,
        }
    }

    /// Whether a goal waits or has ended, or a chat's turn is over or waits for a person.
    pub fn is_settled(&self) -> bool {
        match self {
            Self::Goal(goal) => goal.standing.is_settled(),
            Self::Chat(chat) => !chat.working || chat.overview.request.is_some(),
        }
    }
}

/// The sessions that have changed since a cursor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BoardChanges {
    /// What to give as `after` in the next call.
    pub cursor: String,
    /// The sessions that are new or have changed.
    pub sessions: Vec<SessionView>,
    /// The sessions that were deleted.
    pub removed: Vec<SessionId>,
    /// Whether `sessions` is all that there are, as it is for a cursor that is missing or too old.
    pub whole: bool,
}
