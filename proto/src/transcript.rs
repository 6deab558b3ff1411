//! A session as the items that a client draws. The daemon makes them from its events, and they are never stored.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    BlobId, CallId, RequestId, SessionId,
    authority::{Confinement, Permit, Request},
    change::{Cause, FileChange},
    context::PruneReason,
    cost::Miss,
    event::{ClaimedStatus, Image, Outcome},
    growing::{UnrecognisedValue, growing_enum},
    money::Usage,
    review::Todo,
    surface::Surface,
};

/// The `result` of a `transcript.update` notification.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TranscriptUpdate {
    /// What one stored event does to the transcript. Every event has one, even if it shows nothing.
    Change(TranscriptChange),
    /// More of the reply that is on its way. A slow client may miss some, and the `reply` item has the whole.
    TextDelta {
        /// How many UTF-8 bytes of this reply's text came before.
        offset: usize,
        /// The next piece.
        text: String,
    },
    /// More of the thought that is on its way. A slow client may miss some, and the `thought` item has the whole.
    ReasoningDelta {
        /// How many UTF-8 bytes of this thought came before.
        offset: usize,
        /// The next piece.
        text: String,
    },
    /// More of what a running call has printed. A slow client may miss some, and the call's `result` has the whole.
    OutputDelta {
        /// The `call` item that prints it.
        item: ItemId,
        /// The next piece.
        text: String,
    },
    /// A type from a later version.
    #[serde(untagged)]
    #[schemars(skip)]
    Unrecognised(UnrecognisedValue),
}

/// What one stored event does to a transcript.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TranscriptChange {
    /// The event's seq, which is the cursor to resume from.
    pub seq: u64,
    /// Whole items, in order. One whose `id` is known takes the place of the earlier one, and any other is appended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<TranscriptItem>,
    /// Whether the text and the reasoning that have come as deltas are over: `items` has them whole, or they are void.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ends_preview: bool,
}

impl TranscriptChange {
    /// Whether this change says that the request no longer waits for an answer.
    pub fn closes_request(&self, id: RequestId) -> bool {
        self.items.iter().any(|item| match &item.content {
            ItemContent::Request(asked) => asked.request.id == id && asked.ending.is_some(),
            ItemContent::Note(note) => note.topic == Some(NoteTopic::RequestClosed { request: id }),
            _ => false,
        })
    }
}

/// A stretch of a transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TranscriptPage {
    /// The changes of the events in it, oldest first. An empty page is the end.
    pub changes: Vec<TranscriptChange>,
}

/// Names an item within its session. It is the same in every page and subscription.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ItemId(pub String);

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One thing to draw.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TranscriptItem {
    /// What later changes name it by.
    pub id: ItemId,
    /// The seq of the event that began it.
    pub seq: u64,
    /// The time of that event.
    pub time: Timestamp,
    /// What it shows.
    #[serde(flatten)]
    pub content: ItemContent,
}

/// What an item shows. Only calls and requests ever change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ItemContent {
    /// A person's words.
    Message {
        /// What they wrote.
        text: String,
        /// The images that they attached.
        images: Vec<Image>,
    },
    /// The start of one reply of the model's, before its thought, text and calls. Only bills and exports show it.
    Step {
        /// The tokens of its request. Null when the provider reported none.
        usage: Option<Usage>,
        /// A large cache miss, if the request had one.
        miss: Option<Miss>,
    },
    /// The model's reasoning.
    Thought {
        /// The whole of it.
        text: String,
    },
    /// The model's words.
    Reply {
        /// The whole of them, as Markdown.
        text: String,
        /// Whether the reply made no call, so that it is the turn's answer or a part of that.
        is_answer: bool,
        /// Whether the reply was stopped before its end.
        #[serde(default)]
        is_interrupted: bool,
    },
    /// A call of the model's, or something that the host runs, with its result once there is one.
    Call(Box<CallItem>),
    /// What the model says of its goal. It is a claim, not a fact.
    Claim {
        /// Where the model says that the goal stands.
        status: ClaimedStatus,
        /// The model's account or its question, as Markdown.
        summary: String,
    },
    /// The model's list of what is to do.
    Todos {
        /// The whole list.
        todos: Vec<Todo>,
    },
    /// The planner's answer.
    Plan {
        /// The plan, as Markdown.
        text: String,
    },
    /// Something that was put to a person, with how it ended once it has.
    Request(Box<RequestItem>),
    /// Something that an extension showed.
    Surface {
        /// What it showed.
        surface: Box<Surface>,
    },
    /// The host's own words.
    Note(Box<NoteItem>),
    /// A kind from a later version.
    #[serde(untagged)]
    #[schemars(skip)]
    Unrecognised(UnrecognisedValue),
}

/// A call, paired with all that became of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallItem {
    /// Who wanted it.
    pub origin: CallOrigin,
    /// The model's id for it. Null for the host's.
    pub call: Option<CallId>,
    /// The tool's name. The host's commands are `bash`, and its question to the planner is `task`.
    pub name: String,
    /// What to call one of the host's commands, such as "the host checks".
    pub title: Option<String>,
    /// What says most about it, such as its command or its path.
    pub subject: String,
    /// The model's arguments as they are run: JSON text, unless it was cut short. Empty for the host's.
    pub arguments: String,
    /// What the host mended in the model's syntax, if anything.
    pub mended: Option<MendedSyntax>,
    /// How far it has come.
    pub stage: CallStage,
    /// Why it may run, once it has been let through the gate.
    pub allowed_by: Option<Permit>,
    /// What confines it, if it is a command or a peer's tool.
    pub sandbox: Option<Confinement>,
    /// The subagent that carries it out.
    pub subagent: Option<CallSubagent>,
    /// Whether a `claim` or `todos` item says all that it does, so that it need not be drawn.
    pub is_restated: bool,
    /// What came of it. Null until it is `finished`.
    pub result: Option<CallEnding>,
}

impl CallItem {
    /// Whether it is a shell command that runs outside the sandbox. A peer's tool always runs outside, and is not one.
    pub fn is_unconfined_command(&self) -> bool {
        self.sandbox == Some(Confinement::None) && self.name == "bash"
    }

    /// Whether it is running, or will when its turn comes.
    pub fn is_in_progress(&self) -> bool {
        self.result.is_none() && self.stage != CallStage::Stopped
    }
}

growing_enum! {
    /// Who wanted a call.
    #[derive(Default)]
    pub enum CallOrigin as "snake_case" {
        /// The model.
        #[default]
        Model,
        /// The host, to check a claim of completion.
        Verify,
        /// The host, to prepare a worktree.
        Setup,
        /// A person, who typed the command.
        Typed,
        /// The host, to get a plan.
        Planning,
        /// The host, to have a goal's result reviewed.
        Review,
    }
}

growing_enum! {
    /// How far a call has come.
    #[derive(Default)]
    pub enum CallStage as "snake_case" {
        /// It has been asked for. A call that only reads goes from here straight to `finished`.
        #[default]
        Pending,
        /// It has started.
        Running,
        /// The work ended, or was rewound or forked, while it had no result. It may yet get one.
        Stopped,
        /// It has its result.
        Finished,
    }
}

/// How the host mended a call's syntax.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MendedSyntax {
    /// The tool's name and the arguments, as the model wrote them.
    pub as_written: String,
    /// Each fault, in words.
    pub faults: Vec<String>,
}

/// The subagent that carries a call out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallSubagent {
    /// Its session.
    pub session: SessionId,
    /// What to call it: its profile, or else its role.
    pub name: String,
    /// What it was asked.
    pub task: String,
}

/// What came of a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallEnding {
    /// The seq of the event that has the result, by which `session.recall` and `session.search` know it.
    pub seq: u64,
    /// How it ended.
    pub outcome: Outcome,
    /// Its output. The model was told this, and then `trailer`.
    pub output: String,
    /// The host's closing words to the model, which a short view leaves out: the exit code, or advice after a refusal.
    pub trailer: String,
    /// The exit code of its command.
    pub exit_code: Option<i32>,
    /// The background job that it left running.
    pub job: Option<u32>,
    /// The longer output that `output` was shortened from.
    pub full_output: Option<BlobId>,
    /// The images that the model was shown.
    pub images: Vec<Image>,
    /// The files that the host saw change.
    pub changes: Vec<FileChange>,
}

impl CallEnding {
    /// Exactly what the model was told.
    pub fn whole_output(&self) -> String {
        [self.output.as_str(), &self.trailer].concat()
    }

    /// The files that changed while its command ran, which may be a person's own saves.
    pub fn changed_during_command(&self) -> Vec<&str> {
        let during = self.changes.iter().filter(|change| change.by == Cause::DuringCommand);
        during.map(|change| change.path.as_str()).collect()
    }
}

/// A request, paired with its answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequestItem {
    /// What was asked, by this session or a subagent of its.
    pub request: Request,
    /// Whether it is a plan whose text is the reply just above, and so need not be drawn again.
    pub repeats_reply: bool,
    /// How it ended. Null while it waits.
    pub ending: Option<RequestEnding>,
}

/// How a request ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequestEnding {
    /// What became of it.
    pub outcome: RequestOutcome,
    /// The person's words: their answer, their reason for a no, or a form's values as JSON.
    pub text: Option<String>,
    /// A line for a client that cannot redraw the request. Null when a call's result will say it.
    pub remark: Option<String>,
}

growing_enum! {
    /// What became of a request.
    pub enum RequestOutcome as "snake_case" {
        /// A person said yes.
        Approved,
        /// A person said no.
        Denied,
        /// A person gave words, or a form's values.
        Answered,
        /// Whoever asked no longer waits for the answer.
        Withdrawn,
        /// A subagent's request no longer waits. That subagent's own transcript says how it ended.
        Closed,
    }
}

/// The host's own words. As a line, it is `title`, then `until`, then a colon and `detail`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NoteItem {
    /// What happened, in lower case and with no full stop. It may have names from outside, such as a model's.
    pub title: String,
    /// A time to show after the title, as "until" and the time in the reader's zone.
    pub until: Option<Timestamp>,
    /// Outside text that goes on from the title, such as an error. It may be long.
    pub detail: Option<String>,
    /// What a person can do about it.
    pub hint: Option<String>,
    /// A longer text to show on request, such as a summary.
    pub body: Option<String>,
    /// Whether it is good or bad news.
    pub tone: NoteTone,
    /// Which views show it.
    pub prominence: Prominence,
    /// Whether it only says how things stand for now, so that a client may show it as a status and not keep it.
    pub is_transient: bool,
    /// Whether the conversation changes here, so that it is drawn across the transcript.
    pub divides: bool,
    /// Another session that it speaks of.
    pub session: Option<SessionId>,
    /// What it is about, for the notes that a client does more with than draw.
    pub topic: Option<NoteTopic>,
}

growing_enum! {
    /// Whether a note is good or bad news.
    #[derive(Default)]
    pub enum NoteTone as "snake_case" {
        /// It only informs.
        #[default]
        Plain,
        /// Something has succeeded.
        Good,
        /// Something is worth a look.
        Warn,
        /// Something has failed.
        Bad,
    }
}

growing_enum! {
    /// Which views show a note, from the fewest to all. A value from a later version counts as the highest.
    #[derive(Default, PartialOrd, Ord)]
    pub enum Prominence as "snake_case" {
        /// Only an export.
        Record,
        /// Also the views that show all that happened: plain lines and the web app.
        Detail,
        /// Also the terminal UI.
        #[default]
        Normal,
        /// Also an editor's thread.
        Important,
    }
}

/// What a note is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum NoteTopic {
    /// The goal has moved.
    GoalMoved {
        /// Whether it now waits or has ended.
        has_stopped: bool,
    },
    /// A chat's turn has failed.
    TurnFailed,
    /// A request to the model has failed, so what it had streamed is void.
    ModelFailed,
    /// The session's mode, model or effort has changed.
    SettingsChanged,
    /// A request from before the last step no longer waits.
    RequestClosed {
        /// The request.
        request: RequestId,
    },
    /// Old outputs have left the prompt.
    Pruned {
        /// Why now.
        reason: PruneReason,
        /// How many outputs gave way to stubs.
        outputs: usize,
        /// How many steps went whole.
        folded_steps: usize,
    },
    /// A summary has taken the place of the earlier conversation.
    Summarised {
        /// A large cache miss, if its request had one.
        miss: Option<Miss>,
    },
    /// The session has been rewound.
    Rewound {
        /// The conversation goes on from where it was after the event with this seq. Null if only files went back.
        conversation: Option<u64>,
    },
    /// A topic from a later version.
    #[serde(untagged)]
    #[schemars(skip)]
    Unrecognised(UnrecognisedValue),
}
