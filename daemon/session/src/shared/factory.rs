//! Makes a new session, or says why it could not work before anything is stored.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use reasonix_base::{blocking, clock::now, files::resolve, paths::with_forward_slashes, secrets::looks_secret};
use reasonix_config::{Config, ResolvedModel};
use reasonix_context::test_command;
use reasonix_core::{host_text, rewind::locate};
use reasonix_peers::{PeerContext, Peers};
use reasonix_proto::{
    Code, Environment, EventKind, Problem, SessionId, SessionView,
    authority::{Authority, Mode},
    change::Target,
    event::{Image, NoticeKind, Origin},
    goal::Terms,
};
use reasonix_providers::Providers;
use reasonix_store::Store;
use reasonix_workspace::git::RepositoryAccess;

use super::{
    config_loader::ConfigLoader, directory::SessionDirectory, loans::ClientLoans, mailbox::SessionRequest,
    screening::screen_message, worktree_terms::WantedStart,
};
use crate::journal::Journal;

/// A session that is asked for. Whatever is `None` comes from the config.
#[derive(Default)]
pub struct NewSession {
    /// The client's folder, which is in the workspace.
    pub folder: PathBuf,
    /// The first message, or a goal's objective.
    pub text: Option<String>,
    /// The images that come with it.
    pub images: Vec<Image>,
    /// The client's environment. With none, the daemon's own is used.
    pub env: Option<Environment>,
    /// A reference to the model.
    pub model: Option<String>,
    /// How hard the model thinks.
    pub effort: Option<String>,
    /// Other folders to work in, which may be relative to `folder`.
    pub add_dirs: Vec<PathBuf>,
    /// Whether it starts in plan mode.
    pub plan: bool,
    /// The permission mode.
    pub mode: Option<Mode>,
    /// Whether a call that would need a person is refused instead.
    pub unattended: Option<bool>,
    /// The terms of a goal. With none, the session is a chat.
    pub goal: Option<Terms>,
    /// Whether the goal is to be reviewed.
    pub review: Option<bool>,
    /// What the goal's worktree is to start from, unless its terms say so already.
    pub start: WantedStart,
    /// What the caller has to warn the session's owner of.
    pub warnings: Vec<String>,
}

/// Makes chats, goals, subagents and forks.
pub struct SessionFactory {
    pub(super) store: Arc<Store>,
    pub(super) directory: Arc<SessionDirectory>,
    pub(super) configs: ConfigLoader,
    pub(super) loans: Arc<ClientLoans>,
    pub(super) providers: Arc<Providers>,
    pub(super) peers: Arc<Peers>,
}

impl SessionFactory {
    /// Stores a new chat or goal, starts its task, and gives its view once the task has had its first look at it.
    pub async fn create(self: &Arc<Self>, mut new: NewSession) -> Result<SessionView, Problem> {
        self.directory.refuse_if_stopping()?;
        let client = self.configs.client_context(new.folder.clone(), new.env.take()).await?;
        let model = self.model_for(&new, &client).await?;
        let mut remarks: Vec<_> = client.config.warnings().map(|text| EventKind::Warning { text }).collect();
        if let Some(text) = &mut new.text {
            client.config.redactor(&client.env).redact(text);
            remarks.extend(screen_message(&self.peers, &client, text, 1).await?);
        }
        let this = self.clone();
        // This is done in one piece, which a client that hangs up cannot cut short.
        let stored = blocking(move || this.store_new(new, &client, &model, remarks)).await?;
        // The session is on disk, so it exists whatever its task answers.
        Ok(self.directory.send(stored.id(), SessionRequest::View(None)).await.unwrap_or(stored))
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
        mut origin: Origin,
        events: Vec<EventKind>,
        secrets: Environment,
    ) -> Result<SessionView, Problem> {
        self.directory.add(|id| {
            if origin.goal.as_ref().is_some_and(|terms| terms.worktree) {
                origin.worktree = Some(self.store.worktree_folder(id));
            }
            let events = [EventKind::SessionCreated(origin.into())].into_iter().chain(events).collect();
            Journal::create(&self.store, id, events).inspect(|_| self.loans.keep_secrets(id, secrets))
        })
    }

    /// The model's server is asked about it only if the session could not start without that.
    async fn model_for(&self, new: &NewSession, client: &Arc<PeerContext>) -> Result<ResolvedModel, Problem> {
        let mut model = client.config.model(new.model.as_deref(), &client.env)?;
        let needs_price = new.goal.as_ref().is_some_and(|terms| terms.budget.is_some());
        let needs_vision = !new.images.is_empty();
        let extension = self.peers.extension_serving(&model, || client.clone());
        if extension.is_some() || needs_price && model.price.is_none() || needs_vision && model.vision.is_none() {
            self.providers.fill_in_facts(&mut model, extension, &Default::default()).await;
        }
        if needs_vision {
            require_image_support(&model)?;
        }
        Ok(model)
    }

    fn store_new(
        &self,
        new: NewSession,
        client: &PeerContext,
        model: &ResolvedModel,
        remarks: Vec<EventKind>,
    ) -> Result<SessionView, Problem> {
        let (workspace, config) = (&client.workspace, &*client.config);
        let redactor = config.redactor(&client.env);
        let mut warnings = new.warnings;
        let added_folders =
            new.add_dirs.iter().map(|name| added_folder(name, &new.folder, &client.env)).collect::<Result<_, _>>()?;
        let mut goal = new
            .goal
            .map(|terms| completed_terms(terms, config, model, subfolder_of(&new.folder, workspace)))
            .transpose()?;
        if let Some(terms) = &mut goal {
            terms.review = new.review.unwrap_or(config.review);
            if terms.land.is_some() && terms.verify.is_none() {
                let hint = "Give it one with --verify.";
                return Err(Problem::new(
                    Code::InvalidParams,
                    "a goal lands by itself only once it is verified, so it needs a check",
                    hint,
                ));
            }
            terms.escalate = second_model(terms, model, client)?;
            let evident = || test_command::evident_in(&new.folder, workspace).map(String::from);
            terms.suggested_check = if terms.verify.is_some() { None } else { evident() };
        }
        if let Some(terms) = goal.as_mut().filter(|terms| terms.worktree && terms.starts_from.is_none()) {
            let (env, places) = (config.without_keys(&client.env), self.configs.places().clone());
            let access = RepositoryAccess { checkout: workspace.clone(), env, places, sandbox: config.sandbox.clone() };
            let (start, warning) = new.start.note(access, terms.land.as_deref(), &self.store.blobs, &redactor)?;
            terms.starts_from = Some(start);
            warnings.extend(warning);
        }
        let mut events = Vec::from_iter(new.text.map(|text| EventKind::UserMessage { text, images: new.images }));
        if let Some(terms) = &goal {
            events.push(EventKind::notice(NoticeKind::Briefing, host_text::briefing(terms)));
            warnings.splice(..0, config.key_warning(model));
            warnings.extend(self.predecessor_warning(terms, workspace));
        }
        if let Some(effort) = new.effort.filter(|effort| effort != "auto") {
            events.push(EventKind::EffortChanged { effort: Some(effort) });
        }
        events.extend(warnings.into_iter().map(|text| EventKind::Warning { text }).chain(remarks));

        let is_provider_key =
            |name: &str, value: &str| config.key_variable_names().any(|key| key == name) || redactor.finds_key(value);
        let (secrets, storable): (Environment, Environment) = client
            .env
            .clone()
            .into_iter()
            .partition(|(name, value)| is_provider_key(name, value) || looks_secret(name, value));
        let withheld =
            secrets.iter().filter(|(name, value)| !is_provider_key(name, value)).map(|(name, _)| name.clone());
        let origin = Origin {
            workspace: workspace.clone(),
            worktree: None,
            model: model.reference(),
            currency: model.currency(),
            environment: self.store.blobs.put(&serde_json::to_vec(&storable).map_err(Problem::internal)?)?,
            withheld: withheld.collect(),
            added_folders,
            authority: Authority {
                permission_mode: new.mode.unwrap_or(config.mode),
                unattended: new.unattended.unwrap_or(config.unattended && goal.is_some()),
                plan: new.plan,
            },
            goal,
            parent: None,
            role: None,
        };
        self.store_session(origin, events, secrets)
    }

    /// Says so if a goal will not find the work of the one that it follows.
    fn predecessor_warning(&self, terms: &Terms, workspace: &Path) -> Option<String> {
        let id = terms.after?;
        let predecessor = self.directory.peek(id).filter(|view| view.overview().workspace == workspace)?;
        match (predecessor.goal()?.terms.worktree, terms.worktree) {
            (true, false) => Some(format!(
                "goal {id} works in a worktree, so this goal sees its changes only if you apply them first. With --worktree it would start from them"
            )),
            (false, true) => Some(format!(
                "goal {id} works in place, so this goal's worktree has its changes only if you commit them first"
            )),
            _ => None,
        }
    }
}

/// Fills in the config's defaults, and refuses terms that could not be kept.
fn completed_terms(
    mut terms: Terms,
    config: &Config,
    model: &ResolvedModel,
    subfolder: Option<String>,
) -> Result<Terms, Problem> {
    if terms.budget.is_some() && model.price.is_none() {
        return Err(Problem::unpriced(&model.reference()));
    }
    if terms.off_peak && model.price().and_then(|price| price.off_peak.as_ref()?.next_off_peak(now())).is_none() {
        let hint = "Give its provider `off_peak` in the config, or pick a time with --at.";
        return Err(Problem::new(Code::Config, format!("{} has no off-peak hours", model.reference()), hint));
    }
    // A command that was typed runs where it was typed, and one from the config at the root, where that config is.
    if subfolder.is_some() {
        terms.verify_in = terms.verify.as_ref().and(subfolder.clone());
        terms.setup_in = terms.setup.as_ref().and(subfolder.clone());
        terms.subfolder = subfolder;
    }
    let setup = if terms.worktree {
        terms.setup.or(config.setup.clone())
    } else if terms.setup.is_some() {
        return Err(Problem::new(Code::InvalidParams, "a set-up command prepares a worktree", "Add --worktree."));
    } else {
        None
    };
    Ok(Terms { verify: terms.verify.or(config.verify.clone()), setup, ..terms })
}

/// The full name of the model that a goal goes to after a failed attempt, if it has one.
fn second_model(terms: &Terms, first: &ResolvedModel, client: &PeerContext) -> Result<Option<String>, Problem> {
    let Some(name) = terms.escalate.as_ref().or(client.config.escalate.as_ref()) else { return Ok(None) };
    let second = client.config.model(Some(name), &client.env)?;
    if terms.budget.is_some() && second.price.is_some() && second.currency() != first.currency() {
        return Err(Problem::unpriced(&second.reference()));
    }
    // The config's model is no stronger than itself.
    Ok(Some(second.reference()).filter(|second| terms.escalate.is_some() || *second != first.reference()))
}

/// Where a folder that a person has added is.
fn added_folder(name: &Path, client_folder: &Path, env: &Environment) -> Result<PathBuf, Problem> {
    let home = env.get("HOME").map(Path::new);
    let path = client_folder.join(reasonix_base::paths::expand_home(&name.to_string_lossy(), home));
    let folder = resolve(&path).ok().filter(|folder| folder.is_dir()).ok_or_else(|| {
        Problem::new(
            Code::NotFound,
            format!("there is no folder {}", path.display()),
            "Give --add-dir a folder that exists.",
        )
    })?;
    if home.and_then(|home| resolve(home).ok()).is_some_and(|home| home.starts_with(&folder)) {
        let hint = "Add the folder in it that the work needs. To only read it, use `allow_read` under [sandbox].";
        return Err(Problem::new(Code::InvalidParams, format!("{} contains your home folder", folder.display()), hint));
    }
    Ok(folder)
}

/// The path from the workspace's root to a client's folder, unless they are the same.
fn subfolder_of(folder: &Path, workspace: &Path) -> Option<String> {
    let inner = with_forward_slashes(resolve(folder).ok()?.strip_prefix(workspace).ok()?);
    (!inner.is_empty()).then_some(inner)
}

/// Refuses a model that is not known to take images.
pub(crate) fn require_image_support(model: &ResolvedModel) -> Result<(), Problem> {
    let name = model.reference();
    let hint = "Choose a model that does with --model; `rx models` shows which.";
    match model.vision.map(|vision| vision.value) {
        Some(true) => Ok(()),
        Some(false) => Err(Problem::new(Code::Config, format!("{name} does not take images"), hint)),
        None => Err(Problem::new(
            Code::Config,
            format!("{name} is not known to take images"),
            format!("If it does, set `vision = true` for its provider. {hint}"),
        )),
    }
}
