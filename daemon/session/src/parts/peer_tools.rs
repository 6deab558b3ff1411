//! The tools that a session has from MCP servers and extensions.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::join_all;
use reasonix_config::Config;
use reasonix_core::{
    prompt::parse_arguments,
    tool_catalog::{self, SourceTools, ToolCatalog, ToolSource, USE_TOOL},
    window::estimated_bytes,
};
use reasonix_peers::{
    Peers,
    mcp::{McpListing, McpServerHandle},
};
use reasonix_proto::event::{Call, ToolSpec};
use reasonix_tools::{FindTools, PeerCall, PeerTarget, Refusal, ReportFindings, Tool, UseTool};

use crate::{
    control::{Interrupted, SessionControl},
    loaded::LoadedSession,
};

/// The catalogue of a session's added tools, which follows what its peers say that they have.
pub struct PeerTools {
    peers: Arc<Peers>,
    servers: Vec<McpServerHandle>,
    catalog: Arc<ToolCatalog>,
    /// The listings and the config that the catalogue was made from.
    listings: Vec<(ToolSource, Arc<McpListing>)>,
    config: Option<Arc<Config>>,
    /// The serial number of the running copy of each peer that had the last call.
    last_copies: HashMap<ToolSource, u64>,
}

impl PeerTools {
    pub fn new(peers: Arc<Peers>) -> Self {
        Self {
            peers,
            servers: Vec::new(),
            catalog: Arc::default(),
            listings: Vec::new(),
            config: None,
            last_copies: HashMap::new(),
        }
    }

    pub fn catalog(&self) -> &ToolCatalog {
        &self.catalog
    }

    /// Takes up what is known of the session's peers now. It starts none of them.
    pub fn refresh(&mut self, session: &LoadedSession) {
        let config = session.config();
        let may_use_servers =
            session.tool_list().is_none_or(|tools| tools.iter().any(|tool| tool_catalog::is_added(tool)));
        self.servers = if may_use_servers && !config.servers.is_empty() {
            self.peers.servers.of(&session.peer_context())
        } else {
            Vec::new()
        };
        let listings: Vec<_> =
            self.servers.iter().filter_map(|server| Some((server.source(), server.listing()?))).collect();
        let has_same_config = self.config.as_ref().is_some_and(|old| Arc::ptr_eq(old, &config));
        let has_same_listings = listings.len() == self.listings.len()
            && listings.iter().zip(&self.listings).all(|(new, old)| new.0 == old.0 && Arc::ptr_eq(&new.1, &old.1));
        if has_same_config && has_same_listings {
            return;
        }
        let of_servers = listings.iter().map(|(source, listing)| SourceTools {
            source: source.clone(),
            tools: &listing.tools,
            instructions: listing.instructions.as_deref(),
        });
        let of_extensions = config.packages.iter().filter_map(|package| {
            let tools = &package.sidecar.as_ref()?.tools;
            Some(SourceTools { source: ToolSource::Extension(package.name.clone()), tools, instructions: None })
        });
        let mut catalog = ToolCatalog::of(of_servers.chain(of_extensions));
        if let Some(tools) = session.tool_list() {
            catalog.limit_to(tools);
        }
        self.catalog = Arc::new(catalog);
        self.listings = listings;
        self.config = Some(config);
    }

    /// Before a request: asks the servers that have never been asked for their tools.
    pub async fn discover(&mut self, control: &mut SessionControl) -> Result<(), Interrupted> {
        self.refresh(&control.session);
        if self.servers.is_empty() {
            return Ok(());
        }
        // Only the first request waits for the servers, since their tools go into the prefix.
        let is_first_request = !control.session.state().has_prefix();
        if is_first_request {
            control.commit().await?;
        }
        let discoveries = join_all(self.servers.iter().map(|server| server.discover(is_first_request)));
        control.wait_unless_stopped("MCP servers to list their tools", discoveries).await?;
        if control.session.state().is_stopping() {
            return Err(Interrupted);
        }
        for server in self.servers.iter().filter(|server| server.listing().is_none()) {
            if let Some(problem) = server.last_error().map(|error| server.explain(&error)) {
                control.session.warn_once(format!("{problem}, so its tools are unavailable. {}", problem.hint));
            }
        }
        if is_first_request {
            self.refresh(&control.session);
        }
        Ok(())
    }

    /// The tools that go in the prefix, built-in ones first, for a model with this window.
    pub fn tools_for_prefix(&self, session: &LoadedSession, window: Option<u64>) -> Vec<ToolSpec> {
        let mut specs = reasonix_tools::specs();
        specs.retain(|tool| session.tool_list().is_none_or(|names| names.contains(&tool.name)));
        if session.state().is_reviewer() {
            specs.push(reasonix_tools::spec::<ReportFindings>(ReportFindings::NAME));
        }
        let max_tokens =
            u64::from(session.config().max_schema_tokens).min(window.map_or(u64::MAX, |window| window / 8));
        let added = self.catalog.for_prefix(estimated_bytes(max_tokens));
        // A server's list may change at any time, and the prefix may not, so any server needs `use_tool`.
        if added.len() < self.catalog.tools.len() || !self.servers.is_empty() {
            specs.push(reasonix_tools::spec::<UseTool>(USE_TOOL));
        }
        [specs, added].concat()
    }

    /// The peer's tool that a call names, or `None` if it names a built-in one.
    ///
    /// A call of `use_tool` becomes the call that it carries, so that rules and hooks see what is really done.
    pub fn tool_for(&mut self, session: &LoadedSession, call: &mut Call) -> Result<Option<Tool>, Refusal> {
        if call.name != USE_TOOL && !tool_catalog::is_added(&call.name) {
            return Ok(None);
        }
        self.refresh(session);
        let (name, arguments) = if call.name == USE_TOOL {
            match reasonix_tools::arguments(call)? {
                UseTool { name: Some(name), arguments, .. } if !name.trim().is_empty() => (name, arguments),
                UseTool { query, .. } => {
                    return Ok(Some(Tool::FindTools(FindTools {
                        catalog: self.catalog.clone(),
                        query: query.unwrap_or_default(),
                    })));
                }
            }
        } else {
            (call.name.clone(), parse_arguments(&call.arguments))
        };
        let unknown = || Refusal::mistake(format!("there is no tool {name:?} now. {}", self.catalog.search(&name, 0)));
        let tool = self.catalog.find(name.trim()).ok_or_else(unknown)?;
        let target = match &tool.source {
            ToolSource::Server(_) => {
                self.servers.iter().find(|server| server.source() == tool.source).cloned().map(PeerTarget::server)
            }
            ToolSource::Extension(name) => {
                self.peers.extensions.named(&session.peer_context(), name).map(PeerTarget::extension)
            }
        };
        let target = target.ok_or_else(unknown)?;
        let arguments = arguments.unwrap_or_default();
        call.name.clone_from(&tool.spec.name);
        call.arguments = serde_json::json!(arguments).to_string();
        Ok(Some(Tool::Peer(PeerCall::new(tool.clone(), arguments, target).into())))
    }

    /// Notes which copy of a peer gets a call. If the last call went to another, it gives the words that tell the model.
    pub fn restart_notice(&mut self, source: &ToolSource, copy: u64) -> Option<String> {
        let last_copy = self.last_copies.insert(source.clone(), copy)?;
        (last_copy != copy)
            .then(|| format!("\n[Since your last call, {source} has started again, and lost any state that it held.]"))
    }
}
