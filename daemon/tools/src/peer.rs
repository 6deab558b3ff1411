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
use reasonix_workspace::image;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{CallAccess, CallContext, Refusal, ToolOutput, recall::shorten};

const MAX_IMAGES: usize = 8;

/// Find more tools by query, then call one by name with its arguments.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct UseTool {
    pub query: Option<String>,
    pub name: Option<String>,
    #[schemars(with = "Option<Arguments>")]
    pub arguments: Option<Map<String, Value>>,
}

/// As the tool's definition has them.
#[derive(JsonSchema)]
struct Arguments {}

pub struct FindTools {
    pub offer: Arc<ToolCatalog>,
    pub query: String,
}

impl FindTools {
    pub fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        Ok(ToolOutput::ok(self.offer.search(&self.query, context.output_cap / 3)))
    }
}

/// A peer, and the copy of it that has been reached.
pub enum PeerTarget {
    Server(McpServerHandle, OnceLock<PeerHandle<McpConnection>>),
    Extension(ExtensionHandle, OnceLock<PeerHandle<Sidecar>>),
}

impl PeerTarget {
    pub fn server(server: McpServerHandle) -> Self {
        Self::Server(server, OnceLock::new())
    }

    pub fn extension(extension: ExtensionHandle) -> Self {
        Self::Extension(extension, OnceLock::new())
    }
}

pub struct PeerCall {
    tool: CatalogTool,
    group: String,
    arguments: Map<String, Value>,
    target: PeerTarget,
}

impl PeerCall {
    pub fn new(tool: CatalogTool, arguments: Map<String, Value>, target: PeerTarget) -> Self {
        Self { group: tool.source.group(), tool, arguments, target }
    }

    pub fn reach(&self) -> CallAccess<'_> {
        let subject =
            ["command", "file_path", "path", "pattern"].iter().find_map(|key| self.arguments.get(*key)?.as_str());
        let is_local = !matches!(&self.target, PeerTarget::Server(server, _) if !server.is_local());
        CallAccess::Peer {
            group: &self.group,
            subject: subject.unwrap_or_default(),
            read_only: self.tool.read_only,
            is_local,
        }
    }

    pub fn source(&self) -> &ToolSource {
        &self.tool.source
    }

    /// Starts the peer if need be, and says which copy of it this is.
    pub async fn connect(&self) -> Result<u64, ToolOutput> {
        let serial = match &self.target {
            PeerTarget::Server(server, reached) => {
                server.connect().await.map(|copy| reached.get_or_init(|| copy).serial())
            }
            PeerTarget::Extension(extension, reached) => {
                extension.connect().await.map(|copy| reached.get_or_init(|| copy).serial())
            }
        };
        serial.map_err(|trouble| self.failure(&trouble, Outcome::Error, "The call was not made."))
    }

    fn failure(&self, trouble: &PeerError, outcome: Outcome, then: &str) -> ToolOutput {
        let then = match (&trouble.kind, &self.target) {
            (PeerErrorKind::Login(_), PeerTarget::Server(server, _)) => {
                format!("Only the user can do that: {}", server.explain(trouble).hint)
            }
            _ => then.into(),
        };
        ToolOutput::new(
            outcome,
            format!("Error: {} {}. {then}", self.source(), trouble.why.trim_end_matches('.')).trim_end(),
        )
    }

    /// Also says whether the peer has ended.
    async fn call(&self, context: &CallContext) -> (Result<PeerOutput, PeerError>, bool) {
        const CONNECTED: &str = "a call is connected before it is run";
        let (name, arguments) = (&self.tool.own_name, self.arguments.clone());
        match &self.target {
            PeerTarget::Server(server, reached) => {
                let (connection, feed, call) =
                    (reached.get().expect(CONNECTED), context.feed.clone(), context.call.clone());
                let progress = Arc::new(move |text| feed.preview(Delta::OutputDelta { call: call.clone(), text }));
                (connection.call(server, name, arguments, progress).await, connection.has_ended())
            }
            PeerTarget::Extension(_, reached) => {
                let sidecar = reached.get().expect(CONNECTED);
                (sidecar.call(name, arguments).await, sidecar.has_ended())
            }
        }
    }

    pub async fn run(&self, context: &Arc<CallContext>) -> Result<ToolOutput, Refusal> {
        let unsure = if self.tool.read_only { "" } else { "It may have done part of it." };
        Ok(match context.cancel.run_until_cancelled(Box::pin(self.call(context))).await {
            Some((Ok(given), _)) => answer(context, given, &self.tool.own_name).await,
            Some((Err(trouble), _)) if trouble.kind == PeerErrorKind::TimedOut => {
                self.failure(&trouble, Outcome::TimedOut, unsure)
            }
            Some((Err(trouble), has_ended)) => {
                self.failure(&trouble, Outcome::Error, if has_ended { unsure } else { "" })
            }
            None => ToolOutput::new(Outcome::Interrupted, format!("Interrupted. {unsure}").trim_end()),
        })
    }
}

async fn answer(
    context: &Arc<CallContext>,
    PeerOutput { mut text, images, failed }: PeerOutput,
    tool: &str,
) -> ToolOutput {
    context.redactor.clean(&mut text);
    let (text, whole) = shorten(context, text, 0.8).await;
    let mut answer = ToolOutput::new(if failed { Outcome::Error } else { Outcome::Ok }, text);
    answer.facts.full_output = whole;
    for (nth, bytes) in (1..).zip(images) {
        let (name, blobs) = (format!("{nth} from {tool}"), context.store.blobs.clone());
        let why = match () {
            () if !context.takes_images => "you are not known to take images".into(),
            () if nth > MAX_IMAGES => "there are too many".into(),
            () => match blocking(move || image::store(&name, &bytes, &blobs)).await {
                Ok(image) => {
                    answer.facts.images.push(image);
                    continue;
                }
                Err(problem) => problem.message,
            },
        };
        answer.output += &format!("\n[An image is left out: {why}.]");
    }
    if answer.output.trim().is_empty() {
        answer.output = if answer.facts.images.is_empty() { "(no output)" } else { "(an image)" }.into();
    }
    answer
}
