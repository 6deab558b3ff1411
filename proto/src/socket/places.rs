//! Where config, data and the socket are.

use std::{
    env,
    path::{Path, PathBuf},
};

use directories::{BaseDirs, ProjectDirs};

use super::platform;
use crate::{Code, Problem};

/// The folders and the socket of one daemon.
#[derive(Debug, Clone)]
pub struct Places {
    /// `REASONIX_HOME`, made absolute.
    pub home: Option<PathBuf>,
    /// The user's config folder.
    pub config: PathBuf,
    /// Reasonix's folder, which is read under ours and never written.
    pub inherited_config: Option<PathBuf>,
    /// The folder of the store, the lock and the diagnostic log.
    pub data: PathBuf,
    /// The path of the socket or named pipe.
    pub socket: PathBuf,
}

impl Places {
    /// The places that this process's environment points to.
    pub fn find() -> Result<Self, Problem> {
        let unknown = |cause: String| Problem::new(Code::Config, cause, "Set REASONIX_HOME to an absolute path.");
        let Some(home) = env::var_os("REASONIX_HOME").filter(|home| !home.is_empty()) else {
            let (ours, base) = ProjectDirs::from("", "", "reasonixd")
                .zip(BaseDirs::new())
                .ok_or_else(|| unknown("this user has no home folder".into()))?;
            let data = real_path(&usual_data_folder(env::consts::OS, base.home_dir(), ours.data_local_dir()));
            return Ok(Self {
                home: None,
                config: real_path(ours.config_dir()),
                inherited_config: Some(base.home_dir().join(".reasonix")),
                socket: platform::socket_path(&data),
                data,
            });
        };
        // Service files and IDE settings pass `~` on unexpanded.
        let home = match (Path::new(&home).strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(user)) => user.join(rest),
            _ => std::path::absolute(&home).map_err(|error| unknown(format!("REASONIX_HOME: {error}")))?,
        };
        Ok(Self::under(&home))
    }

    /// The places of `REASONIX_HOME=home`.
    pub fn under(home: &Path) -> Self {
        let home = real_path(home);
        let data = home.join("daemon");
        let socket = platform::socket_path(&data);
        Self { config: home.clone(), home: Some(home), inherited_config: None, data, socket }
    }

    /// The config folders, the one that wins last.
    pub fn config_folders(&self) -> impl DoubleEndedIterator<Item = &Path> {
        self.inherited_config.as_deref().into_iter().chain([self.config.as_path()])
    }

    /// The daemon's diagnostic log.
    pub fn log_file(&self) -> PathBuf {
        self.data.join("reasonixd.log")
    }

    /// A name that tells this home from the user's others, for a service or for a keyring's entries.
    pub fn name(&self) -> String {
        let digest = |home: &PathBuf| blake3::hash(home.as_os_str().as_encoded_bytes()).to_hex()[..8].to_owned();
        self.home.as_ref().map_or("reasonixd".into(), |home| format!("reasonixd-{}", digest(home)))
    }

    /// The file that a running daemon keeps locked. It holds the daemon's pid, which only a crash leaves behind.
    pub fn lock_file(&self) -> PathBuf {
        self.data.join("reasonixd.lock")
    }
}

/// The system's own place for a program's data, except on macOS. There that place has a space in its path, and worktrees
/// and temp folders below it would break Make and node-gyp. A store that is there already stays, as git knows its path.
fn usual_data_folder(system: &str, home: &Path, systems_place: &Path) -> PathBuf {
    if system == "macos" && !systems_place.join("sessions").is_dir() {
        home.join(".local/share/reasonixd")
    } else {
        systems_place.into()
    }
}

/// Resolves links in the part that exists, so that two spellings of one home find one socket.
fn real_path(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        _ => path.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_macos_a_new_store_has_no_space_in_its_path_and_an_old_one_is_still_found() {
        let home = tempfile::tempdir().unwrap();
        let systems_place = home.path().join("Library/Application Support/reasonixd");
        let folder = |system| usual_data_folder(system, home.path(), &systems_place);
        std::fs::create_dir_all(&systems_place).unwrap();
        assert_eq!(
            [folder("macos"), folder("linux")],
            [home.path().join(".local/share/reasonixd"), systems_place.clone()]
        );
        std::fs::create_dir(systems_place.join("sessions")).unwrap();
        assert_eq!(folder("macos"), systems_place);
    }
}
