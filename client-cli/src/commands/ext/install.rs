//! `rx ext install`.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use clap::Args;
use reasonix_proto::{Code, Problem, method::ExtInstall};

use crate::{
    ask::TerminalPrompter,
    destination::working_folder,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{OutputStream, YELLOW, extension::describe, text::safe},
};

/// Install a package from a folder or a git URL. It runs with full trust, outside the sandbox
#[derive(Args)]
pub struct ExtInstallCommand {
    #[arg(value_name = "FOLDER | URL")]
    source: String,
    /// Use the folder where it is, so that changes to it take effect
    #[arg(long)]
    link: bool,
    /// Take the place of one with the same name
    #[arg(long)]
    replace: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Only show what it is
    #[arg(long)]
    dry_run: bool,
}

/// Clones with the user's own git, so that their logins apply.
fn clone(url: &str, into: &Path) -> Result<PathBuf, Problem> {
    let url = url
        .strip_prefix("git:")
        .filter(|rest| !rest.starts_with("//"))
        .map_or(url.into(), |rest| format!("https://{rest}"));
    let status = Command::new("git").args(["clone", "--quiet", "--depth", "1", "--", &url]).arg(into).status();
    let failure = || {
        Problem::new(
            Code::NotFound,
            format!("git could not clone {url}"),
            "Check the URL, or clone it yourself and give the folder.",
        )
    };
    status.ok().filter(|status| status.success()).map(|_| into.into()).ok_or_else(failure)
}

impl ExtInstallCommand {
    pub async fn run(self, json: bool) -> CommandResult {
        let Self { mut source, link, replace, yes, dry_run } = self;
        if source.starts_with("~/") {
            source = crate::destination::absolute(Path::new(&source))?.to_string_lossy().into();
        }
        let (daemon, scratch) = (DaemonLink::open().await?, tempfile::tempdir().map_err(Problem::internal)?);
        let is_url = !Path::new(&source).exists()
            && (source.contains("://") || source.starts_with("git:") || source.starts_with("git@"));
        if is_url && link {
            return Err(Problem::new(
                Code::InvalidParams,
                "only a folder can be linked",
                "Clone it yourself, or leave --link out.",
            ));
        }
        let folder = if is_url { clone(&source, scratch.path())? } else { working_folder()?.join(&source) };
        let found = daemon.call(ExtInstall { folder: folder.clone(), link, replace, dry_run: true }).await?;
        let programs: String =
            found.programs.iter().map(|program| format!("\n  {}", safe(program).replace('\n', " ⏎ "))).collect();
        let runs = if programs.is_empty() {
            "This one has no program, only text for the model.".into()
        } else {
            format!("This one runs:{programs}")
        };
        OutputStream::Err.write(&format!(
            "{}\n\n{YELLOW}An extension runs with full trust, outside the sandbox.{YELLOW:#} It can read your files, keys and sessions, and overrule your permissions. {runs}\n",
            describe(&found)
        ));
        if !dry_run && !yes && !TerminalPrompter::confirm("Install it?").await {
            OutputStream::Err.write("Nothing was installed.\n");
            return Ok(Exit::Failed);
        }
        match daemon.call(ExtInstall { folder, link, replace, dry_run }).await? {
            extension if json => view::json(&extension),
            _ if dry_run => {}
            extension => out!("Installed {}. Running sessions have it from their next step.", safe(&extension.name)),
        }
        Ok(Exit::Done)
    }
}
