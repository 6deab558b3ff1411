//! Completes the names that a person types after `@`.

use std::sync::Arc;

use nucleo_matcher::{
    Config, Matcher,
    pattern::{CaseMatching, Normalization, Pattern},
};
use reasonix_base::{blocking, paths::with_forward_slashes};
use reasonix_peers::Peers;
use reasonix_proto::{Problem, method::WorkspaceFiles};
use reasonix_session::ConfigLoader;
use reasonix_workspace::root_for;

const MAX_WALKED_ENTRIES: usize = 100_000;
const MAX_MATCHES: usize = 50;

#[derive(Clone)]
pub struct WorkspaceMethods {
    pub configs: ConfigLoader,
    pub peers: Arc<Peers>,
}

impl WorkspaceMethods {
    pub async fn files(self, WorkspaceFiles { workspace, query, env }: WorkspaceFiles) -> Result<Vec<String>, Problem> {
        // A broken config costs only the MCP servers' resources.
        let servers =
            self.configs.client_context(workspace.clone(), env).await.map(|client| self.peers.servers.of(&client));
        blocking(move || {
            let mut resources = Vec::new();
            for server in servers.unwrap_or_default() {
                resources.extend(
                    server.listing().unwrap_or_default().resources.iter().map(|uri| format!("{}:{uri}", server.name())),
                );
            }
            let root = root_for(&workspace)?;
            let walk = ignore::WalkBuilder::new(&root)
                .hidden(false)
                .require_git(false)
                .filter_entry(|entry| entry.file_name() != ".git")
                .build();
            let files = walk
                .flatten()
                .take(MAX_WALKED_ENTRIES)
                .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
            let names = files.filter_map(|entry| entry.path().strip_prefix(&root).ok().map(with_forward_slashes));
            let pattern = Pattern::parse(&query, CaseMatching::Smart, Normalization::Smart);
            let mut found =
                pattern.match_list(names.chain(resources), &mut Matcher::new(Config::DEFAULT.match_paths()));
            // The best score comes first, and then the shorter name.
            found.sort_by(|(a, a_score), (b, b_score)| (b_score, a.len(), a).cmp(&(a_score, b.len(), b)));
            Ok(found.into_iter().take(MAX_MATCHES).map(|(name, _)| name).collect())
        })
        .await
    }
}
