//! What helps a person type: a workspace's files, and what was written there before.

use std::sync::Arc;

use nucleo_matcher::{
    Config, Matcher,
    pattern::{CaseMatching, Normalization, Pattern},
};
use reasonix_base::blocking;
use reasonix_proto::{
    Event, EventKind, Problem,
    method::{WorkspaceFiles, WorkspaceHistory},
};
use reasonix_workspace::root_for;

use crate::scheduler::Scheduler;

const MAX_WALKED: usize = 100_000;
const MAX_MATCHES: usize = 50;
const MAX_SESSIONS: usize = 20;
const MAX_MESSAGES: usize = 500;
const MAX_MESSAGE_BYTES: usize = 16 << 10;

pub async fn files(
    host: Arc<Scheduler>,
    WorkspaceFiles { workspace, query, env }: WorkspaceFiles,
) -> Result<Vec<String>, Problem> {
    let servers = host.caller(workspace.clone(), env).await.map(|caller| host.peers.servers.of(&caller));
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
        let files =
            walk.flatten().take(MAX_WALKED).filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        let names = files.filter_map(|entry| entry.path().strip_prefix(&root).ok().map(reasonix_base::paths::slashed));
        let pattern = Pattern::parse(&query, CaseMatching::Smart, Normalization::Smart);
        let mut found = pattern.match_list(names.chain(resources), &mut Matcher::new(Config::DEFAULT.match_paths()));
        found.sort_by(|(a, a_score), (b, b_score)| (b_score, a.len(), a).cmp(&(a_score, b.len(), b)));
        Ok(found.into_iter().take(MAX_MATCHES).map(|(name, _)| name).collect())
    })
    .await
}

/// It is read from the sessions, so removing one removes its messages from here too.
pub async fn history(
    host: Arc<Scheduler>,
    WorkspaceHistory { workspace }: WorkspaceHistory,
) -> Result<Vec<String>, Problem> {
    let mut sessions = host.list(true).await;
    blocking(move || {
        let (root, mut messages) = (root_for(&workspace)?, Vec::new());
        sessions.retain(|view| view.overview().workspace == root && view.overview().parent.is_none());
        sessions.sort_by_key(|view| view.overview().updated);
        for view in &sessions[sessions.len().saturating_sub(MAX_SESSIONS)..] {
            let _ = host.store.each_line(view.id(), |_, line| {
                let start = String::from_utf8_lossy(&line[..line.len().min(100)]);
                if line.len() < MAX_MESSAGE_BYTES && (start.contains("user_message") || start.contains("command_typed"))
                {
                    match serde_json::from_slice::<Event>(line).map(|event| event.kind) {
                        Ok(EventKind::UserMessage { text, .. }) => messages.push(text),
                        Ok(EventKind::CommandTyped { command }) => messages.push(format!("!{command}")),
                        _ => {}
                    }
                }
            });
        }
        messages.dedup();
        Ok(messages.split_off(messages.len().saturating_sub(MAX_MESSAGES)))
    })
    .await
}
