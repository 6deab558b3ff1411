//! The home folder that a session's commands have in place of the user's.
//!
//! It is the session's own, so any tool can write its caches and settings there. The user's `toolchains` show through it
//! read-only, it has copies of their `tool_config` without the secrets, and their `caches` are in it copy-on-write.
//! bubblewrap mounts it at the path of the user's. Elsewhere `HOME` names it, and it has links to what shows through.

mod caches;
pub mod tool_config;
mod toolchains;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use reasonix_base::files;
use reasonix_proto::Environment;

use self::caches::ToolCache;
use crate::{
    home_folders::{HomeFolders, link_once},
    path_rule::{PathAccess, PathRule},
    platform,
    policy::SandboxPolicy,
};

/// Variables that would lead a tool from the session's home folder back into the user's.
const XDG_FOLDERS: [&str; 4] = ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// What a session's commands have of the user's home folder.
#[derive(Debug, Clone)]
pub struct SessionHome {
    pub(crate) folders: HomeFolders,
    /// What may be read.
    pub(crate) toolchains: Vec<PathBuf>,
    pub(crate) caches: Vec<ToolCache>,
    /// False if the caches are only read.
    pub(crate) are_caches_used: bool,
}

/// How the sandbox can show a session its home folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HomeMounting {
    /// At the path of the user's, and with overlays on the caches.
    WithOverlays,
    /// At the path of the user's.
    Plain,
    /// Only at its own path.
    None,
}

impl HomeMounting {
    /// What the sandbox of this machine can do for a home that is stored at `storage`.
    pub fn available(storage: &Path) -> Self {
        let parent = storage.parent().unwrap_or(storage);
        if platform::available() != reasonix_proto::authority::Confinement::Bubblewrap {
            Self::None
        } else if fs::create_dir_all(parent).is_ok() && platform::can_overlay(parent) {
            Self::WithOverlays
        } else {
            Self::Plain
        }
    }
}

impl SessionHome {
    /// Looks at what the user has installed, and writes nothing. `None` if `env` names no home folder.
    pub fn find(env: &Environment, storage: PathBuf) -> Option<Self> {
        let users = dunce::canonicalize(env.get("HOME")?).ok().filter(|home| home.parent().is_some())?;
        let (toolchains, caches) = (toolchains::find(&users, env), caches::find(&users, env));
        Some(Self { folders: HomeFolders { users, storage }, toolchains, caches, are_caches_used: true })
    }

    /// Whether the user's home folder is in `workspace`, so that it cannot be hidden.
    pub fn is_inside(&self, workspace: &Path) -> bool {
        self.folders.users.starts_with(workspace)
    }

    /// This home as it is before any command has run, which spares finding out whether overlays work.
    pub fn with_caches_read_only(mut self) -> Self {
        self.are_caches_used = false;
        self
    }

    /// This home, for a program that builds and downloads nothing.
    pub fn without_caches(self) -> Self {
        Self { caches: Vec::new(), ..self }
    }

    /// Makes the folder, or brings it up to date. Commands may have written anything there, so no link is followed.
    pub fn prepare(&self, env: &Environment, policy: &SandboxPolicy) -> io::Result<()> {
        let (own, mounting) = (self.folders.own(), HomeMounting::available(&self.folders.storage));
        fs::create_dir_all(&own)?;
        for (name, text) in tool_config::without_secrets(&self.folders.users, env) {
            let _ = files::write_unsynced(&own.join(name), text.as_bytes());
        }
        if mounting == HomeMounting::None {
            let is_shown = |rule: &&PathRule| {
                rule.access != PathAccess::Hidden
                    && self.caches.iter().all(|cache| !rule.path.starts_with(&cache.folder))
            };
            let shown = policy.rules.iter().filter(is_shown).map(|rule| &rule.path);
            for inner in
                self.toolchains.iter().chain(shown).filter_map(|path| path.strip_prefix(&self.folders.users).ok())
            {
                let _ = link_once(&self.folders.users.join(inner), &own.join(inner));
            }
        }
        if mounting != HomeMounting::WithOverlays {
            self.caches.iter().for_each(|cache| cache.fill_stand_in(&own));
        }
        Ok(())
    }

    /// Makes the variables of a confined command lead to this folder.
    pub fn adapt_env(&self, env: &mut Environment) {
        let mounting = HomeMounting::available(&self.folders.storage);
        let seen = if mounting == HomeMounting::None { self.folders.own() } else { self.folders.users.clone() };
        let is_in_home = |value: &String| Path::new(value).starts_with(&self.folders.users);
        env.retain(|name, value| match mounting {
            HomeMounting::WithOverlays => name != "XDG_CONFIG_HOME" || !is_in_home(value),
            _ => !XDG_FOLDERS.contains(&name.as_str()) || name != "XDG_CACHE_HOME" && !is_in_home(value),
        });
        env.retain(|name, _| {
            !tool_config::LOCATION_VARIABLES.iter().any(|(variable, _)| name.eq_ignore_ascii_case(variable))
        });
        if mounting != HomeMounting::WithOverlays {
            self.caches.iter().for_each(|cache| cache.redirect(env, &seen));
        }
        if mounting == HomeMounting::None {
            let seen = seen.to_string_lossy();
            // Java takes the home folder from the list of users.
            let options = format!("{} -Duser.home={seen}", env.get("MAVEN_OPTS").map_or("", String::as_str));
            env.extend([
                ("MAVEN_OPTS".into(), options),
                ("GRADLE_USER_HOME".into(), format!("{seen}/.gradle")),
                ("HOME".into(), seen.into()),
            ]);
        }
    }
}
