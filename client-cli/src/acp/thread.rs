//! One session that the editor has open, and how the editor is told of it.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use agent_client_protocol::{
    Client,
    v1::{ConnectionTo, schema as acp},
};
use reasonix_proto::{
    Problem, SessionId, SessionView,
    input::Effect,
    method::{SessionGet, SessionInput, SessionLend, SessionRemove},
    transcript::{CallOrigin, ItemContent, TranscriptItem},
};
use serde_json::Value;
use tokio::{
    sync::{SetOnce, watch},
    task::AbortHandle,
};

use super::content;
use crate::{destination, feed::read_transcript, link::DaemonLink};

pub type EditorConnection = ConnectionTo<Client>;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct EditorThread {
    pub id: SessionId,
    pub link: Arc<DaemonLink>,
    pub editor: EditorConnection,
    pub workspace: PathBuf,
    /// The folder that the session works in: its worktree, or else its workspace.
    pub root: PathBuf,
    /// The last event that the editor has been told of.
    pub last_sent_seq: watch::Sender<u64>,
    /// Set when the editor cancels the prompt that is under way.
    pub(super) turn: Mutex<Option<Arc<SetOnce<()>>>>,
    /// Whether the next message in the log is the editor's own, which it has drawn already.
    pub(super) expects_echo: Mutex<bool>,
    servers: BTreeMap<String, Value>,
    pub(super) tasks: Mutex<Vec<AbortHandle>>,
}

impl EditorThread {
    pub async fn open(
        link: Arc<DaemonLink>,
        editor: EditorConnection,
        view: SessionView,
        servers: &[acp::McpServer],
    ) -> Result<Arc<Self>, Problem> {
        let workspace = view.overview().workspace.clone();
        let checkout = view.goal().and_then(|goal| Some(goal.checkout.as_ref()?.path.clone()));
        // The editor's MCP servers are programs and keys of its own machine, so another machine is lent none.
        let servers = if destination::host().is_some() {
            BTreeMap::new()
        } else {
            servers.iter().filter_map(content::server).collect()
        };
        let (shown, turn, expects_echo, tasks) = Default::default();
        let root = checkout.unwrap_or(workspace.clone());
        let thread = Self {
            id: view.id(),
            link,
            editor,
            workspace,
            root,
            last_sent_seq: shown,
            turn,
            expects_echo,
            servers,
            tasks,
        };
        thread.lend_servers().await?;
        Ok(Arc::new(thread))
    }

    pub(super) async fn lend_servers(&self) -> Result<(), Problem> {
        if !self.servers.is_empty() {
            self.link.call(SessionLend { id: self.id, servers: self.servers.clone() }).await?;
        }
        Ok(())
    }

    pub fn send_update(&self, update: acp::SessionUpdate) {
        let _ = self.editor.send_notification(acp::SessionNotification::new(self.id.to_string(), update));
    }

    /// Sends a paragraph of Markdown that is not the model's.
    pub fn send_note(&self, text: &str) {
        self.send_update(acp::SessionUpdate::AgentMessageChunk(content::chunk(format!("\n\n{}\n\n", text.trim_end()))));
    }

    pub fn is_prompting(&self) -> bool {
        lock(&self.turn).is_some()
    }

    pub fn take_echo(&self) -> bool {
        std::mem::take(&mut lock(&self.expects_echo))
    }

    pub fn stop_following(&self) {
        lock(&self.tasks).drain(..).for_each(|task| task.abort());
    }

    /// Tidies up after the editor has gone: a chat in which nothing was said is removed, and one at rest loses the
    /// editor's MCP servers. Work goes on.
    pub async fn leave(&self) -> Result<(), Problem> {
        let (id, client) = (self.id, self.link.client());
        let view = client.call(SessionGet { id }).await?;
        // A rewind takes the count of turns back and can still be undone, so with no turns the transcript decides.
        let mut was_used = view.overview().turns > 0;
        if !was_used {
            let is_input = |item: &TranscriptItem| match &item.content {
                ItemContent::Message { .. } => true,
                ItemContent::Call(call) => call.origin == CallOrigin::Typed,
                _ => false,
            };
            read_transcript(&client, &view, |change| was_used |= change.items.iter().any(is_input)).await?;
        }
        match view {
            SessionView::Chat(_) if !was_used => client.call(SessionRemove { id }).await.map(drop),
            SessionView::Chat(chat) if !chat.working => {
                client.call(SessionLend { id, servers: BTreeMap::new() }).await.map(drop)
            }
            _ => Ok(()),
        }
    }

    pub async fn send_input(&self, text: String) -> Result<Effect, Problem> {
        self.link.call(self.input(text)).await
    }

    pub(super) fn input(&self, text: String) -> SessionInput {
        let (id, workspace, env) = (Some(self.id), self.workspace.clone(), destination::environment());
        SessionInput { id, workspace, add_dirs: Vec::new(), text, images: Vec::new(), excerpts: Vec::new(), env }
    }
}
