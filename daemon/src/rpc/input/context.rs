//! One line of input, with the session and the folder that it was typed in.

use std::{path::PathBuf, sync::Arc};

use reasonix_config::Config;
use reasonix_context::resources::ResourceDirs;
use reasonix_core::{Adjustment, UserCommand, UserMessage};
use reasonix_peers::{PeerContext, Peers};
use reasonix_proto::{
    Environment, Problem, SessionId, SessionView,
    event::Image,
    input::{Effect, Excerpt},
};
use reasonix_session::{ClientLoans, ConfigLoader, NewSession};

use crate::rpc::{goal::GoalMethods, history::HistoryMethods, mcp::McpMethods, session::SessionMethods};

/// Slash commands stand for other methods, and are served by those.
#[derive(Clone)]
pub struct InputMethods {
    pub sessions: SessionMethods,
    pub goals: GoalMethods,
    pub history: HistoryMethods,
    pub mcp: McpMethods,
    pub configs: ConfigLoader,
    pub peers: Arc<Peers>,
    pub loans: Arc<ClientLoans>,
}

pub struct InputContext {
    pub methods: InputMethods,
    /// The session that the client is on. Input that needs one makes it, and some input moves the client to another.
    pub session: Option<SessionView>,
    pub workspace: PathBuf,
    pub env: Environment,
    /// Other folders for a new session to work in.
    pub add_dirs: Vec<PathBuf>,
    /// What came with the line, for the message that it becomes.
    pub images: Vec<Image>,
    pub excerpts: Vec<Excerpt>,
}

/// The effect of showing a person some Markdown.
pub fn text_effect(text: impl Into<String>) -> Effect {
    Effect { text: Some(text.into()), ..Effect::default() }
}

impl InputContext {
    /// Makes the session if there is none yet. With no `model`, it gets the default one.
    pub async fn ensure_session(&mut self, model: Option<String>) -> Result<SessionId, Problem> {
        if let Some(view) = &self.session {
            return Ok(view.id());
        }
        let new = NewSession {
            folder: self.workspace.clone(),
            add_dirs: self.add_dirs.clone(),
            model,
            ..NewSession::default()
        };
        Ok(self.session.insert(self.methods.sessions.factory.create(new, Some(self.env.clone())).await?).id())
    }

    /// Sends the session a command, whose effect shows in the session and nowhere else.
    pub async fn command(&mut self, command: UserCommand) -> Result<Effect, Problem> {
        let id = self.ensure_session(None).await?;
        self.session = Some(self.methods.sessions.directory.command(id, command, Some(self.env.clone())).await?);
        Ok(Effect::default())
    }

    /// Sends a message as it is. Someone is there to be asked now, whichever client began the chat.
    pub async fn send_message(&mut self, message: UserMessage, adjustment: Adjustment) -> Result<Effect, Problem> {
        self.command(UserCommand::Say(message, Adjustment { unattended: Some(false), ..adjustment })).await
    }

    pub async fn config(&self) -> Result<Config, Problem> {
        Ok(self.methods.configs.load(self.workspace.clone()).await?.1)
    }

    /// The context in which the session's own copies of its peers are found.
    pub async fn peer_context(&self) -> Result<Arc<PeerContext>, Problem> {
        let (workspace, config) = self.methods.configs.load(self.workspace.clone()).await?;
        let session = self.session.as_ref();
        let worktree = session.and_then(|view| Some(view.goal()?.checkout.as_ref()?.path.clone()));
        let lent_servers =
            session.and_then(|view| self.methods.loans.servers(view.id(), view.overview().parent.as_ref()));
        Ok(Arc::new(PeerContext {
            session: session.map(SessionView::id),
            root: worktree.unwrap_or(workspace.clone()),
            workspace,
            config: Arc::new(config.with_lent_servers(lent_servers.as_ref())),
            env: self.env.clone(),
        }))
    }

    /// Reads the user's commands, skills or profiles on a blocking thread. A broken config does not hide them.
    ///
    /// What they say goes to the model, so `read` is told which files the sandbox would hide from it.
    pub async fn read_resources<T: Send + 'static>(
        &self,
        read: impl FnOnce(ResourceDirs, &dyn Fn(&std::path::Path) -> bool) -> T + Send + 'static,
    ) -> T {
        super::custom::read_resources(&self.methods.configs, &self.workspace, &self.env, read).await
    }
}
