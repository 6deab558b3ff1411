//! What a session works with besides its log: its client's environment, and the config in force.

use std::{path::PathBuf, sync::Arc};

use jiff::tz::TimeZone;
use reasonix_base::{Redactor, clock::zone_of};
use reasonix_config::{BASE_URL, Config, ConfigStamp, LentServers, looks_secret};
use reasonix_proto::{Environment, Problem, SessionId, event::Origin};

use crate::scheduler::Scheduler;

pub struct SessionEnv {
    session: SessionId,
    workspace: PathBuf,
    /// The part of the environment that is stored.
    plain: Environment,
    /// The rest, which lives only in memory.
    secret: Environment,
    withheld: Vec<String>,
    pub zone: TimeZone,
    stamp: ConfigStamp,
    lent: Option<LentServers>,
    /// The last good config, or why there has been none.
    config: Result<Arc<Config>, Problem>,
    /// What is wrong with the config files now, if nobody has been told yet.
    pub complaint: Option<Problem>,
}

/// A client's environment, parted by what may be stored.
pub struct Parted {
    pub plain: Environment,
    pub secret: Environment,
    /// Names in `secret` that commands get. The others are provider keys.
    pub withheld: Vec<String>,
}

pub fn part(env: Environment, config: &Config) -> Parted {
    let redactor = config.redactor(&env);
    let is_key = |name: &str, value: &str| config.key_names().any(|key| key == name) || redactor.finds(value);
    let (secret, plain): (Environment, Environment) =
        env.into_iter().partition(|(name, value)| is_key(name, value) || looks_secret(name, value));
    let withheld = secret.iter().filter(|(name, value)| !is_key(name, value)).map(|(name, _)| name.clone()).collect();
    Parted { plain, secret, withheld }
}

impl SessionEnv {
    pub fn load(host: &Scheduler, session: SessionId, origin: &Origin, secret: Environment) -> Self {
        let stored = host
            .store
            .blobs
            .get(origin.environment)
            .and_then(|bytes| serde_json::from_slice(&bytes).map_err(Problem::internal));
        let plain = stored.unwrap_or_else(|problem| {
            tracing::warn!("{problem}; commands get the daemon's PATH and HOME");
            ["PATH", "HOME"].iter().filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?))).collect()
        });
        let stamp =
            ConfigStamp::take(&host.places, &origin.workspace, host.store.ledger.trusted(&origin.workspace), None);
        let (lent, config) =
            (host.board.lent_servers(session), Config::load(&host.places, &origin.workspace, stamp.trusted.as_deref()));
        Self {
            config: config.map(|config| Arc::new(config.with_lent(lent.as_ref()))),
            session,
            lent,
            stamp,
            workspace: origin.workspace.clone(),
            withheld: origin.withheld.clone(),
            complaint: None,
            zone: zone_of(&plain),
            plain,
            secret,
        }
    }

    /// Takes up changes to the config files. A broken file leaves the last good config in force.
    pub fn refresh(&mut self, host: &Scheduler) {
        let stamp = ConfigStamp::take(
            &host.places,
            &self.workspace,
            host.store.ledger.trusted(&self.workspace),
            self.config.as_deref().ok(),
        );
        let lent = host.board.lent_servers(self.session);
        if stamp != self.stamp || lent.as_ref().map(Arc::as_ptr) != self.lent.as_ref().map(Arc::as_ptr) {
            (self.stamp, self.lent) = (stamp, lent);
            let loaded = Config::load(&host.places, &self.workspace, self.stamp.trusted.as_deref());
            match loaded.map(|config| Arc::new(config.with_lent(self.lent.as_ref()))) {
                Err(problem) if self.config.is_ok() => self.complaint = Some(problem),
                loaded => self.config = loaded,
            }
        }
    }

    pub fn config(&self) -> Result<&Arc<Config>, Problem> {
        self.config.as_ref().map_err(Clone::clone)
    }

    /// Everything, keys included.
    pub fn whole_env(&self) -> Environment {
        self.plain.iter().chain(&self.secret).map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// What commands get: no provider key, under whatever name.
    pub fn command_env(&self) -> Environment {
        let (mut env, redactor) = (self.whole_env(), self.redactor());
        env.retain(|name, value| {
            (self.plain.contains_key(name) || self.withheld.contains(name))
                && !self.is_key(name)
                && !redactor.finds(value)
        });
        env
    }

    pub fn redactor(&self) -> Redactor {
        self.config.as_ref().map(|config| config.redactor(&self.secret)).unwrap_or_default()
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.plain.get("HOME").map(PathBuf::from)
    }

    pub fn secret(&self) -> &Environment {
        &self.secret
    }

    /// Variables that commands once had and no longer do.
    pub fn lost(&self) -> Vec<&str> {
        self.withheld.iter().filter(|name| !self.secret.contains_key(*name)).map(String::as_str).collect()
    }

    /// Takes the provider keys that it lacks, from a client that only watches.
    pub fn borrow_keys(&mut self, env: Environment) {
        for (name, value) in env {
            if self.is_key(&name) {
                self.secret.entry(name).or_insert(value);
            }
        }
    }

    /// Takes new values for its keys and secrets, from a person who sets it to work.
    pub fn renew(&mut self, mut env: Environment) {
        env.retain(|name, _| self.is_key(name) || self.withheld.contains(name));
        self.secret.extend(env);
    }

    /// Takes another server address for a session that cannot reach its own. It lasts until a restart.
    pub fn redirect(&mut self, env: &Environment) {
        self.secret.extend(env.get(BASE_URL).map(|url| (BASE_URL.into(), url.clone())));
    }

    /// Drops a key that was refused, so that it no longer hides a better one in the config.
    pub fn forget_key(&mut self, name: &str) {
        self.secret.remove(name);
    }

    fn is_key(&self, name: &str) -> bool {
        self.config.as_ref().is_ok_and(|config| config.key_names().any(|key| key == name))
    }
}
