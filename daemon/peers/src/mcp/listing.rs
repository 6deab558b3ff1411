//! What a server has, and the copy on disk that spares starting it to ask.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use reasonix_base::{blocking, files, lock};
use reasonix_core::tool_catalog::DeclaredTool;
use rmcp::{Peer, RoleClient, ServiceError, model::PaginatedRequestParams};
use serde::{Deserialize, Serialize};

const MAX_PAGES: usize = 200;
const MAX_ITEMS: usize = 2000;
/// After this, a session starts the server in the background, to see whether it has changed.
const LASTS: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct McpListing {
    pub instructions: Option<String>,
    pub tools: Vec<DeclaredTool>,
    pub prompts: Vec<McpPrompt>,
    /// Their URIs.
    pub resources: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpPrompt {
    pub name: String,
    pub description: String,
    /// Each with whether it must be given.
    pub arguments: Vec<(String, bool)>,
}

/// Every page, by name. It stops at a cursor that it has met before.
async fn all<T, Page>(
    page: impl Fn(Option<PaginatedRequestParams>) -> Page,
    name: impl Fn(&T) -> String,
) -> Result<Vec<T>, ServiceError>
where
    Page: Future<Output = Result<(Vec<T>, Option<String>), ServiceError>>,
{
    let (mut found, mut cursors, mut next) = (BTreeMap::new(), HashSet::new(), None);
    loop {
        let (items, cursor) = page(next).await?;
        for item in items.into_iter().take(MAX_ITEMS - found.len()) {
            found.entry(name(&item)).or_insert(item);
        }
        match cursor.filter(|cursor| !cursor.is_empty() && cursors.len() < MAX_PAGES && cursors.insert(cursor.clone()))
        {
            Some(cursor) if found.len() < MAX_ITEMS => {
                next = Some(PaginatedRequestParams::default().with_cursor(Some(cursor)))
            }
            _ => return Ok(found.into_values().collect()),
        }
    }
}

impl McpListing {
    /// Prompts and resources that cannot be listed do not cost a server its tools.
    pub(super) async fn ask(peer: &Peer<RoleClient>) -> Result<Self, ServiceError> {
        let (info, mut listing) = (peer.peer_info(), Self::default());
        let has = info.as_ref().map(|info| info.capabilities.clone()).unwrap_or_default();
        listing.instructions = info.and_then(|info| info.instructions.clone());
        let page = |at| async { peer.list_tools(at).await.map(|page| (page.tools, page.next_cursor)) };
        // Some servers that have tools do not say so.
        let tools = match all(page, |tool| tool.name.to_string()).await {
            Err(ServiceError::McpError(_) | ServiceError::UnexpectedResponse) if has.tools.is_none() => Vec::new(),
            tools => tools?,
        };
        listing.tools.extend(tools.into_iter().map(|tool| DeclaredTool {
            name: tool.name.into(),
            description: tool.description.map(String::from).or(tool.title).unwrap_or_default(),
            input_schema: Arc::unwrap_or_clone(tool.input_schema),
            read_only: tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true)),
        }));
        if has.prompts.is_some() {
            let page = |at| async { peer.list_prompts(at).await.map(|page| (page.prompts, page.next_cursor)) };
            let prompts = all(page, |prompt| prompt.name.clone()).await.unwrap_or_default();
            listing.prompts.extend(prompts.into_iter().map(|prompt| {
                McpPrompt {
                    name: prompt.name,
                    description: prompt.description.unwrap_or_default(),
                    arguments: prompt
                        .arguments
                        .into_iter()
                        .flatten()
                        .map(|each| (each.name, each.required == Some(true)))
                        .collect(),
                }
            }));
        }
        if has.resources.is_some() {
            let page = |at| async { peer.list_resources(at).await.map(|page| (page.resources, page.next_cursor)) };
            let resources = all(page, |resource| resource.uri.clone()).await.unwrap_or_default();
            listing.resources.extend(resources.into_iter().map(|resource| resource.uri));
        }
        Ok(listing)
    }
}

/// All of it can be had again from the server, so a file that is damaged or cannot be written is no error.
pub(super) struct Cache {
    file: PathBuf,
    listing: OnceLock<Mutex<Option<Arc<McpListing>>>>,
}

impl Cache {
    pub fn new(file: PathBuf) -> Self {
        Self { file, listing: OnceLock::new() }
    }

    fn held(&self) -> &Mutex<Option<Arc<McpListing>>> {
        self.listing
            .get_or_init(|| Mutex::new(fs::read(&self.file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())))
    }

    pub fn get(&self) -> Option<Arc<McpListing>> {
        lock(self.held()).clone()
    }

    pub fn is_old(&self) -> bool {
        is_older(fs::metadata(&self.file), LASTS)
    }

    /// Gives the one that is held already if it is the same, so that nobody takes it for news.
    pub async fn put(&self, listing: McpListing) -> Arc<McpListing> {
        let known = self.get().filter(|known| **known == listing);
        if known.is_none() || self.is_old() {
            let (file, bytes) = (self.file.clone(), serde_json::to_vec(&listing).unwrap_or_default());
            let _ = blocking(move || files::write_private(&file, &bytes)).await;
        }
        lock(self.held()).insert(known.unwrap_or_else(|| Arc::new(listing))).clone()
    }
}

pub fn is_older(file: std::io::Result<fs::Metadata>, than: Duration) -> bool {
    file.and_then(|file| file.modified()).is_ok_and(|saved| saved.elapsed().is_ok_and(|age| age > than))
}
