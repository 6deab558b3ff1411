//! The model's tools: one table gives each its name, its schema and its parser.

mod bash;
mod capture;
mod edit;
mod fetch;
pub mod gate;
mod goal;
mod jobs;
mod list;
mod memory;
mod nearest;
mod page;
mod peer;
mod read;
mod recall;
mod search;
mod skill;
mod write;

use std::{fmt::Display, net::SocketAddr, sync::Arc, time::Duration};

pub use fetch::{MAX_REDIRECTS, WebFetch};
pub use jobs::SessionShell;
pub use peer::{FindTools, PeerCall, PeerTarget, UseTool};
use reasonix_base::{Redactor, blocking};
use reasonix_context::{memory::MemoryStore, shelves::ResourceDirs};
use reasonix_core::SeenByModel;
use reasonix_proto::{
    CallId, Environment, EventKind, SessionId,
    authority::Confinement,
    event::{Call, Facts, Outcome, ToolSpec},
};
use reasonix_store::{SessionFeed, Store};
use reasonix_workspace::ResolvedPath;
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use write::{RecordedWrite, WritePlan};

use crate::gate::Gate;

/// All that a call may use.
pub struct CallContext {
    pub call: CallId,
    pub gate: Gate,
    /// Where the paths of the call's [`CallAccess`] lead.
    pub places: Vec<ResolvedPath>,
    /// What confines it, if it is a command.
    pub sandbox: Option<Confinement>,
    /// For a fetch: the addresses that its host was judged by, unless a person approved it whatever they are.
    pub addresses: Option<Vec<SocketAddr>>,
    pub takes_images: bool,
    pub known: Arc<SeenByModel>,
    pub is_goal: bool,
    pub env: Environment,
    pub bash_timeout: Option<Duration>,
    /// The most bytes that an output may have, for the model's window.
    pub output_cap: usize,
    pub shell: Arc<SessionShell>,
    pub session: SessionId,
    pub store: Arc<Store>,
    pub memory: MemoryStore,
    pub shelves: ResourceDirs,
    pub feed: Arc<SessionFeed>,
    pub redactor: Redactor,
    pub cancel: CancellationToken,
}

/// How a call ended.
#[derive(Debug)]
pub struct ToolOutput {
    pub outcome: Outcome,
    /// For the model: what happened, and what to try next.
    pub output: String,
    pub facts: Facts,
    /// An event that is stored together with the result.
    pub event: Option<Box<EventKind>>,
    /// Where a fetch was sent on to. The gate must judge that too.
    pub redirect: Option<String>,
}

impl ToolOutput {
    pub fn new(outcome: Outcome, output: impl Into<String>) -> Self {
        Self { outcome, output: output.into(), facts: Facts::default(), event: None, redirect: None }
    }

    fn ok(output: impl Into<String>) -> Self {
        Self::new(Outcome::Ok, output)
    }
}

/// Why a call did nothing, in words for the model.
#[derive(Debug)]
pub struct Refusal {
    outcome: Outcome,
    words: String,
}

impl Refusal {
    pub fn mistake(words: impl Display) -> Self {
        Self { outcome: Outcome::Error, words: format!("Error: {words}") }
    }

    pub fn is_forbidden(&self) -> bool {
        self.outcome == Outcome::Refused
    }

    pub fn forbidden(words: String) -> Self {
        Self { outcome: Outcome::Refused, words: format!("Refused: {words}") }
    }
}

impl From<Refusal> for ToolOutput {
    fn from(Refusal { outcome, words }: Refusal) -> Self {
        Self::new(outcome, words)
    }
}

fn refuse<T>(words: impl Display) -> Result<T, Refusal> {
    Err(Refusal::mistake(words))
}

/// What the gate must judge of a call.
pub enum CallAccess<'a> {
    Reads(&'a str),
    Writes(&'a str),
    Moves([&'a str; 2]),
    /// `outside` is the model's reason for leaving the sandbox.
    Runs {
        line: &'a str,
        outside: Option<&'a str>,
    },
    Fetches(&'a str),
    /// It changes what later sessions are told.
    Keeps(&'a str),
    /// It is a tool of an MCP server or an extension, which `is_local` if it can reach this machine's files.
    Peer {
        group: &'a str,
        subject: &'a str,
        read_only: bool,
        is_local: bool,
    },
    Nothing,
}

/// Words an error as `cannot VERB NAME: cause`.
fn cannot<E: Display>(verb: &str, name: &str) -> impl FnOnce(E) -> Refusal {
    move |error| Refusal::mistake(format!("cannot {verb} {name}: {error}."))
}

impl CallContext {
    fn place(&self) -> &ResolvedPath {
        &self.places[0]
    }

    fn missing<T>(&self, place: &ResolvedPath) -> Result<T, Refusal> {
        let root = self.gate.workspace.root().display();
        refuse(format!("{} does not exist. Paths are relative to {root}; ls and glob find files.", place.name))
    }
}

macro_rules! tools {
    ($($name:literal => $variant:ident($arguments:ty),)*) => {
        /// A call whose arguments are of the right shape.
        pub enum Tool {
            $($variant($arguments),)*
            Peer(Box<PeerCall>),
            FindTools(FindTools),
        }

        /// The same list for every session and mode, since it is part of the cached prefix.
        pub fn specs() -> Vec<ToolSpec> {
            vec![$(spec::<$arguments>($name),)*]
        }

        impl Tool {
            pub fn parse(call: &Call) -> Result<Self, Refusal> {
                match call.name.as_str() {
                    $($name => arguments(call).map(Self::$variant),)*
                    other => refuse(format!("there is no tool {other:?}. The tools are {}.", [$($name),*].join(", "))),
                }
            }
        }
    };
}

tools! {
    "read_file" => ReadFile(read::ReadFile),
    "write_file" => WriteFile(write::WriteFile),
    "edit_file" => EditFile(edit::EditFile),
    "multi_edit" => MultiEdit(edit::MultiEdit),
    "move_file" => MoveFile(write::MoveFile),
    "ls" => Ls(list::Ls),
    "glob" => Glob(list::Glob),
    "grep" => Grep(search::Grep),
    "bash" => Bash(bash::Bash),
    "job_output" => JobOutput(bash::JobOutput),
    "job_kill" => JobKill(bash::JobKill),
    "web_fetch" => WebFetch(WebFetch),
    "task" => Task(goal::Task),
    "run_skill" => RunSkill(skill::RunSkill),
    "recall" => Recall(recall::Recall),
    "remember" => Remember(memory::Remember),
    "forget" => Forget(memory::Forget),
    "todo_write" => TodoWrite(goal::TodoWrite),
    "wait" => Wait(goal::Wait),
    "ask" => Ask(goal::Ask),
    "update_goal" => UpdateGoal(goal::UpdateGoal),
}

impl Tool {
    pub fn reach(&self) -> CallAccess<'_> {
        match self {
            Self::ReadFile(read::ReadFile { path, .. }) => CallAccess::Reads(path),
            Self::Ls(list::Ls { path })
            | Self::Glob(list::Glob { path, .. })
            | Self::Grep(search::Grep { path, .. }) => CallAccess::Reads(path.as_deref().unwrap_or(".")),
            Self::WriteFile(write::WriteFile { path, .. })
            | Self::EditFile(edit::EditFile { path, .. })
            | Self::MultiEdit(edit::MultiEdit { path, .. }) => CallAccess::Writes(path),
            Self::MoveFile(call) => CallAccess::Moves([&call.source_path, &call.destination_path]),
            Self::Bash(call) => CallAccess::Runs {
                line: &call.command,
                outside: call.outside_sandbox.as_deref().filter(|why| !why.trim().is_empty()),
            },
            Self::Remember(call) => CallAccess::Keeps(&call.description),
            Self::Forget(call) => CallAccess::Keeps(&call.name),
            Self::WebFetch(call) => CallAccess::Fetches(&call.url),
            Self::Peer(call) => call.reach(),
            Self::Task(_)
            | Self::FindTools(_)
            | Self::JobOutput(_)
            | Self::JobKill(_)
            | Self::Recall(_)
            | Self::RunSkill(_)
            | Self::TodoWrite(_)
            | Self::Wait(_)
            | Self::Ask(_)
            | Self::UpdateGoal(_) => CallAccess::Nothing,
        }
    }

    pub fn is_command(&self) -> bool {
        matches!(self.reach(), CallAccess::Runs { .. })
    }

    pub fn writes_files(&self) -> bool {
        matches!(self.reach(), CallAccess::Writes(_) | CallAccess::Moves(_))
    }

    /// Whether it needs the workspace's write lock.
    pub fn may_write(&self) -> bool {
        self.is_command()
            || self.writes_files()
            || matches!(self.reach(), CallAccess::Peer { read_only: false, is_local: true, .. })
    }

    /// Whether running it twice could differ from running it once. Such a call is recorded before it starts.
    pub fn has_effects(&self) -> bool {
        self.may_write()
            || matches!(self, Self::JobKill(_))
            || matches!(self.reach(), CallAccess::Keeps(_) | CallAccess::Peer { read_only: false, .. })
    }

    /// What a file tool would write. It touches nothing.
    pub fn plan(&self, context: &CallContext) -> Result<Option<WritePlan>, Refusal> {
        match self {
            Self::WriteFile(call) => call.plan(context).map(Some),
            Self::EditFile(call) => call.plan(context).map(Some),
            Self::MultiEdit(call) => call.plan(context).map(Some),
            Self::MoveFile(call) => call.plan(context).map(Some),
            _ => Ok(None),
        }
    }

    /// For a person who is asked: exactly what it would do, and its diff if it has one.
    pub fn describe(&self, call: &Call, context: &CallContext) -> Result<(String, Option<String>), Refusal> {
        match (self.plan(context)?, self.reach()) {
            (Some(plan), _) => plan.describe(),
            (None, CallAccess::Runs { line, .. } | CallAccess::Fetches(line)) => Ok((line.into(), None)),
            (None, _) => Ok((format!("{} {}", call.name, call.arguments), None)),
        }
    }

    /// A file tool runs by its `plan`.
    pub async fn run(self: Arc<Self>, context: Arc<CallContext>, plan: Option<RecordedWrite>) -> ToolOutput {
        let result = match &*self {
            Self::Bash(call) => call.run(&context).await,
            Self::JobOutput(call) => call.run(&context).await,
            Self::JobKill(call) => call.run(&context).await,
            Self::WebFetch(call) => call.run(&context).await,
            Self::RunSkill(call) => call.run(&context).await,
            Self::Peer(call) => call.run(&context).await,
            Self::FindTools(call) => call.run(&context),
            Self::TodoWrite(call) => call.run(),
            Self::Wait(call) => call.run(&context),
            Self::UpdateGoal(call) => call.run(&context),
            _ => {
                blocking(move || match (&*self, plan) {
                    (_, Some(plan)) => plan.commit(&context),
                    (Self::ReadFile(call), _) => call.run(&context),
                    (Self::Ls(call), _) => call.run(&context),
                    (Self::Glob(call), _) => call.run(&context),
                    (Self::Grep(call), _) => call.run(&context),
                    (Self::Recall(call), _) => call.run(&context),
                    (Self::Remember(call), _) => call.run(&context),
                    (Self::Forget(call), _) => call.run(&context),
                    _ => {
                        unreachable!("a write has a plan, a question is answered by a person, and a task by a subagent")
                    }
                })
                .await
            }
        };
        result.unwrap_or_else(ToolOutput::from)
    }
}

pub fn arguments<T: DeserializeOwned + JsonSchema>(call: &Call) -> Result<T, Refusal> {
    let mut given = reasonix_core::prompt::parse_arguments(&call.arguments).unwrap_or_default();
    // Models send null for "not given".
    given.retain(|_, value| !value.is_null());
    serde_json::from_value(given.into()).map_err(|error| {
        let cause: String = error.to_string().chars().take(300).collect();
        Refusal::mistake(format!("wrong arguments for {}: {cause}. It takes {}", call.name, spec::<T>("").parameters))
    })
}

/// A tool's doc comment is its description, and its fields are its parameters.
pub fn spec<T: JsonSchema>(name: &str) -> ToolSpec {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<T>();
    let description = schema.remove("description").as_ref().and_then(Value::as_str).unwrap_or_default().into();
    ToolSpec { name: name.into(), description, parameters: schema.to_value() }
}

/// Leaves only what every server's grammar takes and a model needs.
fn simplify(schema: &mut Schema) {
    let Some(keys) = schema.as_object_mut() else { return };
    keys.retain(|key, _| !matches!(key.as_str(), "title" | "format" | "minimum" | "default"));
    if let Some(Value::Array(types)) = keys.get("type") {
        keys.insert("type".into(), types[0].clone());
    }
    if let Some(Value::String(description)) = keys.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
