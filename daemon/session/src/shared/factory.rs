//! Makes a new session: drafts it, stores it and has it started.

use std::sync::Arc;

use reasonix_base::{blocking, lock};
use reasonix_config::ResolvedModel;
use reasonix_core::rewind::locate;
use reasonix_peers::Peers;
use reasonix_proto::{Environment, EventKind, Problem, SessionId, SessionView, change::Target, event::Origin};
use reasonix_providers::Providers;
use reasonix_store::Store;
use tokio_util::task::TaskTracker;

use super::{
    batch::Screening,
    config_loader::ConfigLoader,
    directory::SessionDirectory,
    drafting::{Drafter, NewSession, SessionDraft, require_image_support},
    index::SessionIndex,
    loans::ClientLoans,
    mailbox::SessionRequest,
    screening::screen_message,
};
use crate::journal::Journal;

/// Makes chats, goals, subagents and forks.
pub struct SessionFactory {
    pub(super) store: Arc<Store>,
    pub(super) index: Arc<SessionIndex>,
    pub(super) directory: Arc<SessionDirectory>,
    pub(super) configs: ConfigLoader,
    pub(super) loans: Arc<ClientLoans>,
    pub(super) providers: Arc<Providers>,
    pub(super) peers: Arc<Peers>,
    pub(super) tasks: TaskTracker,
}

impl SessionFactory {
    /// Drafts a chat or a goal and starts it. `env` is the client's environment, and with none the daemon's own is used.
    pub async fn create(self: &Arc<Self>, new: NewSession, env: Option<Environment>) -> Result<SessionView, Problem> {
        self.start(self.draft(new, env).await?).await
    }

    /// Works a session out, and stores no log.
    pub async fn draft(&self, new: NewSession, env: Option<Environment>) -> Result<SessionDraft, Problem> {
        Box::pin(self.draft_with(self.drafter(&new, env).await?, new, Screening::Real)).await
    }

    /// Stores a session, starts its task, and gives its view once the task has had its first look at it.
    pub async fn start(self: &Arc<Self>, draft: SessionDraft) -> Result<SessionView, Problem> {
        self.directory.refuse_if_stopping()?;
        let this = self.clone();
        // This is done in one piece, which a client that hangs up cannot cut short.
        let stored = blocking(move || this.store_session(draft.origin, draft.events, draft.secrets)).await?;
        // The session is on disk, so it exists whatever its task answers.
        Ok(self.directory.send(stored.id(), SessionRequest::View(None)).await.unwrap_or(stored))
    }

    /// A drafter for the sessions that have the folder and the model of `new`.
    pub(super) async fn drafter(&self, new: &NewSession, env: Option<Environment>) -> Result<Arc<Drafter>, Problem> {
        self.directory.refuse_if_stopping()?;
        let folder = new.folder.clone();
        let client = self.configs.client_context(folder.clone(), env).await?;
        // A key in the keyring is known, and so can be kept out of the log, only once its model has been looked up.
        client.config.model(new.model.as_deref(), &client.env)?;
        let (store, directory, places) = (self.store.clone(), self.directory.clone(), self.configs.places().clone());
        blocking(move || Drafter::new(&folder, client, store, directory, places).map(Arc::new)).await
    }

    pub(super) async fn draft_with(
        &self,
        drafter: Arc<Drafter>,
        mut new: NewSession,
        screening: Screening,
    ) -> Result<SessionDraft, Problem> {
        let model = self.model_for(&new, &drafter).await?;
        let mut remarks = Vec::new();
        if let Some(text) = &mut new.text {
            drafter.redactor.redact(text);
            if screening == Screening::Real {
                remarks = screen_message(&self.peers, &drafter.client, text, 1).await?;
            }
        }
        blocking(move || drafter.draft(new, model, remarks)).await
    }

    /// Starts a chat that shares the history of `from`, up to just before `before` if that is given.
    pub async fn fork(self: &Arc<Self>, from: SessionId, before: Option<Target>) -> Result<SessionView, Problem> {
        let events = self.directory.events(from).await?;
        let limit = match before {
            Some(target) => locate(from, &events, target, false)?.0,
            None => u64::MAX,
        };
        let last_seq = events.iter().map(|event| event.seq).take_while(|seq| *seq <= limit).last().unwrap_or(0);
        let this = self.clone();
        let fork = blocking(move || this.directory.add(|id| Journal::fork(&this.store, id, from, last_seq))).await?;
        self.directory.send(fork.id(), SessionRequest::View(None)).await
    }

    /// Writes a new log that goes on with `events`, and has its task started.
    pub(crate) fn store_session(
        &self,
        origin: Origin,
        events: Vec<EventKind>,
        secrets: Environment,
    ) -> Result<SessionView, Problem> {
        self.directory.add(|id| {
            let events = [self.creation_of(id, origin)].into_iter().chain(events).collect();
            Journal::create(&self.store, id, events).inspect(|_| self.loans.keep_secrets(id, secrets))
        })
    }

    /// The first event of a session, which names the place of its worktree if it is to have one.
    pub(super) fn creation_of(&self, id: SessionId, mut origin: Origin) -> EventKind {
        if origin.goal.as_ref().is_some_and(|terms| terms.worktree) {
            origin.worktree = Some(self.store.worktree_folder(id));
        }
        EventKind::SessionCreated(origin.into())
    }

    /// The model's server is asked about it only if the session could not start without that.
    async fn model_for(&self, new: &NewSession, drafter: &Drafter) -> Result<Arc<ResolvedModel>, Problem> {
        let (needs_price, needs_vision) = (new.has_cap_on_money(&self.store), !new.images.is_empty());
        let (client, key) = (&drafter.client, (needs_price, needs_vision));
        if let Some(model) = lock(&drafter.models).get(&key) {
            return Ok(model.clone());
        }
        let mut model = client.config.model(new.model.as_deref(), &client.env)?;
        let extension = self.peers.extension_serving(&model, || client.clone());
        if extension.is_some() || needs_price && model.price.is_none() || needs_vision && model.vision.is_none() {
            self.providers.fill_in_facts(&mut model, extension, &Default::default()).await;
        }
        if needs_vision {
            require_image_support(&model)?;
        }
        Ok(lock(&drafter.models).entry(key).or_insert(Arc::new(model)).clone())
    }
}
