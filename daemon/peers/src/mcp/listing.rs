//! What a server offers: its tools, prompts and resources.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use reasonix_core::tool_catalog::DeclaredTool;
use rmcp::{Peer, RoleClient, ServiceError, model::PaginatedRequestParams};
use serde::{Deserialize, Serialize};

const MAX_PAGES: usize = 200;
const MAX_ITEMS: usize = 2000;

/// All that a server offers. Each list is sorted by name.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct McpListing {
    /// What the server says of how to use it.
    pub instructions: Option<String>,
    /// Its tools.
    pub tools: Vec<DeclaredTool>,
    /// Its prompts.
    pub prompts: Vec<McpPrompt>,
    /// The URIs of its resources.
    pub resources: Vec<String>,
}

/// A prompt that a person can type as a slash command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpPrompt {
    /// The name that the server knows it by.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// The name of each argument, and whether it must be given.
    pub arguments: Vec<(String, bool)>,
}

/// The items of every page, sorted by name. It stops at a cursor that it has met before.
async fn all_pages<T, Page>(
    page: impl Fn(Option<PaginatedRequestParams>) -> Page,
    name: impl Fn(&T) -> String,
) -> Result<Vec<T>, ServiceError>
where
    Page: Future<Output = Result<(Vec<T>, Option<String>), ServiceError>>,
{
    let mut found = BTreeMap::new();
    let mut cursors = HashSet::new();
    let mut next_page = None;
    loop {
        let (items, cursor) = page(next_page).await?;
        for item in items.into_iter().take(MAX_ITEMS - found.len()) {
            found.entry(name(&item)).or_insert(item);
        }
        let cursor = cursor.unwrap_or_default();
        let is_full = found.len() >= MAX_ITEMS || cursors.len() >= MAX_PAGES;
        if cursor.is_empty() || is_full || !cursors.insert(cursor.clone()) {
            return Ok(found.into_values().collect());
        }
        next_page = Some(PaginatedRequestParams::default().with_cursor(Some(cursor)));
    }
}

impl McpListing {
    /// Asks a server what it offers. Prompts and resources that cannot be listed do not cost it its tools.
    pub(super) async fn fetch(peer: &Peer<RoleClient>) -> Result<Self, ServiceError> {
        let mut listing = Self::default();
        let info = peer.peer_info();
        let capabilities = info.as_ref().map(|info| info.capabilities.clone()).unwrap_or_default();
        listing.instructions = info.and_then(|info| info.instructions.clone());
        let page = |at| async { peer.list_tools(at).await.map(|page| (page.tools, page.next_cursor)) };
        // Some servers that have tools do not say so.
        let tools = match all_pages(page, |tool| tool.name.to_string()).await {
            Err(ServiceError::McpError(_) | ServiceError::UnexpectedResponse) if capabilities.tools.is_none() => {
                Vec::new()
            }
            tools => tools?,
        };
        listing.tools.extend(tools.into_iter().map(|tool| DeclaredTool {
            name: tool.name.into(),
            description: tool.description.map(String::from).or(tool.title).unwrap_or_default(),
            input_schema: Arc::unwrap_or_clone(tool.input_schema),
            read_only: tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true)),
        }));
        if capabilities.prompts.is_some() {
            let page = |at| async { peer.list_prompts(at).await.map(|page| (page.prompts, page.next_cursor)) };
            let prompts = all_pages(page, |prompt| prompt.name.clone()).await.unwrap_or_default();
            listing.prompts.extend(prompts.into_iter().map(|prompt| {
                McpPrompt {
                    name: prompt.name,
                    description: prompt.description.unwrap_or_default(),
                    arguments: prompt
                        .arguments
                        .into_iter()
                        .flatten()
                        .map(|argument| (argument.name, argument.required == Some(true)))
                        .collect(),
                }
            }));
        }
        if capabilities.resources.is_some() {
            let page = |at| async { peer.list_resources(at).await.map(|page| (page.resources, page.next_cursor)) };
            let resources = all_pages(page, |resource| resource.uri.clone()).await.unwrap_or_default();
            listing.resources.extend(resources.into_iter().map(|resource| resource.uri));
        }
        Ok(listing)
    }
}
