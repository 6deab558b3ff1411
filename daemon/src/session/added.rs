//! The tools that a session has from MCP servers and extensions.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::join_all;
use reasonix_config::Config;
use reasonix_core::{
    prompt::parse_arguments,
    tool_catalog,
    tool_catalog::{ToolCatalog, ToolSource, USE_TOOL},
    window::bytes_of,
};
use reasonix_peers::{
    PeerContext,
    mcp::{McpListing, McpServerHandle},
};
use reasonix_proto::{
    Problem,
    event::{Call, ToolSpec},
};
use reasonix_tools::{FindTools, PeerCall, PeerTarget, Refusal, Tool, ToolOutput, UseTool};
use tokio_util::sync::CancellationToken;

use crate::session::{SessionTask, intercept::Halted};

type Listed = (ToolSource, Arc<McpListing>);

#[derive(Default)]
pub struct Added {
    pub offer: Arc<ToolCatalog>,
    /// What the offer was made from.
    listings: Vec<Listed>,
    config: Option<Arc<Config>>,
    servers: Vec<McpServerHandle>,
    /// Which copy of each peer had the last call.
    copies: HashMap<ToolSource, u64>,
}

impl SessionTask {
    pub(super) fn caller(&self) -> Arc<PeerContext> {
        let state = self.journal.state();
        let (workspace, root) = (state.origin.workspace.clone(), state.root().into());
        Arc::new(PeerContext {
            session: Some(self.id),
            workspace,
            root,
            config: self.config(),
            env: self.setting.whole_env(),
        })
    }

    /// The tools that its profile names, if that limits them.
    pub(super) fn listed_tools(&self) -> Option<&[String]> {
        self.journal.state().origin.role.as_ref()?.tools.as_deref()
    }

    /// Takes up what is known of its peers now. It starts none.
    pub(super) fn look_at_peers(&mut self) {
        let is_limited =
            self.listed_tools().is_some_and(|tools| !tools.iter().any(|tool| tool_catalog::is_added(tool)));
        let has_none = is_limited || self.config().servers.is_empty();
        self.added.servers = if has_none { Vec::new() } else { self.host.peers.servers.of(&self.caller()) };
        let listings: Vec<_> =
            self.added.servers.iter().filter_map(|server| Some((server.source(), server.listing()?))).collect();
        let is_same = |(a, b): (&Listed, &Listed)| a.0 == b.0 && Arc::ptr_eq(&a.1, &b.1);
        let config = self.config();
        let has_new_config = self.added.config.replace(config.clone()).is_none_or(|old| !Arc::ptr_eq(&old, &config));
        if has_new_config
            || listings.len() != self.added.listings.len()
            || !listings.iter().zip(&self.added.listings).all(is_same)
        {
            let sources = listings
                .iter()
                .map(|(source, listing)| (source.clone(), &listing.tools[..], listing.instructions.as_deref()));
            let packaged = config.packages.iter().filter_map(|package| {
                Some((ToolSource::Extension(package.name.clone()), &package.runtime.as_ref()?.tools[..], None))
            });
            let mut offer = ToolCatalog::of(sources.chain(packaged));
            self.listed_tools().into_iter().for_each(|list| offer.limit_to(list));
            (self.added.offer, self.added.listings) = (Arc::new(offer), listings);
        }
    }

    /// Before a request: learns the tools of servers that have never been asked.
    pub(super) async fn discover(&mut self) -> Result<(), Halted> {
        self.look_at_peers();
        let (servers, is_first) = (self.added.servers.clone(), self.journal.state().prompt.system.is_empty());
        if servers.is_empty() {
            return Ok(());
        }
        if is_first {
            self.commit().await.or(Err(Halted))?;
        }
        let (cancel, all) =
            (self.host.stopping.child_token(), join_all(servers.iter().map(|server| server.discover(is_first))));
        if self.attend(&cancel, cancel.run_until_cancelled(all)).await.is_none() || cancel.is_cancelled() {
            return Err(Halted);
        }
        for server in servers.iter().filter(|server| server.listing().is_none()) {
            if let Some(Problem { message: what, hint, .. }) = server.trouble().map(|trouble| server.explain(&trouble))
            {
                self.warn_once(format!("{what}, so its tools are unavailable. {hint}"));
            }
        }
        if is_first {
            self.look_at_peers();
        }
        Ok(())
    }

    /// The tools of an epoch, for a model with this window.
    pub(super) fn tools_for_prefix(&self, window: Option<u64>) -> Vec<ToolSpec> {
        let mut specs = reasonix_tools::specs();
        specs.retain(|tool| self.listed_tools().is_none_or(|names| names.contains(&tool.name)));
        let tokens = u64::from(self.config().max_schema_tokens).min(window.map_or(u64::MAX, |window| window / 8));
        let added = self.added.offer.for_prefix(bytes_of(tokens));
        // A server's list may change at any time, and the prefix may not.
        if added.len() < self.added.offer.tools.len() || !self.added.servers.is_empty() {
            specs.push(reasonix_tools::spec::<UseTool>(USE_TOOL));
        }
        [specs, added].concat()
    }

    /// `None` if it is no call to such a tool. One that comes through `use_tool` becomes the call that it carries, so
    /// that rules and hooks see what is really done.
    pub(super) fn added_tool(&mut self, call: &mut Call) -> Result<Option<Tool>, Refusal> {
        if call.name != USE_TOOL && !tool_catalog::is_added(&call.name) {
            return Ok(None);
        }
        self.look_at_peers();
        let offer = self.added.offer.clone();
        let (name, arguments) = match call.name == USE_TOOL {
            false => (call.name.clone(), parse_arguments(&call.arguments)),
            true => match reasonix_tools::arguments(call)? {
                UseTool { name: Some(name), arguments, .. } if !name.trim().is_empty() => (name, arguments),
                UseTool { query, .. } => {
                    return Ok(Some(Tool::FindTools(FindTools { offer, query: query.unwrap_or_default() })));
                }
            },
        };
        let unknown = || Refusal::mistake(format!("there is no tool {name:?} now. {}", offer.search(&name, 0)));
        let (tool, arguments) = (offer.find(name.trim()).ok_or_else(unknown)?, arguments.unwrap_or_default());
        let target = match &tool.source {
            ToolSource::Server(_) => {
                self.added.servers.iter().find(|server| server.source() == tool.source).cloned().map(PeerTarget::server)
            }
            ToolSource::Extension(name) => {
                self.host.peers.extensions.named(&self.caller(), name).map(PeerTarget::extension)
            }
        };
        let target = target.ok_or_else(unknown)?;
        (call.name, call.arguments) = (tool.spec.name.clone(), serde_json::json!(arguments).to_string());
        Ok(Some(Tool::Peer(PeerCall::new(tool.clone(), arguments, target).into())))
    }

    /// Starts a call's peer, before any lock is taken. Gives what the model must be told with the result, or `None`
    /// if the work was stopped first.
    pub(super) async fn connect(
        &mut self,
        call: &PeerCall,
        cancel: &CancellationToken,
    ) -> Result<Option<String>, ToolOutput> {
        let Some(copy) = self.attend(cancel, cancel.run_until_cancelled(call.connect())).await.transpose()? else {
            return Ok(None);
        };
        let is_new = self.added.copies.insert(call.source().clone(), copy).is_some_and(|last| last != copy);
        let note = || {
            format!("\n[Since your last call, {} has started again, and lost any state that it held.]", call.source())
        };
        Ok(Some(if is_new { note() } else { String::new() }))
    }
}
