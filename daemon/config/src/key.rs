//! Finds a provider's key, and knows where it came from.

use std::{fmt, path::PathBuf};

use reasonix_proto::{Code, Environment, Problem};

use crate::{
    Config, ResolvedModel, keyring,
    model::{BASE_URL, OPTIONAL_KEY, filled},
    provider::ProviderConfig,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum KeySource {
    Client(String),
    Daemon(String),
    DotEnv(String, PathBuf),
    Keyring(String),
    /// It is being tried, and is not saved.
    Given,
    Config,
}

impl fmt::Display for KeySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Client(name) => write!(f, "{name} in your environment"),
            Self::Daemon(name) => write!(f, "{name} in the environment that the daemon was started with"),
            Self::DotEnv(name, path) => write!(f, "{name} in {}", path.display()),
            Self::Keyring(name) => write!(f, "{name} in the OS keyring"),
            Self::Given => f.write_str("what you entered"),
            Self::Config => f.write_str("`api_key` in the config"),
        }
    }
}

impl Config {
    pub(super) fn find_key(&self, provider: &ProviderConfig, env: &Environment) -> Option<(String, KeySource)> {
        let name = filled(provider.api_key_env.as_ref());
        let found = name.as_ref().and_then(|name| {
            // A key that stands beside one address is not for another.
            let fits = |url: Option<String>| name != OPTIONAL_KEY || filled(url).is_none_or(|url| provider.is_at(&url));
            let client = filled(env.get(name)).zip(Some(KeySource::Client(name.clone())));
            let daemon = || {
                let key = filled(std::env::var(name).ok()).filter(|_| fits(std::env::var(BASE_URL).ok()));
                key.zip(Some(KeySource::Daemon(name.clone())))
            };
            let saved = || {
                let key = filled(self.dotenv.get(name)).filter(|_| fits(self.dotenv.get(BASE_URL).cloned()));
                key.zip(self.dotenv_files.get(name).map(|file| KeySource::DotEnv(name.clone(), file.clone())))
            };
            client.or_else(daemon).or_else(saved)
        });
        // `rx setup` writes an entry for each key that it saves, so no other name costs a look in the keyring.
        let kept = || {
            let may_be_saved = !provider.is_preset || self.providers.iter().any(|own| own.api_key_env == name);
            let name = name.filter(|name| may_be_saved && name != OPTIONAL_KEY)?;
            keyring::get(&self.vault, &name).zip(Some(KeySource::Keyring(name)))
        };
        found.or(filled(provider.api_key.as_ref()).zip(Some(KeySource::Config))).or_else(kept)
    }

    pub(super) fn key(
        &self,
        provider: &ProviderConfig,
        env: &Environment,
    ) -> Result<Option<(String, KeySource)>, Problem> {
        match (self.find_key(provider, env), filled(provider.api_key_env.as_ref())) {
            (Some((key, source)), _) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => Err(Problem::new(
                Code::Config,
                format!("{source} has a space or a character that no key has"),
                "Copy the key again, without quotes.",
            )),
            (None, Some(name)) if name != OPTIONAL_KEY => Err(Problem::new(
                Code::Config,
                format!("provider {} has no key: {name} is not set", provider.name),
                format!("Run `rx setup`, export {name}, or add the line {name}=… to {}.", self.dotenv_path().display()),
            )),
            (key, _) => Ok(key),
        }
    }

    /// Why this model's key would be gone after a restart, and how to keep it.
    pub fn key_warning(&self, model: &ResolvedModel) -> Option<String> {
        let (_, KeySource::Client(name) | KeySource::Daemon(name)) = model.key.as_ref()? else { return None };
        (filled(self.dotenv.get(name)).is_none() && keyring::get(&self.vault, name).is_none()).then(|| {
            let path = self.dotenv_path();
            format!(
                "{name} is not saved, so after a restart the goal may wait for it. To save it, run `rx setup`, or add {name}=… to {}",
                path.display()
            )
        })
    }

    fn dotenv_path(&self) -> PathBuf {
        self.folder.join(".env")
    }
}
