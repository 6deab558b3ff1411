//! Knows which variables are secret, and keeps provider keys out of text.

use reasonix_base::Redactor;
use reasonix_proto::Environment;

use crate::{Config, model::OPTIONAL_KEY};

const WELL_KNOWN_KEYS: &[&str] =
    &[OPTIONAL_KEY, "DEEPSEEK_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"];

/// Whether a variable should stay out of the store. A wrong yes only costs it after a restart.
pub fn looks_secret(name: &str, value: &str) -> bool {
    const ENDINGS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "COOKIE"];
    const WORDS: &[&str] = &["PASS", "PWD", "AUTH", "AUTHORIZATION", "PAT", "DSN", "JWT", "WEBHOOK", "BEARER"];
    const PREFIXES: &[&str] =
        &["sk-", "sk_live_", "ghp_", "gho_", "github_pat_", "glpat-", "xox", "AKIA", "hf_", "eyJ"];
    if matches!(name, "PWD" | "SSH_AUTH_SOCK") {
        return false;
    }
    let secret_word =
        |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.trim_end_matches('S').ends_with(ending));
    let has_login = |(_, rest): (&str, &str)| rest.split('/').next().is_some_and(|host| host.contains('@'));
    name.to_ascii_uppercase().split(|c: char| !c.is_ascii_alphabetic()).any(secret_word)
        || PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        || value.contains("PRIVATE KEY-----")
        || value.to_ascii_lowercase().contains("password=")
        || value.split_once("://").is_some_and(has_login)
}

impl Config {
    /// The variables that hold provider keys.
    pub fn key_names(&self) -> impl Iterator<Item = &str> {
        self.providers
            .iter()
            .filter_map(|provider| provider.api_key_env.as_deref())
            .chain(WELL_KNOWN_KEYS.iter().copied())
    }

    /// What programs get of a client's environment: no provider key, under whatever name.
    pub fn without_keys(&self, env: &Environment) -> Environment {
        let (mut env, redactor) = (env.clone(), self.redactor(env));
        env.retain(|name, value| self.key_names().all(|key| key != name) && !redactor.finds(value));
        env
    }

    /// Knows every key that this config could send, for a session with this environment.
    pub fn redactor(&self, env: &Environment) -> Redactor {
        let named = |name| [env.get(name).cloned(), std::env::var(name).ok(), self.dotenv.get(name).cloned()];
        let inline = self.providers.iter().map(|provider| provider.api_key.clone());
        let keys = self
            .key_names()
            .flat_map(named)
            .chain(inline)
            .flatten()
            .chain(crate::keyring::known())
            .map(|key| key.trim().to_owned());
        // Local servers take a placeholder such as `ollama`, which is also a word in people's code.
        let is_real = |key: &String| key.len() >= 11 || (key.len() >= 8 && key.contains(|c: char| c.is_ascii_digit()));
        Redactor::new(keys.filter(is_real))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_by_name_or_by_value() {
        let secret = [
            "GITHUB_TOKEN=x",
            "PGPASSWORD=x",
            "AWS_SECRET_ACCESS_KEY=x",
            "npm_config__auth=x",
            "DB_PASS=x",
            "A=ghp_x",
            "URL=postgres://me:pw@db/app",
        ];
        let plain =
            ["PATH=/bin", "PWD=/a", "SSH_AUTH_SOCK=/a", "GIT_AUTHOR_NAME=A", "KEYBOARD=us", "URL=https://a.test/@b"];
        for (pairs, expected) in [(&secret[..], true), (&plain[..], false)] {
            for pair in pairs {
                let (name, value) = pair.split_once('=').unwrap();
                assert_eq!(looks_secret(name, value), expected, "{pair}");
            }
        }
    }
}
