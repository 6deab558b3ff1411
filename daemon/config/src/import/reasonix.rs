//! The values that Reasonix writes in its `config.toml` in another way than we do.

use reasonix_proto::authority::Mode;
use serde::Deserialize;

/// The value of `[permissions] mode`: one of our modes, or Reasonix's word for what happens to a write that no rule
/// matches.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ModeName {
    #[serde(alias = "deny")]
    ReadOnly,
    Ask,
    #[serde(alias = "allow")]
    WorkspaceWrite,
    DangerFullAccess,
}

impl ModeName {
    /// Reasonix writes `ask` into every config, and still runs sandboxed work unasked. There, the word chooses no mode.
    pub(crate) fn as_reasonix_means_it(self) -> Option<Mode> {
        match self {
            Self::Ask => None,
            other => Some(other.into()),
        }
    }
}

impl From<ModeName> for Mode {
    fn from(name: ModeName) -> Self {
        match name {
            ModeName::ReadOnly => Self::ReadOnly,
            ModeName::Ask => Self::Ask,
            ModeName::WorkspaceWrite => Self::WorkspaceWrite,
            ModeName::DangerFullAccess => Self::DangerFullAccess,
        }
    }
}

/// A setting that is on or off, and that Reasonix writes as a word.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "true or false")]
pub(crate) enum FlagOrWord {
    Flag(bool),
    Word(String),
}

impl FlagOrWord {
    pub(crate) fn is_on(&self) -> bool {
        match self {
            Self::Flag(is_on) => *is_on,
            Self::Word(word) => matches!(word.to_lowercase().as_str(), "on" | "true" | "ask"),
        }
    }
}
