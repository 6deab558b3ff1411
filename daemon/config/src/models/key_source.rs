//! Where a provider's key was found.

use std::{fmt, path::PathBuf};

/// Where a key was found, so that a person can be told which one to mend. Each `String` is the name of its variable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum KeySource {
    /// In the environment of the client that made the session.
    Client(String),
    /// In the daemon's own environment.
    Daemon(String),
    /// In the `.env` at this path.
    DotEnv(String, PathBuf),
    /// In the OS keyring.
    Keyring(String),
    /// In a request to try a provider out. It is not saved.
    Given,
    /// As `api_key` in a config file.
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
