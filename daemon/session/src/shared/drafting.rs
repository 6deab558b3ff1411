//! Works out all that a new session is to be, or says why it could not work, before anything is stored.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
};

use jiff::tz::TimeZone;
use reasonix_base::{
    Redactor,
    clock::{now, time_zone_of},
    files::resolve,
    lock,
    paths::with_forward_slashes,
    secrets::looks_secret,
};
use reasonix_config::{Config, ResolvedModel};
use reasonix_context::test_command;
use reasonix_core::{Session, host_text};
use reasonix_peers::PeerContext;
use reasonix_proto::{
    BlobId, Code, Environment, EventKind, Problem, SessionId,
    authority::{Authority, Mode},
    event::{Image, NoticeKind, Origin},
    goal::{StartingPoint, Terms},
    socket::Places,
};
use reasonix_store::Store;
use reasonix_workspace::git::RepositoryAccess;

use super::{directory::SessionDirectory, worktree_terms::WantedStart};

/// A session that is asked for. Whatever is `None` comes from the config.
#[derive(Default)]
pub struct NewSession {
    /// The client's folder, which is in the workspace.
    pub folder: PathBuf,
    /// The first message, or a goal's objective.
    pub text: Option<String>,
    /// The images that come with it.
    pub images: Vec<Image>,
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
    /// Whether its group is about to be given a budget.
    pub has_new_group_budget: bool,
    /// Whether the goal is to be reviewed.
    pub review: Option<bool>,
    /// What the goal's worktree is to start from, unless its terms say so already.
    pub start: WantedStart,
    /// What the caller has to warn the session's owner of.
    pub warnings: Vec<String>,
}

impl NewSession {
    /// A goal with these terms, and otherwise as `earlier` is.
    pub fn like(earlier: &Session, terms: Terms) -> Self {
        Self {
            folder: earlier.origin.workspace.clone(),
            text: Some(earlier.first_message().into()),
            model: Some(earlier.model_choice.lasting().model.clone()),
            effort: earlier.model_choice.effort.clone(),
            add_dirs: earlier.origin.added_folders.clone(),
            plan: earlier.origin.authority.plan,
            mode: Some(earlier.authority.permission_mode),
            unattended: Some(earlier.authority.unattended),
            review: Some(terms.review),
            goal: Some(terms),
            ..Self::default()
        }
    }

    /// Whether a budget is to be kept, so that its model must have a price.
    pub(super) fn has_cap_on_money(&self, store: &Store) -> bool {
        let has_budget = |group: &String| self.has_new_group_budget || store.ledger.group(group).budget.is_some();
        self.goal.as_ref().is_some_and(|terms| terms.budget.is_some() || terms.group.as_ref().is_some_and(has_budget))
    }
}

/// A session that has been worked out, and has no id and no log yet.
pub struct SessionDraft {
    /// What its first event is to say.
    pub origin: Origin,
    /// Its model.
    pub model: Arc<ResolvedModel>,
    /// The events that follow the first.
    pub(super) events: Vec<EventKind>,
    pub(super) secrets: Environment,
    pub(super) zone: TimeZone,
}

impl SessionDraft {
    /// Its first message, as it will be stored.
    pub fn objective(&self) -> &str {
        match self.events.first() {
            Some(EventKind::UserMessage { text, .. }) => text,
            _ => "",
        }
    }

    /// What its owner is to be warned of.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.events
            .iter()
            .filter_map(|event| if let EventKind::Warning { text } = event { Some(text.clone()) } else { None })
    }
}

/// Drafts the sessions that one client asks for with one folder and one model, and does only once what they have in common.
pub(super) struct Drafter {
    pub client: Arc<PeerContext>,
    pub redactor: Redactor,
    /// Their model, by whether the price and the support for images must be known.
    pub models: Mutex<HashMap<(bool, bool), Arc<ResolvedModel>>>,
    store: Arc<Store>,
    directory: Arc<SessionDirectory>,
    places: Arc<Places>,
    subfolder: Option<String>,
    /// The part of the client's environment that may be stored.
    environment: BlobId,
    secrets: Environment,
    /// The names of the secrets that are no provider's key.
    withheld: Vec<String>,
    evident_check: OnceLock<Option<String>>,
    /// Each starting point with its warning, by what was wanted and the branch to land on.
    starts: Mutex<HashMap<(WantedStart, Option<String>), NotedStart>>,
}

type NotedStart = (StartingPoint, Option<String>);

impl Drafter {
    pub fn new(
        folder: &Path,
        client: Arc<PeerContext>,
        store: Arc<Store>,
        directory: Arc<SessionDirectory>,
        places: Arc<Places>,
    ) -> Result<Self, Problem> {
        let redactor = client.config.redactor(&client.env);
        let is_provider_key = |name: &str, value: &str| {
            client.config.key_variable_names().any(|key| key == name) || redactor.finds_key(value)
        };
        let (secrets, storable): (Environment, Environment) = client
            .env
            .clone()
            .into_iter()
            .partition(|(name, value)| is_provider_key(name, value) || looks_secret(name, value));
        let withheld = secrets
            .iter()
            .filter(|(name, value)| !is_provider_key(name, value))
            .map(|(name, _)| name.clone())
            .collect();
        Ok(Self {
            environment: store.blobs.put(&serde_json::to_vec(&storable).map_err(Problem::internal)?)?,
            subfolder: subfolder_of(folder, &client.workspace),
            models: Mutex::default(),
            evident_check: OnceLock::new(),
            starts: Mutex::default(),
            client,
            redactor,
            store,
            directory,
            places,
            secrets,
            withheld,
        })
    }

    /// `remarks` are the events that hooks and extensions have added to the first message.
    pub fn draft(
        &self,
        mut new: NewSession,
        model: Arc<ResolvedModel>,
        remarks: Vec<EventKind>,
    ) -> Result<SessionDraft, Problem> {
        let PeerContext { workspace, config, env, .. } = &*self.client;
        if new.has_cap_on_money(&self.store) && model.price.is_none() {
            return Err(Problem::unpriced(&model.reference()));
        }
        let added_folders =
            new.add_dirs.iter().map(|name| added_folder(name, &new.folder, env)).collect::<Result<_, _>>()?;
        let goal = new.goal.take().map(|terms| self.terms_of(terms, &mut new, &model)).transpose()?;
        let mut warnings = new.warnings;
        let mut events = Vec::from_iter(new.text.map(|text| EventKind::UserMessage { text, images: new.images }));
        if let Some(terms) = &goal {
            events.push(EventKind::notice(NoticeKind::Briefing, host_text::briefing(terms)));
            warnings.splice(..0, config.key_warning(&model));
            warnings.extend(terms.predecessors().filter_map(|id| self.predecessor_warning(terms, id)));
        }
        if let Some(effort) = new.effort.filter(|effort| effort != "auto") {
            events.push(EventKind::EffortChanged { effort: Some(effort) });
        }
        events.extend(
            warnings
                .into_iter()
                .chain(config.warnings())
                .chain(config.unset_server_variables(env))
                .map(|text| EventKind::Warning { text })
                .chain(remarks),
        );
        let origin = Origin {
            workspace: workspace.clone(),
            worktree: None,
            model: model.reference(),
            currency: model.currency(),
            environment: self.environment,
            withheld: self.withheld.clone(),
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
        Ok(SessionDraft { origin, model, events, secrets: self.secrets.clone(), zone: time_zone_of(env) })
    }

    /// The goal's terms, with what the config and the repository add to them.
    fn terms_of(&self, asked: Terms, new: &mut NewSession, model: &ResolvedModel) -> Result<Terms, Problem> {
        let PeerContext { workspace, config, .. } = &*self.client;
        let mut terms = completed_terms(asked, config, model, self.subfolder.clone())?;
        terms.review = new.review.unwrap_or(config.review);
        if terms.land.is_some() && terms.verify.is_none() {
            let message = "a goal lands by itself only once it is verified, so it needs a check";
            return Err(Problem::new(Code::InvalidParams, message, "Give it one with --verify."));
        }
        terms.escalate = second_model(&terms, model, &self.client)?;
        let evident = || test_command::evident_in(&new.folder, workspace).map(String::from);
        terms.suggested_check =
            if terms.verify.is_some() { None } else { self.evident_check.get_or_init(evident).clone() };
        if terms.worktree && terms.starts_from.is_none() {
            let (start, warning) = self.starting_point(&new.start, terms.land.as_deref())?;
            terms.starts_from = Some(start);
            new.warnings.extend(warning);
        }
        Ok(terms)
    }

    fn starting_point(&self, wanted: &WantedStart, land: Option<&str>) -> Result<NotedStart, Problem> {
        let key = (wanted.clone(), land.map(String::from));
        if let Some(noted) = lock(&self.starts).get(&key) {
            return Ok(noted.clone());
        }
        let PeerContext { workspace, config, env, .. } = &*self.client;
        let (env, places) = (config.without_keys(env), self.places.clone());
        let access = RepositoryAccess { checkout: workspace.clone(), env, places, sandbox: config.sandbox.clone() };
        let noted = wanted.note(access, land, &self.store.blobs, &self.redactor)?;
        Ok(lock(&self.starts).entry(key).or_insert(noted).clone())
    }

    /// Says so if a goal will not find the work of the one that it follows.
    fn predecessor_warning(&self, terms: &Terms, id: SessionId) -> Option<String> {
        let workspace = &self.client.workspace;
        let predecessor = self.directory.peek(id).filter(|view| view.overview().workspace == *workspace)?;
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
