//! `rx service`.

use clap::Subcommand;
use reasonix_proto::{
    Code, Problem,
    health::{Finding, Health},
    socket::{Places, create_private_dir},
};
use serde_json::json;

use super::daemon;
use crate::{
    commands::arguments::JsonFlag,
    exit::{CommandResult, Exit},
    link,
    link::DaemonLink,
    service::UserService,
    view,
    view::text,
};

const LINGERING: &str = "It runs while you are logged in. To start it at boot and keep it after you log out, \
    let your services linger: `loginctl enable-linger`.";

#[derive(Subcommand)]
pub enum ServiceSubcommand {
    /// Install and start it: a systemd unit, a LaunchAgent, or a task at log-on
    Install,
    /// Stop and remove it. Stored work stays, and `rx` goes back to starting the daemon itself
    Uninstall,
    /// Say whether it is installed and in order. Exits with 1 if not
    Status(JsonFlag),
}

impl ServiceSubcommand {
    pub async fn run(self) -> CommandResult {
        let places = Places::find()?;
        let service = UserService::of(&places);
        match self {
            Self::Install => install().await?,
            Self::Uninstall if !service.is_installed() => out!("No service is installed."),
            Self::Uninstall => {
                daemon::stop(&places).await?;
                service.uninstall()?;
                out!("Removed the service. Open goals resume with your next `rx` command.");
            }
            Self::Status(format) => {
                let (finding, installed) = (finding(&places), service.is_installed());
                let (running, enabled) = (link::is_running(&places), installed && finding.status != Health::Failed);
                if format.json {
                    view::json(&json!({
                        "installed": installed, "enabled": enabled, "running": running, "manager": service.manager,
                        "files": service.files.iter().map(|(path, _)| path).collect::<Vec<_>>(),
                    }))
                } else {
                    view::health::print(&finding)
                }
                return Ok(if enabled { Exit::Done } else { Exit::Failed });
            }
        }
        Ok(Exit::Done)
    }
}

pub async fn install() -> Result<(), Problem> {
    let places = Places::find()?;
    let service = UserService::of(&places);
    service.check_manager()?;
    create_private_dir(&places.data).map_err(|error| {
        Problem::new(Code::Storage, format!("cannot use {}: {error}", places.data.display()), "Fix that folder.")
    })?;
    let was_running = daemon::stop(&places).await?;
    if service.is_installed() {
        service.uninstall()?;
    }
    let installed = service.install();
    // Starts the daemon again even if the install failed, so that its work goes on.
    if installed.is_ok() || was_running {
        DaemonLink::open().await?;
    }
    installed?;
    service.files.iter().for_each(|(path, _)| out!("Wrote {}", text::path(path)));
    out!("The daemon now runs under {}. It has saved keys, and not those that a shell exports.", service.manager);
    if cfg!(target_os = "linux") {
        out!("{LINGERING}");
    }
    Ok(())
}

pub fn finding(places: &Places) -> Finding {
    let (service, remedy) = (UserService::of(places), "Run `rx service install`.");
    if !service.is_installed() {
        return Finding::warning(
            "service",
            "it is not installed, so after a reboot goals wait for your next `rx` command",
            remedy,
        );
    }
    let state = if link::is_running(places) { "running" } else { "not running" };
    match service.check_enabled() {
        Err(problem) => Finding::failed("service", problem.message, remedy),
        Ok(()) if !service.is_current() => Finding::warning("service", "it runs another rx than this one", remedy),
        Ok(()) => Finding::ok("service", format!("enabled under {}, and {state}", service.manager)),
    }
}
