//! The kinds of Markdown file that people keep for agents, and how the config and packages say where those are.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde::Deserialize;

/// A kind of Markdown file that people keep for agents. As a string, it is the name of the folder for that kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::AsRefStr, strum::VariantArray)]
pub enum ResourceKind {
    /// Instructions that are loaded when they are needed.
    #[strum(serialize = "skills")]
    Skill,
    /// The description of a subagent.
    #[strum(serialize = "agents")]
    Profile,
    /// The text of a slash command.
    #[strum(serialize = "commands")]
    Command,
}

/// The config's `[skills]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct SkillSettings {
    /// More folders to look for skills in.
    pub paths: Vec<String>,
    /// Folders whose resources are left out.
    pub excluded_paths: Vec<String>,
    /// The names of skills and profiles that are left out.
    pub disabled_skills: Vec<String>,
    pub(crate) max_depth: Option<usize>,
}

impl SkillSettings {
    /// How many levels of folders are searched, unless the config says otherwise.
    pub const DEFAULT_DEPTH: usize = 3;
    const MAX_DEPTH: usize = 5;

    /// How many levels of folders are searched for skills.
    pub fn depth(&self) -> usize {
        self.max_depth.filter(|depth| *depth > 0).map_or(Self::DEFAULT_DEPTH, |depth| depth.min(Self::MAX_DEPTH))
    }
}

/// The files or folders that a package's manifest lists for one kind of resource.
#[derive(Debug, Default, Deserialize)]
#[serde(untagged, expecting = "a path or a list of paths")]
pub(crate) enum ManifestPaths {
    #[default]
    #[serde(skip)]
    None,
    One(String),
    Many(Vec<String>),
}

impl ManifestPaths {
    pub(crate) fn into_vec(self) -> Vec<String> {
        match self {
            Self::None => Vec::new(),
            Self::One(path) => vec![path],
            Self::Many(paths) => paths,
        }
    }
}

/// Why a path in a manifest cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ManifestPathError {
    #[error("{path:?}: {cause}")]
    Unresolved { path: String, cause: io::Error },
    #[error("{path:?} is outside the package")]
    Outside { path: String },
}

/// Resolves a path that a manifest gives, which must be relative and stay inside the package at `root`.
pub(crate) fn resolve_in_package(root: &Path, path: &str) -> Result<PathBuf, ManifestPathError> {
    let real = dunce::canonicalize(root.join(path))
        .map_err(|cause| ManifestPathError::Unresolved { path: path.into(), cause })?;
    let is_inside = Path::new(path).is_relative() && dunce::canonicalize(root).is_ok_and(|root| real.starts_with(root));
    if is_inside { Ok(real) } else { Err(ManifestPathError::Outside { path: path.into() }) }
}
