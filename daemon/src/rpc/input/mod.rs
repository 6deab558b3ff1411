//! What a line that a person types means, so that it means the same in every client.

mod custom;
mod extensions;
mod mention;
mod report;
mod servers;
mod slash;
mod watch;

use std::{path::PathBuf, sync::Arc};

use reasonix_base::blocking;
use reasonix_config::Config;
use reasonix_context::shelves::ResourceDirs;
use reasonix_core::{Adjustment, UserCommand, UserMessage};
use reasonix_peers::PeerContext;
use reasonix_proto::{
    Environment, Problem, SessionId, SessionView,
    event::Image,
    input::{Effect, Excerpt, Welcome},
    method::{MemoryAdd, SessionInput, WorkspaceGet},
};
use reasonix_workspace::root_for;
pub use watch::watch;

use crate::{
    rpc::{Host, context, params, params::words},
    scheduler::NewSession,
    session::SessionRequest,
};

/// One line of input, and where it was typed.
struct Typed {
    host: Host,
    session: Option<SessionView>,
    workspace: PathBuf,
    env: Environment,
    images: Vec<Image>,
    excerpts: Vec<Excerpt>,
}

pub async fn welcome(host: Host, WorkspaceGet { workspace, env }: WorkspaceGet) -> Result<Welcome, Problem> {
    let (env, (workspace, config)) =
        (env.unwrap_or_else(reasonix_proto::environment), host.config_for(workspace).await?);
    let model = config.model(None, &env).map(|model| model.reference());
    let warnings = model
        .as_ref()
        .err()
        .map(|problem| format!("{problem}. {}", problem.hint))
        .or(config.ignored.clone())
        .into_iter()
        .collect();
    let needs_setup = config.needs_setup(&env);
    let typed =
        Typed { host, session: None, workspace: workspace.clone(), env, images: Vec::new(), excerpts: Vec::new() };
    Ok(Welcome {
        workspace,
        model: model.ok(),
        needs_setup,
        permission_mode: config.mode,
        warnings,
        commands: typed.commands().await,
    })
}

pub async fn input(
    host: Host,
    SessionInput { id, workspace, text, images, excerpts, env }: SessionInput,
) -> Result<Effect, Problem> {
    let text = words("message", text)?;
    let (session, workspace) = match id {
        Some(id) => host.view(id).await.map(|view| (Some(view.clone()), view.overview().workspace.clone()))?,
        None => (None, blocking(move || root_for(&workspace)).await?),
    };
    let (images, env) = (params::images(&host, images).await?, env.unwrap_or_else(reasonix_proto::environment));
    let mut typed = Typed { host, session, workspace, env, images, excerpts };
    let (name, arguments) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
    let effect = match text.split_at_checked(1).unwrap_or_default() {
        // A second slash makes it a path.
        ("/", _) if !name[1..].contains('/') => typed.slash(&name[1..], arguments.trim()).await,
        // With a bracket, it is a Markdown image.
        ("!", command) if !command.starts_with('[') || command.starts_with("[ ") || command.starts_with("[[ ") => {
            typed.order(UserCommand::Run(words("command", command.trim().into())?)).await.map(|()| Effect::default())
        }
        // A heading with its text, `#123` and `#[test]` are messages.
        ("#", note) if note.starts_with(|c: char| c.is_alphabetic() || c == ' ') && !note.trim().contains('\n') => {
            typed.note(note.trim()).await
        }
        _ => typed.say(text.clone(), Adjustment::default()).await,
    };
    // A session that was made for input which then failed has nothing in it.
    if let Some(made) = typed.session.as_ref().filter(|_| id.is_none() && effect.is_err()) {
        let _ = typed.host.send(made.id(), SessionRequest::Remove).await;
    }
    effect.map(|effect| Effect { session: typed.session.filter(|view| Some(view.id()) != id), ..effect })
}

fn told(text: impl Into<String>) -> Effect {
    Effect { text: Some(text.into()), ..Effect::default() }
}

impl Typed {
    /// Makes the session, if there is none yet.
    async fn begin(&mut self) -> Result<SessionId, Problem> {
        if let Some(view) = &self.session {
            return Ok(view.id());
        }
        let draft = NewSession { folder: self.workspace.clone(), env: Some(self.env.clone()), ..NewSession::default() };
        Ok(self.session.insert(self.host.create(draft).await?).id())
    }

    async fn order(&mut self, order: UserCommand) -> Result<(), Problem> {
        let id = self.begin().await?;
        self.session = Some(self.host.send(id, SessionRequest::Order(order, Some(self.env.clone()))).await?);
        Ok(())
    }

    async fn caller(&self) -> Result<Arc<PeerContext>, Problem> {
        let (workspace, config) = self.host.config_for(self.workspace.clone()).await?;
        let checkout = self.session.as_ref().and_then(|view| Some(view.goal()?.checkout.as_ref()?.path.clone()));
        let (session, root) = (self.session.as_ref().map(SessionView::id), checkout.unwrap_or(workspace.clone()));
        let config = config.with_lent(session.and_then(|id| self.host.board.lent_servers(id)).as_ref());
        Ok(Arc::new(PeerContext { session, workspace, root, config: Arc::new(config), env: self.env.clone() }))
    }

    async fn say(&mut self, text: String, adjustment: Adjustment) -> Result<Effect, Problem> {
        let (host, caller) = (self.host.clone(), self.caller().await?);
        let cap =
            reasonix_core::window::output_cap(self.session.as_ref().and_then(|view| view.overview().context.window));
        let words = UserMessage { text, images: std::mem::take(&mut self.images), notes: Vec::new() };
        let excerpts = std::mem::take(&mut self.excerpts);
        let attach = move || {
            mention::attach(words, excerpts, &caller.root, cap, &caller.config.redactor(&caller.env), &host.store.blobs)
        };
        let mut words = blocking(attach).await?;
        self.attach_resources(&mut words, cap).await?;
        self.send(words, adjustment).await
    }

    async fn send(&mut self, words: UserMessage, adjustment: Adjustment) -> Result<Effect, Problem> {
        // Someone is there to be asked, whichever client began the chat.
        self.order(UserCommand::Say(words, Adjustment { unattended: Some(false), ..adjustment }))
            .await
            .map(|()| Effect::default())
    }

    async fn note(&mut self, note: &str) -> Result<Effect, Problem> {
        let add = MemoryAdd {
            workspace: self.workspace.clone(),
            text: note.into(),
            name: None,
            description: None,
            scope: Default::default(),
            pinned: false,
        };
        let fact = context::remember(self.host.clone(), add).await?;
        // A session that has begun has its index already.
        if self.session.as_ref().is_some_and(|view| view.overview().steps > 0) {
            let news = format!("The user saved this to memory, as {}: {}", fact.name, fact.body);
            return self.order(UserCommand::Note(news)).await.map(|()| Effect::default());
        }
        Ok(told(format!("Remembered as {}.", report::plain(&fact.name))))
    }

    async fn on_shelves<T: Send + 'static>(&self, look: impl FnOnce(ResourceDirs) -> T + Send + 'static) -> T {
        let config = self
            .host
            .config_for(self.workspace.clone())
            .await
            .map_or_else(|_| Config::defaults(&self.host.places), |(_, config)| config);
        let home = self.env.get("HOME").map(PathBuf::from);
        let shelves = ResourceDirs::of(&self.host.places, &self.workspace, home, &config);
        blocking(move || look(shelves)).await
    }
}
