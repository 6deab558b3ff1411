//! `rx doctor`.

use clap::Args;
use reasonix_proto::{
    Problem, VERSION,
    health::{Finding, Health},
    method::{ProviderTrial, StoreRebuild, WorkspaceCheck},
    socket::Places,
};

use super::service;
use crate::{
    commands::arguments::JsonFlag,
    destination::{environment, working_folder},
    exit::{CommandResult, Exit},
    link::{DaemonLink, Machine, SshPrompts, StartPolicy, Verbosity},
    view,
    view::text::count,
};

/// Check the config, key, provider, sandbox, git, store, service and MCP servers
///
/// It sends the model one short request, and starts each MCP server. It exits with 1 if a check fails.
#[derive(Args)]
pub struct DoctorCommand {
    /// Send no request, and start no server
    #[arg(long)]
    offline: bool,
    /// Only try a model, by default the usual one, on tools, reasoning, usage, its cache, a prune and an image. That
    /// takes up to four requests of about 6,000 tokens
    #[arg(long, value_name = "MODEL", num_args = 0..=1, conflicts_with_all = ["offline", "rebuild"])]
    #[expect(clippy::option_option, reason = "clap's form of a flag whose value may be left out")]
    provider: Option<Option<String>>,
    /// First make the catalogue anew from the logs
    #[arg(long)]
    rebuild: bool,
    #[command(flatten)]
    format: JsonFlag,
}

impl DoctorCommand {
    pub async fn run(self) -> CommandResult {
        let (places, mut findings) = (Places::find()?, Vec::new());
        if let Some(model) = self.provider.clone() {
            findings = DaemonLink::open()
                .await?
                .call(ProviderTrial { workspace: working_folder()?, env: environment(), model })
                .await?;
        } else {
            if let Err(problem) = self.ask_daemon(&places, &mut findings).await {
                findings.push(Finding::of("daemon", Err(problem)));
            }
            findings.push(service::finding(&places));
        }
        if self.format.json {
            view::json(&findings)
        } else {
            findings.iter().for_each(view::health::print)
        }
        Ok(if findings.iter().any(|finding| finding.status == Health::Failed) { Exit::Failed } else { Exit::Done })
    }

    async fn ask_daemon(&self, places: &Places, findings: &mut Vec<Finding>) -> Result<(), Problem> {
        let machine = Machine::Local(places.clone());
        let line = machine.dial(StartPolicy::Always, SshPrompts::Allowed).await?;
        let running = format!("version {}, pid {}", line.status.version, line.status.pid);
        findings.push(if line.status.version == VERSION {
            Finding::ok("daemon", running)
        } else {
            Finding::warning(
                "daemon",
                format!("{running}, while rx is {VERSION}"),
                "Run `rx daemon restart`. No work is lost.",
            )
        });
        let link = DaemonLink::over(machine, line.into(), Verbosity::Verbose);
        if self.rebuild {
            let sessions = count(link.call(StoreRebuild {}).await?, "session");
            findings.push(Finding::ok("store", format!("the catalogue of {sessions} was made anew")));
        }
        findings.extend(
            link.call(WorkspaceCheck {
                workspace: working_folder()?,
                env: environment(),
                offline: self.offline,
                sandbox_only: false,
            })
            .await?,
        );
        Ok(())
    }
}
