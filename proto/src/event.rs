//! The stored events of a session. A line of its log and a notification's `result` are the same bytes.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    BlobId, CallId, RequestId, SessionId, Standing,
    authority::{Answer, Authority, Confinement, Permit, Request},
    change::{Changes, FileChange, Left, Rewind, Rewound},
    context::{PruneReason, Stub},
    cost::Charge,
    family::{Account, Parent, Role, SubagentRole},
    goal::Terms,
    growing::growing_enum,
    landing::{AppliedFile, AppliedTrees, LandedWork, PreparedLanding, PullRequest},
    model::Switch,
    review::{Todo, Worktree, WorktreeState},
    surface::Surface,
    verdict::{ChangeSurvey, Finding, Verdict},
};
pub use crate::{
    call::{Call, CallResult, CheckCircumstances, CheckResult, ClaimedStatus, Facts, Outcome, Purpose, Repair, Seen},
    image::Image,
};

/// One recorded fact about a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Counts 1, 2, 3… within a session.
    pub seq: u64,
    /// When it was recorded.
    pub time: Timestamp,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// What an event records. On the wire, its `type` names the variant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventKind {
    /// The first event of every log.
    SessionCreated(Box<Origin>),
    /// Freezes the start of every request that follows.
    EpochStarted {
        /// The system text.
        system: String,
        /// The tools that the model is offered.
        tools: Vec<ToolSpec>,
        /// A digest of what `system` says on each topic that can change.
        #[serde(default)]
        topics: BTreeMap<String, BlobId>,
    },
    /// What now holds on a topic, such as a folder's instructions. The model gets it with the next request.
    HostNews {
        /// What it is about.
        topic: String,
        /// A hash of what holds, to tell when that changes.
        digest: BlobId,
        /// The words that the model gets.
        text: String,
    },
    /// Old outputs give way to stubs, which starts an epoch.
    Pruned {
        /// Why now.
        reason: PruneReason,
        /// The line that stands for each output.
        stubs: Vec<Stub>,
        /// The seqs of replies that go whole, with their results. A stub before them lists them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        folded: Vec<u64>,
    },
    /// A person asked for a summary.
    CompactRequested {
        /// What the summary should dwell on.
        focus: Option<String>,
    },
    /// A request for a summary, of about this many bytes, is about to leave.
    SummaryAsked {
        /// About how long the summary is to be.
        bytes: usize,
    },
    /// `text` takes the place of the conversation before the event `keep_from`, which starts an epoch.
    Summarised {
        /// The summary.
        text: String,
        /// The seq from which the conversation stays as it was.
        keep_from: u64,
        /// What the summary cost.
        #[serde(flatten)]
        charge: Charge,
    },
    /// A summary could not be made, so the conversation stays as it was.
    SummaryFailed {
        /// The reason, in words.
        why: String,
        /// What the try cost, if it was charged.
        charge: Option<Charge>,
    },
    /// A person's words. The model gets them with the next request.
    UserMessage {
        /// What they wrote.
        text: String,
        /// The images that they attached.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// The host's words to the model. It gets them with the next request.
    HostNotice {
        /// What it is about.
        kind: NoticeKind,
        /// The words that the model gets.
        text: String,
        /// The files that it says have changed.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<String>,
    },
    /// A request is about to leave.
    ModelAsked {
        /// The number of the step that it begins.
        step: u32,
        /// The model's window in tokens, if it is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        window: Option<u64>,
    },
    /// The model's whole reply.
    ModelReplied(Reply),
    /// The request gave nothing usable. `retry_at` is set when the host tries again at once.
    ModelFailed {
        /// What went wrong.
        #[serde(flatten)]
        failure: Failure,
        /// Which try this was, counting from 1.
        attempt: u32,
        /// When the host tries again. Null if it does not.
        retry_at: Option<Timestamp>,
        /// What it cost, for a reply that was paid for and could not be used.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        charge: Option<Charge>,
    },
    /// The session goes on with another model.
    ModelChanged {
        /// The model, as `provider/model`.
        model: String,
        /// The currency of its price; null when that is unknown.
        currency: Option<String>,
        /// For how long, and why.
        switch: Switch,
    },
    /// A person changed how hard the model thinks.
    EffortChanged {
        /// The new level. Null is the provider's own setting.
        effort: Option<String>,
    },
    /// A short request has judged whether the task needs a plan.
    Triaged {
        /// The verdict.
        needs_plan: bool,
        /// What the request cost.
        charge: Option<Charge>,
    },
    /// A subagent is to answer `prompt`, which is its turn number `turn`. With no call, the host asked the planner.
    ChildStarted {
        /// The subagent's session.
        child: SessionId,
        /// The call that waits for its answer. Null if the host asked the planner.
        call: Option<CallId>,
        /// What it is there for.
        #[serde(default)]
        role: SubagentRole,
        /// The name of the profile that it was made from.
        profile: Option<String>,
        /// What it is asked.
        prompt: String,
        /// The number of the subagent's turn that answers.
        turn: u32,
    },
    /// A subagent that was suspended has been set going again.
    ChildResumed {
        /// The subagent's session.
        child: SessionId,
    },
    /// What a subagent waits for a person to answer; null when none does any more.
    ChildAsked {
        /// The subagent's request.
        request: Option<Request>,
    },
    /// A subagent has stopped. If it is `suspended`, it has no answer yet, and goes on when this session does.
    ChildReported {
        /// The subagent's session.
        child: SessionId,
        /// What it has done and spent so far.
        account: Account,
        /// Whether it has yet to answer.
        suspended: bool,
    },
    /// A subagent's turn, which had been cut short, goes on.
    TurnResumed,
    /// A call that can change something is about to start.
    CallStarted {
        /// The call.
        call: CallId,
        /// Why it may run.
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
    /// A person answered a request.
    RequestAnswered {
        /// The request.
        request: RequestId,
        /// What they said.
        answer: Answer,
    },
    /// Whoever put this form to a person no longer waits for the answer.
    RequestWithdrawn {
        /// The request that had the form.
        request: RequestId,
    },
    /// An extension shows something to people. The model never gets it.
    SurfaceShown(Surface),
    /// An extension changed or stopped what the host was about to do.
    Intercepted {
        /// The extension's name.
        extension: String,
        /// Where it was asked, as the Extension Protocol names it, such as `tool.before`.
        point: String,
        /// What it did, in a line.
        detail: String,
        /// For a request, the JSON of how it then differed from the log; else what the payload was before.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<BlobId>,
    },
    /// A person submitted an extension's form.
    SurfaceClosed {
        /// The extension's name.
        extension: String,
        /// The form's id within that extension.
        id: String,
    },
    /// A call waits for the workspace's write lock.
    LockAwaited {
        /// The session that has the lock.
        holder: SessionId,
    },
    /// A call has its result.
    CallFinished(CallResult),
    /// Changes that no result carries: a background job's, a lost call's, or the overflow of a long list.
    FilesChanged(Changes),
    /// A rewind is under way. What it replaces is already stored.
    RewindStarted(Rewind),
    /// A rewind has made its writes.
    RewindFinished(Rewound),
    /// The events before this one are shared with another session.
    Forked {
        /// The session that this one was forked from.
        from: SessionId,
    },
    /// What the session may do by itself has changed.
    AuthorityChanged(Authority),
    /// What the model says of its goal. Only `goal_changed` moves the goal.
    GoalClaimed {
        /// Where the model says that the goal stands.
        status: ClaimedStatus,
        /// The model's account, or its question.
        summary: String,
    },
    /// The model's list of what is to do.
    TodosWritten {
        /// The whole list, in place of the last one.
        todos: Vec<Todo>,
    },
    /// The model wants no next step before this time.
    AlarmSet {
        /// When the next step may come.
        until: Timestamp,
    },
    /// A person typed a command, to be run between steps.
    CommandTyped {
        /// The command line.
        command: String,
    },
    /// The host is about to run a command of the user's own.
    CheckStarted {
        /// Why it is run.
        purpose: Purpose,
        /// The command line.
        command: String,
        /// What confines it.
        sandbox: Confinement,
    },
    /// A command of the user's own has ended.
    CheckFinished(CheckResult),
    /// The host begins to check a goal's files as they are now. What earlier checks found no longer counts.
    ChangesSurveyed {
        /// The commit that has those files. Null for a goal that works in place.
        commit: Option<String>,
        /// What kinds of changes they have.
        #[serde(flatten)]
        survey: ChangeSurvey,
        /// For a goal that works in place, the content of each file that someone has changed since the goal did.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        unlike_checkpoints: BTreeMap<String, Option<BlobId>>,
    },
    /// The goal's check waits for its turn. That time is not the goal's.
    CheckAwaited,
    /// A person, or the landing queue, wants the check of a goal that has stopped run again.
    RecheckRequested {
        /// The commit to run it on in place of the goal's own, which has the goal's work merged with a branch.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        merged: Option<String>,
    },
    /// The host has done that, as far as it could.
    RecheckFinished,
    /// The host has compared a stopped goal's files with those that it checked.
    EditsNoticed {
        /// The first few that differ. It is empty if they are the same again.
        files: Vec<String>,
    },
    /// What a reviewer has found. This is in the reviewer's own log, and ends its turn.
    FindingsReported {
        /// The faults, if there are any.
        findings: Vec<Finding>,
    },
    /// The goal's reviewer has stopped.
    ReviewFinished {
        /// What it has found.
        findings: Vec<Finding>,
        /// Why it made no report, if it made none.
        failure: Option<String>,
    },
    /// The goal starts again from its first files and a fresh conversation, on another model.
    Escalated {
        /// That model, as `provider/model`.
        model: String,
        /// The currency of its price; null when that is unknown.
        currency: Option<String>,
        /// Why the first attempt has ended.
        why: String,
        /// What the new model is told of the first attempt.
        account: String,
    },
    /// The goal has moved to another state, or has another reason for this one.
    GoalChanged(GoalChange),
    /// The next run of a repeating goal is queued.
    GoalRepeated {
        /// The goal that is the next run.
        next: SessionId,
    },
    /// The goal's worktree as it now is.
    WorktreeChanged(Worktree),
    /// The host has committed a worktree's files because its goal is about to end, or says why it could not.
    WorktreeCommitFinished {
        /// Why the commit failed. Null if it did not.
        failure: Option<String>,
    },
    /// The worktree's folder is about to be removed, which takes it to this state.
    WorktreeRemovalStarted {
        /// The state that the worktree will be in.
        state: WorktreeState,
    },
    /// The worktree could not be removed, and is in the state that it was in.
    WorktreeRemovalFailed {
        /// The reason, in words.
        why: String,
    },
    /// The user's hooks have been told that the work is about to stop.
    StopHooksFinished,
    /// The model is told which secret-looking variables its commands do not get.
    VariablesWithheld {
        /// Their names.
        names: Vec<String>,
    },
    /// The goal's changes up to `commit` are going into the user's checkout. What they replace is already stored.
    ApplyStarted {
        /// The last commit that is applied.
        commit: String,
        /// The files of the user's that it writes or removes.
        changes: Vec<AppliedFile>,
        /// Those files before and after. A log of store format 1 lacks them, and its apply is worked out again.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        trees: Option<AppliedTrees>,
    },
    /// An apply has made its writes.
    ApplyFinished {
        /// The files that were left as they are.
        left: Vec<Left>,
    },
    /// A person wants the goal's work on a branch of theirs.
    LandingRequested {
        /// That branch.
        branch: String,
        /// The verdict that the goal has, and that they have so accepted.
        verdict: Verdict,
    },
    /// The branch is about to move.
    LandingPrepared(PreparedLanding),
    /// The goal's work is on a branch of the user's, by the host's doing or by their own.
    Landed(LandedWork),
    /// The worktree of a goal that has landed stays, because it has files that no commit holds.
    LandedWorktreeKept,
    /// The user has taken the goal's work off their branch again.
    LandingUndone,
    /// The goal has left the landing queue, and needs a person.
    LandingStopped {
        /// The reason, in words.
        why: String,
    },
    /// The goal's work does not fit the branch, which is to be merged into its worktree before it goes on.
    HandedBack {
        /// The reason, in words.
        why: String,
        /// The files that conflict.
        conflicts: Vec<String>,
        /// What the model is to be told of a check that failed on the merge.
        failure: Option<String>,
    },
    /// The worktree's tip has the branch merged in, and its files are about to follow.
    BranchMergeStarted {
        /// The files that get the marks of a conflict.
        conflicts: Vec<String>,
        /// What the model is to be told once they have.
        notice: String,
    },
    /// The worktree's files have followed.
    BranchMergeFinished,
    /// The goal's commits have been made into one, with the same files.
    TipRewritten {
        /// That commit.
        tip: String,
    },
    /// The goal's branch has been pushed, and has a pull request.
    PullRequestOpened(PullRequest),
    /// A person has changed a goal's objective. If the model has seen the old one, a message that tells it follows.
    ObjectiveChanged {
        /// The new objective.
        text: String,
    },
    /// A person has started the goal afresh, as another goal.
    GoalRetried {
        /// That goal.
        next: SessionId,
    },
    /// A person has commented on a line of the diff. A comment with no text deletes the one at its place.
    CommentSet(crate::review::ReviewComment),
    /// A provider has refused the prompt, and the host has changed it for the next attempt.
    PromptMended {
        /// What it has done.
        remedy: crate::context::Remedy,
    },
    /// A request was cut off by a person, by the goal's time limit or by a stop of the daemon.
    ReplyInterrupted {
        /// What the model had written, if a person stopped it.
        text: String,
        /// What the request is thought to have cost. Null if it was never sent.
        #[serde(default)]
        charge: Option<Charge>,
    },
    /// A person gave the goal new bounds.
    TermsChanged(Terms),
    /// A person asked for the work to stop.
    StopRequested {
        /// Whether for now or for good.
        how: Stop,
    },
    /// A chat's turn is over.
    TurnEnded(TurnEnd),
    /// The daemon found this session at work when it started.
    DaemonRestarted {
        /// Whether its last run ended without a clean stop.
        crashed: bool,
    },
    /// The host's words to people. The model never gets them.
    Warning {
        /// The warning.
        text: String,
    },
}

impl EventKind {
    /// A `host_notice` that names no files.
    pub fn notice(kind: NoticeKind, text: impl Into<String>) -> Self {
        Self::HostNotice { kind, text: text.into(), files: Vec::new() }
    }

    /// What was charged for the request to a model that this event ends, if it ends one.
    pub fn charge(&self) -> Option<&Charge> {
        match self {
            Self::ModelReplied(Reply { charge, .. }) | Self::Summarised { charge, .. } => Some(charge),
            Self::ReplyInterrupted { charge, .. }
            | Self::SummaryFailed { charge, .. }
            | Self::ModelFailed { charge, .. }
            | Self::Triaged { charge, .. } => charge.as_ref(),
            _ => None,
        }
    }
}

/// What a session was made with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// The project that it belongs to.
    pub workspace: PathBuf,
    /// The folder that it works in instead, if it has a worktree.
    pub worktree: Option<PathBuf>,
    /// Its first model, as `provider/model`.
    pub model: String,
    /// The currency of the model's price; null when that is unknown.
    pub currency: Option<String>,
    /// The client's environment, less what looked secret.
    pub environment: BlobId,
    /// The names of the secret-looking variables, whose values the store does not get.
    pub withheld: Vec<String>,
    /// The other folders that it may work in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added_folders: Vec<PathBuf>,
    /// What it may do by itself at first.
    #[serde(flatten)]
    pub authority: Authority,
    /// A goal's bounds; null for a chat. A goal's objective is its first message.
    pub goal: Option<Terms>,
    /// Whose subagent it is, if it is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    /// What a profile made of it, if it is a subagent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
}

/// A tool, as the model is told of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolSpec {
    /// What the model calls it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// What the host tells the model in a notice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    /// That the session is a goal, and how a goal ends.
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
    /// What the host has put right in the goal's worktree.
    Mended,
    /// The check failed before the goal began.
    RedBaseline,
    /// The check passes only with the goal's changes to the tests.
    TestsChanged,
    /// What the reviewer has found.
    Findings,
    /// The branch that the goal is to land on has been merged into its worktree.
    BranchMerged,
}

/// A whole reply of the model's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    /// Its words.
    pub text: String,
    /// Its thinking, where the provider gives that.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// The calls that it makes, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// Why it ended.
    pub finish: Finish,
    /// What it cost.
    #[serde(flatten)]
    pub charge: Charge,
    /// What the provider needs back, in its own terms.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub opaque: Map<String, Value>,
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// The model had finished.
    #[default]
    Stop,
    /// The output limit cut it off.
    Length,
    /// The provider's filter cut it off.
    Filtered,
}

/// Why a request to a model gave nothing usable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    /// What kind of failure it is.
    pub fault: Fault,
    /// What went wrong, in words.
    pub message: String,
    /// What a person can do about it.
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
    /// The request has too many bytes or images.
    TooLarge,
    /// An image in it was refused.
    Image,
    /// A content filter refused it, or the reply to it.
    Content,
    /// It has an optional field that the server does not take, or lacks one that the server needs.
    Unsupported,
    /// It was refused for a reason that the host does not know.
    Refused,
    /// Trying again cannot help.
    Fatal,
}

/// Where a goal stands after a change, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalChange {
    /// Its state and reason.
    #[serde(flatten)]
    pub standing: Standing,
    /// Why it stands there, in words.
    pub detail: Option<String>,
    /// What a person can do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// When the goal goes on by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

/// How a person asked for the work to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// Ends a chat's turn, or pauses a goal.
    Interrupt,
    /// Abandons a goal.
    Cancel,
}

/// How a chat's turn ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnEnd {
    /// Why it ended.
    pub reason: TurnEndReason,
    /// What went wrong, in words.
    pub detail: Option<String>,
    /// What a person can do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// When what stopped it may have passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

growing_enum! {
    /// Why a chat's turn ended.
    pub enum TurnEndReason as "snake_case" {
        /// The model gave its answer.
        Done,
        /// A person stopped it.
        Interrupted,
        /// It made no progress.
        Stalled,
        /// The model could not be used.
        Provider,
        /// The day's money is spent, or the budget of the goal that a subagent works for.
        Budget,
        /// The disk is full. This one is never stored, and the turn goes on when there is room.
        Storage,
    }
}
