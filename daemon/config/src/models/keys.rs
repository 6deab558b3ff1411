//! Finds a provider's key, and keeps all such keys away from programs and out of text.

use std::path::PathBuf;

use reasonix_base::Redactor;
use reasonix_proto::{Code, Environment, Problem};

use super::{
    from_environment::{BASE_URL_VARIABLE, OPTIONAL_KEY_VARIABLE},
    key_source::KeySource,
    resolved_model::ResolvedModel,
};
use crate::{config::Config, dotenv::DOTENV, keyring, provider::ProviderConfig, values::non_blank};

/// Variables that hold a provider's key, even if no configured provider names them.
const WELL_KNOWN_KEY_VARIABLES: [&str; 5] =
    [OPTIONAL_KEY_VARIABLE, "DEEPSEEK_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"];

impl Config {
    /// The key to send to `provider`, if it takes one. It is an error if the key is missing, or cannot be a key.
    pub(super) fn usable_key(
        &self,
        provider: &ProviderConfig,
        env: &Environment,
    ) -> Result<Option<(String, KeySource)>, Problem> {
        match (self.find_key(provider, env), non_blank(provider.api_key_env.as_ref())) {
            (Some((key, source)), _) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => Err(Problem::new(
                Code::Config,
                format!("{source} has a space or a character that no key has"),
                "Copy the key again, without quotes.",
            )),
            (None, Some(name)) if name != OPTIONAL_KEY_VARIABLE => Err(Problem::new(
                Code::Config,
                format!("provider {} has no key: {name} is not set", provider.name),
                format!("Run `rx setup`, export {name}, or add the line {name}=… to {}.", self.dotenv_path().display()),
            )),
            (key, _) => Ok(key),
        }
    }

    /// Looks in the provider's variable, then at its `api_key`, then in the keyring.
    pub(super) fn find_key(&self, provider: &ProviderConfig, env: &Environment) -> Option<(String, KeySource)> {
        let variable = non_blank(provider.api_key_env.as_ref());
        (variable.as_deref().and_then(|name| self.key_in_variable(name, provider, env)))
            .or_else(|| Some((non_blank(provider.api_key.as_ref())?, KeySource::Config)))
            .or_else(|| self.key_in_keyring(variable?, provider))
    }

    /// Looks in the session's environment, then in the daemon's, then in the user's `.env`.
    fn key_in_variable(&self, name: &str, provider: &ProviderConfig, env: &Environment) -> Option<(String, KeySource)> {
        // A `REASONIX_API_KEY` that stands beside a `REASONIX_BASE_URL` is only for that server.
        let is_for_provider = |url_beside_it: Option<&str>| {
            name != OPTIONAL_KEY_VARIABLE || non_blank(url_beside_it).is_none_or(|url| provider.is_at(&url))
        };
        if let Some(key) = non_blank(env.get(name)) {
            return Some((key, KeySource::Client(name.into())));
        }
        if let Some(key) = non_blank(std::env::var(name).ok())
            && is_for_provider(std::env::var(BASE_URL_VARIABLE).ok().as_deref())
        {
            return Some((key, KeySource::Daemon(name.into())));
        }
        if let Some(saved) = self.user_dotenv.get(name)
            && let Some(key) = non_blank(Some(&saved.value))
            && is_for_provider(self.user_dotenv_value(BASE_URL_VARIABLE))
        {
            return Some((key, KeySource::DotEnv(name.into(), saved.file.clone())));
        }
        None
    }

    fn key_in_keyring(&self, name: String, provider: &ProviderConfig) -> Option<(String, KeySource)> {
        // `rx setup` puts a provider in the config for each key that it saves, so no other name is worth the look,
        // which may put up a prompt.
        let is_in_config =
            !provider.is_preset || self.providers.iter().any(|other| other.api_key_env.as_ref() == Some(&name));
        if !is_in_config || name == OPTIONAL_KEY_VARIABLE {
            return None;
        }
        Some((keyring::get(&self.keyring_service, &name)?, KeySource::Keyring(name)))
    }

    /// If this model's key would be gone after a restart, a warning that says how to keep it.
    pub fn key_warning(&self, model: &ResolvedModel) -> Option<String> {
        let (_, KeySource::Client(name) | KeySource::Daemon(name)) = model.key.as_ref()? else { return None };
        if non_blank(self.user_dotenv_value(name)).is_some() || keyring::get(&self.keyring_service, name).is_some() {
            return None;
        }
        Some(format!(
            "{name} is not saved, so after a restart the goal may wait for it. To save it, run `rx setup`, or add {name}=… to {}",
            self.dotenv_path().display()
        ))
    }

    fn dotenv_path(&self) -> PathBuf {
        self.config_folder.join(DOTENV)
    }

    /// The names of the variables that hold provider keys.
    pub fn key_variable_names(&self) -> impl Iterator<Item = &str> {
        self.providers.iter().filter_map(|provider| provider.api_key_env.as_deref()).chain(WELL_KNOWN_KEY_VARIABLES)
    }

    /// A client's environment as programs get it: without any provider key, under whatever name.
    pub fn without_keys(&self, env: &Environment) -> Environment {
        let redactor = self.redactor(env);
        let mut env = env.clone();
        env.retain(|name, value| {
            self.key_variable_names().all(|key_name| key_name != name) && !redactor.finds_key(value)
        });
        env
    }

    /// The secret values in the project's own files, each after its variable's name.
    pub fn project_secrets(&self) -> &[(String, String)] {
        &self.project_secrets.values
    }

    /// A redactor for every key that this config could send for a session with this environment, and for the secrets in
    /// that environment and in the project's `.env` files.
    pub fn redactor(&self, env: &Environment) -> Redactor {
        let values_of =
            |name| [env.get(name).cloned(), std::env::var(name).ok(), self.user_dotenv_value(name).map(String::from)];
        let in_variables = self.key_variable_names().flat_map(values_of).flatten();
        let in_files = self.providers.iter().filter_map(|provider| provider.api_key.clone());
        let keys = in_variables.chain(in_files).chain(keyring::cached_keys()).map(|key| key.trim().to_owned());
        // Local servers take a placeholder such as `ollama`, which is also a word in people's code.
        let is_real = |key: &String| key.len() >= 11 || (key.len() >= 8 && key.contains(|c: char| c.is_ascii_digit()));
        let of_client = env.iter().flat_map(|(name, value)| reasonix_base::secrets::values_to_mask(name, value));
        Redactor::new(keys.filter(is_real)).with_secrets(self.project_secrets.values.iter().cloned().chain(of_client))
    }
}
