//! The machine and the folder that this run of `rx` works on, as `--host` and `--dir` give them.

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
    sync::OnceLock,
};

use clap::Args;
use reasonix_proto::{Code, Environment, Problem};

static DESTINATION: OnceLock<Destination> = OnceLock::new();

#[derive(Args)]
#[command(next_help_heading = "Where")]
pub struct Destination {
    /// Use the daemon of this machine, through your ssh
    #[arg(long, global = true, value_name = "SSH_HOST")]
    host: Option<SshHost>,
    /// Work in this folder. With --host it is a folder there, by default the one that ssh starts in
    #[arg(long, global = true, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    #[command(flatten)]
    added: AddedFolders,
}

#[derive(Args)]
pub struct AddedFolders {
    /// Another folder to work in. May be repeated
    #[arg(long = "add-dir", value_name = "FOLDER")]
    folders: Vec<PathBuf>,
}

impl AddedFolders {
    /// These, and those that were given before the command. On another machine they are relative to the working folder.
    pub fn with_earlier(&self) -> Result<Vec<PathBuf>, Problem> {
        let own =
            self.folders.iter().map(|folder| if host().is_some() { Ok(folder.clone()) } else { absolute(folder) });
        let earlier = DESTINATION.get().map(|given| &given.added).filter(|earlier| !std::ptr::eq(*earlier, self));
        Ok([earlier.map(Self::with_earlier).transpose()?.unwrap_or_default(), own.collect::<Result<_, _>>()?].concat())
    }
}

/// The folders that `--add-dir` gives before any command.
pub fn added_folders() -> Vec<PathBuf> {
    DESTINATION.get().and_then(|given| given.added.with_earlier().ok()).unwrap_or_default()
}

impl Destination {
    /// Makes it the one that this module's functions report, for the rest of the process.
    pub fn make_current(self) {
        let _ = DESTINATION.set(self);
    }
}

/// The other machine, if `--host` names one.
pub fn host() -> Option<&'static SshHost> {
    DESTINATION.get()?.host.as_ref()
}

/// The value of `--dir`.
pub fn given_folder() -> Option<&'static Path> {
    DESTINATION.get()?.dir.as_deref()
}

/// The folder to work in. On another machine it may be relative, and `rx rpc` there makes it absolute.
pub fn working_folder() -> Result<PathBuf, Problem> {
    let folder = given_folder().unwrap_or(Path::new("."));
    if host().is_some() { Ok(folder.into()) } else { absolute(folder) }
}

/// Makes a path absolute, and expands a leading `~`, which shells leave alone in `--dir=~/app`.
pub fn absolute(path: &Path) -> Result<PathBuf, Problem> {
    let whole = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => Ok(home.join(rest)),
        _ => std::path::absolute(path),
    };
    whole.map(|path| path.components().collect()).map_err(|error| {
        Problem::new(Code::NotFound, format!("cannot tell the current folder: {error}"), "Change to one that exists.")
    })
}

/// The environment to send with a request. Another machine is sent none, and `rx rpc` there supplies its own.
pub fn environment() -> Option<Environment> {
    host().is_none().then(reasonix_proto::environment)
}

/// A machine's name, as `ssh` takes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SshHost(String);

/// The text could be taken by `ssh` for an option, or has characters that no host has.
#[derive(Debug, thiserror::Error)]
#[error("give what you would give to ssh, such as box or me@box.example")]
pub struct InvalidSshHost;

impl FromStr for SshHost {
    type Err = InvalidSshHost;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_plain = |c: char| c.is_alphanumeric() || "@.-_:/[]%+".contains(c);
        if name.is_empty() || name.starts_with('-') || !name.chars().all(is_plain) {
            return Err(InvalidSshHost);
        }
        Ok(Self(name.into()))
    }
}

impl fmt::Display for SshHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
