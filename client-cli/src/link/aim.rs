//! The machine and the folder that this run of `rx` is aimed at.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use clap::Args;
use reasonix_proto::{Code, Environment, Problem};

use super::ssh::Host;

static AIM: OnceLock<Aim> = OnceLock::new();

#[derive(Args)]
#[command(next_help_heading = "Where")]
pub struct Aim {
    /// Use the daemon of this machine, through your ssh
    #[arg(long, global = true, value_name = "SSH_HOST")]
    host: Option<Host>,
    /// Work in this folder. With --host it is a folder there, by default the one that ssh starts in
    #[arg(long, global = true, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

impl Aim {
    pub fn take(self) {
        let _ = AIM.set(self);
    }
}

pub fn host() -> Option<&'static Host> {
    AIM.get()?.host.as_ref()
}

pub fn dir() -> Option<&'static Path> {
    AIM.get()?.dir.as_deref()
}

/// On another machine it may be relative, and `rx rpc` there makes it whole.
pub fn folder() -> Result<PathBuf, Problem> {
    let folder = dir().unwrap_or(Path::new("."));
    if host().is_some() { Ok(folder.into()) } else { absolute(folder) }
}

/// Shells leave the `~` of `--dir=~/app` as it is.
pub fn absolute(path: &Path) -> Result<PathBuf, Problem> {
    let whole = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => Ok(home.join(rest)),
        _ => std::path::absolute(path),
    };
    whole.map(|path| path.components().collect()).map_err(|error| {
        Problem::new(Code::NotFound, format!("cannot tell the current folder: {error}"), "Change to one that exists.")
    })
}

/// Another machine gets none of this one's, and `rx rpc` there supplies its own.
pub fn environment() -> Option<Environment> {
    host().is_none().then(reasonix_proto::environment)
}
