//! The model's tools: one table gives each its name, its schema and its parser.

mod bash;
mod capture;
mod edit;
mod goal;
mod jobs;
mod list;
mod nearest;
mod page;
mod read;
mod recall;
mod search;
mod write;

use std::{fmt::Display, sync::Arc, time::Duration};

pub use jobs::Shell;
use reasonix_core::Known;
use reasonix_proto::{
    CallId, Environment, EventKind,
    event::{Call, Facts, Outcome, ToolSpec},
};
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{
    blocking,
    config::Redactor,
    store::{Blobs, Feed},
    workspace::{Place, Workspace},
};

/// All that a call may use.
pub struct Context {
    pub call: CallId,
    pub workspace: Workspace,
    pub known: Arc<Known>,
    pub is_goal: bool,
    pub env: Environment,
    pub bash_timeout: Option<Duration>,
    pub shell: Arc<Shell>,
    pub blobs: Blobs,
    pub feed: Arc<Feed>,
    pub redactor: Redactor,
    pub cancel: CancellationToken,
}

/// How a call ended.
#[derive(Debug)]
pub struct Answer {
    pub outcome: Outcome,
    /// For the model: what happened, and what to try next.
    pub output: String,
    pub facts: Facts,
    /// An event that is stored together with the result.
    pub event: Option<Box<EventKind>>,
}

impl Answer {
    pub fn new(outcome: Outcome, output: impl Into<String>) -> Self {
        Self { outcome, output: output.into(), facts: Facts::default(), event: None }
    }

    fn ok(output: impl Into<String>) -> Self {
        Self::new(Outcome::Ok, output)
    }
}

/// Why a call did nothing, in words for the model.
#[derive(Debug)]
pub struct Refusal(String);

impl From<Refusal> for Answer {
    fn from(Refusal(words): Refusal) -> Self {
        Self::new(Outcome::Error, format!("Error: {words}"))
    }
}

fn refuse<T>(words: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal(words.into()))
}

/// Words an error as `cannot VERB NAME: cause`.
fn cannot<E: Display>(verb: &str, name: &str) -> impl FnOnce(E) -> Refusal {
    move |error| Refusal(format!("cannot {verb} {name}: {error}."))
}

impl Context {
    fn locate(&self, path: &str) -> Result<Place, Refusal> {
        self.workspace.locate(path).map_err(cannot("find", path))
    }

    fn missing<T>(&self, place: &Place) -> Result<T, Refusal> {
        let root = self.workspace.root().display();
        refuse(format!("{} does not exist. Paths are relative to {root}; ls and glob find files.", place.name))
    }
}

macro_rules! tools {
    ($($name:literal => $variant:ident($arguments:ty),)*) => {
        /// A call whose arguments are of the right shape.
        #[derive(Debug)]
        pub enum Tool {
            $($variant($arguments),)*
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
    "recall" => Recall(recall::Recall),
    "update_goal" => UpdateGoal(goal::UpdateGoal),
}

impl Tool {
    /// Whether running it twice could differ from running it once. Such a call is recorded before it starts.
    pub fn has_effects(&self) -> bool {
        matches!(
            self,
            Self::WriteFile(_)
                | Self::EditFile(_)
                | Self::MultiEdit(_)
                | Self::MoveFile(_)
                | Self::Bash(_)
                | Self::JobKill(_)
        )
    }

    pub async fn run(self, context: Context) -> Answer {
        let result = match self {
            Self::Bash(call) => call.run(&context).await,
            Self::JobOutput(call) => call.run(&context).await,
            Self::JobKill(call) => call.run(&context).await,
            Self::UpdateGoal(call) => call.run(&context),
            Self::ReadFile(call) => blocking(move || call.run(&context)).await,
            Self::WriteFile(call) => blocking(move || call.plan(&context)?.commit()).await,
            Self::EditFile(call) => blocking(move || call.plan(&context)?.commit()).await,
            Self::MultiEdit(call) => blocking(move || call.plan(&context)?.commit()).await,
            Self::MoveFile(call) => blocking(move || call.run(&context)).await,
            Self::Ls(call) => blocking(move || call.run(&context)).await,
            Self::Glob(call) => blocking(move || call.run(&context)).await,
            Self::Grep(call) => blocking(move || call.run(&context)).await,
            Self::Recall(call) => blocking(move || call.run(&context)).await,
        };
        result.unwrap_or_else(Answer::from)
    }
}

fn arguments<T: DeserializeOwned + JsonSchema>(call: &Call) -> Result<T, Refusal> {
    let mut given = reasonix_core::prompt::parse_arguments(&call.arguments).unwrap_or_default();
    // Models send null for "not given".
    given.retain(|_, value| !value.is_null());
    serde_json::from_value(given.into()).map_err(|error| {
        let cause: String = error.to_string().chars().take(300).collect();
        Refusal(format!("wrong arguments for {}: {cause}. It takes {}", call.name, spec::<T>("").parameters))
    })
}

/// A tool's doc comment is its description, and its fields are its parameters.
fn spec<T: JsonSchema>(name: &str) -> ToolSpec {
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
