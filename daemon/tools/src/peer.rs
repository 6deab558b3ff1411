//! A call to a tool of an MCP server or an extension, and `use_tool`.

use std::sync::{Arc, OnceLock};

use reasonix_base::blocking;
use reasonix_core::tool_catalog::{CatalogTool, ToolCatalog, ToolSource};
use reasonix_peers::{
    PeerError, PeerErrorKind, PeerHandle, PeerOutput,
    extension::{ExtensionHandle, Sidecar},
    mcp::{McpConnection, McpServerHandle},
};
use reasonix_proto::{event::Outcome, live::Delta};
use reasonix_workspace::{image, worktree::GitFolder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{access::CallAccess, context::CallContext, output::ToolOutput, shorten::shortened_output};

const MAX_IMAGES: usize = 8;

/// Find more tools by query, then call one by name with its arguments.
#[derive(Debug, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "a field's doc comment would be sent to the model")]
pub struct UseTool {
    pub query: Option<String>,
    pub name: Option<String>,
    #[schemars(with = "Option<PeerToolArguments>")]
    pub arguments: Option<Map<String, Value>>,
}

/// As the tool's definition has them.
#[derive(JsonSchema)]
struct PeerToolArguments {}

/// A call to `use_tool` that searches for tools, and calls none.
pub struct FindTools {
    /// The tools to search.
    pub catalog: Arc<ToolCatalog>,
    /// The model's words.
    pub query: String,
}

impl FindTools {
    pub(crate) fn run(&self, context: &CallContext) -> ToolOutput {
        ToolOutput::ok(self.catalog.search(&self.query, context.output_cap / 3))
    }
}

/// The peer that a call goes to, and once it is connected, the copy that has been reached.
pub enum PeerTarget {
    /// An MCP server.
    Server(McpServerHandle, OnceLock<PeerHandle<McpConnection>>),
    /// An extension's side-car.
    Extension(ExtensionHandle, OnceLock<PeerHandle<Sidecar>>),
}

impl PeerTarget {
    /// An MCP server that is yet to be connected.
    pub fn server(server: McpServerHandle) -> Self {
        Self::Server(server, OnceLock::new())
    }

    /// An extension that is yet to be connected.
    pub fn extension(extension: ExtensionHandle) -> Self {
        Self::Extension(extension, OnceLock::new())
    }

    /// Whether it can reach this machine's files.
    fn is_local(&self) -> bool {
        match self {
            Self::Server(server, _) => server.is_local(),
            Self::Extension(..) => true,
        }
    }

    fn has_ended(&self) -> bool {
        match self {
            Self::Server(_, copy) => copy.get().is_some_and(|connection| connection.has_ended()),
            Self::Extension(_, copy) => copy.get().is_some_and(|sidecar| sidecar.has_ended()),
        }
    }
}

/// A call to a tool of an MCP server or an extension.
pub struct PeerCall {
    tool: CatalogTool,
    group: String,
    arguments: Map<String, Value>,
    target: PeerTarget,
}

impl PeerCall {
    /// The call must be [connected](Self::connect) before it is run.
    pub fn new(tool: CatalogTool, arguments: Map<String, Value>, target: PeerTarget) -> Self {
        Self { group: tool.source.group(), tool, arguments, target }
    }

    pub(crate) fn access(&self) -> CallAccess<'_> {
        let subject =
            ["command", "file_path", "path", "pattern"].iter().find_map(|key| self.arguments.get(*key)?.as_str());
        CallAccess::Peer {
            group: &self.group,
            subject: subject.unwrap_or_default(),
            read_only: self.tool.read_only,
            is_local: self.target.is_local(),
        }
    }

    /// The peer that has the tool.
    pub fn source(&self) -> &ToolSource {
        &self.tool.source
    }

    /// Starts the peer if need be, and gives a number that tells this copy of it from others. The error is the call's
    /// result.
    pub async fn connect(&self) -> Result<u64, ToolOutput> {
        let serial = match &self.target {
            PeerTarget::Server(server, reached) => {
                server.connect().await.map(|copy| reached.get_or_init(|| copy).serial())
            }
            PeerTarget::Extension(extension, reached) => {
                extension.connect().await.map(|copy| reached.get_or_init(|| copy).serial())
            }
        };
        serial.map_err(|error| self.failure(&error, Outcome::Error, "The call was not made."))
    }

    /// `consequence` tells the model what has become of its call.
    fn failure(&self, error: &PeerError, outcome: Outcome, consequence: &str) -> ToolOutput {
        let consequence = match (&error.kind, &self.target) {
            (PeerErrorKind::Login(_), PeerTarget::Server(server, _)) => {
                format!("Only the user can do that: {}", server.explain(error).hint)
            }
            _ => consequence.into(),
        };
        let output = format!("Error: {} {}. {consequence}", self.source(), error.why.trim_end_matches('.'));
        ToolOutput::new(outcome, output.trim_end())
    }

    async fn send(&self, context: &CallContext) -> Result<PeerOutput, PeerError> {
        const CONNECTED: &str = "a call is connected before it is run";
        let name = &self.tool.own_name;
        let mut arguments = self.tool.own_arguments(self.arguments.clone());
        if let Some(manifest) = context.gate.worktree.as_ref().filter(|_| self.target.is_local()) {
            // The peer runs outside the sandbox, where the checkout's path leads to the user's own files.
            arguments.values_mut().for_each(|value| manifest.repoint_paths_in(value));
            if let Err(error) = manifest.point_at(GitFolder::Host) {
                tracing::warn!(%error, "cannot restore .git in the worktree");
            }
        }
        match &self.target {
            PeerTarget::Server(server, reached) => {
                let (feed, call) = (context.feed.clone(), context.call.clone());
                let progress = Arc::new(move |text| feed.preview(Delta::OutputDelta { call: call.clone(), text }));
                reached.get().expect(CONNECTED).call(server, name, arguments, progress).await
            }
            PeerTarget::Extension(_, reached) => reached.get().expect(CONNECTED).call(name, arguments).await,
        }
    }

    pub(crate) async fn run(&self, context: &CallContext) -> ToolOutput {
        let if_cut_short = if self.tool.read_only { "" } else { "It may have done part of it." };
        match context.cancel.run_until_cancelled(Box::pin(self.send(context))).await {
            Some(Ok(output)) => self.result_from(context, output).await,
            Some(Err(error)) if error.kind == PeerErrorKind::TimedOut => {
                self.failure(&error, Outcome::TimedOut, if_cut_short)
            }
            Some(Err(error)) if self.target.has_ended() => self.failure(&error, Outcome::Error, if_cut_short),
            Some(Err(error)) => self.failure(&error, Outcome::Error, ""),
            None => ToolOutput::new(Outcome::Interrupted, format!("Interrupted. {if_cut_short}").trim_end()),
        }
    }

    async fn result_from(
        &self,
        context: &CallContext,
        PeerOutput { mut text, images, failed }: PeerOutput,
    ) -> ToolOutput {
        context.redactor.redact(&mut text);
        let mut result = shortened_output(context, if failed { Outcome::Error } else { Outcome::Ok }, text, 0.8).await;
        let left_out = |why: &str| format!("\n[An image is left out: {why}.]");
        for (number, bytes) in (1..).zip(images) {
            if !context.takes_images {
                result.output += &left_out("you are not known to take images");
            } else if number > MAX_IMAGES {
                result.output += &left_out("there are too many");
            } else {
                let name = format!("{number} from {}", self.tool.own_name);
                let blobs = context.store.blobs.clone();
                match blocking(move || image::store(&name, &bytes, &blobs)).await {
                    Ok(image) => result.facts.images.push(image),
                    Err(problem) => result.output += &left_out(&problem.message),
                }
            }
        }
        if result.output.trim().is_empty() {
            result.output = if result.facts.images.is_empty() { "(no output)" } else { "(an image)" }.into();
        }
        result
    }
}
