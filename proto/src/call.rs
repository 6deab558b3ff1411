//! A tool call as the model made it, how it ended, and what the host saw of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{BlobId, CallId, change::Changes, growing::growing_enum, image::Image};

/// One use of a tool by the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// The id that its result names it by.
    pub id: CallId,
    /// The tool's name.
    pub name: String,
    /// The arguments as the model wrote them: JSON text, unless it was cut short.
    pub arguments: String,
    /// The call that is run instead, if the host mended its syntax.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repaired: Option<Repair>,
    /// What the provider needs back, in its own terms.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub opaque: Map<String, Value>,
}

/// A call after the host has mended its syntax.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Repair {
    /// The tool's name, as it is run.
    pub name: String,
    /// The arguments, as they are run.
    pub arguments: String,
    /// Each fault that was mended, in words.
    pub faults: Vec<String>,
}

impl Call {
    /// The call as it is run: with the name and arguments of its repair, if it has one.
    pub fn mended(&self) -> Self {
        match self.repaired.clone() {
            Some(Repair { name, arguments, .. }) => Self { name, arguments, ..self.clone() },
            None => self.clone(),
        }
    }

    /// The arguments that say most about the call, such as its command or path. An argument that its tool does not take
    /// is never among them, so a model cannot make one call look like another.
    pub fn subject(&self) -> String {
        let keys: &[&str] = match self.name.as_str() {
            "bash" => &["command"],
            "read_file" | "write_file" | "edit_file" | "multi_edit" | "ls" => &["path"],
            "move_file" => &["source_path", "destination_path"],
            "glob" | "grep" => &["pattern", "path"],
            "job_output" | "job_kill" => &["job_id"],
            "web_fetch" => &["url"],
            "task" => &["prompt"],
            "ask" => &["question"],
            "recall" => &["ref", "query"],
            "remember" => &["description"],
            "forget" | "run_skill" => &["name"],
            "wait" => &["until"],
            "todo_write" | "update_goal" | "report_findings" => &[],
            _ => &["command", "pattern", "path", "url", "query", "name"],
        };
        let arguments: Value = serde_json::from_str(&self.arguments).unwrap_or_default();
        let words = keys.iter().filter_map(|key| arguments.get(key)).filter(|value| !value.is_null());
        words.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from)).collect::<Vec<_>>().join(" ")
    }
}

growing_enum! {
    /// How a call or a command ended.
    pub enum Outcome as "snake_case" {
        /// It did what was asked.
        Ok,
        /// It ran and failed, or its arguments were wrong.
        Error,
        /// Policy or a person would not have it.
        Refused,
        /// It ran past its time limit.
        TimedOut,
        /// It was stopped while it ran.
        Interrupted,
        /// The work stopped before its turn came.
        NotRun,
        /// It started, and its end was never recorded.
        Unknown,
    }
}

/// What came of a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallResult {
    /// The call.
    pub call: CallId,
    /// How it ended.
    pub outcome: Outcome,
    /// Exactly what the model is told.
    pub output: String,
    /// What else the host saw.
    #[serde(flatten)]
    pub facts: Facts,
}

growing_enum! {
    /// Why the host runs a command of the user's own.
    pub enum Purpose as "snake_case" {
        /// Checks a goal's result.
        Verify,
        /// Checks what the goal started from.
        Baseline,
        /// Checks its result with the tests as they were at its start.
        HeldTests,
        /// Checks its start with only its tests added.
        NewTests,
        /// Checks its work merged with the branch that it is to land on.
        Merged,
        /// Prepares a worktree.
        Setup,
        /// A person typed it.
        Typed,
    }
}

impl Purpose {
    /// Whether the command is a goal's check.
    pub fn is_check(self) -> bool {
        !matches!(self, Self::Setup | Self::Typed)
    }

    /// The files that a check runs on, in words.
    pub fn subject(self) -> &'static str {
        match self {
            Self::Verify => "the result",
            Self::Baseline => "the start",
            Self::HeldTests => "the result with the old tests",
            Self::NewTests => "the start with the new tests",
            Self::Merged => "the merge",
            Self::Setup | Self::Typed | Self::Unrecognised => "other files",
        }
    }
}

/// What the host knows of a run of a goal's check, besides how it ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckCircumstances {
    /// The commit that it ran on, before any tests were swapped. There is none for a goal that works in place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// How many tests passed or failed, if the runner said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<u32>,
    /// How long it took, in whole seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u64>,
    /// Whether other checks ran at the same time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub beside_others: bool,
    /// Whether it is the run of another goal with the same start and check.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
}

/// What came of a command of the user's own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    /// Why it was run.
    pub purpose: Purpose,
    /// How it ended.
    pub outcome: Outcome,
    /// What it printed, shortened if it was long.
    pub output: String,
    /// What is known of it, if it is a goal's check.
    #[serde(flatten)]
    pub circumstances: CheckCircumstances,
    /// What else the host saw.
    #[serde(flatten)]
    pub facts: Facts,
}

impl CheckResult {
    /// The result of a command that has left nothing but these words.
    pub fn plain(purpose: Purpose, outcome: Outcome, output: String) -> Self {
        Self { purpose, outcome, output, circumstances: CheckCircumstances::default(), facts: Facts::default() }
    }
}

/// What the host saw of a call, beyond its output.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Facts {
    /// The exit code of its command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The background job that it left running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<u32>,
    /// The longer output that `output` was shortened from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub full_output: Option<BlobId>,
    /// The images that the model is shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// Files whose content the model now knows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Seen>,
    /// The hosts that its command was kept from reaching.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused_hosts: Vec<String>,
    /// The files that changed.
    #[serde(flatten)]
    pub changes: Changes,
}

/// A file as the model last saw it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    /// The file, relative to the workspace when inside it.
    pub path: String,
    /// The hash of its content. Null when the file is not there.
    pub content: Option<BlobId>,
}

growing_enum! {
    /// Where the model says that its goal stands.
    #[schemars(transform = crate::schema::names_only)]
    pub enum ClaimedStatus as "snake_case" {
        /// It is still at work.
        Active,
        /// It needs a person.
        Waiting,
        /// It is done.
        Completed,
        /// It cannot be done.
        Abandoned,
    }
}
