//! What a session works with besides its log: its client's environment, and the config in force.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use jiff::tz::TimeZone;
use reasonix_base::{Redactor, clock::time_zone_of, secrets::looks_secret};
use reasonix_config::{BASE_URL_VARIABLE, Config, ConfigStamp, LentServers, is_dotenv_name, secrets_in_dotenv};
use reasonix_core::ChangedFiles;
use reasonix_proto::{Environment, Problem, SessionId, event::Origin, socket::Places};
use reasonix_store::Blobs;
use reasonix_workspace::git::RepositoryAccess;

use crate::shared::{ClientLoans, ConfigLoader};

/// One session's variables, and its config, which follows the files.
pub struct SessionEnv {
    /// The part of the client's environment that is stored.
    stored: Environment,
    /// The provider keys and whatever else looked secret. They live only in memory.
    secrets: Environment,
    /// The names of the secrets that the user's own programs get. The others are provider keys, which no program gets.
    secrets_for_commands: Vec<String>,
    /// The secrets that the project's files have had before. They stay masked, since the files may only have moved.
    earlier_project_secrets: BTreeSet<(String, String)>,
    /// The time zone of the session's owner.
    pub zone: TimeZone,
    /// The last good config, or why there has been none.
    config: Result<Arc<Config>, Problem>,
    /// What is wrong with the config files now, until people have been told.
    config_problem: Option<Problem>,
    source: ConfigSource,
}

/// Where a session's config comes from, and how that stood when it was last read.
struct ConfigSource {
    loader: ConfigLoader,
    loans: Arc<ClientLoans>,
    session: SessionId,
    origin: Origin,
    stamp: ConfigStamp,
    lent_servers: Option<LentServers>,
}

impl ConfigSource {
    /// Looks at the files and the lent servers again, and returns whether any has changed.
    fn look_again(&mut self, last: Option<&Config>) -> bool {
        let stamp = self.loader.stamp(&self.origin.workspace, last);
        let lent_servers = self.loans.servers(self.session, self.origin.parent.as_ref());
        let has_changed = stamp != self.stamp
            || lent_servers.as_ref().map(Arc::as_ptr) != self.lent_servers.as_ref().map(Arc::as_ptr);
        (self.stamp, self.lent_servers) = (stamp, lent_servers);
        has_changed
    }

    fn load(&self) -> Result<Arc<Config>, Problem> {
        let config =
            Config::load(self.loader.places(), &self.origin.workspace, self.stamp.trusted_fingerprint.as_deref())?;
        Ok(Arc::new(config.with_lent_servers(self.lent_servers.as_ref())))
    }
}

impl SessionEnv {
    /// Reads files, so call it on a blocking thread.
    pub fn load(
        session: SessionId,
        origin: Origin,
        changed: &ChangedFiles,
        blobs: &Blobs,
        loader: ConfigLoader,
        loans: Arc<ClientLoans>,
    ) -> Self {
        let stored =
            blobs.get(origin.environment).and_then(|bytes| serde_json::from_slice(&bytes).map_err(Problem::internal));
        let stored = stored.unwrap_or_else(|problem| {
            tracing::warn!(%session, "{problem}; commands get the daemon's PATH and HOME");
            ["PATH", "HOME"].iter().filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?))).collect()
        });
        let mut source =
            ConfigSource { loader, loans, session, origin, stamp: ConfigStamp::default(), lent_servers: None };
        source.look_again(None);
        let dotenv_files = changed.kept.iter().filter(|(path, _)| path.rsplit('/').next().is_some_and(is_dotenv_name));
        let earlier_texts = dotenv_files.filter_map(|(_, (before, _))| blobs.get(before.as_ref()?.content).ok());
        Self {
            earlier_project_secrets: earlier_texts
                .flat_map(|bytes| secrets_in_dotenv(&String::from_utf8_lossy(&bytes)))
                .collect(),
            zone: time_zone_of(&stored),
            stored,
            secrets: source.loans.secrets(session),
            secrets_for_commands: source.origin.withheld.clone(),
            config: source.load(),
            config_problem: None,
            source,
        }
    }

    /// Takes up changes to the config files. A broken file leaves the last good config in force.
    pub fn refresh(&mut self) {
        if self.source.look_again(self.config.as_deref().ok()) {
            self.earlier_project_secrets
                .extend(self.config.iter().flat_map(|config| config.project_secrets()).cloned());
            match self.source.load() {
                Err(problem) if self.config.is_ok() => self.config_problem = Some(problem),
                loaded => self.config = loaded,
            }
        }
    }

    pub fn config(&self) -> Result<&Arc<Config>, Problem> {
        self.config.as_ref().map_err(Clone::clone)
    }

    pub(super) fn take_config_problem(&mut self) -> Option<Problem> {
        self.config_problem.take()
    }

    pub fn places(&self) -> &Arc<Places> {
        self.source.loader.places()
    }

    /// Every variable, provider keys included.
    pub fn with_secrets(&self) -> Environment {
        self.stored.iter().chain(&self.secrets).map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// What hooks and commands outside the sandbox get, which is no provider key under any name.
    pub fn for_commands(&self) -> Environment {
        let redactor = self.redactor();
        let mut env = self.with_secrets();
        env.retain(|name, value| {
            (self.stored.contains_key(name) || self.secrets_for_commands.contains(name))
                && !self.is_provider_key(name)
                && !redactor.finds_key(value)
        });
        if let Ok(config) = &self.config {
            let may_pass = |name: &String, value: &String| !looks_secret(name, value) || config.sandbox.passes(name);
            let given = config
                .project_variables
                .iter()
                .filter(|(name, value)| may_pass(name, value) && !self.is_provider_key(name));
            env.extend(given.map(|(name, value)| (name.clone(), value.clone())));
        }
        env
    }

    /// The names of the secrets that the model's commands do not get.
    pub fn withheld(&self) -> Vec<String> {
        self.secrets_for_commands.iter().filter(|name| self.is_withheld(name)).cloned().collect()
    }

    fn is_withheld(&self, name: &String) -> bool {
        self.secrets_for_commands.contains(name)
            && !self.config.as_ref().is_ok_and(|config| config.sandbox.passes(name))
    }

    /// What it takes to run git on the session's repository, as its owner would.
    pub fn repository(&self) -> RepositoryAccess {
        RepositoryAccess {
            checkout: self.source.origin.workspace.clone(),
            env: self.for_commands().into_iter().filter(|(name, _)| !self.is_withheld(name)).collect(),
            places: self.places().clone(),
            sandbox: self.config.as_ref().map(|config| config.sandbox.clone()).unwrap_or_default(),
        }
    }

    /// Knows every provider key that this session could send, and the secrets of its client and its project.
    pub fn redactor(&self) -> Redactor {
        let current = self.config.as_ref().map(|config| config.redactor(&self.secrets)).unwrap_or_default();
        current.with_secrets(self.earlier_project_secrets.iter().cloned())
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.stored.get("HOME").map(PathBuf::from)
    }

    pub fn secrets(&self) -> &Environment {
        &self.secrets
    }

    /// The variables that commands once had, and that a restart has lost.
    pub fn lost_variables(&self) -> Vec<&str> {
        self.secrets_for_commands
            .iter()
            .filter(|name| !self.secrets.contains_key(*name) && !self.is_withheld(name))
            .map(String::as_str)
            .collect()
    }

    /// Takes the provider keys that it lacks from the environment of a client that only watches.
    pub fn take_missing_keys(&mut self, env: Environment) {
        for (name, value) in env {
            if self.is_provider_key(&name) {
                self.secrets.entry(name).or_insert(value);
            }
        }
    }

    /// Takes new values for its keys and secrets from the environment of a person who sets it to work.
    pub fn renew_secrets(&mut self, mut env: Environment) {
        env.retain(|name, _| self.is_provider_key(name) || self.secrets_for_commands.contains(name));
        self.secrets.extend(env);
    }

    /// Takes another server address from a client, for a session that cannot reach its own. It lasts until a restart.
    pub fn take_server_address(&mut self, env: &Environment) {
        self.secrets.extend(env.get(BASE_URL_VARIABLE).map(|url| (BASE_URL_VARIABLE.into(), url.clone())));
    }

    /// Drops a key that the provider has refused, so that it no longer hides a better one in the config.
    pub fn forget_key(&mut self, name: &str) {
        self.secrets.remove(name);
    }

    fn is_provider_key(&self, name: &str) -> bool {
        self.config.as_ref().is_ok_and(|config| config.key_variable_names().any(|key| key == name))
    }
}

/// A session's repository, as its owner has it.
pub struct OwnersRepository {
    /// What it takes to run git there.
    pub access: RepositoryAccess,
    /// What the owner's own programs get outside the sandbox.
    pub env: Environment,
    /// Knows the owner's keys and secrets.
    pub redactor: Redactor,
}

/// The repository of a session that need not be loaded. `client_env` is newer than what the session has stored, and takes
/// its place. Call it on a blocking thread.
pub fn repository_of(
    session: &reasonix_core::Session,
    client_env: Option<Environment>,
    blobs: &Blobs,
    loader: ConfigLoader,
    loans: Arc<ClientLoans>,
) -> OwnersRepository {
    let mut env = SessionEnv::load(session.id, session.origin.clone(), &session.changed, blobs, loader, loans);
    if let Some(client_env) = client_env {
        let (secrets, stored): (Environment, _) =
            client_env.into_iter().partition(|(name, value)| looks_secret(name, value));
        (env.secrets_for_commands, env.stored) = (secrets.keys().cloned().collect(), stored);
        env.secrets.extend(secrets);
    }
    OwnersRepository { access: env.repository(), env: env.for_commands(), redactor: env.redactor() }
}
