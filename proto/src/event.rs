//! The stored events of a session. A line of its log and a notification's `result` are the same bytes.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use crate::call::{Call, Repair};
use crate::{
    BlobId, CallId, RequestId, SessionId, Standing,
    authority::{Answer, Authority, Confinement, Permit, Request},
    change::{Changes, FileChange, Left, Rewind, Rewound},
    context::{PruneReason, Stub},
    cost::Charge,
    family::{Account, Parent, Role, SubagentRole},
    goal::Terms,
    growing::growing_enum,
    model::Switch,
    review::{Todo, Worktree, WorktreeState},
    surface::Surface,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Counts 1, 2, 3… within a session.
    pub seq: u64,
    pub time: Timestamp,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventKind {
    SessionCreated(Box<Origin>),
    /// Freezes the start of every request that follows.
    EpochStarted {
        system: String,
        tools: Vec<ToolSpec>,
        /// A digest of what `system` says on each topic that can change.
        #[serde(default)]
        topics: BTreeMap<String, BlobId>,
    },
    /// What now holds on a topic, such as a folder's instructions. The model gets it with the next request.
    HostNews {
        topic: String,
        digest: BlobId,
        text: String,
    },
    /// Old outputs give way to stubs, which starts an epoch.
    Pruned {
        reason: PruneReason,
        stubs: Vec<Stub>,
        /// Replies that go whole, with their results. A stub before them lists them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        folded: Vec<u64>,
    },
    /// A person asked for a summary.
    CompactRequested {
        focus: Option<String>,
    },
    /// A request for a summary, of about this many bytes, is about to leave.
    SummaryAsked {
        bytes: usize,
    },
    /// `text` takes the place of the conversation before the event `keep_from`, which starts an epoch.
    Summarised {
        text: String,
        keep_from: u64,
        #[serde(flatten)]
        charge: Charge,
    },
    /// The conversation stays as it was.
    SummaryFailed {
        why: String,
        charge: Option<Charge>,
    },
    /// A person's words. The model gets them with the next request.
    UserMessage {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// The host's words to the model. It gets them with the next request.
    HostNotice {
        kind: NoticeKind,
        text: String,
        /// The files that it says have changed.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<String>,
    },
    /// A request is about to leave.
    ModelAsked {
        step: u32,
        /// In tokens, if it is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        window: Option<u64>,
    },
    ModelReplied(Reply),
    /// The request gave nothing usable. `retry_at` is set when the host tries again at once.
    ModelFailed {
        #[serde(flatten)]
        failure: Failure,
        attempt: u32,
        retry_at: Option<Timestamp>,
        /// For a reply that was paid for and could not be used.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        charge: Option<Charge>,
    },
    /// `currency` is that of its price.
    ModelChanged {
        model: String,
        currency: Option<String>,
        switch: Switch,
    },
    /// Null is the provider's own setting.
    EffortChanged {
        effort: Option<String>,
    },
    /// A short request has judged whether the task needs a plan.
    Triaged {
        needs_plan: bool,
        charge: Option<Charge>,
    },
    /// A subagent is to answer `prompt`, which is its turn number `turn`. With no call, the host asked the planner.
    ChildStarted {
        child: SessionId,
        call: Option<CallId>,
        #[serde(default)]
        role: SubagentRole,
        profile: Option<String>,
        prompt: String,
        turn: u32,
    },
    /// A subagent that was suspended has been set going again.
    ChildResumed {
        child: SessionId,
    },
    /// What a subagent waits for a person to answer; null when none does any more.
    ChildAsked {
        request: Option<Request>,
    },
    /// A subagent has stopped. If it is `suspended`, it has no answer yet, and goes on when this session does.
    ChildReported {
        child: SessionId,
        account: Account,
        suspended: bool,
    },
    /// A subagent's turn, which had been cut short, goes on.
    TurnResumed,
    /// A call that can change something is about to start.
    CallStarted {
        call: CallId,
        allowed_by: Permit,
        /// What confines it, if it is a command.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        sandbox: Option<Confinement>,
        /// What it is about to change, if it is a file tool.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        planned: Vec<FileChange>,
    },
    /// A call waits for a person.
    RequestOpened(Request),
    RequestAnswered {
        request: RequestId,
        answer: Answer,
    },
    /// Whoever put this form to a person no longer waits for the answer.
    RequestWithdrawn {
        request: RequestId,
    },
    /// An extension shows something to people. The model never gets it.
    SurfaceShown(Surface),
    /// An extension changed or stopped what the host was about to do.
    Intercepted {
        extension: String,
        /// As the Extension Protocol names it, such as `tool.before`.
        point: String,
        /// What it did, in a line.
        detail: String,
        /// For a request, the JSON of how it then differed from the log; else what the payload was before.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<BlobId>,
    },
    /// A person submitted an extension's form.
    SurfaceClosed {
        extension: String,
        id: String,
    },
    /// A call waits for the workspace's write lock.
    LockAwaited {
        holder: SessionId,
    },
    CallFinished(CallResult),
    /// Changes that no result carries: a background job's, a lost call's, or the overflow of a long list.
    FilesChanged(Changes),
    /// A rewind is under way. What it replaces is already stored.
    RewindStarted(Rewind),
    RewindFinished(Rewound),
    /// The events before this one are shared with another session.
    Forked {
        from: SessionId,
    },
    AuthorityChanged(Authority),
    /// What the model says of its goal. Only `goal_changed` moves the goal.
    GoalClaimed {
        status: ClaimedStatus,
        summary: String,
    },
    /// The model's list of what is to do.
    TodosWritten {
        todos: Vec<Todo>,
    },
    /// The model wants no next step before this time.
    AlarmSet {
        until: Timestamp,
    },
    /// A person typed a command, to be run between steps.
    CommandTyped {
        command: String,
    },
    /// The host is about to run a command of the user's own.
    CheckStarted {
        purpose: Purpose,
        command: String,
        sandbox: Confinement,
    },
    CheckFinished(CheckResult),
    GoalChanged(GoalChange),
    /// The next run of a repeating goal is queued.
    GoalRepeated {
        next: SessionId,
    },
    WorktreeChanged(Worktree),
    /// The host has committed a worktree's files because its goal is about to end, or says why it could not.
    WorktreeCommitFinished {
        failure: Option<String>,
    },
    /// The worktree's folder is about to be removed, which takes it to this state.
    WorktreeRemovalStarted {
        state: WorktreeState,
    },
    /// The worktree could not be removed, and is in the state that it was in.
    WorktreeRemovalFailed {
        why: String,
    },
    /// The user's hooks have been told that the work is about to stop.
    StopHooksFinished,
    /// The goal's changes up to `commit` are going into the user's checkout. What they replace is already stored.
    ApplyStarted {
        commit: String,
        changes: Vec<FileChange>,
    },
    ApplyFinished {
        left: Vec<Left>,
    },
    /// A person gave the goal new bounds.
    TermsChanged(Terms),
    /// A person asked for the work to stop.
    StopRequested {
        how: Stop,
    },
    /// A chat's turn is over.
    TurnEnded(TurnEnd),
    /// The daemon found this session at work when it started.
    DaemonRestarted {
        crashed: bool,
    },
    /// The host's words to people. The model never gets them.
    Warning {
        text: String,
    },
}

impl EventKind {
    pub fn notice(kind: NoticeKind, text: impl Into<String>) -> Self {
        Self::HostNotice { kind, text: text.into(), files: Vec::new() }
    }

    /// What the request that it ends was charged.
    pub fn charge(&self) -> Option<&Charge> {
        match self {
            Self::ModelReplied(Reply { charge, .. }) | Self::Summarised { charge, .. } => Some(charge),
            Self::SummaryFailed { charge, .. } | Self::ModelFailed { charge, .. } | Self::Triaged { charge, .. } => {
                charge.as_ref()
            }
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    pub workspace: PathBuf,
    /// Where it works instead, if it has a worktree.
    pub worktree: Option<PathBuf>,
    /// As `provider/model`.
    pub model: String,
    /// The currency of the model's price; null when that is unknown.
    pub currency: Option<String>,
    /// The client's environment, less what looked secret.
    pub environment: BlobId,
    /// Names of the secret-looking variables, which commands get but the store does not.
    pub withheld: Vec<String>,
    #[serde(flatten)]
    pub authority: Authority,
    /// Null for a chat. A goal's objective is its first message.
    pub goal: Option<Terms>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    pub name: String,
    pub media_type: String,
    pub content: BlobId,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    /// The session is a goal, and how one ends.
    Briefing,
    /// A reply had no call, and the goal is still open.
    Reminder,
    /// The last steps made no progress.
    Stall,
    /// A reply hit the output limit.
    CutOff,
    /// A person resumed the goal without a message.
    Resumed,
    /// Variables did not survive a restart.
    Lost,
    /// Files that the model has read have changed.
    Stale,
    /// A file that a person named, or a note that they saved.
    Attached,
    /// The planner's answer.
    Plan,
    /// What a person made of the plan.
    Ruling,
    /// What a hook of the user's printed for the model.
    Hook,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    pub text: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    pub finish: Finish,
    #[serde(flatten)]
    pub charge: Charge,
    /// What the provider needs back, in its own terms.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub opaque: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    #[default]
    Stop,
    /// The output limit cut it off.
    Length,
    /// The provider's filter cut it off.
    Filtered,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub fault: Fault,
    pub message: String,
    pub hint: String,
}

/// Why a request failed, by what can be done about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Trying again may help.
    Transient,
    /// The key or the provider's config is missing. Nothing was sent.
    Unconfigured,
    /// The provider refused the key.
    Key,
    /// The account has no money.
    Balance,
    /// The prompt does not fit the model's window.
    Overflow,
    /// The reply had tool-call markup in its text.
    Garbled,
    /// The provider no longer takes the reasoning that it made.
    StaleReasoning,
    Fatal,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallResult {
    pub call: CallId,
    pub outcome: Outcome,
    /// Exactly what the model is told.
    pub output: String,
    #[serde(flatten)]
    pub facts: Facts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Checks a claim of completion.
    Verify,
    /// Prepares a worktree.
    Setup,
    /// A person typed it.
    Typed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    pub purpose: Purpose,
    pub outcome: Outcome,
    pub output: String,
    #[serde(flatten)]
    pub facts: Facts,
}

/// What the host saw of a call, beyond its output.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Facts {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The background job that it left running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<u32>,
    /// The longer output that `output` was shortened from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub full_output: Option<BlobId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// Files whose content the model now knows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Seen>,
    #[serde(flatten)]
    pub changes: Changes,
}

growing_enum! {
    pub enum Outcome as "snake_case" {
        Ok,
        /// It ran and failed, or its arguments were wrong.
        Error,
        /// Policy or a person would not have it.
        Refused,
        TimedOut,
        Interrupted,
        NotRun,
        /// It started, and its end was never recorded.
        Unknown,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    /// Relative to the workspace when inside it.
    pub path: String,
    /// Null when the file is not there.
    pub content: Option<BlobId>,
}

growing_enum! {
    pub enum ClaimedStatus as "snake_case" {
        Active,
        Waiting,
        Completed,
        Abandoned,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalChange {
    #[serde(flatten)]
    pub standing: Standing,
    pub detail: Option<String>,
    /// What a person can do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// When the goal goes on by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// Ends a chat's turn, or pauses a goal.
    Interrupt,
    /// Abandons a goal.
    Cancel,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnEnd {
    pub reason: TurnEndReason,
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// When what stopped it may have passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

growing_enum! {
    pub enum TurnEndReason as "snake_case" {
        Done,
        Interrupted,
        Stalled,
        Provider,
        /// The day's money is spent, or the budget of the goal that a subagent works for.
        Budget,
        /// The disk is full. This one is never stored, and the turn goes on when there is room.
        Storage,
    }
}
